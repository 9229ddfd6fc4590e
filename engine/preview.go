package engine

import (
	"context"
	"errors"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// Preview is a [Plan] compared with what exists.
type Preview struct {
	Plan
	Changes []Change `json:"changes"`
	// Work has, for each step that will run, its hosts by reason.
	Work []Work `json:"work"`
	// Machines is what will be running once the build has deployed.
	Machines []Billed `json:"machines"`
	// Later are the machines that it makes once their image exists.
	Later []Billed `json:"later_machines,omitempty"`
	// Bastion is nil unless the cluster has one of its own.
	Bastion *Billed `json:"bastion,omitempty"`
}

// Work says why a step will run on some hosts.
type Work struct {
	Step   string   `json:"step"`
	Reason string   `json:"reason"`
	Hosts  []string `json:"hosts"`
}

// Preview changes nothing in Azure, and starts no step. It emits preflight's
// findings, and is whole even if it returns [ErrRefused].
func (e *Engine) Preview(ctx context.Context, options DeployOptions) (preview Preview, err error) {
	b := e.newBuild(BuildOptions{DeployOptions: options, CloudTimeout: deadline.QueryTimeout})
	prices := e.askPrices(ctx)
	if err := b.survey(ctx); err != nil {
		return preview, err
	}
	findings, err := b.preflight(ctx)
	if err != nil {
		return preview, err
	}
	var changes []azure.Change
	if b.deploys() {
		changes, err = b.changes(ctx)
		if err != nil {
			return preview, errors.Join(e.events.Announce(findings), err)
		}
	}
	future := b.deployment.Foresee(b.deployment.Wanted(), changes)
	c := hosts.OverSSH(e.config, future)
	versions, err := b.planner.Changes(ctx)
	if err != nil {
		return preview, errors.Join(e.events.Announce(findings), err)
	}
	first := future
	first.Hosts = list.Filter(future.Hosts, func(h azure.Host) bool { return !b.images.Waits(h.Machine) })
	var later hosts.Snapshot
	later.Hosts = list.Filter(future.Hosts, func(h azure.Host) bool { return b.images.Waits(h.Machine) })
	preview = Preview{Changes: b.deployment.Describe(append(changes, versions...)), Machines: billed(first, b.search.Prices(prices())), Later: billed(later, prices())}
	preview.Plan, _ = newPlan(e.config, c.Tags) // the config has been checked
	preview.Bastion = billedBastion(e.config.Cluster, prices())
	preview.Partitions = plannedPartitions(e.config, prices())
	preview.Choices = capacity.Choices(e.config, future, prices())
	refusals, err := b.judgePartitions(ctx)
	if err != nil {
		return preview, errors.Join(e.events.Announce(findings), err)
	}
	preview.Work, err = e.forecast(ctx, c, b.existing.Snapshot)
	if err != nil {
		return preview, err
	}
	return preview, e.events.Announce(append(findings, refusals...))
}

// forecast asks the hosts that exist, and says which steps will run on a future cluster.
func (e *Engine) forecast(ctx context.Context, future *hosts.Cluster, existing hosts.Snapshot) ([]Work, error) {
	graph, options, err := e.work.Forecast(e.operator, future, existing)
	if err != nil {
		return nil, err
	}
	intents, err := steps.Forecast(ctx, graph, options)
	if err != nil {
		return nil, err
	}
	onNodes, err := e.Scaler.Running(existing).Forecast(ctx)
	return foldIntents(e.config.Steps, slices.Concat(intents, onNodes, image.Intents(future))), err
}

func foldIntents(order []config.Step, intents []steps.Intent) []Work {
	byStep := map[string][]Work{}
	for _, alike := range list.Group(intents, func(i steps.Intent) [2]string { return [2]string{i.Step, i.Reason} }) {
		due := Work{Step: alike[0].Step, Reason: alike[0].Reason, Hosts: list.Map(alike, func(i steps.Intent) string { return i.Host })}
		byStep[due.Step] = append(byStep[due.Step], due)
	}
	all := list.OrEmpty(byStep[steps.UnmountStep])
	for _, step := range order {
		all = append(all, byStep[step.Name]...)
	}
	return all
}
