package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/engine/config/configfile"
)

const captureHelp = `Deprovision a VM of the cluster, make an image of it, and delete it.

The VM is gone afterwards, with its disks; the next build makes a new one. Its
steps and checks must all have passed. If the command is interrupted, run it
again.`

type captureOptions struct {
	engine.CaptureOptions
	managed, yes bool
}

func newCaptureCommand(a *app) *cobra.Command {
	var options captureOptions
	command := &cobra.Command{
		Use: "capture VM --name NAME", Short: "Turn a VM of the cluster into an image, and delete the VM", Long: captureHelp, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Target.VM = args[0]
			return runCapture(command.Context(), a, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Target.Name, "name", "", "the image's `name`")
	flags.StringVar(&options.Target.Group, "group", "", "the resource `group` for the image (default the cluster's)")
	flags.StringVar(&options.Target.Gallery, "gallery", "", "the `gallery` (default azrig_GROUP)")
	flags.StringVar(&options.Target.Version, "version", "", "the gallery `version` (default the next free one)")
	flags.BoolVar(&options.managed, "managed", false, "make a managed image instead of a gallery version")
	flags.BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	flags.DurationVar(&options.Timeout, "timeout", engine.DefaultCloudTimeout, "deadline for making the image")
	return command
}

func runCapture(ctx context.Context, a *app, options captureOptions) error {
	if options.Target.Name == "" {
		return ui.Usagef("name the image with --name")
	}
	ui.OutliveReaders()
	cfg, _, err := a.project.Load(project.WithScripts)
	if err != nil {
		return err
	}
	options.Target, err = configfile.NewCapture(cfg, options.Target, options.managed)
	if err != nil {
		return ui.Usagef("%v", err)
	}
	lines := a.console.NewProgress(a.console.Err)
	opened, err := a.open(cfg, engine.Options{Emit: a.console.Events(lines.Emit), WantOutput: a.console.JSON || a.console.Debug, Changes: true})
	if err != nil {
		return err
	}
	vm := options.Target.VM
	var begun bool
	options.Confirm = func() (err error) {
		if !options.yes {
			fmt.Fprintf(a.console.Err, "The VM %s will be gone: its accounts' keys are erased, it is stopped for good,\nand it is deleted with its disks once the image %s exists. The next build makes a new %[1]s.\n", vm, options.Target.Name)
			err = a.confirm(ctx, "Capture and delete "+vm+a.console.Place(cfg)+"?")
		}
		begun = err == nil
		return err
	}
	err = opened.Capture(ctx, options.CaptureOptions)
	lines.Flush()
	lines.Images(cfg)
	if err != nil && begun {
		fmt.Fprintf(a.console.Err, "The capture of %s is unfinished. To carry on, run the same command again.\n", vm)
	} else if err == nil && !a.console.JSON {
		fmt.Fprintf(a.console.Out, "The VM %s is gone. To make it again: %s\n", vm, a.console.Command("build"))
	}
	return err
}
