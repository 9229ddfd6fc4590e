package images

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

const (
	securityFeature   = "SecurityType"
	controllerFeature = "DiskControllerTypes"
)

// galleryStore is one image definition in a Compute Gallery.
type galleryStore struct {
	api    *api.Client
	target resources.Capture
}

func (s galleryStore) name() string { return s.target.Gallery + "/" + s.target.Name }

func (s galleryStore) describe(version string) (string, string) {
	return arm.TypeVersion, s.name() + "/" + version
}

// readDefinition returns nil if the definition, its gallery or its group is absent.
func (s galleryStore) readDefinition(ctx context.Context) (*armcompute.GalleryImageProperties, error) {
	answer, err := s.api.Definitions.Get(ctx, s.target.Group, s.target.Gallery, s.target.Name, nil)
	if err != nil {
		return nil, api.Explain(api.UnlessAbsent(err), arm.TypeDefinition, s.name())
	}
	return new(api.Value(answer.Properties)), nil
}

func (s galleryStore) list(ctx context.Context) ([]stored, error) {
	definition, err := s.readDefinition(ctx)
	if definition == nil {
		return nil, err
	}
	versions, err := api.Collect(ctx, s.api.Versions.NewListByGalleryImagePager(s.target.Group, s.target.Gallery, s.target.Name, nil),
		func(p armcompute.GalleryImageVersionsClientListByGalleryImageResponse) []*armcompute.GalleryImageVersion {
			return p.Value
		})
	var images []stored
	for _, v := range versions {
		p := api.Value(v.Properties)
		image := stored{
			Image: taggedImage(s.target, v.ID, v.Location, v.Tags), plan: planOf(definition),
			excludeFromLatest: api.Value(api.Value(p.PublishingProfile).ExcludeFromLatest), traits: galleryTraits(definition, p),
		}
		source := api.Value(api.Value(p.StorageProfile).Source)
		image.sourceID = cmp.Or(api.Value(source.VirtualMachineID), api.Value(source.ID))
		image.Version = api.Value(v.Name)
		image.State = string(api.Value(p.ProvisioningState))
		image.HyperVGeneration = generationOf(definition.HyperVGeneration)
		image.Regions = publishedRegions(image.Regions[0], api.Value(p.PublishingProfile))
		image.regionalExclusions = regionalExclusions(api.Value(p.PublishingProfile))
		image.Exclusion = image.exclusion(v.Tags)
		image.EndOfLife = api.Value(api.Value(p.PublishingProfile).EndOfLifeDate)
		if image.failed() && err == nil {
			image.intact, err = s.intactRegions(ctx, image.Version)
		}
		images = append(images, image)
	}
	slices.SortFunc(images, func(a, b stored) int { return compareVersions(a.Version, b.Version) })
	return images, api.Explain(err, arm.TypeDefinition, s.name())
}

func publishedRegions(home azure.Region, p armcompute.GalleryImageVersionPublishingProfile) []azure.Region {
	regions := []azure.Region{home}
	for _, r := range p.TargetRegions {
		region := azure.Region{Name: azure.CanonicalRegion(api.Value(api.Value(r).Name)), Replicas: int(cmp.Or(api.Value(api.Value(r).RegionalReplicaCount), api.Value(p.ReplicaCount), 1))}
		if region.Name == home.Name {
			regions[0] = region
		} else {
			regions = append(regions, region)
		}
	}
	return regions
}

// regionalExclusions has the regions that state their own excludeFromLatest.
func regionalExclusions(p armcompute.GalleryImageVersionPublishingProfile) map[string]bool {
	stated := map[string]bool{}
	for _, r := range p.TargetRegions {
		if excluded := api.Value(r).ExcludeFromLatest; excluded != nil {
			stated[azure.CanonicalRegion(api.Value(r.Name))] = *excluded
		}
	}
	return stated
}

func planOf(definition *armcompute.GalleryImageProperties) *arm.Plan {
	p := api.Value(definition.PurchasePlan)
	return live.NewPlan(api.Value(p.Publisher), api.Value(p.Product), api.Value(p.Name))
}

func feature(definition *armcompute.GalleryImageProperties, name string) string {
	for _, f := range definition.Features {
		if strings.EqualFold(api.Value(api.Value(f).Name), name) {
			return api.Value(f.Value)
		}
	}
	return ""
}

// definition describes the images that a VM makes. One for Gen2 states its
// security type, since Azure's default does not take a VM as its source.
func (s galleryStore) definition(b sourceVM) *armcompute.GalleryImageProperties {
	d := &armcompute.GalleryImageProperties{
		// The three together must be unique in the gallery, and an offer is shorter than a name.
		Identifier: &armcompute.GalleryImageIdentifier{
			Publisher: new("azrig"), Offer: new(s.target.Name[:min(len(s.target.Name), 64)]), SKU: new(azure.Digest([]byte(s.target.Name))),
		},
		OSType: new(armcompute.OperatingSystemTypesLinux), OSState: new(armcompute.OperatingSystemStateTypesGeneralized),
		HyperVGeneration: new(armcompute.HyperVGeneration(b.generation)), Architecture: &b.architecture,
	}
	if b.trustedLaunch {
		d.Features = append(d.Features, &armcompute.GalleryImageFeature{Name: new(securityFeature), Value: new("TrustedLaunch")})
	} else if b.generation == "V2" {
		d.Features = append(d.Features, &armcompute.GalleryImageFeature{Name: new(securityFeature), Value: new("Standard")})
	}
	if b.nvme {
		d.Features = append(d.Features, &armcompute.GalleryImageFeature{Name: new(controllerFeature), Value: new("SCSI,NVMe")})
	}
	if p := b.vm.Source.Plan; p != nil {
		d.PurchasePlan = &armcompute.ImagePurchasePlan{Publisher: new(p.Publisher.String()), Product: new(p.Product.String()), Name: new(p.Name.String())}
	}
	return d
}

// traits lists what is fixed when a definition is made, and so shared by all its versions.
func traits(d *armcompute.GalleryImageProperties) []string {
	return []string{
		"Hyper-V generation " + generationOf(d.HyperVGeneration),
		"architecture " + string(cmp.Or(api.Value(d.Architecture), armcompute.ArchitectureX64)),
		"operating system " + string(api.Value(d.OSType)),
		"state " + string(api.Value(d.OSState)),
		"purchase plan " + cmp.Or(live.FormatPlan(planOf(d)), "none"),
	}
}

func (s galleryStore) check(ctx context.Context, b sourceVM) error {
	const remedy = "give the image another name, which makes a new definition"
	if err := b.checkEncryption(s.target); err != nil {
		return err
	}
	definition, err := s.readDefinition(ctx)
	if definition == nil {
		return err
	}
	have := traits(definition)
	need := traits(s.definition(b))
	for i := range have {
		if !strings.EqualFold(have[i], need[i]) {
			return api.Refuse(remedy, "image definition %s has %s, but VM %s needs %s", s.name(), have[i], b.vm.Name, need[i])
		}
	}
	security := cmp.Or(feature(definition, securityFeature), "Standard")
	needed := cmp.Or(feature(s.definition(b), securityFeature), "Standard")
	canStage := takesNoVM(definition) && b.fitsManagedImage()
	if !strings.EqualFold(security, needed) && !canStage {
		return api.Refuse(remedy, "image definition %s has security type %s, but VM %s needs security type %s", s.name(), security, b.vm.Name, needed)
	}
	if b.nvme && !strings.Contains(strings.ToLower(feature(definition, controllerFeature)), "nvme") {
		return api.Refuse(remedy, "image definition %s does not declare NVMe, which VM %s boots from", s.name(), b.vm.Name)
	}
	return nil
}

func (s galleryStore) prepare(ctx context.Context, b sourceVM, report api.Reporter) error {
	t := s.target
	err := ensure(ctx, arm.TypeGallery, t.Gallery, report, func(ctx context.Context) (string, error) {
		answer, err := s.api.Galleries.Get(ctx, t.Group, t.Gallery, nil)
		return string(api.Value(api.Value(answer.Properties).ProvisioningState)), err
	}, func(ctx context.Context) (*runtime.Poller[armcompute.GalleriesClientCreateOrUpdateResponse], error) {
		return s.api.Galleries.BeginCreateOrUpdate(ctx, t.Group, t.Gallery, armcompute.Gallery{Location: &b.location, Tags: b.tags, Properties: &armcompute.GalleryProperties{}}, nil)
	})
	if err != nil {
		return err
	}
	return ensure(ctx, arm.TypeDefinition, s.name(), report, func(ctx context.Context) (string, error) {
		answer, err := s.api.Definitions.Get(ctx, t.Group, t.Gallery, t.Name, nil)
		return string(api.Value(api.Value(answer.Properties).ProvisioningState)), err
	}, func(ctx context.Context) (*runtime.Poller[armcompute.GalleryImagesClientCreateOrUpdateResponse], error) {
		definition := armcompute.GalleryImage{Location: &b.location, Tags: b.tags, Properties: s.definition(b)}
		return s.api.Definitions.BeginCreateOrUpdate(ctx, t.Group, t.Gallery, t.Name, definition, nil)
	})
}

// ensure waits for a resource that is being made, and makes one that is absent or failed.
func ensure[T any](ctx context.Context, resourceType, name string, report api.Reporter,
	readState func(context.Context) (string, error), begin func(context.Context) (*runtime.Poller[T], error)) error {
	var state string
	err := api.Poll(ctx, func(ctx context.Context) (done bool, err error) {
		state, err = readState(ctx)
		return api.HasEnded(state), err
	})
	if err != nil && !api.IsNotFound(err) {
		return api.Explain(err, resourceType, name)
	}
	if strings.EqualFold(state, "Succeeded") {
		return nil
	}
	return report.Track(resourceType, name, azure.StateCreating, azure.StateCreated, func() error { return api.Await(ctx, begin) })
}

func (s galleryStore) create(ctx context.Context, b sourceVM, version string, report api.Reporter) error {
	definition, err := s.readDefinition(ctx)
	if err != nil {
		return err
	}
	if definition == nil || !takesNoVM(definition) {
		return s.createFrom(ctx, b, version, armcompute.GalleryArtifactVersionFullSource{VirtualMachineID: &b.vm.ID})
	}
	staging := newStagingImage(b.api, b.group, b.vm.Name)
	id, err := staging.make(ctx, b, report)
	if err == nil {
		err = s.createFrom(ctx, b, version, armcompute.GalleryArtifactVersionFullSource{ID: &id})
	}
	if _, ended := errors.AsType[*azcore.ResponseError](err); err != nil && !ended {
		return err // Azure may still be copying from it
	}
	return cmp.Or(err, staging.discard(ctx, report))
}

func (s galleryStore) createFrom(ctx context.Context, b sourceVM, version string, source armcompute.GalleryArtifactVersionFullSource) error {
	regions := list.Map(azure.TargetRegions(s.target, b.location), func(r azure.Region) *armcompute.TargetRegion {
		return &armcompute.TargetRegion{Name: &r.Name, RegionalReplicaCount: new(int32(r.Replicas)), Encryption: b.encryption}
	})
	b.tags = maps.Clone(b.tags)
	b.tags.Put(regionsTag, azure.ReplicationOf(s.target))
	publishing := &armcompute.GalleryImageVersionPublishingProfile{TargetRegions: regions}
	if len(s.target.PromoteAfter) > 0 {
		b.tags.Put(promotionTag, string(azure.Untested))
		publishing.ExcludeFromLatest = new(true)
	}
	image := armcompute.GalleryImageVersion{Location: &b.location, Tags: b.imageTags(""), Properties: &armcompute.GalleryImageVersionProperties{
		StorageProfile: &armcompute.GalleryImageVersionStorageProfile{Source: &source}, PublishingProfile: publishing,
	}}
	if s.target.LifeDays != 0 {
		setEndOfLife(image.Properties, time.Now(), s.target.LifeDays)
	}
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.GalleryImageVersionsClientCreateOrUpdateResponse], error) {
		return s.api.Versions.BeginCreateOrUpdate(b.api.Merging(ctx, s.target.ARM), s.target.Group, s.target.Gallery, s.target.Name, version, image, nil)
	})
}

func (s galleryStore) remove(ctx context.Context, version string) error {
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.GalleryImageVersionsClientDeleteResponse], error) {
		return s.api.Versions.BeginDelete(ctx, s.target.Group, s.target.Gallery, s.target.Name, version, nil)
	})
}

// CheckDefinition refuses a gallery's definition that would not suit the image of a machine that is yet to be made.
func (c *Library) CheckDefinition(ctx context.Context, target resources.Capture, m resources.Machine, src live.Source, offer preflight.Offer) error {
	return c.storeOf(target).check(ctx, sourceVM{
		vm: &live.Existing{Name: m.Name, Source: src}, generation: src.Traits.Generation, trustedLaunch: m.TrustedLaunch, nvme: offer.NVMeOnly(),
		architecture: cmp.Or(armcompute.Architecture(offer.Architecture), architectureOf(m.Size)),
	})
}
