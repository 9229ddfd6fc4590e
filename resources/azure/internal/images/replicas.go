package images

import (
	"cmp"
	"context"
	"errors"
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
	"azrig/resources/azure/internal/tag"
)

// regionsTag is on a gallery version, and holds what azure.ReplicationOf gives.
const regionsTag = "azrig-regions"

// setEndOfLife gives a version that has outlived its days one more, since Azure takes no date in the past.
func setEndOfLife(p *armcompute.GalleryImageVersionProperties, published time.Time, days int) {
	if days == 0 {
		p.PublishingProfile.EndOfLifeDate = azcore.NullValue[*time.Time]()
		return
	}
	end := slices.MaxFunc([]time.Time{published.AddDate(0, 0, days), time.Now().AddDate(0, 0, 1)}, time.Time.Compare)
	p.PublishingProfile.EndOfLifeDate = new(end.UTC().Truncate(time.Second))
	p.SafetyProfile = cmp.Or(p.SafetyProfile, &armcompute.GalleryImageVersionSafetyProfile{})
	p.SafetyProfile.BlockDeletionBeforeEndOfLife = new(false)
}

// Replicate gives a finished gallery version the target's regions, replicas and end of life,
// and returns it as it then is. It first waits for any update that is under way.
func (c *Library) Replicate(ctx context.Context, target resources.Capture, version string, report func(azure.Progress)) (image azure.Image, err error) {
	s := galleryStore{c.owner(target).api, target}
	resourceType, name := s.describe(version)
	err = api.NewReporter(report).Track(resourceType, name, azure.StateUpdating, azure.StateUpdated, func() (err error) {
		image, err = s.awaitIdle(ctx, version)
		if err != nil || !image.NeedsReplicating(target) {
			return err
		}
		if err := s.publish(ctx, image); err != nil {
			return err
		}
		image, err = s.awaitIdle(ctx, version)
		if err == nil && !strings.EqualFold(image.State, "Succeeded") {
			return errors.New("copying it to a region has failed; build again, or take that region out of the config and then put it back")
		}
		return err
	})
	return image, err
}

// intactRegions returns the regions that have a whole copy of a version. Azure
// calls a version Failed if any one copy is, also long after it was published.
func (s galleryStore) intactRegions(ctx context.Context, version string) (regions []string, err error) {
	t := s.target
	options := armcompute.GalleryImageVersionsClientGetOptions{Expand: new(armcompute.ReplicationStatusTypesReplicationStatus)}
	live, err := s.api.Versions.Get(ctx, t.Group, t.Gallery, t.Name, version, &options)
	for _, region := range api.Value(api.Value(live.Properties).ReplicationStatus).Summary {
		if api.Value(api.Value(region).State) == armcompute.ReplicationStateCompleted {
			regions = append(regions, azure.CanonicalRegion(api.Value(region.Region)))
		}
	}
	return regions, api.UnlessAbsent(err)
}

func (s galleryStore) awaitIdle(ctx context.Context, version string) (image azure.Image, err error) {
	err = api.Poll(ctx, func(ctx context.Context) (bool, error) {
		all, err := s.list(ctx)
		found := withVersion(all, version)
		if err != nil {
			return false, err
		}
		if found == nil || found.failed() {
			return true, errors.New("it has failed or been deleted; see az sig image-version show --expand ReplicationStatus")
		}
		image = found.Image
		return api.HasEnded(image.State), nil
	})
	return image, err
}

// publish gives a version the target's regions and end of life.
func (s galleryStore) publish(ctx context.Context, image azure.Image) error {
	regions := image.RegionsFor(s.target)
	return s.update(ctx, image.Version, func(p *armcompute.GalleryImageVersionProperties, tags tag.Set) {
		had := p.PublishingProfile.TargetRegions
		p.PublishingProfile.TargetRegions = list.Map(regions, func(r azure.Region) *armcompute.TargetRegion {
			region := armcompute.TargetRegion{Name: &r.Name}
			if k := slices.IndexFunc(had, func(h *armcompute.TargetRegion) bool { return azure.SameRegion(api.Value(api.Value(h).Name), r.Name) }); k >= 0 {
				region = *had[k]
			}
			region.RegionalReplicaCount = new(int32(r.Replicas))
			return &region
		})
		if slices.ContainsFunc(had, func(h *armcompute.TargetRegion) bool {
			return !slices.ContainsFunc(regions, func(r azure.Region) bool { return azure.SameRegion(api.Value(api.Value(h).Name), r.Name) })
		}) {
			p.SafetyProfile = &armcompute.GalleryImageVersionSafetyProfile{AllowDeletionOfReplicatedLocations: new(true)}
		}
		if image.NeedsDating(s.target) {
			setEndOfLife(p, api.Value(p.PublishingProfile.PublishedDate), s.target.LifeDays)
		}
		tags.Put(regionsTag, azure.ReplicationOf(s.target))
	})
}

// update edits a version's publishing profile and tags in one request. It sends both
// whole, since Azure does not say what becomes of a part that is left out.
func (s galleryStore) update(ctx context.Context, version string, edit func(*armcompute.GalleryImageVersionProperties, tag.Set)) error {
	t := s.target
	live, err := s.api.Versions.Get(ctx, t.Group, t.Gallery, t.Name, version, nil)
	if err != nil {
		return err
	}
	publishing := api.Value(api.Value(live.Properties).PublishingProfile)
	if api.Value(publishing.EndOfLifeDate).Before(time.Now()) { // Azure would refuse it
		publishing.EndOfLifeDate = nil
	}
	update := armcompute.GalleryImageVersionUpdate{Tags: tag.Set(live.Tags).Clone(), Properties: &armcompute.GalleryImageVersionProperties{
		StorageProfile: &armcompute.GalleryImageVersionStorageProfile{}, PublishingProfile: &publishing,
	}}
	edit(update.Properties, update.Tags)
	publishing.PublishedDate = nil
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.GalleryImageVersionsClientUpdateResponse], error) {
		return s.api.Versions.BeginUpdate(ctx, t.Group, t.Gallery, t.Name, version, update, nil)
	})
}
