package overlap

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/scripts"
)

// view is the cluster as it is known in the middle of a deployment.
type view struct {
	// snapshot and cluster have made-up hosts for the machines that are unsettled.
	// These never begin, and so hold up the steps that wait for them.
	snapshot  hosts.Snapshot
	cluster   *hosts.Cluster
	unsettled []string
	// ready names the hosts that may begin.
	ready []string
}

// view takes what was pending before Azure was asked for its hosts.
func (o *Overlap) view(found hosts.Snapshot, pending azure.Pending) view {
	v := view{snapshot: found}
	v.snapshot.Hosts = nil
	known := true
	for _, m := range o.Config.Cluster.Machines {
		members := found.HostsOf(m.Name)
		m.Count = found.Hold(m).Count
		if !o.isSettled(m, members) {
			members = madeUp(m)
			v.unsettled = append(v.unsettled, m.Name)
			// A VM may be the way in, and what has run on a host can be matched only to complete steps.
			known = known && hosts.TraitsOf(m).Swappable && !o.hasOlderHosts()
		}
		v.snapshot.Hosts = append(v.snapshot.Hosts, members...)
	}
	v.cluster = hosts.OverSSH(o.Config, v.snapshot)
	if known && !o.awaitsNextHop(pending) {
		v.ready = hosts.Names(list.Filter(v.cluster.Hosts, func(h *hosts.Host) bool { return o.isReady(h, pending) }))
	}
	return v
}

func (o *Overlap) hasOlderHosts() bool { return len(o.Before)+len(o.Config.Hosts) > 0 }

// isSettled reports whether a machine's hosts have the names and addresses that they will keep.
func (o *Overlap) isSettled(m resources.Machine, members []azure.Host) bool {
	lacking := func(h azure.Host) bool {
		// Which of an overprovisioned set's instances stay is known once they run.
		coming := h.State == azure.Creating && m.Overprovision
		return coming || h.State == azure.Failed || h.VMID == "" || h.PrivateIP == "" || m.PublicIP && h.PublicIP == ""
	}
	return len(members) == m.Count && !slices.Contains(o.MayChange, m.Name) && !slices.ContainsFunc(members, lacking)
}

func madeUp(m resources.Machine) []azure.Host {
	return list.Map(m.HostNames(), func(name string) azure.Host {
		return azure.Host{Name: name, Machine: m.Name, VMID: "unmade", Size: m.Size, State: azure.Creating, PrivateIP: declared.UnknownHost(name).PrivateIP}
	})
}

func isPending(pending azure.Pending, names ...string) bool {
	return slices.ContainsFunc(pending.Machines, func(machine string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, machine) })
	})
}

// awaitsNextHop reports whether hosts may still lack their way out.
func (o *Overlap) awaitsNextHop(pending azure.Pending) bool {
	network := o.Config.Cluster.Network
	return network != nil && isPending(pending, list.Map(network.Routes, func(r resources.Route) string { return r.NextHop })...)
}

// isReady lets a new instance go ahead of the rest of its scale set, unless it awaits
// the set's role. An older host may be getting something that its steps need, such as a disk.
func (o *Overlap) isReady(h *hosts.Host, pending azure.Pending) bool {
	switch {
	case h.Via != nil && !o.isReady(h.Via, pending):
		return false
	case h.Spec == nil:
		return true
	case h.VM.State != azure.Running:
		return false
	}
	return !isPending(pending, h.Name, h.Block) || !o.Before[h.ID()] && !h.Spec.Identity.GetsRole()
}

// roster changes with anything that steps are told of the hosts.
func (v view) roster() string {
	var text strings.Builder
	for _, h := range v.cluster.Hosts {
		vm := h.Azure()
		fmt.Fprintln(&text, h.Name, h.ID(), vm.Size, vm.PrivateIP, vm.PublicIP, vm.FQDN)
	}
	return text.String()
}

// heldSteps names those that are left to a later pass.
func (o *Overlap) heldSteps(v view) map[string]bool {
	held := map[string]bool{}
	for _, step := range o.Config.Steps {
		unknown := len(v.unsettled) > 0 && (usesHostLists(step) || v.takesUnsettled(step))
		// A private DNS zone has a host's name only once that has started.
		unresolved := v.cluster.Domain != "" && usesHostLists(step)
		held[step.Name] = unknown || unresolved || o.mayLoseHosts(v, step) || o.needsAllHosts(step)
	}
	return held
}

// mayLoseHosts is true of a step whose tag may end with fewer hosts, which would leave gaps in its numbers.
func (o *Overlap) mayLoseHosts(v view, step config.Step) bool {
	return slices.ContainsFunc(v.snapshot.Hosts, func(h azure.Host) bool {
		return slices.Contains(o.MayChange, h.Machine) && v.cluster.Runs(h.Name, step)
	})
}

// needsAllHosts is true of what must follow the whole deployment. azhpc ran no script
// until it had reached every host, and a host that may have jobs is not restarted for
// a build that may yet fail.
func (o *Overlap) needsAllHosts(step config.Step) bool {
	forAzhpc := o.Config.Format == config.JSON && step.Revision == 0 && !declared.IsCheck(step)
	return forAzhpc || step.Mend != "" || step.Kind == config.FabricCheck || step.Reboot && o.hasOlderHosts()
}

func usesHostLists(step config.Step) bool {
	switch {
	case step.HostLists != nil:
		return *step.HostLists
	case step.Revision > 0:
		return scripts.UsesHostLists(step.Script)
	}
	return !declared.IsCheck(step)
}

// takesUnsettled reports whether a step's arguments or environment would differ with other
// hosts in the unsettled machines. One that a shell expands can read the lists.
func (v view) takesUnsettled(step config.Step) bool {
	other := config.Facts{Hosts: maps.Clone(v.cluster.Facts.Hosts)}
	for _, machine := range v.unsettled {
		other.Hosts[machine] = []config.HostFacts{{Name: machine + "-other", PrivateIP: "192.0.2.1"}}
	}
	one, err := step.Inputs(v.cluster.Facts)
	another, otherErr := step.Inputs(other)
	same := func(a, b config.Value) bool { return !a.Expand && a.Text == b.Text && a.Fingerprint == b.Fingerprint }
	return err != nil || otherErr != nil || !slices.EqualFunc(declared.Values(one), declared.Values(another), same)
}
