// Package examples holds the example projects that are built into azrig.
package examples

import (
	"embed"
	"io/fs"
	"strings"

	"azrig/internal/pattern"
)

// The patterns leave out what a build puts in an example's folder: keys and state.
//
//go:embed */README.md */*.hcl */config.json */site.json */*.c */*.yml */scripts
var files embed.FS

var link = pattern.New(`\[([^]]*)\]\([^)]*\)`)

// Example is one folder.
type Example struct {
	Name string
	// Summary is the first sentence of its README, after the heading.
	Summary string
	Files   fs.FS
}

// All returns the examples, sorted by name.
func All() []Example {
	var all []Example
	folders, _ := files.ReadDir(".") // embedded files can always be read
	for _, folder := range folders {
		own, _ := fs.Sub(files, folder.Name())
		readme, _ := fs.ReadFile(own, "README.md") // without one there is no summary
		all = append(all, Example{Name: folder.Name(), Summary: summary(string(readme)), Files: own})
	}
	return all
}

func summary(readme string) string {
	_, text, _ := strings.Cut(strings.ReplaceAll(readme, "\r", ""), "\n\n")
	text, _, _ = strings.Cut(text, "\n\n")
	text, _, _ = strings.Cut(strings.Join(strings.Fields(link.ReplaceAllString(text, "$1")), " "), ". ")
	return strings.TrimSuffix(text, ".")
}
