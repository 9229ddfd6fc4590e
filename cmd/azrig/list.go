package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
)

func newListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the subscription's clusters, their price and expiry", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runList(command.Context(), a) },
	}
}

func runList(ctx context.Context, a *app) error {
	world, _, err := a.subscription()
	if err != nil {
		return err
	}
	clusters, err := engine.ListClusters(ctx, world)
	switch {
	case err != nil && len(clusters) == 0:
		return err
	case a.console.JSON:
		return errors.Join(err, a.console.PrintJSON(ui.Field("clusters", clusters)))
	case len(clusters) > 0:
		return errors.Join(err, a.console.Clusters(clusters))
	}
	fmt.Fprintf(a.console.Out, "The subscription %s has no clusters of azrig's.\n", world.Cloud.Subscription())
	return nil
}
