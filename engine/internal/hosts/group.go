package hosts

import (
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/failure"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Group is the hosts of one block: VMs, a scale set, a partition, a pool or an
// existing host. Other packages go by its [Traits], and never by its kind.
type Group interface {
	Traits() Traits
	// members returns the hosts that exist, at their private addresses.
	members(*config.Config, Snapshot) []*Host
}

// Traits say what can be done with the hosts of a [Group].
type Traits struct {
	// Stoppable hosts can be deallocated, and started again.
	Stoppable bool
	// Capturable hosts can become an image.
	Capturable bool
	// Swappable hosts can each be deleted, and another made in its place.
	Swappable bool
	// OnDemand hosts are made and deleted by Slurm, and Managed ones by a service of Azure.
	OnDemand, Managed bool
	// StartTask hosts run their steps by themselves, and take no SSH.
	StartTask bool
}

// TraitsOf returns those of the group of one of the config's machines.
func TraitsOf(m resources.Machine) Traits { return groupOf(&m).Traits() }

func groupOf(m *resources.Machine) Group {
	switch m.Kind {
	case resources.VM:
		return vms{m}
	case resources.ScaleSet:
		return scaleSet{m}
	}
	return pool{m}
}

// vms are the single VMs of one block.
type vms struct{ spec *resources.Machine }

func (vms) Traits() Traits { return Traits{Stoppable: true, Capturable: true} }

func (g vms) members(cfg *config.Config, s Snapshot) []*Host {
	return list.Map(s.HostsOf(g.spec.Name), func(vm azure.Host) *Host { return newVM(cfg, vm, g.spec) })
}

type scaleSet vms

func (scaleSet) Traits() Traits { return Traits{Stoppable: true, Swappable: true} }

func (g scaleSet) members(cfg *config.Config, s Snapshot) []*Host {
	return vms{new(s.Chosen(*g.spec))}.members(cfg, s)
}

// partition is the nodes that Slurm has made.
type partition config.Partition

func (partition) Traits() Traits { return Traits{Stoppable: true, OnDemand: true} }

func (g partition) members(cfg *config.Config, s Snapshot) (members []*Host) {
	for _, vm := range s.OnDemand {
		if spec, ok := config.Partition(g).Node(vm.Machine); ok {
			members = append(members, newVM(cfg, vm, &spec))
		}
	}
	return members
}

// existing is a host block.
type existing config.Host

func (existing) Traits() Traits { return Traits{} }

func (g existing) members(cfg *config.Config, _ Snapshot) []*Host {
	return []*Host{{Name: g.Name, User: cfg.Cluster.AdminUser, Address: g.Address, Port: g.Port, TakesKey: true, SharesKey: cfg.ClusterKey}}
}

// newVM takes a nil spec for a VM that the config does not declare.
func newVM(cfg *config.Config, vm azure.Host, spec *resources.Machine) *Host {
	h := &Host{Name: vm.Name, VM: &vm, Spec: spec, User: cfg.Cluster.AdminUser, Address: vm.PrivateIP, Port: sshPort, public: vm.PublicIP != ""}
	h.TakesKey = spec == nil || spec.TakesKey()
	h.SharesKey = h.TakesKey
	if spec != nil && spec.IsWindows() {
		h.barred = fmt.Errorf("%s runs Windows, and azrig reaches only Linux over SSH", h.Name)
	}
	return h
}

// CheckResize says why azrig resize cannot change a machine's count, if it cannot.
func (s Snapshot) CheckResize(m resources.Machine) error {
	isSet := func(r azure.Resource) bool {
		return r.Owned && r.Name == m.Name && strings.HasSuffix(r.Type, "ScaleSets")
	}
	switch traits := TraitsOf(m); {
	case !traits.Swappable && !traits.Managed:
		return failure.Usagef("%s is not a scale set; change its instances in the config, and run azrig build --prune", m.Name)
	case traits.StartTask && m.Pool.Batch.Formula != "":
		return failure.Usagef("the autoscale_formula of %s decides its size; change that in the config", m.Name)
	case traits.Managed && s.OwnsNamed(m.PoolName()), traits.Swappable && slices.ContainsFunc(s.Resources, isSet):
		return nil
	}
	return &azure.RefusedError{Reason: m.Name + " does not exist, or is not this cluster's", Remedy: "Run azrig build first, with --adopt if something else made it."}
}

// CanSwap reports whether azrig may delete single hosts of a machine, which may be nil, and make others.
func (s Snapshot) CanSwap(m *resources.Machine) bool {
	return m != nil && TraitsOf(*m).Swappable && s.CheckResize(*m) == nil
}
