package sdk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

func lookedUp(kind resources.LookupKind, name, item string) resources.Secret {
	return resources.Secret{Lookup: resources.Lookup{Kind: kind, Name: name, Item: item}}
}

// fullCluster uses every kind of resource. It needs arrangeServices.
func (r *rehearsed) fullCluster() resources.Cluster {
	r.arrangeServices()
	r.arrange(http.MethodPut, "/resourceGroups/shared/providers/Microsoft.Network/virtualNetworks/hub",
		`{"location":"eastus","properties":{"addressSpace":{"addressPrefixes":["10.9.0.0/16"]}}}`)
	c, open := testCluster(), resources.PeeringHalf{AllowAccess: true}
	c.PlacementGroup, c.GroupTags = "near", map[string]string{"group": "only"}
	n := c.Network
	n.Subnets = append(n.Subnets, resources.Subnet{Name: "files", AddressPrefix: "10.0.1.0/24"}, resources.Subnet{Name: "GatewaySubnet", AddressPrefix: "10.0.2.0/27"})
	n.DNSDomain, n.Peerings = "hpc.internal", []resources.Peering{{Name: "hub", Group: "shared", Network: "hub", Local: open, Remote: open}}
	n.Routes = []resources.Route{{Name: "licence", Subnet: "a", AddressPrefix: "10.3.0.0/24", NextHop: "head"}}
	n.Gateway = &resources.VPNGateway{Name: "vpn", Subnet: "GatewaySubnet", Tenant: "https://login.example/t", Audience: "a", Issuer: "https://sts.example/t/"}
	head, gpu := &c.Machines[0], &c.Machines[1]
	head.AvailabilitySet, head.InPlacementGroup, head.Identity = "set", true, &resources.Identity{Role: resources.Contributor}
	head.DataDisks = []resources.DataDisk{{SizeGB: 64}}
	head.CustomData = resources.CustomData{{Text: "#!/bin/sh\n# "}, {Secret: lookedUp(resources.SASKey, "store", "data")}}
	gpu.Count, gpu.Identity, gpu.Password = 1, &resources.Identity{Scope: resources.SubscriptionScope}, lookedUp(resources.VaultSecret, "safe", "pw")
	c.Machines = append(c.Machines, windowsMachine(resources.VM, "dc", 1))
	c.StorageAccounts = []resources.StorageAccount{{Name: "store", Containers: []string{"data"}}}
	c.NetAppAccounts = []resources.NetAppAccount{{
		Name: "anf", Subnet: "files", Directory: &resources.ActiveDirectory{Domain: "hpc.local", Server: "dc", Username: "ops", Password: resources.Secret{Text: "Domain-pass1"}},
		Pools: []resources.NetAppPool{{Name: "pool", SizeTiB: 4, ServiceLevel: "Premium", Volumes: []resources.NetAppVolume{{Name: "home", SizeGiB: 1024}}}},
	}}
	return c
}

// windowsMachine is recorded but not booted by the local cloud, and so costs little.
func windowsMachine(kind resources.Kind, name string, count int) resources.Machine {
	return resources.Machine{
		Kind: kind, Name: name, Count: count, Size: "Standard_D4s_v4", Subnet: "a", Password: resources.Secret{Text: "Hunter2-hunter2"},
		Image: resources.Image{Publisher: "MicrosoftWindowsServer", Offer: "WindowsServer", SKU: "s", Version: "latest"},
	}
}

// lightCluster is testCluster without a node to boot.
func lightCluster() resources.Cluster {
	c := testCluster()
	c.Machines = []resources.Machine{windowsMachine(resources.VM, "head", 1), windowsMachine(resources.ScaleSet, "gpu", 2)}
	c.Machines[0].PublicIP = true
	return c
}

// plan returns the changes that are not "unchanged", and checks that it wrote nothing.
func (r *rehearsed) plan(c resources.Cluster, o azure.DeployOptions) []string {
	r.t.Helper()
	r.writes = nil
	changes, err := r.Changes(r.ctx, c, o)
	must(r.t, err)
	equal(r.t, nil, r.writes)
	var lines []string
	for _, change := range changes {
		if change.Action != azure.Unchanged {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", change.Action, azure.Label(change.Type, change.Name), strings.Join(change.Reasons, "; ")), ": "))
		}
	}
	return lines
}

func (r *rehearsed) deployWith(c resources.Cluster, o azure.DeployOptions) azure.Deployed {
	r.t.Helper()
	o.PublicKey = r.key
	deployed, err := r.DeployWith(r.ctx, c, o, nil)
	must(r.t, err)
	return deployed
}

// outside counts the role assignments and the hub's peerings.
func (r *rehearsed) outside() []int {
	s := &live.Survey{Cluster: testCluster()}
	var err error
	s.Group, err = r.api.ReadGroup(r.ctx, "rg")
	must(r.t, err)
	must(r.t, r.reader.ReadRoles(r.ctx, s))
	hub, err := api.ReadProperties[arm.Network](r.ctx, r.api, "shared", arm.TypeNetwork, "hub")
	must(r.t, err)
	return []int{len(s.Roles), len(hub.Peerings)}
}

func TestEveryKindOfResourceFromBuildToDestroy(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := r.fullCluster()
	hosts := r.build(c)
	equal(t, []bool{false, false, true}, list.Map(hosts, func(h azure.Host) bool { return h.Windows }))
	equal(t, []int{2, 1}, r.outside())
	equal(t, "10.0.1.4", r.lookUp(resources.Lookup{Kind: resources.MountIP, Name: "anf", Item: "pool", Path: "home"}))

	r.reopen()
	r.requests = nil
	findings, err := r.Preflight(r.ctx, c, azure.PreflightOptions{})
	must(t, err)
	equal(t, 0, len(findings))
	r.build(c)
	equal(t, false, strings.Contains(strings.Join(r.requests, " "), "vault"))

	c.Tags = map[string]string{"rewrites": "everything"}
	c.Machines[0].Identity.Role, c.Network.Peerings[0].Remote.AllowForwardedTraffic = resources.Reader, true
	c.Machines[0].DataDisks = append(c.Machines[0].DataDisks, resources.DataDisk{SizeGB: 32})
	says(t, strings.Join(r.plan(c, azure.DeployOptions{}), "\n"), "replace roleAssignments/head: its role", "update virtualNetworkPeerings/hub/hub-rg: what it allows",
		"update virtualMachines/head: data_disks gains 1; the tag rewrites changes")
	findings, err = r.Preflight(r.ctx, c, azure.PreflightOptions{})
	must(t, err)
	equal(t, false, preflight.Refuses(findings))
	equal(t, hosts, r.build(c))
	equal(t, []int{2, 1}, r.outside())

	r.deployWith(c, azure.DeployOptions{Replace: []string{"gpu", "HEAD"}})
	again := r.build(c)
	equal(t, []bool{false, false, true}, []bool{again[0].VMID == hosts[0].VMID, again[1].VMID == hosts[1].VMID, again[0].PublicIP == hosts[0].PublicIP})
	equal(t, []int{2, 1}, r.outside())

	destroyed, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, true, destroyed.GroupDeleted)
	says(t, strings.Join(names(destroyed.Deleted), " "), "head_datadisk1", "hub/hub-rg", "anf/pool/home")
	equal(t, []int{0, 0}, r.outside())
}

func TestWhatLiesOutsideTheGroupGoesWithIt(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := r.fullCluster()
	r.build(c)
	must(t, r.deleteGroup())
	equal(t, []int{1, 1}, r.outside())
	r.build(c) // over a disconnected peering, and the role of an identity that is gone
	equal(t, []int{2, 1}, r.outside())

	destroyed, err := r.Destroy(r.ctx, c, azure.DestroyOptions{NoWait: true}, nil)
	must(t, err)
	equal(t, []bool{true, false, true}, []bool{destroyed.GroupDeleting, destroyed.GroupDeleted, len(destroyed.Kept) == 0})
	r.build(c) // waits for the group to go

	must(t, r.deleteGroup())
	destroyed, err = r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, []string{"gpu", "hub/hub-rg"}, names(destroyed.Deleted))
	equal(t, []int{0, 0}, r.outside())
}

func TestPruningLeavesOnlyTheConfig(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	r.build(r.fullCluster())
	c := testCluster()
	c.Machines = nil
	c.Network.Existing = true
	equal(t, false, strings.Contains(strings.Join(r.plan(c, azure.DeployOptions{}), " "), "/net"))
	c.Network.Existing = false
	says(t, strings.Join(r.plan(c, azure.DeployOptions{}), "\n"), "orphan virtualMachines/head", "orphan disks/head_datadisk0", "orphan roleAssignments/gpu", "orphan natGateways/net_nat")
	says(t, strings.Join(names(r.deployWith(c, azure.DeployOptions{}).Orphans), " "), "gpu", "store")
	equal(t, nil, r.deployWith(c, azure.DeployOptions{Prune: true}).Orphans)
	inventory, err := r.Inventory(r.ctx, c)
	must(t, err)
	equal(t, []string{"net"}, names(inventory.Resources))
	equal(t, 0, r.outside()[0])
}

func TestMissingSecretIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	c.Machines[1].Password = lookedUp(resources.VaultSecret, "absent", "pw")
	_, err := r.DeployWith(r.ctx, c, azure.DeployOptions{}, nil)
	says(t, fmt.Sprintf("%T %v", err, err), "RefusedError", "virtualMachineScaleSets/gpu: looking up secret.absent.pw: there is no vault")
	equal(t, nil, r.writes)
}

func TestSecretsTravelOnlyAsSecureParameters(t *testing.T) {
	s, c := newStub(t), lightCluster()
	must(t, s.deploy(c))
	sent := child(decode[object](t, []byte(s.sent[putDeployment])), "properties")
	equal(t, false, strings.Contains(encode(sent["template"]), "Hunter2"))
	equal(t, `{"type":"securestring"}{"value":"Hunter2-hunter2"}`, encode(child(sent, "template", "parameters", "gpu-password"))+encode(child(sent, "parameters", "gpu-password")))
	c.Machines[0].DataDisks = []resources.DataDisk{{SizeGB: 8}}
	s.mustDeploy(c, "head")
	equal(t, false, strings.Contains(s.sent[putDeployment], "Hunter2"))
}

func TestAddressKeepsItsDNSLabel(t *testing.T) {
	s, c := built(t)
	child(s.doc(network+"publicIPAddresses/head_pip"), "properties", "dnsSettings")["domainNameLabel"] = "head1a2b3c"
	child(s.doc(network+"publicIPAddresses/head_pip"), "properties")["provisioningState"] = "Failed"
	s.mustDeploy(c, "head_pip")
	says(t, s.sent[putDeployment], `"domainNameLabel":"head1a2b3c"`)
	c.Machines[0].DNSName = "chosen"
	s.mustDeploy(c, "head_pip")
	says(t, s.sent[putDeployment], `"domainNameLabel":"chosen"`)
}

func TestDestroyWithoutWaitingInASharedGroup(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	r.arrange(http.MethodPut, "/resourceGroups/rg", `{"location":"eastus"}`)
	r.build(c)
	begun, err := r.Destroy(r.ctx, c, azure.DestroyOptions{NoWait: true}, nil)
	must(t, err)
	equal(t, []string{"gpu", "head", "head_osdisk"}, slices.Sorted(slices.Values(names(begun.Deleting))))
	equal(t, []int{0, 6}, []int{len(begun.Deleted), len(begun.Kept)})
	rest, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, false, rest.GroupDeleted)
	equal(t, "", strings.Join(names(rest.Kept), " "))
}

// buildWithChildren builds the full cluster's network and storage, with two routes.
func (r *rehearsed) buildWithChildren() resources.Cluster {
	c := r.fullCluster()
	c.Machines = nil
	c.NetAppAccounts = nil
	c.Network.Routes = []resources.Route{{Name: "one", Subnet: "a", AddressPrefix: "10.3.0.0/24", NextHop: "10.0.0.9"}, {Name: "two", Subnet: "a", AddressPrefix: "10.4.0.0/24", NextHop: "10.0.0.9"}}
	r.build(c)
	return c
}
