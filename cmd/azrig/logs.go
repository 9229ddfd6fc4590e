package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/list"
)

type logsOptions struct {
	engine.LogQuery
	follow bool
}

func newLogsCommand(a *app) *cobra.Command {
	var options logsOptions
	command := &cobra.Command{
		Use: "logs [STEP]", Short: "Print the output of each step's latest attempt", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Step = cmp.Or(args...)
			cfg, _, err := a.project.Load(project.WithoutScripts)
			if err != nil {
				return err
			} else if options.follow {
				return followLogs(command.Context(), a, cfg, options.LogQuery)
			}
			return runLogs(command.Context(), a, cfg, options.LogQuery)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Hosts, "hosts", nil, "only these `hosts`, resources or tags")
	addHostsSynonym(flags, "host", "hosts")
	flags.BoolVar(&options.Failed, "failed", false, "only attempts that failed or were lost")
	flags.BoolVarP(&options.follow, "follow", "f", false, "go on printing until the steps end")
	return command
}

// runLogs signs in only if the local state cannot answer.
func runLogs(ctx context.Context, a *app, cfg *config.Config, query engine.LogQuery) error {
	opened, err := a.openOffline(cfg)
	if err != nil {
		return err
	}
	unknown := query.Hosts
	if opened.LogsIncomplete() || checkLogHosts(opened, unknown) != nil {
		online, err := a.open(cfg, engine.Options{})
		if err == nil {
			opened = online
			query.Hosts, unknown, err = online.ExpandHosts(ctx, query.Hosts)
		}
		if err == nil {
			err = online.FetchLogs(ctx)
		}
		if err != nil {
			a.console.Warn("the hosts may have newer output", err)
		}
	}
	logs, err := opened.Logs(query)
	if err := cmp.Or(err, checkLogHosts(opened, unknown)); err != nil {
		return err
	}
	return a.console.Logs(logs)
}

// checkLogHosts keeps a mistyped name from passing for a host where nothing failed.
func checkLogHosts(opened *engine.Engine, names []string) error {
	all, err := opened.Logs(engine.LogQuery{})
	known := list.Distinct(list.Map(all, func(log engine.StepEvent) string { return log.Host }))
	for _, name := range names {
		if len(known) > 0 && !slices.ContainsFunc(known, func(host string) bool { return strings.EqualFold(host, name) }) {
			return ui.Usagef("no host named %q has a log; those that have are: %s", name, ui.HostList(known))
		}
	}
	return err
}

func followLogs(ctx context.Context, a *app, cfg *config.Config, query engine.LogQuery) error {
	lines := a.console.NewProgress(a.console.Out)
	defer lines.Flush()
	opened, err := a.open(cfg, engine.Options{Emit: a.console.Events(lines.Emit)})
	if err != nil {
		return err
	}
	return opened.FollowLogs(ctx, query)
}
