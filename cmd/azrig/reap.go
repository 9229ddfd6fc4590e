package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
)

func newReapCommand(a *app) *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use: "reap", Short: "Stop the subscription's clusters that have expired", Args: cobra.NoArgs,
		Long: "Deallocate the machines of every cluster that has expired, without asking.\nThat ends their jobs and erases their local disks. Nothing is deleted.",
		RunE: func(command *cobra.Command, _ []string) error { return runReap(command.Context(), a, timeout) },
	}
	command.Flags().DurationVar(&timeout, "timeout", engine.DefaultCloudTimeout, "deadline for stopping a cluster")
	return command
}

func runReap(ctx context.Context, a *app, timeout time.Duration) error {
	ui.OutliveReaders()
	world, _, err := a.subscription()
	if err != nil {
		return err
	}
	reaped, err := engine.Reap(ctx, world.Cloud, a.engineOptions(engine.Options{}), timeout)
	switch {
	case err != nil && len(reaped) == 0:
		return err
	case a.console.JSON:
		err = errors.Join(err, a.console.PrintJSON(ui.Field("clusters", reaped)))
	case len(reaped) == 0:
		fmt.Fprintf(a.console.Out, "Nothing that has expired is running in the subscription %s.\n", world.Cloud.Subscription())
	default:
		a.console.Reaped(reaped)
	}
	if slices.ContainsFunc(reaped, func(r engine.Reaped) bool { return len(r.Left) > 0 }) {
		err = errors.Join(err, errors.New("some hosts of expired clusters are still billed"))
	}
	return err
}
