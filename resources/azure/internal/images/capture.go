package images

import (
	"context"
	"fmt"
	"slices"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Captured returns the finished image at the target that has this recipe, or
// nil if it is still to be made. Without a fixed version only a gallery's
// newest counts, since that is what clusters will boot, or one above it that is
// untested or rolled back. The error is a
// *[azure.RefusedError] if a managed image or a fixed version is there with another recipe.
func (c *Library) Captured(ctx context.Context, target resources.Capture, recipe string) (*azure.Image, error) {
	_, occupant, err := c.locate(ctx, target, recipe)
	if err != nil || occupant == nil || !occupant.finished() {
		return nil, err
	}
	return &occupant.Image, nil
}

// ImageAt returns the finished image at the target, whatever its recipe, or nil.
// Without a fixed version that is a gallery's newest.
func (c *Library) ImageAt(ctx context.Context, target resources.Capture) (*azure.Image, error) {
	images, err := c.storeOf(target).list(ctx)
	if err != nil {
		return nil, err
	}
	found := newest(images, AnyRegion)
	if target.Gallery != "" && target.Version != "" {
		found = withVersion(images, target.Version)
	}
	if found == nil || !found.finished() {
		return nil, nil
	}
	return &found.Image, nil
}

// ImagesAt is [Library.ImageAt], with the versions above it that are untested or rolled back before it.
func (c *Library) ImagesAt(ctx context.Context, target resources.Capture) ([]azure.Image, error) {
	images, err := c.storeOf(target).list(ctx)
	found := candidates(images)
	if target.Gallery != "" && target.Version != "" {
		found = slices.DeleteFunc([]*stored{withVersion(images, target.Version)}, func(s *stored) bool { return s == nil || !s.finished() })
	}
	return list.Map(found, func(s *stored) azure.Image { return s.Image }), err
}

// locate returns the version that a recipe's image has or will get, and what
// is there now: nothing, that image, or an attempt that may be replaced.
func (c *Library) locate(ctx context.Context, target resources.Capture, recipe string) (version string, occupant *stored, err error) {
	s := c.storeOf(target)
	images, err := s.list(ctx)
	if err == nil && target.Gallery != "" && len(images) == 0 {
		err = c.owner(target).checkGalleryName(ctx, target)
	}
	if err != nil {
		return "", nil, err
	}
	if target.Gallery != "" && target.Version == "" {
		version, occupant = locateLatest(images, recipe)
		return version, occupant, nil
	}
	if target.Gallery != "" {
		version = target.Version
	}
	occupant = withVersion(images, version)
	if occupant == nil || occupant.hasRecipe(recipe) || (occupant.failed() && occupant.Recipe != "") {
		return version, occupant, nil
	}
	return "", nil, api.Refuse("delete it, choose another name or version, or capture into a gallery without fixing the version",
		"%s exists in group %s, and was not built from this base image, these settings and these steps", azure.Label(s.describe(version)), target.Group)
}

// locateLatest is locate for a gallery definition in which no version is fixed.
func locateLatest(images []stored, recipe string) (version string, occupant *stored) {
	for _, image := range candidates(images) {
		if image.hasRecipe(recipe) {
			return image.Version, image
		}
	}
	if n := len(images); n > 0 && images[n-1].hasRecipe(recipe) {
		return images[n-1].Version, &images[n-1]
	}
	return nextVersion(images), nil
}

func (s *stored) hasRecipe(recipe string) bool {
	return s != nil && s.Recipe != "" && s.Recipe == azure.FitTag(recipe)
}

// CheckCapture returns a *[azure.RefusedError] if [Library.Capture] would, for any
// reason but the VM's stage. It only reads. The caveat, if any, says what the
// image will be unable to do.
func (c *Library) CheckCapture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string) (caveat string, err error) {
	if _, _, err := c.locate(ctx, target, recipe); err != nil {
		return "", err
	}
	b, err := c.readSourceVM(ctx, cluster, vm, recipe)
	if err != nil {
		return "", err
	}
	if b.nvme && target.Gallery == "" {
		caveat = vm.Name + " boots from NVMe, which a managed image cannot declare, so the image will not boot on a size that has only NVMe"
	}
	return caveat, c.storeOf(target).check(ctx, b)
}

// PrepareCapture makes the group, gallery and definition that a VM's image is to
// go to, so that whatever Azure refuses of them comes while the VM is still of use.
func (c *Library) PrepareCapture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string, report func(azure.Progress)) error {
	if _, _, err := c.locate(ctx, target, recipe); err != nil {
		return err
	}
	b, err := c.readSourceVM(ctx, cluster, vm, recipe)
	if err != nil {
		return err
	}
	return c.prepareTarget(ctx, cluster, target, b, api.NewReporter(report))
}

// prepareTarget checks twice, since Azure may fill in what a new definition left out.
func (c *Library) prepareTarget(ctx context.Context, cluster resources.Cluster, target resources.Capture, b sourceVM, report api.Reporter) error {
	s := c.storeOf(target)
	if err := s.check(ctx, b); err != nil {
		return err
	}
	if _, err := c.owner(target).api.EnsureGroup(ctx, target.Group, cluster.Location, tag.OfNewGroup(cluster), report); err != nil {
		return err
	}
	if err := s.prepare(ctx, b, report); err != nil {
		return err
	}
	return s.check(ctx, b)
}

// Capture turns a VM at [live.StageDeprovisioned] into an image: it deallocates the
// VM, generalizes it and creates the image, skipping whatever is already done.
// The VM is left in place, and can never be started again.
func (c *Library) Capture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string, report func(azure.Progress)) (azure.Image, error) {
	if recipe == "" {
		return azure.Image{}, fmt.Errorf("capturing %s: the recipe's hash is empty", vm.Name)
	}
	s := c.storeOf(target)
	track := api.NewReporter(report)
	version, occupant, err := c.locate(ctx, target, recipe)
	if err == nil && occupant != nil && !api.HasEnded(occupant.State) {
		occupant, err = awaitImage(ctx, s, version, track)
	}
	if err != nil {
		return azure.Image{}, err
	}
	if occupant != nil && occupant.finished() {
		return occupant.Image, nil
	}
	b, err := c.readSourceVM(ctx, cluster, vm, recipe)
	if err != nil {
		return azure.Image{}, err
	}
	if b.vm.Host.Stage != azure.StageDeprovisioned {
		return azure.Image{}, api.Refuse("deprovision it first", "VM %s is not deprovisioned, so its image would hold its keys and identity", b.vm.Name)
	}
	if err := c.prepareTarget(ctx, cluster, target, b, track); err != nil {
		return azure.Image{}, err
	}
	if err := c.generalize(ctx, b, track); err != nil {
		return azure.Image{}, err
	}
	return createImage(ctx, s, b, version, occupant != nil, track)
}

// awaitImage waits for an image that an earlier process began, and returns
// it however it ended, or nil if it has gone.
func awaitImage(ctx context.Context, s store, version string, report api.Reporter) (image *stored, err error) {
	resourceType, name := s.describe(version)
	report(azure.Progress{Type: resourceType, Name: name, State: azure.StateCreating})
	err = api.Poll(ctx, func(ctx context.Context) (bool, error) {
		images, err := s.list(ctx)
		image = withVersion(images, version)
		return image == nil || api.HasEnded(image.State), err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", azure.Label(resourceType, name), err)
	}
	if image != nil && image.finished() {
		report(azure.Progress{Type: resourceType, Name: name, State: azure.StateCreated})
	}
	return image, nil
}

func createImage(ctx context.Context, s store, b sourceVM, version string, replaceFailed bool, report api.Reporter) (azure.Image, error) {
	resourceType, name := s.describe(version)
	if replaceFailed {
		if err := report.Track(resourceType, name, azure.StateDeleting, azure.StateDeleted, func() error { return s.remove(ctx, version) }); err != nil {
			return azure.Image{}, err
		}
	}
	var image *stored
	err := report.Track(resourceType, name, azure.StateCreating, azure.StateCreated, func() error {
		if err := s.create(ctx, b, version, report); err != nil {
			return err
		}
		// The caller deletes the VM next, so the image itself must say that it is good.
		return api.Poll(ctx, func(ctx context.Context) (bool, error) {
			images, err := s.list(ctx)
			image = withVersion(images, version)
			if image != nil && image.failed() {
				return true, fmt.Errorf("it ended as %s; build again to repeat the capture", image.State)
			}
			return image != nil && image.finished(), err
		})
	})
	if err != nil {
		return azure.Image{}, err
	}
	return image.Image, nil
}

func (c *Library) generalize(ctx context.Context, b sourceVM, report api.Reporter) error {
	if b.statuses.Has("OSState/generalized") {
		return nil
	}
	if !b.statuses.Has("PowerState/deallocated") {
		err := report.Track(arm.TypeVM, b.vm.Name, "deallocating", "deallocated", func() error { return c.api.DeallocateVM(ctx, b.group, b.vm.Name) })
		if err != nil {
			return err
		}
	}
	return report.Track(arm.TypeVM, b.vm.Name, "generalizing", "generalized", func() error {
		_, err := c.api.VMs.Generalize(ctx, b.group, b.vm.Name, nil)
		return err
	})
}
