package hcleval

import (
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// A kind that evaluation has never heard of works as its row says.
func TestKindsDecideWhatMayBeDeclaredAndReferredTo(t *testing.T) {
	kinds := []Kind{
		{Type: "locals"},
		{Type: "disk", Space: "store", Attributes: []string{"name"}, Nameable: true},
		{Type: "tape", Space: "store"},
	}
	for text, want := range map[string]string{
		`disk "a" { name = "b" }` + "\n" + `locals { x = disk.a.name == "b" ? 1 : [][0] }`: "",
		`disk "a" {}` + "\n" + `locals { x = disk.a.namr }`:                                `disk.a has no attribute "namr". Did you mean "name"?`,
		`tape "a" {}` + "\n" + `locals { x = tape.a }`:                                     `Nothing is called "tape".`,
		`disk "a" {}` + "\n" + `tape "A" {}`:                                               `The store name "A" is already used on line 1.`,
		`drum "a" {}`:                                                                      "Choose from: disk, locals, tape.",
	} {
		file := tree.NewFile(source.New("main.hcl", text), config.Options{})
		Declare(file, kinds).Start(nil)
		if got := file.Log.Diagnostics().Error(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}
