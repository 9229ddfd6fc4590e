package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/examples"
)

func exampleList() (list string) {
	for _, example := range examples.All() {
		list += fmt.Sprintf("\n  %-16s %s", example.Name, example.Summary)
	}
	return list
}

func findExample(name string) (examples.Example, error) {
	for _, example := range examples.All() {
		if example.Name == name {
			return example, nil
		}
	}
	return examples.Example{}, ui.Usagef("there is no example %q; the examples are:%s", name, exampleList())
}

// initExample unpacks the example, and copies it as init does any folder.
func initExample(p *project.Project, options initOptions) error {
	if p.File != "" {
		return ui.Usagef("give --example or -c, not both")
	}
	example, err := findExample(options.example)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "azrig-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	source := filepath.Join(scratch, example.Name)
	if err := os.CopyFS(source, example.Files); err != nil {
		return err
	}
	return initFrom(p, source, options, func(values map[string]string) ([]config.File, config.Diagnostics) {
		// With a target of its own, the variables reach no config that the user's folder has already.
		files, diagnostics := configfile.Init(source, filepath.Join(scratch, ".target"), values)
		for i, d := range diagnostics {
			diagnostics[i].Range.File = strings.TrimPrefix(d.Range.File, scratch+string(filepath.Separator))
		}
		for i, file := range files {
			// Embedding keeps no modes. A file that cannot be read fails when it is copied.
			if content, _ := os.ReadFile(file.Path); bytes.HasPrefix(content, []byte("#!")) {
				files[i].Mode = 0o755
			}
		}
		return files, diagnostics
	})
}
