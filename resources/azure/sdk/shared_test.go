package sdk

import (
	"strings"
	"testing"

	"azrig/resources"
)

func TestASharedImageIsPinnedToItsHighestVersion(t *testing.T) {
	const id = "/CommunityGalleries/labs-01/Images/gpu"
	s := newStub(t)
	s.refused(s.deploy(bootingFrom(resources.Image{ID: id})), "there is no image "+id+" in eastus")
	s.on("GET "+id, answer(200, `{"properties":{"osState":"Specialized"}}`))
	s.refused(s.deploy(bootingFrom(resources.Image{ID: id})), "is specialized")
	s.on("GET "+id, answer(200, `{"properties":{"osState":"Generalized","purchasePlan":{"publisher":"p","product":"o","name":"s"}}}`))
	s.on("GET "+id+"/versions", answer(200, `{"value":[{"name":"1.9.0"},{"name":"1.10.0"},{"name":"2.0.0","properties":{"excludeFromLatest":true}}]}`))
	s.on("GET "+id+"/versions/1.10.0", answer(200, `{"name":"1.10.0"}`))
	s.refused(s.deploy(bootingFrom(resources.Image{ID: id + "/Versions/3.0.0"})), "its versions there are: 1.10.0, 1.9.0, 2.0.0")
	must(t, s.deploy(bootingFrom(resources.Image{ID: id})))
	equal(t, 2, strings.Count(s.sent[putDeployment], `"imageReference":{"communityGalleryImageId":"`+id+`/Versions/1.10.0"}`))
	equal(t, 2, strings.Count(s.sent[putDeployment], `"product":"o"`))
}
