package sdk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/rehearsal"
)

func TestChangesAreNamedAndMadeInPlaceOnlyWhereAzureCan(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	r.build(lightCluster())
	const vm, set = " virtualMachines/head: ", " virtualMachineScaleSets/gpu: "
	for _, tc := range []struct {
		edit            func(*resources.Machine)
		onVM, onSet     string
		whyVM, whyOnSet string
	}{
		{func(m *resources.Machine) { m.Size = "Standard_D8s_v5" }, "update", "needs-replace", "size changes from Standard_D4s_v4 to Standard_D8s_v5, which restarts it", "size changes"},
		{func(m *resources.Machine) { m.Spot = true }, "needs-replace", "needs-replace", "spot changes", "spot changes"},
		{func(m *resources.Machine) { m.Zones = []string{"2"} }, "needs-replace", "needs-replace", "zones changes", "zones changes"},
		{func(m *resources.Machine) { m.CustomData = resources.CustomData{{Text: "x"}} }, "needs-replace", "needs-replace", "custom_data changes", "custom_data changes"},
		{func(m *resources.Machine) { m.AcceleratedNetworking = true }, "needs-replace", "needs-replace", "accelerated_networking", "accelerated_networking"},
		{func(m *resources.Machine) { m.Image.Version = "2.0.0" }, "needs-replace", "needs-replace", "image changes from", "image changes from"},
	} {
		c := lightCluster()
		tc.edit(&c.Machines[0])
		tc.edit(&c.Machines[1])
		says(t, strings.Join(r.plan(c, azure.DeployOptions{}), "\n"), tc.onVM+vm+tc.whyVM, tc.onSet+set+tc.whyOnSet)
		if tc.onVM != "update" || tc.onSet != "update" {
			says(t, r.Deploy(r.ctx, c, r.key, nil).Error(), "--replace")
			equal(t, nil, r.writes)
		}
		r.deployWith(c, azure.DeployOptions{Replace: []string{"head", "gpu"}})
		equal(t, 3, len(r.build(c)))
		r.deployWith(lightCluster(), azure.DeployOptions{Replace: []string{"head", "gpu"}})
	}
	c := lightCluster()
	c.Machines[0].OSDiskSKU, c.Machines[1].Count = "Premium_LRS", 1 // the default, written out
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	_, err := r.DeployWith(r.ctx, c, azure.DeployOptions{Replace: []string{"haed"}}, nil)
	says(t, err.Error(), `no machine "haed"`, "gpu, head")
}

func TestMachineThatNeverProvisionedMayChangeItsImage(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	r.reopen("allocation=head", "allocation=gpu")
	for range 2 {
		failures := failuresOf(t, r.Deploy(r.ctx, c, r.key, nil))
		equal(t, []azure.Cause{azure.Capacity, azure.Capacity}, list.Map(failures, func(f azure.Failure) azure.Cause { return f.Cause }))
		says(t, fmt.Sprint(failures), "gpu got 0 of 2 Standard_D4s_v4 in eastus", "head got 0 of 1")
	}
	inventory, err := r.Inventory(r.ctx, c)
	must(t, err)
	for _, h := range inventory.Hosts {
		says(t, h.Failure.Error(), h.Name+": AllocationFailed: Allocation failed")
	}
	r.reopen()
	c.Machines[0].Image.Version, c.Machines[1].Size = "2.0.0", "Standard_D8s_v5"
	says(t, strings.Join(r.plan(c, azure.DeployOptions{}), "\n"), "replace virtualMachines/head: image changes", "replace virtualMachineScaleSets/gpu: size", "never provisioned")
	equal(t, 3, len(r.build(c)))
}

func TestVMThatOnceRanIsNeverDeletedUnasked(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	r.build(c)
	stop, err := r.api.VMs.BeginDeallocate(r.ctx, "rg", "head", nil)
	must(t, err)
	_, err = stop.PollUntilDone(r.ctx, &runtime.PollUntilDoneOptions{})
	must(t, err)
	r.reopen("allocation=head")
	var start *runtime.Poller[armcompute.VirtualMachinesClientStartResponse]
	if start, err = r.api.VMs.BeginStart(r.ctx, "rg", "head", nil); err == nil {
		_, err = start.PollUntilDone(r.ctx, nil)
	}
	says(t, err.Error(), "AllocationFailed")
	changed := lightCluster()
	changed.Machines[0].Image.Version = "2.0.0"
	for range 2 { // also once a build of azrig's has failed on it
		says(t, r.plan(changed, azure.DeployOptions{})[0], "needs-replace virtualMachines/head")
		failuresOf(t, r.Deploy(r.ctx, c, r.key, nil))
	}
}

func TestAdoptionOnlyTags(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	hosts := r.build(c)
	inventory, err := r.Inventory(r.ctx, c)
	must(t, err)
	for _, found := range inventory.Resources {
		r.arrange(http.MethodPut, strings.TrimPrefix(found.ID, "/subscriptions/"+rehearsal.Subscription)+"/providers/Microsoft.Resources/tags/default", `{"properties":{"tags":{"made":"by azhpc"}}}`)
	}
	says(t, strings.Join(r.plan(c, azure.DeployOptions{}), "\n"), "foreign virtualMachines/head: it has no azrig-cluster tag", "foreign virtualNetworks/net")
	_, err = r.DeployWith(r.ctx, c, azure.DeployOptions{Replace: []string{"head"}}, nil)
	says(t, err.Error(), "--adopt")
	equal(t, 8, len(r.plan(c, azure.DeployOptions{Adopt: true})))
	equal(t, nil, r.deployWith(c, azure.DeployOptions{Adopt: true}).Created)
	equal(t, false, slices.ContainsFunc(r.writes, func(w string) bool { return !strings.Contains(w, "/tags/default") }))
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	equal(t, hosts, r.build(c))
	destroyed, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, true, destroyed.GroupDeleted)
}

func TestUndoDeletesOnlyWhatTheRunCreated(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	fail := func(c resources.Cluster) azure.Destroyed {
		r.reopen("allocation=late")
		c.Machines = append(slices.Clone(c.Machines), windowsMachine(resources.VM, "late", 1))
		deployed, err := r.DeployWith(r.ctx, c, azure.DeployOptions{}, nil)
		equal(t, azure.Capacity, failuresOf(t, err)[0].Cause)
		undone, err := r.Undo(r.ctx, c, deployed, nil)
		must(t, err)
		return undone
	}
	equal(t, true, fail(c).GroupDeleted)

	alone := lightCluster()
	alone.Machines = alone.Machines[:1]
	r.build(alone)
	equal(t, []string{"late_osdisk", "late", "gpu", "net_nat", "late_nic", "net_nat_pip"}, names(fail(c).Deleted))
	equal(t, nil, r.plan(alone, azure.DeployOptions{}))

	hosts := r.build(c)
	c.Machines[1].Count = 4
	equal(t, []string{"late_osdisk", "late", "late_nic", "gpu000002", "gpu000003"}, names(fail(c).Deleted))
	equal(t, hosts, r.build(lightCluster()))
}

func TestUndoKeepsInstancesWhoseIDsChangeCase(t *testing.T) {
	s, c := built(t)
	const instance = compute + "virtualMachineScaleSets/gpu/virtualMachines/0"
	s.on("GET /gpu/virtualMachines", answer(200, `{"value":[{"id":"`+instance+`"}]}`))
	_, err := s.Undo(t.Context(), c, azure.Deployed{Before: map[string][]azure.Host{"gpu": {{ResourceID: strings.ToUpper(instance)}}}}, nil)
	must(t, err)
	equal(t, nil, s.writes)
}

func TestSecureBootIsTurnedOffAndOnWithARestart(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	c.Machines[0].TrustedLaunch, c.Machines[1].TrustedLaunch = true, true
	r.build(c)
	for _, off := range []bool{true, false} {
		c.Machines[0].NoSecureBoot = off
		says(t, r.planText(c), fmt.Sprintf("update virtualMachines/head: secure_boot changes from %t to %t, which restarts it", off, !off))
		r.deployWith(c, azure.DeployOptions{Restart: true})
		vm, err := r.api.ReadVM(r.ctx, c.Group, "head")
		must(t, err)
		equal(t, &armcompute.UefiSettings{SecureBootEnabled: new(!off), VTpmEnabled: new(true)}, vm.Properties.SecurityProfile.UefiSettings)
	}
	c.Machines[1].NoSecureBoot = true
	says(t, r.planText(c), "needs-replace virtualMachineScaleSets/gpu: secure_boot changes")
}
