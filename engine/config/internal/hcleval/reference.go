package hcleval

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/internal/list"
)

// hostSource returns the hosts of a machine or host block.
type hostSource func(owner string) []hostValues

// hostValues are strings that may be unknown. An address that the host does
// not have is cty.NilVal.
type hostValues struct {
	name, privateIP, publicIP, fqdn cty.Value
}

// expectedHosts gives each machine its configured number of hosts, with
// nothing known of them. Evaluating against these finds, before deployment,
// an index past the end or an address that will not exist.
func (f *Module) expectedHosts(owner string) []hostValues {
	unknown := cty.UnknownVal(cty.String)
	host := hostValues{name: unknown, privateIP: unknown}
	if m, found := f.machines.Spec(owner); !found || m.PublicIP {
		host.publicIP = unknown
		host.fqdn = unknown
	}
	return slices.Repeat([]hostValues{host}, f.machines.HostCount(owner))
}

// deployedHosts gives the hosts as they really are.
func deployedHosts(facts config.Facts) hostSource {
	optional := func(text string) cty.Value {
		if text == "" {
			return cty.NilVal
		}
		return cty.StringVal(text)
	}
	return func(owner string) []hostValues {
		return list.Map(facts.Hosts[owner], func(host config.HostFacts) hostValues {
			return hostValues{cty.StringVal(host.Name), optional(host.PrivateIP), optional(host.PublicIP), optional(host.FQDN)}
		})
	}
}

// afterDeployment returns a scope with a report of its own, so that several can work at once.
func (f *Module) afterDeployment(facts config.Facts) *scope {
	return f.newScope(&source.Report{}, deployedHosts(facts))
}

// blockValue returns what a reference to the block evaluates to. Its "kind"
// lets keys that take references tell them apart.
func (s *scope) blockValue(b *Block, at source.Span) result {
	if b.group != nil {
		return s.groupValue(b, at)
	}
	attributes := map[string]cty.Value{}
	for _, name := range s.file.kindOf(b.Type).Attributes {
		attributes[name] = cty.UnknownVal(cty.String)
		if name == "hosts" || name == "private_ips" {
			attributes[name] = cty.UnknownVal(cty.List(cty.String))
		}
	}
	delete(attributes, "id") // see [scope.withID]
	attributes["kind"] = cty.StringVal(b.Type)
	if !s.expanding || b.Body.Attributes["name"] == nil {
		attributes["name"] = cty.StringVal(b.Label.Text)
	}
	switch {
	case b.Type == "host" && b.Body.Attributes["address"] != nil:
		address := s.named("host."+b.Label.Text+".address", b.Body.Attributes["address"].Expr, at)
		if !address.ok {
			return address
		}
		attributes["address"] = address.value
		if s.hosts != nil {
			attributes["private_ip"] = address.value
			if hosts := s.hosts(b.Label.Text); len(hosts) == 1 && hosts[0].privateIP != cty.NilVal {
				attributes["private_ip"] = hosts[0].privateIP
			}
		}
	case s.hosts != nil && slices.Contains(s.file.kindOf(b.Type).Attributes, "hosts"):
		fillMachine(attributes, s.hosts(b.Label.Text))
	}
	return result{cty.ObjectVal(attributes), true}
}

// fillMachine sets what is known of the hosts, and removes the attributes that
// have no value, so that using one is an error.
func fillMachine(attributes map[string]cty.Value, hosts []hostValues) {
	var names, addresses []cty.Value
	for _, host := range hosts {
		names = append(names, host.name)
		if host.privateIP != cty.NilVal {
			addresses = append(addresses, host.privateIP)
		}
	}
	attributes["hosts"] = stringList(names)
	attributes["private_ips"] = stringList(addresses)
	var only hostValues
	if len(hosts) == 1 {
		only = hosts[0]
	}
	for name, v := range map[string]cty.Value{"private_ip": only.privateIP, "public_ip": only.publicIP, "fqdn": only.fqdn} {
		if _, offered := attributes[name]; offered && v != cty.NilVal {
			attributes[name] = v
		} else {
			delete(attributes, name)
		}
	}
}

func stringList(items []cty.Value) cty.Value {
	if len(items) == 0 {
		return cty.ListValEmpty(cty.String)
	}
	return cty.ListVal(items)
}

// reportNoAddress explains an attribute that fillMachine removed.
func (s *scope) reportNoAddress(vm, attribute string, at source.Span) {
	switch m, found := s.file.machines.Spec(vm); {
	case found && m.Count > 1:
		s.log.Errorf(at, "Several instances", "vm.%s has %d instances, so it has no single %s. Use vm.%s.private_ips or vm.%s.hosts.", vm, m.Count, attribute, vm, vm)
	case found && !m.PublicIP && attribute != "private_ip":
		s.log.Errorf(at, "No public address", "vm.%s has no %s. Set public_ip = true on it, or use private_ip.", vm, attribute)
	default:
		s.log.Errorf(at, "No address", "vm.%s is not deployed, or has no %s. Run azrig build.", vm, attribute)
	}
}

// taggedHosts is hosts("tag"): the names of the tag's hosts, in order.
func (s *scope) taggedHosts(args []string) (cty.Value, error) {
	if s.hosts == nil {
		return cty.UnknownVal(cty.List(cty.String)), nil
	}
	tag := args[0]
	tags := s.file.Config.TagRules
	if tags[tag] == nil {
		known := slices.Sorted(maps.Keys(tags))
		return cty.NilVal, function.NewArgErrorf(0, "no machine has the tag %q; the tags are %q", tag, known[:min(len(known), 20)])
	}
	var names []cty.Value
	for _, rule := range tags[tag] {
		hosts := s.hosts(rule.Owner)
		from, to := rule.Bounds(len(hosts))
		for _, host := range hosts[from:to] {
			names = append(names, host.name)
		}
	}
	return stringList(names), nil
}
