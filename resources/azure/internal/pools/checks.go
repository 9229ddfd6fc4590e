package pools

import (
	"context"
	"slices"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// poolOffers returns the region's sizes that a service takes. What restricts
// the subscription's own machines does not restrict a service's.
func (c *Services) poolOffers(ctx context.Context, k service, location string) ([]preflight.Offer, error) {
	title := k.describe().title
	names, err := k.sizes(ctx, azure.CanonicalRegion(location))
	if err != nil {
		return nil, api.Explain(err, "sizes", title)
	}
	offers, err := c.sizes.ListOffers(ctx, location)
	for _, name := range names {
		if _, listed := (preflight.Facts{Sizes: offers}).Offer(name); !listed {
			offer, _ := preflight.NewOffer(name)
			offers = append(offers, offer)
		}
	}
	for i := range offers {
		offers[i].Restriction = ""
		offers[i].Zones = nil
	}
	return slices.DeleteFunc(offers, func(o preflight.Offer) bool { return !api.ContainsFold(names, o.Name) }), err
}

// PoolSizes is [sizes.Client.Sizes] for a machine that has a [resources.Pool], whose
// service has sizes and quota of its own.
func (c *Services) PoolSizes(ctx context.Context, cluster resources.Cluster, m resources.Machine) ([]azure.Size, error) {
	k := c.serviceOf(m)
	offers, err := c.poolOffers(ctx, k, cluster.Location)
	if err != nil {
		return nil, err
	}
	s, _, err := c.findPool(ctx, cluster, m)
	var quotas []preflight.Quota
	if err == nil {
		quotas, err = k.quotas(ctx, s, m.Pool.Parent)
	}
	if err != nil && !api.IsForbidden(err) {
		return nil, err
	}
	return sizes.WithRoom(offers, quotas), nil
}

// Judge judges the pools that get new nodes, together where they share a parent.
func (c *Services) Judge(ctx context.Context, p *plan.Plan) (findings []preflight.Finding) {
	rest := slices.DeleteFunc(slices.Clone(p.Cluster.Machines), func(m resources.Machine) bool {
		return !slices.ContainsFunc(p.ServiceDemands, func(d preflight.Demand) bool { return d.Machine == m.Name })
	})
	for len(rest) > 0 {
		first := rest[0]
		sibling := func(m resources.Machine) bool { return m.Kind == first.Kind && m.Pool.Parent == first.Pool.Parent }
		siblings := slices.DeleteFunc(slices.Clone(rest), func(m resources.Machine) bool { return !sibling(m) })
		findings = append(findings, c.judgeSiblings(ctx, p, siblings)...)
		rest = slices.DeleteFunc(rest, sibling)
	}
	return findings
}

func (c *Services) judgeSiblings(ctx context.Context, p *plan.Plan, pools []resources.Machine) (findings []preflight.Finding) {
	k := c.serviceOf(pools[0])
	facts := preflight.Facts{Now: time.Now(), Images: map[string]preflight.Image{}}
	title := k.describe().title
	var err error
	facts.Sizes, err = c.poolOffers(ctx, k, p.Cluster.Location)
	if err != nil {
		facts.Sizes = nil
		findings = append(findings, plan.Unchecked(preflight.CheckSize, "the sizes of "+title, err))
	}
	facts.Quotas, err = k.quotas(ctx, p.Survey, pools[0].Pool.Parent)
	if err != nil {
		facts.Quotas = nil
		findings = append(findings, plan.Unchecked(preflight.CheckQuota, "the quota of "+title, err))
	}
	for _, m := range pools {
		image := p.Booted[m.Name].Traits
		image.Name = m.Image.String()
		facts.Images[m.Name] = image
	}
	for _, d := range p.ServiceDemands {
		if slices.ContainsFunc(pools, func(m resources.Machine) bool { return m.Name == d.Machine }) {
			facts.Demands = append(facts.Demands, d)
		}
	}
	return append(findings, preflight.Judge(resources.Cluster{Location: title + " in " + p.Cluster.Location, Machines: pools}, facts)...)
}

// VaultNames returns those of new workspaces' vaults. They are made from the group
// and the workspace, so only a vault that was deleted and not purged has one.
func (c *Services) VaultNames(p *plan.Plan) (names []api.UniqueName) {
	for _, r := range p.Writes {
		if r.Type != arm.TypeVault || p.Existing(r) != nil {
			continue
		}
		workspace := p.ByID[r.PartOf].Name.String()
		i := slices.IndexFunc(p.Cluster.Machines, func(m resources.Machine) bool { return m.Kind == resources.MLCompute && m.Pool.Parent == workspace })
		remedy := "Azure keeps the name of a deleted workspace's vault; run az keyvault purge --name " + r.Name.String() +
			" and purge the workspace under Recently deleted in the portal, or give the workspace another name"
		if i >= 0 {
			names = append(names, api.UniqueName{What: "vault name", Name: r.Name.String(), Machine: p.Cluster.Machines[i].Name, Key: "workspace", Remedy: remedy, IsFree: c.api.VaultNameIsFree})
		}
	}
	return names
}

// AccountNames returns the name of the Batch account that a machine needs, if that is to be made.
func (c *Services) AccountNames(p *plan.Plan, m resources.Machine) []api.UniqueName {
	if m.Kind != resources.BatchPool || !p.Makes(arm.TypeBatchAccount, m.Pool.Parent) {
		return nil
	}
	return []api.UniqueName{{What: "Batch account name", Name: m.Pool.Parent, Machine: m.Name, Key: "account", Remedy: api.ChooseAnother, IsFree: c.batch.nameIsFree}}
}
