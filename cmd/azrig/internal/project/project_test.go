package project

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config"
)

// inEmptyFolder returns a project, and what it prints.
func inEmptyFolder(t *testing.T) (*Project, *bytes.Buffer) {
	t.Chdir(t.TempDir())
	printed := new(bytes.Buffer)
	return &Project{Console: &ui.Console{Err: ui.Stream{ReadWriter: printed}}}, printed
}

func TestAFolderMustHoldExactlyOneConfig(t *testing.T) {
	p, _ := inEmptyFolder(t)
	if _, err := p.Path(); err == nil || !strings.Contains(err.Error(), "no config.json or main.hcl in this folder") {
		t.Errorf("with none: %v", err)
	}
	_ = os.WriteFile("main.hcl", nil, 0o600)
	if path, err := p.Path(); path != "main.hcl" {
		t.Errorf("with one: %q, %v", path, err)
	}
	_ = os.WriteFile("config.json", nil, 0o600)
	if _, err := p.Path(); err == nil || !strings.Contains(err.Error(), "choose one with -c") {
		t.Errorf("with two: %v", err)
	}
}

func TestCommandsOnAClusterReadTheSameConfigWithAndWithoutItsScripts(t *testing.T) {
	p, _ := inEmptyFolder(t)
	const text = `
cluster "lab" { admin_user = "ops" }
host "one" {
  address = "192.0.2.1"
  tags    = ["all"]
}
step "setup" {
  script = "setup.sh"
  deps   = ["words"]
  tag    = "all"
}
check "health" { tag = "all" }
`
	read := func() Loaded {
		loaded, err := p.Read(WithoutScripts)
		if err != nil || loaded.Diagnostics.HasErrors() {
			t.Fatal(err, loaded.Diagnostics)
		}
		return loaded
	}
	if err := os.WriteFile("main.hcl", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	without := read()
	if err := os.CopyFS("scripts", fstest.MapFS{"setup.sh": {Data: []byte("true")}, "words": {Data: []byte("a dep")}}); err != nil {
		t.Fatal(err)
	}
	everyField := cmp.Exporter(func(reflect.Type) bool { return true })
	noFunctions := cmp.FilterPath(func(path cmp.Path) bool { return path.Last().Type().Kind() == reflect.Func }, cmp.Ignore())
	if diff := cmp.Diff(without, read(), everyField, noFunctions); diff != "" {
		t.Errorf("the scripts make a difference (-without +with):\n%s", diff)
	}
}

func TestAMalformedVariableIsNotShown(t *testing.T) {
	p := Project{Vars: []string{"a=1", "hunter2"}}
	if _, err := p.Options(); err == nil || err.Error() != "--var number 2 is not of the form name=value" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyStrictStopsAtAWarning(t *testing.T) {
	for strict, want := range map[bool]string{false: "warning: Odd\n", true: "error: Odd\n"} {
		p, printed := inEmptyFolder(t)
		p.Strict = strict
		err := p.Judge(config.Diagnostics{{Severity: config.Warning, Summary: "Odd"}})
		if errors.Is(err, ErrInvalid) != strict || printed.String() != want {
			t.Errorf("with strict %t: %v, and %q", strict, err, printed)
		}
	}
}

func TestSavingKeepsEachEarlierContentOnce(t *testing.T) {
	p, printed := inEmptyFolder(t)
	for _, save := range []struct {
		content string
		changes bool
	}{{"{ }", true}, {"first", true}, {"first", false}, {"second", true}, {"third", true}} {
		if changed, err := p.Save("c.json", []byte(save.content), 0o644, true); err != nil || changed != save.changes {
			t.Errorf("saving %q: changed is %t, %v", save.content, changed, err)
		}
	}
	for name, want := range map[string]string{"c.json": "third", "c.json.~1~": "first", "c.json.~2~": "second"} {
		if got, err := os.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
	if want := "The earlier c.json is kept as c.json.~1~.\nThe earlier c.json is kept as c.json.~2~.\n"; printed.String() != want {
		t.Errorf("it printed %q", printed)
	}
}
