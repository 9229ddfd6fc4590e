package sdk

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// read returns a resource of the cluster's group as Azure has it, or nil.
func (r *rehearsed) read(resourceType, name string) armjson.Object {
	r.t.Helper()
	live, err := r.api.Raw.Get(r.ctx, r.api.ResourceID("rg", resourceType, name), arm.APIVersion(resourceType))
	must(r.t, err)
	return live
}

// byHand changes a resource as the portal does. Values are JSON, by path, and
// a path that ends in + is that of a list to add to.
func (r *rehearsed) byHand(resourceType, name string, values map[string]string) {
	r.t.Helper()
	live := r.read(resourceType, name)
	for at, text := range values {
		v := decode[any](r.t.(*testing.T), []byte(text))
		if list, adds := strings.CutSuffix(at, "+"); adds {
			items, _ := armjson.Get(live, list).([]any)
			at, v = list, append(items, v)
		}
		armjson.Set(live, at, v)
	}
	r.put(r.api.ResourceID("rg", resourceType, name), arm.APIVersion(resourceType), encode(live))
	must(r.t, api.Poll(r.ctx, func(context.Context) (bool, error) {
		return armjson.Text(r.read(resourceType, name), "properties.provisioningState") == "Succeeded", nil
	}))
}

func (r *rehearsed) put(id, version, body string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPut, "https://management.azure.com"+id+"?api-version="+version, strings.NewReader(body))
	must(r.t, err)
	token, _ := r.local.Token(r.ctx)
	request.Header.Set("Authorization", "Bearer "+token)
	answer, err := r.local.RoundTrip(request)
	must(r.t, err)
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode >= 300 {
		r.t.Fatalf("PUT %s: %s", id, text)
	}
}

func (r *rehearsed) planText(c resources.Cluster) string {
	r.t.Helper()
	return strings.Join(r.plan(c, azure.DeployOptions{}), "\n")
}

const theirRule = `{"name":"theirs","properties":{"priority":2000,"direction":"Inbound","access":"Allow","protocol":"Tcp","description":"[not an expression]",
	"sourceAddressPrefix":"10.0.0.0/8","sourcePortRange":"*","destinationAddressPrefix":"*","destinationPortRange":"3000"}}`

func TestUpdatesKeepWhatWasSetByHand(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	c.StorageAccounts = []resources.StorageAccount{{Name: "store", Shares: []resources.FileShare{{Name: "files", SizeGiB: 100}}}}
	c.Tags = map[string]string{"stays": "a", "goes": "a"}
	r.build(c)
	theirs := r.api.ResourceID("rg", arm.TypeUserIdentity, "theirs")
	r.put(theirs, "2024-11-30", `{"location":"eastus","properties":{}}`)
	additions := []struct{ resourceType, name, at, value, shows string }{
		{arm.TypeSecurityGroup, "head_nsg", "properties.securityRules+", theirRule, `"[not an expression]"`},
		{arm.TypeVM, "head", "properties.storageProfile.dataDisks+", `{"lun":5,"name":"results","createOption":"Empty","diskSizeGB":64}`, `"results"`},
		{arm.TypeVM, "head", "tags.owner", `"[ada]"`, `"owner":"[ada]"`},
		{arm.TypeVM, "head", "identity", `{"type":"UserAssigned","userAssignedIdentities":{"` + theirs + `":{}}}`, theirs},
		{arm.TypeInterface, "head_nic", "properties.dnsSettings", `{"dnsServers":["10.9.9.9"]}`, `"10.9.9.9"`},
		{arm.TypePublicIP, "head_pip", "properties.idleTimeoutInMinutes", `30`, `"idleTimeoutInMinutes":30`},
		{arm.TypeScaleSet, "gpu", "properties.scaleInPolicy", `{"rules":["OldestVM"]}`, `"OldestVM"`},
		{arm.TypeNetwork, "net", "properties.flowTimeoutInMinutes", `10`, `"flowTimeoutInMinutes":10`},
		{arm.TypeNetwork, "net", "properties.subnets.0.properties.privateEndpointNetworkPolicies", `"Enabled"`, `"privateEndpointNetworkPolicies":"Enabled"`},
		{arm.TypeNetwork, "net", "properties.addressSpace.addressPrefixes+", `"10.5.0.0/16"`, `"10.5.0.0/16"`},
		{arm.TypeStorageAccount, "store", "properties.networkAcls", `{"defaultAction":"Deny"}`, `"Deny"`},
		{arm.TypeShare, "store/default/files", "properties.accessTier", `"Cool"`, `"Cool"`},
	}
	for _, a := range additions {
		r.byHand(a.resourceType, a.name, map[string]string{a.at: a.value})
	}
	equal(t, nil, r.plan(c, azure.DeployOptions{}))

	c.Tags = map[string]string{"stays": "b"}
	r.deployWith(c, azure.DeployOptions{})
	equal(t, false, slices.ContainsFunc(r.writes, func(w string) bool { return !strings.Contains(w, "/tags/default") }))
	head := &c.Machines[0]
	head.Allow, head.DNSName, head.Identity = []resources.Service{resources.HTTPS}, "login", &resources.Identity{}
	head.DataDisks = []resources.DataDisk{{SizeGB: 8}}
	c.Machines[1].Count = 3
	c.Network.Subnets = append(c.Network.Subnets, resources.Subnet{Name: "b", AddressPrefix: "10.0.1.0/24"})
	c.Network.Routes = []resources.Route{{Name: "out", Subnet: "b", AddressPrefix: "10.3.0.0/24", NextHop: "head"}}
	c.StorageAccounts[0].SKU, c.StorageAccounts[0].Shares[0].SizeGiB = "Standard_GRS", 200
	plan := r.planText(c)
	r.build(c)
	for _, a := range additions {
		says(t, plan, "update "+azure.Label(a.resourceType, a.name))
		says(t, encode(r.read(a.resourceType, a.name)), a.shows)
	}
	written := encode(r.read(arm.TypeSecurityGroup, "head_nsg"))
	says(t, written, "default-allow-https", `"stays":"b"`)
	equal(t, false, strings.Contains(written, "default-allow-rdp") || strings.Contains(written, "goes"))
}

func TestOutsideChangesAreShownAndPutBack(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	head := &c.Machines[0]
	head.AllowFrom, head.OSDiskGB, head.DataDisks = []string{"192.0.2.0/24"}, 200, []resources.DataDisk{{SizeGB: 8}}
	c.Tags = map[string]string{"cost": "a"}
	r.build(c)
	r.byHand(arm.TypeSecurityGroup, "head_nsg", map[string]string{"properties.securityRules.0.properties.sourceAddressPrefix": `"*"`, "tags.cost": `"b"`})
	r.byHand(arm.TypeVM, "head", map[string]string{
		"properties.hardwareProfile.vmSize": `"Standard_D8s_v5"`, "properties.storageProfile.osDisk.diskSizeGB": "300", "properties.storageProfile.dataDisks": "[]",
	})
	const grown = "os_disk_size was changed from 200 to 300 outside azrig, which Azure cannot undo in place"
	equal(t, []string{
		"update networkSecurityGroups/head_nsg: allow_from (default-allow-rdp) was changed to * outside azrig, and goes back to 192.0.2.0/24; the tag cost changes",
		"update virtualMachines/head: data_disks lost 0 outside azrig, and gets it back; " +
			"size was changed to Standard_D8s_v5 outside azrig, and goes back to Standard_D4s_v4, which restarts it; " + grown,
	}, r.plan(c, azure.DeployOptions{Prune: true}))
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "which restarts it", "asks first")
	equal(t, nil, r.writes)

	var progress []string
	_, err := r.DeployWith(r.ctx, c, azure.DeployOptions{Restart: true}, func(p azure.Progress) { progress = append(progress, p.Name+" "+p.State) })
	must(t, err)
	says(t, strings.Join(progress, ","), "head_nsg updated", "head updated")
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	says(t, encode(r.read(arm.TypeVM, "head")), `"diskSizeGB":300`, "head_datadisk0")
	says(t, r.inspect(c, azure.PreflightOptions{}), grown)
	head.OSDiskGB = 300 // a config that comes to match is no change that Azure must make
	r.build(c)
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
}

func TestScaleSetsImageThatWasChangedOutsideIsShown(t *testing.T) {
	s, c := built(t)
	child(s.doc(compute+"virtualMachineScaleSets/gpu"), "properties", "virtualMachineProfile", "storageProfile", "imageReference")["offer"] = "other"
	changes, err := s.Changes(t.Context(), c, azure.DeployOptions{})
	must(t, err)
	says(t, fmt.Sprint(changes), "image was changed from p:o:s:latest to p:other:s:1.0.0 outside azrig")
}

func TestTagsWaitForABusyResource(t *testing.T) {
	s, c := built(t)
	s.on("PATCH /gpu"+tagsSuffix, refusal(409, "AnotherOperationInProgress"), exchange{})
	c.Machines[1].Tags = map[string]string{"cost": "a"}
	must(t, s.deploy(c))
	says(t, encode(s.doc(compute+"virtualMachineScaleSets/gpu")), `"cost":"a"`)
}

func TestUntaggedChildrenThatLeaveTheConfigAreOrphans(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := r.buildWithChildren()
	n := c.Network
	r.byHand(arm.TypeNetwork, "net", map[string]string{"properties.subnets+": `{"name":"theirs","properties":{"addressPrefix":"10.0.9.0/24"}}`})
	n.Subnets, n.Routes, n.Peerings, c.StorageAccounts[0].Containers = slices.Delete(n.Subnets, 1, 2), n.Routes[:1], nil, nil
	c.Tags = map[string]string{"rewrites": "the records"}
	r.build(c)
	equal(t, []string{
		"orphan subnets/net/files", "orphan virtualNetworkPeerings/net/hub-shared", "orphan virtualNetworkPeerings/hub/hub-rg",
		"orphan routes/one/two", "orphan containers/store/default/data",
	}, r.plan(c, azure.DeployOptions{}))

	n.Subnets = append(n.Subnets, resources.Subnet{Name: "renamed", AddressPrefix: "10.0.1.0/24"})
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "subnets/net/files has left the config, and is in the way", "--prune")
	equal(t, nil, r.writes)
	r.deployWith(c, azure.DeployOptions{Prune: true})
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	subnets := list.Map(armjson.Items(r.read(arm.TypeNetwork, "net"), "properties.subnets"), func(s armjson.Object) string { return armjson.Text(s, "name") })
	equal(t, []string{"a", "GatewaySubnet", "theirs", "renamed"}, subnets)
	equal(t, 0, r.outside()[1])
}

func TestFirstVMIsNeverLostToARenaming(t *testing.T) {
	s, c := built(t)
	c.Machines[0].Count = 2
	s.refused(s.deploy(c), "the first VM is named head0001, and Azure cannot rename head", "--replace head --prune")
	_, err := s.DeployWith(t.Context(), c, azure.DeployOptions{Replace: []string{"head"}, Prune: true}, nil)
	must(t, err)
	c.Machines[0].Count = 1
	s.refused(s.deploy(c), "Azure cannot rename head0001", "name the block head0001")
	c.Machines[0].Name = "head0001"
	s.mustDeploy(c)
}

// A destroy that did not wait may take the network between two reads of it.
func TestANetworkThatGoesWhileItIsReadIsToBeMade(t *testing.T) {
	s, c := newStub(t), testCluster()
	must(t, s.deploy(c))
	network := s.doc("/subscriptions/" + testSubscription + "/resourceGroups/rg/providers/Microsoft.Network/virtualNetworks/net")
	s.on("GET /virtualNetworks/net", answer(200, encode(network)), refusal(404, "ResourceNotFound"))
	changes, err := s.Changes(t.Context(), c, azure.DeployOptions{})
	must(t, err)
	i := slices.IndexFunc(changes, func(change azure.Change) bool { return change.Name == "net" })
	equal(t, azure.Create, changes[i].Action)
}
