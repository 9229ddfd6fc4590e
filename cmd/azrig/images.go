package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/internal/plain"
	"azrig/resources"
)

func newImagesCommand(a *app) *cobra.Command {
	var group string
	command := &cobra.Command{
		Use: "images", Short: "List the images that azrig has captured", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runImages(command.Context(), a, group) },
	}
	command.Flags().StringVar(&group, "group", "", "list only this resource `group`, instead of the whole subscription")
	command.AddCommand(newRollbackCommand(a))
	return command
}

func newRollbackCommand(a *app) *cobra.Command {
	var target resources.Capture
	command := &cobra.Command{
		Use: "rollback NAME [VERSION]", Short: "Make an image's previous version, or the one named, its latest", Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			target.Name = args[0]
			if len(args) > 1 {
				target.Version = args[1]
			}
			return runRollback(command.Context(), a, target)
		},
	}
	command.Flags().StringVar(&target.Group, "group", "", "the image's resource `group`, if several have one of that name")
	command.Flags().StringVar(&target.Gallery, "gallery", "", "the image's gallery, likewise, by `name`")
	return command
}

func runRollback(ctx context.Context, a *app, target resources.Capture) error {
	world, cfg, err := a.subscription()
	if err != nil {
		return err
	}
	image, err := engine.RollBack(ctx, world.Cloud, cfg, target)
	if err != nil {
		return err
	}
	return a.console.Result(ui.Field("image", image), plain.Text(fmt.Sprintf("The latest version of %s is now %s. Machines keep the one that they have booted.", image.Name, image.Version)))
}

func runImages(ctx context.Context, a *app, group string) error {
	world, cfg, err := a.subscription()
	if err != nil {
		return err
	}
	images, err := engine.ListImages(ctx, world.Cloud, cfg, group)
	switch {
	case err != nil:
		return err
	case a.console.JSON:
		return a.console.PrintJSON(ui.Field("images", images))
	case len(images) > 0:
		return a.console.Images(images)
	case group != "":
		fmt.Fprintf(a.console.Out, "The group %s has no images of azrig's.\n", plain.Text(group))
	default:
		fmt.Fprintf(a.console.Out, "The subscription %s has no images of azrig's.\n", world.Cloud.Subscription())
	}
	return nil
}
