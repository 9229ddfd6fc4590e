package images

import (
	"context"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// resolveShared reads an image of a shared or community gallery, which Azure shows
// through the reader's own subscription, by region.
func (c *Library) resolveShared(ctx context.Context, location string, image resources.Image) (live.Source, error) {
	parts := strings.Split(image.ID, "/") // "", the kind of gallery, its name, "images", the definition, and maybe a version
	definition := strings.Join(parts[:5], "/")
	path := "/subscriptions/" + c.api.Subscription + "/providers/Microsoft.Compute/locations/" + azure.CanonicalRegion(location) + definition
	galleryAPI := arm.APIVersion(arm.TypeGallery)
	found, err := c.api.Raw.Get(ctx, path, galleryAPI)
	switch {
	case err != nil:
		return live.Source{}, api.Explain(err, arm.TypeDefinition, image.ID)
	case found == nil:
		return live.Source{}, api.Refuse("correct its id, or ask its owner to share it with this subscription and region", "there is no image %s in %s", definition, location)
	case strings.EqualFold(armjson.Text(found, "properties.osState"), "Specialized"):
		return live.Source{}, api.Refuse("use a generalized image", "%s is specialized, so Azure cannot give its machines an admin or a key", definition)
	}
	versions, err := c.api.Raw.List(ctx, path+"/versions", galleryAPI)
	if err != nil {
		return live.Source{}, api.Explain(err, arm.TypeVersion, image.ID)
	}
	version := "latest"
	if len(parts) > 6 {
		version = parts[6]
	}
	if live.IsLatest(version) {
		version = latestShared(versions)
	}
	chosen, err := c.api.Raw.Get(ctx, path+"/versions/"+version, galleryAPI)
	if err != nil {
		return live.Source{}, api.Explain(err, arm.TypeVersion, image.ID)
	}
	if chosen == nil || version == "" {
		names := list.Map(versions, func(v armjson.Object) string { return armjson.Text(v, "name") })
		return live.Source{}, api.Refuse("name a version that it has", "there is no image %s in %s; its versions there are: %s", image.ID, location, azure.ListOf(names))
	}
	text := func(at string) string { return armjson.Text(found, "properties."+at) }
	features := map[string]string{}
	for _, f := range armjson.Items(found, "properties.features") {
		features[armjson.Text(f, "name")] = armjson.Text(f, "value")
	}
	traits := preflight.Image{Generation: text("hyperVGeneration"), Architecture: text("architecture"), OS: text("osType")}
	return live.Source{
		Image:  arm.ImageReference{ID: arm.Text(definition + "/Versions/" + version)},
		Plan:   live.NewPlan(text("purchasePlan.publisher"), text("purchasePlan.product"), text("purchasePlan.name")),
		Traits: withFeatures(traits, features[securityFeature], features[controllerFeature]),
	}, nil
}

// latestShared returns the highest version that is not excluded, or "".
func latestShared(versions []armjson.Object) (latest string) {
	for _, v := range versions {
		name := armjson.Text(v, "name")
		if armjson.Get(v, "properties.excludeFromLatest") != true && (latest == "" || compareVersions(name, latest) > 0) {
			latest = name
		}
	}
	return latest
}
