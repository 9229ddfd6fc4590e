package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

const mergeHelp = `Merge does what azhpc's init-and-merge.sh does. It merges the JSON blocks into
OUT in order: objects are merged, the blocks' install lists are joined, and any
other value replaces the one before it. The variables in VARS then override the
rest.

Each block is also copied to the current folder. A different file that is in the
way is kept as NAME.~1~, and so is the earlier OUT.`

func newMergeCommand(p *project.Project) *cobra.Command {
	return &cobra.Command{
		Use: `merge "BLOCK..." OUT VARS`, Short: "Merge JSON blocks into one config", Long: mergeHelp,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 3 || strings.TrimSpace(args[0]) == "" {
				return ui.Usagef(`merge takes three arguments, the first of which lists the blocks: azrig merge "a.json b.json" config.json variables.json`)
			}
			return runMerge(p, blockPaths(args[0]), args[1], args[2])
		},
	}
}

// blockPaths splits the list as a shell would, unless it is one file's name.
func blockPaths(list string) []string {
	if _, err := os.Stat(list); err == nil {
		return []string{list}
	}
	var paths []string
	for _, word := range strings.Fields(list) {
		matches, _ := filepath.Glob(word) // a bad pattern is taken for a name
		if len(matches) == 0 {
			matches = []string{word}
		}
		paths = append(paths, matches...)
	}
	return paths
}

func runMerge(p *project.Project, blocks []string, out, variables string) error {
	if len(p.Vars)+len(p.VarFiles) > 0 {
		return ui.Usagef("merge takes variables only from its third argument; set others afterwards with init --vars")
	}
	merged, diagnostics := configfile.Merge(out, blocks, variables)
	if err := p.Judge(diagnostics); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(out); err == nil {
		mode = info.Mode().Perm()
	}
	changed, err := p.Save(out, merged, mode, true)
	if err != nil {
		return err
	}
	written, err := p.SaveAll(".", blockCopies(blocks, append([]string{out, variables}, blocks...)))
	if err != nil {
		return err
	}
	if changed {
		written = slices.Insert(written, 0, out)
	}
	return p.Console.Written(written, out)
}

// blockCopies leaves out a copy that would replace one of the files in use. Of
// blocks with one name, the last is copied.
func blockCopies(blocks, inUse []string) []config.File {
	var copies []config.File
	for _, path := range blocks {
		name := filepath.Base(path)
		info, err := os.Stat(path)
		if err == nil && !slices.ContainsFunc(inUse, func(other string) bool { return project.SameFile(name, other) }) {
			copies = slices.DeleteFunc(copies, func(file config.File) bool { return file.Name == name })
			copies = append(copies, config.File{Name: name, Mode: info.Mode().Perm(), Path: path})
		}
	}
	return copies
}
