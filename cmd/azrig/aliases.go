package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
)

// azhpcFlags lists azhpc's commands, and the long flags that each has of its own.
func azhpcFlags() map[string][]string {
	return map[string][]string{
		"build": {"no-vnet"}, "connect": {"user"}, "destroy": {"force", "no-wait"}, "get": nil, "init": {"dir", "vars", "show"},
		"preprocess": nil, "run": {"user", "nodes"}, "run_install": {"step"}, "scp": nil, "status": nil, "watch": {"update"},
	}
}

// aliases maps each name that azhpc installs to the start of azrig's arguments.
func aliases() map[string][]string {
	names := map[string][]string{"azhpc": nil, "init-and-merge.sh": {"merge"}}
	for command := range azhpcFlags() {
		names["azhpc-"+command] = []string{command}
	}
	return names
}

func aliasedCommand(program string) []string {
	return aliases()[strings.TrimSuffix(filepath.Base(program), ".exe")]
}

// allowAbbreviations lets azhpc's long flags be shortened, as azhpc does. azrig's
// own cannot be, so that a new flag never breaks a script.
func allowAbbreviations(root *cobra.Command) {
	exact := map[string]bool{}
	note := func(flag *pflag.Flag) { exact[flag.Name] = true }
	root.PersistentFlags().VisitAll(note)
	for _, command := range root.Commands() {
		command.Flags().VisitAll(note)
		// A set that was made before its command was named has no name.
		command.Flags().Init(command.Name(), pflag.ContinueOnError)
	}
	root.SetGlobalNormalizationFunc(func(set *pflag.FlagSet, name string) pflag.NormalizedName {
		matches := slices.DeleteFunc(append(azhpcFlags()[set.Name()], "config-file", "debug", "no-color", "help"),
			func(full string) bool { return !strings.HasPrefix(full, name) })
		if !exact[name] && len(matches) == 1 {
			name = matches[0]
		}
		return pflag.NormalizedName(name)
	})
}

func newAliasesCommand(console *ui.Console) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "aliases DIR", Short: "Link azhpc, azhpc-build and the rest to azrig", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			links, err := makeAliases(self, args[0], force)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Made %s in %s. Put that folder on your PATH, ahead of azhpc's.", ui.Count(len(links), "link"), args[0])
			return console.Result(ui.List("links", links), text)
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace files of those names")
	return command
}

func makeAliases(self, dir string, force bool) (links []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(aliases())) {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		link := filepath.Join(dir, name)
		if info, err := os.Lstat(link); err == nil && (info.IsDir() || !force && !linksToAzrig(link, self)) {
			return nil, ui.Usagef("%s exists, and is not a link to azrig; choose another folder, or replace it with --force", link)
		}
		links = append(links, link)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, link := range links {
		if err := replaceWithLink(link, self); err != nil {
			return nil, err
		}
	}
	return links, nil
}

// replaceWithLink falls back on a hard link, since Windows keeps symbolic ones for administrators.
func replaceWithLink(link, target string) error {
	if info, err := os.Lstat(link); err == nil && info.Mode().IsRegular() && project.SameFile(link, target) {
		return nil // it may be the only copy of the program
	}
	_ = os.Remove(link) // Symlink says so if it is still there
	err := os.Symlink(target, link)
	if err == nil {
		return nil
	}
	if hardErr := os.Link(target, link); hardErr != nil {
		return err
	}
	return nil
}

func linksToAzrig(link, self string) bool {
	target, err := os.Readlink(link)
	return err == nil && filepath.Base(target) == filepath.Base(self) || project.SameFile(link, self)
}
