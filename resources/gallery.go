package resources

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// PlainGallery is a gallery that stands in for a group's [DefaultGallery], if
// the group has it and not the default one.
const PlainGallery = "azrig"

// maxGalleryStem leaves room for a prefix and a hash in a name of 80 characters.
const maxGalleryStem = 64

var (
	// plainGroup matches the names that stay distinct when hyphens become underscores.
	plainGroup      = pattern.New(`^[a-z0-9-]*[a-z0-9]$`)
	notAlphanumeric = pattern.New(`[^a-z0-9]`)
)

// DefaultGallery names the gallery for a group's images. Azure allows a name
// only once in a subscription, so each group gets another.
func DefaultGallery(group string) string {
	group = strings.ToLower(group)
	stem := notAlphanumeric.ReplaceAllString(group, "_")
	if !plainGroup.MatchString(group) || len(stem) > maxGalleryStem {
		stem = fmt.Sprintf("%.*s_%.4x", maxGalleryStem, stem, sha256.Sum256([]byte(group)))
	}
	return PlainGallery + "_" + stem
}

// capturedID matches the id of a managed image, a gallery's definition or a version.
var capturedID = pattern.New(`(?i)/resourceGroups/([^/]+)/providers/Microsoft\.Compute(?:/galleries/([^/]+))?/images/([^/]+)(?:/versions/([^/]+))?$`)

// ByName returns a captured image's id as a group, a name and so on, and any other image as it is.
func (i Image) ByName() Image {
	if parts := capturedID.FindStringSubmatch(i.ID); parts != nil {
		return Image{Group: parts[1], Gallery: parts[2], Name: parts[3], Version: parts[4]}
	}
	return i
}

// Image names what the capture makes, as a machine would.
func (c Capture) Image() Image {
	if c.Subscription == "" {
		return Image{Group: c.Group, Gallery: c.Gallery, Name: c.Name, Version: c.Version}
	}
	id := fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute/galleries/%s/images/%s", c.Subscription, c.Group, c.Gallery, c.Name)
	if c.Version != "" {
		id += "/versions/" + c.Version
	}
	return Image{ID: id}
}

// StaysIn reports whether the image is a gallery version in one subscription and region alone.
func (c Capture) StaysIn(subscription, location string) bool {
	elsewhere := func(region string) bool { return !strings.EqualFold(region, strings.ReplaceAll(location, " ", "")) }
	return c.Gallery != "" && (c.Subscription == "" || strings.EqualFold(c.Subscription, subscription)) && !slices.ContainsFunc(c.Regions, elsewhere)
}

// Provides reports whether a machine's image stands for what the capture is to
// make next: it names the same place, and no other version.
func (c Capture) Provides(i Image) bool {
	elsewhere := c.Subscription != "" && !strings.Contains(strings.ToLower(i.ID), c.Subscription)
	if elsewhere || i.ID != "" && (i.ByName().Gallery == "") != (c.Gallery == "") {
		return false
	}
	i = i.ByName()
	sameGallery := i.Gallery == "" || strings.EqualFold(i.Gallery, c.Gallery) || c.isDefault(i.Gallery) && c.isDefault(c.Gallery)
	sameVersion := i.Version == "" || strings.EqualFold(i.Version, "latest") || i.Version == c.Version
	return strings.EqualFold(i.Group, c.Group) && strings.EqualFold(i.Name, c.Name) && sameGallery && sameVersion
}

func (c Capture) isDefault(gallery string) bool {
	return strings.EqualFold(gallery, PlainGallery) || strings.EqualFold(gallery, DefaultGallery(c.Group))
}
