// Package hosts knows which hosts a cluster has now, what can be done with each,
// and by which route it is reached. Start with [New].
package hosts

import (
	"fmt"
	"strings"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// sshPort is where a host listens inside its network.
const sshPort = 22

// Host is an Azure machine or an existing host.
type Host struct {
	Name string
	// Block is the name of its [Group], whose Traits it has.
	Block string
	Traits
	// VM is nil for an existing host. Spec is also nil for one that the config does not declare.
	VM   *azure.Host
	Spec *resources.Machine
	// Outside marks a jump host that the config does not declare.
	Outside bool

	// User is the account that azrig signs in to, at Address and Port, through Via if that is set.
	User    string
	Address string
	Port    int
	Via     *Host
	// Tunnelled says that the cluster's bastion leads to it.
	Tunnelled bool
	// TakesKey says that the operator's key lets the user in, and SharesKey that
	// the host gets the key with which hosts reach each other.
	TakesKey, SharesKey bool

	// RebootMayCure is what its latest check said, and Blameless that it failed
	// that for a cause that others share. Only its own steps write them.
	RebootMayCure, Blameless bool

	// public says that it has a public address of its own.
	public bool
	// barred says why it takes no SSH, whatever its state.
	barred error
}

// ID identifies the machine for its pinned keys.
func (h *Host) ID() string {
	if h.VM != nil {
		return h.VM.VMID
	}
	return fmt.Sprintf("%s %s:%d", h.Name, h.Address, h.Port)
}

// Azure returns what Azure says of the host, which is nothing for an existing one.
func (h *Host) Azure() azure.Host {
	if h.VM == nil {
		return azure.Host{}
	}
	return *h.VM
}

// PrivateAddress is the one at which the cluster's other hosts reach it.
func (h *Host) PrivateAddress() string {
	if h.VM != nil {
		return h.VM.PrivateIP
	}
	return h.Address
}

// Down says why connecting is pointless, if it is.
func (h *Host) Down() error {
	switch {
	case h.VM == nil:
		return nil
	case h.barred != nil:
		return h.barred
	case h.VM.Stage == azure.StageDeprovisioned:
		return fmt.Errorf("%s has been deprovisioned for capture, and takes no more logins", h.Name)
	case h.VM.State == azure.Stopped:
		return fmt.Errorf("%s is stopped in Azure; run azrig start", h.Name)
	case h.VM.State != azure.Running && h.VM.State != azure.Creating:
		return fmt.Errorf("%s is %s in Azure", h.Name, h.VM.State)
	case h.Address == "":
		return fmt.Errorf("%s has no address yet", h.Name)
	case h.Via != nil:
		return h.Via.Down()
	}
	return nil
}

func (h *Host) facts() config.HostFacts {
	vm := h.Azure()
	return config.HostFacts{Name: h.Name, PrivateIP: h.PrivateAddress(), PublicIP: vm.PublicIP, FQDN: vm.FQDN}
}

// Names returns the hosts' names.
func Names(all []*Host) []string {
	return list.Map(all, func(h *Host) string { return h.Name })
}

// Join lists the hosts' names for a message.
func Join(all []*Host) string { return strings.Join(Names(all), ", ") }

// VMs returns what Azure says of the hosts.
func VMs(all []*Host) []azure.Host { return list.Map(all, (*Host).Azure) }
