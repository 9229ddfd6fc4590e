package configfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"azrig/engine/config"
)

func TestVariablesSayHowTheyGotTheirValues(t *testing.T) {
	want := []config.Variable{
		{Name: "group", Given: true, Overrides: true, Text: "b"},
		{Name: "nodes", Given: true, Text: "2"},
		{Name: "site", Text: "x"},
		{Name: "token", Secret: true, Missing: true},
		{Name: "password", Secret: true, Given: true, Overrides: true},
	}
	for name, text := range map[string]string{
		"main.hcl": `
			variable "group" { default = "a" }
			variable "nodes" { default = 2 }
			variable "site" { default = "x" }
			variable "token" { sensitive = true }
			variable "password" { sensitive = true }
			cluster "c" {
				location       = "eastus"
				resource_group = var.group
				admin_user     = "hpcadmin"
			}`,
		"config.json": `{
			"variables": {"group": "a", "nodes": 2, "site": "x", "token": "<NOT-SET>", "password": "<NOT-SET>"},
			"location": "eastus", "resource_group": "variables.group", "admin_user": "hpcadmin"}`,
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, diagnostics := Load(path, config.Options{SecretsOptional: true, Vars: map[string]string{"group": "b", "nodes": "2", "password": "made-up"}})
		if cfg == nil {
			t.Fatalf("%s: %v", name, diagnostics)
		}
		if diff := cmp.Diff(want, cfg.Variables); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
