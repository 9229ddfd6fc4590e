package engine

import (
	"context"

	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/overlap"
	"azrig/steps"
)

// overlaps is true of a whole build that only adds to the cluster.
func (b *build) overlaps() bool {
	plain := !b.narrowed() && !b.Force && !b.Start && b.Resize == nil && len(b.engine.options.Repin) == 0
	return plain && !b.deployment.Disrupts() && overlap.Suits(b.config)
}

// deployWithSteps gives the steps a head start, where it can.
func (b *build) deployWithSteps(ctx context.Context) error {
	if !b.overlaps() {
		return b.search.Run(ctx)
	}
	// The deployment refreshes the build's snapshot meanwhile, so the passes have a build of their own.
	early := *b
	early.handover = &steps.Handover{}
	o := &overlap.Overlap{Config: b.config, Before: b.first, MayChange: b.search.MayChange(), List: b.engine.list}
	o.Pass = func(ctx context.Context, found hosts.Snapshot, limits *steps.Early) {
		early.existing = &hosts.Latest{Snapshot: found, List: b.engine.list}
		// Whatever stops this pass stops the ordinary one too, which reports it.
		_ = early.runEarly(ctx, limits)
	}
	b.deployment.Pending = o.Tell
	err := o.During(ctx, b.search.Run)
	b.deployment.Pending = nil
	if early.site != nil {
		b.handover = early.handover
		b.report = early.report.Begun()
	}
	return err
}

// runEarly is a pass over the steps that ends with its context.
func (b *build) runEarly(ctx context.Context, limits *steps.Early) error {
	if err := b.provideHosts(ctx); err != nil {
		return err
	}
	site, err := b.engine.operator.Reach(hosts.OverSSH(b.config, b.existing.Snapshot), login.Booting)
	if err != nil {
		return err
	}
	b.site = site
	graph, options, err := b.pass()
	if err != nil {
		return err
	}
	options.Early = limits
	b.report, err = steps.Run(ctx, graph, options)
	return err
}
