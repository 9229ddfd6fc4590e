package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"azrig/engine/internal/hosts"
	"azrig/engine/internal/slurm"
	"azrig/internal/list"
	"azrig/steps"
)

// askSlurm returns nil unless the config has a controller, whose step has run.
func (in *Inspector) askSlurm(ctx context.Context, v view) *slurm.Status {
	step, ok := slurm.ControllerStep(in.Config)
	if !ok {
		return nil
	}
	ran, ok := list.Find(v.byStep[step.Name], func(r steps.Result) bool { return r.Attempt > 1 || r.Outcome.Done() })
	if !ok {
		return nil
	}
	c := hosts.New(in.Config, v.existing.OverSSH(in.Config))
	controller := c.Find(ran.Host)
	if controller == nil {
		return nil
	}
	if err := cmp.Or(controller.Down(), v.contacts[ran.Host].Err); err != nil {
		return slurm.Unasked(err)
	}
	site, err := in.Operator.Enter(c, v.existing)
	if err != nil {
		return slurm.Unasked(err)
	}
	return slurm.AskStatus(ctx, site, controller)
}

// addSlurm gives each host its node's state, and leaves out the idle nodes that have no machine.
func (s *Status) addSlurm(told *slurm.Status) {
	s.Slurm = told
	if told == nil {
		return
	}
	shown := []slurm.NodeStatus{}
	for _, node := range told.Nodes {
		i := slices.IndexFunc(s.Hosts, func(h HostStatus) bool { return h.Name == node.Name })
		if i >= 0 {
			s.Hosts[i].SlurmState = node.State
			s.Hosts[i].SlurmReason = node.Reason
		}
		if i >= 0 || !strings.HasPrefix(node.State, "idle") {
			shown = append(shown, node)
		}
	}
	told.Nodes = shown
}
