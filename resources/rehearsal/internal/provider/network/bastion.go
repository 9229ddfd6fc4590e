package network

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const (
	// TypeBastion is the type of a bastion host.
	TypeBastion = "Microsoft.Network/bastionHosts"
	// BastionDomain ends the DNS name of each.
	BastionDomain = ".bastion.azure.com"

	bastionSubnet         = "AzureBastionSubnet"
	smallestBastionSubnet = 26
	fewestScaleUnits      = 2
	mostScaleUnits        = 50
)

// bastionRank orders the SKUs, and is -1 for any other.
func bastionRank(body document.Object) int {
	return slices.Index([]string{"basic", "standard", "premium"}, arm.Key(body.Text("sku.name")))
}

func putBastion(w *provider.Write) error {
	w.Body.Default("sku.name", "Basic")
	w.Body.Default("properties.scaleUnits", fewestScaleUnits)
	w.Body.Default("properties.enableTunneling", false)
	configs := w.Body.Objects("properties.ipConfigurations")
	switch units := w.Body.Int("properties.scaleUnits"); {
	case bastionRank(w.Body) < 0:
		return arm.NotRehearsed("a bastion of the SKU " + w.Body.Text("sku.name"))
	case bastionRank(w.Body) < bastionRank(w.Was()):
		return arm.BadRequest("BastionHostSkuDowngradeNotAllowed", "The SKU of bastion host %s cannot be lowered.", w.ID)
	case w.Body.Is("sku.name", "Basic") && (w.Body.Bool("properties.enableTunneling") || units != fewestScaleUnits):
		return arm.BadRequest("BastionHostFeatureNotSupportedForSku", "Bastion host %s needs the SKU Standard or Premium for tunnels and for scaling.", w.ID)
	case units < fewestScaleUnits || units > mostScaleUnits:
		return arm.BadRequest("BastionHostInvalidScaleUnits", "Bastion host %s must have %d to %d scale units.", w.ID, fewestScaleUnits, mostScaleUnits)
	case len(configs) != 1:
		return arm.BadRequest("BastionHostMustHaveOneIpConfiguration", "Bastion host %s needs exactly one IP configuration.", w.ID)
	}
	w.Keep("properties.dnsName", "bst-"+arm.NewGUID()+BastionDomain)
	return cmp.Or(placeBastion(w, configs[0].Text("properties.subnet.id")), exposeBastion(w, configs[0]))
}

func placeBastion(w *provider.Write, subnetID string) error {
	_, subnet, err := useSubnet(w, subnetID)
	if err != nil {
		return err
	}
	ranges, _ := subnetRanges(subnet) // they were checked when they were written
	switch other := w.Cloud.User(subnetID, TypeBastion); {
	case !subnet.Is("name", bastionSubnet):
		return arm.BadRequest("BastionHostInvalidSubnetName", "Bastion host %s can be created only in a subnet with the name '%s'.", w.ID, bastionSubnet)
	case !slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Bits() <= smallestBastionSubnet }):
		return arm.BadRequest("BastionHostSubnetTooSmall", "Subnet %s must be a /%d or larger.", subnetID, smallestBastionSubnet)
	case other != nil && other.Key() != w.Key():
		return arm.BadRequest("MultipleBastionHostsInVnet", "The virtual network of %s already has bastion host %s.", w.ID, other.ID)
	case w.Old != nil && !slices.Contains(w.Old.Uses, arm.Key(subnetID)):
		return arm.ChangeNotAllowed("ipConfigurations")
	}
	return nil
}

// exposeBastion lets only the SKU Premium do without a public address.
func exposeBastion(w *provider.Write, config document.Object) error {
	if w.Body.Is("sku.name", "Premium") && w.Body.Bool("properties.enablePrivateOnlyBastion") {
		return nil
	}
	return claimPublicIP(w, config.Text("properties.publicIPAddress.id"))
}

func bastionSubnetID(bastion *state.Resource) string {
	return arm.Primary(bastion.Body.Objects("properties.ipConfigurations")).Text("properties.subnet.id")
}

// Serves reports whether a bastion is in a network, or in one that has an open peering with it.
func Serves(s *state.State, bastion *state.Resource, network string) bool {
	own := arm.ParentID(bastionSubnetID(bastion))
	open := func(from, to string) bool {
		half := peering(s, from, to)
		return half != nil && half.Body.Bool("properties.allowVirtualNetworkAccess") && !half.Body.Is(severedPath, disconnected)
	}
	return arm.OneOf(own, network) || open(own, network) && open(network, own)
}

// AdmitsBastion reports whether the security groups of a machine's subnet and
// NIC let a bastion in. Without a rule, they admit all of the virtual network.
func AdmitsBastion(s *provider.View, bastion *state.Resource, m *state.Machine, port int) bool {
	const path = "properties.networkSecurityGroup.id"
	own, _ := s.Lookup(bastionSubnetID(bastion)) // both are in use, so they exist
	subnet, _ := s.Lookup(m.Subnet)
	from, _ := subnetRanges(own)
	source := func(_ document.Object, text string) bool {
		return text == "*" || strings.EqualFold(text, "VirtualNetwork") || slices.ContainsFunc(from, AddressRange(text).Overlaps)
	}
	guards := subnet.Texts(path)
	for _, nic := range s.Users(m.Subnet) {
		if slices.Contains(nic.Interfaces, m.Attachment) {
			guards = append(guards, nic.Body.Texts(path)...)
		}
	}
	return !slices.ContainsFunc(guards, func(id string) bool {
		group := s.Find(id)
		return group != nil && firstRule(group, source, m.Address, port).Is("access", "Deny")
	})
}
