package steps

import (
	"context"
	"slices"

	"azrig/internal/list"
	"azrig/steps/internal/mount"
)

// Intent says why a run would do a step on a host.
type Intent struct{ Step, Host, Reason string }

// Forecast reads the hosts' records, and returns what [Run] would do if every
// step passed. It starts nothing, and leaves out actions.
func Forecast(ctx context.Context, graph *Graph, options Options) ([]Intent, error) {
	r, err := newRun(ctx, graph, options)
	if err != nil {
		return nil, err
	}
	var local []Intent
	for _, s := range r.stages {
		if s.Local {
			local = append(local, Intent{s.Name, Workstation, "local steps always run"})
		}
	}
	onHosts := askHosts(r, func(h *hostRun) []Intent { return h.forecast(ctx) })
	return append(local, slices.Concat(onHosts...)...), ctx.Err()
}

func (h *hostRun) forecast(ctx context.Context) []Intent {
	switch {
	case h.Sealed != "":
		return nil
	case h.New:
		return h.history.allDue("new host")
	}
	if err := h.session.Connect(ctx); err != nil {
		return h.history.allDue("unknown: the host does not answer")
	}
	h.history.supposeRenames()
	return h.history.forecast(h.history.marked(h.run.stages))
}

func (h *history) allDue(reason string) []Intent {
	return list.Map(h.scripts(), func(s *stage) Intent { return Intent{s.Name, h.name, reason} })
}

// forecast leaves out the stages that would be adopted from azhpc.
func (h *history) forecast(adopted []*stage) (intents []Intent) {
	if stale := h.staleMounts(); len(stale) > 0 {
		intents = append(intents, Intent{UnmountStep, h.name, mount.Describe(stale)})
		for _, m := range stale {
			h.node.Mounts[m.Mark] = ""
		}
	}
	var changed, rebooted bool
	for _, s := range h.scripts() {
		if slices.Contains(adopted, s) {
			continue
		}
		if reason := h.willBeDue(s, changed, rebooted); reason != notDue {
			intents = append(intents, Intent{s.Name, h.name, string(reason)})
			changed = changed || s.Judge == nil
			rebooted = rebooted || s.Reboot
		}
	}
	return intents
}

// willBeDue is told whether earlier steps will have changed or restarted the host.
func (h *history) willBeDue(s *stage, changed, rebooted bool) dueReason {
	now := h.present(s, h.last(s))
	now.followed = now.followed || changed
	if rebooted && s.EveryBoot {
		now.boot = "next"
	}
	reason := whyDue(&s.Step, now)
	if reason != notDue || s.Once {
		return reason
	}
	if _, err := s.digest(now.last.Digest); err != nil {
		return dueReason("unknown: " + err.Error())
	}
	return notDue
}
