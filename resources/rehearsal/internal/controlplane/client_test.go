package controlplane

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/provider"
)

// checkEmpty closes the rig, and checks that all but the state file is gone.
func (r *rig) checkEmpty() {
	r.Helper()
	r.must(r.Update(r.ctx, func(c *provider.Change) error { c.Agreements = nil; return nil })) // terms outlast every resource
	r.must(r.Close())
	equal(r, "nodes and images", len(r.fakes.nodes)+len(r.fakes.images), 0)
	files, err := filepath.Glob(filepath.Join(r.home, "*"))
	r.must(err)
	equal(r, "files", files, []string{filepath.Join(r.home, "state.json")})
	raw, err := os.ReadFile(files[0])
	r.must(err)
	equal(r, "state", string(raw), `{"format_version":1,"state":{}}`)
}

func TestTheClientBuildsListsAndDestroys(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	hosts := r.build(c)
	equal(t, "nodes", r.nodeNames(), []string{"gpu000000", "gpu000001", "head"})
	for name, n := range r.fakes.byName() {
		h := hosts[name]
		equal(t, name, []string{string(h.State), h.PrivateIP, h.VMID, h.PublicKeys[0], n.spec.Distribution},
			[]string{"running", n.spec.Address.String(), n.spec.ID, testKey, "ubuntu-24.04-hpc"})
		log, err := r.client.BootLog(r.ctx, h)
		r.must(err)
		equal(t, "boot log", log, "console of "+h.VMID)
	}
	hardware := r.fakes.byName()["gpu000001"].spec.Hardware
	equal(t, "system, temporary and NVMe disks", len(hardware.Disks), 10)
	hardware.Disks = nil
	equal(t, "hardware", hardware,
		spec.Hardware{CPUs: 96, MemoryMiB: 1900 << 10, GPUVendor: "NVIDIA", GPUModel: "H100", GPUs: 8, IBPorts: 8, IBRateGbps: 400, FabricManager: true})
	if head := hosts["head"]; !strings.HasPrefix(head.PublicIP, "203.0.113.") || !strings.HasSuffix(head.FQDN, ".westeurope.cloudapp.azure.com") {
		t.Errorf("head is at %s, %s", head.PublicIP, head.FQDN)
	}

	r.must(r.client.Deploy(r.ctx, c, testKey, func(p azure.Progress) { equal(t, p.Name, p.State, "unchanged") }))
	c.Tags = map[string]string{"team": "[not an expression]"}
	equal(t, "hosts after a change of tags", r.build(c), hosts)
	equal(t, "tag", r.get(id(arm.TypeVM, "head")).Text("tags.team"), "[not an expression]")
	equal(t, "boots", r.fakes.byName()["head"].boots, 1)
	r.destroy(c)
	r.checkEmpty()
}

func TestTheClientCapturesAndBootsEachKindOfImage(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, test := range []struct {
		gallery, urn string
		trusted      bool
	}{
		{"", "OpenLogic:CentOS:7.7", false}, {"", "almalinux:almalinux-hpc:8_10-hpc-gen2", false},
		{"gallery", "OpenLogic:CentOS:7.7", false}, {"gallery", "almalinux:almalinux-hpc:8_10-hpc-gen2", true},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			r, c := newRig(t), cluster()
			c.Machines = c.Machines[:1]
			c.Machines[0].Image, c.Machines[0].TrustedLaunch = marketplace(test.urn), test.trusted
			r.accept(test.urn)
			head := r.build(c)["head"]
			distribution := r.fakes.byName()["head"].spec.Distribution
			target := resources.Capture{VM: "head", Group: "images", Gallery: test.gallery, Name: "golden"}
			r.must(r.client.Images.SetStage(r.ctx, head, azure.StageDeprovisioned))
			image, err := r.client.Images.Capture(r.ctx, c, head, target, "recipe", nil)
			r.must(err)
			equal(t, "generation", image.HyperVGeneration == "V2", strings.Contains(test.urn, "gen2"))
			r.must(r.client.DeleteVM(r.ctx, c, "head", nil))
			found, err := r.client.Images.Captured(r.ctx, target, "recipe")
			r.must(err)
			equal(t, "the image found", found, &image)

			c = cluster()
			c.Machines[1].Size, c.Machines[1].TrustedLaunch = "Standard_D4s_v3", test.trusted
			c.Machines[1].Image = resources.Image{Group: "images", Name: "golden"}
			r.build(c)
			booted := r.fakes.byName()["gpu000001"]
			equal(t, "origin", []string{booted.ancestor, booted.spec.Distribution}, []string{"head", distribution})
			r.destroy(c)
			equal(t, "images kept", len(r.fakes.images), 1)
			r.do("DELETE", arm.SubscriptionID(testGroup)+"/resourceGroups/images", nil)
			r.checkEmpty()
		})
	}
}

func TestAGenerationMismatchFailsOnlyItsResource(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	c.Machines[1].Size, c.Machines[1].Image = "Standard_ND40rs_v2", marketplace("OpenLogic:CentOS:7.7")
	failure, ok := errors.AsType[*azure.DeployError](r.client.Deploy(r.ctx, c, testKey, nil))
	if !ok || len(failure.Failures) != 1 {
		t.Fatalf("got %v", failure)
	}
	f := failure.Failures[0]
	equal(t, "failure", []string{f.ResourceName, f.Code}, []string{"gpu", "BadRequest"})
	contains(t, errors.New(f.Message), "The selected VM size 'Standard_ND40rs_v2' cannot boot Hypervisor Generation '1'.")
	equal(t, "nodes", r.nodeNames(), []string{"head"})
	c.Machines[1].Image = marketplace("OpenLogic:CentOS:7_7-gen2")
	equal(t, "hosts", len(r.build(c)), 3)
}

func TestLargeClustersArePagedAndNamedInBase36(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r, c := newRig(t), cluster()
	c.Machines[0].Count, c.Machines[0].PublicIP = 50+5, false
	c.Machines[1].Count, c.Machines[1].Overprovision = 2*50, true
	hosts := r.build(c)
	addresses := map[string]bool{}
	for name, h := range hosts {
		equal(t, name, h.State, azure.Running)
		addresses[h.PrivateIP] = true
	}
	equal(t, "distinct addresses", len(addresses), 3*50+5)
	for name, want := range map[string]bool{"gpu000000": true, "gpu000001": false, "gpu00000A": true, "gpu00003B": true} {
		_, got := hosts[name]
		equal(t, name, got, want)
	}
	first := r.get(id(arm.TypeScaleSet, "gpu") + "/virtualMachines")
	equal(t, "first page", []any{len(first.Objects("value")), first.Has("nextLink")}, []any{50, true})
}

func TestAScaleSetGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	r, c, set := newRig(t), cluster(), id(arm.TypeScaleSet, "gpu")
	r.build(c)
	c.Machines[1].Count = 4
	r.build(c)
	r.do("DELETE", set+"/virtualMachines/1", nil)
	r.do("POST", set+"/delete", object{"instanceIds": []any{"2"}})
	equal(t, "capacity", r.get(set).Int("sku.capacity"), 2)
	equal(t, "an absent instance", r.try("POST", set+"/delete", object{"instanceIds": []any{"2"}}), "NotFound")
	r.do("PATCH", set, object{"sku": object{"capacity": 3}})
	equal(t, "nodes", r.nodeNames(), []string{"gpu000000", "gpu000003", "gpu000004", "head"})
	r.do("PATCH", set, object{"sku": object{"capacity": 1}})
	equal(t, "nodes", r.nodeNames(), []string{"gpu000000", "head"})
	equal(t, "boots", r.fakes.byName()["gpu000000"].boots, 1)
}

func TestWhatIsAssumedIsSaidOnce(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	c.Machines[0].Count, c.Machines[0].Size, c.Machines[0].Image = 2, "Standard_Unheard_v9", marketplace("someone:rocky:9-base")
	c.Machines[1].Image = marketplace("MicrosoftWindowsServer:WindowsServer:2019-Datacenter")
	c.Machines[1].Password = resources.Secret{Text: testPassword}
	equal(t, "failures", r.deploy(r.draft(c), testKey), map[string]string{})
	equal(t, "hosts", len(r.hosts(c)), 4)
	equal(t, "nodes", r.nodeNames(), []string{"head0001", "head0002"})
	equal(t, "notices", r.notices, []string{
		"MicrosoftWindowsServer:WindowsServer:2019-Datacenter is Windows: the local cloud records its machines but does not boot them",
		"the local cloud does not know the image someone:rocky:9-base, and assumes that it exists and suits the size",
	})
}
