package steps

import (
	"context"
	"errors"
	"time"

	"azrig/internal/poll"
	"azrig/steps/internal/journal"
)

// cancelTimeout allows for the time that a script gets to end by itself.
const cancelTimeout = time.Minute

// SurveyMode says what [Survey] does about steps that are running.
type SurveyMode int

// The modes of a survey.
const (
	// Look fetches their output so far.
	Look SurveyMode = iota + 1
	// Watch follows them to their end.
	Watch
	// Stop ends them, with all their processes.
	Stop
)

// Contact is what came of trying to reach a host.
type Contact struct {
	Err    error
	Uptime time.Duration
	Kernel string
	Faults []Fault
}

// Survey brings the ledger and the logs up to date with the records on the
// selected hosts. It starts nothing, so the steps' scripts need no files. It
// returns what came of contacting each. In the modes Watch and Stop, the
// observer hears how the selected steps that were running ended.
func Survey(ctx context.Context, graph *Graph, options Options, mode SurveyMode) (map[string]Contact, error) {
	r, err := newRun(ctx, graph, options)
	if err != nil {
		return nil, err
	}
	answers := askHosts(r, func(h *hostRun) Contact {
		var err error
		if h.Sealed == "" && h.selected() {
			surveyor := &surveyor{run: r, mode: mode, collector: h.collector}
			err = h.session.Persist(ctx, surveyor.survey)
		}
		return Contact{Err: err, Uptime: h.session.Node.Uptime, Kernel: h.session.Node.Kernel, Faults: h.history.faults()}
	})
	contacts := map[string]Contact{}
	for i, h := range r.hosts {
		contacts[h.name] = answers[i]
	}
	return contacts, errors.Join(r.out.err, ctx.Err())
}

// surveyor is a [Survey] of one host.
type surveyor struct {
	*collector
	run  *run
	mode SurveyMode
}

func (v *surveyor) survey(ctx context.Context) error {
	only := v.run.Selection.Only
	if open := v.session.Node.Journal.Open(); open != nil && v.mode == Stop && (only == "" || only == open.Step) {
		if err := v.stop(ctx, open); err != nil {
			return err
		}
	}
	for _, s := range v.history.scripts() {
		if err := v.surveyStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (v *surveyor) surveyStep(ctx context.Context, s *stage) error {
	last := v.history.last(s)
	if last == nil {
		if known, ok := v.history.remembered(s); ok && known.Attempt > 0 {
			v.out.record(s.result(v.history.name, Pending, "")) // that was another machine
		}
		return nil
	}
	if v.run.WithoutLogs && !v.keepsSecretsOf(ctx, s, last) {
		result, _ := v.history.fetchedBefore(s, last)
		v.out.record(v.history.asItStands(s, last, result))
		return nil
	}
	wasRunning := last.Ending == journal.Running
	watched := v.mode == Watch && v.run.Selection.hasStep(s)
	if wasRunning && !watched {
		return v.peek(ctx, s, last)
	}
	result, err := v.collect(ctx, s, last)
	if err != nil {
		return err
	}
	result = v.history.asItStands(s, last, result)
	v.out.record(result)
	if wasRunning {
		v.run.Observer.Result(result)
	}
	return nil
}

// keepsSecretsOf reports whether the host can still say what to mask in a log
// that has yet to be fetched.
func (v *surveyor) keepsSecretsOf(ctx context.Context, s *stage, attempt *journal.Attempt) bool {
	if _, fetched := v.history.fetchedBefore(s, attempt); fetched || !attempt.Sensitive {
		return false
	}
	secrets, err := v.session.Runner.Recall(ctx, attempt)
	return err == nil && len(secrets) > 0
}

func (v *surveyor) stop(ctx context.Context, attempt *journal.Attempt) error {
	schedule := poll.Schedule{Interval: 20 * time.Millisecond, MaxInterval: time.Second, Deadline: time.Now().Add(cancelTimeout)}
	err := poll.Until(ctx, schedule, func(*poll.Try) (bool, error) {
		err := v.session.Runner.Cancel(ctx, attempt)
		return attempt.Ending != journal.Running, err
	})
	if errors.Is(err, poll.ErrDeadline) {
		return errors.New("step " + attempt.Step + " did not end within " + cancelTimeout.String())
	}
	if err != nil {
		return err
	}
	s := v.history.stage(attempt.Step)
	if s == nil {
		s = &stage{Step: Step{Name: attempt.Step}}
	}
	v.run.Observer.Result(v.history.describe(s, attempt))
	return nil
}

// asItStands keeps a pass from being shown as one where the host has yet to
// restart, or has restarted or been found faulty since.
func (h *history) asItStands(s *stage, last *journal.Attempt, result Result) Result {
	switch whyDue(&s.Step, h.recorded(last)) {
	case awaitsReboot:
		return result.as(Running, "awaiting its reboot")
	case newBoot:
		result.ExitCode = nil
		return result.as(Pending, "the host has restarted since it ran")
	case faultSince:
		return result.as(Pending, string(faultSince))
	}
	return result
}
