package engine

import (
	"context"
	"fmt"
	"os"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/power"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
)

func (b *build) deploy(ctx context.Context) error {
	if !b.deploys() {
		return nil
	}
	cluster := b.config.Cluster
	b.events.Inform(fmt.Sprintf("Cluster %s: subscription %s, group %s, %s", cluster.Name, b.engine.cloud.Subscription(), cluster.Group, cluster.Location), "")
	if err := b.engine.saveTemplate(); err != nil {
		return err
	}
	if err := b.drainDisrupted(ctx); err != nil {
		return err
	}
	if err := b.maker().RemoveWaiting(ctx); err != nil {
		return err
	}
	return b.deployWithSteps(ctx)
}

// saveTemplate leaves the template for those who are used to finding it.
func (e *Engine) saveTemplate() error {
	if e.config.Format != config.JSON {
		return nil
	}
	template, err := resources.Template(e.config.Cluster)
	if err != nil {
		return err
	}
	return os.WriteFile(work.ProjectPath(e.config, "deploy_"+e.config.Stem+e.world.StateSuffix+".json"), template, 0o644)
}

// drainDisrupted drains the hosts that the deployment is about to delete or restart.
func (b *build) drainDisrupted(ctx context.Context) error {
	if b.DrainTimeout == 0 {
		return nil
	}
	c, disrupted, err := b.deployment.Disrupted(ctx)
	if c == nil {
		return err
	}
	site, err := b.engine.operator.Reach(c, login.Up)
	if err != nil {
		return err
	}
	return b.drainer.Drain(ctx, site, disrupted)
}

// wake starts what the operator asked for, or else what the build needs.
func (b *build) wake(ctx context.Context) (err error) {
	machines := power.Switch{Cluster: b.present(), Events: b.events, Cloud: b.engine.cloud, Timeout: b.CloudTimeout}
	var starting []*hosts.Host
	if b.Start {
		starting, err = machines.Startable(b.Hosts)
	} else if !b.SkipDeploy {
		starting = machines.Dormant(b.images.Needs)
	}
	if err != nil || len(starting) == 0 {
		return err
	}
	b.existing.Outdate()
	if err := machines.Start(ctx, starting); err != nil {
		return err
	}
	for _, h := range starting {
		b.restarted[h.ID()] = true
	}
	return b.existing.Refresh(ctx)
}

func (b *build) waiter() pools.Waiter {
	return pools.Waiter{Service: b.engine.pools, Existing: b.existing, Timeout: b.CloudTimeout}
}

// buildStartTasks comes last, so that the nodes of Batch pools are not paid for while other steps run.
func (b *build) buildStartTasks(ctx context.Context) error {
	service := b.engine.pools
	names := list.Map(declared.StartTaskPools(b.config), func(m resources.Machine) string { return m.Name })
	switch {
	case len(names) == 0 || b.Start:
		return nil
	case !b.writesStartTasks():
		service.Leave(&b.report, "only a whole build updates a start task")
		return nil
	case b.failed():
		service.Leave(&b.report, "a Batch pool waits until all other steps have passed")
		return nil
	case b.Force:
		b.events.Warn("--force repeats no step of a start task", "To start a pool afresh, use --replace.")
	}
	var cluster resources.Cluster
	err := deadline.Cloud(ctx, b.CloudTimeout, func(ctx context.Context) (err error) {
		cluster, err = service.WithStartTasks(ctx, b.deployment.Wanted(), b.existing.Snapshot, true)
		if err != nil {
			return err
		}
		return b.deployment.RunLate(ctx, cluster, names)
	})
	if err == nil {
		err = b.existing.Refresh(ctx)
	}
	for _, m := range cluster.Machines {
		if err == nil && slices.Contains(names, m.Name) {
			err = b.waiter().AwaitStartTask(ctx, m, b.site.Cluster(), b.first, &b.report)
		}
	}
	return err
}
