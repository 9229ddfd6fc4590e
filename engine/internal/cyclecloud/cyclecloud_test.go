package cyclecloud

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

const withSecrets = `{
  "location": "westeurope", "resource_group": "g", "admin_user": "hpcadmin", "vnet": {},
  "cyclecloud": {
    "projects": {"site:default:1.0.0": [{"script": "say.sh", "args": ["secret.vault.token"]}], "site:extra:1.0.0": [{"script": "say.sh"}]},
    "clusters": {"stock": {"template": "slurm", "parameters": {"Password": "secret.vault.token"}}}
  }
}`

func TestCycleCloudComesLastAndLeavesNoSecretInAFile(t *testing.T) {
	dir := t.TempDir()
	enginetest.Must(t, os.Mkdir(filepath.Join(dir, "scripts"), 0o700))
	enginetest.Must(t, os.WriteFile(filepath.Join(dir, "scripts", "say.sh"), []byte("echo\n"), 0o700))
	enginetest.Must(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(withSecrets), 0o600))
	cfg, diagnostics := configfile.Load("config.json", config.Options{WorkDir: dir, NoVNet: true})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	facts := config.Facts{Lookup: func(resources.Lookup) (string, error) { return "hunter22", nil }}
	shapes := Add([]steps.Step{{Name: "a"}, {Name: "b"}}, cfg.CycleCloud, dir, func(context.Context) config.Facts { return facts })[2:]
	enginetest.Expect(t, list.Map(shapes, func(s steps.Step) []string { return append(s.After, s.Name) }),
		"[[a b cyclecloud.project.site_1.0.0] [cyclecloud.project.site_1.0.0 cyclecloud.cluster.stock]]")

	for _, shape := range shapes {
		script, err := shape.Script.Resolved(t.Context())
		enginetest.Must(t, err)
		saved, err := os.ReadFile(filepath.Join(dir, script.Args[0].Text, script.Env["AZRIG_FILE_0"].Text))
		enginetest.Must(t, err)
		given := script.Env["AZRIG_TEXT_0"]
		if strings.Contains(string(saved), "hunter22") || !strings.Contains(given.Text, "hunter22") || len(given.Secrets) == 0 {
			t.Errorf("%s saves %q, and is given %+v", shape.Name, saved, given)
		}
	}
}
