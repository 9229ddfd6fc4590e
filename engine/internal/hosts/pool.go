package hosts

import (
	"cmp"
	"fmt"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// pool is the nodes that Machine Learning or Batch makes.
type pool struct{ spec *resources.Machine }

func (g pool) Traits() Traits { return Traits{Managed: true, StartTask: g.spec.HasStartTask()} }

func (g pool) members(cfg *config.Config, s Snapshot) []*Host {
	return list.Map(s.HostsOf(g.spec.Name), func(vm azure.Host) *Host {
		h := newVM(cfg, vm, g.spec)
		if vm.Node == nil { // it is still to be made
			return h
		}
		h.User = cmp.Or(vm.Node.User, h.User)
		h.TakesKey = vm.Node.User != ""
		h.SharesKey = false
		h.public = false
		h.barred = cmp.Or(h.barred, g.bars(vm))
		return h
	})
}

func (g pool) bars(vm azure.Host) error {
	switch {
	case g.spec.HasStartTask():
		return fmt.Errorf("%s is a Batch node, which takes no SSH; use azrig run", vm.Name)
	case vm.Node.User == "":
		return fmt.Errorf("%s takes no SSH: its pool has no SSH user, or no way in", vm.Name)
	case vm.State != azure.Running:
		return fmt.Errorf("%s is not ready; its service says: %s", vm.Name, vm.Node.State.Words())
	}
	return nil
}

// routeNode goes by the service's own address where there is one, since the
// node need not be in the cluster's network.
func (c *Cluster) routeNode(h *Host) {
	if h.VM.PublicIP == "" {
		h.Via = c.Jump
		return
	}
	h.Address = h.VM.PublicIP
	h.Port = h.VM.Node.Port
}

// OverSSH leaves out the nodes on which azrig cannot run steps now. Their
// service decides what becomes of them, so they do not fail a build.
func (s Snapshot) OverSSH(cfg *config.Config) Snapshot {
	s.Hosts = slices.DeleteFunc(slices.Clone(s.Hosts), func(h azure.Host) bool {
		return h.Node != nil && h.State != azure.Running || (h.Node != nil || h.VMID == "") && declared.HasStartTask(cfg, h.Machine)
	})
	return s
}
