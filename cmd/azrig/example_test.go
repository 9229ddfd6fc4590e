package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// leftByABuild matches what running an example in its own folder leaves there.
var leftByABuild = regexp.MustCompile(`(^|/)(\.azrig|azhpc_install_|deploy_.*\.json$)|_id_rsa`)

func TestEveryExampleIsBuiltInAndValid(t *testing.T) {
	folders, err := os.ReadDir("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		t.Run(folder.Name(), func(t *testing.T) {
			if example, err := findExample(folder.Name()); err != nil || example.Summary == "" {
				t.Fatalf("it needs a README.md with a sentence below its heading: %v", err)
			}
			dir := t.TempDir()
			for _, args := range [][]string{{"init", "--example", folder.Name(), "-d", "."}, {"validate", "--strict"}} {
				command := exec.CommandContext(t.Context(), "azrig", args...)
				command.Dir = dir
				if output, err := command.CombinedOutput(); err != nil {
					t.Fatalf("azrig %s: %v\n%s", strings.Join(args, " "), err, output)
				}
			}
			err := fs.WalkDir(os.DirFS(filepath.Join("../../examples", folder.Name())), ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				copied := filepath.Join(dir, name)
				_, missing := os.Stat(copied)
				if (missing != nil) != leftByABuild.MatchString(name) {
					t.Errorf("%s: copied is %t; see the patterns in examples/examples.go", name, missing == nil)
				}
				// So a transcript that builds a copy of the folder builds what init writes.
				if missing == nil && !entry.IsDir() && readText(t, copied) != readText(t, filepath.Join("../../examples", folder.Name(), name)) {
					t.Errorf("init has changed %s", name)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
