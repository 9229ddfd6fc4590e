package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

const (
	vmType  = "Microsoft.Compute/virtualMachines"
	setType = "Microsoft.Compute/virtualMachineScaleSets"
)

// cloud has the VM head, and the scale set hpc with four hosts where the config has two.
type cloud struct {
	Cloud // what no test calls
	trace.Log
	changes   []azure.Change
	deployed  azure.Deployed
	deployErr error
}

func newDeployment(t *testing.T, blocks ...string) (*Deployment, *cloud) {
	t.Helper()
	cfg := enginetest.Config(t, "", append(blocks, enginetest.Machine("vm", "head"), enginetest.Machine("scale_set", "hpc", "instances = 2"))...)
	existing := &hosts.Latest{}
	existing.List = func(context.Context) (hosts.Snapshot, error) { return existing.Snapshot, nil }
	existing.Resources = []azure.Resource{{Type: setType, Name: "hpc", Owned: true}}
	existing.Hosts = []azure.Host{withID(enginetest.VM("head", "head", "10.0.0.4", ""), vmType+"/head")}
	for i := range 4 {
		existing.Hosts = append(existing.Hosts, withID(enginetest.VM("hpc", fmt.Sprint("hpc", i), "10.0.0.5", ""), fmt.Sprint(setType, "/hpc/virtualMachines/", i)))
	}
	c := &cloud{}
	d := &Deployment{
		Config: cfg, Events: c.Sink(), Cloud: c, Existing: existing, Timeout: time.Hour,
		Wanted: func() resources.Cluster { return cfg.Cluster }, PublicKey: func() string { return "key" },
		Confirm: func(asked Disruption) error {
			c.Notef("confirm deleting %v, restarting %d, shrinking %d", asked.Deleted, len(asked.Restarted), len(asked.Shrunk))
			return nil
		},
	}
	d.Secrets = &Secrets{Events: d.Events, Macros: macro.Resolver{Config: cfg}}
	return d, c
}

func withID(vm azure.Host, id string) azure.Host {
	vm.ResourceID = "/subscriptions/s/resourceGroups/g/providers/" + id
	return vm
}

func (c *cloud) Inventory(_ context.Context, cluster resources.Cluster) (azure.Inventory, error) {
	name := cluster.Machines[0].Name
	return azure.Inventory{Hosts: []azure.Host{withID(enginetest.VM(name, name, "10.0.0.9", ""), vmType+"/"+name)}}, nil
}

func (c *cloud) Changes(context.Context, resources.Cluster, azure.DeployOptions) ([]azure.Change, error) {
	return c.changes, nil
}

func (c *cloud) AcceptTerms(context.Context, resources.Cluster, azure.DeployOptions) ([]azure.Terms, error) {
	return []azure.Terms{{Plan: resources.Plan{Publisher: "p", Product: "o", Name: "s"}}}, nil
}

func (c *cloud) DeployWith(_ context.Context, _ resources.Cluster, o azure.DeployOptions, _ func(azure.Progress)) (azure.Deployed, error) {
	c.Notef("deploy with %s restart=%t prune=%t only=%v holds=%v", o.PublicKey, o.Restart, o.Prune, o.Only, o.Holds)
	return c.deployed, c.deployErr
}

func (c *cloud) DeleteInstances(_ context.Context, _ resources.Cluster, vms []azure.Host, _ func(azure.Progress)) error {
	if len(vms) > 0 {
		c.Notef("delete %s", trace.Names(vms))
	}
	return nil
}

func (c *cloud) RecordUses(context.Context, resources.Cluster, azure.Uses) error { return nil }

func (c *cloud) Undo(_ context.Context, _ resources.Cluster, deployed azure.Deployed, _ func(azure.Progress)) (azure.Destroyed, error) {
	c.Notef("undo %d", len(deployed.Created))
	return azure.Destroyed{}, nil
}

func TestWhichHostsAreSurplus(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Deployment)
		want   string
	}{
		"the newest":                     {func(*Deployment) {}, "[hpc2 hpc3]"},
		"those that do not run go first": {func(d *Deployment) { d.Existing.Hosts[1].State = azure.Stopped }, "[hpc3 hpc0]"},
		"a resize":                       {func(d *Deployment) { d.Resize = &Resize{"hpc", 3} }, "[hpc3]"},
		"a resize that grows":            {func(d *Deployment) { d.Resize = &Resize{"hpc", 9} }, "[]"},
		"a count that is held":           {func(d *Deployment) { d.Existing.Holds = map[string]azure.Hold{"hpc": {Count: 4}} }, "[]"},
		"a set that is replaced":         {func(d *Deployment) { d.Replace = []string{"hpc"} }, "[]"},
		"a set that is another's":        {func(d *Deployment) { d.Existing.Resources[0].Owned = false }, "[]"},
		"overprovisioning under way": {func(d *Deployment) {
			d.Config.Cluster.Machines[1].Overprovision = true
			d.Existing.Hosts[4].State = azure.Creating
		}, "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := newDeployment(t)
			c.change(d)
			enginetest.Must(t, d.PlanCounts())
			enginetest.Expect(t, hosts.Names(d.surplus), c.want)
		})
	}
}

func TestWhatCannotBeResized(t *testing.T) {
	d, _ := newDeployment(t)
	d.Existing.Resources = nil
	for machine, want := range map[string]string{"typo": `no scale set or pool named "typo"`, "head": "head is not a scale set", "hpc": "is not this cluster's"} {
		d.Resize = &Resize{machine, 1}
		enginetest.ExpectError(t, d.PlanCounts(), want)
	}
}

func TestFailedHostsGoBeforeTheDeploymentAndOthersAfterIt(t *testing.T) {
	d, c := newDeployment(t)
	d.Existing.Hosts[1].State = azure.Failed
	d.Resize = &Resize{"hpc", 2}
	d.AcceptTerms = true
	enginetest.Must(t, d.PlanCounts())
	enginetest.Must(t, d.Run(t.Context()))
	c.Expect(t, "info: Accepted the terms of p:o:s", "delete [hpc0]", "deploy with key restart=false prune=false only=[] holds=map[hpc:{2 0}]", "delete [hpc3]")

	c.deployErr = errors.New("no capacity")
	enginetest.ExpectError(t, d.Run(t.Context()), "no capacity")
	c.Expect(t, "info: Accepted", "delete [hpc0]", "deploy")
}

func TestASetIsWrittenAgainForFailedHostsThatStay(t *testing.T) {
	for failed, want := range []string{"[]", "[]", "[]", "[hpc]", "[hpc]"} {
		d, _ := newDeployment(t)
		for i := range failed {
			d.Existing.Hosts[1+i].State = azure.Failed
		}
		enginetest.Must(t, d.PlanCounts())
		enginetest.Expect(t, d.CloudOptions().Retry, want)
	}
}

func TestADeploymentRemarksOnWhatItLeaves(t *testing.T) {
	d, c := newDeployment(t, enginetest.Machine("vm", "builder"), enginetest.Block("image", "node", "from = vm.builder"))
	c.deployed.Orphans = []azure.Resource{
		{Type: vmType, Name: "old"}, {Type: "Microsoft.Network/virtualNetworks/subnets", Name: "net/b"},
		{Type: "Microsoft.Network/networkInterfaces", Name: "builder_nic"}, {Type: "Microsoft.Network/virtualNetworks", Name: "net"},
	}
	enginetest.Must(t, d.Run(t.Context()))
	c.Expect(t, "deploy",
		"warning: No longer in the config, and still billed | virtualMachines old. Add --prune",
		"warning: No longer in the config, and still in effect | subnets net/b. Add --prune",
		"warning: Needed only while an image is built, and still billed | virtualNetworks net.",
		"info: hpc keeps its count of 4, though the config has 2 | To change that: azrig resize hpc 2")
	c.deployed.Orphans = nil
	d.Existing.Holds = map[string]azure.Hold{"hpc": {Count: 3}}
	enginetest.Must(t, d.Run(t.Context()))
	c.Expect(t, "deploy", "info: hpc has 4 hosts, though it is held at 3 | To delete the rest: azrig resize hpc 3")
}

func TestWhatIsConfirmedAndDrained(t *testing.T) {
	replaced := azure.Change{Type: setType, Name: "hpc", Action: azure.Replace}
	for name, c := range map[string]struct {
		options Options
		change  azure.Change
		asked   []string
		drained string
	}{
		"an update":          {Options{}, azure.Change{Type: vmType, Name: "head", Action: azure.Update}, nil, "[]"},
		"what holds nothing": {Options{}, replaced, nil, "[]"},
		"a replacement":      {Options{Replace: []string{"hpc"}}, replaced, []string{"confirm deleting [{" + setType + " hpc"}, "[hpc0 hpc1 hpc2 hpc3]"},
		"pruning":            {Options{Prune: true}, azure.Change{Type: vmType, Name: "old", Action: azure.Delete}, []string{"confirm deleting [{" + vmType + " old"}, "[old]"},
		"a restart":          {Options{}, azure.Change{Type: vmType, Name: "head", Restarts: true}, []string{"confirm deleting [], restarting 1"}, "[head]"},
		"a smaller pool":     {Options{}, azure.Change{Name: "pool", Shrinks: true}, []string{"confirm deleting [], restarting 0, shrinking 1"}, "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			d, cloud := newDeployment(t)
			d.Options = c.options
			enginetest.Must(t, d.Ask([]azure.Change{c.change}))
			cloud.Expect(t, c.asked...)
			_, drained, err := d.Disrupted(t.Context())
			enginetest.Must(t, err)
			enginetest.Expect(t, hosts.Names(drained), c.drained)
			enginetest.Must(t, d.Run(t.Context()))
			cloud.Expect(t, fmt.Sprint("deploy with key restart=", c.change.Restarts), "info: hpc keeps its count")
		})
	}
}

func TestSurplusHostsAreShownConfirmedAndDrained(t *testing.T) {
	d, c := newDeployment(t)
	d.Resize = &Resize{"hpc", 3}
	enginetest.Must(t, d.PlanCounts())
	enginetest.Expect(t, d.Describe([]azure.Change{{Type: vmType, Name: "old", Action: azure.Orphan}}),
		"[{"+vmType+" old orphan [still billed; --prune deletes it] false false} {host hpc3 delete [it is beyond the count of hpc] false false}]")
	enginetest.Must(t, d.Ask(nil))
	c.Expect(t, "confirm deleting [{host hpc3 true  false}]")
	_, drained, err := d.Disrupted(t.Context())
	enginetest.Must(t, err)
	enginetest.Expect(t, hosts.Names(drained), "[hpc3]")
}

func TestALateRestartIsConfirmedUnlessItWasForeseen(t *testing.T) {
	d, c := newDeployment(t)
	d.Prune = true
	c.changes = []azure.Change{{Type: setType, Name: "hpc", Restarts: true}}
	only := []string{"hpc"}
	confirm := d.Confirm
	d.Confirm = func(Disruption) error { return errors.New("no") }
	enginetest.ExpectError(t, d.RunLate(t.Context(), d.Wanted(), only), "the new start task of hpc was not confirmed")
	c.Expect(t)

	d.Confirm = confirm
	enginetest.Must(t, d.Ask(c.changes))
	enginetest.Must(t, d.RunLate(t.Context(), d.Wanted(), only))
	c.Expect(t, "confirm", "deploy with key restart=true prune=false only=[hpc]")
}

func TestUndoTakesAllThatTheBuildCreated(t *testing.T) {
	d, c := newDeployment(t)
	c.deployed.Created = []azure.Resource{{Name: "new"}}
	enginetest.Must(t, d.Run(t.Context()))
	enginetest.Must(t, d.RunLate(t.Context(), d.Wanted(), nil))
	c.deployErr = errors.New("no capacity")
	enginetest.ExpectError(t, d.Rescale(t.Context(), azure.DeployOptions{}), "no capacity")
	d.Undo(t.Context())
	c.Expect(t, "deploy", "info", "deploy", "deploy", "info: Deleting what this build created", "undo 1", "undo 2")
}

func TestOnlyMachinesThatGetHostsAreGrowing(t *testing.T) {
	d, _ := newDeployment(t)
	growing := func() []string { return list.Map(d.Growing(), func(m resources.Machine) string { return m.Name }) }
	enginetest.Expect(t, growing(), "[]")
	d.Resize = &Resize{"hpc", 5}
	enginetest.Expect(t, growing(), "[hpc]")
	d.Replace = []string{"head"}
	enginetest.Expect(t, growing(), "[head hpc]")
}

func TestForeseeingTheHosts(t *testing.T) {
	d, _ := newDeployment(t)
	foresee := func(changes ...azure.Change) []string {
		return list.Map(d.Foresee(d.Wanted(), changes).Hosts, func(h azure.Host) string { return h.Name + ":" + cmp.Or(h.Size, h.VMID) })
	}
	enginetest.Must(t, d.PlanCounts())
	enginetest.Expect(t, foresee(), "[head:id-head hpc0:id-hpc0 hpc1:id-hpc1]")
	enginetest.Expect(t, foresee(azure.Change{Name: "head", Restarts: true}, azure.Change{Name: "hpc", Machine: "hpc", Action: azure.Replace}),
		"[head:Standard_D2s_v5 hpc000000:Standard_D2s_v5 hpc000001:Standard_D2s_v5]")
	enginetest.Expect(t, d.Existing.Hosts[0].Size, "")
}

func TestMistypedOptions(t *testing.T) {
	d, _ := newDeployment(t)
	enginetest.Must(t, Options{Replace: []string{"head", "hpc"}, SkipChecks: []string{"all"}}.Check(d.Config))
	enginetest.ExpectError(t, Options{Replace: []string{"hpc000000"}}.Check(d.Config), `"hpc000000" is neither`)
	enginetest.ExpectError(t, Options{SkipChecks: []string{"qouta"}}.Check(d.Config), "qouta")
	skipped, err := Options{SkipChecks: []string{"quota"}, AcceptTerms: true}.Skipped()
	enginetest.Expect(t, []any{skipped, err}, "[[quota terms] <nil>]")
}
