package resources

import (
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources/internal/arm"
)

// declareNetwork returns the cluster's own network and all that belongs to it
// but its routes, which wait for the machines.
func declareNetwork(c Cluster) []arm.Resource {
	n := c.Network
	if n == nil || n.Existing {
		return nil
	}
	first := declareRouteTables(n)
	address, nat := declareNATGateway(n)
	network := arm.Network{AddressSpace: arm.AddressSpace{AddressPrefixes: arm.Texts(n.AddressPrefix)}, Subnets: []arm.Named[arm.Subnet]{}}
	for _, s := range n.Subnets {
		network.Subnets = append(network.Subnets, arm.Named[arm.Subnet]{Name: arm.Text(s.Name), Properties: c.subnet(s, nat.ID())})
	}
	r := arm.NewResource(arm.TypeNetwork, n.Name, network)
	r.DependsOn = list.Map(first, arm.Resource.ID)
	if slices.ContainsFunc(n.Subnets, func(s Subnet) bool { return c.needsNAT(s.Name) }) {
		first = append(first, address, nat)
		r.DependsOn = append(r.DependsOn, nat.ID())
	}
	var zone []arm.Resource
	if n.DNSDomain != "" {
		zone = declareLinkedZone(c, n.DNSDomain, arm.DNSLink{Registration: true})
	}
	return slices.Concat(first, []arm.Resource{r}, zone, declareVPNGateway(c), declareBastion(c), declarePeerings(c))
}

// subnet has no default outbound access: a host gets out through its own
// address or the NAT gateway.
func (c Cluster) subnet(s Subnet, nat arm.String) arm.Subnet {
	subnet := arm.Subnet{AddressPrefix: arm.Text(s.AddressPrefix), DefaultOutboundAccess: new(false), ServiceEndpoints: c.serviceEndpoints(s.Name)}
	if c.needsNAT(s.Name) {
		subnet.NATGateway = &arm.Reference{ID: nat}
	}
	if table := c.Network.routeTable(s.Name); table != "" {
		subnet.RouteTable = &arm.Reference{ID: arm.ResourceID("", arm.TypeRouteTable, table)}
	}
	if slices.ContainsFunc(c.NetAppAccounts, func(a NetAppAccount) bool { return strings.EqualFold(a.Subnet, s.Name) }) {
		netApp := arm.Delegation{ServiceName: arm.Text("Microsoft.NetApp/volumes")}
		subnet.Delegations = []arm.Named[arm.Delegation]{{Name: arm.Text("netapp"), Properties: netApp}}
	}
	return subnet
}

// declareLinkedZone returns a private DNS zone, and its link to the cluster's network.
func declareLinkedZone(c Cluster, name string, settings arm.DNSLink) []arm.Resource {
	settings.Network.ID = c.networkID()
	zone := arm.NewResource(arm.TypeDNSZone, name, arm.DNSZone{})
	link := arm.NewResource(arm.TypeDNSLink, name+"/"+c.Network.Name, settings)
	zone.Location = arm.Text("global")
	link.Location = arm.Text("global")
	link.DependsOn = []arm.String{zone.ID(), c.networkID()}
	return []arm.Resource{zone, link}
}

func declareNATGateway(n *Network) (address, gateway arm.Resource) {
	name := n.Name + "_nat"
	address = declarePublicIP(name, arm.String{})
	gateway = arm.NewResource(arm.TypeNATGateway, name, arm.NATGateway{PublicIPAddresses: []arm.Reference{{ID: address.ID()}}})
	gateway.SKU = &arm.SKU{Name: arm.Text("Standard")}
	gateway.DependsOn = []arm.String{address.ID()}
	network := arm.ResourceID("", arm.TypeNetwork, n.Name)
	address.PartOf = network
	gateway.PartOf = network
	return address, gateway
}

func declarePublicIP(owner string, label arm.String) arm.Resource {
	address := arm.PublicIP{AllocationMethod: "Static"}
	address.DNSSettings.Label = label
	r := arm.NewResource(arm.TypePublicIP, owner+arm.PublicIPSuffix, address)
	r.SKU = &arm.SKU{Name: arm.Text("Standard")}
	return r
}

// needsNAT is false behind a default route, which Azure prefers to a NAT gateway.
func (c Cluster) needsNAT(subnet string) bool {
	if c.Network.NoNAT || c.Network.hasDefaultRoute(subnet) {
		return false
	}
	return slices.ContainsFunc(c.outboundSubnets(), func(name string) bool { return strings.EqualFold(name, subnet) })
}

// networkGroup is empty when the network is in the cluster's own group.
func (c Cluster) networkGroup() string {
	if strings.EqualFold(c.Network.Group, c.Group) {
		return ""
	}
	return c.Network.Group
}

func (c Cluster) networkID() arm.String {
	return arm.ResourceID(c.networkGroup(), arm.TypeNetwork, c.Network.Name)
}

func (c Cluster) subnetReference(name string) arm.Reference {
	return arm.Reference{ID: arm.ResourceID(c.networkGroup(), arm.TypeSubnet, c.Network.Name, name)}
}
