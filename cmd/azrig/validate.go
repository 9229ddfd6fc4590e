package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/internal/list"
)

func newValidateCommand(p *project.Project) *cobra.Command {
	return &cobra.Command{
		Use: "validate", Short: "Check a config, with no network and no sign-in", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runValidate(p) },
	}
}

func runValidate(p *project.Project) error {
	loaded, err := p.Read(project.WithScripts)
	if err != nil {
		return err
	}
	diagnostics := loaded.Diagnostics
	if loaded.Config != nil {
		diagnostics = append(diagnostics, p.Graded(engine.ConfigWarnings(loaded.Config))...)
	}
	if p.Console.JSON {
		err = p.Console.PrintJSON(struct {
			Valid       bool                     `json:"valid"`
			Diagnostics []engine.DiagnosticEvent `json:"diagnostics"`
		}{!diagnostics.HasErrors(), list.OrEmpty(list.Map(diagnostics, engine.NewDiagnosticEvent))})
	} else {
		p.Console.Diagnostics(diagnostics)
	}
	if diagnostics.HasErrors() {
		return project.ErrInvalid
	} else if p.Console.JSON {
		return err
	}
	hosts := len(loaded.Config.Hosts)
	for _, machine := range loaded.Config.Cluster.Machines {
		hosts += machine.Count
	}
	fmt.Fprintf(p.Console.Out, "%s is valid: %s, %s.\n", loaded.Config.Path, ui.Count(hosts, "host"), ui.Count(len(loaded.Plan.Steps), "step"))
	return nil
}
