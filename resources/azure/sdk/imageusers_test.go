package sdk

import (
	"fmt"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
)

const usedDefinition = compute + "galleries/g/images/d"

// usersOf asks about six versions, with roles that allow all but some actions.
func (s *stub) usersOf(notActions string) (map[string]string, error) {
	s.on("GET /permissions", answer(200, `{"value":[{"actions":["*/read"],"notActions":[`+notActions+`]}]}`))
	var versions []azure.Image
	for i := range 6 {
		version := fmt.Sprint("1.0.", i)
		versions = append(versions, azure.Image{ID: usedDefinition + "/versions/" + version, Version: version})
	}
	return s.Images.Users(s.t.Context(), resources.Capture{Group: "rg", Gallery: "g", Name: "d"}, versions)
}

// The answers are model-written, in the form that Azure's schemas give.
func TestInstancesAndPoolsCountAsUsersOfAVersion(t *testing.T) {
	const sets = groups + "far/providers/Microsoft.Compute/virtualMachineScaleSets/"
	const account = groups + "far/providers/Microsoft.Batch/batchAccounts/batch"
	set := func(name, mode, image string) string {
		return fmt.Sprintf(`{"id":%q,"name":%q,"properties":{"orchestrationMode":%q,"virtualMachineProfile":{"storageProfile":{"imageReference":%s}}}}`, sets+name, name, mode, image)
	}
	instances := func(set, image string) exchange {
		return answer(200, fmt.Sprintf(`{"value":[{"id":%q,"name":"%s_0","properties":{"storageProfile":{"imageReference":%s}}}]}`, sets+set+"/virtualMachines/0", set, image))
	}
	pinned := func(version string) string { return fmt.Sprintf(`{"id":"%s/versions/%s"}`, usedDefinition, version) }

	s := newStub(t)
	s.on("GET /galleries/g", answer(200, `{"properties":{"sharingProfile":{"permissions":"Private"}}}`))
	s.on("GET /Microsoft.Compute/virtualMachines", answer(200, `{"value":[]}`))
	s.on("GET /resourcegroups", answer(200, `{"value":[]}`))
	s.on("GET /virtualMachineScaleSets", answer(200, `{"value":[`+
		set("follows", "Uniform", `{"id":"`+usedDefinition+`"}`)+","+set("moved", "Uniform", `{"id":"`+compute+`images/managed"}`)+","+
		set("flexible", "Flexible", pinned("1.0.2"))+","+set("plain", "Uniform", `{"publisher":"p"}`)+`]}`))
	s.on("GET /follows/virtualMachines", instances("follows", `{"id":"`+usedDefinition+`","exactVersion":"1.0.0"}`))
	s.on("GET /moved/virtualMachines", instances("moved", pinned("1.0.1")))
	s.on("GET /flexible/virtualMachines", refusal(400, "NotToBeAsked"))
	s.on("GET /plain/virtualMachines", refusal(400, "NotToBeAsked"))
	s.on("GET /resources", answer(200, `{"value":[{"id":"`+account+`"}]}`))
	s.on("GET /batch/pools", answer(200, `{"value":[],"nextLink":"https://management.azure.com`+account+`/pools/more"}`))
	s.on("GET /batch/pools/more", answer(200, `{"value":[{"id":"`+account+`/pools/jobs","name":"jobs","properties":
		{"deploymentConfiguration":{"virtualMachineConfiguration":{"imageReference":`+pinned("1.0.3")+`}}}}]}`))

	users, err := s.usersOf("")
	must(t, err)
	equal(t, map[string]string{
		"1.0.0": "instance follows_0 in group far", "1.0.1": "instance moved_0 in group far",
		"1.0.2": "scale set flexible in group far", "1.0.3": "Batch pool jobs in group far",
	}, users)

	// Azure would leave the account out of its list, and with it the pool.
	_, err = s.usersOf(`"Microsoft.Batch/batchAccounts/read"`)
	s.refused(err, "you may not read all the batchAccounts")

	s.on("GET /batch/pools/more", refusal(404, "NotFound"))
	if _, err := s.usersOf(""); err == nil {
		t.Error("a list that lost a page was taken to be whole")
	}

	s.on("GET /batch/pools", refusal(403, "AuthorizationFailed"))
	if _, err := s.usersOf(""); err == nil {
		t.Error("pools that could not be read were taken to use nothing")
	}
}

func TestTheUsersOfASharedGalleryAreUnknown(t *testing.T) {
	for _, permissions := range []string{"Groups", "Community"} {
		s := newStub(t)
		s.on("GET /galleries/g", answer(200, `{"properties":{"sharingProfile":{"permissions":"`+permissions+`"}}}`))
		_, err := s.usersOf("")
		s.refused(err, "gallery g is shared")
	}
}

func TestAVersionSaysWhichGroupOfTheSubscriptionItCameFrom(t *testing.T) {
	version := func(name, key, id string) string {
		return fmt.Sprintf(`{"name":%q,"properties":{"storageProfile":{"source":{%q:%q}}}}`, name, key, id)
	}
	const vm = "/providers/Microsoft.Compute/virtualMachines/builder"
	s := newStub(t)
	s.on("GET /images/d", answer(200, `{}`))
	s.on("GET /images/d/versions", answer(200, `{"value":[`+version("1", "virtualMachineId", groups+"a"+vm)+","+
		version("2", "id", groups+"b/providers/Microsoft.Compute/images/azrig-staging-builder")+","+
		version("3", "virtualMachineId", "/subscriptions/other/resourceGroups/a"+vm)+`,{"name":"4"}]}`))
	versions, err := s.Images.Versions(t.Context(), resources.Capture{Group: "rg", Gallery: "g", Name: "d"})
	must(t, err)
	var sources []string
	for _, v := range versions {
		sources = append(sources, v.SourceGroup)
	}
	equal(t, []string{"a", "b", "", ""}, sources)
}
