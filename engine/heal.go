package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

// Heal repeats the checks on the hosts that run, and mends as the config says. It
// starts no machine, and makes none but in place of one that has failed.
func (e *Engine) Heal(ctx context.Context, options BuildOptions) error {
	if !slices.ContainsFunc(e.config.Steps, func(step config.Step) bool { return declared.IsCheck(step) && step.Skip == "" }) {
		return failure.Usagef("the config has no check, so nothing says which hosts to mend; add a check block, or run azrig health")
	}
	access, err := e.Access(ctx)
	if err != nil {
		return err
	}
	if len(running(access.Cluster())) == 0 {
		e.events.Inform("No host is running, so there is nothing to heal", "")
		return nil
	}
	options.SkipDeploy = true
	h := healer{e.newBuild(options)}
	return h.exclusively(ctx, h.heal)
}

func (h healer) heal(ctx context.Context) error {
	clock := &clock{began: time.Now()}
	b := h.build
	if err := b.prepare(ctx); err != nil {
		return err
	}
	b.selection.Checks = true
	b.search.Plan(b.images.Wanted().Machines, b.deployment.CloudOptions())
	b.mender.Deployment = h
	b.mender.Singles = h
	prices := b.engine.askPrices(ctx)
	clock.preflight = time.Since(clock.began)
	return b.conclude(ctx, timed(ctx, &clock.steps, h.healHosts, h.healNodes, b.resumeDrained), clock, prices)
}

func running(c *hosts.Cluster) []string {
	return hosts.Names(list.Filter(c.Hosts, func(h *hosts.Host) bool { return h.Down() == nil }))
}

// healer is a build that deploys nothing, but for what takes the place of a bad host.
type healer struct{ *build }

// healHosts narrows each pass to the hosts that run. That also leaves out the local
// steps, which are wanted only once the hosts have changed.
func (h healer) healHosts(ctx context.Context) error {
	var whole bool
	for again := true; again; {
		h.Hosts = running(h.present())
		if err := h.locate(ctx); err != nil {
			return err
		}
		h.Hosts = running(h.site.Cluster())
		whole = len(h.Hosts) == len(h.site.Cluster().Hosts)
		if whole && h.mender.Removed != nil {
			h.Hosts = nil
		}
		if err := h.runSteps(ctx); err != nil {
			return err
		}
		changed, err := h.mendAll(ctx, h.site, h.report)
		if err != nil {
			return err
		}
		again = changed
	}
	if whole {
		h.Hosts = nil // so that what an interrupted command has drained is resumed
	}
	h.report.StepFailed = h.report.StepFailed || slices.ContainsFunc(h.report.Results, h.callsForMending)
	return nil
}

// healNodes sees to the nodes that Slurm has made.
func (h healer) healNodes(ctx context.Context) error {
	nodes := h.engine.Running(h.existing.Snapshot)
	if !nodes.Any() || h.report.Faulted {
		return nil
	}
	nodes.Mend = h.mendAll
	failed := h.report.StepFailed
	err := nodes.Update(ctx, func(site *login.Site, options *steps.Options) {
		h.adjust(site, options)
		options.Selection.Checks = true
	}, &h.report)
	h.report.StepFailed = h.report.StepFailed || failed
	return err
}

func (h healer) callsForMending(result steps.Result) bool {
	return event.WentWrong(result) && !result.Earlier && declared.StepAt(h.config, result.Index).Mend != ""
}

// mendAll acts on the verdicts of a pass over the steps, and reports whether another is due.
func (h healer) mendAll(ctx context.Context, site *login.Site, report steps.Report) (bool, error) {
	heal.MarkInSlurm(ctx, site, report, h.events)
	report.Results = list.Map(report.Results, func(result steps.Result) steps.Result {
		result.Tolerated = result.Tolerated && !h.callsForMending(result)
		return result
	})
	h.mender.Drain = func(ctx context.Context, bad []*hosts.Host) error { return h.drainer.Drain(ctx, site, bad) }
	return h.mender.Mend(ctx, site.Cluster(), report)
}

// Preflight implements [heal.Deployment].
func (h healer) Preflight(ctx context.Context, options azure.DeployOptions) ([]preflight.Finding, error) {
	return h.search.Preflight(ctx, options)
}

// Rescale implements [heal.Deployment].
func (h healer) Rescale(ctx context.Context, options azure.DeployOptions) error {
	blocks := slices.Concat(slices.Collect(maps.Keys(options.Spares)), slices.Collect(maps.Keys(options.Holds)))
	if err := h.refuseEdits(ctx, blocks); err != nil {
		return err
	}
	return h.search.Rescale(ctx, options)
}

// Remake implements [heal.Singles].
func (h healer) Remake(ctx context.Context, vms []*hosts.Host) error {
	if err := h.refuseEdits(ctx, list.Map(vms, func(vm *hosts.Host) string { return vm.Block })); err != nil {
		return err
	}
	return h.search.Rescale(ctx, azure.DeployOptions{Replace: hosts.Names(vms), Notes: append(hosts.Notes(h.config), admission(h).team().Notes()...)})
}

// Discard implements [heal.Singles].
func (h healer) Discard(ctx context.Context, nodes []*hosts.Host) error {
	if err := h.engine.Suspend(ctx, strings.Join(hosts.Names(nodes), ","), h.CloudTimeout); err != nil {
		return err
	}
	heal.ForgetInSlurm(ctx, h.site, nodes, h.events)
	return nil
}

// refuseEdits keeps a replacement in some blocks from deploying, unasked, what else differs from the config.
func (h healer) refuseEdits(ctx context.Context, blocks []string) error {
	changes, err := h.deployment.Changes(ctx, h.deployment.Wanted())
	edits := list.Filter(changes, func(c azure.Change) bool {
		return c.Action != azure.Unchanged && c.Action != azure.Orphan && (c.Action != azure.Update || !slices.Contains(blocks, c.Machine))
	})
	if err != nil || len(edits) == 0 {
		return err
	}
	names := list.Distinct(list.Map(edits, func(c azure.Change) string { return c.Name }))
	return fmt.Errorf("that would also change %s, which heal does not do; run azrig build first", strings.Join(names, ", "))
}
