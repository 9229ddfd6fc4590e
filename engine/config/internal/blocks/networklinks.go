package blocks

import (
	"net/netip"
	"strings"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

const (
	gatewaySubnet = "GatewaySubnet"
	// longestGatewayPrefix is the smallest subnet that a VpnGw2 gateway fits in.
	longestGatewayPrefix = 27
)

// LinkKeys are the keys of a network that connect it to others.
func LinkKeys(o *tree.Object) []string {
	return []string{o.Either("peers", "peer"), "routes", "gateway"}
}

func (n *networkDraft) readLinks(o *tree.Object) {
	if o.IsSet("gateway") {
		n.Gateway = n.readGateway(o.Inner(o.Get("gateway"), "gateway"))
	}
	peers := naming.Space{}
	routes := naming.Space{}
	for _, entry := range o.Entries(o.Either("peers", "peer")) {
		peers.ClaimValid(n.Log, naming.Part, "peering name", entry.Key)
		n.Peerings = append(n.Peerings, n.readPeering(entry))
	}
	for _, entry := range o.Entries("routes") {
		routes.ClaimValid(n.Log, naming.Part, "route name", entry.Key)
		n.Routes = append(n.Routes, n.readRoute(entry))
	}
}

func (n *networkDraft) readPeering(entry tree.Member) resources.Peering {
	o := n.OpenEntry("Peering", entry)
	gateway := o
	if v := o.Get("gateway"); v != nil {
		gateway = o.Inner(v, "gateway")
		defer gateway.Finish()
	}
	peering := resources.Peering{
		Name:    entry.Key.Text,
		Group:   o.RequiredName("resource_group", naming.Group),
		Network: o.RequiredName("vnet_name", naming.Network),
		Local:   readPeeringHalf(o, gateway, "peer"),
		Remote:  readPeeringHalf(o, gateway, "vnet"),
	}
	if peering.Network != "" && strings.EqualFold(peering.Network, n.Name) && strings.EqualFold(peering.Group, n.Group) {
		n.Log.Errorf(o.ValueAt("vnet_name"), "Invalid peering", "A network cannot be peered with itself. Name the other one.")
	}
	if peering.Group != "" && peering.Network != "" && naming.Part.Matches(peering.Name) {
		n.checkPeering(peering, entry.Key.At)
	}
	o.Finish()
	return peering
}

// checkPeering judges a peering as a whole, and against those before it.
func (n *networkDraft) checkPeering(p resources.Peering, at source.Span) {
	refuse := func(detail string, args ...any) { n.Log.Errorf(at, "Invalid peering", detail, args...) }
	for _, group := range []string{p.Group, n.Config.Cluster.Group} {
		if name := p.Name + "-" + group; group != "" && !naming.Part.Matches(name) {
			refuse("One of its halves would be named %q, and Azure takes %s. Shorten its name, or use another group.", name, naming.Part.Allowed)
		}
	}
	for _, other := range n.Peerings {
		if strings.EqualFold(other.Group, p.Group) && strings.EqualFold(other.Network, p.Network) {
			refuse("Peering %q leads to the same network. Remove one.", other.Name)
		}
	}
	for _, half := range []resources.PeeringHalf{p.Local, p.Remote} {
		if half.UseRemoteGateways && half.AllowGatewayTransit {
			refuse("One side cannot both offer its gateway and use the other's. Turn one of the two off.")
		}
	}
	if p.Local.UseRemoteGateways && n.Gateway != nil {
		refuse("A network with a gateway cannot use another's. Turn peer_use_remote_gateways off, or remove the gateway.")
	}
}

// readPeeringHalf reads the keys that start with side. Those for gateways may
// stand in either object.
func readPeeringHalf(o, gateway *tree.Object, side string) resources.PeeringHalf {
	forwarded := side + "_allow_forwarded_traffic"
	if side == "vnet" {
		forwarded = o.Spelling(forwarded, "vent_allow_forwarded_traffic")
	}
	half := resources.PeeringHalf{AllowAccess: o.Flag(side+"_allow_vnet_access", true), AllowForwardedTraffic: o.Flag(forwarded, true)}
	for _, in := range []*tree.Object{o, gateway} {
		half.AllowGatewayTransit = in.Flag(side+"_allow_gateway_transit", half.AllowGatewayTransit)
		half.UseRemoteGateways = in.Flag(in.Spelling(side+"_use_remote_gateways", side+"_allow_remote_gateways"), half.UseRemoteGateways)
	}
	return half
}

func (n *networkDraft) readRoute(entry tree.Member) resources.Route {
	o := n.OpenEntry("Route", entry)
	subnet := o.RequiredText("subnet")
	hop := readVMOrAddress(o, "next_hop")
	route := resources.Route{Name: entry.Key.Text, Subnet: subnet.Text, NextHop: hop.Text}
	if v := o.Need("address_prefix"); v != nil {
		route.AddressPrefix = readRange(n.Log, v, "address_prefix").String()
	}
	if ip, err := netip.ParseAddr(hop.Text); err == nil && !ip.Is4() {
		n.Log.Errorf(hop.At, "Invalid next hop", "The network has only IPv4. Write such an address, or name a VM.")
	}
	for _, other := range n.Routes {
		if _, err := netip.ParsePrefix(route.AddressPrefix); err == nil && other.Subnet == route.Subnet && other.AddressPrefix == route.AddressPrefix {
			n.Log.Errorf(o.ValueAt("address_prefix"), "Duplicate route", "Route %q has this range in the same subnet. Remove one.", other.Name)
		}
	}
	n.named = append(n.named, subnet)
	n.hosts.addressed = append(n.hosts.addressed, hop)
	o.Finish()
	return route
}

func (n *networkDraft) readGateway(o *tree.Object) *resources.VPNGateway {
	subnet := o.RequiredText("subnet")
	gateway := &resources.VPNGateway{
		Name: o.RequiredName("name", naming.Part), Subnet: subnet.Text,
		Tenant: o.RequiredText("aad_tenant").Text, Audience: o.RequiredText("aad_audience").Text, Issuer: o.RequiredText("aad_issuer").Text,
	}
	checkAddressName(n.Log, gateway.Name, o.ValueAt("name"))
	if subnet.Text != "" && !strings.EqualFold(subnet.Text, gatewaySubnet) {
		n.Log.Errorf(subnet.At, "Invalid gateway subnet", "Azure puts a gateway only in a subnet called %s. Rename %q.", gatewaySubnet, subnet.Text)
	}
	n.named = append(n.named, subnet)
	for _, s := range n.subnets {
		if s.name == subnet.Text && s.Bits() > longestGatewayPrefix {
			n.Log.Errorf(s.at, "Subnet too small", "The gateway needs a /%d. Use a larger range.", longestGatewayPrefix)
		}
	}
	if v := o.Get("client_prefix"); v != nil {
		clients := readPrefix(n.Log, v, "client_prefix")
		gateway.ClientPrefix = clients.String()
		if clients.Overlaps(n.space.Prefix) {
			n.Log.Errorf(clients.at, "Address ranges overlap", "The clients' addresses must lie outside the network, %s. Choose another range.", n.space.Prefix)
		}
	}
	o.Finish()
	return gateway
}

// checkAddressName judges the name that a gateway or a bastion gives its public address.
func checkAddressName(log *source.Report, owner string, at source.Span) {
	if name := owner + "_pip"; owner != "" && !naming.Part.Matches(name) {
		log.Errorf(at, "Invalid name", "Its address would be named %q, which is more than 80 characters. Shorten it.", name)
	}
}
