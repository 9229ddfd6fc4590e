package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
)

func withBuilder(variables, keys string) files {
	return jsonWith(variables, "", `"tags": ["build"]`, keys)
}

func TestWhatAzhpcAccepts(t *testing.T) {
	builder := func(variables, keys string) *config.Config {
		return withBuilder(variables, keys).mustLoad(t, config.Options{})
	}
	equal(t, builder("", `"instances": 0`).Cluster.Machines[2].HostNames(), nil)
	equal(t, builder("", `"os_disk_size": 0`).Cluster.Machines[2].OSDiskGB, 0)
	equal(t, builder("", `"password": "@b/c.D1"`).Cluster.Machines[2].Password.Text, "@b/c.D1")
	equal(t, builder(`"token_owner": "me"`, `"resource_tags": {"by": "variables.token_owner"}`).Cluster.Machines[2].Tags["by"], "me")
	equal(t, jsonWith("", withArgs(`"__init__", "secret.", "ip..."`)).mustLoad(t, config.Options{}).Steps[0].Args, []string{"__init__", "secret.", "ip..."})

	c := withBuilder(`"pw": "<NOT-SET>"`, `"password": "variables.pw"`).mustLoad(t, config.Options{Vars: map[string]string{"pw": "@b/c.D1"}})
	equal(t, c.Cluster.Machines[2].Password.Text, "@b/c.D1")

	c = jsonWith("", `{"script": "a.sh", "tag": "head", "deps": ["conf/site.conf", "other/a.sh"]}`).
		and("scripts/conf/site.conf", "").and("scripts/other/a.sh", "").mustLoad(t, config.Options{})
	equal(t, fileNames(c.Steps[0]), []string{"a.sh", "conf/site.conf", "other/a.sh", "site.conf"})
}

func TestWhatAzhpcGetsWrong(t *testing.T) {
	password := `"password": "secret.{{variables.vault}}.{{variables.item}}"`
	for i, test := range []struct {
		project files
		want    string
	}{
		{withBuilder(`"vault": "", "item": "a"`, password), "error: Invalid macro"},
		{withBuilder(`"vault": "kv", "item": ""`, password), "error: Invalid macro"},
		{withBuilder(`"vault": "my vault", "item": "a"`, password), "error: Invalid macro"},
		{withBuilder("", `"password": "@password.txt"`), "error: Cannot include a file"},
		{jsonWith(`"a": "<NOT-SET"`, withArgs(`"variables.a"`)), "error: Variable not set"},
		{jsonWith(`"a": "<not-set>"`, withArgs(`"variables.a"`)), "error: Variable not set"},
		{jsonWith("", "", `"rg"`, `"__resource_group__"`), "error: Value not set"},
		{jsonWith("", withArgs(`"ip.builder"`), `"tags": ["build"]`, `"instances": 0`), "error: No instances"},
		{withBuilder("", `"public_ip": true, "nsg_source_ip": "10.*"`), "warning: Open to everyone"},
		{withBuilder("", `"public_ip": true, "nsg_source_ip": ["10.*"]`), "error: Invalid source address"},
		{jsonWith("", "", `"instances": 2`, `"instances": 300`), "warning: Scale set too large"},
		{jsonWith("", "", `"instances": 2`, `"instances": 301`), "error: Scale set too large"},
		{jsonWith("", "", `"hpcadmin"`, `"secret.kv.admin"`), `--var NAME="$(azrig get secret.kv.admin | cut -d' ' -f3-)"`},
	} {
		if _, diagnostics := test.project.load(t, config.Options{}); len(diagnostics) != 1 || !strings.Contains(diagnostics.Error(), test.want) {
			t.Errorf("case %d: want %s, got: %v", i, test.want, diagnostics)
		}
	}
}
