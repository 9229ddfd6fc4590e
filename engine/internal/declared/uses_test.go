package declared

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

const usingConfig = `
cluster "lab" {
  location       = "eastus"
  resource_group = "lab"
  admin_user     = "hpcadmin"
}
network "net" { resource_group = "base" }
vm "head" {
  size   = "Standard_D4s_v5"
  image  = "Canonical:ubuntu-24_04-lts:server:latest"
  subnet = "compute"
  tags   = ["head"]
}
batch_pool "work" {
  account         = "account"
  size            = "Standard_D4s_v5"
  image           = "microsoft-dsvm:ubuntu-hpc:2204:latest"
  dedicated_nodes = 1
  mounts = {
    a = { source = "https://pooldata.blob.core.windows.net/sets" }
    b = { source = "filer.lab.internal:/x" }
  }
}
mount "files" {
  tag     = "head"
  path    = "/files"
  account = "homes"
  share   = "home"
}
mount "named" {
  tag    = "head"
  path   = "/named"
  server = "nfs"
  export = "/share"
}
step "own" {
  tag    = "head"
  inline = "true"
  args   = ["10.2.4.9:/data", "10.2.0.0/20", "8.8.8.8", vm.head.private_ip]
}
step "serve" {
  tag    = "head"
  script = "nfsserver.sh"
}
`

func TestUsesAreFoundInMountsStepsAndPools(t *testing.T) {
	path := filepath.Join(t.TempDir(), "main.hcl")
	if err := os.WriteFile(path, []byte(usingConfig), 0o644); err != nil {
		t.Fatal(err)
	}
	cfg, diagnostics := configfile.Load(path, config.Options{SkipScripts: true})
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	uses := Uses(cfg)
	for _, test := range []struct{ got, want []string }{
		{uses.Accounts, []string{"homes", "pooldata"}},
		{uses.Servers, []string{"10.2.4.9", "filer", "nfs"}},
		{FileServers(cfg), []string{"head"}},
	} {
		if got := slices.Compact(slices.Sorted(slices.Values(test.got))); !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
