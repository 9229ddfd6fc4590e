package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/plain"
)

const fmtHelp = `Fmt indents and aligns HCL files, and prints the names of those that it changed.
A folder stands for the .hcl files below it, except in hidden and
azhpc_install_* folders. With no path, it takes the config that -c names, or the
current folder.`

func newFmtCommand(p *project.Project) *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use: "fmt [PATH...]", Short: "Format HCL files", Long: fmtHelp,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{filepath.Clean(p.File)}
			}
			return runFmt(p, paths, check)
		},
	}
	command.Flags().BoolVar(&check, "check", false, "change nothing, and exit with 2 if a file is not formatted")
	return command
}

func runFmt(p *project.Project, paths []string, check bool) error {
	files, err := hclFiles(paths)
	if err != nil {
		return ui.Usagef("%v", err)
	}
	// Every file is read first, since exit code 2 promises that nothing was changed.
	var diagnostics config.Diagnostics
	var changed []string
	formatted := map[string][]byte{}
	for _, file := range files {
		text, found := configfile.FormatHCL(file)
		diagnostics = append(diagnostics, found...)
		if text != nil && formatted[file] == nil {
			changed = append(changed, file)
			formatted[file] = text
		}
	}
	if err := p.Judge(diagnostics); err != nil {
		return err
	}
	for _, file := range changed {
		if err := saveFormatted(p, file, formatted[file], check); err != nil {
			return err
		}
	}
	if p.Console.JSON {
		err = p.Console.PrintJSON(ui.List("files", changed))
	}
	switch {
	case !check || len(changed) == 0:
		return err
	case len(changed) == 1:
		return ui.Usagef("this file is not formatted; run azrig fmt")
	}
	return ui.Usagef("these files are not formatted; run azrig fmt")
}

func saveFormatted(p *project.Project, file string, text []byte, check bool) error {
	info, err := os.Stat(file)
	if err == nil && !check {
		_, err = p.Save(file, text, info.Mode().Perm(), false)
	}
	if err == nil && !p.Console.JSON {
		fmt.Fprintln(p.Console.Out, plain.Text(file))
	}
	return err
}

func hclFiles(paths []string) ([]string, error) {
	var files []string
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(root))
			continue
		}
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return fmt.Errorf("in %s: %w", root, err)
			case path != "." && (strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "azhpc_install_")):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".hcl"):
				files = append(files, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
