package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"azrig/cmd/azrig/internal/project"
	"azrig/cmd/azrig/internal/ui"
	"azrig/engine"
	"azrig/engine/config"
	"azrig/engine/config/configfile"
)

// slurmOptions are those of the two commands that Slurm calls.
type slurmOptions struct {
	from    string
	timeout time.Duration
}

// slurmAction does a command's work on a Slurm host list.
type slurmAction func(ctx context.Context, opened *engine.Engine, nodes string, timeout time.Duration) error

func newSlurmResumeCommand(a *app) *cobra.Command {
	var check bool
	resume := func(ctx context.Context, opened *engine.Engine, nodes string, timeout time.Duration) error {
		if check {
			return opened.CheckResume(ctx, nodes)
		}
		options := engine.ResumeOptions{Timeout: timeout}
		if !a.world.Local {
			options.On, _ = os.Hostname() // without it, the way in is the workstation's
		}
		ready, err := opened.Resume(ctx, nodes, options)
		if a.console.JSON {
			return errors.Join(err, a.console.PrintJSON(ui.List("ready", ready)))
		}
		for _, name := range ready {
			fmt.Fprintln(a.console.Out, name)
		}
		return err
	}
	command := newSlurmCommand(a, "slurm_resume", "Make nodes of a slurm_partition, and run their steps", project.WithScripts, resume)
	command.Flags().BoolVar(&check, "check", false, "make nothing, and fail if a right outside the cluster's group is missing")
	return command
}

func newSlurmSuspendCommand(a *app) *cobra.Command {
	suspend := func(ctx context.Context, opened *engine.Engine, nodes string, timeout time.Duration) error {
		return opened.Suspend(ctx, nodes, timeout)
	}
	return newSlurmCommand(a, "slurm_suspend", "Delete nodes of a slurm_partition", project.WithoutScripts, suspend)
}

func newSlurmCommand(a *app, name, short string, depth project.Depth, act slurmAction) *cobra.Command {
	var options slurmOptions
	command := &cobra.Command{
		Use: name + " NODES", Short: short, Args: cobra.MinimumNArgs(1),
		Long: short + ".\nNODES is a Slurm host list, such as batch-[0001-0004,0007].\nSlurm runs this on the head node.",
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := options.load(a, depth)
			if err != nil {
				return err
			}
			cfg.Cluster.ResolvedImages, err = engine.HeadImages()
			nodes := strings.Join(args, ",")
			if err != nil || nodes == "" {
				return err
			}
			if options.from != "" && os.Geteuid() == 0 {
				return ui.Usagef("as root, %s --from would leave files that Slurm's own calls cannot write; run it with sudo -u slurm", name)
			}
			// Each call has a state of its own, since several may run at once.
			a.world.CallSuffix = fmt.Sprintf(".slurm/%s-%d", time.Now().UTC().Format("20060102T150405"), os.Getpid())
			opened, err := a.open(cfg, engine.Options{Changes: options.from == "" && depth == project.WithScripts})
			if err != nil {
				return err
			}
			return act(command.Context(), opened, nodes, options.timeout)
		},
	}
	command.Flags().StringVar(&options.from, "from", "", "use the copy of the config that a build has put in this `folder` of the head node")
	command.Flags().DurationVar(&options.timeout, "timeout", 25*time.Minute, "deadline for the call")
	return command
}

func (o slurmOptions) load(a *app, depth project.Depth) (*config.Config, error) {
	if o.from == "" {
		cfg, _, err := a.project.Load(depth)
		return cfg, err
	}
	var settings engine.HeadSettings
	content, err := os.ReadFile(filepath.Join(o.from, engine.HeadSettingsFile))
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	if err != nil {
		return nil, ui.Usagef("--from takes the folder that a build has made, which only Slurm's user can read: %v", err)
	}
	settings.Options.WorkDir = o.from
	settings.Options.SkipScripts = depth == project.WithoutScripts
	path, err := filepath.Abs(filepath.Join(o.from, settings.Config))
	if err != nil {
		return nil, err
	}
	cfg, diagnostics := configfile.Load(path, settings.Options)
	if cfg == nil {
		a.console.Diagnostics(diagnostics)
		return nil, project.ErrInvalid
	}
	a.world.Cloud = settings.Cloud
	a.world.ClientID = settings.ClientID
	cfg.Cluster.Subscription = settings.Subscription
	cfg.SSHKey = filepath.Join(o.from, ".cluster_key")
	cfg.KnownHosts = ""
	return cfg, nil
}
