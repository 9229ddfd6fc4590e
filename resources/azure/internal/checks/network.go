package checks

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// checkSubnets judges each machine, NetApp account and Lustre file system against its subnet.
func checkSubnets(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	if in.plan.Cluster.Network == nil || !in.wants(preflight.CheckNetwork) {
		return nil
	}
	subnets := map[string]*preflight.Subnet{}
	for _, m := range slices.Concat(in.plan.Cluster.Machines, in.partitions()) {
		if m.Subnet == "" {
			continue
		}
		name := strings.ToLower(m.Subnet)
		if subnets[name] == nil {
			subnet, err := in.plannedSubnet(ctx, m.Subnet)
			if err != nil {
				findings = append(findings, plan.Unchecked(preflight.CheckNetwork, "the routes of subnet "+m.Subnet, err))
			}
			subnets[name] = &subnet
		}
		for _, f := range in.judgeInSubnet(m, subnets[name]) {
			if !slices.ContainsFunc(findings, func(other preflight.Finding) bool { return other.Summary == f.Summary }) {
				findings = append(findings, f)
			}
		}
	}
	return slices.Concat(findings, checkDelegations(in), checkLustre(ctx, in))
}

// judgeInSubnet also takes the machine's new addresses from those that are free.
func (in *inspection) judgeInSubnet(m resources.Machine, subnet *preflight.Subnet) []preflight.Finding {
	var added int
	for _, d := range slices.Concat(in.plan.Demands, in.plan.ServiceDemands) {
		if d.Machine == m.Name {
			added += d.Count
		}
	}
	findings := preflight.JudgeRoutes(m, *subnet, m.Count > 0 && slices.Contains(in.Entrances, m.Name), added > 0)
	if added > 0 {
		findings = append(findings, preflight.JudgeSubnet(m, *subnet, added)...)
	}
	if subnet.Free >= 0 {
		subnet.Free = max(subnet.Free-added, 0)
	}
	return findings
}

// plannedSubnet lays the config's routes over those that the subnet has. Its
// room is judged only in a network that the config does not size itself.
func (in *inspection) plannedSubnet(ctx context.Context, name string) (subnet preflight.Subnet, err error) {
	subnet = preflight.Subnet{Name: name, Free: -1}
	actual := api.Value(plan.FindSubnet(api.Value(in.plan.Network), name))
	if in.plan.NetworkIsForeign() {
		subnet.Delegation = delegationOf(actual)
		subnet.Free = in.freeAddresses(ctx, name, actual)
	}
	if actual.RouteTable != nil {
		subnet.Routes, err = in.readRoutes(ctx, actual.RouteTable.ID.String())
	}
	if in.plan.Cluster.Network.Existing {
		return subnet, err
	}
	for _, route := range in.plan.Cluster.Network.Routes {
		if strings.EqualFold(route.Subnet, name) {
			subnet.Routes = slices.Insert(subnet.Routes, 0, preflight.Route{Prefix: route.AddressPrefix, NextHopType: "VirtualAppliance", NextHop: route.NextHop})
		}
	}
	return subnet, err
}

func (in *inspection) readRoutes(ctx context.Context, tableID string) ([]preflight.Route, error) {
	id, err := sdkarm.ParseResourceID(tableID)
	if err != nil {
		return nil, err
	}
	table, err := api.ReadProperties[arm.RouteTable](ctx, in.api, id.ResourceGroupName, arm.TypeRouteTable, id.Name)
	return list.Map(api.Value(table).Routes, func(r arm.Named[arm.Route]) preflight.Route {
		return preflight.Route{Prefix: r.Properties.AddressPrefix.String(), NextHopType: r.Properties.NextHopType.String(), NextHop: r.Properties.NextHop.String()}
	}), err
}

// freeAddresses returns the most that a subnet can have left, or -1. It asks
// nothing of Azure for a build that adds no host.
func (in *inspection) freeAddresses(ctx context.Context, name string, actual arm.Subnet) int {
	ranges := parseRanges(append(slices.Clone(actual.AddressPrefixes), actual.AddressPrefix))
	if len(ranges) == 0 || len(in.plan.Demands)+len(in.plan.ServiceDemands) == 0 {
		return -1
	}
	n := in.plan.Cluster.Network
	use, _ := api.ReadProperties[live.SubnetUse](ctx, in.api, cmp.Or(n.Group, in.plan.Cluster.Group), arm.TypeSubnet, n.Name+"/"+name) // its size alone is still a limit
	return max(addressesIn(ranges)-len(api.Value(use).IPConfigurations), 0)
}

// addressesIn leaves out those that Azure keeps.
func addressesIn(ranges []netip.Prefix) (count int) {
	const reserved = 5
	for _, r := range ranges {
		count += 1<<min(32-r.Bits(), 24) - reserved
	}
	return count
}

// parseRanges keeps the IPv4 ones.
func parseRanges(texts []arm.String) (ranges []netip.Prefix) {
	for _, text := range texts {
		if r, err := netip.ParsePrefix(text.String()); err == nil && r.Addr().Is4() {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func delegationOf(s arm.Subnet) string {
	if len(s.Delegations) == 0 {
		return ""
	}
	return s.Delegations[0].Properties.ServiceName.String()
}

// checkDelegations requires of a network that azrig may not write a subnet for NetApp's volumes.
func checkDelegations(in *inspection) (findings []preflight.Finding) {
	const service = "Microsoft.NetApp/volumes"
	for _, account := range in.plan.Cluster.NetAppAccounts {
		hasVolumes := slices.ContainsFunc(account.Pools, func(p resources.NetAppPool) bool { return len(p.Volumes) > 0 })
		if hasVolumes && in.plan.NetworkIsForeign() && !strings.EqualFold(delegationOf(api.Value(plan.FindSubnet(*in.plan.Network, account.Subnet))), service) {
			findings = append(findings, preflight.Finding{
				Check: preflight.CheckNetwork, Severity: preflight.Error, Machine: account.Name, Key: "subnet",
				Summary: "network " + in.plan.Cluster.Network.Name + " has no subnet " + account.Subnet + " that is delegated to " + service,
				Remedy:  "name one that is, or have the network's owner delegate it",
			})
		}
	}
	return findings
}

// checkWayIn refuses private machines that have no jump host, in a network that nothing else leads to.
func checkWayIn(_ context.Context, in *inspection) (findings []preflight.Finding) {
	n := in.plan.Cluster.Network
	if n == nil || n.Existing || in.plan.NetworkIsForeign() || n.Gateway != nil || len(n.Peerings) > 0 {
		return nil
	}
	peered := len(armjson.Items(in.plan.Definitions[in.survey.Find(arm.TypeNetwork, n.Name)], "properties.virtualNetworkPeerings")) > 0
	if peered || plan.FindSubnet(api.Value(in.plan.Network), "GatewaySubnet") != nil {
		return nil
	}
	for _, name := range in.Jumpless {
		findings = append(findings, preflight.Finding{
			Check: preflight.CheckNetwork, Severity: preflight.Error, Machine: name, Key: "public_ip",
			Summary: "azrig could not reach " + name + ", which has no public address, jump host, peering or VPN gateway",
			Remedy:  "give it a public address, or add a jump host; a VM that is captured or has a password cannot be one",
		})
	}
	return findings
}

// checkPeers reads the other networks, if any peering is to be written.
func checkPeers(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	due := slices.ContainsFunc(in.plan.Writes, func(r arm.Resource) bool { return r.Type == arm.TypePeering })
	if !due || !in.wants(preflight.CheckNetwork, preflight.CheckReferences) {
		return nil
	}
	var peers []preflight.Peer
	for _, peering := range in.plan.Cluster.Network.Peerings {
		peering.Group = cmp.Or(peering.Group, in.plan.Cluster.Group)
		actual, err := api.ReadProperties[live.NetworkUse](ctx, in.api, peering.Group, arm.TypeNetwork, peering.Network)
		if err != nil {
			findings = append(findings, plan.Unchecked(preflight.CheckNetwork, "network "+peering.Network, err))
			continue
		}
		peer := preflight.Peer{Peering: peering, Exists: actual != nil, Ranges: parseRanges(api.Value(actual).AddressSpace.AddressPrefixes)}
		for _, subnet := range api.Value(actual).Subnets {
			// An Azure Route Server serves as a gateway too.
			peer.HasGateway = peer.HasGateway || api.ContainsFold([]string{"GatewaySubnet", "RouteServerSubnet"}, subnet.Name)
		}
		peers = append(peers, peer)
	}
	hasGateway := in.plan.Cluster.Network.Gateway != nil || plan.FindSubnet(api.Value(in.plan.Network), "GatewaySubnet") != nil
	return append(findings, preflight.JudgePeers(*in.plan.Cluster.Network, hasGateway, peers)...)
}
