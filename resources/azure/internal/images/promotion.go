package images

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
)

// promotionTag is on an image that has tests, or was rolled back: an [Exclusion]
// or "promoted", and then a hash of the tests that have passed, if they have.
const (
	promotionTag = "azrig-promotion"
	promoted     = "promoted"
)

type promotion struct{ state, tests string }

func promotionOf(tags tag.Set) promotion {
	state, tests, _ := strings.Cut(tags.Get(promotionTag), " ")
	return promotion{state, tests}
}

func (p promotion) String() string { return strings.TrimSpace(p.state + " " + p.tests) }

// exclusion goes by Azure's flag, which anybody may change. The tag only says why it is set.
func (s *stored) exclusion(tags tag.Set) azure.Exclusion {
	switch why := azure.Exclusion(promotionOf(tags).state); {
	case !s.excludedIn(AnyRegion):
		return ""
	case why == azure.Untested || why == azure.RolledBack:
		return why
	}
	return azure.ExcludedByHand
}

// Promote lets "latest" find an untested version, and records the image's Tests.
func (c *Library) Promote(ctx context.Context, target resources.Capture, image azure.Image, report func(azure.Progress)) (azure.Image, error) {
	if image.Exclusion == azure.Untested {
		return galleryStore{c.owner(target).api, target}.setExclusion(ctx, image, "", report)
	}
	record := tag.Set{promotionTag: new(promotion{promoted, image.Tests}.String())}
	return image, api.Explain(c.api.PatchTags(ctx, image.ID, armresources.TagsPatchOperationMerge, record), "images", image.Name)
}

// setExclusion changes the version's flag, and those of its regions that have their own, which would overrule it.
func (s galleryStore) setExclusion(ctx context.Context, image azure.Image, why azure.Exclusion, report func(azure.Progress)) (now azure.Image, err error) {
	record := promotion{promoted, image.Tests}
	if why != "" {
		record.state = string(why)
	}
	resourceType, name := s.describe(image.Version)
	err = api.NewReporter(report).Track(resourceType, name, azure.StateUpdating, azure.StateUpdated, func() error {
		if _, err := s.awaitIdle(ctx, image.Version); err != nil {
			return err
		}
		err := s.update(ctx, image.Version, func(p *armcompute.GalleryImageVersionProperties, tags tag.Set) {
			p.PublishingProfile.ExcludeFromLatest = new(why != "")
			for _, region := range p.PublishingProfile.TargetRegions {
				if api.Value(region).ExcludeFromLatest != nil {
					region.ExcludeFromLatest = new(why != "")
				}
			}
			tags.Put(promotionTag, record.String())
		})
		if err != nil {
			return err
		}
		now, err = s.awaitIdle(ctx, image.Version)
		if err == nil && now.Exclusion != why {
			return errors.New("its excludeFromLatest is not as it was set; try again")
		}
		return err
	})
	return now, err
}

// RollBack makes a version "latest", by excluding those above it. Without a version, it
// takes the promoted one before the present. One that was rolled back may be named too.
func (c *Library) RollBack(ctx context.Context, target resources.Capture, report func(azure.Progress)) (azure.Image, error) {
	s := galleryStore{c.owner(target).api, target}
	images, err := s.list(ctx)
	if err != nil {
		return azure.Image{}, err
	}
	chosen, above, err := planRollBack(images, target)
	if err != nil {
		return azure.Image{}, err
	}
	if chosen.Exclusion != "" {
		chosen, err = s.setExclusion(ctx, chosen, "", report)
	}
	// From the lowest up, so that "latest" moves only once.
	for _, image := range above {
		if err == nil {
			_, err = s.setExclusion(ctx, image, azure.RolledBack, report)
		}
	}
	chosen.Latest = true
	return chosen, err
}

// planRollBack returns the version that is to be "latest", and those above it that must be excluded.
func planRollBack(images []stored, target resources.Capture) (_ azure.Image, above []azure.Image, _ error) {
	included := slices.DeleteFunc(slices.Clone(images), func(s stored) bool {
		return !s.finished() || !slices.ContainsFunc(s.Regions, func(r azure.Region) bool { return !s.excludedIn(r.Name) })
	})
	chosen := withVersion(images, target.Version)
	if target.Version == "" && len(included) > 1 {
		chosen = &included[len(included)-2]
	}
	switch {
	case chosen == nil && target.Version == "":
		return azure.Image{}, nil, api.Refuse("build one that works", "image %s has no earlier promoted version", target.Name)
	case chosen == nil || !chosen.finished():
		return azure.Image{}, nil, api.Refuse("see azrig images", "image %s has no finished version %s", target.Name, target.Version)
	case chosen.Exclusion == azure.Untested:
		return azure.Image{}, nil, api.Refuse("choose another, or test it with azrig build", "version %s of %s has not passed its test", chosen.Version, target.Name)
	}
	for _, s := range included {
		if compareVersions(s.Version, chosen.Version) <= 0 {
			continue
		}
		if lacking := slices.DeleteFunc(slices.Clone(s.regionNames()), chosen.availableIn); len(lacking) > 0 {
			return azure.Image{}, nil, api.Refuse("copy it there first, with az sig image-version update --target-regions",
				"version %s of %s is not in %s, where %s is", chosen.Version, target.Name, azure.ListOf(lacking), s.Version)
		}
		above = append(above, s.Image)
	}
	return chosen.Image, above, nil
}

// Users names something that boots each of a target's versions, by the version. It looks in the
// target's subscription and in its own. The error is a *[azure.RefusedError] if it may not see all of both,
// or if the gallery is shared.
func (c *Library) Users(ctx context.Context, target resources.Capture, versions []azure.Image) (map[string]string, error) {
	gallery, err := c.owner(target).api.Galleries.Get(ctx, target.Group, target.Gallery, nil)
	if err != nil {
		return nil, api.Explain(err, arm.TypeGallery, target.Gallery)
	}
	sharing := api.Value(api.Value(api.Value(gallery.Properties).SharingProfile).Permissions)
	if sharing != "" && sharing != armcompute.GallerySharingPermissionTypesPrivate {
		return nil, api.Refuse("use az sig image-version delete", "gallery %s is shared, and Azure does not show who boots its versions", target.Gallery)
	}
	clients := []*api.Client{c.api}
	if target.Subscription != "" {
		clients = append(clients, c.owner(target).api)
	}
	users := map[string]string{}
	for _, client := range clients {
		byID, err := usage.ImageUsers(ctx, client, list.Map(versions, func(i azure.Image) string { return i.ID }))
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			if user := byID[strings.ToLower(version.ID)]; user != "" {
				users[version.Version] = user
			}
		}
	}
	return users, nil
}

// DeleteVersion deletes one of a gallery's versions.
func (c *Library) DeleteVersion(ctx context.Context, target resources.Capture, version string, report func(azure.Progress)) error {
	s := c.storeOf(target)
	resourceType, name := s.describe(version)
	return api.NewReporter(report).Track(resourceType, name, azure.StateDeleting, azure.StateDeleted, func() error { return api.UnlessAbsent(s.remove(ctx, version)) })
}
