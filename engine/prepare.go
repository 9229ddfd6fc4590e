package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/precheck"
	"azrig/engine/internal/target"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

// exclusively does work unless another command is at work, in this folder or on this cluster.
func (b *build) exclusively(ctx context.Context, work func(context.Context) error) error {
	if err := b.selectSteps(); err != nil {
		return err
	}
	if err := b.engine.state.Lock("build"); err != nil {
		return err
	}
	if err := b.engine.folder.Check(ctx, target.Change); err != nil {
		return err
	}
	return b.engine.alone(ctx, canWait, work)
}

// prepare makes every check that can come before the first write to Azure.
func (b *build) prepare(ctx context.Context) error {
	if b.deploys() {
		if err := b.search.AwaitEarlier(ctx); err != nil {
			return err
		}
	}
	if err := b.survey(ctx); err != nil {
		return err
	}
	if err := b.checkNodeBinary(); err != nil {
		return err
	}
	if err := b.planHeadNode(ctx); err != nil {
		return err
	}
	findings, err := b.preflight(ctx)
	// What was left to the deployment is about to be settled.
	findings = slices.DeleteFunc(findings, func(f DiagnosticEvent) bool { return f.Severity == event.Info && f.Check == "template" })
	if err := cmp.Or(err, b.events.Announce(findings)); err != nil {
		return err
	}
	if err := b.confirm(ctx); err != nil {
		return err
	}
	if err := b.signIn(); err != nil {
		return err
	}
	return b.engine.folder.Remember(b.existing.Inventory)
}

func (b *build) selectSteps() (err error) {
	b.selection.Force = b.Force
	// azhpc's step 0 is its own set-up.
	if b.From != "" && b.From != "0" {
		b.selection.From, err = declared.StepNumber(b.config, b.From)
		if err != nil {
			return err
		}
	}
	b.selection.Only, err = declared.StepName(b.config, b.Only)
	return err
}

// survey finds out what exists, and so which images, counts and secrets are due.
func (b *build) survey(ctx context.Context) error {
	if err := b.Check(b.config); err != nil {
		return err
	}
	if err := b.existing.Refresh(ctx); err != nil {
		return err
	}
	if err := b.engine.checkNamesake(ctx, b.existing.Inventory); err != nil {
		return err
	}
	if err := (admission{b}).judge(); err != nil {
		return err
	}
	b.first = b.existing.IDs()
	b.before = b.first
	// A mistyped --hosts or --repin is caught before deploying.
	if _, err := hosts.Declared(b.config, b.present()).Resolve(slices.Concat(b.Hosts, b.engine.options.Repin)); err != nil {
		return err
	}
	if err := b.planImages(ctx); err != nil || b.SkipDeploy {
		return err
	}
	if err := b.deployment.PlanCounts(); err != nil || !b.deploys() {
		return err
	}
	b.search.Plan(b.images.Wanted().Machines, b.deployment.CloudOptions())
	if b.writesStartTasks() {
		if err := b.engine.pools.CheckEdits(ctx, b.existing.Snapshot, b.Replace); err != nil {
			return err
		}
	}
	if b.engine.options.AsGiven {
		return nil
	}
	return b.deployment.Secrets.Compare(ctx, b.images.Wanted(), b.existing.Snapshot, b.deployment.Replace)
}

func (b *build) planImages(ctx context.Context) (err error) {
	e := b.engine
	skip, _ := b.Skipped() // checked already
	b.planner = &image.Planner{
		Project: e.images(b.existing, b.CloudTimeout), Replace: b.Replace, Only: b.selection.Only, SkipDeploy: b.SkipDeploy, Start: b.Start, Rekeys: admission{b}.rekeys(),
		Preflight: !b.SkipDeploy && !slices.Contains(skip, preflight.CheckCapture),
		Forecast: func(wanted resources.Cluster) (*steps.Graph, steps.Options, error) {
			if !e.operator.CanSignIn(b.existing.Snapshot) {
				return nil, steps.Options{}, nil
			}
			return e.work.Forecast(e.operator, hosts.OverSSH(b.config, b.deployment.Foresee(wanted, nil)), b.existing.Snapshot)
		},
	}
	b.images, err = b.planner.Plan(ctx)
	b.deployment.Replace = b.planner.Replace
	return err
}

// checkNodeBinary refuses new hosts that are to check themselves, and cannot run the azrig that they would get.
func (b *build) checkNodeBinary() error {
	b.engine.work.NodeBinary = b.NodeBinary
	for _, m := range b.config.Cluster.Machines {
		watched := slices.ContainsFunc(declared.StepsOn(b.config, m), func(i int) bool { return b.config.Steps[i].Kind == config.Watch })
		if !watched || b.NodeBinary == "" && len(b.existing.HostsOf(m.Name)) >= b.existing.Hold(m).Count {
			continue
		}
		if err := autoscale.CheckBinary(b.NodeBinary, m.Size); err != nil {
			return failure.Usagef("the hosts of %s run azrig to check themselves, but %v; name one with --node-binary", m.Name, err)
		}
	}
	return nil
}

func (b *build) planHeadNode(ctx context.Context) error {
	if autoscale.HeadMachine(b.config) == "" {
		return nil
	}
	findings, err := b.judgePartitions(ctx)
	if err := cmp.Or(err, b.events.Announce(findings)); err != nil {
		return err
	}
	b.head, err = autoscale.PlanHead(b.present(), b.NodeBinary, b.engine.cloud)
	if err != nil {
		return err
	}
	skip, _ := b.Skipped() // checked already
	b.head.SkipAccess = slices.Contains(skip, preflight.CheckAutoscale)
	return nil
}

func (b *build) judgePartitions(ctx context.Context) ([]DiagnosticEvent, error) {
	return autoscale.JudgeEdits(ctx, b.engine.cloud, b.config, b.existing.Snapshot, b.deployment.Secrets.Rotated)
}

// preflight finds out whether the build can succeed. It writes nothing.
func (b *build) preflight(ctx context.Context) ([]DiagnosticEvent, error) {
	check := precheck.Check{Config: b.config, Existing: b.existing.Snapshot, Captures: b.images.Targets()}
	check.Skip, _ = b.Skipped() // checked already
	if b.deploys() {
		check.Machines = b.deployment.Growing()
	}
	findings := check.Locally(ctx, b.engine.cloud.Images, b.engine.operator.JudgeKey(check.Existing, check.Machines))
	if !b.deploys() {
		return event.Findings(b.config, findings), nil
	}
	findings = append(findings, preflight.Without(autoscale.JudgeAccess(b.config, b.existing.Snapshot), check.Skip)...)
	ctx, cancel := context.WithTimeout(ctx, min(deadline.QueryTimeout, b.CloudTimeout))
	defer cancel()
	cluster, err := b.foreseen(ctx)
	if err != nil {
		return event.Findings(b.config, findings), err
	}
	fromAzure, err := b.engine.cloud.Preflight(ctx, cluster, check.ForAzure(b.deployment.CloudOptions()))
	return event.Findings(b.config, append(findings, b.search.Excuse(fromAzure)...)), err
}

// foreseen returns the cluster as the whole build is to leave it.
func (b *build) foreseen(ctx context.Context) (resources.Cluster, error) {
	if !b.writesStartTasks() {
		return b.deployment.Wanted(), nil
	}
	return b.engine.pools.WithStartTasks(ctx, b.deployment.Wanted(), b.existing.Snapshot, false)
}

func (b *build) changes(ctx context.Context) ([]azure.Change, error) {
	cluster, err := b.foreseen(ctx)
	if err != nil {
		return nil, err
	}
	return b.deployment.Changes(ctx, cluster)
}

// confirm shows what the build would delete or restart.
func (b *build) confirm(ctx context.Context) error {
	if !b.deploys() || !b.existing.GroupExists {
		return nil
	}
	changes, err := b.changes(ctx)
	if err != nil {
		return err
	}
	return b.deployment.Ask(changes)
}

// signIn remembers if the machines refuse this folder's key. They may be a
// namesake's, which a later destroy must spare.
func (b *build) signIn() error {
	e := b.engine
	signIn := e.operator.SignInToBuild
	if b.SkipDeploy && e.world.Hosts == nil && len(b.config.Cluster.Machines) > 0 {
		signIn = e.operator.SignIn
	}
	err := signIn(b.existing.Snapshot)
	if err != nil && len(b.existing.Keyed()) > 0 {
		return errors.Join(err, e.state.MarkLockedOut())
	}
	return err
}
