// Package enginetest makes the configs and hosts that the engine's unit tests
// start from. Start with [Config].
package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/resources/azure"
)

// Config loads blocks of HCL from a folder of their own. They join the cluster
// "lab" in the group "g", whose admin is "ops" and whose other keys are given.
func Config(t testing.TB, clusterKeys string, blocks ...string) *config.Config {
	t.Helper()
	text := strings.Join(blocks, "")
	if strings.Contains(text, "subnet = ") {
		text += Block("network", "net", `address_prefix = "10.0.0.0/16"`, `subnets = { a = "10.0.0.0/24" }`)
	}
	text += Block("cluster", "lab", `location = "eastus"`, `resource_group = "g"`, `admin_user = "ops"`, clusterKeys)
	path := filepath.Join(t.TempDir(), "main.hcl")
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, diagnostics := configfile.Load(path, config.Options{WorkDir: filepath.Dir(path)})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	return cfg
}

// Block returns a block of HCL with a key on each line.
func Block(kind, name string, keys ...string) string {
	return fmt.Sprintf("%s %q {\n%s\n}\n", kind, name, strings.Join(keys, "\n"))
}

// Machine returns a vm, scale_set or slurm_partition whose tags are its name and "all".
func Machine(kind, name string, keys ...string) string {
	return Block(kind, name, append(keys, `size = "Standard_D2s_v5"`, `image = "p:o:s:latest"`, `subnet = "a"`, fmt.Sprintf(`tags = [%q, "all"]`, name))...)
}

// BatchPool returns a pool of one node, whose tag is its name.
func BatchPool(name string) string {
	return Block("batch_pool", name, `account = "labbatch"`, `size = "Standard_D2s_v5"`,
		`image = "microsoft-dsvm:ubuntu-hpc:2204:latest"`, "dedicated_nodes = 1", fmt.Sprintf("tags = [%q]", name))
}

// Step returns a step that does nothing on the hosts of a tag.
func Step(name, tag string, keys ...string) string {
	return Block("step", name, append(keys, `inline = "true"`, fmt.Sprintf("tag = %q", tag))...)
}

// VM returns a running host of a machine, with the id "id-NAME". Its public address may be empty.
func VM(machine, name, private, public string) azure.Host {
	return azure.Host{Name: name, Machine: machine, VMID: "id-" + name, PrivateIP: private, PublicIP: public, State: azure.Running}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Expect compares a value, as fmt.Sprint gives it, with a text.
func Expect(t testing.TB, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("\ngot  %s\nwant %s", text, want)
	}
}

// ExpectError requires an error whose message has a text in it.
func ExpectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
