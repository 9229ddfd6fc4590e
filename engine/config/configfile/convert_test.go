package configfile

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/testenv"
	"azrig/resources"
)

type azhpcCase struct {
	name    string
	options config.Options
}

// soundCases are the real azhpc configs that have no mistake, with the values and flags for each.
func soundCases(t *testing.T) []azhpcCase {
	lists, _ := filepath.Glob(testenv.ReferenceData(t, "azhpc", "*", "*", "vars"))
	var cases []azhpcCase
	for _, list := range lists {
		dir := filepath.Dir(list)
		if _, err := os.Stat(filepath.Join(dir, "faulty")); err == nil {
			continue
		}
		flags, _ := os.ReadFile(filepath.Join(dir, "flags")) // Most have none.
		options := config.Options{WorkDir: dir, Vars: map[string]string{}, NoVNet: len(flags) > 0, SkipScripts: true}
		pairs, err := os.ReadFile(list)
		equal(t, err, nil)
		for pair := range strings.SplitSeq(strings.TrimSpace(string(pairs)), ",") {
			if name, text, found := strings.Cut(pair, "="); found {
				options.Vars[name] = text
			}
		}
		cases = append(cases, azhpcCase{filepath.Base(dir), options})
	}
	if len(cases) < 90 {
		t.Fatalf("only %d cases", len(cases))
	}
	return cases
}

// convertIn converts config.json in options.WorkDir, and saves config.hcl beside it.
func convertIn(t *testing.T, options config.Options) (string, config.Diagnostics) {
	t.Helper()
	converted, diagnostics := Convert("config.json", "", options)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	put(t, filepath.Join(options.WorkDir, "config.hcl"), string(converted.HCL))
	equal(t, string(hclwrite.Format(converted.HCL)), string(converted.HCL))
	return string(converted.HCL), diagnostics
}

// trialFacts gives every host and macro a value of its own, which is a valid name.
func trialFacts(hosts map[string][]string) config.Facts {
	answer := func(lookup resources.Lookup) string {
		return fmt.Sprintf("v%.8x", sha256.Sum256([]byte(strings.ToLower(lookup.String()))))
	}
	facts := config.Facts{Hosts: map[string][]config.HostFacts{}, Lookup: func(lookup resources.Lookup) (string, error) { return answer(lookup), nil }}
	for owner, names := range hosts {
		for _, name := range names {
			facts.Hosts[owner] = append(facts.Hosts[owner], config.HostFacts{
				Name:      name,
				PrivateIP: answer(resources.Lookup{Kind: resources.PrivateIP, Name: name}),
				FQDN:      answer(resources.Lookup{Kind: resources.PublicName, Name: name}),
			})
		}
	}
	return facts
}

// sameMeaning compares config.json and config.hcl without the converter's own check.
func sameMeaning(t *testing.T, options, inHCL config.Options) {
	t.Helper()
	from, diagnostics := Load("config.json", options)
	to, more := Load("config.hcl", inHCL)
	if from == nil || to == nil {
		t.Fatal(diagnostics, more)
	}
	template := func(c *config.Config) string {
		text, err := resources.Template(c.Cluster)
		equal(t, err, nil)
		return string(text)
	}
	equal(t, template(to), template(from))
	equal(t, to.Cluster, from.Cluster)
	equal(t, []string{to.Stem, to.SSHKey, to.JumpHost}, []string{from.Stem, from.SSHKey, from.JumpHost})
	equal(t, to.ExternalJump, from.ExternalJump)
	equal(t, expectedTags(to), expectedTags(from))
	equal(t, order(to), order(from))
	hosts := map[string][]string{}
	for _, m := range from.Cluster.Machines {
		hosts[m.Name] = m.HostNames()
	}
	for i, want := range from.Steps {
		got := to.Steps[i]
		got.Range, got.Args = want.Range, want.Args
		equal(t, got, want)
		if want.Origin != config.BuiltInOrigin {
			wantInputs, err := want.Inputs(trialFacts(hosts))
			equal(t, err, nil)
			gotInputs, err := got.Inputs(trialFacts(hosts))
			equal(t, err, nil)
			equal(t, gotInputs, wantInputs)
		}
	}
}

func TestRealConfigsConvert(t *testing.T) {
	testenv.Slow(t)
	for _, c := range soundCases(t) {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			equal(t, os.CopyFS(dir, os.DirFS(c.options.WorkDir)), nil)
			c.options.WorkDir = dir
			_, own := Load("config.json", c.options)
			// Once as it is shipped, and once with the values known.
			for _, vars := range []map[string]string{nil, c.options.Vars} {
				text, diagnostics := convertIn(t, config.Options{WorkDir: dir, Vars: vars})
				if vars != nil && len(diagnostics) > len(own) {
					t.Error(diagnostics)
				}
				if strings.Contains(text, "notset") || strings.Contains(text, "NOT-SET") {
					t.Errorf("a placeholder is left:\n%s", text)
				}
				sameMeaning(t, c.options, c.options)
			}
		})
	}
}

func TestABatchAIPlaceholderMayFollowADollar(t *testing.T) {
	dir := files{"cluster.json": `{"vmSize": "Standard_NC6", "nodeSetup": {"setupTask": {"commandLine": "echo $<NAME>"}}}`}.write(t)
	converted, diagnostics := Convert("cluster.json", "", config.Options{WorkDir: dir})
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	put(t, filepath.Join(dir, "main.hcl"), string(converted.HCL))
	values := map[string]string{"name": "HOME", "location": "westeurope", "account": "acct", "nodes": "1"}
	c, diagnostics := Load("main.hcl", config.Options{WorkDir: dir, Vars: values})
	if c == nil {
		t.Fatal(diagnostics)
	}
	equal(t, string(c.Steps[0].Files[0].Content), "#!/bin/bash\necho $HOME\n")
}

func TestEveryKeyConverts(t *testing.T) {
	options := config.Options{WorkDir: files{"config.json": fullText(t, "config.json")}.write(t)}
	_, diagnostics := convertIn(t, options)
	equal(t, diagnostics, nil)
	sameMeaning(t, options, options)
}

func TestConversions(t *testing.T) {
	step := func(variables, args string) files { return jsonWith(variables, withArgs(args)) }
	for name, test := range map[string]struct {
		project files
		vars    map[string]string
		want    []string
	}{
		"booleans and numbers": {step(`"on": true, "v": 1.10`, `true, 1.10, 7, "variables.on", "x={{variables.on}}", "variables.v"`), nil,
			[]string{`"True", "1.10", 7, title(var.on), "x=${title(var.on)}", var.v`}},
		"variables for bash": {step(`"h": "$(<hostlists/head)", "d": "{{variables.h}}:/a b", "p": "a$b"`, `"variables.h", "variables.d", "variables.p"`), nil,
			[]string{`[expand(var.h), expand("${expand(var.h)}:/a b"), var.p]`}},
		"a list for bash": {jsonWith(`"list": ["$HOME", false]`, `{"script": "a.sh", "tag": "head", "args": "variables.list"}`), nil,
			[]string{`[expand("$HOME"), "False"]`}},
		"members": {step(`"db": {"user": "u", "password": "p", "port": 5}, "c": {"k": "sakey.store"}, "o": {"a b": 1}`, `"variables.db.password", "variables.db.port", "variables.c.k", "variables.o.a b"`), nil,
			[]string{`[var.db.password, 5, storage_key("store"), var.o["a b"]]`, "sensitive = true"}},
		"the name of a secret": {jsonWith(`"admin_secret": "admin"`, "", `"tags": ["build"]`, `"password": "secret.kv.{{variables.admin_secret}}"`), nil,
			[]string{`secret("kv", var.admin_secret)`}},
		"an empty secret": {step(`"password": ""`, `"variables.password"`), nil, []string{"sensitive = true"}},
		"computed names": {jsonWith(`"n": "<NOT-SET>"`, withArgs(`"ip.{{variables.n}}-vm"`), `"builder"`, `"{{variables.n}}-vm"`), map[string]string{"n": "b"},
			[]string{`vm "n_vm" {`, `= "${var.n}-vm"`, `ip("${var.n}-vm")`}},
		"a network that may exist": {jsonWith(`"g": "<NOT-SET>"`, "", `"name": "net"`, `"name": "net", "resource_group": "variables.g"`), map[string]string{"g": "hub"},
			[]string{`= lower(var.g) != lower("rg")`}},
		"a network elsewhere": {jsonWith("", "", `"name": "net"`, `"name": "net", "resource_group": "hub"`), nil, []string{`resource_group = "hub"`, `# Not used: "subnets"`}},
		"subnets in order": {jsonWith(`"s": {"z": "10.2.1.0/24", "compute": "10.2.4.0/22"}`, "", `{"compute": "10.2.4.0/22"}`, `"variables.s"`), nil,
			[]string{`{ z = "10.2.1.0/24", compute = "10.2.4.0/22" }`}},
		"a computed variable that is given": {step(`"a": "x", "b": "{{variables.a}}y"`, `"variables.b"`), map[string]string{"b": "z"}, []string{`variable "b" {}`}},
		"a jump host elsewhere":             {jsonWith(`"j": "other"`, "", `"head"`, `"variables.j"`), nil, []string{"ip(var.j)"}},
		"no jump host":                      {jsonWith("", withArgs(""), `"head"`, `""`), nil, []string{`skip   = "the config has no install_from"`}},
		"checks": {jsonWith("", `{"script": "node_healthchecks.sh", "tag": "gpu", "sudo": true}, {"script": "check_gpu.sh", "tag": "gpu"}`), nil,
			[]string{`check "node_healthchecks_gpu"`, "sudo   = false"}},
		"an image with dots": {jsonWith(`"i": "image.rg.centos-7.7"`, "", `"pub:offer:sku:1.0.0"`, `"variables.i"`), nil, []string{"= var.i"}},
		"files": {jsonWith(`"v": 1`, `"@step.json"`, `"public_ip": true`, `"custom_data": "@init.yml"`, `"instances": 2`, `"instances": 2, "custom_data": "@plain.yml"`).
			and("step.json", withArgs(`"@plain.yml", "@@x", "@core"`)).and("init.yml", "#cloud-config\nv: {{variables.v}} ${HOME}\n").and("plain.yml", "$a: 1\n"), nil,
			[]string{"<<EOT\n#cloud-config\nv: ${var.v} $${HOME}\nEOT\n", `[file("plain.yml"), "@x", "@core"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			options := config.Options{WorkDir: test.project.write(t), Vars: test.vars}
			text, _ := convertIn(t, options)
			sameMeaning(t, options, options)
			for _, want := range test.want {
				if !strings.Contains(text, want) {
					t.Errorf("no %s in:\n%s", want, text)
				}
			}
		})
	}
}

func TestAnyArgumentSurvivesConversion(t *testing.T) {
	testenv.Slow(t)
	random := rand.New(rand.NewPCG(4, 7))
	parts := []string{"$", "%", "{", "}", "{{", "}}", `\`, `"`, "'", "\n", " ", "a", ".", "@", "é", "\u2028", "$(x)", "${y}", "~",
		"{{variables.text}}", "{{variables.on}}", "{{variables.code}}", "{{ variables.token }}", "{{variables.both}}", "{{ip.head}}", "{{sakey.store}}"}
	const variables = `"text": "a $b'", "on": false, "code": "$HOME/\"", "token": "t$", "both": "{{variables.code}} {{variables.text}}"`
	options, tried := config.Options{WorkDir: files{}.write(t)}, 0
	for range 300 {
		var arg string
		for range 1 + random.IntN(6) {
			arg += parts[random.IntN(len(parts))]
		}
		put(t, filepath.Join(options.WorkDir, "config.json"), jsonWith(variables, withArgs(tree.JSONString(arg)))["config.json"])
		if c, _ := Load("config.json", options); c != nil {
			tried++
			t.Run(arg, func(t *testing.T) {
				_, diagnostics := convertIn(t, options)
				equal(t, diagnostics, nil)
				sameMeaning(t, options, options)
			})
		}
	}
	if tried < 200 {
		t.Errorf("only %d arguments were valid", tried)
	}
}

func TestConversionWritesNoSecretFromElsewhere(t *testing.T) {
	project := jsonWith("", withArgs(`"variables.a_password", "variables.b_password", "variables.c_password", "variables.d_token"`))
	project["config.json"] = edit(project["config.json"], `"variables": {}`, `"variables": "@private.json"`)
	project["private.json"] = `{"a_password": "hush1", // hush0
		"b_password": "<NOT-SET>", "c_password": "@password.txt", "d_token": "x"}`
	options := config.Options{WorkDir: project.and("password.txt", "hush3").and("more.json", `{"d_token": "hush4"}`).write(t),
		Vars: map[string]string{"b_password": "hush2"}, VarFiles: []string{"more.json"}}
	text, diagnostics := convertIn(t, options)
	if all := text + strings.Join(underlined(diagnostics), ""); strings.Contains(all, "hush") {
		t.Error(all)
	}
	equal(t, strings.Count(diagnostics.Error(), "Secret not copied"), 2)
	inHCL := options
	inHCL.Vars = map[string]string{"a_password": "hush1", "c_password": "hush3"}
	maps.Copy(inHCL.Vars, options.Vars)
	sameMeaning(t, options, inHCL)
}

func TestConversionKeepsTheKey(t *testing.T) {
	dir := files{"sub/config.json": jsonBase, "hpcadmin_id_rsa": "key"}.write(t)
	converted, diagnostics := Convert("sub/config.json", "", config.Options{WorkDir: dir})
	equal(t, diagnostics, nil)
	put(t, filepath.Join(dir, "sub", "config.hcl"), string(converted.HCL))
	c, _ := Load("config.hcl", config.Options{WorkDir: filepath.Join(dir, "sub")})
	equal(t, c.SSHKey, filepath.Join(dir, "hpcadmin_id_rsa"))
}

func TestConversionSaysWhatItCannotKeep(t *testing.T) {
	for want, test := range map[string]struct {
		project files
		options config.Options
	}{
		"warning: Step will run again": {jsonWith("", withArgs(`"sakey.{{secret.vault.account}}"`)), config.Options{}},
		"warning: Variable is fixed":   {jsonWith(`"which": "a", "a": 1`, withArgs(`"variables.{{variables.which}}"`)), config.Options{}},
		"is now a local":               {jsonWith(`"password": "<NOT-SET>"`, withArgs(`"variables.password"`)), config.Options{Vars: map[string]string{"password": "secret.kv.pw"}}},
		"warning: Step name not known": {jsonWith(`"t": "<NOT-SET>"`, `{"script": "a.sh", "tag": "variables.t"}`), config.Options{}},
		"error: Variable not set":      {jsonWith(`"t": "<NOT-SET>"`, "", `"vmss"`, `"variables.t"`), config.Options{}},
		"error: Unknown subnet":        {jsonWith("", "", `"subnet": "compute"`, `"subnet": "other"`), config.Options{}},
		"step a_head would differ":     {jsonWith("", withArgs(`"e\u0301"`)), config.Options{}},
		"what is deployed would differ": {jsonWith(`"p": "x"`, "", `"instances": 2`, `"instances": 2, "custom_data": "variables.p"`).and("v.json", `{"p": "secret.kv.pw"}`),
			config.Options{VarFiles: []string{"v.json"}}},
	} {
		test.options.WorkDir = test.project.write(t)
		converted, diagnostics := Convert("config.json", "", test.options)
		if !slices.ContainsFunc(diagnostics, func(d config.Diagnostic) bool { return strings.Contains(config.Diagnostics{d}.Error(), want) }) {
			t.Errorf("want %q, got: %v", want, diagnostics)
		}
		equal(t, converted.HCL == nil, diagnostics.HasErrors())
	}
}

func TestComputedNamesAndNetworks(t *testing.T) {
	c := hclWith(`variable "n" { default = "login" }
output "name" { value = vm.head.name }`, `vm "head" {`, "vm \"head\" {\nname = var.n").mustLoad(t, config.Options{})
	outputs, err := c.Outputs(config.Facts{})
	equal(t, err, nil)
	equal(t, []string{c.JumpHost, c.Cluster.Machines[0].Name, outputs[0].Value}, []string{"login", "login", "login"})
	for summary, edits := range map[string][]string{
		"Reference not allowed": {`vm "head" {`, "vm \"head\" {\nname = \"${vm.builder.name}2\""},
		"Invalid VM name":       {`vm "head" {`, "vm \"head\" {\nname = \"a_b\""},
		"Conflicting keys":      {`network "net" {`, "network \"net\" {\nresource_group = \"hub\"\nexisting = false"},
	} {
		_, diagnostics := hclWith("", edits...).load(t, config.Options{})
		equal(t, diagnostics[0].Summary, summary)
	}
}

// Each value of the full config in turn moves into a variable, with and without a value.
func TestAnyValueMayBeAVariable(t *testing.T) {
	testenv.Slow(t)
	full, dir := fullText(t, "config.json"), files{}.write(t)
	var visit func(v *tree.Value)
	visit = func(v *tree.Value) {
		for _, m := range v.Members {
			if m.Key.Text != "variables" {
				visit(m.Value)
			}
		}
		for _, item := range v.Items {
			visit(item)
		}
		if v.At.Start == 0 {
			return
		}
		for _, content := range []string{v.At.Text(), `"<NOT-SET>"`} {
			text := full[:v.At.Start] + `"variables.moved"` + full[v.At.End:]
			put(t, filepath.Join(dir, "config.json"), edit(text, `"variables": {`, `"variables": {"moved": `+content+","))
			converted, diagnostics := Convert("config.json", "", config.Options{WorkDir: dir})
			if content == v.At.Text() && (len(diagnostics) > 0 || !converted.Compared) {
				t.Errorf("line %d, %.40s: %v", v.At.Line(), content, diagnostics)
			}
			equal(t, converted.HCL == nil, diagnostics.HasErrors())
		}
	}
	visit(tree.ParseJSON(source.New("config.json", full), &source.Report{}))
}
