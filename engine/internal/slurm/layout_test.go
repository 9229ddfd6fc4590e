package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/engine/internal/hosts"
	"azrig/resources/azure"
)

const (
	h100 = "Standard_ND96isr_H100_v5"
	d4   = "Standard_D4s_v5"
)

// envOf returns what each step of a cluster with these keys in its slurm block is told, by the step's name.
func envOf(t *testing.T, keys string, resuming bool) map[string]map[string]string {
	t.Helper()
	text := `cluster "c" { location = "eastus"; resource_group = "g"; admin_user = "ops" }
		network "net" { address_prefix = "10.0.0.0/16"; subnets = { a = "10.0.0.0/24" }; }
		slurm "main" { controller = vm.head; nodes = "node"; ` + keys + ` }`
	var existing hosts.Snapshot
	for i, vm := range [][3]string{{"head", d4, ""}, {"a", h100, `"node"`}, {"b", h100, `"node"`}, {"c", d4, `"node", "door"`}, {"d", d4, `"node"`}} {
		text += "\nvm \"" + vm[0] + `" { image = "p:o:s:latest"; subnet = "a"; public_ip = true; size = "` + vm[1] + `"; tags = [` + vm[2] + "] }"
		existing.Hosts = append(existing.Hosts, azure.Host{Name: vm[0], Machine: vm[0], Size: vm[1], PrivateIP: "10.0.0." + string(rune('4'+i))})
	}
	path := filepath.Join(t.TempDir(), "main.hcl")
	if err := os.WriteFile(path, []byte(strings.NewReplacer("{ ", "{\n", "; ", "\n", " }", "\n}").Replace(text)), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, diagnostics := configfile.Load(path, config.Options{})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	c := hosts.New(cfg, existing)
	c.Resuming = resuming
	layout, err := NewLayout(c, c.Facts)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]map[string]string{}
	for _, step := range slices.DeleteFunc(cfg.Steps, func(step config.Step) bool { return layout.Env(step) == nil }) {
		all[step.Name], err = layout.LateEnv(t.Context(), step, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestLayoutTellsEachStepWhatItNeeds(t *testing.T) {
	env := envOf(t, `login = "door"; accounting = true; metrics = true`, false)
	for _, c := range []struct{ step, name, want string }{
		{"slurm.controller", "AZRIG_SLURM_FABRICS", "ethernet c,d\nfabric-a a\nfabric-b b"},
		{"slurm.node", "AZRIG_SLURM_LOGINS", "c"},
		{"slurm.node", "AZRIG_SLURM_SERVICES", "slurm_accounting.sh metrics_exporters.sh metrics_server.sh"},
		{"slurm.login", "AZRIG_SLURM_STAMP", env["slurm.controller"]["AZRIG_SLURM_STAMP"]},
		{"slurm.accounting", "AZRIG_SLURM_STAMP", ""},
		{"slurm.metrics", "AZRIG_SLURM_HOSTS", "head 10.0.0.4 -\na 10.0.0.5 NVIDIA\nb 10.0.0.6 NVIDIA\nc 10.0.0.7 -\nd 10.0.0.8 -"},
	} {
		if got := env[c.step][c.name]; got != c.want {
			t.Errorf("%s has %s=%q, want %q", c.step, c.name, got, c.want)
		}
	}
	if settings := env["slurm.controller"]["AZRIG_SLURM_SETTINGS"]; !strings.Contains(settings, "AccountingStorageHost=10.0.0.4\n") {
		t.Errorf("the controller is not told of accounting: %q", settings)
	}
}

func TestAnEditReachesTheNodesThatSlurmMadeToo(t *testing.T) {
	for _, resuming := range []bool{false, true} {
		seen := map[string]bool{}
		for _, keys := range []string{"", "metrics = true", "settings = { KillWait = 1 }"} {
			env := envOf(t, keys, resuming)["slurm.node"]
			if waits := env["AZRIG_SLURM_STAMP"] != ""; waits == resuming {
				t.Errorf("resuming is %v, and so is waiting for the controller", resuming)
			}
			seen[env["AZRIG_SLURM_STAMP"]+env["AZRIG_SLURM_EDITION"]] = true
		}
		if len(seen) != 3 {
			t.Errorf("resuming is %v, and three configs give the nodes %v", resuming, seen)
		}
	}
}
