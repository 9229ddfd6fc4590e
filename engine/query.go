package engine

import (
	"context"
	"fmt"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/target"
	"azrig/internal/list"
)

// Exists reports whether a block of the config, a resource in its group or a
// host has that name and is there. A host block is there by definition.
func (e *Engine) Exists(ctx context.Context, name string) (bool, error) {
	if err := e.folder.Check(ctx, target.Use); err != nil {
		return false, err
	}
	if isHost := slices.ContainsFunc(e.config.Hosts, func(h config.Host) bool { return h.Name == name }); isHost || e.world.Cloud == nil {
		return isHost, nil
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	for _, step := range declared.Captures(e.config) {
		if step.Name == name || step.Target.Name == name {
			made, err := e.cloud.Images.ImageAt(ctx, *step.Target)
			return made != nil, err
		}
	}
	return e.cloud.Exists(ctx, e.config.Cluster, name)
}

// Outputs evaluates the config's output blocks against the cluster as it is now.
func (e *Engine) Outputs(ctx context.Context) ([]Output, error) {
	existing, err := e.list(ctx)
	if err != nil {
		return nil, err
	}
	if len(e.config.Cluster.Machines) > 0 && !existing.GroupExists {
		return nil, fmt.Errorf("cluster %s does not exist; run azrig build to make it", e.config.Cluster.Name)
	}
	return e.outputs(ctx, hosts.OverSSH(e.config, existing))
}

func (e *Engine) outputs(ctx context.Context, c *hosts.Cluster) ([]Output, error) {
	values, err := c.Outputs(e.macros.Answering(ctx, c.Facts))
	return list.Map(values, func(value config.Output) Output { return Output(value) }), err
}
