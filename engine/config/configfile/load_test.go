package configfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/naming"
)

// files maps slash-separated names to content.
type files map[string]string

// write puts the files in a new folder, along with scripts/a.sh.
func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	put(t, filepath.Join(dir, "scripts", "a.sh"), "#!/bin/sh\n")
	for name, content := range f {
		put(t, filepath.Join(dir, filepath.FromSlash(name)), content)
	}
	return dir
}

func put(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// load reads main.hcl, or config.json if there is none.
func (f files) load(t testing.TB, options config.Options) (*config.Config, config.Diagnostics) {
	t.Helper()
	options.WorkDir = f.write(t)
	if _, found := f["main.hcl"]; found {
		return Load("main.hcl", options)
	}
	return Load("config.json", options)
}

// mustLoad requires that there is no diagnostic at all.
func (f files) mustLoad(t testing.TB, options config.Options) *config.Config {
	t.Helper()
	c, diagnostics := f.load(t, options)
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	return c
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(config.Step{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// underlined renders diagnostics with the text that each one points at.
func underlined(diagnostics config.Diagnostics) []string {
	var lines []string
	for _, d := range diagnostics {
		var text string
		if source := []rune(d.Range.Source); d.Range.Line > 0 {
			text = string(source[d.Range.Column-1 : min(d.Range.EndColumn-1, len(source))])
		}
		lines = append(lines, fmt.Sprintf("%s «%s» %s: %s", d.Severity, text, d.Summary, d.Detail))
	}
	return lines
}

func expectedTags(c *config.Config) map[string][]string {
	hosts := map[string][]string{}
	for _, m := range c.Cluster.Machines {
		hosts[m.Name] = m.HostNames()
	}
	for _, host := range c.Hosts {
		hosts[host.Name] = []string{host.Name}
	}
	return c.Tags(hosts)
}

// order returns "name < after, after" for each step.
func order(c *config.Config) []string {
	var lines []string
	for _, s := range c.Steps {
		lines = append(lines, strings.TrimSuffix(s.Name+" < "+strings.Join(s.After, ", "), " < "))
	}
	return lines
}

// hclBase is a sound config that tests add to or edit.
const hclBase = `cluster "train" {
  location       = "westeurope"
  resource_group = "rg"
  admin_user     = "hpcadmin"
  jump_host      = vm.head
}
network "net" {
  address_prefix = "10.2.0.0/20"
  subnets        = { compute = "10.2.4.0/22" }
}
vm "head" {
  size      = "Standard_D4s_v5"
  image     = "pub:offer:sku:latest"
  subnet    = "compute"
  public_ip = true
  tags      = ["head"]
}
scale_set "gpu" {
  size      = "Standard_ND96isr_H100_v5"
  image     = image("images", "gpu")
  subnet    = "compute"
  instances = 2
  tags      = ["gpu"]
}
vm "builder" {
  size   = "Standard_D8s_v5"
  image  = "pub:offer:sku:1.0.0"
  subnet = "compute"
  tags   = ["build"]
}
`

// jsonBase is hclBase as azhpc would have it.
const jsonBase = `{
  "location": "westeurope",
  "resource_group": "rg",
  "admin_user": "hpcadmin",
  "install_from": "head",
  "variables": {},
  "vnet": {"name": "net", "address_prefix": "10.2.0.0/20", "subnets": {"compute": "10.2.4.0/22"}},
  "resources": {
    "head": {"type": "vm", "vm_type": "Standard_D4s_v5", "image": "pub:offer:sku:latest",
      "subnet": "compute", "public_ip": true, "tags": ["head"]},
    "gpu": {"type": "vmss", "vm_type": "Standard_ND96isr_H100_v5", "image": "image.images.gpu",
      "subnet": "compute", "instances": 2, "tags": ["gpu"]},
    "builder": {"type": "vm", "vm_type": "Standard_D8s_v5", "image": "pub:offer:sku:1.0.0",
      "subnet": "compute", "tags": ["build"]}
  },
  "install": []
}
`

// edit replaces the first of each old text with the new one that follows it.
func edit(text string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			panic("the config has no " + pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func hclWith(blocks string, edits ...string) files {
	return files{"main.hcl": edit(hclBase, edits...) + blocks + "\n"}
}

func jsonWith(variables, install string, edits ...string) files {
	return files{"config.json": edit(edit(jsonBase, edits...), `"variables": {}`, `"variables": {`+variables+`}`, `"install": []`, `"install": [`+install+`]`)}
}

func (f files) and(name, content string) files {
	f[name] = content
	return f
}

func deployed() config.Facts {
	return config.Facts{Hosts: map[string][]config.HostFacts{
		"head":    {{Name: "head", PrivateIP: "10.2.4.4", PublicIP: "203.0.113.9", FQDN: "head.example.com"}},
		"gpu":     {{Name: "gpu000001", PrivateIP: "10.2.4.5"}, {Name: "gpu00000B", PrivateIP: "10.2.4.6"}},
		"builder": {{Name: "builder", PrivateIP: "10.2.4.7"}},
	}}
}

func inputsOf(t testing.TB, s config.Step) config.Inputs {
	t.Helper()
	inputs, err := s.Inputs(deployed())
	if err != nil {
		t.Fatal(err)
	}
	return inputs
}

func data(texts ...string) []config.Value {
	var values []config.Value
	for _, text := range texts {
		values = append(values, config.Value{Text: text, Fingerprint: text})
	}
	return values
}

func TestFormatsGiveTheSameCluster(t *testing.T) {
	fromHCL := hclWith("", "instances = 2", "instances = 2\noverprovision = true", `"train"`, `"config"`).mustLoad(t, config.Options{})
	fromJSON := jsonWith("", "").mustLoad(t, config.Options{})
	equal(t, fromJSON.Cluster, fromHCL.Cluster)
	equal(t, expectedTags(fromJSON), expectedTags(fromHCL))
	equal(t, fromJSON.JumpHost, fromHCL.JumpHost)
}

func TestDiagnosticsComeTogetherInOrder(t *testing.T) {
	c, diagnostics := hclWith(`step "é" { inline = "true" }`, `"westeurope"`, `"é"`, `"compute"`, `"comptue"`).load(t, config.Options{})
	if c != nil || !diagnostics.HasErrors() {
		t.Fatal("the config loaded")
	}
	equal(t, diagnostics[0].Range, config.Range{File: "main.hcl", Line: 2, Column: 20, EndColumn: 23, Source: `  location       = "é"`})
	equal(t, diagnostics.Error(), `main.hcl:2:20: error: Invalid location: "é" is not allowed. Use an Azure region, such as southcentralus.
main.hcl:14:15: error: Unknown subnet: The network has no subnet "comptue". Did you mean "compute"?
main.hcl:31:6: error: Invalid step name: "é" is not allowed. Use `+naming.FileAllowed+`.
main.hcl:31:6: error: Missing key: step "é" needs a value for "tag". Add one.`)
}

func TestManyDiagnosticsKeepTheErrors(t *testing.T) {
	steps := strings.Repeat(`{"script": "a.sh", "tag": "nobody"},`, 300) + `{"script": "gone.sh", "tag": "head"}`
	_, diagnostics := jsonWith("", steps).load(t, config.Options{})
	equal(t, len(diagnostics), limits.Diagnostics+1)
	equal(t, diagnostics[limits.Diagnostics-1].Summary, "Script not found")
	equal(t, diagnostics[limits.Diagnostics].Detail, "101 more are not shown. Fix these first.")
}

func TestConfigInAnotherFolder(t *testing.T) {
	dir := files{"sub/x.hcl": hclBase, "sub/y.json": jsonBase, "sub/z": jsonBase, "my config.json": jsonBase}.write(t)
	for path, key := range map[string]string{"sub/x.hcl": "sub/hpcadmin_id_rsa", "sub/y.json": "hpcadmin_id_rsa", "sub/z": "hpcadmin_id_rsa"} {
		c, diagnostics := Load(path, config.Options{WorkDir: dir})
		if c == nil {
			t.Fatal(diagnostics)
		}
		equal(t, []string{c.Path, c.Stem, c.SSHKey}, []string{path, path[4:5], filepath.Join(dir, key)})
	}
	for path, summary := range map[string]string{"absent.hcl": "Cannot read the config", "sub": "Cannot read the config", "my config.json": "Invalid file name"} {
		_, diagnostics := Load(path, config.Options{WorkDir: dir})
		equal(t, diagnostics[0].Summary, summary)
		equal(t, diagnostics[0].Range, config.Range{File: path})
	}
}
