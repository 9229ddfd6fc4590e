package state

import (
	"slices"
	"strconv"
	"time"

	"azrig/resources/rehearsal/internal/arm"
)

// Power is the condition that a machine's node is meant to be in.
type Power string

// The conditions of a node, as Azure names the first three.
const (
	PowerOn          Power = "running"
	PowerStopped     Power = "stopped"
	PowerDeallocated Power = "deallocated"
	PowerDeleted     Power = "deleted"
)

// Machine is a VM, a scale set instance or the stand-in for an existing host.
type Machine struct {
	// ID is the vmId, and the node's id.
	ID string `json:"id"`
	// Owner is the id of the VM or scale set. A host has Cluster instead.
	Owner    string `json:"owner,omitempty"`
	Instance string `json:"instance,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	// Endpoint is a host's "address:port".
	Endpoint string `json:"endpoint,omitempty"`

	Name string `json:"name"`
	Attachment
	Profile

	Power Power `json:"power"`
	// Revision grows with each change that the node must follow.
	Revision int `json:"revision"`
	// Stale means that the node must restart to follow the last change.
	Stale       bool       `json:"stale,omitempty"`
	Status      string     `json:"status"`
	Failure     *arm.Error `json:"failure,omitempty"`
	Changed     time.Time  `json:"changed"`
	Generalized bool       `json:"generalized,omitempty"`
	// Deallocations counts the times that the machine has lost its temporary disk.
	Deallocations int `json:"deallocations,omitempty"`

	// Token is what the machine's node signs in with, while it has an identity.
	Token string `json:"token,omitempty"`

	GPULost  bool `json:"gpu_lost,omitempty"`
	IBDown   bool `json:"ib_down,omitempty"`
	SlowLink bool `json:"slow_link,omitempty"`
	// GPUStuck lasts until a restart, and StuckBy is the session whose fault last set it.
	GPUStuck bool   `json:"gpu_stuck,omitempty"`
	StuckBy  string `json:"stuck_by,omitempty"`
	// SilencedBy is the session whose no-ssh fault is on the machine.
	SilencedBy string `json:"silenced_by,omitempty"`
}

// ResourceID returns the id of the VM or the scale set instance.
func (m *Machine) ResourceID() string {
	if m.Instance != "" {
		return m.Owner + "/virtualMachines/" + m.Instance
	}
	return m.Owner
}

// ResourceName returns the name of the VM or the scale set instance.
func (m *Machine) ResourceName() string {
	if m.Instance != "" {
		return arm.LastSegment(m.Owner) + "_" + m.Instance
	}
	return arm.LastSegment(m.Owner)
}

// Names are the targets of a fault that mean the machine.
func (m *Machine) Names() []string {
	names := []string{"", m.Name, arm.LastSegment(m.Owner), m.ResourceName(), m.Size}
	if len(m.Zones) > 0 {
		number, _ := strconv.Atoi(m.Instance) // a VM has none, and one zone
		names = append(names, "zone:"+m.Zones[number%len(m.Zones)])
	}
	if m.Spot {
		names = append(names, "priority:spot")
	}
	return names
}

// MachinesOf returns a VM's machine, or a scale set's in instance order.
func (s *State) MachinesOf(r *Resource) []*Machine {
	machines := Matching(s.Machines, func(m *Machine) bool { return m.Owner == r.ID })
	slices.SortFunc(machines, func(a, b *Machine) int { return arm.CompareNumbers(a.Instance, b.Instance) })
	return machines
}

// Direct sets the power that a machine is meant to have, and gives the task the
// work of getting it there.
func (t *Task) Direct(m *Machine, to Power, status string) {
	if to == PowerDeallocated {
		m.Deallocations++
	}
	m.GPUStuck = m.GPUStuck && to == PowerOn
	m.Power = to
	m.Status = status
	m.Failure = nil
	m.Changed = time.Now().UTC()
	m.Revision++
	t.Machines = append(t.Machines, m.ID)
}

// Fail marks the machine as failed, which deallocates it.
func (m *Machine) Fail(why *arm.Error) {
	m.Status = arm.Failed
	m.Failure = why
	m.Changed = time.Now().UTC()
	if m.Power != PowerDeleted {
		m.Power = PowerDeallocated
	}
}

// Image is what a machine boots.
type Image struct {
	// Stored is the id of a captured image among the nodes, or empty.
	Stored string `json:"stored,omitempty"`
	// Rootfs is what a captured image of a full node was first made from.
	Rootfs       string `json:"rootfs,omitempty"`
	Distribution string `json:"distribution,omitempty"`
	Windows      bool   `json:"windows,omitempty"`
	Version      string `json:"version,omitempty"`
	// Generation and Architecture are empty when they are unknown.
	Generation   string `json:"generation,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	// Security is empty if the image cannot boot with Trusted Launch.
	Security string `json:"security,omitempty"`
	Plan     *Plan  `json:"plan,omitempty"`
	// LUNs are those of the data disks that were captured with it.
	LUNs []int `json:"luns,omitempty"`
	// Assumed marks what descends from a marketplace image that is not known.
	Assumed bool `json:"assumed,omitempty"`
}

// Plan is a marketplace purchase plan, in lower case.
type Plan struct {
	Publisher string `json:"publisher"`
	Product   string `json:"product"`
	Name      string `json:"name"`
}

// Profile is what a VM and a scale set both say about their machines.
type Profile struct {
	Size             string   `json:"size,omitempty"`
	Image            Image    `json:"image,omitzero"`
	AdminUser        string   `json:"admin_user"`
	Keys             []string `json:"keys,omitempty"`
	SSHPort          int      `json:"ssh_port,omitempty"`
	Rootfs           string   `json:"rootfs,omitempty"`
	Spot             bool     `json:"spot,omitempty"`
	DeleteOnEviction bool     `json:"delete_on_eviction,omitempty"`
	Ephemeral        bool     `json:"ephemeral,omitempty"`
	TrustedLaunch    bool     `json:"trusted_launch,omitempty"`
	BootDiagnostics  bool     `json:"boot_diagnostics,omitempty"`

	DataDisks []DataDisk `json:"data_disks,omitempty"`
	// Zones are taken in turn by a scale set's instances.
	Zones []string `json:"zones,omitempty"`
}

// DataDisk is a managed disk of a machine.
type DataDisk struct {
	LUN int `json:"lun"`
	GB  int `json:"gb"`
}
