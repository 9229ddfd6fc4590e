// Package drain keeps the jobs of Slurm or PBS off the hosts that a command deletes or
// restarts. Start with [Drainer], and [Scheduler] for what differs between the two.
package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/internal/poll"
	"azrig/resources/azure"
	"azrig/steps"
)

// ErrJobsRemain is wrapped by a drain that ran out of time.
var ErrJobsRemain = errors.New("nothing was deleted or restarted")

// Site is where the scheduler is asked.
type Site interface {
	Cluster() *hosts.Cluster
	Ask(ctx context.Context, h *hosts.Host, timeout time.Duration, script string, args ...string) (string, error)
}

// Drainer keeps jobs off hosts while a build deletes or restarts them.
// The record is in the scheduler, as each node's reason, so any later build can resume them.
type Drainer struct {
	Events *event.Sink
	// Timeout bounds the wait for jobs. With 0, the scheduler is not asked.
	Timeout time.Duration
	// RebootTimeout is how long it may give no answer after the build has
	// restarted the controller or the jump host.
	RebootTimeout time.Duration

	// used says that a node has been drained, and rebooted that such a restart has begun.
	used, rebooted atomic.Bool
}

func schedule(limit time.Duration) poll.Schedule {
	return poll.Schedule{Interval: 200 * time.Millisecond, MaxInterval: 15 * time.Second, Deadline: time.Now().Add(limit)}
}

// Drain has the scheduler start no more jobs on the hosts, and waits for the jobs that
// are there. It does nothing if they are not its nodes.
func (d *Drainer) Drain(ctx context.Context, site Site, leaving []*hosts.Host) error {
	c := d.clusterOf(site)
	leaving = list.Filter(leaving, func(h *hosts.Host) bool { return mayHaveJobs(h) && !c.onlyControls(h) })
	if len(leaving) == 0 || d.Timeout == 0 {
		return nil
	}
	names := hosts.Names(leaving)
	var jobs string
	err := poll.Until(ctx, schedule(d.Timeout), func(*poll.Try) (bool, error) {
		answer, err := c.askPatiently(ctx, leaving, "drain", names)
		if err != nil {
			return false, fmt.Errorf("could not drain %s in %s, so nothing was deleted or restarted; to go ahead regardless, add --drain-timeout 0: %w", hosts.Join(leaving), c.Name, err)
		}
		answer, drained := strings.CutPrefix(answer, "drained")
		if drained {
			d.used.Store(true)
		}
		told := jobs
		jobs = strings.Join(strings.Fields(answer), ", ")
		if jobs != "" && jobs != told {
			d.Events.Inform(fmt.Sprintf("Draining %s: waiting for %s's jobs %s, for up to %s", hosts.Join(leaving), c.Name, jobs, d.Timeout), "")
		}
		return jobs == "", nil
	})
	if errors.Is(err, poll.ErrDeadline) {
		return fmt.Errorf("after %s, %s's jobs %s still use %s, so %w; try again later, end them with --drain-timeout 0, or undo the draining with: %s",
			d.Timeout, c.Name, jobs, hosts.Join(leaving), ErrJobsRemain, c.undo+strings.Join(names, c.separator))
	}
	return err
}

// BeforeReboots has each host drained before a step reboots it. One that the build has made has no jobs to lose.
func (d *Drainer) BeforeReboots(site Site, targets []steps.Host) {
	c := d.clusterOf(site)
	for i, target := range targets {
		h := c.Find(target.Endpoint.Name)
		if h == nil || target.New {
			continue
		}
		targets[i].BeforeReboot = func(ctx context.Context) error {
			err := d.Drain(ctx, site, []*hosts.Host{h})
			if err == nil && (h == c.Jump || c.controls(h)) {
				d.rebooted.Store(true)
			}
			return err
		}
	}
}

// Resume gives back the nodes that were drained, but for those whose steps have
// not all passed. If it inherits, it also finishes for a stop, or a build that was cut short.
func (d *Drainer) Resume(ctx context.Context, site Site, report steps.Report, inherits bool) error {
	c := d.clusterOf(site)
	c.drainFailures(ctx, report)
	used := d.used.Load()
	if !used && (!inherits || d.Timeout == 0 || report.StepFailed || report.Faulted) {
		return nil
	}
	var unfinished []string
	for _, result := range report.Results {
		if result.Host != "" && !result.Outcome.Done() {
			unfinished = append(unfinished, result.Host)
		}
	}
	_, err := c.askPatiently(ctx, c.Hosts, "resume", list.Distinct(unfinished))
	if err != nil && (used || ctx.Err() != nil) {
		return fmt.Errorf("could not resume the drained nodes in %s; run azrig build again: %w", c.Name, err)
	}
	if err != nil {
		d.Events.Warn(c.Name+" does not answer, so a node that an earlier build drained would still be drained", err.Error())
	}
	return nil
}

// drainFailures keeps jobs off the nodes that have failed a check, until a build resumes them.
func (c cluster) drainFailures(ctx context.Context, report steps.Report) {
	var failed []string
	for _, result := range report.Results {
		if step := declared.StepAt(c.Config, result.Index); result.Outcome == steps.Failed && declared.IsCheck(step) && !step.WarnOnly {
			failed = append(failed, result.Host)
		}
	}
	if !c.drainsFailures || failed == nil {
		return
	}
	if _, err := c.askPatiently(ctx, nil, "fail", failed); err != nil {
		c.drainer.Events.Warn("Could not drain "+strings.Join(failed, ", ")+" in "+c.Name, err.Error())
	}
}

func mayHaveJobs(h *hosts.Host) bool {
	return h.VM == nil || h.VM.State == azure.Running && !h.VM.Windows && h.VM.Stage == "" && !h.Managed
}

// askPatiently is ask, but outlasts a restart that the build itself has caused. It asks the
// controller, and then some of these hosts.
func (c cluster) askPatiently(ctx context.Context, among []*hosts.Host, command string, nodes []string) (answer string, err error) {
	d := c.drainer
	waited := poll.Until(ctx, schedule(d.RebootTimeout), func(try *poll.Try) (bool, error) {
		answer, err = c.ask(ctx, c.candidates(among), append([]string{command}, nodes...))
		done := err == nil || !d.rebooted.Load()
		if !done && try.First {
			d.Events.Inform(fmt.Sprintf("Waiting for %s to answer after the reboot, for up to %s", c.Name, d.RebootTimeout), "")
		}
		return done, nil
	})
	if waited != nil && !errors.Is(waited, poll.ErrDeadline) {
		return "", waited
	}
	return answer, err
}

// ask returns the answer of the first host that runs the scheduler, or "" if none does.
// A host that cannot be reached is often the very reason for replacing it, so
// that is an error only if the config has its nodes and no host at all answers.
func (c cluster) ask(ctx context.Context, asked []*hosts.Host, args []string) (string, error) {
	var failures, unreachable []error
	for _, h := range asked {
		answer, err := c.site.Ask(ctx, h, login.AskTimeout, c.script, args...)
		switch {
		case err != nil && strings.HasPrefix(answer, foundMark):
			failures = append(failures, err)
		case err != nil:
			unreachable = append(unreachable, err)
		case answer != "":
			return strings.TrimPrefix(answer, foundMark), nil
		}
	}
	if len(unreachable) == len(asked) && c.InUse {
		failures = unreachable
	}
	return "", errors.Join(append(failures, ctx.Err())...)
}
