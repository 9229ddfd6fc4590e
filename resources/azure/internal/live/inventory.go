package live

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Inventory is what exists of a cluster.
type Inventory struct {
	GroupExists bool
	// Resources are all those in the group, sorted by type and name.
	Resources []Resource
	// Hosts are those of the config's machines, in machine order and then
	// instance order. A machine with no cluster's tag counts; another cluster's does not.
	Hosts []Host
	// OnDemand are the hosts of the cluster's OnDemand machines.
	OnDemand []Host
	// Holds has, by name, the scale sets whose count is not the config's.
	Holds map[string]Hold
	// Notes are those of the config's machines and NetApp accounts. Each VM of a machine has its own.
	Notes []tag.Note
	// Expires is zero if the cluster never does.
	Expires time.Time
}

// Resource is something in a resource group.
type Resource struct {
	ID, Type, Name string
	// Owned is set if it is tagged as this cluster's.
	Owned bool
	// Reason says why a destroy leaves it all the same.
	Reason string
	// Keep is set if it has keep = true, or is needed by what has.
	Keep bool
}

// Inventory lists the cluster's group and hosts. A missing group gives an
// empty inventory; a refusal or a timeout never does.
func (c *Reader) Inventory(ctx context.Context, cluster resources.Cluster) (Inventory, error) {
	s, err := c.Survey(ctx, cluster)
	if err != nil {
		return Inventory{}, err
	}
	s.MarkKept()
	inventory := Inventory{GroupExists: s.Group != nil, Holds: s.holds(c.Kinds), Notes: s.notes(c.Kinds)}
	inventory.Expires = tag.Set(api.Value(s.Group).Tags).Expiry(cluster.Name)
	for _, e := range s.All() {
		inventory.Resources = append(inventory.Resources, s.Resource(e))
	}
	byMachine := make([][]Host, len(cluster.Machines))
	for name, k := range c.Kinds {
		if err := s.addHosts(ctx, name, k, byMachine); err != nil {
			return Inventory{}, err
		}
	}
	inventory.Hosts = slices.Concat(byMachine...)
	inventory.OnDemand, err = s.onDemandHosts(ctx, vmKind{c.api})
	return inventory, err
}

func (s *Survey) notes(kinds map[resources.Kind]Kind) []tag.Note {
	var notes []tag.Note
	for _, m := range s.Cluster.Machines {
		for _, e := range s.Members(kinds[m.Kind], m) {
			notes = append(notes, e.Tags.Notes(m.Name)...)
		}
	}
	for _, account := range s.Cluster.NetAppAccounts {
		if e := s.Find(arm.TypeNetAppAccount, account.Name); e != nil && s.Owns(e) {
			notes = append(notes, e.Tags.Notes(account.Name)...)
		}
	}
	return notes
}

// addHosts fills in the hosts of all the machines of one kind.
func (s *Survey) addHosts(ctx context.Context, name resources.Kind, k Kind, byMachine [][]Host) error {
	var members []*Existing
	machineOf := map[*Existing]int{}
	for i, m := range s.Cluster.Machines {
		if m.Kind == name {
			for _, e := range s.Members(k, m) {
				members = append(members, e)
				machineOf[e] = i
			}
		}
	}
	hosts, err := k.Hosts(ctx, s, members)
	for _, e := range members {
		i := machineOf[e]
		for _, h := range hosts[e] {
			h.Machine = s.Cluster.Machines[i].Name
			byMachine[i] = append(byMachine[i], h)
		}
	}
	return err
}

func (s *Survey) onDemandHosts(ctx context.Context, k Kind) ([]Host, error) {
	nodes := *s
	nodes.Cluster.Machines = s.Cluster.OnDemand
	hosts := make([][]Host, len(s.Cluster.OnDemand))
	if len(hosts) == 0 {
		return nil, nil
	}
	err := nodes.addHosts(ctx, resources.VM, k, hosts)
	return slices.Concat(hosts...), err
}

// Exists reports whether there is something of that name: all of a machine of
// the config, or else its network, any resource in its group, or a host. A
// refusal or a timeout is an error, and never counts as absence.
func (c *Reader) Exists(ctx context.Context, cluster resources.Cluster, name string) (bool, error) {
	s, err := c.Survey(ctx, cluster)
	if err != nil {
		return false, err
	}
	for _, m := range cluster.Machines {
		if k := c.Kinds[m.Kind]; strings.EqualFold(m.Name, name) {
			members := slices.DeleteFunc(s.Members(k, m), func(e *Existing) bool { return e.OtherType != "" })
			return len(members) == len(k.Names(m)), nil
		}
	}
	if n := cluster.Network; n != nil && strings.EqualFold(n.Name, name) {
		network, err := api.ReadProperties[struct{}](ctx, c.api, cmp.Or(n.Group, cluster.Group), arm.TypeNetwork, n.Name)
		return network != nil, err
	}
	if slices.ContainsFunc(s.All(), func(e *Existing) bool { return api.ContainsFold([]string{e.Name, path.Base(e.Name)}, name) }) {
		return true, nil
	}
	inventory, err := c.Inventory(ctx, cluster)
	return slices.ContainsFunc(inventory.Hosts, func(h Host) bool { return strings.EqualFold(h.Name, name) }), err
}
