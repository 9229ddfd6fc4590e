package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config/configfile"
	"azrig/internal/plain"
)

const convertHelp = `Convert rewrites an azhpc config as HCL that deploys the same resources and runs
the same steps under the same names, so a cluster that is built reruns nothing.

Save it beside the JSON under the same name, such as config.hcl: that name is
part of the folder in which steps run. If the cluster was built with --var, pass
the same here and afterwards. Those values do not become defaults.

It also reads the cluster JSON of Azure Batch AI, and writes a batch_pool.`

type convertOptions struct {
	output               string
	force, replaceCentOS bool
}

func newConvertCommand(p *project.Project) *cobra.Command {
	var options convertOptions
	command := &cobra.Command{
		Use: "convert", Short: "Rewrite an azhpc config as HCL", Long: convertHelp, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runConvert(p, options) },
	}
	command.Flags().StringVarP(&options.output, "output", "o", "", "write the HCL to this `file`, instead of printing it")
	command.Flags().BoolVar(&options.force, "force", false, "replace that file, and keep the earlier one as NAME.~1~")
	command.Flags().BoolVar(&options.replaceCentOS, "replace-centos", false, "name AlmaLinux 8 in place of each CentOS image; machines that exist must then be replaced")
	return command
}

func runConvert(p *project.Project, options convertOptions) error {
	if options.output != "" && !strings.EqualFold(filepath.Ext(options.output), ".hcl") {
		return ui.Usagef("%s must end in .hcl, since the extension tells the format", options.output)
	}
	path := p.File
	if p.NamesFolder() {
		path = filepath.Join(path, "config.json")
	}
	reading, err := p.Options()
	if err != nil {
		return err
	}
	converted, diagnostics := configfile.Convert(path, options.output, reading)
	if err := p.Judge(diagnostics); err != nil {
		return err
	}
	if options.replaceCentOS {
		for _, change := range converted.ReplaceCentOS() {
			fmt.Fprintln(p.Console.Err, "Replaced", plain.Text(change))
		}
	}
	if len(converted.Unset) > 0 {
		fmt.Fprintf(p.Console.Err, "The HCL needs a value for %s.\n", plain.Text(strings.Join(converted.Unset, ", ")))
	}
	if !converted.Compared && !converted.BatchAI {
		fmt.Fprintln(p.Console.Err, "It was not compared with the JSON. That takes a valid value for each variable, which --var can give.")
	}
	if options.output != "" {
		return options.save(p, path, converted.HCL)
	} else if p.Console.JSON {
		return p.Console.PrintJSON(ui.Field("hcl", string(converted.HCL)))
	}
	_, err = p.Console.Out.Write(converted.HCL)
	return err
}

// save gives the HCL the mode of its source, since it holds the same passwords.
func (o convertOptions) save(p *project.Project, source string, text []byte) error {
	if old, err := os.ReadFile(o.output); err == nil && len(old) > 0 && string(old) != string(text) && !o.force {
		return ui.Usagef("%s exists; choose another file, or replace it with --force", o.output)
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	changed, err := p.Save(o.output, text, info.Mode().Perm()&0o666|0o200, true)
	if err != nil {
		return err
	} else if !changed {
		return p.Console.Written(nil, o.output)
	}
	return p.Console.Written([]string{o.output}, o.output)
}
