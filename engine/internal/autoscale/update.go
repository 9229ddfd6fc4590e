package autoscale

import (
	"context"
	"maps"
	"slices"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// Running is the partitions' nodes that azrig can log in to now, which a build keeps up to date.
type Running struct {
	run *run
	// Stopped names the nodes that do not run.
	Stopped []string
	// Mend, if set, acts on each pass over their steps, and reports whether another is due.
	Mend func(context.Context, *login.Site, steps.Report) (bool, error)
}

// Running finds them in a snapshot.
func (s *Scaler) Running(existing hosts.Snapshot) Running {
	found := Running{run: &run{Scaler: s, inService: true, existing: &hosts.Latest{Snapshot: existing, List: s.List}}}
	for _, p := range s.Config.Partitions {
		if !p.TakesKey() || declared.DeploysOnly(s.Config) {
			continue
		}
		for _, vm := range existing.NodesOf(p) {
			if node, _ := p.Node(vm.Machine); vm.State == azure.Running {
				found.run.nodes = append(found.run.nodes, node)
			} else {
				found.Stopped = append(found.Stopped, vm.Name)
			}
		}
	}
	return found
}

// Any reports whether there are such nodes.
func (n Running) Any() bool { return n.run.nodes != nil }

// Forecast says which steps are due on them.
func (n Running) Forecast(ctx context.Context) ([]steps.Intent, error) {
	if !n.Any() || !n.run.Operator.SignedIn() {
		return nil, nil
	}
	graph, _, err := n.run.locate()
	if err != nil {
		return nil, err
	}
	options := n.run.Work.Options(n.run.site)
	options.PruneMounts = true
	intents, err := steps.Forecast(ctx, graph, options)
	// The graph has none of the other hosts' mounts.
	return list.Filter(intents, func(intent steps.Intent) bool { return n.run.has(intent.Host) }), err
}

// Update runs the steps that are due, with the options as a build adjusts them, and adds the results to its report.
func (n Running) Update(ctx context.Context, adjust func(*login.Site, *steps.Options), total *steps.Report) error {
	r := n.run
	var report steps.Report
	var made []string
	for again := true; again; {
		var err error
		report, made, err = r.update(ctx, adjust, report)
		if err != nil || made == nil {
			return err
		}
		again, err = n.mend(ctx, report)
		if err != nil {
			return err
		}
	}
	_, total.StepFailed = r.judge(report, made)
	total.StepFailed = total.StepFailed || report.Halted
	total.Faulted = total.Faulted || len(report.Unreachable) > 0
	reported := func(result steps.Result) bool { return result.Index > 0 || result.Step == steps.UnmountStep }
	work.AddResults(total, list.Filter(report.Results, reported)...)
	return nil
}

func (n Running) mend(ctx context.Context, report steps.Report) (bool, error) {
	if n.Mend != nil {
		return n.Mend(ctx, n.run.site, report)
	}
	heal.MarkInSlurm(ctx, n.run.site, report, n.run.Events)
	return false, nil
}

// update is one pass over the steps of the nodes that exist, which it names.
func (r *run) update(ctx context.Context, adjust func(*login.Site, *steps.Options), prior steps.Report) (report steps.Report, made []string, err error) {
	if err := r.existing.Refresh(ctx); err != nil {
		return report, nil, err
	}
	r.before = r.existing.IDs()
	graph, made, err := r.locate()
	if err != nil || made == nil {
		return report, nil, err
	}
	options := r.options(made)
	options.PruneMounts = true
	options.Prior = prior
	adjust(r.site, &options)
	for _, step := range r.Config.Steps {
		r.Events.CountHosts(step.Name, len(list.Filter(list.Distinct(r.site.Cluster().Tags[step.Tag]), r.has)))
	}
	report, err = steps.Run(ctx, graph, options)
	if err == nil {
		err = r.forgetDeleted(ctx, &report)
	}
	return report, made, err
}

// forgetDeleted leaves in a report only the nodes that still run, since Slurm may delete one at any moment.
func (r *run) forgetDeleted(ctx context.Context, report *steps.Report) error {
	if err := r.existing.Refresh(ctx); err != nil {
		return err
	}
	gone := func(name string) bool {
		return !r.has(name) || !slices.ContainsFunc(r.existing.OnDemand, func(vm azure.Host) bool {
			return vm.Name == name && vm.State == azure.Running && r.before[vm.VMID]
		})
	}
	report.Results = slices.DeleteFunc(report.Results, func(result steps.Result) bool { return gone(result.Host) })
	maps.DeleteFunc(report.Unreachable, func(name string, _ error) bool { return gone(name) })
	return nil
}
