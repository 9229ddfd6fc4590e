package main

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/internal/pattern"
	"azrig/internal/plain"
)

const initHelp = `Init copies the config or folder given by -c to another folder, and then sets
variables in every config there. A different file that is in the way is kept as
NAME.~1~. With --example it copies a built-in example, and sets only its
variables.

In --vars, a comma starts a new variable only if name= follows it. For a value
that holds such text, use --var.`

var assignment = pattern.New(`^ *([\w.-]+)=`)

type initOptions struct {
	dir     string
	example string
	vars    []string
	show    bool
}

func newInitCommand(p *project.Project) *cobra.Command {
	var options initOptions
	command := &cobra.Command{
		Use: "init [--example NAME] -d FOLDER", Short: "Copy a config or an example, and set its variables", Long: initHelp, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("example") {
				return initExample(p, options)
			}
			return initProject(p, options)
		},
	}
	command.Flags().StringVarP(&options.dir, "dir", "d", "", "the `folder` to copy to")
	command.Flags().StringVar(&options.example, "example", "", "start from the built-in example of this `name`; an unknown one lists them")
	command.Flags().StringArrayVarP(&options.vars, "vars", "v", nil, "set variables, as `name=value,name=value`")
	command.Flags().BoolVarP(&options.show, "show", "s", false, "only list the variables that need a value")
	return command
}

func initProject(p *project.Project, options initOptions) (err error) {
	if !p.HasConfig() || p.File == "" && options.dir == "" && !options.show {
		return ui.Usagef("give a config to copy, with -c CONFIG -d FOLDER, or one of these examples,\nwith --example NAME -d FOLDER:%s", exampleList())
	}
	source := p.File
	if source == "" {
		source, err = p.Path()
	}
	if err != nil {
		return err
	}
	return initFrom(p, source, options, func(values map[string]string) ([]config.File, config.Diagnostics) {
		return configfile.Init(source, options.dir, values)
	})
}

// initFrom saves the files that prepare makes of the source.
func initFrom(p *project.Project, source string, options initOptions, prepare func(values map[string]string) ([]config.File, config.Diagnostics)) error {
	switch {
	case options.show:
		return showUnset(p, source)
	case options.dir == "":
		return ui.Usagef("name the folder to copy to with -d, or list the variables with --show")
	case len(p.VarFiles) > 0:
		return ui.Usagef("init does not read --var-file; pass the values with --vars, or give the file to build")
	}
	values, err := initValues(p, options.vars)
	if err != nil {
		return err
	}
	files, diagnostics := prepare(values)
	if err := p.Judge(diagnostics); err != nil {
		return err
	}
	written, err := p.SaveAll(options.dir, files)
	if err != nil {
		return err
	}
	return p.Console.Written(written, options.dir)
}

// initValues joins --vars and --var, which wins.
func initValues(p *project.Project, lists []string) (map[string]string, error) {
	values := map[string]string{}
	for _, list := range lists {
		name := ""
		for part := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
			if start := assignment.FindStringSubmatch(part); start != nil {
				name = start[1]
				values[name] = part[len(start[0]):]
			} else if name != "" {
				values[name] += "," + part
			} else if part != "" {
				// The text may be a secret, so it is not shown.
				return nil, ui.Usagef("--vars is not of the form name=value,name=value")
			}
		}
	}
	options, err := p.Options()
	maps.Copy(values, options.Vars)
	return values, err
}

func showUnset(p *project.Project, source string) error {
	names, diagnostics := configfile.UnsetVariables(source)
	if err := p.Judge(diagnostics); err != nil {
		return err
	}
	text := "Every variable has a value."
	if len(names) > 0 {
		text = fmt.Sprintf("Variables to set: %s\n\nAdd their values to:\n    --vars %s=", strings.Join(names, ","), strings.Join(names, "=,"))
	}
	return p.Console.Result(ui.List("unset", names), plain.Text(text))
}
