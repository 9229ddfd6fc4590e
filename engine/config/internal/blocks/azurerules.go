package blocks

import (
	"maps"
	"slices"
	"strings"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// Azure allows 50 tags on a resource or group. These limits leave room for azrig's own.
const (
	mostMachineTags = 45
	mostClusterTags = 47
	mostGroupTags   = 48
)

// checkAzureRules refuses what Azure would refuse of several keys or blocks together.
func (d *Draft) checkAzureRules() {
	d.checkTagCounts()
	d.storage.checkPrivate(d.network)
	d.storage.checkPoolMounts()
	labels := naming.Space{}
	for _, m := range d.hosts.withPartitions() {
		if m.Pool == nil {
			d.checkFirstBoot(m)
			m.checkDNSLabels(labels)
		}
		if strings.EqualFold(m.Subnet, gatewaySubnet) {
			d.Log.Errorf(m.Object.ValueAt("subnet"), "Subnet is reserved", "Azure keeps %s for gateways. Name another subnet.", gatewaySubnet)
		}
	}
	for _, subnet := range d.storage.netAppSubnets {
		first := d.storage.netAppSubnets[0].Text
		if strings.EqualFold(subnet.Text, gatewaySubnet) {
			d.Log.Errorf(subnet.At, "Subnet is reserved", "Azure keeps %s for gateways. Name another subnet.", gatewaySubnet)
		} else if subnet.Text != "" && first != "" && !strings.EqualFold(subnet.Text, first) {
			d.Log.Errorf(subnet.At, "Second NetApp subnet", "A network has one subnet for NetApp. Use %q here too.", first)
		}
	}
}

func (d *Draft) checkTagCounts() {
	c := d.Config.Cluster
	check := func(o *tree.Object, key string, own map[string]string, most int) {
		names := slices.Concat(slices.Collect(maps.Keys(c.Tags)), slices.Collect(maps.Keys(own)))
		distinct := list.Distinct(list.Map(names, strings.ToLower))
		if len(distinct) > most {
			d.Log.Errorf(o.KeyAt(key), "Too many Azure tags", "Azure allows 50 tags, and azrig needs some, which leaves %d. With the cluster's, these come to %d. Remove some.", most, len(distinct))
		}
	}
	if len(d.Places[""]) == 0 {
		return
	}
	cluster := d.Places[""][0]
	clusterKey := cluster.Either("azure_tags", "global_tags")
	machines := d.hosts.withPartitions()
	if len(machines) > 0 {
		check(cluster, clusterKey, nil, mostMachineTags)
	} else {
		check(cluster, clusterKey, nil, mostClusterTags)
	}
	if len(c.GroupTags) > 0 {
		check(cluster, cluster.Either("group_tags", "resource_tags"), c.GroupTags, mostGroupTags)
	}
	for _, m := range machines {
		if len(m.Tags) > 0 {
			check(m.Object, m.Object.Either("azure_tags", "resource_tags"), m.Tags, mostMachineTags)
		}
	}
}

// checkFirstBoot judges what Azure hands a machine when it makes it.
func (d *Draft) checkFirstBoot(m *MachineDraft) {
	const mostWindowsUser = 20
	c := d.Config.Cluster
	if m.IsWindows() && len(c.AdminUser) > mostWindowsUser {
		d.Log.Errorf(d.adminUser.At, "Invalid user name", "A Windows admin's name may have %d characters. Shorten it.", mostWindowsUser)
	}
	if size := m.CustomDataSize(c); size > resources.MaxCustomData {
		d.Log.Errorf(m.Object.ValueAt("custom_data"), "Custom data too large", "Azure takes %d bytes, not %d. Move the rest into a step, or give a web address.", resources.MaxCustomData, size)
	}
}

// checkDNSLabels judges the labels as they are once each host has added its number.
func (m *MachineDraft) checkDNSLabels(taken naming.Space) {
	const mostCharacters = 63
	if !m.PublicIP || m.DNSName == "" {
		return
	}
	at := m.Object.ValueAt("dns_name")
	for _, host := range m.HostNames() {
		label := m.DNSName + strings.TrimPrefix(host, m.Name)
		if len(label) > mostCharacters {
			m.Object.Log.Errorf(at, "Invalid DNS name", "With its four digits, each name would be longer than %d characters. Shorten it.", mostCharacters)
			return
		}
		claimed := taken.Claim(m.Object.Log, "DNS name", source.Field{Text: label, At: at})
		if !claimed {
			return
		}
	}
}
