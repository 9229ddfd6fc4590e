package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAliasesSpareAnAzrigThatHasOneOfTheirNames(t *testing.T) {
	dir := t.TempDir()
	self := filepath.Join(dir, "azhpc")
	if err := os.WriteFile(self, []byte("the program"), 0o755); err != nil {
		t.Fatal(err)
	}
	links, err := makeAliases(self, dir, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(links, self) {
		if content, err := os.ReadFile(path); string(content) != "the program" {
			t.Errorf("%s holds %q: %v", path, content, err)
		}
	}
}
