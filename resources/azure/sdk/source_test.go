package sdk

import (
	"strings"
	"testing"

	"azrig/resources"
)

const library = groups + "images/providers/Microsoft.Compute/"

func bootingFrom(image resources.Image) resources.Cluster {
	c := testCluster()
	c.Machines[0].Image, c.Machines[1].Image = image, image
	return c
}

func TestMarketplaceSuppliesVersionAndPlan(t *testing.T) {
	guessed := resources.Image{Publisher: "p", Offer: "o", SKU: "s", Version: "latest", Plan: &resources.Plan{Publisher: "p", Product: "o", Name: "guess"}}
	for recording, plans := range map[string]int{"marketplace-gen1-with-plan": 2, "marketplace-gen2-features": 0} {
		s := newStub(t)
		s.on("GET /skus/s/versions", recorded(t, "images/marketplace-version-list"))
		s.on("GET /versions/20348.2655.240810", recorded(t, "images/"+recording))
		must(t, s.deploy(bootingFrom(guessed)))
		sent := s.sent[putDeployment]
		equal(t, 2, strings.Count(sent, `"version":"20348.2655.240810"`))
		equal(t, plans, strings.Count(sent, `"plan"`))
		equal(t, plans, strings.Count(sent, `"name":"128technology_conductor_hourly_427"`))
		equal(t, 2, strings.Count(strings.Join(s.requests, " "), "/skus/s/")) // for both machines
	}
}

func TestMissingMarketplaceImageIsRefused(t *testing.T) {
	s := newStub(t)
	s.refused(s.deploy(bootingFrom(resources.Image{Publisher: "p", Offer: "o", SKU: "s", Version: "9.9.9"})), "no image p:o:s:9.9.9 in eastus")
	s.on("GET /skus/s/versions", answer(200, `[]`))
	s.refused(s.deploy(testCluster()), "no image p:o:s:latest")
}

func withLibrary(t *testing.T) *stub {
	s := newStub(t)
	s.put(library+"images/old", `{"location":"eastus","tags":{"azrig-plan":"a:b:c"}}`)
	s.put(library+"images/twin", `{"location":"eastus"}`)
	s.put(library+"images/far", `{"location":"japaneast"}`)
	s.put(library+"images/bad", `{"location":"eastus","properties":{"provisioningState":"Failed"}}`)
	s.put(library+"galleries/g", `{}`)
	s.put(library+"galleries/g/images/twin", `{}`)
	s.put(library+"galleries/g/images/cuda", `{"properties":{"purchasePlan":{"publisher":"x","product":"y","name":"z"}}}`)
	for version, properties := range map[string]string{
		"1.0.9": ``, "1.0.10": `"publishingProfile":{"targetRegions":[{"name":"East US"}]}`,
		"1.1.0": `"publishingProfile":{"excludeFromLatest":true}`, "2.0.0": `"provisioningState":"Creating"`,
	} {
		s.put(library+"galleries/g/images/cuda/versions/"+version, `{"location":"westus","properties":{`+properties+`}}`)
	}
	return s
}

func TestCapturedImagesAreFoundWithTheirPlans(t *testing.T) {
	const managed, gallery = `"plan":{"publisher":"a","product":"b","name":"c"}`, `"plan":{"publisher":"x","product":"y","name":"z"}`
	for _, tc := range []struct {
		image    resources.Image
		id, plan string
	}{
		{resources.Image{Group: "images", Name: "OLD"}, "images/old", managed},
		{resources.Image{ID: library + "images/old"}, "images/old", managed},
		{resources.Image{ID: library + "images/twin", Plan: &resources.Plan{Publisher: "a", Product: "b", Name: "c"}}, "images/twin", managed},
		{resources.Image{Group: "images", Name: "cuda"}, "galleries/g/images/cuda/versions/1.0.10", gallery},
		{resources.Image{ID: library + "galleries/g/images/cuda"}, "galleries/g/images/cuda/versions/1.0.10", gallery},
		{resources.Image{ID: library + "galleries/g/images/cuda/versions/1.0.10"}, "galleries/g/images/cuda/versions/1.0.10", gallery},
	} {
		s := withLibrary(t)
		must(t, s.deploy(bootingFrom(tc.image)))
		says(t, s.sent[putDeployment], `"imageReference":{"id":"`+library+tc.id+`"}`, tc.plan)
	}
}

func TestUnusableCapturedImagesAreRefused(t *testing.T) {
	for want, image := range map[string]resources.Image{
		"are: images/bad, images/far, images/g/cuda": {Name: "cdua"},
		"any of images/g/twin, images/twin":          {Name: "twin"},
		"its versions are: none":                     {Name: "twin", Gallery: "g"},
		"2.0.0 (Creating)":                           {Name: "cuda", Version: "2.0.0"},
		"1.0.9 of cuda is in westus, not eastus":     {Name: "cuda", Version: "1.0.9"},
		"is in japaneast, not eastus":                {Name: "far"},
		"no finished image images/bad":               {Name: "bad"},
	} {
		s := withLibrary(t)
		image.Group = "images"
		s.refused(s.deploy(bootingFrom(image)), want)
	}
}
