package live

import (
	"cmp"
	"context"
	"fmt"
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
	inventory.Hosts, err = c.hostsOf(ctx, s, cluster.Machines)
	if err != nil {
		return Inventory{}, err
	}
	inventory.OnDemand, err = c.hostsOf(ctx, s, cluster.OnDemand)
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

// hostsOf returns the hosts of some machines, in their order. It reads those of one kind together.
func (c *Reader) hostsOf(ctx context.Context, s *Survey, machines []resources.Machine) (all []Host, err error) {
	members := map[resources.Kind][]*Existing{}
	for _, m := range machines {
		members[m.Kind] = append(members[m.Kind], s.Members(c.Kinds[m.Kind], m)...)
	}
	hosts := map[resources.Kind]map[*Existing][]Host{}
	for kind := range members {
		hosts[kind], err = c.Kinds[kind].Hosts(ctx, s, members[kind])
		if err != nil {
			return nil, err
		}
	}
	for _, m := range machines {
		for _, e := range s.Members(c.Kinds[m.Kind], m) {
			for _, h := range hosts[m.Kind][e] {
				h.Machine = m.Name
				all = append(all, h)
			}
		}
	}
	return all, nil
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

// Hold is a scale set's or pool's count where that was set outside the config. It is kept
// as a tag, and lapses when the configured count changes.
type Hold struct {
	Count int
	// Dropped is how many unhealthy hosts it leaves out.
	Dropped int
}

const holdFormat = "%d hosts, %d dropped, %d configured"

// Hold returns the count that a scale set is held at, if it is.
func (e *Existing) Hold(m resources.Machine) (h Hold, ok bool) {
	var configured int
	_, err := fmt.Sscanf(api.Value(e).Tags.Get(tag.Count), holdFormat, &h.Count, &h.Dropped, &configured)
	return h, err == nil && configured == m.Count
}

func (s *Survey) holds(kinds map[resources.Kind]Kind) (holds map[string]Hold) {
	for _, m := range s.Cluster.Machines {
		k := kinds[m.Kind]
		names := k.Names(m)
		if len(names) == 0 { // a vm without instances
			continue
		}
		if hold, ok := s.Find(k.Type(), names[0]).Hold(m); ok {
			if holds == nil {
				holds = map[string]Hold{}
			}
			holds[m.Name] = hold
		}
	}
	return holds
}

// Tag returns the hold as its tag has it, for a machine of a configured count.
func (h Hold) Tag(configured int) string {
	return fmt.Sprintf(holdFormat, h.Count, h.Dropped, configured)
}
