package main

import (
	"github.com/spf13/cobra"

	"azrig/engine"
)

func newStartCommand(a *app) *cobra.Command {
	options := buildOptions{BuildOptions: engine.BuildOptions{SkipDeploy: true, Start: true}}
	command := &cobra.Command{
		Use: "start [NAME...]", Short: "Start stopped machines, and check them again",
		Long: "Start the named resources, tags or hosts, or else all that are stopped, and\nrepeat their checks and every_boot steps.",
		RunE: func(command *cobra.Command, names []string) error {
			options.Hosts = names
			return runBuild(command.Context(), a, options, names...)
		},
	}
	options.addDeadlineFlags(command.Flags())
	return command
}
