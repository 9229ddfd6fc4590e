package main

import "github.com/spf13/cobra"

func newHealCommand(a *app) *cobra.Command {
	options := buildOptions{heal: true}
	command := &cobra.Command{
		Use: "heal", Short: "Repeat the checks, and mend the hosts that fail", Args: cobra.NoArgs,
		Long: "Repeat the config's checks on the hosts that are running, and do as their\n" +
			"on_failure says: drain, reboot if that may help, check again, and replace what\nis still bad. It asks nothing, so it suits cron.",
		RunE: func(command *cobra.Command, _ []string) error { return runBuild(command.Context(), a, options) },
	}
	options.addDeadlineFlags(command.Flags())
	options.addNodeBinaryFlag(command.Flags())
	return command
}
