package batch

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/pools"
	"azrig/resources/rehearsal/internal/state"
)

// node is a pool's machine, as a visit found it.
type node struct {
	*state.Machine
	// units is nil if it was not asked, or did not answer.
	units   map[string]unit
	running int
}

func (n *node) state() string {
	start, began := n.units[startUnit]
	switch {
	case n.Power == state.PowerDeleted:
		return "leavingPool"
	case n.Status == arm.Failed, n.SilencedBy != "":
		return "unusable"
	case n.Power != state.PowerOn:
		return "preempted"
	case n.Status == arm.Creating:
		return "creating"
	case !began:
		return "rebooting"
	case start.exit == nil:
		return "waitingForStartTask"
	case *start.exit != 0:
		return "startTaskFailed"
	case n.running > 0:
		return "running"
	}
	return "idle"
}

// advance moves a pool's start tasks and tasks on. They run on the nodes by
// themselves, but only a request launches them or notices their end.
func (e *Endpoint) advance(ctx context.Context, id string) ([]*node, error) {
	if err := pools.Restore(ctx, e.Backend, id); err != nil {
		return nil, err
	}
	for {
		nodes, err := e.visitAll(ctx, id)
		if err != nil {
			return nil, err
		}
		if launch, err := e.schedule(ctx, id, nodes); err != nil || !launch {
			return nodes, err
		}
	}
}

func (e *Endpoint) visitAll(ctx context.Context, id string) ([]*node, error) {
	s, err := e.Backend.View()
	if err != nil {
		return nil, err
	}
	pool := s.Find(id)
	if pool == nil {
		return nil, errNoPool
	}
	nodes := arm.Map(s.MachinesOf(pool), func(m *state.Machine) *node { return &node{Machine: m} })
	var visits sync.WaitGroup
	for _, n := range nodes {
		if n.Power != state.PowerOn || n.Status != arm.Succeeded {
			continue
		}
		err = e.Backend.Wake(ctx, n.Machine)
		if err != nil {
			break
		}
		tasks := slices.DeleteFunc(tasksOf(pool), func(t *state.BatchTask) bool { return t.Machine != n.ID || hasEnded(t) })
		visits.Go(func() {
			if units, err := e.visit(ctx, pool, n.Machine, tasks); err == nil { // else it is restarting
				n.units = units
			}
		})
	}
	visits.Wait()
	return nodes, cmp.Or(err, ctx.Err())
}

func (n *node) show(pool *state.Resource) document.Object {
	body := document.Object{
		"id": pools.NodeID(n.Machine), "state": strings.ToLower(n.state()), "ipAddress": n.Address.String(), "affinityId": affinityOf(n.Machine), "isDedicated": !n.Spot,
		"vmSize": strings.ToLower(n.Size), "runningTasksCount": n.running, "runningTaskSlotsCount": n.running,
	}
	if start, began := n.units[startUnit]; began && pool.Body.Has("properties.startTask") {
		info := execution(start.exit)
		info.Merge(document.Object{"startTime": start.began, "state": map[bool]string{false: "running", true: "completed"}[start.exit != nil]})
		body["startTaskInfo"] = info
	}
	if n.Status == arm.Failed {
		body["errors"] = []document.Object{{"code": n.Failure.Code, "message": n.Failure.Message}}
	}
	return body
}

// execution describes a task that has this exit code, or none yet.
func execution(exit *int) document.Object {
	info := document.Object{"retryCount": 0}
	if exit != nil {
		info["exitCode"] = *exit
		info["result"] = "success"
	}
	if exit != nil && *exit != 0 {
		info.Merge(taskFailed("FailureExitCode", "The task exited with an exit code representing a failure"))
	}
	return info
}

func taskFailed(code, message string) document.Object {
	return document.Object{"result": "failure", "failureInfo": document.Object{"category": "usererror", "code": code, "message": message}}
}

func (e *Endpoint) listNodes(b *request) (arm.Reply, error) {
	pool, err := b.pool(b.names[0])
	if err != nil {
		return arm.Reply{}, err
	}
	nodes, err := e.advance(b.Context, pool.ID)
	return arm.OK(document.Object{"value": arm.Map(nodes, func(n *node) document.Object { return n.show(pool) })}), err
}

func (e *Endpoint) countNodes(b *request) (arm.Reply, error) {
	all := []document.Object{}
	for _, pool := range b.state.Below(b.account.ID, arm.TypeBatchPool) {
		if !arm.OneOf(b.Query.Get("$filter"), "", "poolId eq '"+pool.Name()+"'") {
			continue
		}
		nodes, err := e.advance(b.Context, pool.ID)
		if err != nil {
			return arm.Reply{}, err
		}
		counts := map[bool]map[string]int{false: {"total": 0}, true: {"total": 0}}
		for _, n := range nodes {
			counts[n.Spot][n.state()]++
			counts[n.Spot]["total"]++
		}
		all = append(all, document.Object{"poolId": pool.Name(), "dedicated": counts[false], "lowPriority": counts[true]})
	}
	return arm.OK(document.Object{"value": all}), nil
}

// node finds the one that the request's first two names mean.
func (b *request) node() (*state.Resource, *state.Machine, error) {
	pool, err := b.pool(b.names[0])
	if err != nil {
		return nil, nil, err
	}
	for _, m := range b.state.MachinesOf(pool) {
		if pools.NodeID(m) == b.names[1] {
			return pool, m, nil
		}
	}
	return nil, nil, arm.NotFound("NodeNotFound", "The specified node does not exist.")
}

func (e *Endpoint) getNodeFile(b *request) (arm.Reply, error) {
	pool, m, err := b.node()
	if err != nil {
		return arm.Reply{}, err
	}
	return e.readNodeFile(b.Context, pool, m, b.names[2])
}

// rebootNode does not wait for tasks, which then run again.
func (e *Endpoint) rebootNode(b *request) (arm.Reply, error) {
	_, found, err := b.node()
	if err != nil {
		return arm.Reply{}, err
	}
	_, err = e.Backend.Submit(b.Context, func(c *provider.Change, j *state.Job) error {
		m := c.Machines[found.ID]
		t := &state.Task{}
		if m == nil || m.Power != state.PowerOn || m.Status != arm.Succeeded {
			return arm.Conflict("NodeNotReady", "The node is not in a state in which it can be rebooted.")
		}
		m.Stale = true
		t.Direct(m, state.PowerOn, arm.Updating)
		c.Assign(j, t)
		return nil
	})
	return arm.Reply{Status: http.StatusAccepted}, err
}

func affinityOf(m *state.Machine) string { return "TVM:" + pools.NodeID(m) }
