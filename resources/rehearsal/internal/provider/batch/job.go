package batch

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/pools"
	"azrig/resources/rehearsal/internal/state"
)

// editJob changes a job's pool, and has its nodes follow.
func (e *Endpoint) editJob(b *request, status int, edit func(pool *state.Resource, job string) error) (arm.Reply, error) {
	var id string
	err := e.Backend.Update(b.Context, func(c *provider.Change) error {
		pool, err := b.poolOfJob(c.State)
		if err != nil {
			return err
		}
		id = pool.ID
		return edit(pool, b.names[0])
	})
	if err == nil {
		_, err = e.advance(b.Context, id)
	}
	return arm.Reply{Status: status}, err
}

func (e *Endpoint) addJob(b *request) (arm.Reply, error) {
	b.names = []string{b.Body.Text("id")}
	return arm.Reply{Status: http.StatusCreated}, e.Backend.Update(b.Context, func(c *provider.Change) error {
		b.state = c.State
		pool, err := b.pool(b.Body.Text("poolInfo.poolId"))
		if _, absent := b.poolOfJob(c.State); absent == nil {
			return arm.Conflict("JobExists", "The specified job already exists.")
		} else if err != nil || !poolName.MatchString(b.names[0]) {
			return cmp.Or[error](err, arm.BadRequest("InvalidPropertyValue", "The job's id is invalid."))
		}
		if pool.BatchJobs == nil {
			pool.BatchJobs = map[string][]*state.BatchTask{}
		}
		pool.BatchJobs[b.names[0]] = []*state.BatchTask{}
		return nil
	})
}

func (e *Endpoint) deleteJob(b *request) (arm.Reply, error) {
	return e.editJob(b, http.StatusAccepted, func(pool *state.Resource, job string) error {
		delete(pool.BatchJobs, job)
		return nil
	})
}

func (e *Endpoint) deleteTask(b *request) (arm.Reply, error) {
	return e.editJob(b, http.StatusOK, func(pool *state.Resource, job string) error {
		pool.BatchJobs[job] = slices.DeleteFunc(pool.BatchJobs[job], func(t *state.BatchTask) bool { return taskID(t) == b.names[1] })
		return nil
	})
}

func (e *Endpoint) addTask(b *request) (arm.Reply, error) {
	return e.editJob(b, http.StatusCreated, func(pool *state.Resource, job string) error {
		t := &state.BatchTask{Job: job, Body: b.Body}
		image := b.Body.Text("containerSettings.imageName")
		switch containerised := pool.Body.Has(modelPath + ".containerConfiguration"); {
		case !poolName.MatchString(taskID(t)) || !t.Body.Has("commandLine"):
			return arm.BadRequest("InvalidPropertyValue", "A task needs a valid id and a command line.")
		case slices.ContainsFunc(pool.BatchJobs[job], func(other *state.BatchTask) bool { return taskID(other) == taskID(t) }):
			return arm.Conflict("TaskExists", "The specified task already exists.")
		case t.Body.Has("userIdentity.username"):
			return arm.NotRehearsed("a task that runs as one of its pool's user accounts")
		case containerised && image == "":
			t.Ending = taskFailed("TaskContainerSettingsNotFound", "Container-enabled compute node requires task container settings")
		case !containerised && image != "":
			t.Ending = taskFailed("ContainerPoolNotSupported", "The compute node does not support container feature")
		case containerised:
			e.Backend.Notice("tasks run on the node itself, and not in the container " + image)
		}
		pool.BatchJobs[job] = append(pool.BatchJobs[job], t)
		return nil
	})
}

// schedule records the tasks that have ended, and gives free nodes those that
// wait. It reports whether there are any to launch.
func (e *Endpoint) schedule(ctx context.Context, id string, nodes []*node) (launch bool, err error) {
	open := func(s *state.State) []*state.BatchTask {
		if pool := s.Find(id); pool != nil {
			return slices.DeleteFunc(tasksOf(pool), hasEnded)
		}
		return nil
	}
	if s, err := e.Backend.View(); err != nil || len(open(s.State)) == 0 {
		return false, err
	}
	err = e.Backend.Update(ctx, func(c *provider.Change) error {
		for _, n := range nodes {
			n.running = 0
		}
		for _, t := range open(c.State) {
			follow(t, c.State, nodes)
		}
		for _, t := range open(c.State) {
			if t.Machine == "" {
				placed := place(t, nodes)
				launch = launch || placed
			}
		}
		return nil
	})
	return launch, err
}

func follow(t *state.BatchTask, s *state.State, nodes []*node) {
	if m := s.Machines[t.Machine]; m == nil || m.Power != state.PowerOn {
		t.Machine = ""
	}
	for _, n := range nodes {
		limit, limited := pools.ParseISO(t.Body.Text("constraints.maxWallClockTime"))
		switch u := n.units[unitOf(t)]; {
		case n.ID != t.Machine:
		case u.exit == nil:
			n.running++
		case limited && *u.exit == 137 && time.Since(u.began) >= limit:
			t.Ending = taskFailed("TaskEnded", "Task was ended because it ran for longer than its constraint allows")
		default:
			t.Ending = execution(u.exit)
		}
	}
}

// place prefers the node that the task asks for, and takes any other that is idle.
func place(t *state.BatchTask, nodes []*node) bool {
	idle := arm.Filter(nodes, func(n *node) bool { return n.state() == "idle" })
	if len(idle) == 0 {
		return false
	}
	n := idle[max(0, slices.IndexFunc(idle, func(n *node) bool { return t.Body.Is("affinityInfo.affinityId", affinityOf(n.Machine)) }))]
	t.Machine = n.ID
	n.running = 1
	return true
}

func (e *Endpoint) listTasks(b *request) (arm.Reply, error) {
	pool, err := b.poolOfJob(b.state)
	if err == nil {
		_, err = e.advance(b.Context, pool.ID)
	}
	if err != nil {
		return arm.Reply{}, err
	}
	s, err := e.Backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	pool, err = b.poolOfJob(s.State)
	if err != nil {
		return arm.Reply{}, err
	}
	return arm.OK(document.Object{"value": arm.Map(pool.BatchJobs[b.names[0]], func(t *state.BatchTask) document.Object { return showTask(t, s.State) })}), nil
}

func (e *Endpoint) getTaskFile(b *request) (arm.Reply, error) {
	pool, err := b.poolOfJob(b.state)
	if err != nil {
		return arm.Reply{}, err
	}
	for _, t := range pool.BatchJobs[b.names[0]] {
		if taskID(t) == b.names[1] {
			return e.readNodeFile(b.Context, pool, b.state.Machines[t.Machine], folderOf(t)+"/"+b.names[2])
		}
	}
	return arm.Reply{}, arm.NotFound("TaskNotFound", "The specified task does not exist.")
}

func taskID(t *state.BatchTask) string { return t.Body.Text("id") }

func hasEnded(t *state.BatchTask) bool { return t.Ending != nil }

func unitOf(t *state.BatchTask) string { return t.Job + "." + taskID(t) }

func folderOf(t *state.BatchTask) string { return "workitems/" + t.Job + "/job-1/" + taskID(t) }

// tasksOf returns those of all a pool's jobs.
func tasksOf(r *state.Resource) (all []*state.BatchTask) {
	for _, job := range slices.Sorted(maps.Keys(r.BatchJobs)) {
		all = append(all, r.BatchJobs[job]...)
	}
	return all
}

func showTask(t *state.BatchTask, s *state.State) document.Object {
	body := t.Body.Clone()
	body["state"] = "active"
	if m := s.Machines[t.Machine]; m != nil {
		body["state"] = "running"
		body["nodeInfo"] = document.Object{"nodeId": pools.NodeID(m), "affinityId": affinityOf(m)}
	}
	if hasEnded(t) {
		body["state"] = "completed"
		body["executionInfo"] = t.Ending
	}
	return body
}
