package preflight

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
)

// Route is one entry of a subnet's route table, in Azure's words.
type Route struct {
	Prefix, NextHopType string
	// NextHop is an appliance's address or name.
	NextHop string
}

// Subnet is what is known of a subnet as a build will leave it.
type Subnet struct {
	Name   string
	Routes []Route
	// Delegation is the service that it is given over to, if any.
	Delegation string
	// Free is how many more addresses it has, or -1 if that is unknown.
	Free int
}

// diversion returns the default route that keeps traffic from going straight to the internet.
func (s Subnet) diversion() (Route, bool) {
	return list.Find(s.Routes, func(r Route) bool {
		return r.Prefix == resources.DefaultRoute && !strings.EqualFold(r.NextHopType, "Internet")
	})
}

// JudgeRoutes judges a machine behind a default route. Azure sends the replies
// to a public address along that route too, where they are dropped. An entrance
// is a machine that azrig signs in to at that address.
func JudgeRoutes(m resources.Machine, s Subnet, entrance, isNew bool) []Finding {
	route, diverted := s.diversion()
	hop := cmp.Or(route.NextHop, route.NextHopType)
	f := Finding{Check: CheckNetwork, Machine: m.Name}
	switch {
	case !diverted:
		return nil
	case m.PublicIP:
		if slices.ContainsFunc(s.Routes, func(r Route) bool { return strings.EqualFold(r.NextHopType, "Internet") }) {
			return nil // somebody has routed the ranges that may connect around it
		}
		f.Severity = map[bool]Severity{true: Error, false: Warning}[entrance]
		f.Key = "public_ip"
		f.Summary = fmt.Sprintf("the public address of %s cannot answer, as subnet %s routes %s to %s", m.Name, s.Name, resources.DefaultRoute, hop)
		f.Remedy = "put it in a subnet without that route, or drop its public address and reach it from inside the network"
	case !isNew:
		return nil
	case strings.EqualFold(route.NextHopType, "None"):
		f.Severity = Warning
		f.Key = "subnet"
		f.Summary = fmt.Sprintf("%s cannot reach the internet, as subnet %s drops %s", m.Name, s.Name, resources.DefaultRoute)
		f.Remedy = "use an image that needs no downloads, or another subnet"
	default:
		f.Severity = Note
		f.Summary = fmt.Sprintf("Subnet %s reaches the internet only through %s", s.Name, hop)
		f.Remedy = "it must admit the package mirrors that the steps use"
	}
	return []Finding{f}
}

// JudgeEntrance requires SSH to be admitted where azrig signs in at a public address.
func JudgeEntrance(m resources.Machine) []Finding {
	if m.Allow == nil || slices.Contains(m.Allow, resources.SSH) {
		return nil
	}
	return []Finding{{
		Check: CheckNetwork, Severity: Error, Machine: m.Name, Key: "allow",
		Summary: "azrig signs in to " + m.Name + " at its public address, which does not admit SSH",
		Remedy:  `add "ssh" to the list, or reach it through a jump host`,
	}}
}

// JudgeSubnet says whether a subnet that exists can take so many more hosts of a machine.
func JudgeSubnet(m resources.Machine, s Subnet, hosts int) []Finding {
	f := Finding{Check: CheckNetwork, Severity: Error, Machine: m.Name, Key: "subnet", Remedy: "use another subnet"}
	switch {
	case strings.EqualFold(s.Name, "GatewaySubnet"):
		f.Summary = fmt.Sprintf("subnet %s is kept for gateways, so it cannot take %s", s.Name, m.Name)
	case s.Delegation != "":
		f.Summary = fmt.Sprintf("subnet %s is delegated to %s, so it cannot take %s", s.Name, s.Delegation, m.Name)
	case s.Free >= 0 && hosts > s.Free:
		f.Summary = fmt.Sprintf("subnet %s has %d free addresses, and %s needs %d", s.Name, s.Free, m.Name, hosts)
		f.Remedy = "use fewer instances, or another subnet"
	default:
		return nil
	}
	return []Finding{f}
}

// Peer is the other network of a peering.
type Peer struct {
	resources.Peering
	Exists, HasGateway bool
	Ranges             []netip.Prefix
}

// JudgePeers says which of its peerings Azure would refuse a network.
func JudgePeers(n resources.Network, hasGateway bool, peers []Peer) (findings []Finding) {
	refuse := func(check Check, remedy, summary string, args ...any) {
		findings = append(findings, Finding{Check: check, Severity: Error, Key: "peers", Summary: fmt.Sprintf(summary, args...), Remedy: remedy})
	}
	own, _ := netip.ParsePrefix(n.AddressPrefix) // an invalid one overlaps nothing
	for i, peer := range peers {
		clash := slices.IndexFunc(peers[:i], func(other Peer) bool {
			return slices.ContainsFunc(other.Ranges, func(r netip.Prefix) bool { return slices.ContainsFunc(peer.Ranges, r.Overlaps) })
		})
		switch {
		case !peer.Exists:
			refuse(CheckReferences, "correct its name, or create it first", "there is no network %s in group %s to peer with", peer.Network, peer.Group)
		case slices.ContainsFunc(peer.Ranges, own.Overlaps):
			refuse(CheckNetwork, "give this network another address_prefix", "network %s has %v, which overlaps %s, so the two cannot be peered", peer.Network, peer.Ranges, own)
		case clash >= 0:
			refuse(CheckNetwork, "keep one of the two peerings", "networks %s and %s overlap, so no network can be peered with both", peers[clash].Network, peer.Network)
		case peer.Local.UseRemoteGateways && !peer.HasGateway:
			refuse(CheckNetwork, "turn peer_use_remote_gateways off", "network %s has no gateway for peering %s to use", peer.Network, peer.Name)
		case peer.Remote.UseRemoteGateways && !hasGateway:
			refuse(CheckNetwork, "turn vnet_use_remote_gateways off, or add a gateway", "network %s has no gateway for peering %s to use", n.Name, peer.Name)
		}
	}
	return findings
}
