package arm

// Network is a virtual network. Its DHCPOptions and Peerings are only read.
type Network struct {
	AddressSpace AddressSpace    `json:"addressSpace"`
	Subnets      []Named[Subnet] `json:"subnets"`
	DHCPOptions  struct {
		DNSServers []String `json:"dnsServers,omitempty"`
	} `json:"dhcpOptions,omitzero"`
	Peerings []Named[Peering] `json:"virtualNetworkPeerings,omitempty"`
}

// AddressSpace is a network's address ranges.
type AddressSpace struct {
	AddressPrefixes []String `json:"addressPrefixes"`
}

// Peering is one network's half of a link to another.
type Peering struct {
	Remote            Reference `json:"remoteVirtualNetwork"`
	AllowAccess       bool      `json:"allowVirtualNetworkAccess"`
	AllowForwarded    bool      `json:"allowForwardedTraffic"`
	AllowTransit      bool      `json:"allowGatewayTransit"`
	UseRemoteGateways bool      `json:"useRemoteGateways"`
}

// Subnet is one range of a [Network].
type Subnet struct {
	AddressPrefix         String              `json:"addressPrefix,omitzero"`
	AddressPrefixes       []String            `json:"addressPrefixes,omitempty"`
	DefaultOutboundAccess *bool               `json:"defaultOutboundAccess,omitempty"`
	NATGateway            *Reference          `json:"natGateway,omitempty"`
	RouteTable            *Reference          `json:"routeTable,omitempty"`
	Delegations           []Named[Delegation] `json:"delegations,omitempty"`
	ServiceEndpoints      []ServiceEndpoint   `json:"serviceEndpoints,omitempty"`
}

// Delegation hands a subnet to a service.
type Delegation struct {
	ServiceName String `json:"serviceName"`
}

// ServiceEndpoint routes a subnet straight to a service.
type ServiceEndpoint struct {
	Service String `json:"service"`
}

// NATGateway gives subnets a way out to the internet.
type NATGateway struct {
	PublicIPAddresses []Reference `json:"publicIpAddresses"`
}

// PublicIP is a public address.
type PublicIP struct {
	AllocationMethod string `json:"publicIPAllocationMethod"`
	// DNSSettings gives it a name, which must be unique in its region.
	DNSSettings struct {
		Label String `json:"domainNameLabel"`
	} `json:"dnsSettings,omitzero"`
}

// SecurityGroup is a network security group.
type SecurityGroup struct {
	Rules []Named[SecurityRule] `json:"securityRules"`
}

// SecurityRule admits or blocks traffic. It has either Source or Sources.
type SecurityRule struct {
	Priority         int      `json:"priority"`
	Direction        string   `json:"direction"`
	Access           string   `json:"access"`
	Protocol         string   `json:"protocol"`
	Source           String   `json:"sourceAddressPrefix,omitzero"`
	Sources          []String `json:"sourceAddressPrefixes,omitempty"`
	SourcePorts      string   `json:"sourcePortRange"`
	Destination      string   `json:"destinationAddressPrefix"`
	DestinationPorts string   `json:"destinationPortRange"`
}

// Interface is a network interface, or a scale set's model of one. Only the
// latter sets Primary.
type Interface struct {
	Primary               bool              `json:"primary,omitempty"`
	AcceleratedNetworking bool              `json:"enableAcceleratedNetworking"`
	IPForwarding          bool              `json:"enableIPForwarding,omitempty"`
	SecurityGroup         *Reference        `json:"networkSecurityGroup,omitempty"`
	IPConfigurations      []Named[IPConfig] `json:"ipConfigurations"`
}

// IPConfig gives an [Interface] its addresses.
type IPConfig struct {
	AllocationMethod string     `json:"privateIPAllocationMethod,omitempty"`
	Subnet           Reference  `json:"subnet"`
	PublicIP         *Reference `json:"publicIPAddress,omitempty"`
}

// RouteTable holds routes. Those of the config are resources of their own,
// since they wait for a VM that waits for the table. Routes are only read.
type RouteTable struct {
	Routes             []Named[Route] `json:"routes,omitempty"`
	DisablePropagation bool           `json:"disableBgpRoutePropagation"`
}

// Route is one entry of a [RouteTable].
type Route struct {
	AddressPrefix String `json:"addressPrefix"`
	NextHopType   String `json:"nextHopType"`
	NextHop       String `json:"nextHopIpAddress,omitzero"`
}

// DNSZone is a private DNS zone.
type DNSZone struct{}

// DNSLink makes a [DNSZone] visible in a network.
type DNSLink struct {
	Network      Reference `json:"virtualNetwork"`
	Registration bool      `json:"registrationEnabled"`
	// Resolution is NxDomainRedirect to ask the public DNS for what a private link zone lacks.
	Resolution string `json:"resolutionPolicy,omitempty"`
}

// VPNGateway is a virtual network gateway.
type VPNGateway struct {
	GatewayType      string            `json:"gatewayType"`
	VPNType          string            `json:"vpnType"`
	Generation       string            `json:"vpnGatewayGeneration"`
	SKU              GatewaySKU        `json:"sku"`
	IPConfigurations []Named[IPConfig] `json:"ipConfigurations"`
	Clients          VPNClients        `json:"vpnClientConfiguration"`
}

// GatewaySKU is a [VPNGateway]'s size.
type GatewaySKU struct {
	Name string `json:"name"`
	Tier string `json:"tier"`
}

// VPNClients says how people connect to a [VPNGateway].
type VPNClients struct {
	Pool           AddressSpace `json:"vpnClientAddressPool"`
	Protocols      []string     `json:"vpnClientProtocols"`
	Authentication []string     `json:"vpnAuthenticationTypes"`
	Tenant         String       `json:"aadTenant"`
	Audience       String       `json:"aadAudience"`
	Issuer         String       `json:"aadIssuer"`
}
