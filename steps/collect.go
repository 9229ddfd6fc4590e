package steps

import (
	"context"
	"errors"
	"os"
	"time"

	"azrig/steps/internal/journal"
	"azrig/steps/internal/runner"
)

// collector fetches the results and logs of one host's attempts.
type collector struct {
	history *history
	session *runner.Session
	out     *reporter
	// logs has the log that is being fetched for each step.
	logs map[string]*attemptLog
	// collected has the result of each step's latest ended attempt.
	collected map[string]Result
}

// collect follows an attempt to its end, fetches its log, judges it if it is a
// check, and returns its result. What was collected before is not fetched again.
func (c *collector) collect(ctx context.Context, s *stage, attempt *journal.Attempt) (result Result, err error) {
	if result, ok := c.collected[s.Name]; ok && result.Attempt == attempt.Number {
		return result, nil
	}
	result, fetched := c.history.fetchedBefore(s, attempt)
	if !fetched {
		result, err = c.fetch(ctx, s, attempt)
		if err != nil {
			return result, err
		}
		c.out.record(result)
	}
	// A log that filled the disk would keep the next attempt from starting.
	if s.sensitive || attempt.Sensitive || attempt.Ending == journal.DiskFull {
		if err := c.session.Runner.Forget(ctx, attempt); err != nil {
			return result, err
		}
	}
	c.collected[s.Name] = result
	return result, nil
}

func (c *collector) fetch(ctx context.Context, s *stage, attempt *journal.Attempt) (Result, error) {
	log, err := c.logOf(ctx, s, attempt)
	if err != nil {
		return Result{}, err
	}
	if err := c.follow(ctx, attempt, log); err != nil {
		return Result{}, err
	}
	summary, err := c.judge(ctx, s, attempt, log)
	if err != nil {
		return Result{}, err
	}
	result := c.history.describe(s, attempt)
	result.Log = log.running.Log
	result.Fetched = true
	if summary != "" {
		result.Reason = summary
	}
	// The workstation's clock is finer, if it saw the whole attempt.
	if log.announced && log.elapsed > result.Elapsed-time.Second {
		result.Started = log.running.Started
		result.Elapsed = log.elapsed
	}
	delete(c.logs, s.Name)
	return result, nil
}

func (c *collector) follow(ctx context.Context, attempt *journal.Attempt, log *attemptLog) error {
	if log.Whole() {
		return nil
	}
	if !log.announced && (attempt.Ending == journal.Running || c.session.Runner.Following(attempt)) {
		log.announced = true
		c.out.publish(log.running)
	}
	err := c.session.Runner.Follow(ctx, attempt, log)
	if errors.Is(err, runner.ErrNoLog) {
		return log.GiveUp()
	}
	if err != nil {
		return err
	}
	log.elapsed = time.Since(log.running.Started)
	return log.Finish()
}

// peek fetches what a running attempt has printed so far.
func (c *collector) peek(ctx context.Context, s *stage, attempt *journal.Attempt) error {
	log, err := c.logOf(ctx, s, attempt)
	if err != nil {
		return err
	}
	c.out.record(log.running)
	return errors.Join(c.session.Runner.Fetch(ctx, attempt, log), log.Open())
}

// awaitOther waits for the end of the attempt that is open on the host.
func (c *collector) awaitOther(ctx context.Context) error {
	open := c.session.Node.Journal.Open()
	c.session.Waiting("step " + open.Step + ", which is still running there")
	if s := c.history.stage(open.Step); s != nil {
		_, err := c.collect(ctx, s, open)
		return err
	}
	return c.session.Runner.Follow(ctx, open, &discardedLog{})
}

// logOf returns the attempt's log, which carries on across reconnections.
func (c *collector) logOf(ctx context.Context, s *stage, attempt *journal.Attempt) (*attemptLog, error) {
	if log := c.logs[s.Name]; log != nil {
		if log.running.Attempt == attempt.Number {
			return log, nil
		}
		log.Close()
	}
	running := s.result(c.history.name, Running, "")
	running.Machine = c.session.Node.Machine
	running.Attempt = attempt.Number
	log, err := c.out.newLog(s, running)
	if err != nil {
		return nil, err
	}
	// The command that started the attempt may have had other values than this one.
	if attempt.Sensitive && !c.session.Runner.Following(attempt) {
		log.Sensitive = true
		log.recalled, err = c.session.Runner.Recall(ctx, attempt)
		if err != nil {
			return nil, err
		}
	}
	c.logs[s.Name] = log
	return log, nil
}

// judge turns a check's evidence into its log, and the verdict into a record.
func (c *collector) judge(ctx context.Context, s *stage, attempt *journal.Attempt, log *attemptLog) (summary string, err error) {
	if !attempt.Check || s.Judge == nil {
		return "", nil
	}
	evidence, err := os.Open(log.Path)
	if err != nil {
		return "", err
	}
	defer evidence.Close()
	if !attempt.Succeeded() {
		return "", os.WriteFile(log.running.Log, []byte("The evidence is incomplete; see "+log.Path+"\n"), 0o600)
	}
	judgement, err := s.Judge(c.history.name, evidence)
	if err != nil {
		judgement = Judgement{Outcome: Failed, Summary: "unreadable evidence", Report: err.Error() + "; see " + log.Path + "\n"}
	}
	if err := os.WriteFile(log.running.Log, []byte(judgement.Report), 0o600); err != nil {
		return "", err
	}
	c.out.observer.Output(s.Name, c.history.name, []byte(judgement.Report))
	if attempt.Verdict == "" {
		err = c.session.Runner.Conclude(ctx, attempt, judgement.verdict())
	}
	return judgement.Summary, err
}

func (c *collector) close() {
	for _, log := range c.logs {
		log.Close()
	}
}

// discardedLog takes the output of a step that is not in the graph.
type discardedLog struct{ received int64 }

func (l *discardedLog) Offset() int64 { return l.received }

func (l *discardedLog) Write(p []byte) (int, error) {
	l.received += int64(len(p))
	return len(p), nil
}
