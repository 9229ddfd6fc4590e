package network

import (
	"net/netip"
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

func putRouteTable(w *provider.Write) error {
	routes, err := adoptChildren(w, arm.TypeRoute)
	for i, route := range routes {
		prefix := route.Text("properties.addressPrefix")
		if slices.ContainsFunc(routes[:i], func(other document.Object) bool { return other.Is("properties.addressPrefix", prefix) }) {
			return arm.BadRequest("RouteConflict", "Route %s has the same address prefix as another route of its table.", route.Text("id"))
		}
		if err := checkRoute(route.Text("id"), route.Object("properties")); err != nil {
			return err
		}
	}
	return err
}

func checkRoute(id string, route document.Object) error {
	hop, err := netip.ParseAddr(route.Text("nextHopIpAddress"))
	switch appliance := route.Is("nextHopType", "VirtualAppliance"); {
	case !appliance && !arm.OneOf(route.Text("nextHopType"), "VirtualNetworkGateway", "VnetLocal", "Internet", "None"):
		return arm.BadRequest("InvalidRouteNextHopType", "Route %s has no valid nextHopType.", id)
	case appliance && (err != nil || !hop.Is4()):
		return arm.BadRequest("MissingNextHopIpAddress", "Route %s needs a NextHopIpAddress, since its NextHopType is VirtualAppliance.", id)
	case !appliance && route.Has("nextHopIpAddress"):
		return arm.BadRequest("NextHopIpAddressNotAllowed", "Route %s can have a NextHopIpAddress only if its NextHopType is VirtualAppliance.", id)
	case serviceTag.MatchString(route.Text("addressPrefix")):
		return nil
	}
	_, err = parsePrefixes(id, route.Texts("addressPrefix"))
	return err
}

// DivertsReplies reports whether a subnet's default route leads anywhere but
// straight to the internet. Replies to a public address then take it, and are
// dropped. The workstation's address is unknown, so it is taken to be in any
// narrower range that is routed to the internet.
func DivertsReplies(s *state.State, subnet document.Object) bool {
	table := s.Find(subnet.Text("properties.routeTable.id"))
	if table == nil {
		return false
	}
	routes := table.Body.Objects("properties.routes")
	isDefault := func(route document.Object) bool { return route.Is("properties.addressPrefix", "0.0.0.0/0") }
	isDirect := func(route document.Object) bool { return route.Is("properties.nextHopType", "Internet") }
	return slices.ContainsFunc(routes, isDefault) && !slices.ContainsFunc(routes, isDirect)
}
