package checks

import (
	"context"
	"slices"
	"sync"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// inspection is one call of [Checker.Preflight].
type inspection struct {
	azure.PreflightOptions
	checker *Checker
	api     *api.Client
	plan    *plan.Plan
	survey  *live.Survey
	facts   preflight.Facts
}

func (in *inspection) wants(checks ...preflight.Check) bool {
	return slices.ContainsFunc(checks, func(c preflight.Check) bool { return !slices.Contains(in.Skip, c) })
}

func (in *inspection) partitions() []resources.Machine {
	return list.Map(in.Partitions, func(p preflight.Partition) resources.Machine { return p.Machine })
}

// growing returns the cluster with only the machines that get new or resized hosts.
func (in *inspection) growing() resources.Cluster {
	c := in.plan.Cluster
	c.Machines = slices.DeleteFunc(slices.Clone(c.Machines), func(m resources.Machine) bool {
		return !slices.ContainsFunc(in.plan.Demands, func(d preflight.Demand) bool { return d.Machine == m.Name && d.Size == m.Size && d.Count >= 0 })
	})
	return c
}

// grows reports whether the build adds or resizes a host, or lets a partition do so later.
func (in *inspection) grows() bool { return len(in.growing().Machines) > 0 || len(in.Partitions) > 0 }

// builder returns the machine that a target is captured from, if it is still wanted.
func (in *inspection) builder(t azure.Target) (resources.Machine, bool) {
	m, ok := in.plan.Machines[arm.ResourceID("", arm.TypeVM, t.VM)]
	return m, ok
}

// isDue is true of a target that is still to be captured.
func (in *inspection) isDue(t azure.Target) bool {
	_, due := in.builder(t)
	return due
}

// written returns the machines that the build writes, and then the partitions.
func (in *inspection) written() []resources.Machine {
	var machines []resources.Machine
	for _, r := range in.plan.Writes {
		if m, ok := in.plan.Machines[r.ID()]; ok {
			machines = append(machines, m)
		}
	}
	return append(slices.CompactFunc(machines, func(a, b resources.Machine) bool { return a.Name == b.Name }), in.partitions()...)
}

func (in *inspection) writes(resourceType, name string) bool {
	return slices.ContainsFunc(in.plan.Writes, func(r arm.Resource) bool { return r.Type == resourceType && r.Name.String() == name })
}

// subject is one part of an inspection. It passes over what the options skip.
type subject func(context.Context, *inspection) []preflight.Finding

// runAll runs subjects at once, and returns their findings in their order.
func (in *inspection) runAll(ctx context.Context, subjects ...subject) []preflight.Finding {
	return concurrently(subjects, func(run subject) []preflight.Finding { return run(ctx, in) })
}

func concurrently[T any](items []T, judge func(T) []preflight.Finding) []preflight.Finding {
	results := make([][]preflight.Finding, len(items))
	var work sync.WaitGroup
	for i, item := range items {
		work.Go(func() { results[i] = judge(item) })
	}
	work.Wait()
	return slices.Concat(results...)
}

// at puts findings at a key of a machine, or of another block.
func at(machine, key string, findings []preflight.Finding) []preflight.Finding {
	for i := range findings {
		findings[i].Machine = machine
		findings[i].Key = key
	}
	return findings
}

func refusal(check preflight.Check, summary, remedy string) []preflight.Finding {
	return []preflight.Finding{{Check: check, Severity: preflight.Error, Summary: summary, Remedy: remedy}}
}

// unchecked warns that the facts for a check could not be read, unless err is nil.
func unchecked(check preflight.Check, what string, err error) []preflight.Finding {
	if err == nil {
		return nil
	}
	return []preflight.Finding{plan.Unchecked(check, what, err)}
}
