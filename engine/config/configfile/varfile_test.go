package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
)

func TestAVariableFileMayServeAnotherConfigToo(t *testing.T) {
	project := hclWith(`variable "nodes" { default = 2 }`, "instances = 2", "instances = var.nodes").and("v.json", `{"nodes": 3, "node": "hunter2"}`)
	c, diagnostics := project.load(t, config.Options{VarFiles: []string{"v.json"}})
	if c == nil || len(diagnostics) != 1 || strings.Contains(diagnostics[0].Range.Source, "hunter2") {
		t.Fatalf("%+v", []config.Diagnostic(diagnostics))
	}
	equal(t, len(expectedTags(c)["gpu"]), 3)
}
