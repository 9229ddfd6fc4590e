package sdk

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
	"azrig/resources/rehearsal"
)

const (
	siteGroup       = "/subscriptions/" + rehearsal.Subscription + "/resourceGroups/site"
	siteSet         = siteGroup + "/providers/" + arm.TypeEncryptionSet + "/"
	siteIdentity    = siteGroup + "/providers/" + arm.TypeUserIdentity + "/"
	contributorRole = "b24988ac-6180-42a0-ab88-20f7382dd24c"
)

// prepared returns a cloud whose site has three identities and two encryption sets, and whose operator assigns no roles.
func prepared(t *testing.T) *rehearsed {
	t.Parallel()
	r := rehearse(t)
	r.arrange(http.MethodPut, "/resourceGroups/site", `{"location":"eastus"}`)
	for _, name := range []string{"one", "two", "theirs"} {
		r.put(siteIdentity+name, "2024-11-30", `{"location":"eastus","properties":{}}`)
	}
	for _, region := range []string{"eastus", "westus2"} {
		r.put(siteSet+region, "2025-01-02", `{"location":"`+region+`","properties":{"activeKey":{"keyUrl":"https://safe.vault.azure.net/keys/k/1"}}}`)
	}
	r.reopen("no-role-rights")
	return r
}

// grant has the site's owner give the identity "one" a role.
func (r *rehearsed) grant(role, scope string) {
	r.t.Helper()
	r.reopen()
	found, err := r.api.ReadByID(r.ctx, siteIdentity+"one")
	must(r.t, err)
	r.put(scope+"/providers/"+arm.TypeRoleAssignment+"/"+role, "2022-04-01", encode(object{"properties": object{
		"principalId": armjson.Text(found, "properties.principalId"), "roleDefinitionId": r.api.SubscriptionID() + "/providers/" + arm.TypeRoleDefinition + "/" + role,
	}}))
	r.reopen("no-role-rights")
}

func (r *rehearsed) identitiesOf(vm string) string {
	identity := armjson.Get(r.read(arm.TypeVM, vm), "identity").(armjson.Object)
	users, _ := identity["userAssignedIdentities"].(armjson.Object)
	return fmt.Sprint(identity["type"], list.Map(slices.Sorted(maps.Keys(users)), path.Base))
}

func TestAnOperatorWhoAssignsNoRolesUsesAPreparedIdentity(t *testing.T) {
	r := prepared(t)
	c := lightCluster()
	head := &c.Machines[0]
	head.Identity = &resources.Identity{}
	says(t, r.inspect(c, azure.PreflightOptions{}), "you may not assign roles", "managed_identity = { id =")
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "AuthorizationFailed")
	head.Identity = &resources.Identity{ID: siteIdentity + "absent"}
	says(t, r.inspect(c, azure.PreflightOptions{}), "error references head.managed_identity: there is no identity")

	head.Identity.ID = siteIdentity + "one"
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
	r.build(c)
	r.byHand(arm.TypeVM, "head", map[string]string{"identity": encode(object{
		"type": "SystemAssigned, UserAssigned", "userAssignedIdentities": object{siteIdentity + "one": object{}, siteIdentity + "theirs": object{}},
	})})
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	head.Identity.ID = siteIdentity + "two"
	says(t, r.planText(c), "managed_identity loses one", "managed_identity gains two")
	r.build(c)
	equal(t, "SystemAssigned, UserAssigned[theirs two]", r.identitiesOf("head"))

	_, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	left, err := r.api.ReadByID(r.ctx, siteIdentity+"two")
	must(t, err)
	equal(t, true, left != nil)
}

func TestTheRightToAttachAnIdentityIsAsked(t *testing.T) {
	t.Parallel()
	const id = groups + "site/providers/" + arm.TypeUserIdentity + "/one"
	for roles, refused := range map[string]bool{
		`{"actions":["*/read"]}`: true,
		`{"actions":["Microsoft.ManagedIdentity/userAssignedIdentities/*/assign/action"]}`: false,
	} {
		s := newStub(t)
		c := testCluster()
		c.Machines[0].Identity = &resources.Identity{ID: id}
		s.put(id, `{}`)
		s.on("GET /one/providers/Microsoft.Authorization/permissions", answer(200, `{"value":[`+roles+`]}`))
		equal(t, refused, strings.Contains(s.inspect(c, azure.PreflightOptions{}), "error references head.managed_identity: you may not attach identity"))
	}
}

func TestTheRolesOfAHeadNodesIdentityAreRead(t *testing.T) {
	r := prepared(t)
	c := lightCluster()
	c.Machines[0].Identity = &resources.Identity{ID: siteIdentity + "one"}
	node := windowsMachine(resources.VM, "batch", 1)
	node.Identity = &resources.Identity{ID: siteIdentity + "two"}
	node.DiskEncryptionSet = siteSet + "eastus"
	o := azure.PreflightOptions{Head: c.Machines[0], Partitions: []preflight.Partition{{Machine: node}}}
	says(t, r.only(preflight.CheckAutoscale, c, o), "head.managed_identity: the identity of head may not make and delete nodes in group rg", "create group rg and run",
		"may not attach identity two", "may not read disk encryption set eastus")
	r.arrange(http.MethodPut, "/resourceGroups/rg", `{"location":"eastus"}`)
	r.grant(contributorRole, r.api.GroupID("rg"))
	r.grant("f1a07417-d97a-45cb-824c-7a7467783830", siteGroup)
	equal(t, "", r.only(preflight.CheckAutoscale, c, o))
	o.Partitions[0].Identity = &resources.Identity{}
	says(t, r.only(preflight.CheckAutoscale, c, o), "may not give the nodes of batch their role")
}

func TestEncryptionNeedsTheFeatureAndASetNearby(t *testing.T) {
	r := prepared(t)
	c := lightCluster()
	gpu := &c.Machines[1]
	gpu.EncryptionAtHost = true
	gpu.DataDisks = []resources.DataDisk{{SizeGB: 8}}
	for set, want := range map[string]string{
		siteSet + "westus2": "is in westus2, not eastus", siteSet + "absent": "there is no disk encryption set",
		strings.Replace(siteSet, "cafe", "beef", 1) + "eastus": "is not in subscription",
	} {
		gpu.DiskEncryptionSet = set
		says(t, r.inspect(c, azure.PreflightOptions{}), "error references gpu.disk_encryption_set: ", want)
		says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "DiskEncryptionSet")
	}
	gpu.DiskEncryptionSet = siteSet + "eastus"
	r.reopen("unregistered-feature=EncryptionAtHost")
	says(t, r.inspect(c, azure.PreflightOptions{}), "error providers gpu.encryption_at_host: the subscription lacks the feature", "az feature register")
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "is not enabled for this subscription")
	r.reopen()
	r.build(c)
	model := armjson.Get(r.read(arm.TypeScaleSet, "gpu"), "properties.virtualMachineProfile")
	equal[any](t, true, armjson.Get(model, "securityProfile.encryptionAtHost"))
	for _, disk := range []string{"osDisk", "dataDisks.0"} {
		equal[any](t, gpu.DiskEncryptionSet, armjson.Get(model, "storageProfile."+disk+".managedDisk.diskEncryptionSet.id"))
	}
}

func TestARecordedSizeWithoutEncryptionAtHostIsRefusedAlsoAsAFallback(t *testing.T) {
	t.Parallel()
	s, c := inRegion(t, "eastus2", "eastus2-gpu-2023")
	gpu := &c.Machines[0]
	gpu.Size = "Standard_NC4as_T4_v3"
	gpu.EncryptionAtHost = true
	equal(t, false, strings.Contains(s.inspect(c, azure.PreflightOptions{}), "does not support encryption"))
	gpu.Fallback = []resources.Choice{{Size: "Standard_NC24r_Promo"}}
	says(t, s.inspect(c, azure.PreflightOptions{}), "error features gpu.fallback: with Standard_NC24r_Promo, Standard_NC24r_Promo does not support encryption at host")
}

func TestAnImageKeepsItsBuildersKey(t *testing.T) {
	r := prepared(t)
	c := bootingFrom(resources.Image{Publisher: "Canonical", Offer: "ubuntu-24_04-lts", SKU: "server", Version: "latest"})
	c.Machines = c.Machines[:1]
	c.Machines[0].DiskEncryptionSet = siteSet + "eastus"
	c.Machines[0].DataDisks = []resources.DataDisk{{SizeGB: 8}}
	vm := r.build(c)[0]
	must(t, r.Images.SetStage(r.ctx, vm, azure.StageDeprovisioned))
	target := resources.Capture{VM: "head", Group: "rg", Gallery: "images", Name: "node", Regions: []string{"westus2"}}
	for _, refused := range []resources.Capture{target, managedTarget()} {
		_, err := r.Images.CheckCapture(r.ctx, c, vm, refused, "r1")
		says(t, fmt.Sprint(err), "serves only its own subscription and region")
	}
	target.Regions = nil
	image, err := r.Images.Capture(r.ctx, c, vm, target, "r1", nil)
	must(t, err)
	encryption := armjson.Get(r.read(arm.TypeVersion, "images/node/"+image.Version), "properties.publishingProfile.targetRegions.0.encryption")
	for _, disk := range []string{"osDiskImage", "dataDiskImages.0"} {
		equal[any](t, siteSet+"eastus", armjson.Get(encryption, disk+".diskEncryptionSetId"))
	}
}
