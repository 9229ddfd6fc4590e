package precheck

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

func TestABuildVMIsNoWayToTheOthers(t *testing.T) {
	vm := func(name string, public bool) string {
		return fmt.Sprintf("vm %q {\nsize = \"Standard_D2s_v5\"\nimage = \"p:o:s:latest\"\nsubnet = \"a\"\ntags = [%[1]q]\npublic_ip = %t\n}\n", name, public)
	}
	base := "cluster \"c\" {\nlocation = \"eastus\"\nresource_group = \"g\"\nadmin_user = \"ops\"\n}\n" +
		"network \"net\" {\naddress_prefix = \"10.0.0.0/16\"\nsubnets = { a = \"10.0.0.0/24\" }\n}\n" +
		"image \"i\" {\nfrom = vm.builder\n}\nstep \"s\" {\ninline = \"true\"\ntag = \"node\"\n}\n" + vm("node", false) + vm("stepless", false)
	for name, test := range map[string]struct{ more, want string }{
		"only the build VM is public": {vm("builder", true), "node stepless"},
		"Slurm makes the idle nodes":  {vm("builder", true) + "slurm_partition \"idle\" {\nsize = \"Standard_D2s_v5\"\nimage = \"p:o:s:latest\"\nsubnet = \"a\"\ninstances = 2\n}\n", "node stepless"},
		"another is too":              {vm("builder", true) + vm("head", true), ""},
		"none is":                     {vm("builder", false), ""},
	} {
		path := filepath.Join(t.TempDir(), "main.hcl")
		if err := os.WriteFile(path, []byte(base+test.more), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, diagnostics := configfile.Load(path, config.Options{})
		if cfg == nil {
			t.Fatal(name, diagnostics)
		}
		if got := strings.Join(jumpless(cfg, allMachines(cfg)), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
