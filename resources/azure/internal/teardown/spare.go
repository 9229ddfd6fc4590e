package teardown

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
)

// spare marks what a destroy must leave because others use it, and all that that
// needs. After an error all data is marked, so that the rest can still be deleted.
func (c *Remover) spare(ctx context.Context, s *live.Survey, o azure.DestroyOptions) error {
	s.BatchAccountsToo = o.BatchAccounts || o.WholeGroup
	search := usage.Search{Survey: s, Client: c.Usage, Servers: o.Servers, OutsidersOnly: o.WholeGroup}
	candidates := s.All()
	if !o.WholeGroup {
		candidates = s.Deletable(candidates)
	}
	if o.Used {
		candidates = nil
	}
	tenant, err := search.Tenant(ctx)
	if err == nil {
		err = search.MarkData(ctx, candidates, tenant)
	}
	if o.WholeGroup {
		return err
	}
	if err != nil {
		markUsed(slices.DeleteFunc(candidates, func(e *live.Existing) bool { return !search.IsData(e) }), "others, for all that could be read")
	}
	for _, e := range inUse(s) {
		if e.Is(arm.TypeVM, arm.TypeBastion) || e.Has(arm.InSubnet) || len(endpointsOf(s, e)) > 0 {
			user := azure.Label(e.Type, e.Name)
			markUsed(neededBy(s, e), user)
			tenant = cmp.Or(tenant, user)
		}
	}
	for _, e := range s.All() {
		if e.Kept != "" { // whoever is still in the network may be using it
			markUsed(endpointsOf(s, e), tenant)
		}
	}
	markUsed(s.Deletable(list.Filter(s.All(), s.IsNetworkPart)), tenant)
	return err
}

func markUsed(all []*live.Existing, user string) {
	for _, e := range all {
		if e.UsedBy == "" {
			e.UsedBy = user
		}
	}
}

func inUse(s *live.Survey) []*live.Existing {
	return list.Filter(s.All(), func(e *live.Existing) bool { return e.UsedBy != "" })
}

// endpointsOf returns the cluster's private endpoints that lead to a storage account.
func endpointsOf(s *live.Survey, account *live.Existing) []*live.Existing {
	if !account.Is(arm.TypeStorageAccount) {
		return nil
	}
	return s.Deletable(list.Filter(s.All(), func(e *live.Existing) bool {
		return e.Is(arm.TypeEndpoint) && api.HasPrefixFold(e.Name, account.Name+"_")
	}))
}

// neededBy returns what a volume, a private account, a bastion or a VM cannot be without, but for its network.
func neededBy(s *live.Survey, e *live.Existing) []*live.Existing {
	if e.Is(arm.TypeStorageAccount) {
		return endpointsOf(s, e)
	}
	if !e.Is(arm.TypeVM) {
		return s.Deletable(list.Filter(s.All(), func(parent *live.Existing) bool { return api.HasPrefixFold(e.ID, parent.ID+"/") }))
	}
	return s.NeededByVM(e)
}

// Spared returns the resources that [Remover.Destroy] would leave though they are
// the cluster's, each with its Reason. Without one, it adds the shares and containers
// that would go from an account that stays. It only reads.
func (c *Remover) Spared(ctx context.Context, cluster resources.Cluster, o azure.DestroyOptions) ([]azure.Resource, error) {
	s, err := c.Reader.Survey(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if _, err := c.markKept(ctx, s); err != nil {
		return nil, err
	}
	unread := c.spare(ctx, s, o) // which otherwise spares all data, and is reported by the destroy
	if o.WholeGroup {
		return nil, cmp.Or(unread, refuseKeptGroup(s), refuseUsedGroup(s))
	}
	all := list.Map(s.All(), func(e *live.Existing) azure.Resource { return kept(s, e) })
	return slices.DeleteFunc(all, func(r azure.Resource) bool { return r.Reason == "" && !arm.TypeOf(r.Type).Has(arm.Untagged) }), nil
}

// kept describes a resource that is left.
func kept(s *live.Survey, e *live.Existing) azure.Resource {
	r := s.Resource(e)
	if r.Owned || r.Keep || e.UsedBy != "" {
		r.Reason = s.ReasonToKeep(e)
	}
	return r
}

func refuseUsedGroup(s *live.Survey) error {
	used := inUse(s)
	if len(used) == 0 {
		return nil
	}
	return api.Refuse("destroy that first, or pass --delete-used to delete the data from under it",
		"%s in group %s is in use by %s", azure.Label(used[0].Type, used[0].Name), s.Cluster.Group, used[0].UsedBy)
}

// leftInUse is the error of a destroy that had to leave something.
func leftInUse(s *live.Survey) error {
	used := inUse(s)
	if len(used) == 0 {
		return nil
	}
	remedy := "destroy what uses them, and then this cluster again"
	if slices.ContainsFunc(used, func(e *live.Existing) bool { return e.HoldsData() || e.Is(arm.TypeVM) }) {
		remedy += ", or pass --delete-used to delete the data from under its users"
	}
	return fmt.Errorf("cluster %s is not wholly destroyed, since some of its resources are in use, and they are still billed; %s", s.Cluster.Name, remedy)
}
