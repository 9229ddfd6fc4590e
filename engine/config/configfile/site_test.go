package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/resources"
)

const (
	siteProviders = "/subscriptions/00000000-0000-4000-8000-00000000cafe/resourceGroups/site/providers/"
	siteIdentity  = `"` + siteProviders + `Microsoft.ManagedIdentity/userAssignedIdentities/one"`
	siteSet       = `"` + siteProviders + `Microsoft.Compute/diskEncryptionSets/one"`
)

// The starts of two pools.
const (
	learn  = "ml_compute \"learn\" {\nworkspace = \"lab\"\nsize = \"Standard_D4s_v5\"\nmax_nodes = 1\n"
	crunch = "batch_pool \"crunch\" {\naccount = \"crunch\"\nsize = \"Standard_D4s_v5\"\nimage = \"a:ubuntu:2204:latest\"\ndedicated_nodes = 0\n"
)

// onGPUs gives the scale set more keys.
func onGPUs(keys, blocks string) files {
	return hclWith(blocks, "instances = 2", "instances = 2\n"+keys)
}

func TestMistakesInIdentitiesAndEncryption(t *testing.T) {
	checkMistakes(t, "identity", config.Options{}, []mistake{
		{"a name for an id", onGPUs(`managed_identity = { id = "one" }`, "")},
		{"an empty id", onGPUs(`managed_identity = { id = "" }`, "")},
		{"an id with a role", onGPUs(`managed_identity = { id = `+siteIdentity+`, role = "reader" }`, "")},
		{"an identity for a set", onGPUs("disk_encryption_set = "+siteIdentity, "")},
		{"a key for an ephemeral disk", onGPUs("ephemeral_os_disk = true\ndisk_encryption_set = "+siteSet, "")},
		{"an encrypted image elsewhere", hclWith("image \"i\" {\nfrom = vm.builder\nregions = [\"eastus\"]\n}", `["build"]`, "[]\ndisk_encryption_set = "+siteSet)},
		{"Machine Learning", hclWith(learn + "encryption_at_host = true\nmanaged_identity = { id = " + siteIdentity + " }\n}")},
		{"Batch", hclWith(crunch + "disk_encryption_set = " + siteSet + "\n}")},
	})
}

const keylessAccounts = `
storage_account "store" {
  private    = true
  shared_key = false
  containers = ["data"]
  shares     = { apps = {} }
}
storage_account "fast" {
  private    = true
  shared_key = false
  shares     = { home = { protocol = "nfs" } }
}
`

func TestAMountWithoutAKeyUsesTheIdentityOrTheNetwork(t *testing.T) {
	c := onGPUs("managed_identity = { id = "+siteIdentity+" }", keylessAccounts+
		mountWith("data", "account = \"store\"\ncontainer = \"data\"")+
		mountWith("sets", "account = \"other\"\ncontainer = \"sets\"\nshared_key = false\nread_only = true")+
		mountWith("shared", "account = \"fast\"\nshare = \"home\"")).mustLoad(t, config.Options{})
	equal(t, c.Cluster.Machines[1].Identity.Containers, []resources.ContainerUse{{Account: "store", Name: "data"}, {Account: "other", Name: "sets", ReadOnly: true}})
	equal(t, c.Cluster.StorageAccounts[1].Private, &resources.PrivateAccess{Subnet: "compute"})
	equal(t, c.Cluster.StorageAccounts[1].Subnets, nil)
	for i, step := range c.Steps {
		inputs := inputsOf(t, step)
		equal(t, inputs.Sensitive, false)
		equal(t, strings.HasPrefix(inputs.Env["AZRIG_MOUNT_IDENTITIES"].Text, "gpu=/subscriptions/"), i < 2)
	}
}

func TestSlurmsTagsAreKnownAboveItsBlock(t *testing.T) {
	identity := "managed_identity = { id = " + siteIdentity + " }\n"
	mount := "mount \"m\" {\ntag = \"slurm.hosts\"\npath = \"/sets\"\naccount = \"store\"\ncontainer = \"data\"\n}\n"
	blocks := keylessAccounts + mount + namedStep("s", "head", `args = hosts("slurm.controller")`) + slurmWith("")
	c := hclWith(blocks, "public_ip", identity+"public_ip", "instances", identity+"instances").mustLoad(t, config.Options{})
	equal(t, stepNames(c)[:3], []string{"m", "s", "slurm.nfs_server"})
	for _, m := range c.Cluster.Machines[:2] {
		equal(t, m.Identity.Containers, []resources.ContainerUse{{Account: "store", Name: "data"}})
	}
}

func TestMistakesInPrivateStorage(t *testing.T) {
	const container = "account = \"store\"\ncontainer = \"data\"\n"
	identified := func(keys string) files {
		return onGPUs("managed_identity = { id = "+siteIdentity+" }", keylessAccounts+mountWith("m", keys))
	}
	account := func(keys string) files { return hclWith("storage_account \"store\" {\n" + keys + "\n}") }
	checkMistakes(t, "private-storage", config.Options{}, []mistake{
		{"no identity", hclWith(keylessAccounts + mountWith("m", container))},
		{"a system-assigned identity", onGPUs("managed_identity = true", keylessAccounts+mountWith("m", container))},
		{"SMB", identified("account = \"store\"\nshare = \"apps\"")},
		{"a key", identified(container + `key = secret("vault", "key")`)},
		{"a mount that wants keys", identified(container + "shared_key = true")},
		{"a Batch pool", hclWith(keylessAccounts + crunch + `mounts = { data = { source = "https://store.blob.core.windows.net/data" } }` + "\n}")},
		{"an unknown subnet", account("private = true\nsubnet = \"comptue\"")},
		{"bad zones", account("private = true\ndns_zones = \"a/b\"")},
		{"not private", account(`subnet = "compute"`)},
	})
}
