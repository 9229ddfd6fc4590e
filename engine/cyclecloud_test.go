//go:build unix

package engine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/engine/internal/enginetest"
	"azrig/steps/local"
)

// fakeCycleCloud notes its arguments, and runs a project as a node would.
const fakeCycleCloud = `#!/bin/bash
exec >>"$CALLS"
echo "cyclecloud $*"
if [[ $1 == project ]]; then
	cat project.ini
	for spec in specs/*/cluster-init; do
		chmod -x "$spec"/files/*
		for script in "$spec"/scripts/*; do
			echo "$script"
			CYCLECLOUD_SPEC_PATH=$PWD/$spec NODE=n1 bash "$script"
		done
	done
else
	tr -d ' \n' <"${@: -2:1}"
	echo
fi
`

const cycleCloudConfig = `{
  "location": "westeurope", "resource_group": "g", "admin_user": "hpcadmin", "vnet": {},
  "install": [{"type": "local_script", "script": "template.sh"}],
  "cyclecloud": {
    "projects": {
      "site:default:1.0.0": [{"script": "say.sh", "args": ["it's $NODE", "a  b"]}, {"script": "say.sh"}],
      "site:extra:1.0.0": [{"script": "say.sh", "args": [7]}]
    },
    "clusters": {
      "own": {"template": "pbs_custom.txt", "parameters": {"Cores": 4}},
      "stock": {"template": "slurm_template", "parameters": {"Spot": true}}
    }
  }
}`

const cycleCloudCalls = `cyclecloud project upload azure-storage
[project]
name = site
version = 1.0.0
type = application
specs/default/cluster-init/scripts/00_say.sh
<it's n1><a  b>
specs/default/cluster-init/scripts/01_say.sh
<>
specs/extra/cluster-init/scripts/00_say.sh
<7>
cyclecloud import_cluster own -f DIR/pbs_custom.txt -c pbs -p own.json --force
{"Cores":4}
cyclecloud create_cluster slurm_template stock -p stock.json --force
{"Spot":true}
`

func TestBuildDrivesCycleCloud(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("PATH", filepath.Join(dir, "scripts")+":"+os.Getenv("PATH"))
	t.Setenv("CALLS", filepath.Join(dir, "calls"))
	for name, text := range map[string]string{
		"config.json": cycleCloudConfig, "scripts/cyclecloud": fakeCycleCloud,
		"scripts/say.sh": "#!/bin/bash\r\nprintf '<%s>' \"$@\"; echo\r\n", "scripts/template.sh": "touch ../pbs_custom.txt\n",
	} {
		if os.MkdirAll(filepath.Dir(name), fs.ModePerm) != nil || os.WriteFile(name, []byte(text), 0o755) != nil {
			t.Fatal("cannot write", name)
		}
	}
	cfg, diagnostics := configfile.Load("config.json", config.Options{NoVNet: true})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	opened, err := Open(cfg, World{Execute: local.Run}, Options{Emit: func(e Event) { t.Logf("%+v", e) }})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	for _, skipDeploy := range []bool{true, false} {
		if err := opened.Build(t.Context(), BuildOptions{SkipDeploy: skipDeploy, CloudTimeout: DefaultCloudTimeout}); err != nil {
			t.Fatal(err)
		}
	}
	calls, err := os.ReadFile("calls")
	if got := strings.ReplaceAll(string(calls), dir, "DIR"); got != cycleCloudCalls || err != nil {
		t.Errorf("got %v:\n%s\nwant:\n%s", err, got, cycleCloudCalls)
	}
}

func TestAFailureOfCycleCloudFailsTheBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = `{
  "location": "westeurope", "resource_group": "g", "admin_user": "hpcadmin", "vnet": {},
  "cyclecloud": {"clusters": {"stock": {"template": "slurm_template", "parameters": {}}}}
}`
	enginetest.Must(t, os.WriteFile("config.json", []byte(text), 0o600))
	cfg, diagnostics := configfile.Load("config.json", config.Options{NoVNet: true})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	synctest.Test(t, func(t *testing.T) {
		w := &world{failing: "--force"}
		enginetest.Expect(t, w.open(t, cfg).Build(t.Context(), BuildOptions{}), ErrStepFailed.Error())
		enginetest.Expect(t, w.summary.Attention[0].Step, "cyclecloud.cluster.stock")
	})
}
