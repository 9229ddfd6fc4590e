package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/engine/config"
)

func TestPortable(t *testing.T) {
	const text = `variable "n" {}
cluster "c" { ssh_key = "key" }
host "h" {
  address = "h.example.test"
  tags    = ["t"]
}
step "s" {
  script = "own.sh"
  deps   = ["linked"]
  tag    = "t"
  args   = [var.n, file("READ")]
}`
	for read, want := range map[string]string{
		"data/note":      "main.hcl .variables/1-values.json data/note scripts/linked(empty) scripts/own.sh",
		"../values.json": "which is outside its folder",
	} {
		top := t.TempDir()
		for name, content := range map[string]string{
			"p/main.hcl": strings.NewReplacer("READ", read, `ssh_key = "key"`, "\nadmin_user = \"me\"\nssh_key = \"key\"\n").Replace(text),
			"p/key":      "private", "p/data/note": "x", "p/scripts/own.sh": "true", "values.json": `{"n": "1"}`,
		} {
			path := filepath.Join(top, name)
			equal(t, os.MkdirAll(filepath.Dir(path), 0o755), nil)
			equal(t, os.WriteFile(path, []byte(content), 0o644), nil)
		}
		equal(t, os.Link(filepath.Join(top, "p/key"), filepath.Join(top, "p/scripts/linked")), nil)
		c, diagnostics := Load("p/main.hcl", config.Options{WorkDir: top, VarFiles: []string{"values.json"}})
		if c == nil {
			t.Fatal(diagnostics)
		}
		files, options, err := c.Portable()
		if err != nil {
			equal(t, strings.HasSuffix(err.Error(), want), true)
			continue
		}
		var names []string
		for _, file := range files {
			names = append(names, file.Name+map[string]string{"": "(empty)"}[file.Path])
		}
		equal(t, strings.Join(names, " "), want)
		equal(t, options.VarFiles, []string{".variables/1-values.json"})
	}
}
