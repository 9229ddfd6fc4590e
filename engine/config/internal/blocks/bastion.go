package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

func (d *Draft) readBastion(o *tree.Object, name source.Field) {
	b := &resources.Bastion{
		Name: naming.Part.Read(d.Log, name), Existing: o.Get("resource_group") != nil,
		Group: o.Name("resource_group", naming.Group), Subscription: strings.ToLower(o.Name("subscription", naming.Subscription)),
	}
	d.Remember(b.Label(), o)
	if b.Existing {
		o.Refuse([]string{"address_prefix"}, "Conflicting keys", "With resource_group, the bastion exists already and is never changed. Remove %s, or remove resource_group to create it.")
	} else {
		o.Refuse([]string{"subscription"}, "Conflicting keys", "A bastion is created only in the cluster's group. Remove %s, or give the resource_group of one that exists.")
		b.Group = d.Config.Cluster.Group
		b.Existing = d.Options.NoVNet
		d.network.addBastionSubnet(o)
		checkAddressName(d.Log, b.Name, name.At)
	}
	if d.network != nil {
		d.network.Bastion = b
	}
}

// addBastionSubnet only reads the range in a config without a network, where n is nil.
func (n *networkDraft) addBastionSubnet(o *tree.Object) {
	v := o.Need("address_prefix")
	if v == nil {
		return
	}
	subnet := subnetDraft{resources.BastionSubnet, readRange(o.Log, v, "address_prefix")}
	switch {
	case subnet.Bits() > resources.LongestBastionPrefix:
		o.Log.Errorf(subnet.at, "Subnet too small", "A bastion needs a /%d. Use a larger range.", resources.LongestBastionPrefix)
	case n == nil, n.Options.NoVNet:
	case n.Existing:
		o.Log.Errorf(o.KeyAt("address_prefix"), "Conflicting keys",
			"Network %q exists already and is never changed, so it cannot get a bastion. Give the resource_group of one that reaches it instead.", n.Name)
	case slices.ContainsFunc(n.subnets, func(s subnetDraft) bool { return strings.EqualFold(s.name, subnet.name) }):
		o.Log.Errorf(subnet.at, "Duplicate subnet", "The bastion makes %s from this range. Take that subnet out of the network's subnets.", subnet.name)
	default:
		n.subnets = append(n.subnets, subnet)
		n.Subnets = append(n.Subnets, resources.Subnet{Name: subnet.name, AddressPrefix: subnet.String()})
	}
}

func (d *Draft) hasBastion() bool { return d.network != nil && d.network.Bastion != nil }

// checkBastion keeps its subnet to the bastion, and refuses a jump host that no tunnel can lead to.
func (d *Draft) checkBastion() {
	if !d.hasBastion() {
		return
	}
	for _, subnet := range slices.Concat(d.network.named, d.storage.netAppSubnets, list.Map(d.hosts.withPartitions(), (*MachineDraft).subnet)) {
		if strings.EqualFold(subnet.Text, resources.BastionSubnet) {
			d.Log.Errorf(subnet.At, "Subnet is reserved", "Azure keeps %s for the bastion, and allows no routes there. Name another subnet.", resources.BastionSubnet)
		}
	}
	outside := d.Config.ExternalJump
	isHost := d.Config.JumpHost != "" && d.hosts.machine(d.Config.JumpHost) == nil
	if isHost || outside != nil && outside.VM == "" || d.jump.by == resources.PublicName {
		d.Log.Errorf(d.jump.name.At, "Jump host is not behind the bastion", `A bastion leads only to a VM's private address. Write vm.NAME or ip("NAME"), or remove one of the two.`)
	}
}
