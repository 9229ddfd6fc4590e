package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Clusters returns the subscription's, by group and name. It goes on after a group that cannot be read.
func (c *Reader) Clusters(ctx context.Context) ([]azure.Standing, error) {
	groups, err := c.groupsWithClusters(ctx)
	if err != nil {
		return nil, api.Explain(err, arm.TypeGroup, "*")
	}
	found := make([][]azure.Standing, len(groups))
	_, err = api.Each(groups, func(group string) (err error) {
		found[slices.Index(groups, group)], err = c.ClustersIn(ctx, group)
		return err
	})
	return slices.Concat(found...), err
}

// groupsWithClusters also goes by the groups' own tags, since the list of resources trails, and has no pools.
func (c *Reader) groupsWithClusters(ctx context.Context) ([]string, error) {
	pager := c.api.Resources.NewListPager(&armresources.ClientListOptions{Filter: new("tagName eq '" + arm.ClusterTag + "'")})
	tagged, err := api.Collect(ctx, pager, func(p armresources.ClientListResponse) []*armresources.GenericResourceExpanded { return p.Value })
	if err != nil {
		return nil, err
	}
	names := list.Map(tagged, func(r *armresources.GenericResourceExpanded) string { return GroupOf(api.Value(r.ID)) })
	groups, err := api.Collect(ctx, c.api.Groups.NewListPager(nil), func(p armresources.ResourceGroupsClientListResponse) []*armresources.ResourceGroup {
		return p.Value
	})
	for _, group := range groups {
		if slices.ContainsFunc(slices.Collect(maps.Keys(group.Tags)), tag.IsOwn) {
			names = append(names, api.Value(group.Name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(list.Map(names, strings.ToLower)))), err
}

// ClustersIn returns those that have a machine, a network or a store in one group.
func (c *Reader) ClustersIn(ctx context.Context, group string) ([]azure.Standing, error) {
	s, err := c.Survey(ctx, resources.Cluster{Group: group})
	if err != nil {
		return nil, err
	}
	owned := map[string][]*Existing{}
	for _, e := range s.All() {
		if e.Owner() != "" && (e.Has(arm.Main) || e.Is(arm.TypeBastion)) {
			owned[e.Owner()] = append(owned[e.Owner()], e)
		}
	}
	var all []azure.Standing
	for _, name := range slices.Sorted(maps.Keys(owned)) {
		found := azure.Standing{Cluster: resources.Cluster{Name: name, Group: api.Value(s.Group.Name)}, Expires: tag.Set(s.Group.Tags).Expiry(name)}
		for _, kind := range slices.Sorted(maps.Keys(c.Kinds)) {
			if err := addStanding(ctx, &found, s, c.Kinds[kind], owned[name]); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(owned[name], func(e *Existing) bool { return e.Is(arm.TypeBastion) }); i >= 0 {
			found.Network = &resources.Network{Bastion: &resources.Bastion{Name: owned[name][i].Name}}
			found.Location = cmp.Or(found.Location, owned[name][i].Location)
		}
		all = append(all, found)
	}
	return all, nil
}

// add takes in the cluster's machines of one kind.
func addStanding(ctx context.Context, c *azure.Standing, s *Survey, k Kind, owned []*Existing) error {
	members := slices.DeleteFunc(slices.Clone(owned), func(e *Existing) bool { return !e.Is(k.Type()) })
	hosts, err := k.Hosts(ctx, s, members)
	for _, e := range members {
		if len(hosts[e]) == 0 {
			continue
		}
		first := hosts[e][0]
		c.Location = cmp.Or(c.Location, e.Location, api.Value(e.Parent).Location)
		if first.Node == nil || !e.Spot { // a pool does not say which of its nodes are spot machines
			c.Machines = append(c.Machines, resources.Machine{Name: e.Name, Size: first.Size, Spot: e.Spot, Windows: first.Windows})
		}
		for _, h := range hosts[e] {
			h.Machine = e.Name
			c.Hosts = append(c.Hosts, h)
		}
	}
	return err
}
