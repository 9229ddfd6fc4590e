package configfile

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"azrig/engine/config"
	"azrig/resources"
)

// stepWith is a step on the head node with further keys.
func stepWith(keys string) string { return namedStep("s", "head", keys) }

func namedStep(name, tag, keys string) string {
	return "step \"" + name + "\" {\nscript = \"a.sh\"\ntag = \"" + tag + "\"\n" + keys + "\n}\n"
}

func localStep(name, keys string) string {
	return "step \"" + name + "\" {\nscript = \"a.sh\"\nlocal = true\n" + keys + "\n}\n"
}

func imageWith(keys string) string { return "image \"img\" {\nfrom = vm.builder\n" + keys + "\n}\n" }

const password = "variable \"pw\" {\nsensitive = true\ndefault = \"hunter2\"\n}\n"

func TestHCLCluster(t *testing.T) {
	c := hclWith("",
		`"westeurope"`, `"West Europe"`+"\nsubscription = \"0000000A-0000-0000-0000-000000000000\"\nazure_tags = { cost = 12 }",
		`{ compute =`, `{ zed = "10.2.1.0/24", compute =`,
		`"Standard_D4s_v5"`, `"STANDARD_d4s_V5"`+"\nallow_from = [\"203.0.113.0/24\"]\ntrusted_launch = true\nos_disk_size = 64\nos_storage_sku = \"standardssd_lrs\"",
		`image("images", "gpu")`, `image("images", "gpu", "gal", "1.2.3")`+"\nspot = true\nzones = [1, \"2\"]\naccelerated_networking = true\nazure_tags = { a = \"b\" }",
	).mustLoad(t, config.Options{})
	c.Cluster.Machines = c.Cluster.Machines[:2]
	equal(t, c.Cluster, resources.Cluster{
		Name: "train", Subscription: "0000000a-0000-0000-0000-000000000000", Location: "westeurope", Group: "rg",
		AdminUser: "hpcadmin", Tags: map[string]string{"cost": "12"},
		Network: &resources.Network{Name: "net", Group: "rg", AddressPrefix: "10.2.0.0/20", Subnets: []resources.Subnet{
			{Name: "zed", AddressPrefix: "10.2.1.0/24"}, {Name: "compute", AddressPrefix: "10.2.4.0/22"},
		}},
		Machines: []resources.Machine{{
			Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Subnet: "compute",
			Image:         resources.Image{Publisher: "pub", Offer: "offer", SKU: "sku", Version: "latest"},
			TrustedLaunch: true, OSDiskGB: 64, OSDiskSKU: "StandardSSD_LRS", PublicIP: true, AllowFrom: []string{"203.0.113.0/24"},
		}, {
			Kind: resources.ScaleSet, Name: "gpu", Count: 2, Size: "Standard_ND96isr_H100_v5", Subnet: "compute",
			Image: resources.Image{Group: "images", Name: "gpu", Gallery: "gal", Version: "1.2.3"},
			Spot:  true, Zones: []string{"1", "2"}, AcceleratedNetworking: true, OSDiskSKU: "Premium_LRS",
			Tags: map[string]string{"a": "b"}, SinglePlacementGroup: true, FaultDomains: 1,
		}},
	})
}

func TestHCLExistingNetwork(t *testing.T) {
	ranges := "address_prefix = \"10.2.0.0/20\"\n  subnets        = { compute = \"10.2.4.0/22\" }"
	c := hclWith("", ranges, `resource_group = "hub"`).mustLoad(t, config.Options{})
	equal(t, c.Cluster.Network, &resources.Network{Name: "net", Group: "hub", Existing: true})
	c = hclWith("").mustLoad(t, config.Options{NoVNet: true})
	equal(t, c.Cluster.Network, &resources.Network{Name: "net", Group: "rg", Existing: true})
}

func TestHCLHostsOnly(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	c := files{"main.hcl": `
cluster "lab" {
  admin_user  = "root"
  jump_host   = host.gate
  ssh_key     = "~/.ssh/id"
  known_hosts = "known"
}
host "gate" { address = "gate.example.com" }
host "n_1" {
  address = "2001:db8::1"
  port    = 2222
  tags    = ["head"]
}
` + stepWith(`args = [host.gate.name, host.gate.address, host.n_1.private_ip]`)}.mustLoad(t, config.Options{})
	equal(t, c.Cluster, resources.Cluster{Name: "lab", AdminUser: "root"})
	equal(t, c.Hosts, []config.Host{{Name: "gate", Address: "gate.example.com", Port: 22, PortGiven: false}, {Name: "n_1", Address: "2001:db8::1", Port: 2222, PortGiven: true}})
	equal(t, []string{c.JumpHost, c.SSHKey, filepath.Base(c.KnownHosts)}, []string{"gate", filepath.Join(home, ".ssh", "id"), "known"})
	equal(t, c.SSHKeyNamed && filepath.IsAbs(c.KnownHosts), true)
	equal(t, c.Steps[0].Args, []string{"gate", "gate.example.com", "host.n_1.private_ip"})
	equal(t, inputsOf(t, c.Steps[0]).Args, data("gate", "gate.example.com", "2001:db8::1"))
}

func TestHCLSteps(t *testing.T) {
	c := hclWith(`step "hello" {
  inline   = "echo hello"
  tag      = "build"
  sudo     = true
  reboot   = true
  once     = true
  copy     = ["*.rpm"]
  timeout  = "20m"
  retries  = 2
  tolerate = "5%"
}
check "ok" {
  tag        = "gpu"
  tolerate   = 1
  on_failure = "warn"
}
step "gpus" {
  script = "check_gpu.sh"
  tag    = "gpu"
}
`+imageWith("")).mustLoad(t, config.Options{})
	equal(t, c.Steps, []config.Step{{
		Kind: config.NodeScript, Name: "hello", Range: config.Range{File: "main.hcl", Line: 31, Column: 6, EndColumn: 13, Source: `step "hello" {`}, Tag: "build", Script: "hello.sh", Origin: "inline",
		Files: []config.File{{Name: "hello.sh", Mode: 0o755, Content: []byte("#!/usr/bin/env bash\nset -e\necho hello\n")}},
		Copy:  []string{"*.rpm"}, Sudo: true, Reboot: true, Once: true, Timeout: 20 * time.Minute, Retries: 2, Tolerate: config.Tolerance{Percent: 5},
	}, {
		Kind: config.HealthCheck, Name: "ok", Range: config.Range{File: "main.hcl", Line: 42, Column: 7, EndColumn: 11, Source: `check "ok" {`}, Tag: "gpu", Script: "node_healthchecks.sh",
		Origin: "built-in", Sudo: true, Tolerate: config.Tolerance{Count: 1}, WarnOnly: true,
	}, {
		Kind: config.GPUCheck, Name: "gpus", Range: config.Range{File: "main.hcl", Line: 47, Column: 6, EndColumn: 12, Source: `step "gpus" {`}, Tag: "gpu", Script: "check_gpu.sh", Origin: "built-in", Sudo: true,
	}, {
		Kind: config.Capture, Name: "img", Range: config.Range{File: "main.hcl", Line: 51, Column: 7, EndColumn: 12, Source: `image "img" {`}, After: []string{"hello"}, Script: "create_image.sh", Origin: "built-in",
		Target: &resources.Capture{VM: "builder", Group: "rg", Name: "img", Gallery: "azrig_rg"},
	}})
}

func TestHCLImageTargets(t *testing.T) {
	for keys, want := range map[string]resources.Capture{
		"managed = true\nname = \"x\"\nresource_group = \"g\"": {VM: "builder", Group: "g", Name: "x"},
		"replicas = 3\nregions = [\"East US\", \"uksouth\"]":   {VM: "builder", Group: "rg", Name: "img", Gallery: "azrig_rg", Replicas: 3, Regions: []string{"eastus", "uksouth"}},
		"gallery = \"mine\"\nversion = \"1.0.2\"":              {VM: "builder", Group: "rg", Name: "img", Gallery: "mine", Version: "1.0.2"},
	} {
		equal(t, *hclWith(imageWith(keys)).mustLoad(t, config.Options{}).Steps[0].Target, want)
	}
}

func TestASequentialConfigLinksItsImagesToo(t *testing.T) {
	load := func(tests string) (*config.Config, config.Diagnostics) {
		blocks := imageWith("promote_after = "+tests) + namedStep("smoke", "gpu", "")
		return hclWith(blocks, "admin_user", "sequential = true\nadmin_user", `image("images", "gpu")`, "image.img").load(t, config.Options{})
	}
	c, diagnostics := load("[step.smoke]")
	if c == nil {
		t.Fatal(diagnostics)
	}
	image := c.Cluster.Machines[1].Image
	equal(t, []string{image.Group, image.Name, image.Builder}, []string{"rg", "img", "builder"})
	equal(t, order(c), []string{"img", "smoke < img"})
	_, diagnostics = load(`["smok"]`)
	equal(t, underlined(diagnostics), []string{`error «["smok"]» Unknown step: There is no step or check "smok". Declare it.`})
}

func TestHCLOrder(t *testing.T) {
	a, b := namedStep("a", "build", ""), namedStep("b", "gpu", "")
	for _, test := range []struct {
		blocks string
		want   []string
	}{
		{a + b, []string{"a", "b"}},
		{stepWith("after = [step.b, step.a, step.b]") + a + b, []string{"s < a, b", "a", "b"}},
		{a + b + localStep("x", "") + stepWith("") + localStep("y", ""), []string{"a", "b", "x < a, b", "s < x", "y < x, s"}},
		{a + b + localStep("x", "after = [step.a]") + localStep("y", "after = []") + stepWith(""), []string{"a", "b", "x < a", "y", "s"}},
		{imageWith("") + a + `check "c" { tag = "build" }` + "\n" + b, []string{"a", "c", "img < a, c", "b"}},
		{imageWith("after = [step.b]") + a + localStep("x", "") + b, []string{"a", "x < a", "b < x", "img < a, x, b"}},
		{a + imageWith("") + stepWith("after = true ? [image.img] : []"), []string{"a", "img < a", "s < img"}},
	} {
		equal(t, order(hclWith(test.blocks).mustLoad(t, config.Options{})), test.want)
	}
}

func TestHCLVariables(t *testing.T) {
	c := hclWith(`
variable "id"     { type = string }
variable "nodes"  { type = number }
variable "spot"   { default = false }
variable "list"   { type = list(number) }
variable "first"  { default = "default" }
variable "second" { type = map(string) }
locals {
  late  = upper(local.early)
  early = trimspace(file("note.txt"))
}
`+stepWith(`args = [var.id, var.nodes + 1, var.spot == true, var.list[1], var.first, var.second.k, local.late]`)).
		and("note.txt", "\ufeffnote\r\n").
		and("a.hcl", "first = \"a\"\nsecond = { k = \"a\" }\nid = \"a\"").
		and("b.json", `{"second": {"k": 2.50}}`).
		mustLoad(t, config.Options{Vars: map[string]string{"id": "007", "nodes": "4", "spot": "true", "list": "[1, 2]"}, VarFiles: []string{"a.hcl", "b.json"}})
	equal(t, c.Steps[0].Args, []string{"007", "5", "true", "2", "a", "2.5", "NOTE"})
}

func TestBlanksMayFollowAHeredocsMarker(t *testing.T) {
	c := hclWith(stepWith("args = [<<-EOT \t\n  cat <<END \n  EOT \n, <<TWO \nb\nTWO\n]")).mustLoad(t, config.Options{})
	equal(t, c.Steps[0].Args, []string{"cat <<END \n", "b\n"})
}

func TestHCLEvaluatesAgainAfterDeployment(t *testing.T) {
	c := hclWith(`locals { server = "${vm.head.private_ip}:/share" }
`+stepWith(`args = [local.server, vm.head.name, "$(x) 'y'", join(",", hosts("gpu")), length(scale_set.gpu.private_ips)]
env = { URL = "https://${vm.head.fqdn}", IP = vm.head.public_ip }`)+
		namedStep("all", "head", `args = concat(["-v"], hosts("first"))`)+`
output "ssh"  { value = "ssh ${vm.head.public_ip}" }
output "gpus" { value = scale_set.gpu.hosts }
`, `["gpu"]`, `["gpu", "first[0]"]`).mustLoad(t, config.Options{})
	equal(t, c.Steps[0].Args, []string{"local.server", "head", "$(x) 'y'", `join(",", hosts("gpu"))`, "length(scale_set.gpu.private_ips)"})
	equal(t, c.Steps[1].Args, []string{`concat(["-v"], hosts("first"))`})
	var steps sync.WaitGroup
	for range 4 {
		steps.Go(func() {
			equal(t, inputsOf(t, c.Steps[0]), config.Inputs{
				Args: data("10.2.4.4:/share", "head", "$(x) 'y'", "gpu000001,gpu00000B", "2"),
				Env:  map[string]config.Value{"URL": data("https://head.example.com")[0], "IP": data("203.0.113.9")[0]},
			})
		})
	}
	steps.Wait()
	equal(t, inputsOf(t, c.Steps[1]).Args, data("-v", "gpu000001"))
	outputs, err := c.Outputs(deployed())
	equal(t, err, nil)
	equal(t, outputs, []config.Output{{Name: "ssh", Value: "ssh 203.0.113.9"}, {Name: "gpus", Value: `["gpu000001","gpu00000B"]`}})

	outputs, err = c.Outputs(config.Facts{})
	equal(t, outputs, []config.Output{{Name: "gpus", Value: "[]"}})
	equal(t, err.Error(), "main.hcl:44:32: error: No address: vm.head is not deployed, or has no public_ip. Run azrig build.")
	if _, err := c.Steps[0].Inputs(config.Facts{}); err == nil {
		t.Error("a step got its arguments with nothing deployed")
	}
}

func TestHCLAddressInABranchNotTaken(t *testing.T) {
	c := hclWith(stepWith(`args = [false ? vm.builder.public_ip : vm.builder.private_ip]`)).mustLoad(t, config.Options{})
	equal(t, inputsOf(t, c.Steps[0]).Args, data("10.2.4.7"))
}

func TestHCLSensitiveValues(t *testing.T) {
	project := hclWith(password + `locals { list = ["-p", var.pw] }
output "derived" { value = [upper(var.pw)] }
output "named" {
  value     = "x"
  sensitive = true
}
` + stepWith(`args = [var.pw, "${upper(var.pw)}@${vm.head.private_ip}"]
env = var.pw != "" ? { TOKEN = var.pw } : {}`) + namedStep("list", "head", "args = local.list"))
	c := project.mustLoad(t, config.Options{})
	equal(t, c.Steps[0].Args, []string{"(sensitive)", "(sensitive)"})
	equal(t, c.Steps[1].Args, []string{"-p", "(sensitive)"})
	inputs := inputsOf(t, c.Steps[0])
	equal(t, inputs.Args, []config.Value{
		{Text: "hunter2", Fingerprint: "@var.pw@", Counted: `"hunter2"`, Secrets: []string{"hunter2"}},
		{Text: "HUNTER2@10.2.4.4", Secrets: []string{"HUNTER2", "hunter2"}, Fingerprint: "@upper(var.pw)@@10.2.4.4", Counted: `"HUNTER2"`},
	})
	equal(t, inputs.Env["TOKEN"].Secrets, []string{"hunter2"})
	outputs, _ := c.Outputs(deployed())
	equal(t, outputs, []config.Output{{Name: "derived", Value: "(sensitive)"}, {Name: "named", Value: "(sensitive)"}})

	rotated := project.mustLoad(t, config.Options{Vars: map[string]string{"pw": "other"}})
	for i := range c.Steps {
		before, after := inputsOf(t, c.Steps[i]).Args[1], inputsOf(t, rotated.Steps[i]).Args[1]
		if before.Text == after.Text || before.Fingerprint != after.Fingerprint {
			t.Errorf("a new secret turned %+v into %+v", before, after)
		}
	}
}

func TestAnEmptySecretCountsAsAbsent(t *testing.T) {
	empty := config.Options{Vars: map[string]string{"pw": ""}}
	c := hclWith(password, `tags   = ["build"]`, "password = var.pw").mustLoad(t, empty)
	equal(t, c.Cluster.Machines[2].TakesKey(), true)
	_, diagnostics := hclWith(password, `tags   = ["build"]`, "password = var.pw\nwindows = true").load(t, empty)
	equal(t, len(diagnostics), 1)
	equal(t, diagnostics[0].Summary, "No password")
}

func TestDiagnosticsKeepSecrets(t *testing.T) {
	for name, project := range map[string]files{
		"function":      hclWith(password + stepWith(`args = [tonumber(upper(var.pw))]`)),
		"through local": hclWith(password + "locals { a = var.pw }\n" + stepWith(`env = { for k in [1, 2] : local.a => k }`)),
		"env name":      hclWith(password + stepWith(`env = merge({ (upper(var.pw)) = 1 })`)),
		"written name":  hclWith(password + stepWith(`env = { (var.pw) = 1 }`)),
		"type":          hclWith(edit(password, "sensitive", "type = bool\nsensitive")),
		"misspelt":      hclWith(edit(password, "default", "defaults")),
		"syntax":        hclWith(edit(password, `"hunter2"`, `"hunter2`)),
		"var file":      hclWith(password).and("v.hcl", `pww = "hunter2"`),
		"var file call": hclWith(password).and("v.hcl", `pw = tonumber("hunter2")`),
		"JSON":          jsonWith("", "", `"public_ip": true`, `"password": "hunter2", "instances": -1`),
		"broken JSON":   jsonWith(`"win_password": "hunter2" "b": 1`, ""),
	} {
		var options config.Options
		if project["v.hcl"] != "" {
			options.VarFiles = []string{"v.hcl"}
		}
		c, diagnostics := project.load(t, options)
		if c != nil {
			t.Errorf("%s: the config loaded", name)
		}
		for _, d := range diagnostics {
			if text := d.Summary + d.Detail + d.Range.Source; strings.Contains(strings.ToLower(text), "hunter2") {
				t.Errorf("%s: the secret shows in %+v", name, d)
			}
		}
	}
}

func TestSkipTakesAReasonOrABoolean(t *testing.T) {
	for written, want := range map[string]string{`false`: "", `"False"`: "", `1 > 2`: "", `null`: "", `true`: "the config sets skip", `"no GPUs"`: "no GPUs"} {
		if got := hclWith(stepWith("skip = "+written)).mustLoad(t, config.Options{}).Steps[0].Skip; got != want {
			t.Errorf("skip = %s gives the reason %q, want %q", written, got, want)
		}
	}
}
