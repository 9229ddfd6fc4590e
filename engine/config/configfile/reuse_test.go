package configfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"azrig/engine/config"
)

func stepNames(c *config.Config) (names []string) {
	for _, s := range c.Steps {
		names = append(names, s.Name)
	}
	return names
}

func texts(values []config.Value) (all []string) {
	for _, v := range values {
		all = append(all, v.Text)
	}
	return all
}

const workers = `vm "worker" {
  for_each = { b = "Standard_D8s_v5", a = "Standard_D4s_v5" }
  size     = each.value
  image    = "pub:offer:sku:1.0.0"
  subnet   = "compute"
  tags     = ["worker", each.key]
}
`

func TestForEachMakesAnInstanceOfEachKey(t *testing.T) {
	c := hclWith(workers+`
step "greet" {
  for_each = vm.worker
  tag      = each.key
  inline   = "true"
  args     = [each.value.name, vm.worker[each.key].private_ip, vm.worker["a"].name, join(",", [for each in ["x"] : each])]
}
step "ordered" {
  for_each = ["z", 7]
  tag      = "head"
  inline   = "echo ${each.value}"
  after    = [step.greet]
}
check "none" {
  for_each = []
  tag      = "head"
}`).mustLoad(t, config.Options{})
	a, b := c.Cluster.Machines[3], c.Cluster.Machines[4]
	equal(t, []string{a.Name, a.Size, b.Name, b.Size}, []string{"worker-a", "Standard_D4s_v5", "worker-b", "Standard_D8s_v5"})
	equal(t, stepNames(c), []string{"greet-a", "greet-b", "ordered-z", "ordered-7"})
	equal(t, c.Steps[3].After, []string{"greet-a", "greet-b"})
	equal(t, strings.HasSuffix(string(c.Steps[3].Files[0].Content), "echo 7\n"), true)
	facts := deployed()
	facts.Hosts["worker-a"] = []config.HostFacts{{Name: "worker-a", PrivateIP: "10.2.4.8"}}
	facts.Hosts["worker-b"] = []config.HostFacts{{Name: "worker-b", PrivateIP: "10.2.4.9"}}
	inputs, err := c.Steps[1].Inputs(facts)
	equal(t, err, nil)
	equal(t, texts(inputs.Args), []string{"worker-b", "10.2.4.9", "worker-a", "x"})
}

func TestAnInstanceKeepsItsSecretAndItsFingerprintWhenAnotherIsAdded(t *testing.T) {
	load := func(more string) config.Value {
		c := hclWith(password+namedStep("s", "head", `for_each = { a = var.pw`+more+" }\nargs = [each.value]")).mustLoad(t, config.Options{})
		equal(t, c.Steps[0].Args, []string{"(sensitive)"})
		return inputsOf(t, c.Steps[0]).Args[0]
	}
	alone := load("")
	equal(t, alone.Secrets, []string{"hunter2"})
	equal(t, load(`, b = "other"`), alone)
}

func TestAnIncludedFileHasItsOwnPaths(t *testing.T) {
	f := hclWith(namedStep("last", "head", "args = [local.note]"), `admin_user`, "include = [\"site/site.hcl\", \"site/more/more.hcl\"]\nadmin_user").
		and("site/site.hcl", "cluster \"site\" {\ninclude = [\"more/more.hcl\"]\n}\nlocals {\nnote = file(\"note\")\n}\n"+
			"step \"site\" {\ntag = \"head\"\nscript = \"own.sh\"\nargs = [var.v]\n}\n").
		and("site/more/more.hcl", "\ufeffvariable \"v\" {\r\ndefault = \"more\"\r\n}\r\n").
		and("site/note", "of the site").and("note", "of the project").and("site/scripts/own.sh", "true")
	c := f.mustLoad(t, config.Options{})
	equal(t, stepNames(c), []string{"site", "last"})
	equal(t, c.Steps[0].Origin, filepath.Join("site", "scripts", "own.sh"))
	equal(t, append(c.Steps[0].Args, c.Steps[1].Args...), []string{"more", "of the site"})
}

func TestAPortableCopyBringsWhatIsIncludedFromOutside(t *testing.T) {
	top, copied := t.TempDir(), t.TempDir()
	write := func(path, content string) {
		equal(t, os.MkdirAll(filepath.Dir(path), 0o755), nil)
		equal(t, os.WriteFile(path, []byte(content), 0o644), nil)
	}
	write(top+"/p/main.hcl", edit(hclBase, "admin_user", "include = [\"../common/site.hcl\"]\nadmin_user"))
	write(top+"/common/site.hcl", "variable \"v\" {}\nstep \"s\" {\ntag = \"head\"\nscript = \"own.sh\"\nargs = [file(\"note\"), var.v]\n}\n")
	write(top+"/common/note", "shared")
	write(top+"/common/scripts/own.sh", "true")
	c, diagnostics := Load("p/main.hcl", config.Options{WorkDir: top, Environment: map[string]string{"v": "set", "other": "kept out"}})
	equal(t, len(diagnostics), 0)
	files, options, err := c.Portable()
	equal(t, err, nil)
	for _, file := range files {
		content, _ := os.ReadFile(file.Path)
		write(filepath.Join(copied, file.Name), string(content))
	}
	equal(t, os.RemoveAll(top), nil)
	equal(t, len(options.Environment), 0)
	options.WorkDir = copied
	c, diagnostics = Load("main.hcl", options)
	if c == nil {
		t.Fatal(diagnostics)
	}
	equal(t, c.Steps[0].Args, []string{"shared", "set"})
}

func TestATemplateIsFilledWhenItsValuesAreKnown(t *testing.T) {
	c := hclWith(password+stepWith(`args = [templatefile("t", { ips = scale_set.gpu.private_ips, pw = "none" }), templatefile("t", { ips = [], pw = var.pw })]`)).
		and("t", "\ufeff%{ for ip in ips }${upper(ip)} %{ endfor }$${HOME} ${pw}\r\n").mustLoad(t, config.Options{})
	args := inputsOf(t, c.Steps[0]).Args
	equal(t, texts(args), []string{"10.2.4.5 10.2.4.6 ${HOME} none\n", "${HOME} hunter2\n"})
	equal(t, c.Steps[0].Args[1], "(sensitive)")
	equal(t, slices.Contains(args[1].Secrets, "hunter2"), true)
}

func TestTheEnvironmentComesBetweenFilesAndDefaults(t *testing.T) {
	options := config.Options{
		Vars: map[string]string{"a": "flag"}, VarFiles: []string{"values.json"},
		Environment: map[string]string{"a": "env", "b": "env", "c": "env", "undeclared": "env"},
	}
	var declared string
	for _, name := range []string{"a", "b", "c", "d"} {
		declared += "variable \"" + name + "\" {\ndefault = \"default\"\n}\n"
	}
	for _, f := range []files{
		hclWith(declared + stepWith("args = [var.a, var.b, var.c, var.d]")),
		jsonWith(`"a": "default", "b": "default", "c": "default", "d": "default"`,
			`{"script": "a.sh", "tag": "head", "args": ["variables.a", "variables.b", "variables.c", "variables.d"]}`),
	} {
		c := f.and("values.json", `{"b": "file"}`).mustLoad(t, options)
		equal(t, c.Steps[0].Args, []string{"flag", "file", "env", "default"})
		equal(t, c.Variables[2].Overrides, true)
	}
	equal(t, len(options.Vars), 1)
}

func TestMistakesInReuse(t *testing.T) {
	including := func(paths string) files { return hclWith("", "admin_user", "include = "+paths+"\nadmin_user") }
	includes := func(path string) string { return "cluster \"x\" {\ninclude = [\"" + path + "\"]\n}\n" }
	each := func(collection string) files { return hclWith(password + stepWith("for_each = "+collection)) }
	template := func(text string) files {
		return hclWith(password+stepWith(`args = [templatefile("t", { n = 1, pw = var.pw, big = format("%900000s", "") })]`)).and("t", text)
	}
	for want, f := range map[string]files{
		"Invalid for_each: It must be an object":                                   each("3"),
		"Invalid for_each: Its keys must be known":                                 each("scale_set.gpu.hosts"),
		"Invalid for_each: The items of a list":                                    each("[var.pw]"),
		"Invalid for_each: Its keys become names":                                  each("split(\",\", var.pw)"),
		`Duplicate name: The step, mount, check or image name "s-a"`:               each(`["a", "a"]`),
		`Invalid step name: "s-a b"`:                                               each(`["a b"]`),
		"Too many instances":                                                       each("range(1001)"),
		"Reference cycle: step.s ->":                                               each("step.s"),
		"stand only in a block that has for_each":                                  hclWith(stepWith("args = [each.key]")),
		`no instance "private_ip". Choose from`:                                    hclWith(workers + stepWith("args = [vm.worker.private_ip]")),
		`vm.worker-a has no public_ip`:                                             hclWith(workers + stepWith(`args = [vm.worker["a"].public_ip]`)),
		`has no attribute "address"`:                                               hclWith(workers + stepWith(`args = [vm.worker["a"].address]`)),
		"Invalid include":                                                          including("[var.path]"),
		"Cannot include a file: gone.hcl: no such file":                            including(`["gone.hcl"]`),
		"b.hcl:2:12: error: Include cycle: main.hcl -> a.hcl -> b.hcl -> main.hcl": including(`["a.hcl"]`).and("a.hcl", includes("b.hcl")).and("b.hcl", includes("main.hcl")),
		"a.hcl:2:1: error: Unknown block":                                          including(`["a.hcl"]`).and("a.hcl", "\nvn \"x\" {}\n"),
		`"head" is already used on line 1 of a.hcl`:                                including(`["a.hcl"]`).and("a.hcl", "host \"head\" {\naddress = \"h\"\n}\n"),
		"Too much is included":                                                     including(`["a.hcl"]`).and("a.hcl", strings.Repeat("#", 2<<20-1)),
		`t:2:3: error: Variable not passed: templatefile was not given "HOME"`:     template("\n${HOME}"),
		"t:1:3: error: Invalid operand: The details are left out":                  template("${pw + 1}"),
		"t:1:3: error: Call to unknown function":                                   template(`${templatefile("t", {})}`),
		"Nested too deeply":                                                        template("${" + strings.Repeat("(", 200) + "}"),
		"Value too large":                                                          template(strings.Repeat("${big}", 100)),
	} {
		c, diagnostics := f.load(t, config.Options{})
		if got := diagnostics.Error(); c != nil || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheNetAppScriptSaysWhoseVolumesItMounts(t *testing.T) {
	_, diagnostics := jsonWith("", `{"script": "auto_netappfiles_mount.sh", "tag": "head"}`).load(t, config.Options{})
	if !strings.Contains(diagnostics.Error(), "only for NetApp volumes of this config") {
		t.Error(diagnostics)
	}
}
