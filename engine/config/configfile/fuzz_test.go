package configfile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"azrig/engine/config"
	"azrig/internal/testenv"
)

func hclSeed() string {
	return hclWith(password + `locals {
a = [for h in hosts("gpu") : "${h}:${var.pw}"]
}
output "o" {
value = { a = vm.head.fqdn, b = 1e3 }
}
host "h" {
address = "h.example.com"
}
check "c" {
tag = "build"
}
` + stepWith("args = local.a\nenv = { A = host.h.address }\ntimeout = \"1m\"") + localStep("l", "after = [check.c]") + imageWith(""))["main.hcl"]
}

func jsonSeed() string {
	return jsonWith(`"a": {"b": "variables.c"}, "c": [1, true], "d": "x y"`,
		deprovision+capture+withArgs(`"$(cat '{{variables.d}}') {{ip.head}}", "@scripts/a.sh"`), `["gpu"]`, `["t[1:]"] /* c */`)["config.json"]
}

func FuzzHCL(f *testing.F)  { fuzzLoad(f, "main.hcl", hclSeed()) }
func FuzzJSON(f *testing.F) { fuzzLoad(f, "config.json", jsonSeed()) }

func fuzzLoad(f *testing.F, name, seed string) {
	files{name: seed}.mustLoad(f, config.Options{})
	f.Add(seed)
	f.Add(fullText(f, name))
	dir := files{}.write(f)
	f.Fuzz(func(t *testing.T, text string) { checkLoad(t, dir, name, text) })
}

// Changing several values of a full config at once must still give a usable
// config or a sound diagnostic. The seed is fixed.
func TestValuesShuffled(t *testing.T) {
	testenv.Slow(t)
	random := rand.New(rand.NewPCG(4, 2))
	for name, pattern := range map[string]string{"main.hcl": `(?m) = (.*[^{[\n])$`, "config.json": `": ("[^"]*"|\w+|\[[^][]*\]|\{[^{}]*\})`} {
		dir, place := files{}.write(t), regexp.MustCompile(pattern)
		for range 300 {
			text := fullText(t, name)
			for range 1 + random.IntN(3) {
				places := place.FindAllStringSubmatchIndex(text, -1)
				from, to := places[random.IntN(len(places))], places[random.IntN(len(places))]
				text = text[:to[2]] + text[from[2]:from[3]] + text[to[3]:]
			}
			checkLoad(t, dir, name, text)
		}
	}
}

// Random bytes seldom get past the parser, so this puts each kind of value
// into each place.
func TestAnyValueInAnyPlace(t *testing.T) {
	testenv.Slow(t)
	for _, format := range []struct {
		name, seed, place string
		values            []string
	}{
		{"main.hcl", hclSeed(), `(?m) = (.*)$`, []string{
			`null`, `""`, `-1`, `1/0`, `[]`, `[[null]]`, `{}`, `{ kind = "vm", name = 1 }`, `tolist(null)`, `toset(hosts("gpu"))`, `vm.head`, `[image.img]`,
			`vm.head.fqdn`, `local.a`, `var.pw`, `[var.pw]`, `toset([var.pw])`, `{ a = var.pw }`, `{ kind = "vm", name = var.pw }`, `try(var.pw, 1)`,
			`{ for k in [var.pw] : k => k }`, `jsondecode(vm.head.fqdn)`, `hosts(var.pw)`, `file(var.pw)`, `image(var.pw, "x")`, `[1][var.pw]`,
			`secret("v", var.pw)`, `expand(var.pw)`, `[expand("$${x:-${var.pw}}")]`, `sas_url("abc", var.pw, var.pw)`,
		}},
		{"config.json", jsonSeed(), `": ("[^"]*"|\w+|\[[^][]*\]|\{[^{}]*\})`, []string{
			`null`, `""`, `-1`, `1e999`, `true`, `[]`, `[[null]]`, `{}`, `{"variables.c": 1}`, `"variables."`, `"variables.a"`, `"variables.a.b"`,
			`"{{"`, `"}}{{}}"`, `"ip.head"`, `"@"`, `"@config.json"`, `"@scripts"`, `".."`, `"secret.v.n"`, `"sakey.{{ip.head}}"`,
		}},
	} {
		dir := files{}.write(t)
		for _, place := range regexp.MustCompile(format.place).FindAllStringSubmatchIndex(format.seed, -1) {
			for _, v := range format.values {
				if shown := checkLoad(t, dir, format.name, format.seed[:place[2]]+v+format.seed[place[3]:]); strings.Contains(shown, "hunter2") &&
					!strings.HasSuffix(format.seed[:place[2]], "sensitive = ") {
					t.Errorf("with %s at offset %d, the secret shows in %s", v, place[2], shown)
				}
			}
		}
	}
}

// checkLoad requires that the text gives either a usable config or an error
// that points into it. It returns all that a user could be shown.
func checkLoad(t *testing.T, dir, name, text string) string {
	put(t, filepath.Join(dir, name), text)
	checkPreprocess(t, dir, name)
	c, diagnostics := Load(name, config.Options{WorkDir: dir})
	if (c == nil) != diagnostics.HasErrors() {
		t.Fatalf("config %v with diagnostics %v", c, diagnostics)
	}
	for _, d := range diagnostics {
		if r := d.Range; d.Summary == "" || r.File == "" || r.Line > 0 && (r.EndColumn <= r.Column || r.Column > utf8.RuneCountInString(r.Source)+1) {
			t.Fatalf("malformed %+v", d)
		}
	}
	if c == nil {
		return fmt.Sprintf("%#v", diagnostics)
	}
	checkUsable(t, c)
	outputs, err := c.Outputs(deployed())
	return fmt.Sprintf("%#v %v %v %v", diagnostics, c, outputs, err)
}

func checkPreprocess(t *testing.T, dir, name string) {
	whole, diagnostics, err := Preprocess(name, config.Options{WorkDir: dir}, answerAny)
	if json.Valid(whole) == (err != nil || diagnostics.HasErrors()) {
		t.Fatalf("preprocessed to %q, with %v and %v", whole, diagnostics, err)
	}
}

func checkUsable(t *testing.T, c *config.Config) {
	var names []string
	for _, s := range c.Steps {
		if slices.Contains(names, s.Name) || !filepath.IsLocal(s.Name) || filepath.Base(s.Name) != s.Name {
			t.Fatalf("unusable step name %q", s.Name)
		}
		names = append(names, s.Name)
		if (s.Kind == config.NodeScript || s.Kind == config.LocalScript) == (len(s.Files) == 0) {
			t.Fatalf("wrong files in %+v", s)
		}
		_, _ = s.Inputs(answered())
	}
	if c.CycleCloud != nil {
		for _, cluster := range c.CycleCloud.Clusters {
			if parameters, err := cluster.Parameters(answered()); err == nil && !json.Valid(parameters.JSON) {
				t.Fatalf("unusable parameters %s", parameters.JSON)
			}
		}
	}
	for tag := range expectedTags(c) {
		if !filepath.IsLocal(tag) || filepath.Base(tag) != tag {
			t.Fatalf("unusable tag %q", tag)
		}
	}
	for _, m := range c.Cluster.Machines {
		if m.Size == "" || m.Subnet == "" || m.Image.String() == "/" || c.Cluster.Network == nil || c.Cluster.Group == "" {
			t.Fatalf("incomplete machine %+v", m)
		}
	}
}
