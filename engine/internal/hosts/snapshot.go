package hosts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Cloud lists what exists.
type Cloud interface {
	Inventory(context.Context, resources.Cluster) (azure.Inventory, error)
	FindVM(ctx context.Context, cluster resources.Cluster, name string) (azure.Host, error)
}

// Snapshot is what exists in Azure at one moment.
type Snapshot struct {
	azure.Inventory
	// OutsideJump is the jump host, if that is a VM of another config.
	OutsideJump *azure.Host
	// Orphans are hosts of machines that have left the config. [List] leaves them out.
	Orphans []azure.Host
}

// List asks Azure what a config has.
func List(ctx context.Context, cloud Cloud, cfg *config.Config) (found Snapshot, err error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	found.Inventory, err = cloud.Inventory(ctx, cfg.Cluster)
	jump := cfg.ExternalJump
	if err != nil || jump == nil || jump.VM == "" || !found.GroupExists {
		return found, err
	}
	vm, err := cloud.FindVM(ctx, cfg.Cluster, jump.VM)
	if _, absent := errors.AsType[*azure.RefusedError](err); absent {
		return found, nil
	}
	if err == nil {
		found.OutsideJump = &vm
	}
	return found, err
}

// HostsOf returns the hosts of one of the config's machines.
func (s Snapshot) HostsOf(machine string) (hosts []azure.Host) {
	for _, h := range s.Hosts {
		if h.Machine == machine {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// NodesOf returns the nodes of a partition that exist.
func (s Snapshot) NodesOf(p config.Partition) []azure.Host {
	names := p.NodeNames()
	return list.Filter(s.OnDemand, func(h azure.Host) bool { return slices.Contains(names, h.Machine) })
}

// Keyed returns the machines that were made with an SSH key.
func (s Snapshot) Keyed() []azure.Host {
	hosts := slices.Clone(s.Hosts)
	if s.OutsideJump != nil {
		hosts = append(hosts, *s.OutsideJump)
	}
	return slices.DeleteFunc(hosts, func(vm azure.Host) bool { return len(vm.PublicKeys) == 0 })
}

// IDs has the id of each host, and of each node that Slurm has made.
func (s Snapshot) IDs() map[string]bool {
	ids := map[string]bool{}
	for _, vm := range slices.Concat(s.Hosts, s.OnDemand) {
		ids[vm.VMID] = true
	}
	return ids
}

// Hold returns how many hosts a machine is to have.
func (s Snapshot) Hold(m resources.Machine) azure.Hold {
	if hold, ok := s.Holds[m.Name]; ok {
		return hold
	}
	return azure.Hold{Count: m.Count}
}

// Owns reports whether a VM is tagged as the cluster's.
func (s Snapshot) Owns(vm azure.Host) bool {
	return slices.ContainsFunc(s.Resources, func(r azure.Resource) bool { return r.Owned && strings.EqualFold(r.ID, vm.ResourceID) })
}

// OwnsNamed reports whether a resource of that name is tagged as the cluster's.
func (s Snapshot) OwnsNamed(name string) bool {
	return slices.ContainsFunc(s.Resources, func(r azure.Resource) bool { return r.Owned && strings.EqualFold(r.Name, name) })
}

// OwnBastion names the bastion that is tagged as the cluster's, if there is one.
func (s Snapshot) OwnBastion() string {
	found, _ := list.Find(s.Resources, func(r azure.Resource) bool { return r.Owned && strings.EqualFold(r.Type, resources.TypeBastion) })
	return found.Name
}

// Latest is the last [Snapshot] that a command took.
type Latest struct {
	Snapshot
	// List takes another.
	List func(context.Context) (Snapshot, error)

	outdated atomic.Bool
}

// Refresh replaces the snapshot, unless that fails.
func (l *Latest) Refresh(ctx context.Context) error {
	s, err := l.List(ctx)
	if err == nil {
		l.Snapshot = s
		l.outdated.Store(false)
	}
	return err
}

// Outdate notes that Azure is being written to. Any goroutine may call it.
func (l *Latest) Outdate() { l.outdated.Store(true) }

// Update refreshes the snapshot if it is outdated.
func (l *Latest) Update(ctx context.Context) error {
	if !l.outdated.Load() {
		return nil
	}
	return l.Refresh(ctx)
}
