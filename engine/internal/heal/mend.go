package heal

import (
	"context"
	"fmt"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

// manyHosts is the number from which a check that fails alike on all its hosts
// is blamed on their image or steps.
const manyHosts = 3

// Cloud restarts and deletes hosts.
type Cloud interface {
	Restart(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
	DeleteInstances(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
}

// Deployment changes the counts of scale sets.
type Deployment interface {
	// Preflight judges a change, and Rescale makes it.
	Preflight(context.Context, azure.DeployOptions) ([]preflight.Finding, error)
	Rescale(context.Context, azure.DeployOptions) error
}

// Mender deals with the hosts that fail the checks of one build.
type Mender struct {
	Config     *config.Config
	Events     *event.Sink
	Cloud      Cloud
	Deployment Deployment
	// Singles is nil if only the hosts of scale sets may be replaced.
	Singles  Singles
	Existing *hosts.Latest
	// Drain waits until no jobs are left on some hosts.
	Drain   func(context.Context, []*hosts.Host) error
	Timeout time.Duration
	// Restarted has the ids of the machines that the build has started or rebooted.
	Restarted map[string]bool
	// Removed has the hosts that were dropped or replaced.
	Removed []event.HostEvent

	// tries counts each check's rounds of replacing.
	tries map[string]int
	// cluster and report are those of the last pass over the steps.
	cluster *hosts.Cluster
	report  steps.Report
}

// Mend deals with the hosts that failed a check in a pass over the steps. It
// reports whether the cluster has changed, so that another pass is due.
func (m *Mender) Mend(ctx context.Context, c *hosts.Cluster, report steps.Report) (bool, error) {
	m.cluster = c
	m.report = report
	step, bad := m.firstMendable()
	if bad == nil {
		return false, nil
	}
	if err := m.Existing.Refresh(ctx); err != nil {
		return false, err
	}
	present := m.Existing.IDs()
	if gone := list.Filter(bad, func(h *hosts.Host) bool { return !present[h.ID()] }); len(gone) > 0 {
		m.Events.Warn("Azure no longer has "+hosts.Join(gone), "Run azrig build to make up the count.")
		return false, nil
	}
	if err := m.Drain(ctx, bad); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	m.Existing.Outdate()
	if curable := list.Filter(bad, func(h *hosts.Host) bool { return h.RebootMayCure && !m.Restarted[h.ID()] }); len(curable) > 0 {
		m.reboot(ctx, step, curable)
		return true, nil
	}
	return m.replaceOrDrop(ctx, step, bad)
}

// firstMendable returns no hosts if the build has failed in any other way too. A check
// that has stopped a roll is blamed on the step, or the hosts would be dropped one after another.
func (m *Mender) firstMendable() (step config.Step, bad []*hosts.Host) {
	if m.report.Faulted || m.report.Halted {
		return step, nil
	}
	reasons := map[string]bool{}
	for _, result := range m.report.Results {
		if result.Tolerated || result.Earlier || !event.WentWrong(result) {
			continue
		}
		h := m.cluster.Find(result.Host)
		if h == nil || !m.canMend(h, result) {
			return step, nil
		}
		if bad == nil || result.Step == step.Name {
			step = declared.StepAt(m.Config, result.Index)
			bad = append(bad, h)
			reasons[result.Reason] = true
		}
	}
	if len(bad) >= manyHosts && len(bad) == len(list.Distinct(m.cluster.Tags[step.Tag])) && len(reasons) == 1 {
		m.Events.Warn("Every host fails check "+step.Name+" in the same way, so all are kept", "Look for the cause in the image or the steps, not in the hardware.")
		return step, nil
	}
	return step, bad
}

// canMend reports whether a failure is a check's verdict that the config says to act on.
func (m *Mender) canMend(h *hosts.Host, result steps.Result) bool {
	step := declared.StepAt(m.Config, result.Index)
	judged := result.Attempt > 0 && result.Reason != steps.ReasonCancelled
	if step.Mend == "" || !judged {
		return false
	}
	if h.Blameless {
		m.Events.Warn("No single host is to blame for the failure of check "+step.Name+", so all are kept", "Look at what they share: the image, its InfiniBand drivers, and the network.")
		return false
	}
	return m.Existing.CanSwap(h.Spec) || m.canReplaceSingle(h, step)
}

// reboot is tried once for each machine. If Azure cannot do it, the check fails
// again, and the host is replaced.
func (m *Mender) reboot(ctx context.Context, step config.Step, bad []*hosts.Host) {
	m.Events.Inform(fmt.Sprintf("Rebooting %s, which failed check %s, to check again", hosts.Join(bad), step.Name), "")
	for _, h := range bad {
		m.Restarted[h.ID()] = true
	}
	if err := m.Cloud.Restart(ctx, m.Config.Cluster, hosts.VMs(bad), m.Events.Progress); err != nil {
		m.Events.Warn("Could not reboot "+hosts.Join(bad), err.Error())
	}
}

func (m *Mender) replaceOrDrop(ctx context.Context, step config.Step, bad []*hosts.Host) (bool, error) {
	if m.tries == nil {
		m.tries = map[string]int{}
	}
	if singles := list.Filter(bad, func(h *hosts.Host) bool { return !h.Swappable }); len(singles) > 0 {
		return m.replaceSingles(ctx, step, singles)
	}
	if step.Mend == config.Replace && m.tries[step.Name] < step.Tries {
		m.tries[step.Name]++
		left, err := m.replace(ctx, step, bad)
		if err != nil || len(left) < len(bad) {
			return err == nil, err
		}
	} else if step.Mend == config.Replace {
		m.warnOfTries(step)
	}
	return m.drop(ctx, step, bad)
}

func (m *Mender) warnOfTries(step config.Step) {
	m.Events.Warn(fmt.Sprintf("Check %s still fails after %d tries at replacing hosts", step.Name, step.Tries), "")
}

func (m *Mender) announceReplacing(step config.Step, bad []*hosts.Host) {
	m.Events.Inform(fmt.Sprintf("Replacing %s, which failed check %s (try %d of %d)", hosts.Join(bad), step.Name, m.tries[step.Name], step.Tries), "")
}

// replace goes one host at a time if the quota does not stretch to all at once.
// It returns those for which there was no room.
func (m *Mender) replace(ctx context.Context, step config.Step, bad []*hosts.Host) (left []*hosts.Host, err error) {
	m.announceReplacing(step, bad)
	for size := len(bad); len(bad) > 0; {
		batch := bad[:min(size, len(bad))]
		// This asks for the wanted count besides the bad hosts. After an
		// interruption the new hosts may be there already.
		options := azure.DeployOptions{Spares: countByBlock(batch)}
		findings, err := m.Deployment.Preflight(ctx, options)
		refusal, refused := list.Find(findings, func(f preflight.Finding) bool { return f.Severity == preflight.Error })
		switch {
		case err != nil:
			return bad, err
		case refused && len(batch) > 1:
			size = 1
			continue
		case refused:
			m.Events.Warn("There is no room for a new host beside "+hosts.Join(bad), event.Sentence(refusal.Summary)+"\n"+event.Sentence(refusal.Remedy))
			return bad, nil
		}
		err = m.release(ctx, options, batch, "replaced")
		if capacity.Lacking(err) && batch[0].Spec.MinCount > 0 {
			m.Events.Warn("Azure has no capacity for a new host beside "+hosts.Join(bad), "")
			return bad, nil
		}
		if err != nil {
			return bad, fmt.Errorf("replacing %s: %w", hosts.Join(bad), err)
		}
		bad = bad[len(batch):]
	}
	return nil, nil
}

func countByBlock(all []*hosts.Host) map[string]int {
	counts := map[string]int{}
	for _, h := range all {
		counts[h.Block]++
	}
	return counts
}

// drop removes the hosts, if the check tolerates that many missing.
func (m *Mender) drop(ctx context.Context, step config.Step, bad []*hosts.Host) (bool, error) {
	checked := list.Distinct(m.cluster.Tags[step.Tag])
	holds := map[string]azure.Hold{}
	for _, name := range checked {
		if h := m.cluster.Find(name); h != nil && h.Spec != nil {
			holds[h.Block] = m.Existing.Hold(*h.Spec)
		}
	}
	var earlier int
	for block, hold := range holds {
		// An interrupted drop has counted hosts that are still there.
		earlier += max(0, hold.Dropped-max(0, len(m.cluster.Blocks[block])-hold.Count))
	}
	total := len(checked) + earlier
	if allowed := step.Tolerate.Of(total); earlier+len(bad) > allowed || len(bad) == len(checked) {
		m.Events.Warn("Keeping "+hosts.Join(bad), fmt.Sprintf("Without them %d of %d hosts would be missing, and check %s tolerates %d.",
			earlier+len(bad), total, step.Name, min(allowed, total-1)))
		return false, nil
	}
	lowered := map[string]azure.Hold{}
	for block, count := range countByBlock(bad) {
		hold := holds[block]
		present := len(m.cluster.Blocks[block])
		if least := m.cluster.Find(m.cluster.Blocks[block][0]).Spec.MinCount; present-count < least {
			m.Events.Warn("Keeping "+hosts.Join(bad), fmt.Sprintf("Without them %s would have %d hosts, and its min_instances is %d.", block, present-count, least))
			return false, nil
		}
		// Instances that Azure has yet to give are not dropped, so a later build asks for them again.
		remaining := min(hold.Count, max(present, hold.Count)-count)
		lowered[block] = azure.Hold{Count: remaining, Dropped: hold.Dropped + hold.Count - remaining}
	}
	m.Events.Inform(fmt.Sprintf("Dropping %s, which failed check %s", hosts.Join(bad), step.Name), "")
	err := m.release(ctx, azure.DeployOptions{Holds: lowered}, bad, "dropped")
	return err == nil, err
}

// release deletes hosts once their scale sets are as the options have them.
func (m *Mender) release(ctx context.Context, options azure.DeployOptions, bad []*hosts.Host, fate string) error {
	if err := m.Deployment.Rescale(ctx, options); err != nil {
		return err
	}
	if err := m.Cloud.DeleteInstances(ctx, m.Config.Cluster, hosts.VMs(bad), m.Events.Progress); err != nil {
		return err
	}
	return m.noteRemoval(ctx, bad, fate)
}

func (m *Mender) noteRemoval(ctx context.Context, bad []*hosts.Host, fate string) error {
	for _, h := range bad {
		removal := event.HostEvent{Host: h.Name, State: fate}
		for _, result := range m.report.Results {
			if result.Host == h.Name && event.WentWrong(result) {
				removal.Message = fmt.Sprintf("%s after check %s: %s", fate, result.Step, result.Reason)
			}
		}
		m.Removed = append(m.Removed, removal)
		m.Events.Emit(removal)
	}
	return m.Existing.Refresh(ctx)
}
