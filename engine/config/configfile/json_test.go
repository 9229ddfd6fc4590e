package configfile

import (
	"encoding/binary"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"azrig/engine/config"
	"azrig/internal/testenv"
	"azrig/resources"
)

// withArgs is a JSON step on the head node.
func withArgs(args string) string { return `{"script": "a.sh", "tag": "head", "args": [` + args + `]}` }

const (
	deprovision = `{"script": "deprovision.sh", "tag": "build", "sudo": true},`
	capture     = `{"type": "local_script", "script": "create_image.sh", "args": ["RG", "builder", "img", "images"]},`
)

func TestJSONVariables(t *testing.T) {
	c := jsonWith(`"a": "variables.b.c", "b": {"c": "variables.b.d", "d": 3}, "on": true, "which": "a", "id": "<NOT-SET>", "spot": "<NOT-SET>",
		"name": "gpu", "tags": ["x", "t{{variables.a}}"], "settings": "@settings.json"`,
		withArgs(`"variables.a", "variables.on", "{{ variables.id }}-{{variables.on}}", "{{variables.{{variables.which}}}}", "", 1.50,
			"variables.settings.size", "@note.txt", "{{.Names}}", "{{{variables.a}}}", "image.tar.gz", "secret.txt", "ip.txt", "variables.json", "@core", "@@x.json"`),
		`"gpu": {`, `"{{variables.name}}-2": {"low_priority": "variables.spot", `, `"instances": 2`, `"instances": "variables.a"`, `["gpu"]`, `"variables.tags"`,
	).and("settings.json", `{"size": "{{variables.a}}G"}`).and("note.txt", "id {{variables.id}} $x\n").
		mustLoad(t, config.Options{Vars: map[string]string{"id": "007", "spot": "true"}})
	want := []string{"3", "True", "007-True", "3", "", "1.50", "3G", "id 007 $x\n", "{{.Names}}", "{3}",
		"image.tar.gz", "secret.txt", "ip.txt", "variables.json", "@core", "@x.json"}
	equal(t, c.Steps[0].Args, want)
	equal(t, inputsOf(t, c.Steps[0]).Args, data(want...))
	equal(t, c.Cluster.Machines[1].Spot, true)
	equal(t, expectedTags(c)["t3"], []string{"gpu-2000000", "gpu-2000001", "gpu-2000002"})
}

func TestJSONVariablesFromFiles(t *testing.T) {
	c := files{
		"config.json": edit(jsonBase, `"variables": {}`, `"variables": "@v.json"`, `"rg"`, `"{{variables.a}}{{variables.b}}{{variables.c}}"`),
		"v.json":      `{"a": "a", "b": "<NOT-SET>", "c": "<NOT-SET>"}`,
		"more.hcl":    "b = \"b\"\nc = \"lost\"",
	}.mustLoad(t, config.Options{VarFiles: []string{"more.hcl"}, Vars: map[string]string{"c": "-1"}})
	equal(t, c.Cluster.Group, "ab-1")
}

func TestJSONMachines(t *testing.T) {
	c := jsonWith("", "",
		`"location"`, `"global_tags": {"team": "hpc"}, "ssh_port": "22", "storage": {}, "//": "a remark", "location"`,
		`"pub:offer:sku:latest"`, `"AlmaLinux:almalinux-hpc:9:Latest", "nsg_source_ip": "203.0.113.7", "nsg_allow": ["ssh"], "data_disks": [],
			"low_priority": "false", "availability_zones": "2", "os_disk_size": "64", "resource_tags": {"n": 1}`,
		`"pub:offer:sku:1.0.0"`, `"/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/images/i", "public_ip": true, "nsg_source_ip": "*"`,
	).mustLoad(t, config.Options{})
	equal(t, c.Cluster.Tags, map[string]string{"team": "hpc"})
	equal(t, c.Cluster.Machines[0], resources.Machine{
		Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Subnet: "compute", PublicIP: true,
		Image: resources.Image{Publisher: "AlmaLinux", Offer: "almalinux-hpc", SKU: "9", Version: "latest",
			Plan: &resources.Plan{Publisher: "AlmaLinux", Product: "almalinux-hpc", Name: "9"}},
		Allow: []resources.Service{resources.SSH}, AllowFrom: []string{"203.0.113.7"}, Zones: []string{"2"}, OSDiskGB: 64, OSDiskSKU: "Premium_LRS", Tags: map[string]string{"n": "1"},
	})
	equal(t, c.Cluster.Machines[1].Image, resources.Image{Group: "images", Name: "gpu"})
	equal(t, c.Cluster.Machines[2].Image, resources.Image{ID: "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/images/i"})
	equal(t, c.Cluster.Machines[2].AllowFrom, nil)
}

func TestSizeThatTheTableLacks(t *testing.T) {
	for _, written := range []string{"standard_nc9ads_x900_v9", "STANDARD_NC9ADS_X900_V9"} {
		equal(t, jsonWith("", "", "Standard_D4s_v5", written).mustLoad(t, config.Options{}).Cluster.Machines[0].Size, "Standard_NC9ads_X900_v9")
	}
}

func TestJSONExistingNetwork(t *testing.T) {
	c := jsonWith("", "", `"name": "net"`, `"name": "net", "resource_group": "hub"`, `"compute", "public`, `"other", "public`).mustLoad(t, config.Options{})
	equal(t, c.Cluster.Network, &resources.Network{Name: "net", Group: "hub", Existing: true})
	c = jsonWith("", "", `{"name": "net", "address_prefix": "10.2.0.0/20", "subnets": {"compute": "10.2.4.0/22"}}`, `"net"`).mustLoad(t, config.Options{NoVNet: true})
	equal(t, c.Cluster.Network, &resources.Network{Name: "net", Group: "rg", Existing: true})
}

func TestTagSlices(t *testing.T) {
	c := jsonWith("", "", `["head"]`, `["all", "all"]`,
		`["gpu"]`, `["all[:1]", "a[0]", "b[1:]", "c[:2]", "d[1:3]", "e[:-1]", "f[-1]", "g[-2:]", "h[9]", "i[-2]", "j[3:1]", "k[-9]"]`).mustLoad(t, config.Options{})
	equal(t, c.Tags(map[string][]string{"head": {"head"}, "gpu": {"0", "1", "2", "3"}}), map[string][]string{
		"all": {"head", "0"}, "a": {"0"}, "b": {"1", "2", "3"}, "c": {"0", "1"}, "d": {"1", "2"}, "e": {"0", "1", "2"},
		"f": {"3"}, "g": {"2", "3"}, "h": {}, "i": {"2"}, "j": {}, "k": {}, "build": {},
	})
}

func TestJSONSteps(t *testing.T) {
	c := jsonWith("", `{"script": "a.sh", "tag": "head", "copy": ["*.rpm"], "sudo": "true", "reboot": "false"},
		{"script": "a.sh", "tag": "head_2"}, {"script": "a.sh", "tag": "head"}, {"type": "local_script", "script": "my (1).sh"},
		{"script": "check_gpu.sh", "tag": "gpu"}, {"script": "node_healthchecks.sh", "tag": "gpu"},`+deprovision+capture,
		`["head"]`, `["head", "head_2"]`).and("scripts/my (1).sh", "").mustLoad(t, config.Options{})
	equal(t, order(c), []string{"a_head", "a_head_2 < a_head", "a_head_3 < a_head_2", "my__1_ < a_head_3", "check_gpu_gpu < my__1_",
		"node_healthchecks_gpu < check_gpu_gpu", "deprovision_build < node_healthchecks_gpu", "create_image < deprovision_build"})
	var kinds []config.StepKind
	for _, s := range c.Steps {
		kinds = append(kinds, s.Kind)
	}
	equal(t, kinds, []config.StepKind{config.NodeScript, config.NodeScript, config.NodeScript, config.LocalScript, config.GPUCheck, config.HealthCheck, config.Deprovision, config.Capture})
	equal(t, c.Steps[0].Copy, []string{"*.rpm"})
	equal(t, []bool{c.Steps[0].Sudo, c.Steps[0].Reboot}, []bool{true, false})
	equal(t, c.Steps[7].Target, &resources.Capture{VM: "builder", Group: "images", Name: "img"})
}

func TestJSONAddressMacros(t *testing.T) {
	c := jsonWith(`"server": "ip.builder"`, withArgs(`"variables.server", "https://{{fqdn.head}}/"`)).mustLoad(t, config.Options{})
	equal(t, c.Steps[0].Args, []string{"ip.builder", "https://fqdn.head/"})
	equal(t, inputsOf(t, c.Steps[0]).Args, data("10.2.4.7", "https://head.example.com/"))
	_, err := c.Steps[0].Inputs(config.Facts{})
	equal(t, err.Error(), "argument 1 of step a_head: ip.builder has no value: builder is not deployed, or has no such address")
}

// The words are given to a real bash, which runs nothing but printf and cat.
func TestJSONArgumentsExpandInBash(t *testing.T) {
	testenv.Programs(t, "bash")
	const odd = `it's "$home" $(x ` + "`y` \\"
	dir := files{"hostlists/tags/t": "a\nb\n", odd: "odd"}.write(t)
	for written, want := range map[string]string{
		`$(<hostlists/tags/t)`:                           "a\nb",
		`{{variables.home}}`:                             "/home/me",
		`{{variables.list}}!`:                            "a\nb!",
		`say \"$WHO\" it's *`:                            `say "me" it's *`,
		"`printf x` \\\\$WHO ${WHO} \\\\":                `x $WHO me \`,
		`$(printf '%s' \"a )b\") $((1 + (2)))`:           "a )b 3",
		`$WHO {{variables.odd}}@{{ip.head}}`:             "me " + odd + "@10.2.4.4",
		`$(cat {{variables.odd}})`:                       "odd",
		`$(cat \"{{variables.odd}}\")`:                   "odd",
		`$(cat '{{variables.odd}}')`:                     "odd",
		`${{variables.parens}} D\\{{variables.dollars}}`: `$(x) D\pa$word1`,
	} {
		c, diagnostics := jsonWith(`"odd": "", "list": "$(<hostlists/tags/t)", "home": "/home/$WHO", "parens": "(x)", "dollars": "pa$word1"`, withArgs(`"`+written+`"`)).
			load(t, config.Options{Vars: map[string]string{"odd": odd}})
		if c == nil {
			t.Fatal(diagnostics)
		}
		arg := inputsOf(t, c.Steps[0]).Args[0]
		bash := exec.CommandContext(t.Context(), "bash", "--norc", "-c", "printf '<%s>' "+arg.Text)
		bash.Dir, bash.Env = dir, []string{"WHO=me", "PATH=/usr/bin:/bin"}
		if got, err := bash.CombinedOutput(); err != nil || !arg.Expand || string(got) != "<"+want+">" {
			t.Errorf("%s became %+v, which gave %s (%v), want <%s>", written, arg, got, err, want)
		}
	}
}

func TestJSONVariablesAreData(t *testing.T) {
	c := jsonWith(`"a": "pa$word1"`, withArgs(`"variables.a", "say \"hi\" \\"`)).mustLoad(t, config.Options{})
	equal(t, inputsOf(t, c.Steps[0]).Args, data("pa$word1", `say "hi" \`))
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, clean := range map[string]string{
		"config.json": jsonWith("", withArgs(`"é😀"`))["config.json"],
		"main.hcl":    hclBase + "step \"s\" {\ntag = \"head\"\nargs = [\"é😀\"]\ninline = <<EOT\none\ntwo\nEOT\n}\n",
	} {
		dir := files{name: clean}.write(t)
		want, _ := Load(name, config.Options{WorkDir: dir})
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		for _, saved := range []string{
			"\ufeff" + clean, windows, strings.TrimSpace(clean) + " // the end",
			inUTF16(binary.LittleEndian, "\ufeff"+windows), inUTF16(binary.BigEndian, "\ufeff"+clean),
			edit(clean, `["gpu"]`, `["gpu", /* "old" */]`, "Standard_D4s_v5", "standard_d4s_v5", "westeurope", "WestEurope", " true", ` "True"`, " 2", ` "2"`),
		} {
			put(t, filepath.Join(dir, name), saved)
			got, diagnostics := Load(name, config.Options{WorkDir: dir})
			if len(diagnostics) > 0 {
				t.Fatalf("%q: %v", saved, diagnostics)
			}
			equal(t, got.Cluster, want.Cluster)
			equal(t, got.Steps, want.Steps)
		}
	}
}
