package configfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/internal/testenv"
)

// scaled returns a config with so many variables, machines and steps.
func scaled(name string, n int) files {
	var variables, machines, steps strings.Builder
	for i := range n {
		if name == "main.hcl" {
			fmt.Fprintf(&machines, "variable \"v%d\" { default = \"Standard_HB176rs_v4\" }\n", i)
			fmt.Fprintf(&machines, "vm \"m%d\" {\nsize = var.v%[1]d\nimage = \"a:b:c:d\"\nsubnet = \"compute\"\ndata_disks = [64]\ntags = [\"all\", \"t%[1]d\"]\n}\n", i)
			steps.WriteString(namedStep(fmt.Sprint("s", i), fmt.Sprint("t", i), fmt.Sprintf(`args = [vm.m%d.private_ip, secret("v", "n"), hosts("t%[1]d")[0]]`, i)))
			continue
		}
		fmt.Fprintf(&variables, `"v%d": "Standard_HB176rs_v4", "password%[1]d": "hunter2",`+"\n", i)
		fmt.Fprintf(&machines, `"m%d": {"type": "vm", "vm_type": "variables.v%[1]d", "image": "a:b:c:d", "subnet": "compute", "data_disks": [64], "tags": ["all", "t%[1]d"]},`+"\n", i)
		fmt.Fprintf(&steps, `{"script": "a.sh", "tag": "t%d", "args": ["ip.m%[1]d", "secret.v.n", "$(<hostlists/tags/t%[1]d)", "variables.password%[1]d"]},`+"\n", i)
	}
	if name == "main.hcl" {
		return hclWith(machines.String() + steps.String())
	}
	return jsonWith(variables.String(), steps.String(), `"resources": {`, `"resources": {`+machines.String())
}

func BenchmarkLoad(b *testing.B) {
	for _, name := range []string{"config.json", "main.hcl"} {
		for _, n := range []int{10, 100, 1000} {
			dir := scaled(name, n).write(b)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if _, diagnostics := Load(name, config.Options{WorkDir: dir}); len(diagnostics) > 0 {
						b.Fatal(diagnostics)
					}
				}
			})
		}
	}
}

// Unlike time, allocated bytes do not depend on what else the machine does.
func TestLoadGrowsLinearly(t *testing.T) {
	testenv.Slow(t)
	for _, name := range []string{"config.json", "main.hcl", "minified"} {
		allocated := func(n int) uint64 {
			var before, after runtime.MemStats
			project := scaled(name, n)
			if name == "minified" {
				project["config.json"] = strings.ReplaceAll(project["config.json"], "\n", "")
			}
			runtime.ReadMemStats(&before)
			project.mustLoad(t, config.Options{})
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if large, small := allocated(1000), allocated(100); large > 12*small {
			t.Errorf("%s: 100 machines and steps allocate %d bytes, and 1000 allocate %d", name, small, large)
		}
	}
}
