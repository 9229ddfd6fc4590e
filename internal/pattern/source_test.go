package pattern

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"
)

// A mistake in a pattern would otherwise show only when it is first used.
func TestEveryLiteralPatternCompiles(t *testing.T) {
	call := regexp.MustCompile("pattern\\.New\\(`([^`]*)`\\)")
	source := os.DirFS("../..")
	found := 0
	err := fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" {
			return err
		}
		text, err := fs.ReadFile(source, name)
		for _, match := range call.FindAllSubmatch(text, -1) {
			found++
			if _, err := regexp.Compile(string(match[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return err
	})
	if err != nil || found == 0 {
		t.Errorf("found %d patterns: %v", found, err)
	}
}
