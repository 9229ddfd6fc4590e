package world

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
	"azrig/steps"
)

// LocalCloud opens the rehearsal's cloud, whether or not Local is set.
func (w *World) LocalCloud(options rehearsal.Options) (*rehearsal.Cloud, error) {
	cloud, err := rehearsal.Open(options)
	if err == nil {
		w.closers = append(w.closers, cloud)
	}
	return cloud, err
}

func (w *World) inRehearsal(cfg *config.Config, cloud sdk.Options) (engine.World, sdk.Options, error) {
	rootfs := cmp.Or(w.Rootfs, os.Getenv("AZRIG_ROOTFS"))
	local, err := w.LocalCloud(rehearsal.Options{Group: cfg.Cluster.Group, Faults: w.Faults, Rootfs: rootfs, Notice: w.Notice})
	if errors.Is(err, rehearsal.ErrBadFault) || errors.Is(err, rehearsal.ErrBadRootfs) {
		err = &engine.UsageError{Message: err.Error()}
	}
	if err != nil {
		return engine.World{}, cloud, err
	}
	cloud.Subscription = cmp.Or(cloud.Subscription, rehearsal.Subscription)
	cloud.Token = local.Token
	cloud.Transport = local
	parts := engine.World{Dial: local.Dial, Execute: isolatedExecutor(local)}
	if len(cfg.Hosts) > 0 {
		parts.Hosts = standInHosts{local, cfg}
	}
	return parts, cloud, nil
}

func isolatedExecutor(local *rehearsal.Cloud) steps.Executor {
	return func(ctx context.Context, command steps.LocalCommand) (int, []string, error) {
		result, err := local.Run(ctx, rehearsal.Command{Dir: command.Dir, Args: command.Args, Env: command.Env, Output: command.Output})
		var names []string
		for _, call := range result.StandIns {
			name, _, _ := strings.Cut(call, " ")
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return result.ExitCode, names, err
	}
}

// standInHosts puts a node in the place of each of a config's existing hosts.
type standInHosts struct {
	local  *rehearsal.Cloud
	config *config.Config
}

func (s standInHosts) Start(ctx context.Context, publicKey string) (string, error) {
	var hosts []rehearsal.Host
	for _, host := range s.config.Hosts {
		hosts = append(hosts, rehearsal.Host{Name: host.Name, Address: host.Address, Port: host.Port})
	}
	return s.local.StartHosts(ctx, s.config.Cluster.Name, s.config.Cluster.AdminUser, []string{publicKey}, hosts)
}

func (s standInHosts) Remove(ctx context.Context) error {
	return s.local.RemoveHosts(ctx, s.config.Cluster.Name)
}
