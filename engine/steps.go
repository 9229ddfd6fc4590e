package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/cyclecloud"
	"azrig/engine/internal/drain"
	"azrig/engine/internal/event"
	"azrig/engine/internal/guard"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/login"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/steps"
)

// locate settles which hosts exist and how they are reached.
func (b *build) locate(ctx context.Context) error {
	if err := b.provideHosts(ctx); err != nil {
		return err
	}
	if err := b.waiter().AwaitNodes(ctx); err != nil {
		return err
	}
	b.located = true
	c := hosts.OverSSH(b.config, b.images.WithoutIdleHelpers(b.existing.Snapshot))
	if err := b.counts().Check(); err != nil && len(b.Hosts) == 0 {
		return err
	}
	if err := b.search.Keep(ctx); err != nil {
		return err
	}
	site, err := b.engine.operator.Reach(c, login.Booting)
	if err != nil {
		return err
	}
	b.site = site
	return b.maker().Resume(ctx)
}

func (b *build) counts() capacity.Counts {
	return capacity.Count(b.config, b.images.Present(), b.existing.Snapshot)
}

func (b *build) provideHosts(ctx context.Context) error {
	e := b.engine
	if e.world.Hosts == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, b.CloudTimeout)
	defer cancel()
	knownHosts, err := e.world.Hosts.Start(ctx, e.operator.PublicKey(b.existing.Snapshot))
	if err != nil {
		return err
	}
	return e.operator.TrustStandIns(knownHosts)
}

func (b *build) maker() image.Maker {
	return image.Maker{Project: b.planner.Project, Plan: b.images, Site: b.site}
}

// runSteps is one pass over the steps.
func (b *build) runSteps(ctx context.Context) error {
	graph, options, err := b.pass()
	if err != nil {
		return err
	}
	if err := b.planner.CheckBuilders(ctx, b.site.Cluster(), graph, options); err != nil {
		return err
	}
	if err := b.engine.work.FillLocalFolder(options, b.engine.operator.KeyFile()); err != nil {
		return err
	}
	b.report, err = steps.Run(ctx, graph, options)
	b.handover = nil
	b.before = b.existing.IDs()
	warnOfJumps(b.events, b.report.JumpedOver)
	return err
}

// graph has the config's steps, with azrig's own before them and CycleCloud's after.
func (b *build) graph() (*steps.Graph, error) {
	e := b.engine
	c := b.site.Cluster()
	shapes, err := e.work.Steps(c, c.Facts)
	if err != nil {
		return nil, err
	}
	b.maker().AddActions(shapes)
	b.counts().Charge(shapes)
	for i, step := range b.config.Steps {
		if step.Mend != "" && b.mends() {
			shapes[i].Tolerate = 0 // what waits for the check must see the mended cluster
		}
	}
	if b.config.CycleCloud != nil && !b.SkipDeploy {
		shapes = cyclecloud.Add(shapes, b.config.CycleCloud, e.work.LocalFolder(), func(ctx context.Context) config.Facts { return e.macros.Answering(ctx, c.Facts) })
	}
	if b.head != nil {
		shapes = slices.Insert(shapes, 0, b.head.Step(b.site, b.events))
	}
	var lowered []string
	if b.deploys() { // or else the identity still has its old role
		lowered = list.Filter(guard.Lowered(c), func(name string) bool { return !b.images.Made(name) })
	}
	// A VM whose image exists is stopped.
	inUse := func(h *hosts.Host) bool { return !b.images.Made(h.Name) }
	shapes = guard.Add(shapes, b.site, inUse, lowered, b.events)
	shapes = admission{b}.team().Add(shapes, b.site, inUse)
	for _, shape := range shapes {
		b.events.CountHosts(shape.Name, max(len(shape.Hosts), 1))
	}
	return e.work.Order(shapes)
}

// pass returns what a pass over the steps runs, and how.
func (b *build) pass() (graph *steps.Graph, options steps.Options, err error) {
	graph, err = b.graph()
	if err != nil {
		return nil, options, err
	}
	c := b.site.Cluster()
	options = b.engine.work.Options(b.site)
	options.Selection = b.selection
	options.Selection.SkipLocal = b.Start
	options.Selection.Except = b.images.Held()
	options.Selection.Hosts, err = c.Resolve(b.Hosts)
	options.Prior = b.report
	options.Handover = b.handover
	options.PruneMounts = b.From == "" && b.Only == ""
	watch := &hosts.Watch{Config: b.config, Existing: b.existing}
	b.site.Gone = watch.Gone
	work.Patience{Connect: b.ConnectTimeout, Before: b.before, Watch: watch}.Allow(c, options.Hosts)
	for i, target := range options.Hosts {
		options.Hosts[i].Recheck = b.Start || b.restarted[target.Machine]
	}
	b.images.Seal(c, options.Hosts)
	b.adjust(b.site, &options)
	return graph, options, err
}

// adjust applies the options that hold for the nodes of partitions too.
func (b *build) adjust(site *login.Site, options *steps.Options) {
	options.Selection.Force = b.Force
	options.RebootTimeout = b.RebootTimeout
	options.ReadyTimeout = b.ReadyTimeout
	b.drainer.BeforeReboots(site, options.Hosts)
	b.drainer.AroundTurns(site, options.Hosts)
}

func warnOfJumps(events *event.Sink, jumpedOver []steps.Result) {
	for _, results := range list.Group(jumpedOver, func(r steps.Result) string { return r.Step }) {
		left := list.Map(results, func(r steps.Result) string { return r.Host })
		events.Warn("Jumped over step "+results[0].Step, "It has not passed on "+strings.Join(left, ", ")+".")
	}
}

// updatePartitions runs the steps that are due on the nodes that Slurm has made.
func (b *build) updatePartitions(ctx context.Context) error {
	if b.Start {
		return nil
	}
	nodes := b.engine.Running(b.existing.Snapshot)
	if nodes.Stopped != nil {
		b.events.Warn("Not running, so their steps are left to the next build", strings.Join(nodes.Stopped, ", "))
	}
	switch {
	case !nodes.Any() || b.failed():
		return admission{b}.checkStoppedNodes(nodes.Stopped)
	case b.narrowed():
		b.events.Inform("The nodes that Slurm has made stay as they are: only a whole build runs their steps", "")
		return nil
	}
	return cmp.Or(nodes.Update(ctx, b.adjust, &b.report), admission{b}.checkStoppedNodes(nodes.Stopped))
}

// resumeDrained leaves others' draining alone in a build that is narrowed to some hosts.
func (b *build) resumeDrained(ctx context.Context) error {
	return b.drainer.Resume(ctx, b.site, b.report, b.Start || drain.SchedulerOf(b.config).InUse && len(b.Hosts) == 0)
}
