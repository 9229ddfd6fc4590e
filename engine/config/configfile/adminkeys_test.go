package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
)

func TestAdminKeys(t *testing.T) {
	const (
		key   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
		token = "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4fAAAABHNzaDo="
		vm    = "network \"net\" {\naddress_prefix = \"10.0.0.0/16\"\nsubnets = { a = \"10.0.0.0/24\" }\n}\nvm \"v\" {\nsize = \"Standard_D2s_v5\"\nimage = \"p:o:s:latest\"\nsubnet = \"a\"\n}\n"
		pool  = "ml_compute \"m\" {\nworkspace = \"work\"\nsize = \"Standard_D2s_v5\"\n}\n"
	)
	load := func(keys, blocks string) (*config.Config, config.Diagnostics) {
		path := filepath.Join(t.TempDir(), "main.hcl")
		text := "cluster \"c\" {\nadmin_keys = [" + keys + "]\nlocation = \"eastus\"\nresource_group = \"g\"\nadmin_user = \"ops\"\n}\n" + blocks
		equal(t, os.WriteFile(path, []byte(text), 0o600), nil)
		return Load(path, config.Options{})
	}
	cfg, diagnostics := load(`"`+key+` ada@desk\r\n", "# again\n`+key+`"`, vm)
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	equal(t, strings.Join(cfg.Cluster.AdminKeys, "|"), key+" azrig-admin")

	for want, given := range map[string][2]string{
		"not a public key":   {`"ada.pub"`, vm},
		"is a private key":   {`"-----BEGIN OPENSSH PRIVATE KEY-----"`, vm},
		"no key in this":     {`"# nobody"`, vm},
		"takes no options":   {`"no-pty ` + key + `"`, vm},
		"takes only Ed25519": {`"` + token + `"`, vm},
		"nodes of m one key": {`"` + key + `"`, vm + pool},
		"needs a vm":         {`"` + key + `"`, "host \"h\" {\naddress = \"192.0.2.1\"\n}\n"},
	} {
		_, diagnostics := load(given[0], given[1])
		if len(diagnostics) == 0 || !strings.Contains(diagnostics[0].Detail, want) || diagnostics[0].Range.Line != 2 {
			t.Errorf("got %v, want %q on line 2", diagnostics, want)
		}
	}
}
