package plan

import (
	"maps"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// firstFormat is the history of a resource that has no record, as the first
// release wrote them. It knows a machine's settings, from a tag of hashes, and
// claims only what has azrig's own names. All else is taken to be somebody's.
type firstFormat struct {
	// edited has a key if its history is known.
	edited  map[string]bool
	claimed map[diff.Name]bool
}

func (h firstFormat) Had(name diff.Name) bool {
	if name.Item != "" && name.Path == "" {
		return h.claimed[name]
	}
	return h.edited[name.Key] || h.claimed[diff.Name{Key: name.Key, Item: name.Item}]
}

func (h firstFormat) Edited(name diff.Name, _ string) (edited, known bool) {
	edited, known = h.edited[name.Key]
	return edited, known
}

func firstFormatHistory(p *Plan, r arm.Resource, e *live.Existing) diff.History {
	h := firstFormat{edited: map[string]bool{}, claimed: map[diff.Name]bool{}}
	id := r.ID()
	if r.Type == arm.TypeInterface {
		id = r.PartOf
	}
	if m, ok := p.Machines[id]; ok && !p.Service.Runs(m) {
		machine := p.ByID[id]
		h.readHashes(p.Cluster, m, machine, api.Value(p.Existing(machine)).Tags.Get(tag.Settings))
	}
	live := p.Definitions[e]
	for _, rule := range armjson.Items(live, "properties.securityRules") {
		name := armjson.Text(rule, "name")
		h.claimed[diff.Name{Key: "allow", Item: name}] = strings.HasPrefix(name, "default-allow-")
	}
	for _, disk := range armjson.Items(live, "properties.storageProfile.dataDisks") {
		lun, own := strings.CutPrefix(armjson.Text(disk, "name"), e.Name+arm.DataDiskInfix)
		h.claimed[diff.Name{Key: "data_disks", Item: lun}] = own && h.edited["data_disks"]
	}
	for _, disk := range armjson.Items(live, "properties.virtualMachineProfile.storageProfile.dataDisks") {
		h.claimed[diff.Name{Key: "data_disks", Item: string(api.Marshal(disk["lun"]))}] = h.edited["data_disks"]
	}
	for _, subnet := range armjson.Items(live, "properties.subnets") {
		if table := p.Survey.FindID(arm.TypeRouteTable, armjson.Text(subnet, "properties.routeTable.id")); table != nil {
			h.claimed[diff.Name{Key: "routes", Item: armjson.Text(subnet, "name")}] = p.Survey.Owns(table)
		}
	}
	if address := p.Survey.FindID(arm.TypePublicIP, e.PublicIP); address != nil {
		h.claimed[diff.Name{Key: "public_ip"}] = p.Survey.Owns(address)
	}
	claimFirewall(p, h, r, e)
	return h
}

// mayPredateRecord reports whether the first release may have made a child that
// the config lacks. It wrote the parent, and nothing shows that it did not.
func mayPredateRecord(t childType, parent arm.Resource, e *live.Existing, child armjson.Object) bool {
	hash := e.Tags.Get(tag.Spec)
	if _, recorded := e.Tags.Record(); recorded || hash == "" {
		return false
	}
	switch t.name {
	case arm.TypeSubnet:
		return firstHash(parent) != hash
	case arm.TypePeering:
		remote, err := sdkarm.ParseResourceID(armjson.Text(child, remoteNetwork))
		return err == nil && strings.HasSuffix(strings.ToLower(armjson.Text(child, "name")), "-"+strings.ToLower(remote.ResourceGroupName))
	case arm.TypeRoute:
		return strings.EqualFold(armjson.Text(child, "properties.nextHopType"), "VirtualAppliance")
	}
	return e.Tags.Get(arm.WorkspaceTag) == "" // a workspace makes containers of its own
}

// firstHash is the spec tag that the first release would give a network or a storage account.
func firstHash(r arm.Resource) string {
	if network, ok := r.Properties.(arm.Network); ok {
		network.Subnets = slices.Clone(network.Subnets)
		for i := range network.Subnets {
			network.Subnets[i].Properties.NATGateway = nil
		}
		r.Properties = network
	}
	tags := maps.Clone(r.Tags)
	maps.DeleteFunc(tags, func(name, _ arm.String) bool { return tag.IsOwn(name.String()) && name.String() != arm.ClusterTag })
	return azure.Digest(api.Marshal(arm.Resource{Type: r.Type, Name: r.Name, Location: r.Location, Tags: tags, SKU: r.SKU, Kind: r.Kind, Properties: r.Properties}))
}

// claimFirewall claims an account's firewall if the spec tag proves that the config gave it as it now is.
func claimFirewall(p *Plan, h firstFormat, r arm.Resource, e *live.Existing) {
	account, ok := r.Properties.(arm.StorageAccount)
	if !ok {
		return
	}
	rules := armjson.Items(p.Definitions[e], "properties.networkAcls.virtualNetworkRules")
	account.Firewall = arm.Firewall{DefaultAction: "Deny"}
	for _, rule := range rules {
		id, err := sdkarm.ParseResourceID(armjson.Text(rule, "id"))
		if err != nil {
			return
		}
		group := id.ResourceGroupName
		if strings.EqualFold(group, p.Cluster.Group) {
			group = ""
		}
		account.Firewall.Subnets = append(account.Firewall.Subnets, arm.Reference{ID: arm.ResourceID(group, arm.TypeSubnet, id.Parent.Name, id.Name)})
	}
	r.Properties = account
	given := firstHash(r) == e.Tags.Get(tag.Spec)
	h.claimed[diff.Name{Key: "subnets"}] = given
	for _, rule := range rules {
		h.claimed[diff.Name{Key: "subnets", Item: armjson.Text(rule, "id")}] = given
	}
}

type hashedSetting struct {
	key   string
	value any
}

// hashedSettings lists what the settings tag has a hash of, in its order.
func hashedSettings(c resources.Cluster, m resources.Machine, r arm.Resource) []hashedSetting {
	profile, hosting := r.Properties.(arm.Bootable).Model()
	disk := profile.Storage.OSDisk
	return []hashedSetting{
		{"size", strings.ToLower(m.Size)}, {"admin_user", c.AdminUser}, {"password", m.Password.String()}, {"custom_data", m.CustomData.String()},
		{"ssh_port", secondSSHPort(c, m)}, {"spot", m.Spot}, {"zones", r.Zones}, {"subnet", strings.ToLower(c.Network.Name + "/" + m.Subnet)},
		{"accelerated_networking", m.AcceleratedNetworking}, {"trusted_launch", m.TrustedLaunch}, {"os_disk_size", disk.SizeGB},
		{"os_storage_sku", disk.ManagedDisk}, {"ephemeral_os_disk", disk.Ephemeral}, {"data_disks", profile.Storage.DataDisks},
		{"storage_sku", hosting.Capabilities}, {"availability_set", strings.ToLower(m.AvailabilitySet)}, {"proximity_placement_group", hosting.PlacementGroup},
		{"single_placement_group", m.SinglePlacementGroup}, {"fault_domain_count", m.FaultDomains}, {"overprovision", m.Overprovision},
		{"managed_identity", m.Identity.GetsRole()},
	}
}

// readHashes compares a machine with its settings tag.
func (h firstFormat) readHashes(c resources.Cluster, m resources.Machine, r arm.Resource, tag string) {
	settings := hashedSettings(c, m, r)
	hashes := strings.Split(tag, ".")
	if len(hashes) != len(settings) {
		return
	}
	for i, s := range settings {
		disks, _ := s.value.([]arm.DataDisk) // to which an addition is no edit
		h.edited[s.key] = hashOf(s.value) != hashes[i] && !startsWith(disks, hashes[i])
	}
	h.edited["storage_sku"] = h.edited["storage_sku"] || h.edited["data_disks"]
	h.edited["storage_cache"] = h.edited["data_disks"]
}

func hashOf(v any) string {
	const length = 8
	return azure.Digest([]byte(strings.Replace(string(api.Marshal(v)), "[]", "null", 1)))[:length]
}

// startsWith reports whether the first of the disks are those that had the hash.
func startsWith(disks []arm.DataDisk, hash string) bool {
	for n := range disks {
		if hashOf(disks[:n]) == hash {
			return true
		}
	}
	return false
}
