// Package worker keeps the local cloud's state in its file, and has the nodes
// follow it. Start with [Worker.Submit].
//
// A request that writes is checked and recorded under the state's lock, as a
// job. The job's slow part, such as booting, then runs outside the lock, and may
// be repeated: if its process dies, the next request from any process carries it
// on.
package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
	"azrig/resources/rehearsal/internal/store"
)

// Nodes runs machines, as a [node.Pool] does. Every change may be repeated.
type Nodes interface {
	Start(ctx context.Context, s spec.Spec) error
	Running(id string) (bool, error)
	Stop(ctx context.Context, id string) error
	Delete(ctx context.Context, id string) error
	Dial(ctx context.Context, id string, port int) (net.Conn, error)
	Console(id string) (string, error)
	HostKeys(id string) ([]string, error)
	Capture(ctx context.Context, id, image string) error
	DeleteImage(ctx context.Context, image string) error
	EraseFiles(share string) error
	Close() error
}

// Options configure a [Worker].
type Options struct {
	// Home is the folder of the state file.
	Home string
	// Group is the resource group whose network the workstation is on, and
	// whose Spot machines may be evicted.
	Group  string
	Nodes  Nodes
	Faults *fault.Set
	// Schemas, if set, judges every definition that is written.
	Schemas provider.Schemas
	// Rootfs, if set, is the root file system of new machines. Without it they
	// get that of the machines that they join.
	Rootfs string
	// Vacated, if set, is called by Close if the cloud has no machine, image or
	// other user left. Nobody starts using it during the call.
	Vacated func() error
	// OnNotice, if set, is told each remark once, and never concurrently.
	OnNotice func(string)
}

// Worker is one process's access to the state, and runs the jobs that it owns.
// It is safe for concurrent use.
type Worker struct {
	Options
	Kinds *provider.Table

	store *store.Store[state.State]
	// session names this Worker as the owner of jobs.
	session string

	// life ends at Close, which waits for the jobs that are running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	// mu guards presence and runs.
	mu       sync.Mutex
	presence *store.Presence
	runs     map[string]*run

	// firstRequest is done at the first request to Resource Manager.
	firstRequest sync.Once
	// waking lets one goroutine at a time wake machines. It guards awake, the
	// networks that have been seen to.
	waking chan struct{}
	awake  map[string]bool

	noticeMu sync.Mutex
	noticed  map[string]bool
}

// New returns a Worker. It touches nothing until it is used.
func New(o Options, kinds *provider.Table) *Worker {
	life, end := context.WithCancel(context.Background())
	return &Worker{
		Options: o, Kinds: kinds, store: store.New[state.State](o.Home, state.FormatVersion), session: arm.NewGUID(),
		life: life, end: end, runs: map[string]*run{}, waking: make(chan struct{}, 1), awake: map[string]bool{}, noticed: map[string]bool{},
	}
}

// View returns the state as it is now, without waiting for any edit.
func (w *Worker) View() (*provider.View, error) {
	s, err := w.store.View()
	if err != nil {
		return nil, err
	}
	return w.viewOf(s), nil
}

func (w *Worker) viewOf(s *state.State) *provider.View {
	return &provider.View{State: s, Kinds: w.Kinds, Faults: w.Faults, Schemas: w.Schemas}
}

// Console returns what a machine's node has written to its serial console.
func (w *Worker) Console(id string) (string, error) { return w.Nodes.Console(id) }

// Attend counts this Worker as a user of the nodes until Close, as any write does.
func (w *Worker) Attend(ctx context.Context) error {
	return w.Update(ctx, func(*provider.Change) error { return nil })
}

// Reset forgets everything, even a state that cannot be read, and calls purge
// while nobody can start using the cloud. It refuses while another Worker does.
func (w *Worker) Reset(ctx context.Context, purge func() error) error {
	return w.store.Erase(ctx, w.session, purge)
}

// Close leaves unfinished jobs to the next user, and closes the nodes. Machines
// keep running.
func (w *Worker) Close() error {
	w.mu.Lock()
	w.end()
	presence := w.presence
	w.presence = nil
	w.mu.Unlock()
	w.running.Wait()
	for _, f := range w.Faults.Unused() {
		if f.Kind != fault.Policy { // to meet a policy is its effect
			w.Notice(fmt.Sprintf("the fault %s matched nothing, so it had no effect", f))
		}
	}
	if presence == nil {
		return w.Nodes.Close()
	}
	var vacating error
	err := errors.Join(w.Nodes.Close(), presence.Withdraw(), w.store.Update(context.Background(), func(s *state.State) error {
		// Only a job's owner asks how it ended.
		maps.DeleteFunc(s.Jobs, func(_ string, j *state.Job) bool { return j.Finished() && !w.store.Present(j.Owner) })
		if w.store.Sweep() == 0 && s.Vacant() && w.Vacated != nil {
			vacating = w.Vacated()
		}
		return nil
	}))
	return errors.Join(err, vacating)
}

// Notice passes a remark on, unless it was made before.
func (w *Worker) Notice(text string) {
	w.noticeMu.Lock()
	defer w.noticeMu.Unlock()
	if w.OnNotice != nil && !w.noticed[text] {
		w.noticed[text] = true
		w.OnNotice(text)
	}
}

// Update edits the state. An error from edit discards all its changes. Edit may
// be called again, on a fresh state.
func (w *Worker) Update(ctx context.Context, edit func(*provider.Change) error) error {
	c := &provider.Change{Session: w.session, Rootfs: w.Rootfs}
	err := w.store.Update(ctx, func(s *state.State) error {
		s.Prepare()
		c.View = w.viewOf(s)
		c.ErasedShares = nil
		if err := w.announce(); err != nil {
			return err
		}
		return edit(c)
	})
	for _, text := range c.Notices {
		w.Notice(text)
	}
	if err != nil {
		return err
	}
	for _, share := range c.ErasedShares {
		err = errors.Join(err, w.Nodes.EraseFiles(share))
	}
	return err
}

var errClosed = errors.New("the local cloud is closed")

func (w *Worker) announce() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.life.Err() != nil {
		return errClosed
	}
	if w.presence == nil {
		w.presence, err = w.store.Announce(w.session)
	}
	return err
}
