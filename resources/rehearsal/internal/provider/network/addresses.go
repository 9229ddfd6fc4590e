package network

import (
	"net/netip"
	"slices"
	"strconv"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// serviceGroup is where the scale sets of pools are, outside the user's subscription.
const serviceGroup = "/subscriptions/00000000-0000-4000-8000-000000000000/resourceGroups/pools"

// addressesIn returns the IP configurations that Azure shows in a subnet.
func addressesIn(s *state.State, subnetID string) []document.Object {
	var interfaces []string
	for _, user := range s.Users(subnetID) {
		switch {
		case user.Is(arm.TypeVolume):
			interfaces = append(interfaces, arm.GroupID(subnetID)+"/providers/"+arm.TypeNIC+"/anf-"+arm.LastSegment(arm.ParentID(subnetID))+"-nic-"+user.Seed)
		case user.Pool != nil:
			interfaces = append(interfaces, instanceInterfaces(serviceGroup+"/providers/"+arm.TypeScaleSet+"/"+user.Seed, s.MachinesOf(user))...)
		case user.Is(arm.TypeScaleSet):
			interfaces = append(interfaces, instanceInterfaces(user.ID, s.MachinesOf(user))...)
		default:
			interfaces = append(interfaces, user.ID)
		}
	}
	return arm.Map(interfaces, func(id string) document.Object { return document.Object{"id": id + "/ipConfigurations/primary"} })
}

// instanceInterfaces has one even for a set without instances, whose model holds the subnet all the same.
func instanceInterfaces(set string, machines []*state.Machine) []string {
	ids := make([]string, max(len(machines), 1))
	for i := range ids {
		instance := strconv.Itoa(i)
		if i < len(machines) {
			instance = machines[i].Instance
		}
		ids[i] = set + "/virtualMachines/" + instance + "/networkInterfaces/nic"
	}
	return ids
}

// Allocator hands out the free addresses of a subnet.
type Allocator struct {
	name   string
	place  state.Attachment
	ranges []netip.Prefix
	taken  map[netip.Addr]bool
}

// useSubnet is [provider.Write.Use] for a subnet, and also returns its network.
func useSubnet(w *provider.Write, subnetID string) (*state.Resource, document.Object, error) {
	network, err := w.Use(arm.ParentID(subnetID), arm.TypeNetwork)
	if err != nil {
		return nil, nil, w.BadReference(subnetID)
	}
	subnet := arm.Named(network.Body.Objects("properties.subnets"), arm.LastSegment(subnetID))
	if !subnet.Is("id", subnetID) {
		return nil, nil, w.BadReference(subnetID)
	}
	w.Uses = append(w.Uses, arm.Key(subnetID))
	return network, subnet, nil
}

// Join resolves a subnet for w. The addresses of w's own NIC count as free.
func Join(w *provider.Write, subnetID string) (*Allocator, error) {
	return JoinAs(w, subnetID, "")
}

// JoinAs is [Join] for a service that needs the subnet delegated to it.
func JoinAs(w *provider.Write, subnetID, service string) (*Allocator, error) {
	network, subnet, err := useSubnet(w, subnetID)
	switch {
	case err != nil:
		return nil, err
	case subnet.Is("name", gatewaySubnet):
		return nil, arm.BadRequest("GatewaySubnetCannotBeUsed", "Subnet %s is reserved for gateways, and cannot be used by %s.", subnetID, w.ID)
	case subnet.Is("name", bastionSubnet):
		return nil, arm.BadRequest("AzureBastionSubnetCannotBeUsed", "Subnet %s is reserved for a bastion host, and cannot be used by %s.", subnetID, w.ID)
	case arm.OneOf(delegation(subnet), service):
	case service != "":
		return nil, arm.BadRequest("SubnetMissingDelegation", "Subnet %s must be delegated to %s.", subnetID, service)
	default:
		return nil, arm.BadRequest("SubnetWithExternalResourcesCannotBeUsedByOtherResources", "Subnet %s is delegated to a service, and cannot be used by %s.", subnetID, w.ID)
	}
	a := &Allocator{name: subnet.Text("name"), place: state.Attachment{Network: network.Key(), Subnet: arm.Key(subnetID)}, taken: takenAddresses(w, network.Key())}
	a.ranges, err = subnetRanges(subnet)
	return a, err
}

// Private returns the addresses of a network that only w is in.
func Private(w *provider.Write) *Allocator {
	own := w.Key() + "/" + w.Seed
	return &Allocator{
		name: w.Name(), place: state.Attachment{Network: own}, ranges: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")}, taken: takenAddresses(w, own),
	}
}

// takenAddresses returns the addresses in a network that are not free for w.
func takenAddresses(w *provider.Write, network string) map[netip.Addr]bool {
	taken := map[netip.Addr]bool{}
	mark := func(attachments ...state.Attachment) {
		for _, a := range attachments {
			taken[a.Address] = taken[a.Address] || a.Network == network
		}
	}
	mark(w.Interfaces...)
	for key, r := range w.Cloud.Resources {
		if key != w.Key() {
			mark(r.Interfaces...)
		}
	}
	for _, m := range w.Cloud.Machines {
		if m.Instance != "" {
			mark(m.Attachment)
		}
	}
	for _, j := range w.Cloud.Jobs {
		for _, t := range j.Tasks {
			mark(t.Held...)
		}
	}
	return taken
}

func (a *Allocator) usable(address netip.Addr) bool {
	return slices.ContainsFunc(a.ranges, func(r netip.Prefix) bool {
		first := address
		for range reservedAddresses {
			first = first.Prev()
		}
		return r.Contains(first) && r.Contains(address.Next())
	})
}

func (a *Allocator) take(address netip.Addr) state.Attachment {
	a.taken[address] = true
	return state.Attachment{Network: a.place.Network, Subnet: a.place.Subnet, Address: address}
}

// Subnet returns the key of the subnet.
func (a *Allocator) Subnet() string { return a.place.Subnet }

// Next takes the lowest free address.
func (a *Allocator) Next() (state.Attachment, error) {
	for _, r := range a.ranges {
		for address := r.Addr(); r.Contains(address); address = address.Next() {
			if !a.taken[address] && a.usable(address) {
				return a.take(address), nil
			}
		}
	}
	return state.Attachment{}, arm.BadRequest("SubnetIsFull", "Subnet %s with address prefix %s does not have enough capacity for more IP addresses.", a.name, a.ranges[0])
}

// static takes one address in particular.
func (a *Allocator) static(text string) (state.Attachment, error) {
	switch address, err := netip.ParseAddr(text); {
	case err != nil || !a.usable(address):
		return state.Attachment{}, arm.BadRequest("PrivateIPAddressNotInSubnet", "Private static IP address %s does not belong to the usable range of subnet prefix %s.", text, a.ranges[0])
	case a.taken[address]:
		return state.Attachment{}, arm.BadRequest("PrivateIPAddressInUse", "The private IP address %s is already in use.", text)
	default:
		return a.take(address), nil
	}
}
