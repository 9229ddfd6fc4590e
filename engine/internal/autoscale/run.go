package autoscale

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/guard"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/team"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// run takes some nodes through their steps, each for itself.
type run struct {
	*Scaler
	existing *hosts.Latest
	nodes    []resources.Machine
	// on is the host name of this machine, or empty.
	on string
	// before has the ids of the machines that are not new.
	before map[string]bool
	// inService says that the nodes may have jobs, so that max_parallel holds.
	inService bool
	site      *login.Site
	// unready says why, for each node that was made and whose steps are not done.
	unready map[string]string
}

// makeWay signs in, and deletes those of the nodes that exist but do not run.
func (r *run) makeWay(ctx context.Context) error {
	if err := r.existing.Refresh(ctx); err != nil {
		return err
	}
	if !r.existing.GroupExists {
		return failure.Usagef("cluster %s does not exist; run azrig build first", r.Config.Cluster.Name)
	}
	operatorsKey, err := r.Operator.SignInAsCluster(r.existing.Snapshot)
	if err := cmp.Or(err, r.State.Create()); err != nil {
		return err
	}
	for i := range r.nodes {
		r.nodes[i].ExtraKey = cmp.Or(operatorsKey, r.nodes[i].ExtraKey)
	}
	r.before = r.existing.IDs()
	dead := list.Filter(r.nodes, func(m resources.Machine) bool {
		return slices.ContainsFunc(r.existing.OnDemand, func(vm azure.Host) bool {
			return vm.Name == m.Name && vm.State != azure.Running && vm.State != azure.Creating
		})
	})
	if len(dead) == 0 {
		return nil
	}
	return r.delete(ctx, dead)
}

func (r *run) has(name string) bool {
	return slices.ContainsFunc(r.nodes, func(m resources.Machine) bool { return m.Name == name })
}

// prepareNew runs the steps of the nodes that Azure has made, and returns those that are ready.
func (r *run) prepareNew(ctx context.Context) (ready []string, err error) {
	if err := r.existing.Refresh(ctx); err != nil {
		return nil, err
	}
	graph, made, err := r.locate()
	if err != nil || made == nil {
		return nil, err
	}
	options := r.options(made)
	options.Downloads = steps.Downloads{} // they are for the workstation, whose next build fetches them
	report, err := steps.Run(ctx, graph, options)
	if err != nil && report.Results == nil {
		return nil, err
	}
	ready, stepFailed := r.judge(report, made)
	if stepFailed {
		err = cmp.Or(err, failure.ErrStepFailed)
	}
	return ready, err
}

// locate settles how the nodes of the latest snapshot are reached, and names them. The
// graph has their steps alone, and lets no node hold up another unless they take turns.
func (r *run) locate() (graph *steps.Graph, made []string, err error) {
	existing := r.existing.OverSSH(r.Config)
	existing.OnDemand = list.Filter(existing.OnDemand, func(vm azure.Host) bool { return r.has(vm.Name) && vm.State != azure.Failed })
	c := hosts.New(r.Config, existing)
	c.Resuming = true
	if own, _, _ := strings.Cut(r.on, "."); c.Find(own) != nil {
		c.RouteFromWithin()
	}
	r.site, err = r.Operator.Reach(c, login.Booting)
	if err != nil {
		return nil, nil, err
	}
	shapes, err := r.Work.Steps(c, c.Facts)
	if err != nil {
		return nil, nil, err
	}
	onDemand := func(h *hosts.Host) bool { return h.OnDemand } // a build sees to the others
	shapes = guard.Add(shapes, r.site, onDemand, nil, r.Events)
	if r.inService { // a new node was made with the right keys
		shapes = r.Operator.Team(r.existing.Snapshot).Add(shapes, r.site, onDemand)
	}
	for i, shape := range shapes {
		runs := shape.Script != nil || shape.Name == guard.Step || shape.Name == team.Step
		shapes[i].Hosts = list.Filter(shape.Hosts, func(name string) bool { return runs && r.has(name) })
		shapes[i].Local = false
		shapes[i].Tolerate = len(r.nodes)
		shapes[i].MaxParallel = 0
		if shape.MaxParallel > 0 && r.inService {
			step := declared.StepAt(r.Config, shape.Index)
			shapes[i].MaxParallel = step.AtOnce(len(shapes[i].Hosts))
			shapes[i].Tolerate = step.Tolerate.Of(len(shapes[i].Hosts))
		}
	}
	graph, err = r.Work.Order(shapes)
	return graph, hosts.Names(list.Filter(c.Hosts, onDemand)), err
}

func (r *run) options(nodes []string) steps.Options {
	options := r.Work.Options(r.site)
	options.RebootTimeout = work.RebootTimeout
	options.ReadyTimeout = work.ReadyTimeout
	options.Selection.Hosts = nodes
	// The jump host gets these too, where other calls and builds rely on them.
	options.HostLists = hosts.OverSSH(r.Config, r.existing.Snapshot).Lists()
	work.Patience{Before: r.before, Watch: &hosts.Watch{Config: r.Config, Existing: r.existing}}.Allow(r.site.Cluster(), options.Hosts)
	return options
}

// judge returns those of the nodes on which every step is done, and warns of the others.
func (r *run) judge(report steps.Report, nodes []string) (ready []string, stepFailed bool) {
	r.unready = map[string]string{}
	for name, why := range report.Unreachable {
		r.unready[name] = "it could not be reached: " + why.Error()
		r.Events.Warn(name+" could not be reached", why.Error())
	}
	for _, result := range report.Results {
		warned := result.Outcome == steps.Failed && declared.StepAt(r.Config, result.Index).WarnOnly
		if result.Host == "" || result.Outcome.Done() || warned || r.unready[result.Host] != "" {
			continue
		}
		r.unready[result.Host] = strings.TrimSuffix(fmt.Sprintf("step %s %s: %s", result.Step, result.Outcome, result.Reason), ": ")
		stepFailed = true
		r.Events.Warn(fmt.Sprintf("%s is not ready: step %s %s", result.Host, result.Step, result.Outcome), strings.TrimSpace(result.Reason+" "+result.Log))
	}
	return list.Filter(nodes, func(name string) bool { return r.unready[name] == "" }), stepFailed
}
