package pools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// startWatch follows the nodes of one pool through their start task.
type startWatch struct {
	*Service
	machine resources.Machine
	steps   []steps.Step
	// others counts each step's hosts outside the pool, and before has the ids of the nodes that are not new.
	others map[string]int
	before map[string]bool
	nodes  map[string]*nodeWatch
}

// nodeWatch is what a build knows of one node.
type nodeWatch struct {
	// earlier has the attempts from before this build, by step.
	earlier map[string]int
	// fresh says that its start task has run during this build, or was asked to.
	fresh bool
	// restarted is set once it was asked to restart, and began is then the run that it was at.
	restarted bool
	began     time.Time
	results   []steps.Result
	state     nodeProgress
}

type nodeProgress int

const (
	nodeComing nodeProgress = iota
	nodeReady
	nodeBroken
)

// AwaitStartTask waits until enough of a pool's nodes have run its start task, and
// adds their results to the report. Before has the ids of the nodes that are not new.
func (w Waiter) AwaitStartTask(ctx context.Context, m resources.Machine, c *hosts.Cluster, before map[string]bool, report *steps.Report) (err error) {
	watch := &startWatch{Service: w.Service, machine: m, others: map[string]int{}, before: before, nodes: map[string]*nodeWatch{}}
	watch.steps, err = w.startSteps(m, c.Facts)
	if err != nil {
		return err
	}
	for _, step := range watch.steps {
		watch.others[step.Name] = len(list.Distinct(c.Tags[step.Tag]))
	}
	err = w.await(ctx, m, watch.tally)
	results, passed := watch.results()
	failed := slices.ContainsFunc(results, event.WentWrong)
	for i, r := range results {
		if event.WentWrong(r) {
			results[i].Tolerated = err == nil && passed
		}
	}
	work.AddResults(report, results...)
	if failed && (errors.Is(err, errTooFewNodes) || err == nil && !passed) {
		report.StepFailed = true
		return nil
	}
	return err
}

// results returns those of all the nodes, and whether any node is ready.
func (w *startWatch) results() (results []steps.Result, passed bool) {
	for _, name := range slices.Sorted(maps.Keys(w.nodes)) {
		results = append(results, w.nodes[name].results...)
		passed = passed || w.nodes[name].state == nodeReady
	}
	if len(results) > 0 {
		return results, passed
	}
	return list.Map(w.steps, func(step steps.Step) steps.Result {
		return steps.Result{Index: step.Index, Step: step.Name, Outcome: steps.Skipped, Reason: "it runs on each node that " + w.machine.Name + " gets"}
	}), passed
}

// tally counts a node as ready only once it has run the start task that is wanted.
func (w *startWatch) tally(ctx context.Context, pool *azure.Pool) (t tally, err error) {
	w.meet(pool.Hosts)
	var workers errgroup.Group
	workers.SetLimit(parallelNodes)
	for _, h := range pool.Hosts {
		if n := w.nodes[h.Name]; n.state == nodeComing {
			workers.Go(func() error { return w.look(ctx, h, n) })
		}
	}
	err = workers.Wait()
	for _, h := range pool.Hosts {
		switch n := w.nodes[h.Name]; {
		case n.state == nodeReady && h.State == azure.Running:
			t.ready++
		case n.state == nodeComing && h.State != azure.Stopped, n.state == nodeReady && h.State == azure.Creating:
			t.coming++
			if n.restarted {
				t.owed++
			}
		}
	}
	return t, err
}

// meet starts to follow the nodes that are new to the watch.
func (w *startWatch) meet(nodes []azure.Host) {
	for _, h := range nodes {
		if w.nodes[h.Name] == nil {
			w.nodes[h.Name] = &nodeWatch{fresh: !w.before[h.VMID]}
		}
	}
	for step, others := range w.others {
		w.Events.CountHosts(step, others+len(w.nodes))
	}
}

// hasTask is also true of a pool without steps, if its start task is to undo mounts.
func (w *startWatch) hasTask() bool { return w.machine.Pool.Batch.StartTask.Hash != "" }

// unmoved is true of a node that was asked to restart, until it shows a new run of its start task.
func (w *startWatch) unmoved(h azure.Host, n *nodeWatch) bool {
	began := h.Node.StartTaskBegan
	return n.restarted && h.Node.State != azure.NodeUnusable && (began.Equal(n.began) || began.IsZero() && w.hasTask())
}

// look restarts a node, once, if it has an older start task or failed one before this build.
func (w *startWatch) look(ctx context.Context, h azure.Host, n *nodeWatch) error {
	if w.unmoved(h, n) {
		return nil
	}
	report, err := w.readNode(ctx, w.steps, h, false)
	if err != nil {
		return err
	}
	failed := h.Node.State == azure.NodeStartTaskFailed
	ended := (failed || h.State == azure.Running) && !report.Restarting
	// A task that failed before it could write a record may well be the one that is wanted.
	stale := w.hasTask() && report.Hash != w.machine.Pool.Batch.StartTask.Hash && (report.Hash != "" || !failed)
	n.fresh = n.fresh || h.State == azure.Creating
	if ended && !n.restarted && (stale || failed && !n.fresh) {
		n.note(report.Results, nil)
		n.restarted = true
		n.began = h.Node.StartTaskBegan
		w.Events.Notice(h.Name, "restarting it once its tasks have ended, to run the start task again")
		return w.Cloud.RestartNode(ctx, h)
	}
	n.note(report.Results, w.Events.Result)
	return w.conclude(h, n, ended, stale)
}

func (w *startWatch) conclude(h azure.Host, n *nodeWatch, ended, stale bool) error {
	switch {
	case h.Node.State == azure.NodeUnusable, ended && h.Failure != nil:
		n.state = nodeBroken
		w.Events.Notice(h.Name, h.Failure.Code+": "+h.Failure.Message)
	case ended && stale:
		return fmt.Errorf("%s is ready, but has not run this config's start task; did something else change the pool?", h.Name)
	case ended:
		n.state = nodeReady
	}
	return nil
}

// earlierAttempts takes the first results that are read. Failures count if the node is to restart.
func (n *nodeWatch) earlierAttempts(results []steps.Result, restarting bool) map[string]int {
	earlier := map[string]int{}
	for _, r := range results {
		if !n.fresh && (r.Outcome.Done() || restarting) {
			earlier[r.Step] = r.Attempt
		}
	}
	return earlier
}

// note keeps a node's results, and passes on those that are news. Announce is
// nil if the node is about to restart.
func (n *nodeWatch) note(results []steps.Result, announce func(steps.Result)) {
	if n.earlier == nil {
		n.earlier = n.earlierAttempts(results, announce == nil)
	}
	for i := range results {
		r := &results[i]
		r.Earlier = r.Attempt > 0 && n.earlier[r.Step] == r.Attempt
		if r.Earlier && !r.Outcome.Done() {
			*r = steps.Result{Index: r.Index, Step: r.Step, Host: r.Host, Outcome: steps.Pending} // it is to be repeated
		}
		known := slices.ContainsFunc(n.results, func(old steps.Result) bool {
			return old.Step == r.Step && old.Attempt == r.Attempt && old.Outcome == r.Outcome
		})
		if announce != nil && !known && r.Outcome != steps.Pending {
			announce(*r)
		}
	}
	if results != nil {
		n.results = results
	}
}
