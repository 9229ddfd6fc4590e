package resources

import (
	"strings"

	"azrig/resources/internal/arm"
)

// What Azure asks of a [Bastion], and gives.
const (
	// TypeBastion is its resource type.
	TypeBastion = arm.TypeBastion
	// BastionSubnet is the only subnet that one can be in.
	BastionSubnet = "AzureBastionSubnet"
	// LongestBastionPrefix is that of the smallest such subnet.
	LongestBastionPrefix = 26
	// BastionSessions is how many SSH sessions the two instances of a new one carry.
	BastionSessions = 80
)

// Bastion is an Azure Bastion, through whose tunnels the machines are reached.
type Bastion struct {
	Name string
	// Existing marks one that the config does not own. A new one is in the
	// cluster's group, and the [Network] has a [BastionSubnet] for it.
	Existing bool
	Group    string
	// Subscription is empty for the cluster's.
	Subscription string
}

// Label names it in messages, and among machines, whose names have no space.
func (b Bastion) Label() string { return "bastion " + b.Name }

// Bastion returns nil if the cluster has none.
func (c Cluster) Bastion() *Bastion {
	if c.Network == nil {
		return nil
	}
	return c.Network.Bastion
}

// OwnBastion returns nil unless the cluster makes its bastion, and so pays for it.
func (c Cluster) OwnBastion() *Bastion {
	if b := c.Bastion(); b != nil && !b.Existing {
		return b
	}
	return nil
}

// LeadsIn reports whether a subnet is that of a gateway or of the bastion. It has no
// hosts, and what comes from it comes from outside the cluster.
func (n *Network) LeadsIn(subnet string) bool {
	return strings.EqualFold(subnet, "GatewaySubnet") || n.Bastion != nil && strings.EqualFold(subnet, BastionSubnet)
}

// declareBastion uses the cheapest SKU that has tunnels.
func declareBastion(c Cluster) []arm.Resource {
	b := c.OwnBastion()
	if b == nil {
		return nil
	}
	address := declarePublicIP(b.Name, arm.String{})
	ip := arm.IPConfig{AllocationMethod: "Dynamic", Subnet: c.subnetReference(BastionSubnet), PublicIP: &arm.Reference{ID: address.ID()}}
	r := arm.NewResource(arm.TypeBastion, b.Name, arm.Bastion{
		Tunnelling: true, IPConfigurations: []arm.Named[arm.IPConfig]{{Name: arm.Text("default"), Properties: ip}},
	})
	r.SKU = &arm.SKU{Name: arm.Text("Standard")}
	r.DependsOn = []arm.String{c.networkID(), address.ID()}
	address.PartOf = r.ID()
	return []arm.Resource{address, r}
}
