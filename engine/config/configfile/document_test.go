package configfile

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

func answerAny(_ resources.Cluster, lookup resources.Lookup) (string, error) { return answer(lookup) }

func TestGetAsksOnlyForWhatItNeeds(t *testing.T) {
	for _, test := range []struct {
		file, query, want string
		asked             []string
	}{
		{"config.json", "resource_group", `"rg"`, nil},
		{"config.json", "variables.db_password", `"pa$word1"`, nil},
		{"config.json", "resources.head.data_disks[0]", `1024`, nil},
		{"config.json", "cyclecloud.projects.hpc:default:1.0.0.0.background", `true`, nil},
		{"config.json", "variables.key", `"$(sakey)"`, []string{"sakey.hpcstore"}},
		{"config.json", "secret.{{variables.vault}}.x", `"$(secret)"`, []string{"secret.hpckv.x"}},
		{"config.json", "{{variables.group}} at {{ip.head}}", `"rg at $(ip)"`, []string{"rgip.head"}},
		{"main.hcl", "var.db_password", `"pa$word1"`, nil},
		{"main.hcl", "scale_set.gpu.instances", `2`, nil},
		{"main.hcl", "cyclecloud_project.hpc:default:1.0.0.step.wait.args.0", `"$HOME"`, nil},
		{"main.hcl", "local.key", `"$(sakey)"`, []string{"sakey.hpcstore"}},
		{"main.hcl", "fqdn.head", `"$(fqdn)"`, []string{"rgfqdn.head"}},
	} {
		var asked []string
		got, diagnostics, err := Get(test.file, config.Options{WorkDir: fullDir}, test.query, func(cluster resources.Cluster, lookup resources.Lookup) (string, error) {
			asked = append(asked, cluster.Group+lookup.String())
			return answer(lookup)
		})
		if err != nil || diagnostics != nil {
			t.Errorf("%s: %v %v", test.query, diagnostics, err)
		}
		equal(t, string(got), test.want)
		equal(t, asked, test.asked)
	}
}

func TestPreprocessFailsWithAMacro(t *testing.T) {
	refusal := errors.New("forbidden")
	for _, name := range []string{"config.json", "main.hcl"} {
		got, _, err := Preprocess(name, config.Options{WorkDir: fullDir}, func(resources.Cluster, resources.Lookup) (string, error) { return "", refusal })
		if got != nil || !errors.Is(err, refusal) {
			t.Errorf("%s gave %s and %v", name, got, err)
		}
	}
}

func TestPreprocessMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "variables.b", "variables": {"b": "variables.c"}}`: `error «"variables.c"» Undefined variable: There is no variable "c". Did you mean "b"?`,
		`{"variables": {"unused": "variables.gone"}}`:             `warning «"variables.gone"» Undefined variable: There is no variable "gone". Choose from: unused.`,
		`{"a": "ip.head"}`:      `error «» Missing key: ip.head needs the VM's group. Give the config a "resource_group".`,
		`{"a": "@config.json"}`: `error «{"a": "@config.json"}» Value too large: This expands to more than 64 MiB, or is nested more than 100 deep. Look for variables or files that repeat each other.`,
	} {
		got, diagnostics, err := Preprocess("config.json", config.Options{WorkDir: files{"config.json": text}.write(t)}, answerAny)
		equal(t, err, nil)
		equal(t, underlined(diagnostics), []string{want})
		equal(t, got == nil, diagnostics.HasErrors())
	}
}

// Whatever text init writes into a config of either format, get gives it back.
// The seed is fixed.
func TestValuesSurviveInit(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	parts := []string{"a", "0", "7", "-", " ", "\"", "'", "\\", "$", "${", "%{", "{{", "}}", "#", "//", "/*", ",", "=", "\n", "\t", "é", "😀", "<", "`"}
	dir := files{"config.json": `{"variables": {"v": "<NOT-SET>"}}`, "main.hcl": `variable "v" { type = string }`}.write(t)
	for range 200 {
		text := "x"
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		edited, diagnostics := Init(dir, dir, map[string]string{"v": text})
		if len(diagnostics) > 0 {
			t.Fatalf("%q: %v", text, diagnostics)
		}
		for _, file := range edited {
			put(t, filepath.Join(dir, file.Name), string(file.Content))
		}
		for _, name := range []string{"config.json", "main.hcl"} {
			got, _, _ := Get(name, config.Options{WorkDir: dir}, "variables.v", nil)
			equal(t, string(got), tree.JSONString(text))
		}
	}
}
