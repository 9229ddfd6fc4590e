package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
)

// buildOptions are those of build, and of the commands that are kinds of build:
// run_install, resize, start and heal.
type buildOptions struct {
	engine.BuildOptions
	yes bool
	// heal deploys nothing, and repeats the checks.
	heal bool
}

func newBuildCommand(a *app) *cobra.Command {
	var options buildOptions
	command := &cobra.Command{
		Use: "build", Short: "Deploy what is missing, and run the steps that have not passed", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Confirm = options.confirmation(command.Context(), a)
			return runBuild(command.Context(), a, options)
		},
	}
	flags := command.Flags()
	options.addStepFlags(flags)
	options.addDeadlineFlags(flags)
	options.addYesFlag(flags)
	options.addWaitFlag(flags)
	addDeployFlags(flags, &options.DeployOptions)
	flags.BoolVar(&options.DestroyOnFailure, "destroy-on-failure", false, "if the build fails, delete what it created")
	return command
}

func (o *buildOptions) addStepFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.From, "step", "", "start at this `step`, by number or name")
	flags.StringVar(&o.Only, "only", "", "run only this `step`")
	flags.StringSliceVar(&o.Hosts, "hosts", nil, "run only on these `hosts`, resources or tags")
	flags.BoolVar(&o.Force, "force", false, "repeat steps that have passed")
	o.addNodeBinaryFlag(flags)
}

func (o *buildOptions) addNodeBinaryFlag(flags *pflag.FlagSet) {
	flags.StringVar(&o.NodeBinary, "node-binary", "", "the Linux build of azrig for hosts that make Slurm's nodes or check themselves, as a `file` (default this one)")
}

func (o *buildOptions) addDeadlineFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.CloudTimeout, "timeout", engine.DefaultCloudTimeout, "deadline for the deployment, and for each capture")
	flags.DurationVar(&o.ConnectTimeout, "connect-timeout", 0, "deadline for sshd to answer (default 10m, and 1m for an existing host)")
	flags.DurationVar(&o.ReadyTimeout, "ready-timeout", engine.DefaultReadyTimeout, "deadline for cloud-init and package locks")
	flags.DurationVar(&o.RebootTimeout, "reboot-timeout", engine.DefaultRebootTimeout, "deadline for a host to come back")
	addDrainFlag(flags, &o.DrainTimeout)
}

func (o *buildOptions) addWaitFlag(flags *pflag.FlagSet) {
	flags.DurationVar(&o.WaitForCapacity, "wait-for-capacity", 0, "how long to go on trying while Azure lacks capacity")
}

func (o *buildOptions) addYesFlag(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask before deleting or restarting")
}

func addDrainFlag(flags *pflag.FlagSet, timeout *time.Duration) {
	flags.DurationVar(timeout, "drain-timeout", time.Hour, "how long to wait for the jobs of Slurm or PBS; 0 does not ask")
}

// addDeployFlags adds the flags that plan shares with build.
func addDeployFlags(flags *pflag.FlagSet, options *engine.DeployOptions) {
	flags.StringSliceVar(&options.Replace, "replace", nil, "delete these `machines` and make them again")
	flags.BoolVar(&options.Prune, "prune", false, "delete the cluster's resources that have left the config")
	flags.BoolVar(&options.Adopt, "adopt", false, "make matching resources that nobody owns this cluster's")
	flags.BoolVar(&options.AcceptTerms, "accept-terms", false, "accept the images' marketplace terms for the subscription")
	addSkipCheckFlag(flags, options)
}

func addSkipCheckFlag(flags *pflag.FlagSet, options *engine.DeployOptions) {
	flags.StringSliceVar(&options.SkipChecks, "skip-check", nil, "leave out these preflight `checks`, or all")
}

func (o *buildOptions) confirmation(ctx context.Context, a *app) func(engine.Disruption) error {
	return func(d engine.Disruption) error {
		if o.yes {
			return nil
		}
		a.console.Disruption(d)
		return a.confirm(ctx, "Go ahead?")
	}
}

// runBuild ends, unless it succeeds, by giving the same command and args as the way to carry on.
func runBuild(ctx context.Context, a *app, options buildOptions, args ...string) error {
	if options.From != "" && options.Only != "" {
		return ui.Usagef("give --step or --only, not both")
	}
	ui.OutliveReaders()
	loaded, err := a.project.Read(project.WithScripts)
	if err != nil {
		return err
	}
	emit := a.console.BuildEvents(loaded.Config, loaded.Plan, loaded.Diagnostics, a.console.Command(a.command, args...))
	if loaded.Diagnostics.HasErrors() {
		return project.ErrInvalid
	}
	if a.world.Local {
		if err := a.probe(); err != nil {
			return err
		}
	}
	opened, err := a.open(loaded.Config, engine.Options{Emit: emit, WantOutput: a.console.JSON || a.console.Debug, Changes: true})
	if err != nil {
		return err
	}
	if options.heal {
		return opened.Heal(ctx, options.BuildOptions)
	}
	return opened.Build(ctx, options.BuildOptions)
}
