// Package pools looks after the pools of Machine Learning and Batch, whose nodes a
// service makes. Steps reach Batch's nodes as a start task. Start with [Service].
package pools

import (
	"context"
	"fmt"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/macro"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// Cloud is the services that make nodes.
type Cloud interface {
	Pool(context.Context, resources.Cluster, resources.Machine) (*azure.Pool, error)
	StartTaskFile(ctx context.Context, node azure.Host, name string) ([]byte, error)
	RestartNode(context.Context, azure.Host) error
}

// Service works with the pools of one config.
type Service struct {
	Config *config.Config
	Ledger steps.Ledger
	Events *event.Sink
	Macros macro.Resolver
	Cloud  Cloud
}

func allPools(cfg *config.Config) []resources.Machine {
	return list.Filter(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.Pool != nil })
}

// Status is what its service says of a pool.
type Status struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// State is absent, creating, resizing or steady.
	State string `json:"state"`
	// Target is the number of nodes that the service is aiming at.
	Target int `json:"target"`
	// Nodes counts those that are idle, running, preparing, start_task_failed,
	// unusable, preempted and leaving.
	Nodes map[string]int `json:"nodes"`
	// Errors say why the pool, or its last resize, failed.
	Errors []Problem `json:"errors"`
}

// Problem is one of a service's errors.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Summary counts the nodes in words, leaving out the states that have none.
func (s Status) Summary() string {
	var parts []string
	for _, state := range azure.NodeStates() {
		if n := s.Nodes[string(state)]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state.Words()))
		}
	}
	if parts == nil {
		return "no nodes"
	}
	return strings.Join(parts, ", ")
}

// newStatus takes a nil pool for an absent one.
func newStatus(m resources.Machine, pool *azure.Pool) Status {
	status := Status{Name: m.Name, Kind: string(m.Kind), State: "steady", Nodes: map[string]int{}, Errors: []Problem{}}
	switch {
	case pool == nil:
		status.State = "absent"
		pool = &azure.Pool{}
	case pool.Provisioning:
		status.State = "creating"
	case pool.Resizing:
		status.State = "resizing"
	}
	status.Target = pool.Target
	for _, state := range azure.NodeStates() {
		status.Nodes[string(state)] = pool.Counts[state]
	}
	for _, f := range pool.Errors {
		status.Errors = append(status.Errors, Problem{f.Code, f.Message, f.Remedy})
	}
	return status
}

// Statuses asks the services about each pool.
func (s *Service) Statuses(ctx context.Context) ([]Status, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	all := []Status{}
	for _, m := range allPools(s.Config) {
		pool, err := s.Cloud.Pool(ctx, s.Config.Cluster, m)
		if err != nil {
			return nil, err
		}
		all = append(all, newStatus(m, pool))
	}
	return all, nil
}

// Notes says what a plan's table cannot of the steps on pools.
func Notes(cfg *config.Config) []string {
	notes := []string{}
	for _, m := range allPools(cfg) {
		switch {
		case len(declared.StepsOn(cfg, m)) == 0:
		case m.HasStartTask():
			notes = append(notes, fmt.Sprintf("The steps of %s are its start task, which every node that the service adds runs. It is written after all other steps have passed.", m.Name))
		default:
			notes = append(notes, fmt.Sprintf("Steps run on the nodes that %s has during the build. Nodes that the service adds later will not get them until the next build.", m.Name))
		}
	}
	return notes
}

// NodeStatus is what a service says of a node. State and Reason are set where
// that says more than a host's own status does.
type NodeStatus struct{ ID, NodeState, State, Reason string }

// StatusOf is zero for a host that is no pool's.
func StatusOf(vm azure.Host, stepFailed bool) (status NodeStatus) {
	if vm.Node == nil {
		return status
	}
	status.ID = vm.Node.ID
	status.NodeState = string(vm.Node.State)
	switch {
	case vm.Node.State == azure.NodePreparing:
		status.State = "preparing"
	case vm.Node.State == azure.NodeLeaving:
		status.Reason = "it is leaving the pool"
	case vm.Failure != nil && !stepFailed:
		status.Reason = vm.Failure.Code + ": " + vm.Failure.Message
	}
	return status
}

// Trouble is what a service shows of a node, in place of a boot log.
type Trouble struct {
	// Summary is empty if nothing is wrong.
	Summary, Remedy string
	// Output is that of a start task that failed, and otherwise nil.
	Output *string
}

// Explain asks about a node. Its error is that of reading the output.
func (s *Service) Explain(ctx context.Context, vm azure.Host) (Trouble, error) {
	switch {
	case vm.Node.State == azure.NodeStartTaskFailed:
		output, err := s.Cloud.StartTaskFile(ctx, vm, "stderr.txt")
		return Trouble{Summary: "Its start task failed: " + vm.Failure.Message, Output: new(string(output))}, err
	case vm.Failure != nil:
		return Trouble{Summary: fmt.Sprintf("Its service reports %s: %s", vm.Failure.Code, vm.Failure.Message), Remedy: event.Sentence(vm.Failure.Remedy)}, nil //nolint:nilerr // the node's failure is the answer
	case vm.State != azure.Running:
		return Trouble{Summary: "Its service reports it as " + vm.Node.State.Words()}, nil
	}
	return Trouble{}, nil
}
