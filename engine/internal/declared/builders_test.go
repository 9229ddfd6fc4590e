package declared

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

func TestOnlyAConfigOfImagesAloneHasHelpers(t *testing.T) {
	machine := func(kind, name, more string) string {
		return fmt.Sprintf("%s %q {\nsize = \"Standard_D2s_v5\"\nimage = \"p:o:s:latest\"\nsubnet = \"a\"\ntags = [%[2]q]\n%s\n}\n", kind, name, more)
	}
	step := func(name, keys string) string {
		return fmt.Sprintf("step %q {\ninline = \"true\"\n%s\n}\n", name, keys)
	}
	base := "cluster \"c\" {\nlocation = \"eastus\"\nresource_group = \"g\"\nadmin_user = \"ops\"\n}\n" +
		"network \"net\" {\naddress_prefix = \"10.0.0.0/16\"\nsubnets = { a = \"10.0.0.0/24\" }\n}\n" +
		machine("vm", "jump", "public_ip = true") + machine("vm", "builder", "") + "image \"i\" {\nfrom = vm.builder\n}\n"
	serve, use := step("serve", `tag = "files"`), step("use", "tag = \"builder\"\nafter = [step.serve]")
	for name, test := range map[string]struct{ more, want string }{
		"a jump host":                  {"", "jump"},
		"a VM that the build awaits":   {machine("vm", "files", "") + serve + use, "jump files"},
		"a VM that it does not await":  {machine("vm", "files", "") + serve, ""},
		"a VM with a public address":   {machine("vm", "files", "public_ip = true") + serve + use, ""},
		"a VM without steps":           {machine("vm", "files", ""), ""},
		"a scale set":                  {machine("scale_set", "nodes", "instances = 0"), ""},
		"the jump host's own step":     {step("own", `tag = "jump"`), ""},
		"a later local step":           {step("later", "local = true\nafter = [image.i]"), "jump"},
		"a later step with an address": {step("later", "local = true\nafter = [image.i]\nargs = [vm.jump.public_ip]"), ""},
	} {
		path := filepath.Join(t.TempDir(), "main.hcl")
		if err := os.WriteFile(path, []byte(base+test.more), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, diagnostics := configfile.Load(path, config.Options{})
		if cfg == nil {
			t.Fatal(name, diagnostics)
		}
		helpers, onlyImages := ImageHelpers(cfg)
		if got := strings.Join(helpers, " "); got != test.want || onlyImages != (got != "") {
			t.Errorf("%s: got %q and %t, want %q", name, got, onlyImages, test.want)
		}
	}
}
