package sdk

import (
	"fmt"
	"testing"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
)

const workspace = groups + "rg/providers/Microsoft.MachineLearningServices/workspaces/ws"

// recordedCompute returns a stub that has the recorded compute, and the config that matches it.
func recordedCompute(t *testing.T) (*stub, resources.Cluster) {
	s := newStub(t)
	s.put(groups+"rg", `{}`)
	s.put(workspace, `{"location":"eastus"}`)
	s.on("GET /ws/computes", recorded(t, "ml-batch/aml-computes-list"))
	return s, resources.Cluster{Name: "train", Location: "eastus", Group: "rg", AdminUser: "ops", Machines: []resources.Machine{{
		Kind: resources.MLCompute, Name: "vvmlwrkspc11", Size: "Standard_D1_v2", Spot: true,
		Pool: &resources.Pool{Parent: "ws", ML: &resources.MLSettings{MaxNodes: 2, IdleTime: 120 * time.Second, PublicSSH: true, PublicIP: true}},
	}}}
}

// editCompute lists the recorded compute with a change.
func (s *stub) editCompute(edit func(compute object)) {
	list := decode[object](s.t, recorded(s.t, "ml-batch/aml-computes-list").Body)
	edit(list["value"].([]any)[0].(object))
	s.on("GET /ws/computes", answer(200, encode(list)))
}

func TestAFailedComputeOfSomebodyElseIsNoSuccess(t *testing.T) {
	s, c := recordedCompute(t)
	s.editCompute(func(compute object) { child(compute, "properties")["provisioningState"] = "Failed" })
	s.refused(s.deploy(c), "it is in the state Failed", "--adopt --replace vvmlwrkspc11")
}

func TestRecordedComputeIsComparedByMeaning(t *testing.T) {
	s, c := recordedCompute(t)
	s.mustDeploy(c)

	c.Machines[0].Count = 1
	s.on("PATCH /computes/vvmlwrkspc11", answer(200, `{}`))
	must(t, s.deploy(c))
	equal(t, []string{"PATCH computes/vvmlwrkspc11"}, s.writes)
	equal(t, `{"properties":{"properties":{"scaleSettings":{"maxNodeCount":2,"minNodeCount":1,"nodeIdleTimeBeforeScaleDown":"PT120S"}}}}`, s.sent[s.writes[0]])

	c.Machines[0].Spot, c.Machines[0].Pool.ML.SSHUser, c.Tags = false, "me", map[string]string{"team": "a"}
	s.refused(s.deploy(c), "spot changes from true to false; ssh_user changes from none to me; the tag team changes", "--replace vvmlwrkspc11")
}

func TestOnlyNotFoundLeadsToCreatingAPool(t *testing.T) {
	for _, route := range []string{"GET /workspaces/ws", "GET /ws/computes"} {
		for _, reply := range []exchange{refusal(403, "AuthorizationFailed"), refusal(404, "SubscriptionNotFound"), refusal(409, "Busy")} {
			s, c := recordedCompute(t)
			s.on(route, reply)
			says(t, fmt.Sprint(s.deploy(c)), "workspaces/ws", "as scripted")
			_, err := s.Exists(t.Context(), c, "vvmlwrkspc11")
			says(t, fmt.Sprint(err), "as scripted")
			equal(t, nil, s.writes)
		}
	}
	s, c := recordedCompute(t)
	s.on("GET /ws/computes", answer(200, `{"value":[]}`))
	s.mustDeploy(c, "ws/vvmlwrkspc11")
}

func TestWorkspaceStaysWhileItHoldsAnotherCompute(t *testing.T) {
	s, c := recordedCompute(t)
	s.put(workspace, `{"location":"eastus","tags":{"azrig-cluster":"train"}}`)
	s.put(groups+"rg/providers/Microsoft.KeyVault/vaults/v", `{"tags":{"azrig-cluster":"train","azrig-workspace":"ws"}}`)
	destroyed, err := s.Destroy(t.Context(), c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, []string{"v", "ws/vvmlwrkspc11", "ws"}, names(destroyed.Kept))
	equal(t, nil, s.writes)
}

func TestComputeAimsAtItsLeastNumberBeforeTheServiceDoes(t *testing.T) {
	s, c := recordedCompute(t)
	s.editCompute(func(compute object) { child(compute, "properties", "properties", "scaleSettings")["minNodeCount"] = 2 })
	s.on("POST /listNodes", answer(200, `{"nodes":[]}`))
	pool, err := s.Pools.Pool(t.Context(), c, c.Machines[0])
	must(t, err)
	equal(t, 2, pool.Target)
}

func TestAClosedWorkspaceOfOthersIsPassedOver(t *testing.T) {
	s, _ := recordedCompute(t)
	s.on("GET /ws/computes", refusal(403, "UserError"))
	inventory, err := s.Inventory(t.Context(), testCluster())
	must(t, err)
	equal(t, []string{"ws"}, names(inventory.Resources))
}
