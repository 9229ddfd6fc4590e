package configfile

import (
	"cmp"
	"errors"
	"fmt"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/resources"
)

// NewCapture completes and checks a target that no config has written, by the
// rules of an image block.
func NewCapture(c *config.Config, target resources.Capture, managed bool) (resources.Capture, error) {
	if managed && target.Gallery+target.Version != "" {
		return target, errors.New("a managed image has no gallery and no version")
	}
	target.Group = cmp.Or(target.Group, c.Cluster.Group)
	if !managed {
		target.Gallery = cmp.Or(target.Gallery, resources.DefaultGallery(target.Group))
	}
	for _, name := range []struct {
		naming.Rule
		text string
	}{{naming.Image, target.Name}, {naming.Group, target.Group}, {naming.Gallery, target.Gallery}, {naming.GalleryVersion, target.Version}} {
		if name.text != "" && !name.Matches(name.text) {
			return target, fmt.Errorf("%q is not a valid %s; use %s", name.text, name.What, name.Allowed)
		}
	}
	if part := naming.HugePart(target.Version); part != "" {
		return target, fmt.Errorf("%s is too large for a gallery version; keep each number below 2147483648", part)
	}
	return target, nil
}
