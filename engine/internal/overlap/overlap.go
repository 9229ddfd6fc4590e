// Package overlap runs steps while the deployment is still under way. Start with
// [Overlap.During].
//
// What it does is only a head start. Its passes end with the deployment, and the
// build's ordinary pass then attaches to what is running and judges all the rest.
package overlap

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/internal/poll"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

const (
	// tick is how soon news of the deployment is acted on.
	tick = 250 * time.Millisecond
	// Without news, Azure is asked for its hosts at pauses that grow between these two.
	firstPause   = time.Second
	longestPause = 15 * time.Second
)

// Suits reports whether a config's steps can start before its deployment has ended.
// Images and pools have work of their own to do in between.
func Suits(cfg *config.Config) bool {
	isPool := func(m resources.Machine) bool { return hosts.TraitsOf(m).Managed }
	return len(cfg.Steps) > 0 && len(declared.Captures(cfg)) == 0 && !slices.ContainsFunc(cfg.Cluster.Machines, isPool)
}

// Overlap is the early passes of one build.
type Overlap struct {
	Config *config.Config
	// Before has the ids of the machines that existed when the build began.
	Before map[string]bool
	// MayChange names the scale sets whose hosts a search for capacity may still delete.
	MayChange []string
	// List asks Azure what exists.
	List func(context.Context) (hosts.Snapshot, error)
	// Pass runs steps on the snapshot's hosts, until its context ends. No two run at once.
	Pass func(context.Context, hosts.Snapshot, *steps.Early)

	pending atomic.Pointer[azure.Pending]
	// current is nil while no pass is running.
	current *pass
}

// Tell takes in what the deployment has yet to write. Any goroutine may call it.
func (o *Overlap) Tell(pending azure.Pending) { o.pending.Store(&pending) }

// During runs passes for as long as deploy runs, and returns its error.
func (o *Overlap) During(ctx context.Context, deploy func(context.Context) error) error {
	early, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { o.follow(early) })
	defer follower.Wait()
	defer stop()
	return deploy(ctx)
}

// follow asks Azure nothing unless machines are all that the deployment is waiting for.
func (o *Overlap) follow(ctx context.Context) {
	defer o.endPass()
	var last *azure.Pending
	var next time.Time
	pause := firstPause
	_ = poll.Until(ctx, poll.Schedule{Interval: tick}, func(*poll.Try) (bool, error) { // only the context ends it
		pending := o.pending.Load()
		if pending == nil || pending.Others || len(pending.Machines) == 0 || pending == last && time.Now().Before(next) {
			return false, nil
		}
		// An answer that is missed costs only time.
		if found, err := o.List(ctx); err == nil && ctx.Err() == nil {
			o.advance(ctx, o.view(found, *pending))
		}
		last = pending
		next = time.Now().Add(pause)
		pause = min(pause*3/2, longestPause)
		return false, nil
	})
}

// advance lets more hosts begin. If the cluster's hosts have changed, that takes another pass.
func (o *Overlap) advance(ctx context.Context, v view) {
	if o.current != nil && o.current.roster != v.roster() {
		o.endPass()
	}
	if o.current == nil && len(v.ready) > 0 {
		o.current = o.startPass(ctx, v)
	}
	for _, name := range v.ready {
		o.current.admit[name]()
	}
}

// pass is an early pass that is running.
type pass struct {
	roster string
	// admit has what lets each host begin.
	admit map[string]func()
	stop  func()
	done  sync.WaitGroup
}

func (o *Overlap) startPass(ctx context.Context, v view) *pass {
	ctx, stop := context.WithCancel(ctx)
	p := &pass{roster: v.roster(), admit: map[string]func(){}, stop: stop}
	admitted := map[string]<-chan struct{}{}
	for _, h := range v.cluster.Hosts {
		waiting, admit := context.WithCancel(ctx)
		admitted[h.Name] = waiting.Done()
		p.admit[h.Name] = admit
	}
	held := o.heldSteps(v)
	early := &steps.Early{
		Await:        func(_ context.Context, host string) { <-admitted[host] },
		Holds:        func(step string) bool { return held[step] },
		WithoutLists: len(v.unsettled) > 0,
	}
	p.done.Go(func() { o.Pass(ctx, v.snapshot, early) })
	return p
}

func (o *Overlap) endPass() {
	if o.current != nil {
		o.current.stop()
		o.current.done.Wait()
		o.current = nil
	}
}
