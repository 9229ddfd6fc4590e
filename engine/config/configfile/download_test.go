package configfile

import (
	"testing"

	"azrig/engine/config"
	"azrig/steps/download"
)

func TestDownloadMistakes(t *testing.T) {
	const pool = `batch_pool "work" {
		account         = "acct"
		size            = "Standard_D4s_v5"
		image           = "microsoft-dsvm:ubuntu-hpc:2204:latest"
		dedicated_nodes = 1
		tags            = ["work"]
	}
	`
	checkMistakes(t, "download", config.Options{}, []mistake{
		{"no name", hclWith(stepWith(`download = ["", "/", ".", "a/..", "~/", "/x/.azrig-download", "a\nb"]`))},
		{"patterns", hclWith(stepWith(`download = ["*.xml", "$HOME/x"]`))},
		{"one name twice", hclWith(stepWith(`download = ["a/log", "b/LOG/"]`))},
		{"local", hclWith(localStep("s", `download = ["x"]`))},
		{"start task", hclWith(pool + namedStep("s", "work", `download = ["x"]`))},
	})
}

func TestDownloadsAreDepsOnlyWhenNamed(t *testing.T) {
	const host = "scripts/project/downloads/s/h/"
	dir := hclWith(namedStep("all", "gpu", `deps = ["project"]`)+namedStep("named", "gpu", `deps = ["project/downloads"]`)).
		and("scripts/project/downloads/mine", "").and(host+download.Record, "").and(host+"result", "").write(t)
	c, diagnostics := Load("main.hcl", config.Options{WorkDir: dir})
	if c == nil {
		t.Fatal(diagnostics)
	}
	equal(t, fileNames(c.Steps[0])[1:], []string{"project/downloads/mine"})
	equal(t, fileNames(c.Steps[1])[3], "project/downloads/s/h/result")
}
