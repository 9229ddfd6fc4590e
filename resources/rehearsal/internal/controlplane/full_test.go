package controlplane

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
)

const alma = "almalinux:almalinux-hpc:9-hpc-gen2"

func templateOf(declared ...object) object {
	for _, r := range declared {
		r.Default("apiVersion", "2025-07-01")
		r.Default("location", "[resourceGroup().location]")
	}
	return object{"$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#", "contentVersion": "1.0.0.0", "resources": declared}.Clone()
}

func (r *rig) setUp(group string, declared ...object) {
	r.Helper()
	r.must(r.Deploy(r.ctx, testSubscription, group, "westeurope", templateOf(declared...), nil))
}

// full returns the template that uses every feature, with what it needs in place.
func (r *rig) full() draft {
	r.setUp("hub-rg", object{"type": arm.TypeNetwork, "name": "hubnet", "properties": object{"addressSpace": object{"addressPrefixes": []any{"10.9.0.0/16"}}}})
	r.accept(alma)
	var d draft
	r.must(json.Unmarshal(must(os.ReadFile("../../../testdata/full.json")), &d.object))
	for _, name := range []string{"head", "hb"} { // a build learns the plan from the image
		arm.Named(d.Objects("resources"), name).Set("plan", object{"publisher": "almalinux", "product": "almalinux-hpc", "name": "9-hpc-gen2"})
	}
	// The template takes a disk from the image, and this image has none.
	first := arm.Named(d.Objects("resources"), "head").Objects("properties.storageProfile.dataDisks")[0]
	first.Set("createOption", "Empty")
	first.Set("diskSizeGB", 32)
	return d
}

func (r *rig) everything() map[string]object {
	s, all := must(r.View()), map[string]object{}
	for key, resource := range s.Resources {
		var body object
		r.must(json.Unmarshal(must(json.Marshal(s.Show(resource))), &body))
		all[key] = body
	}
	return all
}

func farHalf() string {
	return strings.Replace(id(arm.TypeNetwork, "hubnet"), "/rg/", "/hub-rg/", 1) + "/virtualNetworkPeerings"
}

func TestTheFullTemplateDeploysTwiceAlike(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.full()
	equal(t, "failures", r.deploy(d, testKey), map[string]string{})
	first := r.everything()
	equal(t, "failures again", r.deploy(d, testKey), map[string]string{})
	equal(t, "resources", r.everything(), first)
	equal(t, "nodes", r.nodeNames(), []string{"hb000000", "hb000001", "head"})
	for name, n := range r.fakes.byName() {
		equal(t, name, []any{n.boots, n.spec.Domain}, []any{1, "hpc.internal"})
	}
	equal(t, "peering", []string{
		r.get(id(arm.TypePeering, "net", "hub-hub-rg")).Text("properties.peeringState"),
		r.get(farHalf()).Objects("value")[0].Text("properties.peeringState"),
	}, []string{"Connected", "Connected"})
	equal(t, "next hop", r.get(id(arm.TypeRoute, "licence", "licence")).Text("properties.nextHopIpAddress"), r.fakes.byName()["head"].spec.Address.String())
	granted := map[string]string{}
	for _, a := range r.get(arm.SubscriptionID(testGroup) + assignmentsSuffix).Objects("value") {
		granted[a.Text("properties.principalId")] = a.Text("properties.scope")
	}
	equal(t, "roles", granted, map[string]string{
		r.get(id(arm.TypeVM, "head")).Text("identity.principalId"):     testGroup,
		r.get(id(arm.TypeScaleSet, "hb")).Text("identity.principalId"): arm.SubscriptionID(testGroup),
	})
	if raw := must(os.ReadFile(r.home + "/state.json")); strings.Contains(string(raw), testPassword) {
		t.Error("the state holds a password")
	}
}

func TestTheFullTemplateIsDeletedOnlyInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	equal(t, "failures", r.deploy(r.full(), testKey), map[string]string{})
	inUse := map[string]string{
		id(arm.TypeNetwork, "net"): "InUseSubnetCannotBeDeleted", id(arm.TypeRouteTable, "licence"): "InUseRouteTableCannotBeDeleted",
		id(arm.TypePublicIP, "vpn_pip"): "PublicIPAddressCannotBeDeleted", id(arm.TypeZone, "hpc.internal"): "CannotDeleteResource",
		id(arm.TypeNetApp, "anf"): "CannotDeleteResource", id(arm.TypePool, "anf", "pool"): "CannotDeleteResource",
		id(arm.TypeAvailabilitySet, "set"): "OperationNotAllowed", id(arm.TypePlacementGroup, "near"): "OperationNotAllowed",
	}
	for target, code := range inUse {
		equal(t, target, r.try("DELETE", target, nil), code)
	}
	for _, resourceType := range []string{
		arm.TypeVM, arm.TypeScaleSet, arm.TypeVolume, arm.TypePool, arm.TypeNetApp, arm.TypeGateway, arm.TypeNIC, arm.TypeAvailabilitySet, arm.TypePlacementGroup, arm.TypeZoneLink,
		arm.TypeZone, arm.TypeNetwork, arm.TypeNATGateway, arm.TypePublicIP, arm.TypeSecurityGroup, arm.TypeRouteTable, arm.TypeAccount, arm.TypeAssignment,
	} {
		for _, doomed := range must(r.View()).Below(testGroup, resourceType) {
			r.do("DELETE", doomed.ID, nil)
		}
	}
	equal(t, "left in the group", len(must(r.View()).Below(testGroup, "")), 0)
	equal(t, "the far half", r.get(farHalf()).Objects("value")[0].Text("properties.peeringState"), disconnected)
	equal(t, "what is left outside the group is in the way", slices.Sorted(maps.Values(r.deploy(r.full(), testKey))),
		[]string{"RemotePeeringIsDisconnected", "RoleAssignmentUpdateNotPermitted"})
}

func TestFeaturesThatAzureRefuses(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const disk = modelPath + ".storageProfile.osDisk."
	for _, test := range []spoiler{
		{"zone", set(arm.TypeScaleSet, "zones", []any{"4"}), "hb", "InvalidAvailabilityZone"},
		{"zones in a placement group", set(arm.TypeScaleSet, "zones", []any{"1", "2"}), "hb", "BadRequest"},
		{"cached ephemeral disk", set(arm.TypeScaleSet, disk+"caching", "ReadWrite"), "hb", "NotSupported"},
		{"ultra disk", set(arm.TypeScaleSet, "properties.additionalCapabilities.ultraSSDEnabled", false), "hb", "OperationNotAllowed"},
		{"weak password", set(arm.TypeVM, "properties.osProfile.adminPassword", "password"), "dc", "InvalidParameter"},
		{"classic set", set(arm.TypeAvailabilitySet, "sku.name", "Classic"), "head", "OperationNotAllowed"},
		{"principal of no type", set(arm.TypeAssignment, "properties.principalType", nil), "", "PrincipalNotFound"},
		{"route", set(arm.TypeRoute, "properties.nextHopIpAddress", nil), "licence/office", "MissingNextHopIpAddress"},
		{"regional zone", set(arm.TypeZoneLink, "location", "eastus"), "hpc.internal/net", "LocationNotAvailableForResourceType"},
		{"absent peer", set(arm.TypePeering, remotePath, id(arm.TypeNetwork, "none")), "net/hub-hub-rg", "InvalidResourceReference"},
		{"gateway without zones", set(arm.TypeGateway, "properties.sku.name", "VpnGw2"), "vpn", "RegionalVmssVpnGatewayPublicIpsMustNotHaveZonesConfigured"},
		{"volume too large", set(arm.TypeVolume, "properties.usageThreshold", 5*tib), "anf/pool/share", "PoolSizeTooSmall"},
		{"SMB without a directory", set(arm.TypeNetApp, "properties.activeDirectories", nil), "anf/pool/share", "NoActiveDirectoryConfigured"},
		{"account SKU", set(arm.TypeAccount, "sku.name", "Cheap"), "store", "InvalidAccountType"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			d := r.full()
			test.spoil(d)
			failures := r.deploy(d, testKey)
			if test.resource == "" { // its name is a hash
				equal(t, "failures", slices.Collect(maps.Values(failures)), []string{test.code})
			} else {
				equal(t, "failures", failures, map[string]string{test.resource: test.code})
			}
		})
	}
}

func TestMacrosAreAnsweredThroughTheSDK(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	equal(t, "failures", r.deploy(r.full(), testKey), map[string]string{})
	r.setUp("shared", object{"type": arm.TypeWorkspace, "apiVersion": "2023-09-01", "name": "logs"},
		object{"type": arm.TypeRegistry, "apiVersion": "2023-07-01", "name": "images", "sku": object{"name": "Basic"}, "properties": object{"adminUserEnabled": true}},
		object{"type": arm.TypeRegistry, "apiVersion": "2023-07-01", "name": "locked", "sku": object{"name": "Basic"}})
	r.must(r.SetSecret(r.ctx, testSubscription, "vault", "token", "old"))
	r.must(r.SetSecret(r.ctx, testSubscription, "Vault", "token", "it's \"new\"\n"))
	s := must(r.View())
	workspace := s.Global(arm.TypeWorkspace, "logs")
	for lookup, want := range map[resources.Lookup]string{
		{Kind: resources.VaultSecret, Name: "vault", Item: "token"}:        "it's \"new\"\n",
		{Kind: resources.StorageKey, Name: "store"}:                        s.Global(arm.TypeAccount, "store").AccessKey("key1"),
		{Kind: resources.WorkspaceID, Group: "shared", Name: "logs"}:       workspace.Body.Text("properties.customerId"),
		{Kind: resources.WorkspaceKey, Group: "shared", Name: "logs"}:      workspace.AccessKey("primary"),
		{Kind: resources.RegistryKey, Name: "images"}:                      s.Global(arm.TypeRegistry, "images").AccessKey("password")[:52],
		{Kind: resources.MountIP, Name: "anf", Item: "pool", Path: "home"}: "10.2.3.4",
		{Kind: resources.PublicName, Name: "head"}:                         "myhead.eastus.cloudapp.azure.com",
	} {
		got, err := r.client.Lookup(r.ctx, cluster(), lookup)
		r.must(err)
		equal(t, lookup.String(), got, want)
	}
	link, err := r.client.Lookup(r.ctx, cluster(), resources.Lookup{Kind: resources.SASURL, Name: "store", Item: "data", Path: "a"})
	if err != nil || !strings.HasPrefix(link, "https://store.blob.core.windows.net/data/a?") {
		t.Errorf("a signed link: %q, %v", link, err)
	}
	for lookup, want := range map[resources.Lookup]string{
		{Kind: resources.VaultSecret, Name: "vault", Item: "none"}: "SecretNotFound",
		{Kind: resources.VaultSecret, Name: "none", Item: "token"}: "there is no vault none",
		{Kind: resources.RegistryKey, Name: "locked"}:              "admin user is disabled",
		{Kind: resources.StorageKey, Name: "none"}:                 "there is no",
	} {
		_, err := r.client.Lookup(r.ctx, cluster(), lookup)
		contains(t, err, want)
	}
}

func TestOnlyTheClustersSSHPortIsOpen(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	c.SSHPort = 2222
	c.Machines[1].CustomData = resources.CustomData{{Text: "#cloud-config\n"}}
	address := r.build(c)["head"].PublicIP
	equal(t, "the port, and 22", []any{r.dialled(address + ":2222"), r.dropped(address + ":22")}, []any{"head:2222", true})
	r.do("PATCH", id(arm.TypeScaleSet, "gpu"), object{"sku": object{"capacity": 3}})
	for _, name := range []string{"head", "gpu000000", "gpu000002"} {
		equal(t, name, r.fakes.byName()[name].spec.SSHPort, 2222)
	}
	equal(t, "notices", r.notices, []string{"the local cloud does not run custom data"})
}

func TestOnlyAServiceNamedDefaultExistsUnasked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do("PUT", testGroup, object{"location": "westeurope"})
	r.do("PUT", id(arm.TypeNetApp, "anf"), object{"location": "westeurope"})
	volume := object{"location": "westeurope", "properties": object{"usageThreshold": tib, "creationToken": "share"}}
	equal(t, "a volume without its pool", r.try("PUT", id(arm.TypeVolume, "anf", "default", "share"), volume), "ParentResourceNotFound")
}
