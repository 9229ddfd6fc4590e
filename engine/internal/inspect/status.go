// Package inspect says how a cluster stands: its status, its logs, and why a host
// is not ready. It starts no step. Start with [Inspector].
package inspect

import (
	"cmp"
	"context"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/login"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/slurm"
	"azrig/engine/internal/state"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// Inspector looks at the cluster of one config.
type Inspector struct {
	Config   *config.Config
	State    *state.State
	Events   *event.Sink
	Operator *login.Operator
	Work     *work.Source
	Pools    *pools.Service
	Images   image.Finder
	List     func(context.Context) (hosts.Snapshot, error)
}

// Status is the state of a cluster's hosts, steps and images.
type Status struct {
	Hosts  []HostStatus   `json:"hosts"`
	Steps  []StepStatus   `json:"steps"`
	Images []event.Image  `json:"images"`
	Pools  []pools.Status `json:"pools"`
	// Slurm is nil until the config's controller has been set up.
	Slurm *slurm.Status `json:"slurm,omitempty"`
	// ScaleSets are those that may differ from their blocks' own keys, for lack of capacity.
	ScaleSets []capacity.Status `json:"scale_sets,omitempty"`
	// Counts has the number of hosts in each state.
	Counts map[string]int `json:"counts"`
	// Building says that a build is at work in this folder.
	Building bool `json:"building"`
}

// Status asks Azure and the hosts. A host that does not answer is unusable, and
// its steps are shown as this workstation last saw them.
func (in *Inspector) Status(ctx context.Context) (Status, error) {
	seen, err := in.look(ctx)
	if err != nil {
		return seen.Status, err
	}
	seen.addSlurm(in.askSlurm(ctx, seen))
	return seen.Status, ctx.Err()
}

// HostStatus is the state of one host.
type HostStatus struct {
	Name     string `json:"name"`
	Resource string `json:"resource"`
	// State is creating, preparing, ready, unusable, evicted or stopped.
	State string `json:"state"`
	// Address is the one that azrig connects to.
	Address string `json:"address"`
	Size    string `json:"size,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// UptimeSeconds is 0 if the host was not asked, or did not answer.
	UptimeSeconds int `json:"uptime_seconds,omitempty"`
	// Kernel is the running release, and likewise may be empty.
	Kernel string `json:"kernel,omitempty"`
	// Image is the one that a VM booted from, with its exact version.
	Image string `json:"image,omitempty"`
	// NodeID and NodeState are what its service says of a pool's node.
	NodeID    string `json:"node_id,omitempty"`
	NodeState string `json:"node_state,omitempty"`
	// SlurmState and SlurmReason are what Slurm says of one of its nodes.
	SlurmState  string `json:"slurm_state,omitempty"`
	SlurmReason string `json:"slurm_reason,omitempty"`
}

// StepStatus is the state of one step on each of its hosts.
type StepStatus struct {
	Index int        `json:"index"`
	Name  string     `json:"name"`
	Hosts []StepHost `json:"hosts"`
}

// StepHost is the state of a step on one host.
type StepHost struct {
	Host     string        `json:"host"`
	Outcome  steps.Outcome `json:"outcome"`
	ExitCode *int          `json:"exit_code"`
	// Log is empty if the step has not run.
	Log    string `json:"log"`
	Reason string `json:"reason,omitempty"`
}

// view is a status, with what it was made from.
type view struct {
	Status
	existing hosts.Snapshot
	cluster  *hosts.Cluster
	contacts map[string]steps.Contact
	// results has each host's steps, and byStep each step's hosts.
	results, byStep map[string][]steps.Result
}

func (in *Inspector) look(ctx context.Context) (v view, err error) {
	existing, err := in.List(ctx)
	if err != nil {
		return v, err
	}
	v = view{existing: existing, cluster: hosts.New(in.Config, existing), results: map[string][]steps.Result{}, byStep: map[string][]steps.Result{}}
	v.Status = Status{Hosts: []HostStatus{}, Steps: []StepStatus{}, Counts: map[string]int{}, Building: in.State.Busy()}
	v.ScaleSets = capacity.Statuses(in.Config, existing)
	if err := in.State.Reload(); err != nil {
		return v, err
	}
	// A build at work in this folder keeps the state fresh, and is not disturbed.
	if !v.Building {
		v.contacts, err = in.survey(ctx, existing, steps.Selection{}, steps.Look)
		if ctx.Err() != nil {
			return v, ctx.Err()
		}
		if err != nil {
			in.Events.Warn("The hosts were not asked, so their steps are shown as last seen", err.Error())
		}
	}
	v.Pools, err = in.Pools.Statuses(ctx)
	if err != nil {
		return v, err
	}
	var captured []string
	v.Images, captured, err = image.Made(ctx, in.Images, in.Config)
	if err != nil {
		return v, err
	}
	for _, step := range declared.Steps(in.Config, v.cluster.Tags) {
		v.addStep(step, in.lastResults(v.cluster, step, captured))
	}
	for _, h := range v.cluster.Hosts {
		if contact := v.contacts[h.Name]; !h.Outside {
			status := hostStatus(h, v.results[h.Name], contact, heal.StandingFaults(in.Config, contact.Faults))
			v.Hosts = append(v.Hosts, status)
			v.Counts[status.State]++
		}
	}
	return v, nil
}

func (v *view) addStep(step steps.Step, results []steps.Result) {
	shown := StepStatus{Index: step.Index, Name: step.Name, Hosts: []StepHost{}}
	for _, result := range results {
		shown.Hosts = append(shown.Hosts, StepHost{Host: result.Host, Outcome: result.Outcome, ExitCode: result.ExitCode, Log: result.Log, Reason: result.Reason})
		v.results[result.Host] = append(v.results[result.Host], result)
	}
	v.Steps = append(v.Steps, shown)
	v.byStep[step.Name] = results
}

// survey refreshes the state from the hosts' records.
func (in *Inspector) survey(ctx context.Context, existing hosts.Snapshot, selection steps.Selection, mode steps.SurveyMode) (map[string]steps.Contact, error) {
	if err := in.Pools.Survey(ctx, existing); err != nil {
		in.Events.Warn("Some nodes' start tasks are shown as last seen", err.Error())
	}
	c := hosts.New(in.Config, existing.OverSSH(in.Config))
	if len(c.Hosts) == 0 {
		return nil, nil
	}
	site, err := in.Operator.Enter(c, existing)
	if err != nil {
		return nil, err
	}
	// Only the secrets in the steps' inputs matter here, and they do not depend on which hosts exist.
	graph, err := in.Work.Graph(c, declared.Facts(in.Config))
	if err != nil {
		return nil, err
	}
	options := in.Work.Options(site)
	options.Selection = selection
	if mode == steps.Watch {
		options.RebootTimeout = work.RebootTimeout
	}
	return steps.Survey(ctx, graph, options, mode)
}

// lastResults ignores what an earlier machine of the same name did, but keeps
// the results of a build VM that was deleted after its capture, and of a temporary machine.
func (in *Inspector) lastResults(c *hosts.Cluster, step steps.Step, captured []string) []steps.Result {
	if step.Local {
		step.Hosts = []string{steps.Workstation}
	}
	var results []steps.Result
	for _, name := range step.Hosts {
		result, known := in.State.Last(step.Name, name)
		h := c.Find(name)
		if h == nil && !step.Local && (!slices.Contains(captured, name) || !known || result.Outcome == steps.Running) {
			continue
		}
		if !known || h != nil && !produced(h, result) {
			result = steps.Result{Step: step.Name, Host: name, Outcome: steps.Pending}
		}
		results = append(results, result)
	}
	return results
}

// produced reports whether a result can be this machine's. One with no machine
// is an action's, which cannot have passed on a VM that is still in use.
func produced(h *hosts.Host, result steps.Result) bool {
	if h.VM == nil {
		return true
	}
	if result.Machine == "" {
		return !result.Outcome.Done() || h.VM.Stage == azure.StageDeprovisioned
	}
	return result.Machine == h.VM.VMID
}

func hostStatus(h *hosts.Host, results []steps.Result, contact steps.Contact, faults string) HostStatus {
	vm := h.Azure()
	state, reason := hostState(h, results, contact.Err, faults)
	node := pools.StatusOf(vm, slices.ContainsFunc(results, event.WentWrong))
	return HostStatus{
		Name: h.Name, Resource: h.Block, Address: h.Address, State: cmp.Or(node.State, state), Reason: cmp.Or(node.Reason, reason),
		Size: vm.Size, Image: vm.Image, UptimeSeconds: int(contact.Uptime.Seconds()), Kernel: contact.Kernel, NodeID: node.ID, NodeState: node.NodeState,
	}
}

func hostState(h *hosts.Host, results []steps.Result, unreachable error, faults string) (state, reason string) {
	vm := h.Azure()
	failed, anyFailed := list.Find(results, event.WentWrong)
	open, anyOpen := list.Find(results, func(r steps.Result) bool { return !r.Outcome.Done() })
	switch {
	case vm.Stage == azure.StageDeprovisioned:
		return "stopped", "deprovisioned for capture"
	case vm.State == azure.Creating, vm.State == azure.Stopped, vm.State == azure.Evicted:
		return string(vm.State), ""
	case vm.Failure != nil && (!h.Managed || !anyFailed):
		return "unusable", "Azure could not provision it: " + vm.Failure.Code
	case unreachable != nil:
		return "unusable", unreachable.Error()
	case anyFailed:
		return "unusable", describeFailure(failed)
	case faults != "":
		return "unusable", faults
	case anyOpen:
		return "preparing", "step " + open.Step + " is " + string(open.Outcome)
	}
	return "ready", ""
}

func describeFailure(result steps.Result) string {
	text := "step " + result.Step + " " + string(result.Outcome)
	if result.ExitCode == nil && result.Reason != "" {
		text += ": " + result.Reason
	}
	return text
}
