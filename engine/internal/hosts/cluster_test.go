package hosts

import (
	"fmt"
	"slices"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

func snapshot(vms ...azure.Host) Snapshot { return Snapshot{Inventory: azure.Inventory{Hosts: vms}} }

// routes gives the way to each host, as NAME=ADDRESS:PORT<JUMP.
func routes(c *Cluster) []string {
	all := list.Map(c.Hosts, func(h *Host) string {
		route := fmt.Sprintf("%s=%s:%d", h.Name, h.Address, h.Port)
		if h.Via != nil {
			route += "<" + h.Via.Name
		}
		return route
	})
	return slices.Sorted(slices.Values(all))
}

func TestRoutes(t *testing.T) {
	machines := enginetest.Machine("vm", "a", "public_ip = true") + enginetest.Machine("vm", "b", "public_ip = true") + enginetest.Machine("vm", "c")
	existing := snapshot(enginetest.VM("a", "a", "10.0.0.1", "192.0.2.1"), enginetest.VM("b", "b", "10.0.0.2", "192.0.2.2"), enginetest.VM("c", "c", "10.0.0.3", ""))
	gate := enginetest.VM("", "gate", "10.0.0.9", "192.0.2.9")
	for name, test := range map[string]struct {
		keys, more string
		outside    *azure.Host
		want       string
	}{
		"the first public VM serves the hidden": {want: "[a=192.0.2.1:22 b=192.0.2.2:22 c=10.0.0.3:22<a]"},
		"a build VM never does":                 {more: enginetest.Block("image", "i", "from = vm.a"), want: "[a=192.0.2.1:22 b=192.0.2.2:22 c=10.0.0.3:22<b]"},
		"a named one serves all":                {keys: "jump_host = vm.b\nssh_port = 2222", want: "[a=10.0.0.1:22<b b=192.0.2.2:2222 c=10.0.0.3:22<b]"},
		"an existing host is outside the network": {
			keys: "jump_host = host.h", more: enginetest.Block("host", "h", `address = "h.example"`),
			want: "[a=192.0.2.1:22<h b=192.0.2.2:22<h c=10.0.0.3:22<h h=h.example:22]",
		},
		"an address": {keys: `jump_host = "j.example"`, want: "[a=10.0.0.1:22<j.example b=10.0.0.2:22<j.example c=10.0.0.3:22<j.example j.example=j.example:22]"},
		"another config's VM": {
			keys: `jump_host = fqdn("gate")`, outside: &gate,
			want: "[a=10.0.0.1:22<gate b=10.0.0.2:22<gate c=10.0.0.3:22<gate gate=192.0.2.9:22]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			existing.OutsideJump = test.outside
			c := New(enginetest.Config(t, test.keys, machines, test.more), existing)
			enginetest.Expect(t, routes(c), test.want)
			c.RouteFromWithin()
			enginetest.Expect(t, routes(c)[:3], "[a=10.0.0.1:22 b=10.0.0.2:22 c=10.0.0.3:22]")
		})
	}
}

func TestNamesResolveToTheHostsThatExist(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "head"), enginetest.Machine("scale_set", "gpu", "instances = 2"), enginetest.Machine("vm", "unmade"))
	c := New(cfg, snapshot(enginetest.VM("head", "head", "10.0.0.1", ""), enginetest.VM("gpu", "gpu000000", "10.0.0.2", ""), enginetest.VM("gpu", "gpu00000A", "10.0.0.3", "")))
	c.Domain = "lab.internal"
	found, err := c.Resolve([]string{"gpu00000a.lab.internal", "gpu", "all"})
	enginetest.Must(t, err)
	enginetest.Expect(t, found, "[gpu00000A gpu000000 head]")
	_, err = c.Resolve([]string{"unmade"})
	enginetest.ExpectError(t, err, "unmade has no hosts; run azrig build")
	_, err = c.Resolve([]string{"gpus"})
	enginetest.ExpectError(t, err, `no resource, host or tag is named "gpus"; the resources are: gpu, head, unmade`)

	enginetest.Expect(t, c.Lists()["tags/gpu"], "[gpu000000 gpu00000A]")
	enginetest.Expect(t, slices.Sorted(slices.Values(c.Lists()["linux"])), "[gpu000000 gpu00000A head]")
	found, err = Declared(cfg, c).Resolve([]string{"unmade", "gpu000001", "gpu00000A"})
	enginetest.Must(t, err)
	enginetest.Expect(t, found, "[unmade gpu000001 gpu00000A]")
}

func TestAHostIsDownForItsOwnReasonOrItsJumpHosts(t *testing.T) {
	up := azure.Host{State: azure.Running}
	for want, h := range map[string]Host{
		"<nil>":                                  {VM: &up, Address: "10.0.0.1"},
		"h is stopped in Azure; run azrig start": {VM: &azure.Host{State: azure.Stopped}},
		"h is evicted in Azure":                  {VM: &azure.Host{State: azure.Evicted}},
		"h has no address yet":                   {VM: &azure.Host{State: azure.Creating}},
		"h has been deprovisioned for capture, and takes no more logins": {VM: &azure.Host{State: azure.Running, Stage: azure.StageDeprovisioned}},
		"jump has no address yet": {VM: &up, Address: "10.0.0.1", Via: &Host{Name: "jump", VM: &up}},
	} {
		h.Name = "h"
		enginetest.Expect(t, h.Down(), want)
	}
}

func TestWhatTakesTheAddressOfACapturedVMIsLeftOut(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "builder"), enginetest.Machine("vm", "head"), enginetest.Block("image", "i", "from = vm.builder"),
		enginetest.Step("fetch", "head", "args = [vm.builder.private_ip]"), enginetest.Step("plain", "head"),
		enginetest.Block("output", "gone", "value = vm.builder.private_ip"), enginetest.Block("output", "kept", "value = vm.head.private_ip"))
	c := New(cfg, snapshot(enginetest.VM("head", "head", "10.0.0.1", "")))
	enginetest.Expect(t, c.Gone, "[builder]")
	why := map[string]string{}
	for _, step := range cfg.Steps {
		why[step.Name] = c.LacksAddress(step, []string{"head"}, c.Facts)
	}
	enginetest.Expect(t, why, "map[fetch:it takes the address of builder, which runs only while an image is built i: plain:]")
	outputs, err := c.Outputs(c.Facts)
	enginetest.Must(t, err)
	enginetest.Expect(t, list.Map(outputs, func(o config.Output) string { return o.Name }), "[kept]")
}

func TestTheLeaderIsAHostThatIsThereToStay(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "a"), enginetest.Machine("vm", "b"), enginetest.Block("image", "i", "from = vm.a"))
	c := New(cfg, snapshot(enginetest.VM("a", "a", "10.0.0.1", ""), enginetest.VM("b", "b", "10.0.0.2", "")))
	all := func(*Host) bool { return true }
	enginetest.Expect(t, c.Leader(all), "b")
	enginetest.Expect(t, []bool{c.Peer(c.Find("a")).Deprovisioned, c.Peer(c.Find("b")).Deprovisioned}, "[true false]")
	c.Find("b").VM.State = azure.Stopped
	enginetest.Expect(t, c.Leader(all), "a")
}

func TestABuildLeavesOutTheNodesOfSlurmAndOfBatch(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "head"), enginetest.BatchPool("pool"))
	partition := config.Partition{Machine: resources.Machine{Name: "hpc", Kind: resources.VM, Count: 2}}
	cfg.Partitions = []config.Partition{partition}
	made := partition.NodeNames()[1]
	node := enginetest.VM("pool", "pool0", "10.0.0.7", "")
	node.Node = &azure.Node{}
	existing := snapshot(enginetest.VM("head", "head", "10.0.0.1", ""), node)
	existing.OnDemand = []azure.Host{enginetest.VM(made, made, "10.0.0.8", "")}

	c := New(cfg, existing)
	enginetest.Expect(t, c.Find("pool0").Down(), "pool0 is a Batch node, which takes no SSH; use azrig run")
	enginetest.Expect(t, c.Blocks["hpc"], "["+made+"]")
	if !c.Find(made).OnDemand || !c.Find("pool0").Managed || c.Find("pool0").Stoppable {
		t.Errorf("the traits are %+v and %+v", c.Find(made).Traits, c.Find("pool0").Traits)
	}
	enginetest.Expect(t, Names(OverSSH(cfg, existing).Hosts), "[head]")
}

func TestOnlyAnOwnedSetOrPoolCanBeResized(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "head"), enginetest.Machine("scale_set", "gpu", "instances = 1"), enginetest.BatchPool("pool"))
	for _, m := range cfg.Cluster.Machines {
		resource := azure.Resource{Type: "Microsoft.Compute/virtualMachineScaleSets", Name: m.Name}
		if m.Pool != nil {
			resource.Name = m.PoolName()
		}
		var s Snapshot
		s.Resources = []azure.Resource{resource}
		unowned := s.CheckResize(m)
		s.Resources[0].Owned = true
		if m.Name == "head" {
			enginetest.ExpectError(t, s.CheckResize(m), "head is not a scale set")
		} else {
			enginetest.ExpectError(t, unowned, "does not exist, or is not this cluster's")
			enginetest.Must(t, s.CheckResize(m))
		}
		enginetest.Expect(t, s.CanSwap(&m), fmt.Sprint(m.Name == "gpu"))
	}
}
