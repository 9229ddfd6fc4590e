package deploy

import (
	"context"
	"fmt"
	"path"
	"slices"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Resize is a new count for one machine, which later builds keep to.
type Resize struct {
	Machine string
	Count   int
}

// PlanCounts chooses the hosts that a resize, or a lower count in the config, removes.
// A pool's service chooses for itself.
func (d *Deployment) PlanCounts() error {
	for _, m := range d.Config.Cluster.Machines {
		if d.keepsToConfig(m) {
			d.addSurplus(m.Name, m.Count)
		}
	}
	if d.Resize == nil {
		return nil
	}
	machine, ok := list.Find(d.Config.Cluster.Machines, d.resizes)
	if !ok {
		return failure.Usagef("the config has no scale set or pool named %q", d.Resize.Machine)
	}
	if machine.Temporary {
		return failure.Usagef("%s is temporary, so nothing would keep its count; change instances in the config", machine.Name)
	}
	err := d.Existing.CheckResize(machine)
	if err == nil && hosts.TraitsOf(machine).Swappable {
		d.addSurplus(machine.Name, d.Resize.Count)
	}
	return err
}

func (d *Deployment) resizes(m resources.Machine) bool {
	return d.Resize != nil && d.Resize.Machine == m.Name
}

// keepsToConfig is true of a scale set that the build cuts down to the config's count.
func (d *Deployment) keepsToConfig(m resources.Machine) bool {
	_, held := d.Existing.Holds[m.Name]
	// Azure deletes the spare instances of overprovisioning by itself.
	settling := m.Overprovision && slices.ContainsFunc(d.Existing.HostsOf(m.Name), func(h azure.Host) bool { return h.State == azure.Creating })
	return d.Existing.CanSwap(&m) && !held && !d.resizes(m) && !settling && !slices.Contains(d.Replace, m.Name)
}

// addSurplus takes the hosts beyond a count: those that are not running, and then the newest.
func (d *Deployment) addSurplus(machine string, count int) {
	var running, others []*hosts.Host
	for _, h := range hosts.New(d.Config, d.Existing.Snapshot).Hosts {
		if h.Block == machine && h.VM.State == azure.Running {
			running = append(running, h)
		} else if h.Block == machine {
			others = append(others, h)
		}
	}
	all := slices.Concat(running, others)
	d.surplus = append(d.surplus, all[min(count, len(all)):]...)
}

// shrink deletes the surplus hosts that have failed in Azure, or else the others.
// Those go only once the deployment has recorded the new count.
func (d *Deployment) shrink(ctx context.Context, failed bool) error {
	present := d.Existing.IDs()
	doomed := list.Filter(hosts.VMs(d.surplus), func(vm azure.Host) bool { return present[vm.VMID] && (vm.State == azure.Failed) == failed })
	return d.Cloud.DeleteInstances(ctx, d.Config.Cluster, doomed, d.Events.Progress)
}

// setsToRetry names the scale sets that would keep a host which has failed in Azure.
func (d *Deployment) setsToRetry() (names []string) {
	stays := func(vm azure.Host) bool {
		return !slices.ContainsFunc(d.surplus, func(h *hosts.Host) bool { return h.VM.VMID == vm.VMID })
	}
	for _, m := range d.Config.Cluster.Machines {
		failed := list.Filter(d.Existing.HostsOf(m.Name), func(vm azure.Host) bool { return vm.State == azure.Failed })
		if d.Existing.CanSwap(&m) && slices.ContainsFunc(failed, stays) {
			names = append(names, m.Name)
		}
	}
	return names
}

// remarkOnCounts says where a scale set or a pool is not of the size that the config gives.
func (d *Deployment) remarkOnCounts() {
	for _, m := range d.Config.Cluster.Machines {
		traits := hosts.TraitsOf(m)
		found := len(d.Existing.HostsOf(m.Name))
		if traits.Managed { // whose nodes come and go
			found = d.Existing.Hold(m).Count
		}
		switch hold, held := d.Existing.Holds[m.Name]; {
		case d.Resize != nil, !traits.Managed && !traits.Swappable, traits.Managed && slices.Contains(d.Replace, m.Name):
		case found < d.Existing.Hold(m).Count: // for lack of capacity, which is said elsewhere
		case held && found > hold.Count:
			d.Events.Inform(fmt.Sprintf("%s has %d hosts, though it is held at %d", m.Name, found, hold.Count), fmt.Sprintf("To delete the rest: azrig resize %s %d", m.Name, hold.Count))
		case found != m.Count:
			d.Events.Inform(fmt.Sprintf("%s keeps its count of %d, though the config has %d", m.Name, found, m.Count), fmt.Sprintf("To change that: azrig resize %s %d", m.Name, m.Count))
		}
	}
}

// Growing returns the machines that are to get new hosts and, if there are any, the partitions.
func (d *Deployment) Growing() []resources.Machine {
	machines := list.Filter(d.Wanted().Machines, func(m resources.Machine) bool {
		if m.Pool != nil && m.Identity.MayWrite() { // it is judged when it is made, even without nodes
			return !d.Existing.OwnsNamed(m.PoolName()) || slices.Contains(d.Replace, m.Name)
		}
		kept := list.Filter(d.Existing.HostsOf(m.Name), func(h azure.Host) bool {
			return !slices.Contains(d.Replace, h.Name) && !slices.Contains(d.Replace, m.Name)
		})
		if d.resizes(m) {
			return len(kept) < d.Resize.Count
		}
		return len(kept) < d.Existing.Hold(m).Count
	})
	if len(machines) == 0 {
		return nil
	}
	return append(machines, declared.Partitions(d.Config)...)
}

// Foresee returns the hosts as the changes will leave them. Those still to be made have no id.
func (d *Deployment) Foresee(wanted resources.Cluster, changes []azure.Change) hosts.Snapshot {
	remade := map[string]bool{}
	restarted := map[string]bool{}
	for _, change := range changes {
		restarted[change.Name] = restarted[change.Name] || change.Restarts
		name := path.Base(change.Name) // a pool's starts with its parent's
		remade[name] = remade[name] || change.Machine != "" && (change.Action == azure.Replace || change.Action == azure.NeedsReplace)
	}
	for _, h := range d.surplus {
		remade[h.Name] = true
	}
	future := d.Existing.Snapshot
	future.Hosts = nil
	for _, m := range wanted.Machines {
		var kept []azure.Host
		if !remade[m.Name] {
			kept = list.Filter(d.Existing.HostsOf(m.Name), func(h azure.Host) bool { return !remade[h.Name] && h.State != azure.Failed })
			m.Count = d.Existing.Hold(m).Count
		}
		for i, h := range kept {
			if restarted[h.Name] {
				kept[i].Size = m.Size
			}
		}
		future.Hosts = append(future.Hosts, withNewHosts(m, kept)...)
	}
	return future
}

func withNewHosts(m resources.Machine, kept []azure.Host) []azure.Host {
	present := map[string]bool{}
	for _, h := range kept {
		present[h.Name] = true
	}
	for _, name := range m.HostNames() {
		if !present[name] && len(kept) < m.Count {
			kept = append(kept, azure.Host{Name: name, Machine: m.Name, Size: m.Size, State: azure.Creating})
		}
	}
	return kept
}
