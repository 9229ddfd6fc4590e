package worker

import (
	"context"
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// Wake gets a machine's network ready for use. It makes the evictions, boots
// the nodes that have died, and restarts those whose faults have changed. All
// the network is seen to, because a jump host leads on to the rest.
func (w *Worker) Wake(ctx context.Context, used *state.Machine) error {
	select {
	case w.waking <- struct{}{}:
		defer func() { <-w.waking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if alive, err := w.Nodes.Running(used.ID); err != nil || w.awake[used.Network] && (alive || used.Power != state.PowerOn) {
		return err
	}
	if _, seen := w.awake[used.Network]; !seen {
		if err := w.evict(ctx); err != nil {
			return err
		}
	}
	err := w.Finish(ctx, func(c *provider.Change, t *state.Task) error {
		for _, m := range c.Machines {
			if m.Network == used.Network && m.Power == state.PowerOn && m.Status != arm.Creating && !m.Image.Windows {
				if err := w.Revive(c, t, m); err != nil {
					return err
				}
			}
		}
		return nil
	})
	w.awake[used.Network] = err == nil
	return err
}

// Revive has a task restart a machine whose node has died, or whose faults have changed.
func (w *Worker) Revive(c *provider.Change, t *state.Task, m *state.Machine) error {
	if m.SilencedBy != "" && !w.store.Present(m.SilencedBy) {
		m.SilencedBy = ""
		m.Stale = true
	}
	c.ApplyFaults(m)
	alive, err := w.Nodes.Running(m.ID)
	if m.Stale || !alive {
		t.Direct(m, state.PowerOn, m.Status)
	}
	return err
}

// evict takes back running Spot machines of the workstation's group. Each fault
// strikes at the first call that finds any, and spares their replacements.
func (w *Worker) evict(ctx context.Context) error {
	due := arm.Filter(w.Faults.Unused(), func(f fault.Fault) bool { return f.Kind == fault.Evict })
	if len(due) == 0 {
		return nil
	}
	evicted := func(m *state.Machine) bool {
		return m.Spot && m.Power == state.PowerOn && m.Status == arm.Succeeded && arm.OneOf(arm.LastSegment(arm.GroupID(m.Owner)), w.Group) &&
			slices.ContainsFunc(due, func(f fault.Fault) bool { return arm.OneOf(f.Target, m.Names()...) })
	}
	if s, err := w.View(); err != nil || len(state.Matching(s.Machines, evicted)) == 0 {
		return err
	}
	return w.FinishJob(ctx, func(c *provider.Change, j *state.Job) error {
		for _, m := range state.Matching(c.Machines, evicted) {
			c.Faults.Strikes(fault.Evict, m)
			c.Assign(j, evictOne(c, m))
		}
		return nil
	})
}

// EvictAtFirst lets a command's first request find the machines already gone.
func (w *Worker) EvictAtFirst(ctx context.Context) (err error) {
	w.firstRequest.Do(func() { err = w.evict(ctx) })
	return err
}

func evictOne(c *provider.Change, m *state.Machine) *state.Task {
	owner := c.Find(m.Owner)
	t := &state.Task{}
	switch {
	case !m.DeleteOnEviction:
		t.Direct(m, state.PowerDeallocated, arm.Updating)
	case owner.Is(arm.TypeVM):
		return c.StartDeleting(owner)
	default:
		owner.Body.Set("sku.capacity", owner.Body.Int("sku.capacity")-1)
		t.Direct(m, state.PowerDeleted, arm.Deleting)
	}
	return t
}
