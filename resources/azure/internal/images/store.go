package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// taggedImage returns what an image's place and tags say of it.
func taggedImage(target resources.Capture, id, location *string, tags tag.Set) azure.Image {
	return azure.Image{
		ID: api.Value(id), Group: target.Group, Gallery: target.Gallery, Name: target.Name,
		Regions: []azure.Region{{Name: azure.CanonicalRegion(api.Value(location)), Replicas: 1}},
		Cluster: tags.Get(arm.ClusterTag), VM: tags.Get(tag.SourceVM), Base: tags.Get(tag.BaseImage), Contents: tag.ContentsOf(tags),
		Subscription: target.Subscription, Replication: tags.Get(regionsTag), Tests: promotionOf(tags).tests,
	}
}

// stored is an image with all that booting it takes.
type stored struct {
	azure.Image
	plan   *arm.Plan
	traits preflight.Image
	// sourceID is the VM that a gallery version was made of, or the staging image beside that.
	sourceID string
	// excludeFromLatest holds wherever regionalExclusions does not say otherwise.
	excludeFromLatest  bool
	regionalExclusions map[string]bool
	// intact has, of a gallery version in the state Failed, the regions whose copies are complete.
	intact []string
}

// excludedIn reports whether "latest" passes over the image in a region. For
// anyRegion, the image's own decides.
func (s *stored) excludedIn(location string) bool {
	if excluded, stated := s.regionalExclusions[azure.CanonicalRegion(cmp.Or(location, s.Regions[0].Name))]; stated {
		return excluded
	}
	return s.excludeFromLatest
}

// finished also holds while somebody changes an image's tags or regions, and
// after copying it to another region has failed.
func (s *stored) finished() bool {
	return strings.EqualFold(s.State, "Succeeded") || strings.EqualFold(s.State, "Updating") || len(s.intact) > 0
}

// regionNames returns those in which it can be booted.
func (s *stored) regionNames() []string {
	if len(s.intact) > 0 {
		return s.intact
	}
	return list.Map(s.Regions, func(r azure.Region) string { return r.Name })
}

func (s *stored) failed() bool { return api.HasEnded(s.State) && !s.finished() }

// AnyRegion stands for a location where an image is only named, not booted.
const AnyRegion = ""

func (s *stored) availableIn(location string) bool {
	return location == AnyRegion || slices.Contains(s.regionNames(), azure.CanonicalRegion(location))
}

// store is the place that a [resources.Capture] names.
type store interface {
	// list returns the images there, oldest version first.
	list(ctx context.Context) ([]stored, error)
	// check refuses a VM whose image could not go there. It only reads.
	check(ctx context.Context, b sourceVM) error
	// prepare makes whatever must exist, within the group, before an image can.
	prepare(ctx context.Context, b sourceVM, report api.Reporter) error
	create(ctx context.Context, b sourceVM, version string, report api.Reporter) error
	remove(ctx context.Context, version string) error
	// describe returns an image's type and name, for messages.
	describe(version string) (resourceType, name string)
}

func (c *Library) storeOf(target resources.Capture) store {
	if target.Gallery == "" {
		return managedStore{c.api, target}
	}
	return galleryStore{c.owner(target).api, target}
}

// newest returns the image that "latest" stands for in a region, or nil.
func newest(images []stored, location string) *stored {
	for i, image := range slices.Backward(images) {
		if image.finished() && !image.excludedIn(location) {
			return &images[i]
		}
	}
	return nil
}

// candidates returns the versions that a build may take for its own: those above "latest"
// that azrig keeps from being so, highest first, and then that one.
func candidates(images []stored) (found []*stored) {
	for i, image := range slices.Backward(images) {
		if image.finished() && image.Exclusion != azure.ExcludedByHand {
			found = append(found, &images[i])
		}
		if image.finished() && image.Exclusion == "" {
			break
		}
	}
	return found
}

// markLatest returns the images, with [azure.Image.Latest] set.
func markLatest(images []stored) []azure.Image {
	for _, image := range images {
		for _, region := range image.Regions {
			there := slices.DeleteFunc(slices.Clone(images), func(s stored) bool { return !s.availableIn(region.Name) })
			if latest := newest(there, region.Name); latest != nil {
				withVersion(images, latest.Version).Latest = true
			}
		}
	}
	return list.Map(images, func(s stored) azure.Image { return s.Image })
}

func withVersion(images []stored, version string) *stored {
	if i := slices.IndexFunc(images, func(s stored) bool { return s.Version == version }); i >= 0 {
		return &images[i]
	}
	return nil
}

func parseVersion(version string) []int {
	numbers := make([]int, 3)
	for i, part := range strings.SplitN(version, ".", len(numbers)) {
		numbers[i], _ = strconv.Atoi(part) // Azure admits only numbers
	}
	return numbers
}

// compareVersions orders by number, so that 8.10 comes after 8.9.
func compareVersions(a, b string) int { return slices.Compare(parseVersion(a), parseVersion(b)) }

// nextVersion returns a version above all those given.
func nextVersion(images []stored) string {
	if len(images) == 0 {
		return "1.0.0"
	}
	v := parseVersion(images[len(images)-1].Version)
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]+1)
}

// generationOf supplies Azure's default.
func generationOf[T ~string](generation *T) string {
	return cmp.Or(string(api.Value(generation)), "V1")
}

func (s *stored) source() live.Source {
	return live.Source{Image: arm.ImageReference{ID: arm.Text(s.ID)}, Plan: s.plan, Traits: s.traits, Recipe: s.Recipe, Base: s.Base}
}
