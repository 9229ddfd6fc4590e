package sdk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// only returns the errors and warnings of one check.
func (r *rehearsed) only(check preflight.Check, c resources.Cluster, o azure.PreflightOptions) string {
	r.t.Helper()
	findings, err := r.Preflight(r.ctx, c, o)
	must(r.t, err)
	return lines(slices.DeleteFunc(findings, func(f preflight.Finding) bool { return f.Check != check || f.Severity == preflight.Note }))
}

func TestTheRightToAssignRolesIsAskedBeforeTheGroupExists(t *testing.T) {
	t.Parallel()
	const contributor = `{"actions":["*"],"notActions":["Microsoft.Authorization/*/Write"]}`
	for roles, refused := range map[string]bool{
		contributor:              true,
		`{"actions":["*/read"]}`: true,
		`{"actions":["*"]}`:      false,
		contributor + `,{"actions":["Microsoft.Authorization/roleAssignments/write"]}`: false,
	} {
		s := newStub(t)
		c := testCluster()
		c.Machines[0].Identity = &resources.Identity{}
		s.on("GET "+testSubscription+"/providers/Microsoft.Authorization/permissions", answer(200, `{"value":[`+roles+`]}`))
		equal(t, refused, strings.Contains(s.inspect(c, azure.PreflightOptions{}), "error template head.managed_identity: the identity of head needs a role"))
	}
}

func TestTheLocalCloudGrantsTheRightToAssignRoles(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := lightCluster()
	c.Machines[0].Identity = &resources.Identity{}
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
	says(t, strings.Join(r.requests, " "), "/permissions")
}

func TestAVolumesPathIsFreeInItsSubnet(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	withVolume := func(group, volume string) resources.Cluster {
		c := testCluster()
		c.Group = group
		c.Network.Group = group
		c.Machines = nil
		pool := resources.NetAppPool{Name: "pool", SizeTiB: 4, ServiceLevel: "Premium", Volumes: []resources.NetAppVolume{{Name: volume, SizeGiB: 1024}}}
		c.NetAppAccounts = []resources.NetAppAccount{{Name: "anf", Subnet: "a", Pools: []resources.NetAppPool{pool}}}
		return c
	}
	r.build(withVolume("rg", "home"))
	r.build(withVolume("apart", "home"))
	guest := withVolume("guest", "home")
	guest.Network = &resources.Network{Name: "net", Group: "rg", Existing: true}
	says(t, r.only(preflight.CheckNames, guest, azure.PreflightOptions{}), "error names anf.pools: another NetApp volume in subnet a is exported as home")
	says(t, failuresOf(t, r.Deploy(r.ctx, guest, r.key, nil))[0].Error(), "FilePathAlreadyInUse")
	guest.NetAppAccounts[0].Pools[0].Volumes[0].Name = "work"
	equal(t, "", r.only(preflight.CheckNames, guest, azure.PreflightOptions{}))

	moved := withVolume("rg", "home")
	moved.NetAppAccounts[0].Pools[0].Name = "other"
	equal(t, "", r.only(preflight.CheckNames, moved, azure.PreflightOptions{DeployOptions: azure.DeployOptions{Prune: true}}))
}

func TestADeletedWorkspacesVaultStopsThePlan(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := testCluster()
	c.Subscription = r.Subscription()
	c.Machines = []resources.Machine{{
		Kind: resources.MLCompute, Name: "train", Size: "Standard_D4s_v5", Pool: &resources.Pool{Parent: "lab", ML: &resources.MLSettings{MaxNodes: 1, PublicIP: true}},
	}}
	equal(t, "", r.only(preflight.CheckNames, c, azure.PreflightOptions{}))
	name := resources.WorkspaceParts(c)[0]
	vault := "/resourceGroups/rg/providers/Microsoft.KeyVault/vaults/" + name
	r.arrange(http.MethodPut, "/resourceGroups/rg", `{"location":"eastus"}`)
	r.arrange(http.MethodPut, vault, `{"location":"eastus","properties":{"enableSoftDelete":true,"tenantId":"`+r.Subscription()+`","sku":{"family":"A","name":"standard"}}}`)
	must(t, r.deleteGroup())
	says(t, r.only(preflight.CheckNames, c, azure.PreflightOptions{}), "error names train.workspace: the vault name "+name+" is taken", "az keyvault purge --name "+name)
}

func TestAnIdentityInAnotherSubscriptionIsLookedUp(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := testCluster()
	const id = "/subscriptions/00000000-0000-4000-8000-00000000beef/resourceGroups/hub/providers/Microsoft.ManagedIdentity/userAssignedIdentities/absent"
	c.Machines = []resources.Machine{{
		Kind: resources.MLCompute, Name: "train", Size: "Standard_D4s_v5",
		Pool: &resources.Pool{Parent: "lab", UserIdentities: []string{id}, ML: &resources.MLSettings{MaxNodes: 1, PublicIP: true}},
	}}
	says(t, r.only(preflight.CheckReferences, c, azure.PreflightOptions{}), "error references train.user_identities: there is no identity "+id)
}

func TestDataDisksMatchTheImages(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := lightCluster()
	c.Machines = c.Machines[:1]
	head := &c.Machines[0]
	head.Image.SKU = "2022-gen2"
	head.DataDisks = []resources.DataDisk{{SizeGB: 8}, {SizeGB: 8}}
	vm := r.build(c)[0]
	must(t, r.Images.SetStage(r.ctx, vm, azure.StageDeprovisioned))
	_, err := r.Images.Capture(r.ctx, c, vm, managedTarget(), "r1", nil)
	must(t, err)
	head.Name = "copy"
	head.Windows = true
	head.Image = resources.Image{Group: "images", Name: "cuda"}
	for want, disks := range map[string][]resources.DataDisk{
		"error image copy.data_disks: size 0 stands for the image's own disk, and images/cuda has none on LUN 2; give that disk a size": {{}, {}, {}},
		"error image copy.data_disks: images/cuda has a disk on LUN 1, which data_disks leaves out; list it with size 0":                {{}},
		"": {{}, {}, {SizeGB: 8}},
	} {
		head.DataDisks = disks
		equal(t, want, r.only(preflight.CheckImage, c, azure.PreflightOptions{}))
	}
	head.DataDisks = []resources.DataDisk{{}}
	says(t, failuresOf(t, r.Deploy(r.ctx, c, r.key, nil))[0].Error(), "dataDisks.lun does not have required")
}

func TestAnImagesOriginIsTracedThroughOthers(t *testing.T) {
	s := newStub(t)
	s.put(library+"images/first", `{"location":"eastus","tags":{"azrig-base-image":"OpenLogic:CentOS:7.7:7.7.1"}}`)
	s.put(library+"images/second", `{"location":"eastus","tags":{"azrig-base-image":"`+library+`images/first"}}`)
	s.put(library+"images/loop", `{"location":"eastus","tags":{"azrig-base-image":"`+library+`images/loop"}}`)
	for name, want := range map[string]string{"second": "OpenLogic:CentOS:7.7:7.7.1", "loop": "", "absent": ""} {
		equal(t, want, s.Images.Origin(t.Context(), testCluster(), resources.Image{Group: "images", Name: name}).String())
	}
}

func TestADNSZoneTakesFewerTags(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := testCluster()
	c.Machines = nil
	c.Network.DNSDomain = "hpc.internal"
	c.StorageAccounts = []resources.StorageAccount{{Name: "site", Containers: []string{"$web", "$root"}}}
	c.Tags = map[string]string{}
	for i := range 13 {
		c.Tags[fmt.Sprint("t", i)] = "x"
	}
	r.build(c)
	c.Tags["more"] = "x"
	says(t, r.only(preflight.CheckTemplate, c, azure.PreflightOptions{}), "hpc.internal would have 16 tags with azrig's own, and Azure allows it 15")
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, r.key, nil)), "TooManyTags")
}

func TestAJumplessMachineNeedsAnotherWayIn(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := lightCluster()
	o := azure.PreflightOptions{Jumpless: []string{"gpu"}}
	says(t, r.only(preflight.CheckNetwork, c, o), "error network gpu.public_ip: azrig could not reach gpu")
	c.Network.Peerings = []resources.Peering{{Name: "hub", Group: "shared", Network: "hub"}}
	equal(t, "", r.only(preflight.CheckNetwork, c, o))
}
