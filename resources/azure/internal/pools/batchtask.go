package pools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/batch/azbatch"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// taskSlack is for the service to report on a task, and for its output to come.
const taskSlack = 5 * time.Minute

// RunTask runs a task once on each node, or just once if the pool has none yet.
// It takes nothing but names from the machine: the settings are the pool's own.
// Each result goes to deliver, which must read its output before it returns.
func (c *Services) RunTask(ctx context.Context, cluster resources.Cluster, m resources.Machine, t azure.Task, deliver func(azure.TaskResult) error) (err error) {
	r := &taskRun{Task: t, services: c, cluster: cluster, machine: m, deliver: deliver, job: "azrig-run-" + strings.ToLower(rand.Text()), startBy: time.Now().Add(t.StartTimeout)}
	life := t.StartTimeout + t.Timeout + taskSlack
	ctx, cancel := context.WithTimeout(ctx, life)
	defer cancel()
	if err := r.readPool(ctx); err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	// The job's own limit ends it even if azrig is killed.
	job := azbatch.CreateJobContent{ID: &r.job, PoolInfo: &azbatch.PoolInfo{PoolID: &m.Name}, Constraints: &azbatch.JobConstraints{MaxWallClockTime: new(arm.Duration(life))}}
	if _, err := r.plane.CreateJob(ctx, job, nil); err != nil && !api.HasCode(err, "JobExists") { // a retry of the same request
		return api.Explain(err, "jobs", r.job)
	}
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		_, left := r.plane.DeleteJob(brief, r.job, nil)
		err = errors.Join(err, api.Explain(left, "jobs", r.job))
	}()
	return api.Explain(api.Poll(ctx, r.advance), "jobs", r.job)
}

// taskRun is one call of [Services.RunTask].
type taskRun struct {
	azure.Task
	services *Services
	cluster  resources.Cluster
	machine  resources.Machine
	deliver  func(azure.TaskResult) error
	job      string
	startBy  time.Time

	// pool and hosts are as last read.
	pool  *live.Existing
	hosts []azure.Host
	plane *azbatch.Client
	// open are those that have no result yet.
	open []*assignment
}

// assignment is the task of one node or, if that is empty, of any.
type assignment struct {
	id, node     string
	added, begun bool
}

func (r *taskRun) readPool(ctx context.Context) error {
	s, e, err := r.services.findPool(ctx, r.cluster, r.machine)
	if err != nil || e == nil {
		return cmp.Or(err, fmt.Errorf("%s %s does not exist; run azrig build to make it", r.machine.Kind, r.machine.Name))
	}
	hosts, err := poolKind{r.services.batch}.Hosts(ctx, s, []*live.Existing{e})
	r.pool = e
	r.hosts = hosts[e]
	return err
}

func (r *taskRun) prepare() (err error) {
	switch live := poolOf(r.pool); {
	case r.Container != "" && !live.containerised:
		return api.Refuse("give it container_images, or run the command without one", "%s runs no containers", r.machine.Name)
	case r.Container == "" && len(live.containers) > 0:
		r.Container = live.containers[0]
	case r.Container == "" && live.containerised:
		return api.Refuse("name one with --container", "%s runs every task in a container, and lists no image", r.machine.Name)
	}
	names := r.Nodes
	for _, h := range r.hosts {
		if len(r.Nodes) == 0 && h.Node.State != azure.NodeLeaving {
			names = append(names, h.Name)
		}
	}
	if len(names) == 0 {
		names = []string{""} // a formula may bring a node for a waiting task
	}
	for i, name := range names {
		r.open = append(r.open, &assignment{id: strconv.Itoa(i + 1), node: name})
	}
	r.plane, err = r.services.batch.plane(r.pool)
	return err
}

func (r *taskRun) advance(ctx context.Context) (bool, error) {
	tasks, err := api.Collect(ctx, r.plane.NewListTasksPager(r.job, nil), func(p azbatch.ListTasksResponse) []*azbatch.Task { return api.Pointers(p.Value) })
	if err == nil && slices.ContainsFunc(r.open, func(a *assignment) bool { return !a.begun }) {
		err = r.readPool(ctx)
	}
	r.open = slices.DeleteFunc(r.open, func(a *assignment) (done bool) {
		var task azbatch.Task
		if i := slices.IndexFunc(tasks, func(t *azbatch.Task) bool { return api.Value(t.ID) == a.id }); i >= 0 {
			task = *tasks[i]
		}
		a.begun = task.State != nil && *task.State != azbatch.TaskStateActive
		switch {
		case err != nil:
		case api.Value(task.State) == azbatch.TaskStateCompleted:
			done = true
			err = r.finish(ctx, a, task)
		case !a.begun:
			done, err = r.start(ctx, a)
		}
		return done
	})
	return len(r.open) == 0, err
}

// start adds a task once its node is free, since Batch would give it to any other
// that is. It gives up on one that cannot begin.
func (r *taskRun) start(ctx context.Context, a *assignment) (done bool, err error) {
	node, obstacle, final := r.obstacle(a)
	if late := time.Now().After(r.startBy); final || late && (a.added || obstacle != "") {
		why := errors.New("the task cannot start: " + obstacle)
		if !final {
			why = fmt.Errorf("the task did not start within %s: %s", r.StartTimeout, cmp.Or(obstacle, "Batch has not scheduled it"))
		}
		if a.added { // or it might run after all
			_, err = r.plane.DeleteTask(ctx, r.job, a.id, nil)
		}
		return true, cmp.Or(err, r.deliver(azure.TaskResult{Host: cmp.Or(a.node, r.machine.Name), Err: why}))
	}
	if a.added || node != nil && obstacle != "" {
		return false, nil
	}
	_, err = r.plane.CreateTask(ctx, r.job, r.define(a, node), nil)
	a.added = true
	if api.HasCode(err, "TaskExists") { // a retry of the same request
		err = nil
	}
	return false, err
}

// obstacle says what keeps a task from starting, and whether waiting is pointless.
func (r *taskRun) obstacle(a *assignment) (node *azure.Node, why string, final bool) {
	actual := poolOf(r.pool)
	i := slices.IndexFunc(r.hosts, func(h azure.Host) bool { return h.Name == a.node })
	switch {
	case a.node == "" && len(r.hosts) > 0:
		return nil, "the pool's nodes are " + wordsFor(slices.Compact(list.Map(r.hosts, func(h azure.Host) string { return h.Node.State.Words() }))), false
	case a.node == "" && len(actual.Errors) > 0:
		return nil, fmt.Sprintf("the pool has no nodes, after %s: %s", actual.Errors[0].Code, actual.Errors[0].Message), actual.scale.formula == ""
	case a.node == "":
		return nil, fmt.Sprintf("the pool has no nodes, and a target of %d", actual.Target), actual.scale.formula == "" && actual.Target == 0
	case i < 0:
		return nil, "the pool has no such node", true
	}
	switch h := r.hosts[i]; {
	case h.Failure != nil:
		return h.Node, h.Failure.Code + ": " + h.Failure.Message, true
	case h.State != azure.Running:
		return h.Node, "the node is " + h.Node.State.Words(), h.State != azure.Creating
	case batchOf(h.Node).runningSlots >= actual.slots:
		return h.Node, "the node is busy with other tasks", false
	}
	return r.hosts[i].Node, "", false
}

// define passes the command in a variable, since Batch splits a command line by rules of its own.
func (r *taskRun) define(a *assignment, node *azure.Node) azbatch.CreateTaskContent {
	task := azbatch.CreateTaskContent{
		ID: &a.id, CommandLine: new(`/bin/bash -c 'eval "$AZRIG_COMMAND"'`),
		EnvironmentSettings: []azbatch.EnvironmentSetting{{Name: new("AZRIG_COMMAND"), Value: &r.Command}},
		Constraints:         &azbatch.TaskConstraints{MaxWallClockTime: new(arm.Duration(max(r.Timeout, time.Second)))},
		UserIdentity:        &azbatch.UserIdentity{AutoUser: &azbatch.AutoUserSpecification{Scope: new(azbatch.AutoUserScopePool), ElevationLevel: new(azbatch.ElevationLevelAdmin)}},
	}
	if r.User != "" {
		task.UserIdentity = &azbatch.UserIdentity{Username: &r.User}
	}
	if r.Container != "" { // which may have no bash
		task.CommandLine = new(`/bin/sh -c 'eval "$AZRIG_COMMAND"'`)
		task.ContainerSettings = &azbatch.TaskContainerSettings{ImageName: &r.Container, ContainerRunOptions: new("--rm")}
	}
	if node != nil {
		task.AffinityInfo = &azbatch.AffinityInfo{AffinityID: new(batchOf(node).affinity)}
	}
	return task
}

func (r *taskRun) finish(ctx context.Context, a *assignment, task azbatch.Task) error {
	ran := nodeName(r.machine.Name, api.Value(api.Value(task.NodeInfo).NodeID))
	info := api.Value(task.ExecutionInfo)
	result := azure.TaskResult{Host: cmp.Or(a.node, ran)}
	switch code := api.Value(api.Value(info.FailureInfo).Code); {
	case code == "TaskEnded":
		result.Err = fmt.Errorf("Batch ended it, as it does after %s", r.Timeout) //nolint:staticcheck // a name
	case info.ExitCode == nil || code != "" && code != "FailureExitCode":
		result.Err = errors.New("the task could not run: " + taskFailure(info.FailureInfo, nil))
	case result.Host != ran:
		result.Err = fmt.Errorf("the node was busy, so Batch ran it on %s instead, where %s", ran, taskFailure(nil, info.ExitCode))
	default:
		result.ExitCode = new(int(*info.ExitCode))
	}
	for name, stream := range map[string]*io.Reader{"stdout.txt": &result.Stdout, "stderr.txt": &result.Stderr} {
		file, err := r.plane.GetTaskFile(ctx, r.job, a.id, name, nil)
		*stream = strings.NewReader("")
		switch {
		case err == nil:
			defer file.Body.Close()
			*stream = file.Body
		case !api.HasStatus(err, http.StatusNotFound, http.StatusConflict):
			return err
		case result.Err == nil:
			result.ExitCode = nil
			result.Err = fmt.Errorf("%s, but its output is lost: %w", taskFailure(nil, info.ExitCode), api.Explain(err, "files", name))
		}
	}
	return r.deliver(result)
}
