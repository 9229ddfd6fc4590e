package main

import (
	"github.com/spf13/cobra"

	"azrig/engine"
)

func newRunInstallCommand(a *app) *cobra.Command {
	options := buildOptions{BuildOptions: engine.BuildOptions{SkipDeploy: true}}
	command := &cobra.Command{
		Use: "run_install", Short: "Run the steps that have not passed, without deploying", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runBuild(command.Context(), a, options) },
	}
	options.addStepFlags(command.Flags())
	options.addDeadlineFlags(command.Flags())
	return command
}
