package configfile

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
)

var update = flag.Bool("update", false, "rewrite testdata/*.txt")

// mistake is a config that has something wrong with it.
type mistake struct {
	name    string
	project files
}

// checkMistakes compares every diagnostic of each mistake, word for word and
// with the text that it points at, with testdata/NAME.txt.
func checkMistakes(t *testing.T, name string, options config.Options, mistakes []mistake) {
	var got strings.Builder
	for _, m := range mistakes {
		c, diagnostics := m.project.load(t, options)
		if len(diagnostics) == 0 || (c == nil) != diagnostics.HasErrors() {
			t.Errorf("%s: config %v with diagnostics %v", m.name, c, diagnostics)
		}
		fmt.Fprintf(&got, "%s\n\t%s\n", m.name, strings.Join(underlined(diagnostics), "\n\t"))
	}
	path := "testdata/" + name + ".txt"
	if *update {
		put(t, path, got.String())
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, strings.Split(got.String(), "\n"), strings.Split(string(want), "\n"))
}

// doubling declares values that each hold the one before twice.
func doubling(format string) string {
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func TestClusterMistakes(t *testing.T) {
	checkMistakes(t, "cluster", config.Options{}, []mistake{
		{"names", hclWith("", `"train"`, `"../x"`, `"rg"`, `"rg."`+"\nsubscription = \"Production\"", `"net"`, `"n"`, `"builder"`, `"build_1"`, `["build"]`, `["../t"]`)},
		{"reserved names", hclWith("", `"hpcadmin"`, `"Admin"`, `"builder"`, `"tags"`)},
		{"a dot in the admin's name", hclWith("", "hpcadmin", "hpc.admin")},
		{"Azure tags", hclWith("", `"rg"`, `"rg"`+"\n"+`azure_tags = { "a/b" = 1, azrig-cluster = "x", team = 1, Team = 2 }`)},
		{"size, disk and zone", hclWith("", `"Standard_D4s_v5"`, `"D4s_v5"`+"\nos_storage_sku = \"Premium\"\nzones = [\"1,2\"]\nos_disk_size = 1.5")},
		{"images", hclWith("", "pub:offer:sku:latest", "pub:offer:sku", `"gpu")`, `"gpu", "my-gallery", "1.0")`, "pub:offer:sku:1.0.0", "MicrosoftWindowsServer:a:b:c")},
		{"sources", hclWith("", "public_ip = true", "public_ip = true\nallow_from = [\"10.0.0.300\"]", `["build"]`, "[]\nallow_from = []")},
		{"bad ranges", hclWith("", "10.2.0.0/20", "10.2.0.0", `{ compute = "10.2.4.0/22"`, `{ compute = "10.2.5.0/22", tiny = "10.2.0.0/30"`)},
		{"subnet places", hclWith("", `{ compute =`, `{ far = "10.3.0.0/24", inner = "10.2.5.0/24", compute =`)},
		{"subnet too small with overprovisioning", jsonWith("", "", "10.2.4.0/22", "10.2.4.0/28", `"instances": 2`, `"instances": 8`)},
		{"InfiniBand range", hclWith("", "10.2.0.0/20", "172.16.0.0/12", "10.2.4.0", "172.17.4.0")},
		{"placement group", hclWith("", "instances = 2", "instances = 101")},
		{"host name twice", hclWith(`host "builder0002" { address = "me@host:22" }`, `["build"]`, "[]\ninstances = 2")},
		{"machine name twice", hclWith(`host "HEAD" { address = "h" }`)},
		{"jump host with instances", hclWith("", "public_ip = true", "instances = 2")},
		{"jump host a scale set", hclWith("", "vm.head", "scale_set.gpu")},
		{"install_from a scale set", jsonWith("", withArgs(""), `"head",`, `"gpu",`)},
		{"install_from elsewhere", jsonWith("", "", `"head",`, `"haed",`)},
		{"tags without hosts", hclWith(namedStep("a", "gpus", "")+namedStep("b", "late", ""), `["gpu"]`, `["gpu", "late[2:]"]`)},
		{"missing scripts", jsonWith("", `{"script": "cuda_driver.sh", "tag": "gpu"}, {"script": "wait", "tag": "gpu", "deps": ["install-azcopy.sh"]}`)},
		{"paths", jsonWith("", `{"script": "/bin/true", "tag": "gpu", "deps": ["../config.json", "x/../..", ""]}, {"script": "d", "tag": "gpu"}`).and("scripts/d/x", "")},
	})
}

func TestCaptureMistakes(t *testing.T) {
	checkMistakes(t, "capture", config.Options{}, []mistake{
		{"gallery and version", hclWith(imageWith("gallery = \"a-b\"\nversion = \"1.0\""))},
		{"huge version", hclWith(imageWith(`version = "1.0.9999999999"`))},
		{"managed with a version", hclWith(imageWith("managed = true\nversion = \"1.0.0\""))},
		{"replicas and regions", hclWith(imageWith("replicas = 101\nregions = [\"east/us\"]"))},
		{"managed with regions", hclWith(imageWith("managed = true\nreplicas = 2\nregions = [\"eastus\"]"))},
		{"life of versions", hclWith(imageWith("keep_versions = 0\nend_of_life = \"90\"\nsubscription = \"prod\"\npromote_after = [vm.head, \"nothing\"]"))},
		{"managed with a life", hclWith(imageWith("managed = true\nkeep_versions = 2\npromote_after = [\"s\"]"))},
		{"booting a skipped image", hclWith(imageWith("skip = true"), `image("images", "gpu")`, "image.img")},
		{"booting a VM", hclWith("", `image("images", "gpu")`, "vm.builder")},
		{"no room for tags", hclWith(imageWith(""), `"rg"`, `"rg"`+"\nazure_tags = { for i in range(41) : \"t${i}\" => i }")},
		{"Trusted Launch", hclWith(imageWith("managed = true"), `["build"]`, "[]\ntrusted_launch = true")},
		{"several instances", hclWith(imageWith(""), `["build"]`, "[]\ninstances = 2")},
		{"a scale set", hclWith(`image "i" { from = scale_set.gpu }`)},
		{"twice", hclWith(imageWith("") + `image "again" { from = vm.builder }`)},
		{"one target", hclWith(imageWith("")+"image \"other\" {\nfrom = vm.head\nname = \"img\"\n}", "jump_host      = vm.head", "")},
		{"one gallery in two groups", hclWith(imageWith(`gallery = "g"`)+"image \"other\" {\nfrom = vm.head\ngallery = \"G\"\nresource_group = \"far\"\n}", "jump_host      = vm.head", "")},
		{"Secure Boot alone", hclWith("", `["build"]`, "[]\nsecure_boot = true")},
		{"the jump host", hclWith(`image "i" { from = vm.head }`)},
		{"a step after the image", hclWith(imageWith("") + namedStep("s", "build", "after = [image.img]"))},
		{"as a step", hclWith(edit(stepWith(""), "a.sh", "create_image.sh"))},
		{"no such VM", jsonWith("", deprovision+edit(capture, "builder", "buidler"))},
		{"another group", jsonWith("", deprovision+edit(capture, "RG", "other"))},
		{"three arguments", jsonWith("", deprovision+edit(capture, `, "images"`, ""))},
		{"no such VM, beside a broken variable that nothing uses", jsonWith(`"x": {"variables.y": 1}`, deprovision+edit(capture, "builder", "other"))},
		{"not local", jsonWith("", deprovision+edit(capture, `"type": "local_script"`, `"tag": "head"`))},
		{"not deprovisioned", jsonWith("", capture+deprovision)},
		{"own deprovisioning", jsonWith("", deprovision+capture).and("scripts/deprovision.sh", "")},
		{"a step after deprovisioning", jsonWith("", deprovision+`{"script": "a.sh", "tag": "build"},`+capture)},
		{"deprovisioning the jump host", jsonWith("", edit(deprovision, "build", "head"))},
	})
}

func TestHCLMistakes(t *testing.T) {
	const partition = "slurm_partition \"batch\" {\nsize = \"Standard_D4s_v5\"\nimage = \"a:b:c:latest\"\nsubnet = \"compute\"\n}"
	checkMistakes(t, "hcl", config.Options{}, []mistake{
		{"empty", files{"main.hcl": ""}},
		{"syntax", hclWith("step \"s\" {\ntag = \n}")},
		{"nesting", hclWith("locals { a = " + strings.Repeat("[", 200000))},
		{"operators", hclWith("locals { a = " + strings.Repeat("!", 200000))},
		{"exponent", hclWith(`locals { a = "x${1e999999999}" }`)},
		{"doubling", hclWith("locals {\na0 = 1\n" + doubling("a%d = [local.a%[2]d, local.a%[2]d]\n") + "}")},
		{"blocks", hclWith("scaleset \"x\" {}\nstep {}\nsize = 1\n" + `cluster "two" {}`)},
		{"no network", hclWith("", `network "net"`, "locals")},
		{"existing network with ranges", hclWith("", `address_prefix = "10.2.0.0/20"`, `resource_group = "hub"`)},
		{"keys", hclWith("", "size ", "vm_type ", "instances = 2", "instnaces = 2\nspot = \"maybe\"\ndisk {}", `{ compute =`, `{ compute = "10.2.1.0/24", compute =`)},
		{"unknown warning", hclWith("check \"c\" {\ntag = \"gpu\"\ntolerate_warnings = [\"gpu-throtled\", \"gpu-count\"]\n}")},
		{"unknown key", hclWith("check \"c\" {\ntag = \"gpu\"\nsudo = true\n}")},
		{"variables", hclWith("variable \"a\" {}\nvariable \"b\" {\ntype = number\ndefault = \"x\"\n}\nvariable \"c\" { default = var.a }\nvariable \"d\" { default = hosts(\"gpu\") }\n" + stepWith("args = [var.a, var.b]"))},
		{"cycle", hclWith("locals {\na = local.b\nb = \"${local.a}\"\n}")},
		{"references", hclWith(stepWith(`args = [vm.haed.name, vm.gpu.hosts, vm.head.ip, true ? 1 : vars.x, "${HOME}", vm, jion(",", []), secret("v", "n")]`))},
		{"addresses that will not exist", hclWith(stepWith(`args = [vm.head.fqdn, vm.builder.private_ip, hosts("gpu")[2], hosts("cpu")[0]]`), "public_ip = true", "", `["build"]`, "[]\ninstances = 2")},
		{"argument types", hclWith(stepWith("args = [null, hosts(\"gpu\"), \"\\u0000\"]\nenv = { \"A-B\" = 1 }") + namedStep("t", "head", "args = \"-v\"\nenv = [1]"))},
		{"too early", hclWith(edit(stepWith(""), `script = "a.sh"`, `inline = "ping ${vm.head.private_ip}"`), "instances = 2", `instances = length(hosts("head"))`)},
		{"sensitive", hclWith(password+edit(stepWith(""), `script = "a.sh"`, `inline = "echo ${var.pw}"`), `"rg"`, `"rg"`+"\nazure_tags = { a = var.pw }", `["head"]`, "[lower(var.pw)]")},
		{"one name space", hclWith(stepWith("") + `check "s" { tag = "gpu" }`)},
		{"after", hclWith(stepWith(`after = [step.t, vm.head, "u", 1]`))},
		{"script and inline", hclWith(stepWith(`inline = "true"`) + `step "t" { tag = "gpu" }`)},
		{"every_boot", hclWith(stepWith("every_boot = true\nreboot = true\nonce = true"))},
		{"local", hclWith(localStep("s", "tag = \"gpu\"\nsudo = true"))},
		{"limits of a step", hclWith(stepWith("timeout = 30\nretries = -1\ntolerate = \"110%\""))},
		{"no host at a time", hclWith(stepWith(`max_parallel = "0%"`))},
		{"a script that needs the lists", hclWith("step \"s\" {\nscript = \"slurm_controller.sh\"\ntag = \"head\"\nhost_lists = false\n}")},
		{"copy without a jump host", hclWith(stepWith(`copy = ["x"]`), "jump_host      = vm.head", "")},
		{"on_failure", hclWith("check \"c\" {\ntag = \"head\"\non_failure = \"drop\"\ntries = 2\n}")},
		{"not set", hclWith(`variable "group" { default = "<NOT-SET>" }`+"\n"+stepWith(`args = ["__KEY__"]`), `"rg"`, "var.group")},
		{"curly quotes", hclWith("", `"rg"`, "“rg”")},
		{"a flag for text", hclWith("", "public_ip = true", "public_ip = true\navailability_set = false\npassword = false")},
		{"a key twice in a default or a local", hclWith(`variable "v" { default = { a = 1, "a" = 2 } }` + "\n" + `locals { l = merge({ b = 1, b = 2 }, { b = 3 }) }`)},
		{"a partition alone", files{"main.hcl": `cluster "c" { admin_user = "root" }` + "\n" + partition}},
		{"a host among a partition's nodes", hclWith(partition, `"builder"`, `"batch-0001"`)},
		{"a function without a result", hclWith(`output "o" { value = [log(-1, 2), indent(-1, "a")] }`)},
		{"file", hclWith(`output "o" { value = file("gone.txt") }`)},
	})
}

func TestJSONMistakes(t *testing.T) {
	checkMistakes(t, "json", config.Options{}, []mistake{
		{"empty", files{"config.json": ""}},
		{"a list", files{"config.json": "[]"}},
		{"too large", files{"config.json": strings.Repeat(" ", limits.FileBytes+1)}},
		{"Windows-1252", jsonWith("\"a\": \"caf\xe9\"", "")},
		{"nesting", files{"config.json": strings.Repeat("[", 200000)}},
		{"opening curly quote", jsonWith("", "", `"rg"`, `“rg”`)},
		{"closing curly quote", jsonWith("", "", `"rg"`, `"rg”`)},
		{"no comma", jsonWith("", "", `"rg",`, `"rg"`)},
		{"Python", jsonWith("", "", "true", "True")},
		{"backslash", jsonWith(`"a": "C:\scripts"`, "")},
		{"cut off", files{"config.json": `{"location": "westeurope",` + "\n"}},
		{"duplicate keys", jsonWith(`"n": "gpu"`, "", `"rg",`, `"rg", "location": "eastus",`, `"builder"`, `"variables.n"`)},
		{"keys", jsonWith("", "", `"admin_user"`, `"owner"`, `"instances": 2`, `"instances": "two", "low_priorty": true, "spot": true, "public_ip": true`)},
		{"types", jsonWith("", `{"type": "local", "script": "a.sh", "tag": "gpu", "args": "x"}, 7`, `"vmss"`, `"VMS"`)},
		{"not set", jsonWith(`"group": "<NOT-SET>", "unused": "<NOT-SET>"`, withArgs(`"__KEY__"`), `"rg"`, `"{{variables.group}}"`, `"net"`, `"variables.group"`)},
		{"undefined", jsonWith(`"size": {"small": 1}`, withArgs(`"variables.szie", "variables.size.large", "{{variables.size}}", "{{variable.size}}"`))},
		{"cycle", jsonWith(`"a": "variables.b", "b": "x{{variables.a}}"`, withArgs(`"variables.a"`))},
		{"doubling", jsonWith(doubling(`"a%d": "{{variables.a%[2]d}}{{variables.a%[2]d}}",`)+`"a0": "x"`, withArgs(`"variables.a60"`))},
		{"includes", jsonWith("", withArgs(`"@gone.txt", "@bad.json"`)).and("bad.json", "{,}")},
		{"no network", jsonWith("", "", `, "address_prefix": "10.2.0.0/20", "subnets": {"compute": "10.2.4.0/22"}`, "")},
		{"macros", jsonWith("", withArgs(`"secret.vault.name", "{{sasurl.a.c/x.tgz}}", "ip.other", "fqdn.builder"`), `"rg"`, `"secret.vault.group"`)},
		{"bash", jsonWith(`"v": "a b"`, withArgs(`"$(cat x", "${X:-{{variables.v}}}"`))},
		{"built-in checks", jsonWith("", `{"script": "node_healthchecks.sh", "tag": "gpu", "deps": ["healthchecks.json"], "reboot": true}`)},
	})
}

// withVNet, withHead and withTop add keys to the network, the head node and the top level.
func withVNet(keys string) files { return jsonWith("", "", `"name": "net"`, `"name": "net", `+keys) }
func withHead(keys string) files {
	return jsonWith("", "", `"public_ip": true`, `"public_ip": true, `+keys)
}
func withTop(keys string) files { return jsonWith("", "", `"location"`, keys+`, "location"`) }

func TestResourceMistakes(t *testing.T) {
	const entra = `"aad_tenant": "t", "aad_audience": "a", "aad_issuer": "i"`
	checkMistakes(t, "resources", config.Options{}, []mistake{
		{"peering", withVNet(`"peer": {"p": {"vnet": "hub", "gateway": {"peer_use_remote_gateway": true}}, "self": {"resource_group": "RG", "vnet_name": "net"}}`)},
		{"peering of another group's network", withVNet(`"resource_group": "hub", "peer": {"p": {}}`)},
		{"routes", withVNet(`"routes": {"a": {"subnet": "copute", "address_prefix": "10.9.0.1/16", "next_hop": "gpu"}, "b": {"subnet": "compute", "address_prefix": "0.0.0.0/0", "next_hop": "haed"}}`)},
		{"gateway", withVNet(`"gateway": {"name": "g", "subnet": "compute", "client_prefix": "10.2.1.0/24", ` + entra + `}`)},
		{"small gateway subnet", jsonWith("", "", `"subnets": {`, `"gateway": {"name": "g", "subnet": "GatewaySubnet", `+entra+`}, "subnets": {"GatewaySubnet": "10.2.0.0/28", `)},
		{"DNS domain", withVNet(`"dns_domain": "internal"`)},
		{"machine keys", withHead(`"nsg_allow": ["htps"], "data_disks": [-1], "storage_sku": "Ultra", "managed_identity": {"role": "admin"}, "dns_name": "1x", "colour": 1`)},
		{"placement", withHead(`"proximity_placement_group": true, "availability_set": "s", "availability_zones": 1, "overprovision": true`)},
		{"password from two sources", withHead(`"password": "x{{secret.vault.name}}"`)},
		{"own address in custom data", withHead(`"custom_data": "echo {{ip.builder}}"`)},
		{"secret in a name", jsonWith(`"password": "hunter2"`, "", `"rg"`, `"variables.password"`)},
		{"partition", jsonWith("", `{"script": "a.sh", "tag": "gpu"}`, `"vmss"`, `"slurm_partition"`, `"compute", "instances"`, `"other", "instances"`)},
		{"storage accounts", withTop(`"storage": {"My-Store": {"type": "storageaccount", "containers": ["A"]}, "s": {}, "t": {"type": "blob"}}`)},
		{"NetApp", withTop(`"storage": {"n": {"type": "anf", "subnet": "compute", "pools": {"p": {"size": 4, "service_level": "fast",
			"volumes": {"v": {"size": 4, "mount": "data"}, "w": {"size": 1, "type": "cifs"}}}}}}`)},
		{"SAS", jsonWith("", withArgs(`"saskey.store.data,rz", "sasurl.store.data/x,r,2w", "sasurl.[account].[container]/x"`))},
		{"CycleCloud", withTop(`"cyclecloud": {"projects": {"p:1": [], "p:s:1": [{"script": "gone.sh"}]}, "clusters": {"c": {"parameters": {"A": "<NOT-SET>"}}}}`)},
		{"no install_from", jsonWith("", withArgs(""), `"head",`, `"",`)},
		{"expand", hclWith(stepWith(`args = [upper(expand("$x")), expand("$(x")]`), `"rg"`, `expand("rg")`)},
		{"macro before deployment", hclWith(stepWith(`args = split(",", secret("v", "n"))`), `"rg"`, `secret("v", "n")`)},
	})
}

func TestCommandLineMistakes(t *testing.T) {
	options := config.Options{Vars: map[string]string{"nodes": "many", "szie": "x"}, VarFiles: []string{"v.json", "gone.hcl"}}
	checkMistakes(t, "variables", options, []mistake{
		{"HCL", hclWith("variable \"nodes\" { default = 2 }\nvariable \"size\" { type = number }").and("v.json", `{"size": [], "colour": 1}`)},
		{"JSON", jsonWith(`"nodes": 2, "size": 1`, "", `"instances": 2`, `"instances": "variables.nodes"`).and("v.json", `{"node": 1}`)},
	})
}
