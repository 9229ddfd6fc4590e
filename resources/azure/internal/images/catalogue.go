package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// Resolve finds the exact image that a config's name stands for today.
func (c *Library) Resolve(ctx context.Context, cluster resources.Cluster, image resources.Image) (live.Source, error) {
	switch {
	case image.Publisher != "":
		return c.resolveMarketplace(ctx, cluster.Location, image)
	case image.IsShared():
		return c.resolveShared(ctx, cluster.Location, image)
	case image.ID != "":
		return c.resolveID(ctx, cluster.Location, image.ID)
	}
	image.Group = cmp.Or(image.Group, cluster.Group)
	return c.ResolveCaptured(ctx, cluster.Location, image)
}

func (c *Library) resolveMarketplace(ctx context.Context, location string, image resources.Image) (live.Source, error) {
	location = azure.CanonicalRegion(location)
	missing := api.Refuse(fmt.Sprintf("see what there is with: az vm image list --all --location %s --publisher %s", location, image.Publisher),
		"the marketplace has no image %s in %s", image, location)
	version := image.Version
	if live.IsLatest(version) {
		// Azure would order the versions as text.
		answer, err := c.api.Marketplace.List(ctx, location, image.Publisher, image.Offer, image.SKU, nil)
		if err != nil && !api.IsNotFound(err) {
			return live.Source{}, api.Explain(err, arm.TypeImage, image.String())
		}
		if len(answer.VirtualMachineImageResourceArray) == 0 {
			return live.Source{}, missing
		}
		names := list.Map(answer.VirtualMachineImageResourceArray, func(r *armcompute.VirtualMachineImageResource) string { return api.Value(api.Value(r).Name) })
		version = slices.MaxFunc(names, compareVersions)
	}
	answer, err := c.api.Marketplace.Get(ctx, location, image.Publisher, image.Offer, image.SKU, version, nil)
	if api.IsNotFound(err) {
		return live.Source{}, missing
	}
	plan := api.Value(api.Value(answer.Properties).Plan)
	src := live.SourceOf(
		&armcompute.ImageReference{Publisher: &image.Publisher, Offer: &image.Offer, SKU: &image.SKU, Version: &version},
		&armcompute.Plan{Publisher: plan.Publisher, Product: plan.Product, Name: plan.Name},
	)
	src.Traits = marketplaceTraits(api.Value(answer.Properties))
	return src, api.Explain(err, arm.TypeImage, image.String())
}

// resolveID looks up an image in the subscription that its id names, and leaves
// any other kind of id to Azure.
func (c *Library) resolveID(ctx context.Context, location, raw string) (live.Source, error) {
	asWritten := live.Source{Image: arm.ImageReference{ID: arm.Text(raw)}}
	id, malformed := sdkarm.ParseResourceID(raw)
	if malformed != nil {
		return asWritten, nil //nolint:nilerr // Azure says what is wrong with it
	}
	owner := NewLibrary(c.api.In(id.SubscriptionID))
	group := id.ResourceGroupName
	switch strings.ToLower(id.ResourceType.String()) {
	case strings.ToLower(arm.TypeImage):
		return owner.resolveManaged(ctx, location, resources.Image{Group: group, Name: id.Name})
	case strings.ToLower(arm.TypeDefinition):
		return owner.resolveVersion(ctx, location, resources.Image{Group: group, Gallery: id.Parent.Name, Name: id.Name})
	case strings.ToLower(arm.TypeVersion):
		return owner.resolveVersion(ctx, location, resources.Image{Group: group, Gallery: id.Parent.Parent.Name, Name: id.Parent.Name, Version: id.Name})
	}
	return asWritten, nil
}

// ResolveCaptured finds the one managed image or gallery definition with a name.
func (c *Library) ResolveCaptured(ctx context.Context, location string, image resources.Image) (live.Source, error) {
	all, err := c.listCaptured(ctx, image.Group)
	if err != nil {
		return live.Source{}, api.Explain(err, arm.TypeGroup, image.Group)
	}
	image.Gallery, err = c.galleryMeant(ctx, image.Group, image.Gallery)
	if err != nil {
		return live.Source{}, err
	}
	matches := slices.DeleteFunc(slices.Clone(all), func(i resources.Image) bool {
		wrongGallery := image.Gallery != "" && !strings.EqualFold(i.Gallery, image.Gallery)
		hasNoVersions := i.Gallery == "" && !live.IsLatest(image.Version)
		return !strings.EqualFold(i.Name, image.Name) || wrongGallery || hasNoVersions
	})
	switch {
	case len(matches) == 0:
		return live.Source{}, api.Refuse("build the image first, or correct its name", "there is no image %s; the images in group %s are: %s", image, image.Group, imageNames(all))
	case len(matches) > 1:
		return live.Source{}, api.Refuse("name the gallery, or give the image's id", "%s could mean any of %s", image, imageNames(matches))
	case matches[0].Gallery == "":
		return c.resolveManaged(ctx, location, matches[0])
	}
	matches[0].Version = image.Version
	return c.resolveVersion(ctx, location, matches[0])
}

func imageNames(images []resources.Image) string {
	return azure.ListOf(list.Map(images, resources.Image.String))
}

const remedyRegion = "build the cluster there, or make the image available in the cluster's region"

func (c *Library) resolveManaged(ctx context.Context, location string, image resources.Image) (live.Source, error) {
	found, err := managedStore{c.api, resources.Capture{Group: image.Group, Name: image.Name}}.list(ctx)
	switch {
	case err != nil:
		return live.Source{}, err
	case len(found) == 0 || !found[0].finished():
		return live.Source{}, api.Refuse("build the image first", "there is no finished image %s", image)
	case !found[0].availableIn(location):
		return live.Source{}, api.Refuse(remedyRegion, "image %s is in %s, not %s", image, azure.ListOf(found[0].regionNames()), location)
	}
	return found[0].source(), nil
}

func (c *Library) resolveVersion(ctx context.Context, location string, image resources.Image) (live.Source, error) {
	gallery, err := c.galleryMeant(ctx, image.Group, image.Gallery)
	if err != nil {
		return live.Source{}, err
	}
	versions, err := galleryStore{c.api, resources.Capture{Group: image.Group, Gallery: gallery, Name: image.Name}}.list(ctx)
	if err != nil {
		return live.Source{}, err
	}
	chosen := newest(versions, location)
	if !live.IsLatest(image.Version) {
		chosen = withVersion(versions, image.Version)
	}
	if chosen == nil || !chosen.finished() {
		names := list.Map(versions, func(v stored) string { return v.Version + " (" + v.State + ")" })
		return live.Source{}, api.Refuse("build the image first, or choose a finished version", "there is no finished image %s; its versions are: %s", image, azure.ListOf(names))
	}
	if !chosen.availableIn(location) {
		return live.Source{}, api.Refuse(remedyRegion, "version %s of %s is in %s, not %s", chosen.Version, image.Name, azure.ListOf(chosen.regionNames()), location)
	}
	return chosen.source(), nil
}

// listCaptured names every managed image and gallery definition in a group or,
// without one, in the subscription.
func (c *Library) listCaptured(ctx context.Context, group string) ([]resources.Image, error) {
	managed, err := c.reader.ListManaged(ctx, group)
	if err != nil {
		return nil, err
	}
	all := list.Map(managed, func(e *live.Existing) resources.Image {
		return resources.Image{Group: cmp.Or(group, live.GroupOf(e.ID)), Name: e.Name}
	})
	galleries, err := c.reader.ListGalleries(ctx, group)
	if err != nil {
		return nil, err
	}
	for _, gallery := range galleries {
		in := cmp.Or(group, live.GroupOf(gallery.ID))
		definitions, err := api.Collect(ctx, c.api.Definitions.NewListByGalleryPager(in, gallery.Name, nil),
			func(p armcompute.GalleryImagesClientListByGalleryResponse) []*armcompute.GalleryImage { return p.Value })
		if err != nil {
			return nil, err
		}
		for _, d := range definitions {
			all = append(all, resources.Image{Group: in, Gallery: gallery.Name, Name: api.Value(d.Name)})
		}
	}
	return all, nil
}

// BaseImage returns the exact image that a new machine would boot, named as
// [azure.Host.Image] is, and its recipe if azrig made it. Both are empty if the image
// is missing or may not be read, which [checks.Checker.Preflight] reports.
func (c *Library) BaseImage(ctx context.Context, cluster resources.Cluster, image resources.Image) (name, recipe string, err error) {
	src, err := c.Resolve(ctx, cluster, image)
	if _, missing := errors.AsType[*azure.RefusedError](err); missing || api.IsForbidden(err) {
		return "", "", nil
	}
	return src.String(), src.Recipe, err
}

// Origin returns the marketplace image from which azrig made a captured one, by way
// of any others. It is zero if that is unknown, or the image is from the marketplace itself.
func (c *Library) Origin(ctx context.Context, cluster resources.Cluster, image resources.Image) resources.Image {
	const mostGenerations = 8
	if image.Publisher != "" || image.String() == "" {
		return resources.Image{}
	}
	src, err := c.Resolve(ctx, cluster, image)
	for range mostGenerations {
		if err != nil || src.Base == "" {
			break
		}
		if urn := strings.Split(src.Base, ":"); len(urn) == 4 {
			return resources.Image{Publisher: urn[0], Offer: urn[1], SKU: urn[2], Version: urn[3]}
		}
		src, err = c.resolveID(ctx, AnyRegion, src.Base)
	}
	return resources.Image{}
}

// ResolveOnDemandImages returns [resources.Cluster.ResolvedImages] for the OnDemand
// machines. Whoever has a role on a group alone may not read the marketplace, and
// needs them to make those machines. An image that may not be read is left out.
func (c *Library) ResolveOnDemandImages(ctx context.Context, cluster resources.Cluster) (map[string]resources.Image, error) {
	images := map[string]resources.Image{}
	asked := map[string]bool{}
	for _, m := range cluster.OnDemand {
		name := m.Image.String()
		if m.Image.Publisher == "" || asked[name] {
			continue
		}
		asked[name] = true
		src, err := c.Resolve(ctx, cluster, m.Image)
		if api.IsForbidden(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		exact := resources.Image{Publisher: m.Image.Publisher, Offer: m.Image.Offer, SKU: m.Image.SKU, Version: src.Image.Version.String()}
		if p := src.Plan; p != nil {
			exact.Plan = &resources.Plan{Publisher: p.Publisher.String(), Product: p.Product.String(), Name: p.Name.String()}
		}
		images[name] = exact
	}
	return images, nil
}
