package sdk

import (
	"testing"

	"azrig/resources"
)

func TestAVersionOutlivesAFailedCopyToAnotherRegion(t *testing.T) {
	s, _ := withBuilder(t, "OSState/generalized")
	ctx := t.Context()
	s.put(library+"galleries/g", `{}`)
	s.put(definition, `{}`)
	s.put(definition+"/versions/1.0.0", `{"location":"eastus","tags":{"azrig-recipe":"r1","azrig-regions":"westus"},"properties":{
		"provisioningState":"Failed","publishingProfile":{"targetRegions":[{"name":"East US"},{"name":"West US"}]},
		"replicationStatus":{"summary":[{"region":"East US","state":"Completed"},{"region":"West US","state":"Failed"}]}}}`)
	target := galleryTarget()
	target.Regions = []string{"westus"}
	image := s.mustCapture(target, "r1")
	equal(t, true, image.NeedsReplicating(target))

	fixed := target
	fixed.Version = "1.0.0"
	_, err := s.capture(fixed, "r2")
	s.refused(err, "exists in group images")

	named := resources.Image{Group: "images", Gallery: "g", Name: "cuda"}
	_, err = s.Images.Resolve(ctx, resources.Cluster{Location: "eastus"}, named)
	must(t, err)
	_, err = s.Images.Resolve(ctx, resources.Cluster{Location: "westus"}, named)
	s.refused(err, "is in eastus, not westus")

	s.on("PATCH /versions/1.0.0", answer(200, `{}`))
	_, err = s.Images.Replicate(ctx, target, "1.0.0", nil)
	says(t, err.Error(), "copying it to a region has failed")
	equal(t, []string{"PATCH versions/1.0.0"}, s.writes)
}
