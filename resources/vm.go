package resources

import (
	"strconv"
	"strings"

	"azrig/resources/internal/arm"
)

// declareVMs returns a VM and its parts for each host. A VM is in one zone at
// most, so the hosts take the machine's zones in turn.
func declareVMs(c Cluster, m Machine) []arm.Resource {
	var all []arm.Resource
	for i, name := range m.HostNames() {
		var zone []arm.String
		if len(m.Zones) > 0 {
			zone = arm.Texts(m.Zones[i%len(m.Zones)])
		}
		vm := declareVM(c, m, name)
		vm.Zones.List = zone
		for _, part := range declareConnection(c, m, name, zone) {
			part.PartOf = vm.ID()
			all = append(all, part)
		}
		all = append(all, m.complete(c, vm)...)
	}
	return all
}

func declareVM(c Cluster, m Machine, name string) arm.Resource {
	nic := arm.ResourceID("", arm.TypeInterface, name+arm.InterfaceSuffix)
	onEviction := "Deallocate"
	if m.EphemeralOSDisk != "" { // Azure cannot deallocate such a VM
		onEviction = "Delete"
	}
	p := m.profile(c, onEviction)
	p.OS.ComputerName = arm.Text(name)
	p.Storage.OSDisk.Name = arm.Text(name + arm.DiskSuffix)
	p.Storage.OSDisk.DeleteOption = "Delete"
	for lun := range p.Storage.DataDisks {
		disk := &p.Storage.DataDisks[lun]
		disk.Name = arm.Text(name + arm.DataDiskInfix + strconv.Itoa(lun))
		disk.DeleteOption = "Delete"
	}
	p.Network.Interfaces = []arm.Reference{{ID: nic}}
	vm := arm.VM{Hosting: m.hosting(c), Profile: p}
	vm.Hardware.Size = arm.Text(m.Size)
	dependsOn := []arm.String{nic}
	if m.AvailabilitySet != "" {
		vm.AvailabilitySet = &arm.Reference{ID: arm.ResourceID("", arm.TypeAvailabilitySet, m.AvailabilitySet)}
		dependsOn = append(dependsOn, vm.AvailabilitySet.ID)
	}
	r := arm.NewResource(arm.TypeVM, name, vm)
	r.DependsOn = dependsOn
	return r
}

// declareConnection returns a VM's interface, after any address and security group.
func declareConnection(c Cluster, m Machine, vm string, zone []arm.String) []arm.Resource {
	var parts []arm.Resource
	nic := arm.Interface{AcceleratedNetworking: m.AcceleratedNetworking, IPForwarding: c.routesThrough(vm)}
	ip := arm.IPConfig{AllocationMethod: "Dynamic", Subnet: c.subnetReference(m.Subnet)}
	dependsOn := []arm.String{c.networkID()}
	if m.PublicIP {
		address := declarePublicIP(vm, m.dnsLabel(vm))
		group := declareSecurityGroup(c, m, vm)
		address.Zones.List = zone
		ip.PublicIP = &arm.Reference{ID: address.ID()}
		nic.SecurityGroup = &arm.Reference{ID: group.ID()}
		parts = append(parts, address, group)
		dependsOn = append(dependsOn, address.ID(), group.ID())
	}
	nic.IPConfigurations = []arm.Named[arm.IPConfig]{{Name: arm.Text(vm + arm.IPConfigSuffix), Properties: ip}}
	r := arm.NewResource(arm.TypeInterface, vm+arm.InterfaceSuffix, nic)
	r.DependsOn = dependsOn
	return append(parts, r)
}

// dnsLabel, unless the config gives it, depends only on subscription, group and
// VM. The VM's name is hashed rather than shown, since labels allow fewer
// characters and ban some words.
func (m Machine) dnsLabel(vm string) arm.String {
	if m.DNSName != "" {
		return arm.Text(m.DNSName + strings.TrimPrefix(vm, m.Name))
	}
	return arm.Call("concat", arm.Text("azrig-"), arm.Call("uniqueString", arm.GroupID(), arm.Text(vm)))
}
