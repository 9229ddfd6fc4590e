package resources

import (
	"cmp"
	"net/netip"

	"azrig/resources/internal/arm"
)

// VPNGateway is a route-based gateway for OpenVPN clients that sign in with Entra ID.
type VPNGateway struct {
	Name string
	// Subnet must be named GatewaySubnet, as Azure requires.
	Subnet                   string
	Tenant, Audience, Issuer string
	// ClientPrefix is the clients' address pool. When it is empty, a private
	// range outside the network is used.
	ClientPrefix string
}

// declareVPNGateway uses the zone-redundant form of azhpc's VpnGw2, the only
// one that Azure still creates. Its address must be in every zone there is.
func declareVPNGateway(c Cluster) []arm.Resource {
	g := c.Network.Gateway
	if g == nil {
		return nil
	}
	address := declarePublicIP(g.Name, arm.String{})
	address.Zones.Expression = arm.EveryZone(c.Location)
	ip := arm.IPConfig{AllocationMethod: "Dynamic", Subnet: c.subnetReference(g.Subnet), PublicIP: &arm.Reference{ID: address.ID()}}
	r := arm.NewResource(arm.TypeVPNGateway, g.Name, arm.VPNGateway{
		GatewayType: "Vpn", VPNType: "RouteBased", Generation: "Generation2", SKU: arm.GatewaySKU{Name: "VpnGw2AZ", Tier: "VpnGw2AZ"},
		IPConfigurations: []arm.Named[arm.IPConfig]{{Name: arm.Text("default"), Properties: ip}},
		Clients: arm.VPNClients{
			Pool:      arm.AddressSpace{AddressPrefixes: arm.Texts(cmp.Or(g.ClientPrefix, c.Network.sparePrefix()))},
			Protocols: []string{"OpenVPN"}, Authentication: []string{"AAD"},
			Tenant: arm.Text(g.Tenant), Audience: arm.Text(g.Audience), Issuer: arm.Text(g.Issuer),
		},
	})
	r.DependsOn = []arm.String{c.networkID(), address.ID()}
	address.PartOf = r.ID()
	return []arm.Resource{address, r}
}

// sparePrefix returns a private range that lies outside the network.
func (n *Network) sparePrefix() string {
	const usual, other = "172.31.254.0/24", "192.168.254.0/24"
	if own, err := netip.ParsePrefix(n.AddressPrefix); err == nil && own.Overlaps(netip.MustParsePrefix(usual)) {
		return other
	}
	return usual
}
