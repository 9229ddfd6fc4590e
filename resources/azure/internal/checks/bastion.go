package checks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/bastion"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checkBastion judges the way in through a bastion, and the way out of the private machines behind it.
func checkBastion(ctx context.Context, in *inspection) []preflight.Finding {
	b := in.plan.Cluster.Bastion()
	switch {
	case b == nil || !in.wants(preflight.CheckNetwork, preflight.CheckReferences):
		return nil
	case b.Existing:
		return append(checkExistingBastion(ctx, in, *b), checkWayOut(in)...)
	case in.plan.Network != nil && in.plan.Makes(arm.TypeBastion, b.Name):
		return checkNewBastion(ctx, in, *b)
	}
	return nil
}

func checkExistingBastion(ctx context.Context, in *inspection, b resources.Bastion) []preflight.Finding {
	bastions := &bastion.Client{API: in.api}
	id := bastions.ID(b)
	if slices.ContainsFunc(in.plan.Orphans, func(e *live.Existing) bool { return strings.EqualFold(e.ID, id) }) {
		return []preflight.Finding{{
			Check: preflight.CheckNetwork, Severity: preflight.Error, Machine: b.Label(), Key: "resource_group",
			Summary: b.Label() + " is this cluster's own, so --prune would delete the way in", Remedy: "give its address_prefix instead",
		}}
	}
	found, err := bastions.Read(ctx, id)
	if err != nil {
		f := plan.Unchecked(preflight.CheckNetwork, b.Label(), err)
		f.Machine = b.Label()
		if api.IsForbidden(err) { // every tunnel starts with that question
			f.Severity = preflight.Error
			f.Remedy = "get the role Reader on it"
		}
		return []preflight.Finding{f}
	}
	return preflight.JudgeBastion(b, found, in.reachableNetworks(ctx))
}

// peeredNetwork is the part of a network that says which others can reach it.
type peeredNetwork struct {
	VirtualNetworkPeerings []struct {
		Properties struct {
			RemoteVirtualNetwork      struct{ ID string }
			PeeringState              string
			AllowVirtualNetworkAccess bool
		}
	}
}

// reachableNetworks returns the ids of the cluster's network and of its peers once it is built, or nil if those are unknown.
func (in *inspection) reachableNetworks(ctx context.Context) []string {
	c := in.plan.Cluster
	n := c.Network
	group := cmp.Or(n.Group, c.Group)
	found, err := api.ReadProperties[peeredNetwork](ctx, in.api, group, arm.TypeNetwork, n.Name)
	if err != nil {
		return nil
	}
	open := map[string]bool{strings.ToLower(in.api.ResourceID(group, arm.TypeNetwork, n.Name)): true}
	for _, peering := range api.Value(found).VirtualNetworkPeerings {
		p := peering.Properties
		open[strings.ToLower(p.RemoteVirtualNetwork.ID)] = p.AllowVirtualNetworkAccess && strings.EqualFold(p.PeeringState, "Connected")
	}
	for _, p := range n.Peerings {
		open[strings.ToLower(in.api.ResourceID(cmp.Or(p.Group, c.Group), arm.TypeNetwork, p.Network))] = p.Local.AllowAccess && p.Remote.AllowAccess
	}
	maps.DeleteFunc(open, func(_ string, isOpen bool) bool { return !isOpen })
	return slices.Sorted(maps.Keys(open))
}

func checkNewBastion(ctx context.Context, in *inspection, b resources.Bastion) []preflight.Finding {
	n := in.plan.Cluster.Network
	subnet := api.Value(plan.FindSubnet(*in.plan.Network, resources.BastionSubnet))
	ranges := append(slices.Clone(subnet.AddressPrefixes), subnet.AddressPrefix)
	if !in.plan.NetworkIsForeign() {
		ranges = list.Map(n.Subnets, func(s resources.Subnet) arm.String { return arm.Text(s.AddressPrefix) })
	}
	use, _ := api.ReadProperties[live.NetworkUse](ctx, in.api, in.plan.Cluster.Group, arm.TypeNetwork, n.Name) // it has just been read
	var other string
	for _, subnet := range api.Value(use).Subnets {
		for _, address := range subnet.Properties.IPConfigurations {
			h, _ := api.HolderIn(address.ID)
			leaves := strings.EqualFold(h.Group, in.plan.Cluster.Group) && slices.Contains(in.plan.Orphans, in.survey.Find(h.ResourceType, h.Name))
			if strings.EqualFold(h.ResourceType, arm.TypeBastion) && !leaves {
				other = h.String()
			}
		}
	}
	return preflight.JudgeBastionSubnet(b, n.Name, parseRanges(ranges), other)
}

// checkWayOut warns of new private hosts that could download nothing, since an existing network gets no NAT gateway.
func checkWayOut(in *inspection) (findings []preflight.Finding) {
	if !in.plan.Cluster.Network.Existing || in.plan.Network == nil {
		return nil
	}
	for _, m := range in.plan.Cluster.Machines {
		grows := slices.ContainsFunc(in.plan.Demands, func(d preflight.Demand) bool { return d.Machine == m.Name && d.Count > 0 })
		if grows && !m.PublicIP && plan.Closed(api.Value(plan.FindSubnet(*in.plan.Network, m.Subnet))) {
			findings = append(findings, preflight.Finding{
				Check: preflight.CheckNetwork, Severity: preflight.Warning, Machine: m.Name, Key: "subnet",
				Summary: "subnet " + m.Subnet + " gives " + m.Name + " no way out to the internet, and a bastion is only a way in",
				Remedy:  "have the network's owner attach a NAT gateway or a route to a firewall, or use an image that needs no downloads",
			})
		}
	}
	return findings
}
