package sdk

import (
	"fmt"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

func withPrivateAccount(c resources.Cluster) resources.Cluster {
	c.StorageAccounts = []resources.StorageAccount{{
		Name: "store", Containers: []string{"data"}, Shares: []resources.FileShare{{Name: "apps", SizeGiB: 100}},
		Private: &resources.PrivateAccess{Subnet: "a"}, NoSharedKey: true,
	}}
	return c
}

func TestAnAccountBecomesPrivateAndOpenAgain(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := withPrivateAccount(lightCluster())
	c.Machines = nil
	open := c
	open.StorageAccounts = []resources.StorageAccount{{Name: "store", Containers: c.StorageAccounts[0].Containers, Shares: c.StorageAccounts[0].Shares}}
	access := func() string {
		account := r.read(arm.TypeStorageAccount, "store")["properties"]
		return fmt.Sprintln(armjson.Get(account, "publicNetworkAccess"), armjson.Get(account, "networkAcls.defaultAction"), armjson.Get(account, "allowSharedKeyAccess"))
	}
	r.build(open)
	r.build(c)
	equal(t, "Disabled Deny false\n", access())
	says(t, encode(r.read(arm.TypeZoneGroup, "store_file_endpoint/default")), "/privatelink.file.core.windows.net")
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	_, err := r.Lookup(r.ctx, c, resources.Lookup{Kind: resources.SASKey, Name: "store", Item: "data"})
	says(t, fmt.Sprint(err), "has shared_key = false")

	r.deployWith(open, azure.DeployOptions{Prune: true})
	equal(t, "Enabled Allow true\n", access())
	equal(t, true, r.read(arm.TypeEndpoint, "store_blob_endpoint") == nil && r.read(arm.TypeDNSZone, resources.PrivateZone("blob")) == nil)

	r.build(c)
	destroyed, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, true, destroyed.GroupDeleted)
}

func TestAnotherClustersNetworkHasItsOwnZonesAndNoKeys(t *testing.T) {
	r := prepared(t)
	hub := withPrivateAccount(lightCluster())
	hub.Machines = nil
	r.build(hub)
	guest := withPrivateAccount(lightCluster())
	guest.Name = "guest"
	guest.Group = "guest"
	guest.Network = &resources.Network{Name: "net", Group: "rg", Existing: true}
	guest.Machines = nil
	guest.StorageAccounts[0].Name = "more"
	for zones, want := range map[string]string{"": `takes only one; use that one: dns_zones = "rg"`, "site": "group site has no private DNS zone"} {
		guest.StorageAccounts[0].Private.ZoneGroup = zones
		says(t, r.inspect(guest, azure.PreflightOptions{}), "error network more.dns_zones: ", want)
	}
	for _, zones := range []string{"rg", r.api.GroupID("rg")} {
		guest.StorageAccounts[0].Private.ZoneGroup = zones
		equal(t, "", r.inspect(guest, azure.PreflightOptions{}))
		r.build(guest)
	}
	key := azure.Reference{Lookup: resources.Lookup{Kind: resources.StorageKey, Name: "store"}, Step: "mount", MayCome: true}
	says(t, r.only(preflight.CheckReferences, guest, azure.PreflightOptions{References: []azure.Reference{key}}), "error references", "storage account store takes neither a key nor a SAS")

	// What uses the account needs its endpoints too.
	guest.Machines = lightCluster().Machines[:1]
	r.build(guest)
	must(t, r.RecordUses(r.ctx, guest, azure.Uses{Accounts: []string{"store"}}))
	_, err := r.Destroy(r.ctx, hub, azure.DestroyOptions{}, nil)
	says(t, fmt.Sprint(err), "not wholly destroyed")
	_, err = r.Destroy(r.ctx, guest, azure.DestroyOptions{}, nil)
	must(t, err)
	equal(t, nil, r.plan(hub, azure.DeployOptions{}))
}

func TestAnIdentityNeedsADataRoleToMountAContainer(t *testing.T) {
	r := prepared(t)
	c := withPrivateAccount(lightCluster())
	c.Machines[0].Identity = &resources.Identity{ID: siteIdentity + "one", Containers: []resources.ContainerUse{{Account: "store", Name: "data", ReadOnly: true}}}
	r.grant(contributorRole, r.api.SubscriptionID())
	says(t, r.inspect(c, azure.PreflightOptions{}), "head.managed_identity: the identity of head may not read container data of storage account store", "Storage Blob Data Reader")
	r.grant("2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", r.api.SubscriptionID())
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
	c.Machines[0].Identity.Containers[0].ReadOnly = false
	says(t, r.inspect(c, azure.PreflightOptions{}), "may not write to container data", "Storage Blob Data Contributor")
}

func TestAnNFSAccountDoesNotMoveUnderItsHosts(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := lightCluster()
	c.StorageAccounts = []resources.StorageAccount{{Name: "store", SKU: "Premium_LRS", Shares: []resources.FileShare{{Name: "home", SizeGiB: 100, NFS: true}}, Subnets: []string{"a"}}}
	r.build(c)
	c.StorageAccounts[0].Subnets = nil
	c.StorageAccounts[0].Private = &resources.PrivateAccess{Subnet: "a"}
	says(t, r.inspect(c, azure.PreflightOptions{}), "error changes store.private: changing private gives store another address")
	equal(t, "", r.inspect(c, skipping(preflight.CheckChanges)))
}
