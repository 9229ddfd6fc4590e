package images

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// managedStore is the place of one managed image, whose version is empty.
type managedStore struct {
	api    *api.Client
	target resources.Capture
}

func (s managedStore) describe(string) (string, string) { return arm.TypeImage, s.target.Name }

func (s managedStore) list(ctx context.Context) ([]stored, error) {
	answer, err := s.api.Images.Get(ctx, s.target.Group, s.target.Name, nil)
	if err != nil {
		return nil, api.Explain(api.UnlessAbsent(err), arm.TypeImage, s.target.Name)
	}
	p := api.Value(answer.Properties)
	tags := tag.Set(answer.Tags)
	image := taggedImage(s.target, answer.ID, answer.Location, tags)
	image.HyperVGeneration = generationOf(p.HyperVGeneration)
	image.State = api.Value(p.ProvisioningState)
	return []stored{{Image: image, plan: live.ParsePlan(tags.Get(tag.Plan)), traits: managedTraits(p)}}, nil
}

func (b sourceVM) fitsManagedImage() bool {
	return !b.trustedLaunch && b.architecture == armcompute.ArchitectureX64
}

func (s managedStore) check(_ context.Context, b sourceVM) error {
	if !b.fitsManagedImage() {
		return api.Refuse("capture it into a gallery", "VM %s cannot become a managed image, which supports neither Trusted Launch nor Arm64", b.vm.Name)
	}
	return b.checkEncryption(s.target)
}

func (managedStore) prepare(context.Context, sourceVM, api.Reporter) error { return nil }

func (s managedStore) create(ctx context.Context, b sourceVM, _ string, _ api.Reporter) error {
	return s.createTagged(ctx, b, b.imageTags(live.FormatPlan(b.vm.Source.Plan))) // a managed image has no property for the plan
}

func (s managedStore) createTagged(ctx context.Context, b sourceVM, tags tag.Set) error {
	image := armcompute.Image{Location: &b.location, Tags: tags, Properties: &armcompute.ImageProperties{
		SourceVirtualMachine: &armcompute.SubResource{ID: &b.vm.ID},
		HyperVGeneration:     new(armcompute.HyperVGenerationTypes(b.generation)),
	}}
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.ImagesClientCreateOrUpdateResponse], error) {
		return s.api.Images.BeginCreateOrUpdate(b.api.Merging(ctx, s.target.ARM), s.target.Group, s.target.Name, image, nil)
	})
}

func (s managedStore) remove(ctx context.Context, _ string) error {
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.ImagesClientDeleteResponse], error) {
		return s.api.Images.BeginDelete(ctx, s.target.Group, s.target.Name, nil)
	})
}

// takesNoVM is true of a definition whose security type is optional, such as
// TrustedLaunchSupported. A Standard VM gets there by way of a managed image.
func takesNoVM(definition *armcompute.GalleryImageProperties) bool {
	return strings.HasSuffix(strings.ToLower(feature(definition, securityFeature)), "supported")
}

// stagingImage is a managed image beside a VM, which lasts until its gallery version is made.
type stagingImage struct{ managedStore }

func newStagingImage(c *api.Client, group, vm string) stagingImage {
	return stagingImage{managedStore{c, resources.Capture{Group: group, Name: "azrig-staging-" + vm}}}
}

// make returns the image's id. One that is there may be of an earlier VM, and is replaced.
func (s stagingImage) make(ctx context.Context, b sourceVM, report api.Reporter) (string, error) {
	if err := s.discard(ctx, report); err != nil {
		return "", err
	}
	err := report.Track(arm.TypeImage, s.target.Name, azure.StateCreating, azure.StateCreated, func() error { return s.createTagged(ctx, b, b.tags) })
	return s.api.ResourceID(s.target.Group, arm.TypeImage, s.target.Name), err
}

// discard deletes the image if it exists, once Azure has finished with it.
func (s stagingImage) discard(ctx context.Context, report api.Reporter) error {
	var found []stored
	err := api.Poll(ctx, func(ctx context.Context) (done bool, err error) {
		found, err = s.list(ctx)
		return len(found) == 0 || api.HasEnded(found[0].State), err
	})
	if err != nil || len(found) == 0 {
		return err
	}
	return report.Track(arm.TypeImage, s.target.Name, azure.StateDeleting, azure.StateDeleted, func() error { return s.remove(ctx, "") })
}

// DiscardStaging deletes any managed image that an interrupted capture of a VM made on the way.
func DiscardStaging(ctx context.Context, c *api.Client, group, vm string, report api.Reporter) error {
	return newStagingImage(c, group, vm).discard(ctx, report)
}
