package blocks

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// Azure keeps five addresses of each subnet, and offers none smaller than a /29.
const (
	reservedAddresses = 5
	longestPrefix     = 29
)

type networkDraft struct {
	resources.Network
	*tree.File
	hosts *hostSet

	space   prefix
	subnets []subnetDraft
	// complete says that subnets lists every subnet there is.
	complete bool
	// named are the subnets that routes and the gateway name.
	named []source.Field
}

type subnetDraft struct {
	name string
	prefix
}

// prefix is an address range and its place. It is invalid if it was refused.
type prefix struct {
	netip.Prefix
	at source.Span
}

// readNetwork reads only the DNS domain of a network that exists already.
func (d *Draft) readNetwork(o *tree.Object, name source.Field, group string, existing bool) {
	n := &networkDraft{File: d.File, hosts: d.hosts, Network: resources.Network{
		Name:     naming.Network.Read(d.Log, name),
		Group:    cmp.Or(group, d.Config.Cluster.Group),
		Existing: existing,
	}}
	d.network = n
	d.Remember("", o)
	n.DNSDomain = strings.ToLower(o.Name("dns_domain", naming.Domain))
	n.NoNAT = d.Config.Format == config.HCL && !o.Flag("nat_gateway", true)
	o.Allow(append(LinkKeys(o), "address_prefix", "subnets")...)
	if existing {
		return
	}
	if v := o.Need("address_prefix"); v != nil {
		n.space = readPrefix(d.Log, v, "address_prefix")
		n.AddressPrefix = n.space.String()
	}
	names := naming.Space{}
	for _, entry := range o.Entries("subnets") {
		names.ClaimValid(d.Log, naming.Subnet, "subnet name", entry.Key)
		subnet := subnetDraft{entry.Key.Text, readPrefix(d.Log, entry.Value, "A subnet")}
		n.subnets = append(n.subnets, subnet)
		n.Subnets = append(n.Subnets, resources.Subnet{Name: subnet.name, AddressPrefix: subnet.String()})
	}
	subnets := o.Need("subnets")
	n.complete = subnets != nil && subnets.Kind == tree.Dict
	n.readLinks(o)
}

// readPrefix reads a range that holds hosts.
func readPrefix(log *source.Report, v *tree.Value, key string) prefix {
	p := readRange(log, v, key)
	if p.Bits() > longestPrefix {
		log.Errorf(p.at, "Address range too small", "Azure's smallest range is a /%d. Make %s larger.", longestPrefix, p.Prefix)
		return prefix{at: p.at}
	}
	return p
}

func readRange(log *source.Report, v *tree.Value, key string) prefix {
	f, ok := v.AsText(log, key)
	parsed, err := netip.ParsePrefix(strings.TrimSpace(f.Text))
	switch {
	case !ok:
	case err != nil || !parsed.Addr().Is4():
		log.Errorf(f.At, "Invalid address range", "%q is not an IPv4 range in CIDR form. Write one such as 10.2.0.0/20.", f.Text)
	case parsed != parsed.Masked():
		log.Errorf(f.At, "Invalid address range", "Azure refuses %s, which does not start at its first address. Did you mean %s?", parsed, parsed.Masked())
	default:
		return prefix{parsed, f.At}
	}
	return prefix{at: f.At}
}

// check has nothing to judge in a config without a network, where n is nil.
func (n *networkDraft) check(netAppSubnets []source.Field) {
	if n == nil || !n.complete {
		return
	}
	n.checkSubnetRanges()
	n.checkSubnetUse(netAppSubnets)
	n.checkInfiniBandRange()
}

func (n *networkDraft) checkSubnetRanges() {
	space := n.space
	subnets := slices.DeleteFunc(slices.Clone(n.subnets), func(s subnetDraft) bool { return !s.IsValid() })
	slices.SortStableFunc(subnets, func(a, b subnetDraft) int { return a.Compare(b.Prefix) })
	var widest subnetDraft
	for _, s := range subnets {
		if space.IsValid() && (!space.Contains(s.Addr()) || s.Bits() < space.Bits()) {
			n.Log.Errorf(s.at, "Subnet outside the network", "%s does not lie within %s. Move the subnet, or widen address_prefix.", s.Prefix, space.Prefix)
		}
		if widest.Overlaps(s.Prefix) {
			n.Log.Errorf(s.at, "Subnets overlap", "%q (%s) overlaps %q (%s). Give each its own range.", s.name, s.Prefix, widest.name, widest.Prefix)
		} else {
			widest = s
		}
	}
}

func (n *networkDraft) checkSubnetUse(netAppSubnets []source.Field) {
	var names []string
	needed := map[string]int{}
	for _, s := range n.subnets {
		names = append(names, s.name)
		needed[s.name] = 0
	}
	use := func(subnet source.Field, addresses int) {
		if _, declared := needed[subnet.Text]; declared {
			needed[subnet.Text] += addresses
		} else if subnet.Text != "" {
			n.Log.Errorf(subnet.At, "Unknown subnet", "The network has no subnet %q. %s", subnet.Text, source.Suggest(subnet.Text, names, "Add it to subnets."))
		}
	}
	for _, m := range n.hosts.machines {
		use(m.subnet(), m.addresses())
	}
	for _, subnet := range slices.Concat(list.Map(n.hosts.partitions, (*MachineDraft).subnet), n.named) {
		use(subnet, 0)
	}
	for _, subnet := range netAppSubnets {
		use(subnet, 0)
		if needed[subnet.Text] > 0 {
			n.Log.Errorf(subnet.At, "Subnet is shared", "Azure keeps NetApp's subnet to itself, but %q also has machines. Add a subnet for the volumes.", subnet.Text)
		}
	}
	for _, s := range n.subnets {
		if !s.IsValid() {
			continue
		}
		if room := int64(1)<<(32-s.Bits()) - reservedAddresses; int64(needed[s.name]) > room {
			n.Log.Errorf(s.at, "Subnet too small", "%q has room for %d hosts, but its machines need %d addresses. Use a larger range.", s.name, room, needed[s.name])
		}
	}
}

func (n *networkDraft) checkInfiniBandRange() {
	reserved := netip.MustParsePrefix("172.16.0.0/16")
	if !n.space.Overlaps(reserved) {
		return
	}
	for _, m := range n.hosts.machines {
		if size, known := resources.LookupSize(m.Size); known && size.IBPorts > 0 {
			n.Log.Errorf(n.space.at, "Network overlaps InfiniBand", "InfiniBand on %q (%s) uses %s. Choose another range, such as 10.2.0.0/16.", m.Name, m.Size, reserved)
			return
		}
	}
}

func (r *hclReader) readNetworkBlock(o *tree.Object, b *hcleval.Block) {
	group := o.Name("resource_group", naming.Group)
	existing := o.Flag("existing", o.Get("resource_group") != nil)
	if own := r.Config.Cluster.Group; !existing && group != "" && own != "" && !strings.EqualFold(group, own) {
		r.Log.Errorf(o.KeyAt("existing"), "Conflicting keys", "A network is created only in the cluster's group, %q. Remove existing or resource_group.", own)
	}
	if existing && o.Get("existing") == nil {
		o.Refuse(append(LinkKeys(o), "address_prefix", "subnets"), "Conflicting keys", "With resource_group, the network exists already and is never changed. Remove %s, or remove resource_group to create it.")
	}
	if b.Label.Text == "" {
		naming.Network.Check(r.Log, b.Label)
	}
	r.readNetwork(o, b.Label, group, existing || r.Options.NoVNet)
}
