package engine

import (
	"context"
	"fmt"
	"slices"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/target"
	"azrig/internal/list"
	"azrig/resources/azure"
)

// Access is the way into a cluster's hosts, for the operator's own commands.
type Access struct {
	// The site gives it Host, Desktop and SSHEntries.
	*login.Site
	events *event.Sink
}

// Access finds the hosts that exist.
func (e *Engine) Access(ctx context.Context) (*Access, error) {
	existing, err := e.list(ctx)
	if err != nil {
		return nil, err
	}
	c := hosts.New(e.config, existing)
	if len(c.Hosts) == 0 {
		return nil, fmt.Errorf("cluster %s has no hosts; run azrig build to make them", e.config.Cluster.Name)
	}
	site, err := e.operator.Enter(c, existing)
	return &Access{site, e.events}, err
}

// Resolve turns names of resources, hosts and tags into host names. No names
// stand for the jump host or, if there is none, for every host.
func (a *Access) Resolve(names []string) ([]string, error) {
	switch c := a.Cluster(); {
	case len(names) > 0:
		return c.Resolve(names)
	case c.Jump != nil:
		return []string{c.Jump.Name}, nil
	default:
		return c.Linux(), nil
	}
}

// ResolveOverSSH is [Access.Resolve] without the nodes of Batch pools.
func (a *Access) ResolveOverSSH(names []string) ([]string, error) {
	found, err := a.Resolve(names)
	return slices.DeleteFunc(found, func(name string) bool {
		h := a.Cluster().Find(name)
		return h != nil && h.StartTask
	}), err
}

// Tags gives each tag those of its hosts that take SSH.
func (a *Access) Tags() map[string][]string {
	c := a.Cluster()
	tags := map[string][]string{}
	for tag, names := range c.Tags {
		tags[tag] = list.Filter(list.Distinct(names), func(name string) bool { return c.Find(name) != nil && c.Find(name).TakesKey })
	}
	return tags
}

// Health checks the named resources, hosts and tags, or else every host, all at
// once, and records on each what it found.
func (a *Access) Health(ctx context.Context, names []string, options HealthOptions) ([]HostHealth, error) {
	return heal.Survey(ctx, a.Site, names, options, a.events)
}

// TaskTargets splits names of resources, hosts and tags into the Batch pools among
// them, each with its nodes or nil for all, and the names that stand for other hosts.
func (e *Engine) TaskTargets(names []string) (targets map[string][]string, rest []string) {
	return pools.TaskTargets(e.config, names)
}

// RunTask runs a command on a Batch pool that [Engine.TaskTargets] has named. It
// needs no key and no local state.
func (e *Engine) RunTask(ctx context.Context, pool string, task azure.Task, deliver func(azure.TaskResult) error) error {
	if err := e.folder.Check(ctx, target.Use); err != nil {
		return err
	}
	for _, m := range declared.StartTaskPools(e.config) {
		if m.Name == pool {
			return e.cloud.Pools.RunTask(ctx, e.config.Cluster, m, task, deliver)
		}
	}
	return failure.Usagef("the config has no Batch pool named %q", pool)
}
