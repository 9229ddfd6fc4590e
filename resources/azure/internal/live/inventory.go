package live

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Inventory lists the cluster's group and hosts. A missing group gives an
// empty inventory; a refusal or a timeout never does.
func (c *Reader) Inventory(ctx context.Context, cluster resources.Cluster) (azure.Inventory, error) {
	s, err := c.Survey(ctx, cluster)
	if err != nil {
		return azure.Inventory{}, err
	}
	s.MarkKept()
	inventory := azure.Inventory{GroupExists: s.Group != nil, Holds: s.holds(c.Kinds), Notes: s.notes(c.Kinds)}
	inventory.Expires = tag.Set(api.Value(s.Group).Tags).Expiry(cluster.Name)
	for _, e := range s.All() {
		inventory.Resources = append(inventory.Resources, s.Resource(e))
	}
	inventory.Hosts, err = c.hostsOf(ctx, s, cluster.Machines)
	if err != nil {
		return azure.Inventory{}, err
	}
	inventory.OnDemand, err = c.hostsOf(ctx, s, cluster.OnDemand)
	return inventory, err
}

func (s *Survey) notes(kinds map[resources.Kind]Kind) []azure.Note {
	var notes []azure.Note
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
func (c *Reader) hostsOf(ctx context.Context, s *Survey, machines []resources.Machine) (all []azure.Host, err error) {
	members := list.Map(machines, func(m resources.Machine) []*Existing { return s.Members(c.Kinds[m.Kind], m) })
	ofKind := map[resources.Kind][]*Existing{}
	for i, m := range machines {
		ofKind[m.Kind] = append(ofKind[m.Kind], members[i]...)
	}
	hosts := map[resources.Kind]map[*Existing][]azure.Host{}
	for kind := range ofKind {
		hosts[kind], err = c.Kinds[kind].Hosts(ctx, s, ofKind[kind])
		if err != nil {
			return nil, err
		}
	}
	for i, m := range machines {
		for _, e := range members[i] {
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
	return slices.ContainsFunc(inventory.Hosts, func(h azure.Host) bool { return strings.EqualFold(h.Name, name) }), err
}
