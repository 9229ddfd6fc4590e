package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// readNetwork reads the cluster's network, unless it is yet to be made.
func readNetwork(ctx context.Context, p *Plan) error {
	n := p.Cluster.Network
	if n == nil || (p.Survey.Group == nil && !n.Existing) {
		return nil
	}
	group := cmp.Or(n.Group, p.Cluster.Group)
	answer, err := p.api.Networks.Get(ctx, group, n.Name, nil)
	switch {
	case api.IsNotFound(err) && n.Existing:
		p.Problem(preflight.CheckChanges, "", "", "create it first, or let this config make its own", "there is no network %s in group %s", n.Name, group)
		return nil
	case api.IsNotFound(err):
		delete(p.Survey.Found, api.Key(arm.TypeNetwork, n.Name))
		return nil
	case n.Existing && api.HasCode(err, "AuthorizationFailed"):
		return nil // joining a subnet takes no right to read its network
	case err != nil:
		return api.Explain(err, arm.TypeNetwork, n.Name)
	}
	if at := api.Value(answer.Location); at != "" && !azure.SameRegion(at, p.Cluster.Location) {
		p.Problem(preflight.CheckChanges, "", "location", "build the cluster there, or use another network or group", "network %s is in %s, not %s", n.Name, at, p.Cluster.Location)
	}
	if !n.Existing {
		p.Survey.Found[api.Key(arm.TypeNetwork, n.Name)] = &live.Existing{
			ID: api.Value(answer.ID), Type: arm.TypeNetwork, Name: n.Name, Tags: answer.Tags,
			Provisioning: string(api.Value(api.Value(answer.Properties).ProvisioningState)),
		}
	}
	p.Network, err = api.Convert[arm.Network](answer.Properties)
	return api.Explain(err, arm.TypeNetwork, n.Name)
}

// FindSubnet returns nil if the network has none of that name.
func FindSubnet(n arm.Network, name string) *arm.Subnet {
	for i, s := range n.Subnets {
		if strings.EqualFold(s.Name.String(), name) {
			return &n.Subnets[i].Properties
		}
	}
	return nil
}

// checkForeignNetwork requires a network that is somebody else's to have what the machines need.
func checkForeignNetwork(p *Plan) {
	if !p.NetworkIsForeign() {
		return
	}
	name := p.Cluster.Network.Name
	names := list.Map(p.Network.Subnets, func(s arm.Named[arm.Subnet]) string { return s.Name.String() })
	for _, m := range p.Cluster.Machines {
		if m.Subnet != "" && !api.ContainsFold(names, m.Subnet) {
			p.Problem(preflight.CheckChanges, m.Name, "subnet", "use one of those, or have the network's owner add it",
				"network %s, which is not this cluster's to change, has no subnet %s for %s; it has %s", name, m.Subnet, m.Name, azure.ListOf(names))
		}
	}
	for _, r := range p.Declared {
		wanted, _ := r.Properties.(arm.Network)
		for _, s := range wanted.Subnets {
			if s.Properties.NATGateway != nil && Closed(api.Value(FindSubnet(*p.Network, s.Name.String()))) {
				p.Problem(preflight.CheckChanges, "", "", "give this cluster's network another name, attach a NAT gateway, or pass --no-vnet to do without",
					"network %s is not this cluster's to change, and its subnet %s gives hosts without a public address no way out to the internet", name, s.Name)
			}
		}
	}
}

// Closed is true of a subnet from which private hosts could download nothing.
func Closed(s arm.Subnet) bool {
	return s.DefaultOutboundAccess != nil && !*s.DefaultOutboundAccess && s.NATGateway == nil && s.RouteTable == nil
}

// altersForeignNetwork records a problem if writing r would, or would have no effect without.
func altersForeignNetwork(p *Plan, r arm.Resource) bool {
	if !slices.Contains([]string{arm.TypePeering, arm.TypeRouteTable, arm.TypeRoute}, r.Type) || !p.NetworkIsForeign() {
		return false
	}
	p.Problem(preflight.CheckChanges, "", "", "pass --adopt if the network is nobody's, have its owner add that, or pass --no-vnet to do without",
		"network %s is not this cluster's to change, and lacks %s as the config has it", p.Cluster.Network.Name, azure.Label(r.Type, r.Name.String()))
	return true
}
