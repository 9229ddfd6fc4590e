package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/deploy"
	"azrig/engine/internal/drain"
	"azrig/engine/internal/event"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/login"
	"azrig/engine/internal/work"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// The default deadlines of a build.
const (
	DefaultCloudTimeout  = time.Hour
	DefaultRebootTimeout = work.RebootTimeout
	DefaultReadyTimeout  = work.ReadyTimeout
)

// BuildOptions narrows a build and sets its deadlines.
type BuildOptions struct {
	DeployOptions
	// Confirm is shown what is to be deleted or restarted, and may refuse with an error.
	Confirm func(Disruption) error
	// DrainTimeout is how long jobs may keep a host that is to go or
	// restart. With 0, the scheduler is not asked.
	DrainTimeout time.Duration
	// DestroyOnFailure deletes what the build created, if it fails.
	DestroyOnFailure bool
	// WaitForCapacity is how long to go on trying while Azure lacks capacity.
	WaitForCapacity time.Duration
	// Resize, if set, first changes a machine's count.
	Resize *Resize
	// Start starts the Hosts, or all, that are stopped, and leaves out local steps.
	Start bool
	// SkipDeploy runs steps on the machines that exist, and creates none.
	SkipDeploy bool
	// From and Only are each a step's number or name.
	From, Only string
	// Hosts names resources, hosts or tags.
	Hosts []string
	Force bool
	// NodeBinary is the azrig for a head node that makes Slurm's nodes, if not this one.
	NodeBinary string

	// CloudTimeout bounds the deployment, and each capture.
	CloudTimeout  time.Duration
	RebootTimeout time.Duration
	ReadyTimeout  time.Duration
	// ConnectTimeout is 0 for a default that suits the kind of host.
	ConnectTimeout time.Duration
}

// narrowed reports whether the build is of some steps or hosts only.
func (o BuildOptions) narrowed() bool { return o.From != "" || o.Only != "" || len(o.Hosts) > 0 }

// writesStartTasks is false for a build that is narrowed, since a start task is all of its steps or none.
func (o BuildOptions) writesStartTasks() bool { return !o.SkipDeploy && !o.Start && !o.narrowed() }

// build is one run of [Engine.Build].
type build struct {
	BuildOptions
	engine *Engine
	config *config.Config
	events *event.Sink

	existing   *hosts.Latest
	deployment *deploy.Deployment
	search     *capacity.Search
	drainer    *drain.Drainer
	mender     *heal.Mender

	// These are settled before anything is written. Head is nil if no VM makes nodes.
	selection steps.Selection
	planner   *image.Planner
	images    *image.Plan
	head      *autoscale.Head

	// first has the ids of the machines that existed when the build began, and before
	// those that an earlier pass over the steps has seen too.
	first, before map[string]bool
	// restarted has the ids of the machines that the build has started or rebooted.
	restarted map[string]bool
	// located says that the build has got as far as counting its hosts.
	located bool
	// site and report are those of the latest pass over the steps.
	site   *login.Site
	report steps.Report
	// handover is nil unless the next pass takes over from one that began during the deployment.
	handover *steps.Handover
}

func (e *Engine) newBuild(options BuildOptions) *build {
	b := &build{BuildOptions: options, engine: e, config: e.config, events: e.events, existing: &hosts.Latest{List: e.list}, restarted: map[string]bool{}}
	b.drainer = &drain.Drainer{Events: e.events, Timeout: b.DrainTimeout, RebootTimeout: b.RebootTimeout}
	b.search = &capacity.Search{Config: e.config, Events: e.events, Cloud: e.cloud, Existing: b.existing, Timeout: b.CloudTimeout, Wait: b.WaitForCapacity}
	b.deployment = &deploy.Deployment{
		Options: b.DeployOptions, Resize: b.Resize, Timeout: b.CloudTimeout, Confirm: b.Confirm,
		Config: e.config, Events: e.events, Cloud: e.cloud, Existing: b.existing,
		Amend: func(options *azure.DeployOptions) {
			b.search.Amend(options)
			options.Notes = append(options.Notes, admission{b}.team().Notes()...)
		},
		Secrets:   &deploy.Secrets{Digester: e.digester(b.existing), Events: e.events, Macros: e.macros, Head: autoscale.HeadMachine(e.config)},
		Wanted:    func() resources.Cluster { return b.search.Apply(b.images.Wanted()) },
		PublicKey: func() string { return e.operator.PublicKey(b.existing.Snapshot) },
	}
	b.search.Deployment = b.deployment
	b.mender = &heal.Mender{
		Config: e.config, Events: e.events, Cloud: e.cloud, Deployment: b.search, Existing: b.existing, Timeout: b.CloudTimeout, Restarted: b.restarted,
		Drain: func(ctx context.Context, bad []*hosts.Host) error { return b.drainer.Drain(ctx, b.site, bad) },
	}
	return b
}

func (b *build) deploys() bool { return b.engine.world.Cloud != nil && !b.SkipDeploy }

// mends is false for a build that is narrowed, which could not give new hosts their steps.
func (b *build) mends() bool { return b.deploys() && !b.narrowed() }

func (b *build) failed() bool { return b.report.StepFailed || b.report.Faulted }

func (b *build) present() *hosts.Cluster { return hosts.New(b.config, b.existing.Snapshot) }

// Build does whatever is missing, failed, lost or changed. Once it has begun to
// change anything, its last event is a [SummaryEvent].
func (e *Engine) Build(ctx context.Context, options BuildOptions) error {
	b := e.newBuild(options)
	return b.exclusively(ctx, b.run)
}

func (b *build) run(ctx context.Context) error {
	clock := &clock{began: time.Now()}
	if err := b.prepare(ctx); err != nil {
		return err
	}
	prices := b.engine.askPrices(ctx)
	clock.preflight = time.Since(clock.began)
	err := timed(ctx, &clock.deploy, lifetime{b}.renew, b.deploy, b.wake)
	defer b.handover.Close()
	_, refused := errors.AsType[*azure.RefusedError](err)
	if _, misused := errors.AsType[*UsageError](err); refused || misused {
		return err
	}
	if err == nil {
		err = b.converge(ctx, clock)
	}
	err = timed(ctx, &clock.deploy, func(ctx context.Context) error { return rounds{b}.finish(ctx, err) })
	if ctx.Err() == nil {
		err = cmp.Or(err, lifetime{b}.announce(ctx))
	}
	return b.conclude(ctx, err, clock, prices)
}

// converge passes over the steps until no host is left to mend or to make, and then sees to
// the nodes of partitions and pools, whose steps count on all the others.
func (b *build) converge(ctx context.Context, clock *clock) error {
	for again := true; again; {
		again = false
		mend := func(ctx context.Context) (err error) {
			heal.MarkInSlurm(ctx, b.site, b.report, b.events)
			if b.mends() {
				again, err = b.mender.Mend(ctx, b.site.Cluster(), b.report)
			}
			again = b.engine.work.Meter.Overlooked(b.report) && !b.failed() || again
			if err == nil && !again {
				again, err = rounds{b}.next(ctx)
			}
			return err
		}
		if err := timed(ctx, &clock.steps, b.locate, b.runSteps); err != nil {
			return err
		}
		if err := timed(ctx, &clock.deploy, mend); err != nil {
			return err
		}
	}
	if err := timed(ctx, &clock.steps, b.updatePartitions, b.resumeDrained); err != nil {
		return err
	}
	return timed(ctx, &clock.deploy, b.buildStartTasks)
}

// clock says where a build's time went.
type clock struct {
	began                    time.Time
	preflight, deploy, steps time.Duration
}

// timed runs phases until one fails, and adds their time to a total.
func timed(ctx context.Context, total *time.Duration, phases ...func(context.Context) error) error {
	began := time.Now()
	defer func() { *total += time.Since(began) }()
	for _, phase := range phases {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	return nil
}
