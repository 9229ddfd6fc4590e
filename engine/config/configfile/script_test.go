package configfile

import (
	"os"
	"path/filepath"
	"testing"

	"azrig/engine/config"
	"azrig/scripts"
)

func fileNames(s config.Step) []string {
	var names []string
	for _, file := range s.Files {
		names = append(names, file.Name)
	}
	return names
}

func TestLookupOrder(t *testing.T) {
	for script, last := range map[string][]string{"wait.sh": {"embedded"}, "check_gpu.sh": {"built-in"}, "pbs.sh": {"azhpc/scripts/pbs.sh"}} {
		places := []string{"sub/scripts/" + script, "scripts/" + script, "azhpc/scripts/" + script}
		dir := files{
			"sub/c.json": jsonWith("", `{"script": "`+script+`", "tag": "gpu"}`)["config.json"],
			places[0]:    "", places[1]: "", places[2]: "",
		}.write(t)
		for _, want := range append(places[:2], last...) {
			c, diagnostics := Load("sub/c.json", config.Options{WorkDir: dir, AzhpcDir: "azhpc"})
			if c == nil {
				t.Fatal(diagnostics)
			}
			equal(t, filepath.ToSlash(c.Steps[0].Origin), want)
			equal(t, c.Steps[0].Kind == config.NodeScript, want != "built-in")
			equal(t, c.Steps[0].Revision > 0, want == "embedded")
			equal(t, len(c.Steps[0].FormerFiles) == 1, want == "embedded")
			_ = os.Remove(filepath.Join(dir, want))
		}
	}
}

func TestACheckoutSuppliesItsLibraryButNoEmbeddedDep(t *testing.T) {
	dir := hclWith(stepWith(`deps = ["wait.sh"]`)).and("azhpc/scripts/wait.sh", "").and("azhpc/scripts/"+"azhpc-library.sh", "").write(t)
	c, diagnostics := Load("main.hcl", config.Options{WorkDir: dir, AzhpcDir: "azhpc"})
	if c == nil {
		t.Fatal(diagnostics)
	}
	equal(t, c.Steps[0].Files[1].Name, "wait.sh")
	equal(t, c.Steps[0].Files[1].Path, "")
	equal(t, c.Steps[0].FormerFiles[1].Path, filepath.Join(dir, "azhpc", "scripts", "wait.sh"))
	equal(t, c.Library[0].Path, filepath.Join(dir, "azhpc", "scripts", "azhpc-library.sh"))
}

func TestUnchangedCopiesCountAsEmbedded(t *testing.T) {
	wait, _ := scripts.Lookup("wait.sh")
	c := jsonWith("", `{"script": "wait.sh", "tag": "gpu"},`+deprovision).
		and("scripts/wait.sh", string(wait.Files[0].Content)).and("scripts/deprovision.sh", string(scripts.Deprovision())).mustLoad(t, config.Options{})
	equal(t, []string{c.Steps[0].Origin, c.Steps[1].Origin}, []string{"embedded", "built-in"})
	equal(t, len(c.Steps[0].Files), len(wait.Files))
}

func TestDeps(t *testing.T) {
	wait, _ := scripts.Lookup("wait.sh")
	library := wait.Files[1].Name
	dir := hclWith(stepWith(`deps = ["lib/", "lib/b", "a.sh", "./conf/c", "`+library+`", "wait.sh"]`)).
		and("scripts/lib/b", "").and("elsewhere/d", "").and("conf/c", "").write(t)
	if err := os.Symlink(filepath.Join(dir, "elsewhere"), filepath.Join(dir, "scripts", "lib", "link")); err != nil {
		t.Fatal(err)
	}
	c, diagnostics := Load("main.hcl", config.Options{WorkDir: dir})
	if c == nil {
		t.Fatal(diagnostics)
	}
	equal(t, fileNames(c.Steps[0]), []string{"a.sh", "lib/b", "lib/link/d", "conf/c", library, "wait.sh", "b", "c"})
	equal(t, c.Steps[0].Files[0].Path, filepath.Join(dir, "scripts", "a.sh"))
	equal(t, []bool{c.Steps[0].Files[0].Mode&0o100 != 0, c.Steps[0].Files[1].Mode&0o100 != 0}, []bool{true, false})

	if err := os.Symlink(filepath.Join(dir, "scripts", "lib"), filepath.Join(dir, "elsewhere", "up")); err != nil {
		t.Fatal(err)
	}
	_, diagnostics = Load("main.hcl", config.Options{WorkDir: dir})
	equal(t, underlined(diagnostics), []string{`error «"lib/"» Cannot read a file: ` +
		filepath.Join(dir, "scripts/lib/link/up") + ` links to a folder that contains it. Repair it or remove it.`})
}

func TestSkipScripts(t *testing.T) {
	c := hclWith(edit(stepWith(`deps = ["gone"]`+"\n"+`args = [file("gone")]`), "a.sh", "gone.sh")+
		edit(namedStep("text", "head", ""), `script = "a.sh"`, `inline = file("gone")`)).mustLoad(t, config.Options{SkipScripts: true})
	equal(t, []string{c.Steps[0].Script, c.Steps[1].Script}, []string{"gone.sh", "text.sh"})
	equal(t, append(c.Steps[0].Files, c.Steps[1].Files...), nil)
	if _, err := c.Steps[0].Inputs(deployed()); err == nil {
		t.Error("a missing file became an argument")
	}
}
