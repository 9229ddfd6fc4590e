package blocks

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// hostSet holds the machines, partitions and existing hosts that have been
// read, and answers for their names and tags.
type hostSet struct {
	*tree.File
	machines []*MachineDraft
	// partitions are Slurm's, of which a build makes nothing.
	partitions []*MachineDraft
	// machineOf finds a machine by its name, and vmOf a VM by the name of one
	// of its hosts, in lower case.
	machineOf, vmOf map[string]*MachineDraft
	// owners names the machines and existing hosts, and hostsOf gives the
	// hosts that each is expected to have.
	owners     naming.Space
	ownerNames []string
	hostsOf    map[string][]string
	// hostNames holds every host.
	hostNames naming.Space
	// addressed are the VMs that routes and directories need the address of.
	addressed []source.Field
}

func newHostSet(file *tree.File) *hostSet {
	return &hostSet{
		File: file, machineOf: map[string]*MachineDraft{}, vmOf: map[string]*MachineDraft{},
		owners: naming.Space{}, hostsOf: map[string][]string{}, hostNames: naming.Space{},
	}
}

// Spec returns a machine by its name.
func (h *hostSet) Spec(name string) (resources.Machine, bool) {
	if m := h.machine(name); m != nil {
		return m.Machine, true
	}
	return resources.Machine{}, false
}

// HostCount is how many hosts a machine or host block is expected to have.
func (h *hostSet) HostCount(name string) int { return len(h.hostsOf[name]) }

// addMachine records a machine with its hosts and tags, unless its name is taken.
func (h *hostSet) addMachine(m *MachineDraft, name source.Field) {
	hosts := m.HostNames()
	added := h.addHosts(m.Object, name, hosts)
	if !added {
		return
	}
	h.machines = append(h.machines, m)
	h.machineOf[m.Name] = m
	if m.Kind == resources.VM {
		for _, host := range hosts {
			h.vmOf[strings.ToLower(host)] = m
		}
	}
}

// machine returns nil if there is none by that name.
func (h *hostSet) machine(name string) *MachineDraft { return h.machineOf[name] }

// readHost reads a machine that exists already.
func (d *Draft) readHost(o *tree.Object, name source.Field) {
	naming.Host.Check(d.Log, name)
	d.Remember(name.Text, o)
	address := o.RequiredText("address")
	if _, err := netip.ParseAddr(address.Text); err != nil {
		naming.Address.Read(d.Log, address)
	}
	host := config.Host{Name: name.Text, Address: address.Text, Port: o.Integer("port", 22, 1, 65535), PortGiven: o.Get("port") != nil}
	added := d.hosts.addHosts(o, name, []string{name.Text})
	if added {
		d.Config.Hosts = append(d.Config.Hosts, host)
	}
}

// checkHostAddresses refuses two host blocks for one machine, on which a step
// would run once and be reported twice.
func (h *hostSet) checkHostAddresses() {
	first := map[config.Host]string{}
	for _, host := range h.Config.Hosts {
		place := config.Host{Address: strings.ToLower(strings.TrimSuffix(host.Address, ".")), Port: host.Port}
		if ip, err := netip.ParseAddr(host.Address); err == nil {
			place.Address = ip.Unmap().String()
		}
		if other, taken := first[place]; taken && place.Address != "" {
			h.Log.Errorf(h.Places[host.Name][0].ValueAt("address"), "Duplicate address",
				"Host %q has this address and port too. Correct one, or give a single block the tags of both.", other)
		} else {
			first[place] = host.Name
		}
	}
}

// addHosts records the hosts and tags of a machine or host block, and reports
// whether its name was free.
func (h *hostSet) addHosts(o *tree.Object, owner source.Field, hosts []string) bool {
	h.readTags(o, owner.Text)
	if len(h.hostNames)+len(hosts) > limits.Hosts {
		h.Log.Errorf(h.Source.Whole(), "Too many hosts", "A config may have %d hosts. Split it.", limits.Hosts)
		h.Partial = true
		return false
	}
	claimed := h.owners.Claim(h.Log, "name", owner)
	if !claimed {
		return false
	}
	if owner.Text == "tags" {
		h.Log.Errorf(owner.At, "Reserved name", "This machine's host list would replace the folder hostlists/tags. Rename it.")
	}
	h.hostsOf[owner.Text] = hosts
	h.ownerNames = append(h.ownerNames, owner.Text)
	for _, host := range hosts {
		free := h.hostNames.Claim(h.Log, "host name", source.Field{Text: host, At: owner.At})
		if !free {
			break
		}
	}
	return true
}

// poolsOf returns the pools that have a tag.
func (h *hostSet) poolsOf(tag string) []*MachineDraft {
	var pools []*MachineDraft
	for _, rule := range h.Config.TagRules[tag] {
		if m := h.machine(rule.Owner); m != nil && m.Pool != nil && !slices.Contains(pools, m) {
			pools = append(pools, m)
		}
	}
	return pools
}

// withPartitions returns the machines, and then the partitions.
func (h *hostSet) withPartitions() []*MachineDraft { return slices.Concat(h.machines, h.partitions) }

// machineOrPartition returns nil if there is neither by that name.
func (h *hostSet) machineOrPartition(name string) *MachineDraft {
	return cmp.Or(h.machine(name), h.partitionNamed(name))
}

// partitionNamed returns nil if there is none by that name.
func (h *hostSet) partitionNamed(name string) *MachineDraft {
	p, _ := list.Find(h.partitions, func(p *MachineDraft) bool { return p.Name == name })
	return p
}

// onPartition returns a partition that has the tag, or nil.
func (h *hostSet) onPartition(tag string) *MachineDraft {
	p, _ := list.Find(h.partitions, func(p *MachineDraft) bool { return h.hasTag(p.Name, tag) })
	return p
}

// allOwners reports whether the tag is given, and only by machines that pass the test.
func (h *hostSet) allOwners(tag string, test func(*MachineDraft) bool) bool {
	rules := h.Config.TagRules[tag]
	return len(rules) > 0 && !slices.ContainsFunc(rules, func(rule config.TagRule) bool {
		m := h.machine(rule.Owner)
		return m == nil || !test(m)
	})
}

// hasTag reports whether a machine or partition gives the tag to any of its hosts.
func (h *hostSet) hasTag(owner, tag string) bool {
	return slices.ContainsFunc(h.Config.TagRules[tag], func(rule config.TagRule) bool { return rule.Owner == owner })
}

// keylessTags gives, for each tag that has one, a machine that takes no SSH key.
func (h *hostSet) keylessTags() map[string]string {
	keyless := map[string]string{}
	for tag, rules := range h.Config.TagRules {
		for _, rule := range rules {
			if m := h.machine(rule.Owner); m != nil && !m.TakesKey() {
				keyless[tag] = m.Name
			}
		}
	}
	return keyless
}

// subnets returns those that the machines and partitions name, in their order.
func (h *hostSet) subnets() []string {
	names := list.Map(h.withPartitions(), func(m *MachineDraft) string { return m.Subnet })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
