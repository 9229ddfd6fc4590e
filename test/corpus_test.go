//go:build linux

package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"azrig/internal/armschema"
	"azrig/internal/testenv"
)

// azhpcCases returns the folders of real azhpc configs in one set.
func azhpcCases(t *testing.T, set string) []string {
	configs, err := filepath.Glob(testenv.ReferenceData(t, "azhpc", set, "*", "config.json"))
	if err != nil || len(configs) == 0 {
		t.Fatalf("no configs in %s: %v", set, err)
	}
	for i, path := range configs {
		configs[i] = filepath.Dir(path)
	}
	return configs
}

func readJSON[T any](t *testing.T, path string) (decoded T, text []byte) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded, text
}

// check-corpus takes each case through init, template and plan, and compares
// the result with what azhpc makes of it.
func TestCorpusMatchesAzhpc(t *testing.T) {
	t.Parallel()
	azrig := built(t)
	testenv.Programs(t, "python3")
	cases, templates := append(azhpcCases(t, "corpus"), azhpcCases(t, "merged")...), t.TempDir()
	args := append([]string{testenv.ReferenceData(t, "tools", "check-corpus"), azrig}, cases...)
	check := exec.CommandContext(t.Context(), "python3", args...)
	check.Env = append(os.Environ(), "KEEP_TEMPLATES="+templates, "azhpc_dir=")
	if output, err := check.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	schemas := armschema.New(testenv.ReferenceData(t, "azure", "arm-schemas", "schemas"))
	for _, dir := range cases {
		if _, err := os.Stat(filepath.Join(dir, "faulty")); err == nil {
			continue
		}
		template, text := readJSON[struct{ Resources []json.RawMessage }](t, filepath.Join(templates, filepath.Base(dir)+".json"))
		if err := schemas.Template(text); err != nil && len(template.Resources) > 0 {
			t.Errorf("%s: %v", filepath.Base(dir), err)
		}
	}
}

// tokens lists a JSON file's content in order, since the order of keys matters.
func tokens(t *testing.T, path string) []json.Token {
	_, text := readJSON[json.RawMessage](t, path)
	var all []json.Token
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		all = append(all, token)
	}
	return all
}

func TestMergeMatchesAzhpc(t *testing.T) {
	t.Parallel()
	azrig := built(t)
	for _, dir := range azhpcCases(t, "merged") {
		merge := exec.CommandContext(t.Context(), azrig, "merge", filepath.Join(dir, "blocks", "*.json"), "config.json", filepath.Join(dir, "merge-variables.json"))
		merge.Dir = t.TempDir()
		if output, err := merge.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		if diff := cmp.Diff(tokens(t, filepath.Join(dir, "config.json")), tokens(t, filepath.Join(merge.Dir, "config.json"))); diff != "" {
			t.Errorf("%s (-azhpc +azrig)\n%s", filepath.Base(dir), diff)
		}
	}
}
