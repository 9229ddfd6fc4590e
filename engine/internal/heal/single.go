package heal

import (
	"context"
	"fmt"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/slurm"
)

// Singles replaces the hosts that are in no scale set. Each is deleted first,
// since the new one takes its name.
type Singles interface {
	// Remake deletes VMs and makes them again.
	Remake(context.Context, []*hosts.Host) error
	// Discard deletes nodes of partitions, which Slurm makes again when it needs them.
	Discard(context.Context, []*hosts.Host) error
}

// canReplaceSingle says why it keeps a VM that the check would have replaced.
func (m *Mender) canReplaceSingle(h *hosts.Host, step config.Step) bool {
	switch {
	case m.Singles == nil || h.Spec == nil:
		return false
	case h.OnDemand:
		return true
	case !h.Capturable || step.Mend != config.Replace || !m.Existing.Owns(h.Azure()):
		return false
	}
	why := m.whyKept(h)
	if why != "" {
		m.Events.Warn("Keeping "+h.Name+", since "+why, "To replace it all the same, run: azrig build --replace "+h.Name)
	}
	return why == ""
}

// whyKept says what would be lost with a VM.
func (m *Mender) whyKept(h *hosts.Host) string {
	controller, hasSlurm := slurm.ControllerStep(m.Config)
	switch {
	case len(h.Spec.DataDisks) > 0:
		return "it has data disks"
	case slices.Contains(declared.FileServers(m.Config), h.Name):
		return "it serves files"
	case hasSlurm && m.cluster.Runs(h.Name, controller):
		return "it has Slurm's queue"
	case h.Name == m.Config.JumpHost || h == m.cluster.Jump:
		return "it is the jump host"
	case slices.Contains(declared.BuildMachines(m.Config), h.Block):
		return "an image is made of it"
	}
	return ""
}

func (m *Mender) replaceSingles(ctx context.Context, step config.Step, bad []*hosts.Host) (bool, error) {
	replace := m.Singles.Remake
	switch {
	case bad[0].OnDemand:
		replace = m.Singles.Discard
		m.Events.Inform(fmt.Sprintf("Deleting %s, which failed check %s; Slurm makes new nodes as it needs them", hosts.Join(bad), step.Name), "")
	case m.tries[step.Name] >= step.Tries:
		m.warnOfTries(step)
		return false, nil
	default:
		m.tries[step.Name]++
		m.announceReplacing(step, bad)
	}
	if err := replace(ctx, bad); err != nil {
		return false, fmt.Errorf("replacing %s: %w", hosts.Join(bad), err)
	}
	return true, m.noteRemoval(ctx, bad, "replaced")
}
