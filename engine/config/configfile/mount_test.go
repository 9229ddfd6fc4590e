package configfile

import (
	"testing"

	"azrig/engine/config"
	"azrig/resources"
)

const mountAccounts = `
variable "key" {
  sensitive = true
  default   = "aHVudGVyMg=="
}
storage_account "plain" {
  name       = "plain${1}"
  containers = ["blobs"]
  shares     = { apps = {} }
}
storage_account "fast" {
  shares = { home = { size = 256, protocol = "nfs" } }
}
`

func mountWith(name, keys string) string {
	return "mount \"" + name + "\" {\ntag = \"gpu\"\npath = \"/" + name + "/\"\n" + keys + "\n}\n"
}

func TestMountsBecomeSteps(t *testing.T) {
	c := hclWith(mountAccounts+
		mountWith("apps", "account = storage_account.plain\nshare = \"apps\"\nread_only = true\noptions = [\"uid=7\"]")+
		mountWith("shared", "account = \"fast\"\nshare = \"home\"")+
		mountWith("blobs", "account = \"other\"\ncontainer = \"blobs\"\nkey = var.key")+
		mountWith("head", "server = vm.head.private_ip\nexport = \"/srv\"")+
		"check \"c\" {\ntag = \"gpu\"\nafter = [mount.head]\n}").mustLoad(t, config.Options{})
	equal(t, c.Cluster.StorageAccounts, []resources.StorageAccount{
		{Name: "plain1", SKU: "Standard_LRS", Containers: []string{"blobs"}, Shares: []resources.FileShare{{Name: "apps", SizeGiB: 100}}},
		{Name: "fast", SKU: "Premium_LRS", Shares: []resources.FileShare{{Name: "home", SizeGiB: 256, NFS: true}}, Subnets: []string{"compute"}},
	})
	for i, want := range []struct {
		args []config.Value
		key  string
	}{
		{data("smb", "plain1.file.core.windows.net", "apps", "/apps", "ro,uid=7"), "@sakey.plain1@"},
		{data("nfs", "fast.file.core.windows.net", "/fast/home", "/shared", "vers=4,minorversion=1,sec=sys,nconnect=4"), ""},
		{data("blob", "other.blob.core.windows.net", "blobs", "/blobs", ""), "@var.key@"},
		{data("nfs", "10.2.4.4", "/srv", "/head", ""), ""},
	} {
		inputs := inputsOf(t, c.Steps[i])
		equal(t, inputs.Args, want.args)
		equal(t, inputs.Env["AZRIG_MOUNT_KEY"].Fingerprint, want.key)
		equal(t, inputs.Sensitive, want.key != "")
	}
	equal(t, c.Steps[4].After, []string{"head"})
}

func TestMountMistakes(t *testing.T) {
	with := func(keys string, edits ...string) files {
		return hclWith(mountAccounts + edit(mountWith("m", keys), edits...))
	}
	const server = "server = \"nas\"\nexport = \"/srv\""
	checkMistakes(t, "mount", config.Options{}, []mistake{
		{"no source", with("")},
		{"no share", with(`account = "other"`)},
		{"share without account", with("share = \"apps\"\n" + server)},
		{"unknown share", with("account = \"fast\"\nshare = \"hom\"")},
		{"unknown container", with("account = \"plain1\"\ncontainer = \"blob\"\nshare = \"apps\"")},
		{"other protocol, and a key for NFS", with("account = \"fast\"\nshare = \"home\"\nprotocol = \"smb\"\nkey = var.key")},
		{"plain key", with("account = \"other\"\nshare = \"apps\"\nkey = \"aHVudGVyMg==\"")},
		{"bad server and options", with("server = \"nas:/srv\"\nexport = \"srv\"\noptions = [\"a b\", \"soft,bg\"]\nargs = []")},
		{"unknown server", with("server = vm.haed.private_ip\nexport = \"/srv\"")},
		{"over the admin's home", with(server, "/m/", "/home")},
		{"on the temporary disk", with(server, "/m/", "/mnt/data")},
		{"over another mount", hclWith(edit(mountWith("a", server), "/a/", "/b/in") + mountWith("b", server))},
		{"standard NFS", hclWith(edit(mountAccounts, `"fast" {`, `"fast" {`+"\nsku = \"Standard_LRS\""))},
		{"premium limits", hclWith(edit(mountAccounts, "apps = {}", `Apps = { size = 10, protocol = "nfs" }`))},
	})
}

func TestTheNetAppScriptMarksItsVolumesAlsoAsADep(t *testing.T) {
	c := hclWith(`
netapp "files" {
  subnet = "storage"
  pools  = { fast = { size = 4, service_level = "Premium", volumes = { home = { size = 1, mount = "/share" } } } }
}
step "own" {
  tag    = "gpu"
  sudo   = true
  script = "auto_netappfiles_mount.sh"
}
step "wrapped" {
  tag    = "gpu"
  inline = "scripts/auto_netappfiles_mount.sh"
  deps   = ["auto_netappfiles_mount.sh"]
}`, `compute = "10.2.4.0/22"`, `compute = "10.2.4.0/22", storage = "10.2.8.0/24"`).mustLoad(t, config.Options{})
	mark := c.Cluster.Name + ".netapp:"
	for i, step := range c.Steps {
		equal(t, step.Mounts, map[string]string{mark + "home": "/share"})
		equal(t, inputsOf(t, step).Env["AZRIG_NETAPP_MARK"].Text, mark)
		equal(t, step.MayNotMount, i == 1)
	}
}
