package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
)

// mostHosts is the largest scale set that Azure makes.
const mostHosts = 1000

func newResizeCommand(a *app) *cobra.Command {
	var options buildOptions
	command := &cobra.Command{
		Use: "resize NAME COUNT", Short: "Grow or shrink a scale set or pool, and then build", Args: cobra.ExactArgs(2),
		Long: "Grow or shrink a scale set or pool, and then build. Later builds keep the new\ncount until the config's own changes. Hosts that are to go are first drained in\nSlurm or PBS.",
		RunE: func(command *cobra.Command, args []string) error {
			hosts, err := strconv.Atoi(args[1])
			if err != nil || hosts < 0 || hosts > mostHosts {
				return ui.Usagef("%q is not a number of hosts from 0 to %d", args[1], mostHosts)
			}
			options.Resize = &engine.Resize{Machine: args[0], Count: hosts}
			options.Confirm = options.confirmation(command.Context(), a)
			return runBuild(command.Context(), a, options, args...)
		},
	}
	options.addDeadlineFlags(command.Flags())
	options.addNodeBinaryFlag(command.Flags())
	options.addYesFlag(command.Flags())
	options.addWaitFlag(command.Flags())
	addSkipCheckFlag(command.Flags(), &options.DeployOptions)
	return command
}
