package config

import (
	"fmt"
	"slices"
	"time"

	"azrig/resources"
)

// HostPartition is Slurm's partition for all the hosts that exist already. Any
// other node's has the name of its machine.
const HostPartition = "hosts"

// Partition is a set of VMs that Slurm makes and deletes as jobs come and go.
// Count is the most that there may be.
type Partition struct {
	resources.Machine
	// Minimum is how many are kept although idle.
	Minimum  int
	IdleTime time.Duration
}

// NodeNames returns the name of every node that there may be.
func (p Partition) NodeNames() []string {
	names := make([]string, p.Count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%04d", p.Name, i+1)
	}
	return names
}

// Node returns one of the nodes as a machine of its own, and false for a name
// that is none of them. Nodes take the zones in turn.
func (p Partition) Node(name string) (resources.Machine, bool) {
	i := slices.Index(p.NodeNames(), name)
	if i < 0 {
		return resources.Machine{}, false
	}
	return p.node(i, name), true
}

// Nodes returns each node that there may be as a machine of its own.
func (p Partition) Nodes() (nodes []resources.Machine) {
	for i, name := range p.NodeNames() {
		nodes = append(nodes, p.node(i, name))
	}
	return nodes
}

func (p Partition) node(i int, name string) resources.Machine {
	m := p.Machine
	m.Name = name
	m.Count = 1
	if len(m.Zones) > 0 {
		m.Zones = []string{m.Zones[i%len(m.Zones)]}
	}
	if m.DNSName != "" {
		m.DNSName += name[len(p.Name):]
	}
	return m
}
