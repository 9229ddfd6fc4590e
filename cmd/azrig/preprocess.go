package main

import (
	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/ui"
	"azrig/engine/config/configfile"
)

func newPreprocessCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "preprocess", Short: "Print a config with variables, macros and secrets resolved", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			whole, err := evaluate(command.Context(), a, configfile.Preprocess)
			if err != nil {
				return err
			}
			return a.console.Result(ui.Field("config", whole), string(whole))
		},
	}
}
