package images

import (
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// sharedVersion is the one version that an image of a shared or community gallery
// lists. Any other that is asked for by number exists too.
const sharedVersion = "1.0.0"

var sharedID = pattern.New(`^(?i)/(shared|community)Galleries/[^/]+/images/[^/]+(?:/versions/(latest|\d+\.\d+\.\d+))?$`)

// addSharedRoutes serves the galleries of other people, which the local cloud cannot know.
func addSharedRoutes(routes map[string]provider.Handler) map[string]provider.Handler {
	entry := func(name string, properties document.Object) document.Object {
		return document.Object{"name": name, "properties": properties}
	}
	for _, kind := range []string{"sharedGalleries", "communityGalleries"} {
		definition := "GET Microsoft.Compute/locations/*/" + kind + "/*/images/*"
		routes[definition] = func(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
			return arm.OK(entry(arm.LastSegment(q.Path), document.Object{"osType": "Linux", "osState": "Generalized"})), nil
		}
		routes[definition+"/versions"] = func(provider.Backend, *arm.Request) (arm.Reply, error) {
			return arm.OK(document.Object{"value": []document.Object{entry(sharedVersion, document.Object{"excludeFromLatest": false})}}), nil
		}
		routes[definition+"/versions/*"] = func(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
			return arm.OK(entry(arm.LastSegment(q.Path), document.Object{"excludeFromLatest": false})), nil
		}
	}
	return routes
}

// findSharedImage takes the id only in the field of its kind of gallery.
func findSharedImage(c *provider.Change, reference document.Object, field string) (state.Image, error) {
	id := reference.Text(field)
	parts := sharedID.FindStringSubmatch(id)
	if parts == nil || !strings.HasPrefix(field, arm.Key(parts[1])) || len(reference) > 1 && !reference.Has("exactVersion") {
		return state.Image{}, arm.InvalidParameter("imageReference", "The value of parameter imageReference.%s is invalid.", field)
	}
	noticeAssumed(c, id)
	image := state.Image{Version: parts[2], Distribution: distribution(arm.Key(id)), Security: trustedLaunchSupported, Assumed: true}
	if !marketplaceNumbers.MatchString(image.Version) {
		image.Version = sharedVersion
	}
	return image, nil
}
