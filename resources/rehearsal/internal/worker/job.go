package worker

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"azrig/internal/poll"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/deployment"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
)

const (
	// nodePatience bounds one boot, stop, deletion or capture.
	nodePatience = 5 * time.Minute
	// recheck is how often a job looks for what other processes have done.
	recheck = 100 * time.Millisecond
)

// run is a job that this Worker is working on.
type run struct {
	// idle is closed when the job has ended or hangs. After that, err is why
	// the work could not go on, if it could not.
	idle chan struct{}
	err  error
}

// Submit records a job in one update with whatever edit does, and runs it.
func (w *Worker) Submit(ctx context.Context, edit func(*provider.Change, *state.Job) error) (*state.Job, error) {
	var j *state.Job
	err := w.Update(ctx, func(c *provider.Change) error {
		j = c.NewJob()
		return edit(c, j)
	})
	if err == nil && !j.Finished() {
		w.start(j.ID)
	}
	return j, err
}

// start runs a job in the background, unless it is running already.
func (w *Worker) start(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs[id] != nil || w.life.Err() != nil {
		return
	}
	r := &run{idle: make(chan struct{})}
	w.runs[id] = r
	w.running.Go(func() {
		var once sync.Once
		rest := func(err error) {
			once.Do(func() {
				r.err = err
				close(r.idle)
			})
		}
		rest(w.work(id, func() { rest(nil) }))
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.runs, id)
	})
}

// Await waits until this Worker's work on a job is idle, or patience runs out.
func (w *Worker) Await(ctx context.Context, id string, patience time.Duration) error {
	w.mu.Lock()
	r := w.runs[id]
	w.mu.Unlock()
	if r == nil {
		return nil
	}
	select {
	case <-r.idle:
		return r.err
	case <-time.After(patience):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Adopt takes over the unfinished jobs that nobody is running.
func (w *Worker) Adopt(ctx context.Context) error {
	s, err := w.View()
	if err != nil {
		return err
	}
	orphaned := func(j *state.Job) bool { return !j.Finished() && j.Owner != w.session && !w.store.Present(j.Owner) }
	if len(state.Matching(s.Jobs, orphaned)) > 0 {
		err = w.Update(ctx, func(c *provider.Change) error {
			for _, j := range state.Matching(c.Jobs, orphaned) {
				j.Owner = w.session
			}
			s = c.View
			return nil
		})
	}
	for _, j := range s.Jobs {
		if err == nil && !j.Finished() && j.Owner == w.session {
			w.start(j.ID)
		}
	}
	return err
}

// work carries a job to its end. It calls hung whenever nothing can be done for now.
func (w *Worker) work(id string, hung func()) error {
	return poll.Until(w.life, poll.Schedule{Interval: recheck}, func(*poll.Try) (bool, error) {
		ended, err := w.drain(id)
		if err == nil && !ended {
			hung()
		}
		return ended, err
	})
}

// drain alternates between recording progress, under the lock, and doing what
// the job's tasks ask for, outside it, until the job has ended or hangs.
func (w *Worker) drain(id string) (ended bool, err error) {
	var outcomes map[string]outcome
	for {
		var s *state.State
		err := w.Update(w.life, func(c *provider.Change) error {
			if j := c.Jobs[id]; j != nil && !j.Finished() {
				record(c.State, j, outcomes)
				deployment.Advance(c, j)
			}
			s = c.State
			return nil
		})
		if err != nil || s.Jobs[id] == nil || s.Jobs[id].Finished() {
			return true, err
		}
		outcomes = w.perform(s, s.Jobs[id])
		if len(outcomes) == 0 {
			return false, nil
		}
	}
}

// perform does all of a job's outstanding work, in parallel.
func (w *Worker) perform(s *state.State, j *state.Job) map[string]outcome {
	var (
		mu       sync.Mutex
		outcomes = map[string]outcome{}
		group    errgroup.Group
	)
	group.SetLimit(max(16, 4*runtime.NumCPU()))
	do := func(id string, revision int, action func(context.Context) error) {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(w.life, nodePatience)
			defer cancel()
			err := action(ctx)
			mu.Lock()
			defer mu.Unlock()
			outcomes[id] = outcome{revision, err}
			return nil
		})
	}
	domains := network.Domains(s)
	for _, t := range j.Tasks {
		for _, id := range t.Machines {
			m := s.Machines[id]
			if m == nil {
				m = &state.Machine{ID: id, Power: state.PowerDeleted}
			}
			if m.Status != arm.Creating || m.Owner == "" || !w.Faults.HoldsUp(m, time.Since(m.Changed)) {
				do(id, m.Revision, func(ctx context.Context) error { return w.drive(ctx, m, domains[m.Network]) })
			}
		}
		for id, source := range t.Images {
			do(id, 0, func(ctx context.Context) error { return w.keepImage(ctx, id, source) })
		}
	}
	_ = group.Wait() // errors are in the outcomes
	return outcomes
}

// Finish submits work on machines alone, and waits for its end.
func (w *Worker) Finish(ctx context.Context, edit func(*provider.Change, *state.Task) error) error {
	return w.FinishJob(ctx, func(c *provider.Change, j *state.Job) error {
		t := &state.Task{}
		c.Assign(j, t)
		return edit(c, t)
	})
}

// FinishJob submits a job, and waits for its end.
func (w *Worker) FinishJob(ctx context.Context, edit func(*provider.Change, *state.Job) error) error {
	j, err := w.Submit(ctx, func(c *provider.Change, j *state.Job) error {
		err := edit(c, j)
		deployment.Advance(c, j)
		return err
	})
	if err == nil && !j.Finished() {
		err = poll.Until(ctx, poll.Schedule{Interval: recheck}, func(*poll.Try) (done bool, err error) {
			j, err = w.follow(ctx, j.ID)
			return err == nil && j.Finished(), err
		})
	}
	if err == nil && j.Failure != nil {
		return errors.New(j.Failure.Message)
	}
	return err
}

// follow returns a job as it stands once the work on it is idle.
func (w *Worker) follow(ctx context.Context, id string) (*state.Job, error) {
	w.start(id)
	if err := w.Await(ctx, id, nodePatience); err != nil {
		return nil, err
	}
	s, err := w.View()
	if err != nil {
		return nil, err
	}
	if s.Jobs[id] == nil || w.life.Err() != nil {
		return nil, errClosed
	}
	return s.Jobs[id], nil
}

// Busy reports whether this Worker is working on an operation.
func (w *Worker) Busy() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.runs) > 0
}
