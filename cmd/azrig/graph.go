package main

import (
	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/internal/list"
	"azrig/steps"
)

func newGraphCommand(p *project.Project) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use: "graph", Short: "Print the graph of steps, as DOT or Mermaid", Args: cobra.NoArgs,
		Long: "Print the graph of steps. A solid arrow waits for a step on all its hosts,\nand a dashed one only on the same host.",
		RunE: func(*cobra.Command, []string) error { return runGraph(p, format) },
	}
	command.Flags().StringVar(&format, "format", "dot", "dot or mermaid")
	return command
}

func runGraph(p *project.Project, format string) error {
	if format != "dot" && format != "mermaid" {
		return ui.Usagef("--format is dot or mermaid, not %q", format)
	}
	_, plan, err := p.Load(project.WithScripts)
	switch {
	case err != nil:
		return err
	case p.Console.JSON:
		return p.Console.PrintJSON(struct {
			Steps []engine.PlannedStep `json:"steps"`
			Edges []steps.Edge         `json:"edges"`
		}{plan.Steps, list.OrEmpty(plan.Edges)})
	case format == "dot":
		ui.PrintDOT(p.Console.Out, plan)
	default:
		ui.PrintMermaid(p.Console.Out, plan)
	}
	return nil
}
