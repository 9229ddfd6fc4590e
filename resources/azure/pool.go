package azure

import (
	"io"
	"strings"
	"time"
)

// Pool is the condition of a machine that has a [resources.Pool].
type Pool struct {
	// Provisioning says that the service is still making the pool itself, and
	// Resizing that it is adding or removing nodes.
	Provisioning, Resizing bool
	// Target is the number of nodes that the service is aiming at.
	Target int
	Counts map[NodeState]int
	// Errors say why the pool, or its last resize, failed.
	Errors []Failure
	Hosts  []Host
}

// Node is what a [Host] has if it belongs to a pool.
type Node struct {
	// ID is the service's name for it.
	ID    string
	State NodeState
	// User is empty if the node takes no SSH. Port is that of SSH at the PublicIP.
	User string
	Port int
	// StartTaskBegan tells one run of a Batch node's start task from the next.
	StartTaskBegan time.Time

	// Details are for the node's service alone.
	Details any
}

// NodeState is what a service says of a node, in terms that all services share.
type NodeState string

// Words returns the state as a sentence has it.
func (s NodeState) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// NodeStates returns every [NodeState].
func NodeStates() []NodeState {
	return []NodeState{NodeIdle, NodeRunning, NodePreparing, NodeStartTaskFailed, NodeUnusable, NodePreempted, NodeLeaving}
}

// The values of [NodeState].
const (
	NodeIdle            NodeState = "idle"
	NodeRunning         NodeState = "running"
	NodePreparing       NodeState = "preparing"
	NodeStartTaskFailed NodeState = "start_task_failed"
	NodeUnusable        NodeState = "unusable"
	NodePreempted       NodeState = "preempted"
	NodeLeaving         NodeState = "leaving"
)

// Task is a command for the nodes of a Batch pool.
type Task struct {
	// Command is read by a shell.
	Command string
	// Nodes names some of the pool's hosts, or is empty for all.
	Nodes []string
	// User is one of the pool's accounts, or empty for its administrator.
	User string
	// Container is an image, or empty for the first of the pool's, if it has any.
	Container string
	// StartTimeout bounds the wait for a free node, and Timeout the command.
	StartTimeout, Timeout time.Duration
}

// TaskResult is how a [Task] ended on one node.
type TaskResult struct {
	// Host is the pool's name if there was no node to ask.
	Host string
	// ExitCode is nil if Err is set.
	ExitCode *int
	Err      error
	// Stdout and Stderr are nil unless the task began.
	Stdout, Stderr io.Reader
}
