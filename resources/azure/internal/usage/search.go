package usage

import (
	"context"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// Search finds who else uses some of a group's resources.
type Search struct {
	Survey *live.Survey
	Client *Client
	// Servers names the VMs that serve files.
	Servers []string
	// OutsidersOnly leaves out the users that are in the same group.
	OutsidersOnly bool
}

func (u Search) counts(group string) bool {
	return !u.OutsidersOnly || !strings.EqualFold(group, u.Survey.Cluster.Group)
}

// IsData counts a VM that serves files as well.
func (u Search) IsData(e *live.Existing) bool {
	return e.HoldsData() || e.Is(arm.TypeVM) && api.ContainsFold(u.Servers, e.Name)
}

// Tenant names something of somebody else's in one of the cluster's networks, or nothing.
func (u Search) Tenant(ctx context.Context) (string, error) {
	for _, e := range u.Survey.All() {
		if !e.Is(arm.TypeNetwork) || !u.Survey.Owns(e) {
			continue
		}
		tenants, err := u.Client.tenantsOf(ctx, u.Survey, e)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(tenants, func(h api.Holder) bool { return u.counts(h.Group) }); i >= 0 {
			return tenants[i].String(), nil
		}
	}
	return "", nil
}

// MarkData sets usedBy on each candidate that another cluster records using. With a
// tenant in the cluster's network, which may have mounted anything, it does so on all data.
func (u Search) MarkData(ctx context.Context, candidates []*live.Existing, tenant string) error {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(e *live.Existing) bool { return !e.HoldsData() && !e.Is(arm.TypeVM, arm.TypeBastion) })
	if len(candidates) == 0 {
		return nil
	}
	uses, err := u.Client.readUses(ctx, u.Survey.Cluster)
	if err != nil && !api.IsForbidden(err) {
		return err
	}
	uses = slices.DeleteFunc(uses, func(use recordedUse) bool { return !u.counts(use.group) })
	for _, e := range candidates {
		e.UsedBy, err = u.recordedUser(ctx, e, uses)
		if err != nil {
			return err
		}
		if e.UsedBy == "" && tenant != "" && u.IsData(e) {
			e.UsedBy = "what else is in the network, such as " + tenant
		}
	}
	return nil
}

func (u Search) recordedUser(ctx context.Context, e *live.Existing, uses []recordedUse) (string, error) {
	if len(uses) == 0 {
		return "", nil
	}
	words, err := u.Client.wordsOf(ctx, u.Survey, e)
	if err != nil {
		return "", err
	}
	for _, use := range uses {
		if !slices.Contains(words, use.word) {
			continue
		}
		if user, err := u.Client.userOf(ctx, use); user != "" || err != nil {
			return user, err
		}
	}
	return "", nil
}

// tenantsOf returns what has an address in one of the cluster's networks, and is not the cluster's.
func (c *Client) tenantsOf(ctx context.Context, s *live.Survey, network *live.Existing) ([]api.Holder, error) {
	use, err := api.ReadProperties[live.NetworkUse](ctx, c.API, s.Cluster.Group, arm.TypeNetwork, network.Name)
	var tenants []api.Holder
	for _, subnet := range api.Value(use).Subnets {
		if len(subnet.Properties.Delegations) > 0 {
			continue // its interfaces are a service's, and do not say for whom
		}
		for _, address := range subnet.Properties.IPConfigurations {
			if h, ok := api.HolderIn(address.ID); ok && !slices.Contains(tenants, h) && c.isTenant(s, h, subnet.ID) {
				tenants = append(tenants, h)
			}
		}
	}
	return tenants, err
}

func (c *Client) isTenant(s *live.Survey, h api.Holder, subnet string) bool {
	ownSubscription := strings.EqualFold(h.Subscription, c.API.Subscription)
	if ownSubscription && strings.EqualFold(h.Group, s.Cluster.Group) {
		e := s.Find(h.ResourceType, h.Name)
		return e != nil && !s.Owns(e) // the address of one that is gone only lingers
	}
	// A pool's nodes are a scale set of its service's, whose id does not name the pool.
	ofService := strings.EqualFold(h.ResourceType, arm.TypeScaleSet) && (!ownSubscription || api.HasPrefixFold(h.Group, "AzureBatch-"))
	return !ofService || !hasOnlyOwnPools(s, subnet)
}

func hasOnlyOwnPools(s *live.Survey, subnet string) bool {
	pools := list.Filter(s.All(), func(e *live.Existing) bool { return strings.EqualFold(e.Subnet, subnet) })
	return len(pools) > 0 && !slices.ContainsFunc(pools, func(e *live.Existing) bool { return !s.Owns(e) })
}
