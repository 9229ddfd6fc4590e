package resources

import (
	"net/netip"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources/internal/arm"
)

// DefaultRoute is the address prefix of a [Route] that takes all traffic to the internet.
const DefaultRoute = "0.0.0.0/0"

// Route sends a subnet's traffic for an address range through a VM. A subnet
// has one table, which is named after its first route.
type Route struct {
	Name, Subnet  string
	AddressPrefix string
	// NextHop is the name of a VM in the cluster's group, or an IP address.
	NextHop string
}

// routeTable returns the name of a subnet's table, or nothing if it has no routes.
func (n *Network) routeTable(subnet string) string {
	first, _ := list.Find(n.Routes, func(r Route) bool { return strings.EqualFold(r.Subnet, subnet) })
	return first.Name
}

// hasDefaultRoute reports whether a subnet's way out is an appliance, such as a firewall.
func (n *Network) hasDefaultRoute(subnet string) bool {
	return slices.ContainsFunc(n.Routes, func(r Route) bool { return strings.EqualFold(r.Subnet, subnet) && r.AddressPrefix == DefaultRoute })
}

// declareRouteTables returns empty tables. A route needs a VM's address, the
// VM its subnet and the subnet its table, so the routes are added last.
func declareRouteTables(n *Network) []arm.Resource {
	var tables []arm.Resource
	for _, s := range n.Subnets {
		if name := n.routeTable(s.Name); name != "" {
			tables = append(tables, arm.NewResource(arm.TypeRouteTable, name, arm.RouteTable{}))
		}
	}
	return tables
}

// declareRoutes adds one route at a time, as a table takes no two writes at once.
func declareRoutes(c Cluster) (all []arm.Resource) {
	n := c.Network
	if n == nil || n.Existing {
		return nil
	}
	for _, route := range n.Routes {
		table := n.routeTable(route.Subnet)
		r := arm.NewResource(arm.TypeRoute, table+"/"+route.Name, arm.Route{})
		r.PartOf = arm.ResourceID("", arm.TypeRouteTable, table)
		r.DependsOn = []arm.String{r.PartOf, c.networkID()}
		for _, earlier := range all {
			if earlier.PartOf == r.PartOf {
				r.DependsOn = append(r.DependsOn, earlier.ID())
			}
		}
		hop := addressIn(&r, route.NextHop)
		r.Properties = arm.Route{AddressPrefix: arm.Text(route.AddressPrefix), NextHopType: arm.Text("VirtualAppliance"), NextHop: hop}
		all = append(all, r)
	}
	return all
}

// addressIn returns the address of a host, which is a VM's name or an address
// already, and makes r wait for it.
func addressIn(r *arm.Resource, host string) arm.String {
	if _, err := netip.ParseAddr(host); err == nil {
		return arm.Text(host)
	}
	r.AddressOf = host
	r.DependsOn = append(r.DependsOn, arm.ResourceID("", arm.TypeInterface, host+arm.InterfaceSuffix))
	return arm.PrivateAddress(host)
}

// routesThrough reports whether a VM must be let pass on others' packets.
func (c Cluster) routesThrough(vm string) bool {
	return slices.ContainsFunc(c.Network.Routes, func(r Route) bool { return strings.EqualFold(r.NextHop, vm) })
}
