// Package lock lets one command at a time change a cluster. Start with [New].
//
// The lock is a series of numbered records, of which the last counts. Whoever is the
// first to make the next one has it. A command reads the last before it looks at the
// cluster, and makes the next before its first write. So one that changes nothing
// writes nothing, and none acts on what it saw before another's change.
package lock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"azrig/internal/poll"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
)

const (
	// lease is how long a record counts unless it is renewed. Its holder relies on it only for trusted.
	lease      = 90 * time.Second
	trusted    = 60 * time.Second
	renewEvery = 20 * time.Second
	watchEvery = 3 * time.Second
	// patience bounds a renewal and the release.
	patience = 15 * time.Second
	// kept is how many records stay, so that a list which trails cannot lead anybody to a free number.
	kept = 4
)

// errNoGroup says that the group is missing or being deleted, so that nobody can have the lock.
var errNoGroup = errors.New("there is no such group")

// Holder says who is at work.
type Holder struct {
	Operator, Command string
	Since             time.Time
}

func (h Holder) String() string {
	return fmt.Sprintf("%s (azrig %s, since %s)", h.Operator, h.Command, h.Since.UTC().Format("2006-01-02 15:04:05 UTC"))
}

// record is one turn at the lock.
type record struct {
	number int
	Holder
	// process is a random name of the holder's, and beat counts its writes.
	process  string
	beat     int
	released bool
	// age is by Azure's clock.
	age time.Duration
}

// store keeps the records of one cluster.
type store interface {
	// list returns them by number.
	list(context.Context) ([]record, error)
	// create is true for the first caller with a number, and no other.
	create(context.Context, record) (bool, error)
	update(context.Context, record) error
	// remove is only to keep the group's history short.
	remove(ctx context.Context, number int)
	// closing reports whether the group is being deleted, and takes no release.
	closing(context.Context) bool
}

// Lock is one command's claim on one cluster.
type Lock struct {
	// Waiting is told of a holder on another machine, before the wait for a sign of life.
	Waiting func(Holder)
	// Unlocked, if set, lets a command go on that cannot read or write the lock, and is told why.
	Unlocked func(error)

	cluster  string
	store    store
	presence presence
	stop     context.CancelCauseFunc
	renewer  sync.WaitGroup

	mu sync.Mutex // guards the rest
	// own has the number of the last record that was seen or made.
	own  record
	held bool
	// until is by the wall clock, which goes on while a laptop sleeps.
	until     time.Time
	lost      error
	abandoned bool
}

func newLock(cluster string, s store, holder Holder) *Lock {
	process := rand.Text()
	return &Lock{cluster: cluster, store: s, own: record{Holder: holder, process: process}, presence: presenceOf(process)}
}

// During runs work in a context whose writes to Azure take the lock, and which ends
// if that is lost. It returns a *[azure.RefusedError] if another is at work.
func (l *Lock) During(ctx context.Context, work func(context.Context) error) error {
	if err := l.excuse(ctx, l.await(ctx)); err != nil {
		return err
	}
	ctx, l.stop = context.WithCancelCause(ctx)
	l.renewer.Go(func() {
		_ = poll.Until(ctx, poll.Schedule{Interval: renewEvery}, func(try *poll.Try) (bool, error) { // only the context ends it
			if !try.First {
				l.renew(ctx)
			}
			return false, nil
		})
	})
	err := work(api.Guarded(ctx, l.Take))
	l.stop(nil)
	l.renewer.Wait()
	if lost := l.release(ctx); lost != nil {
		return lost
	}
	return err
}

// await ends once nobody has the lock, or its holder proves to be alive.
func (l *Lock) await(ctx context.Context) error {
	var first record
	schedule := poll.Schedule{Interval: watchEvery, Deadline: time.Now().Add(lease)}
	err := poll.Until(ctx, schedule, func(try *poll.Try) (bool, error) {
		all, err := l.store.list(ctx)
		if err != nil || len(all) == 0 {
			return true, err
		}
		last := all[len(all)-1]
		l.own.number = last.number
		here, alive := presenceOf(last.process).probe()
		switch {
		case last.released || last.age > lease || here && !alive || l.store.closing(ctx):
			return true, nil
		case alive || !try.First && (last.process != first.process || last.beat != first.beat):
			return true, api.Refuse("nothing was changed; try again when that has ended", "%s is at work on cluster %s", last.Holder, l.cluster)
		case try.First:
			first = last
			l.Waiting(last.Holder)
		}
		return false, nil
	})
	if errors.Is(err, poll.ErrDeadline) {
		return nil
	}
	return err
}

// Take makes sure of the lock, within [Lock.During].
func (l *Lock) Take(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost != nil || l.abandoned || l.valid() {
		return l.lost
	}
	return l.excuse(ctx, l.refresh(ctx))
}

func (l *Lock) valid() bool { return time.Now().Before(l.until) }

// excuse passes over the failures that leave the lock to nobody.
func (l *Lock) excuse(ctx context.Context, err error) error {
	_, refused := errors.AsType[*azure.RefusedError](err)
	switch {
	case errors.Is(err, errNoGroup):
		return nil
	case err == nil || refused || l.lost != nil || l.Unlocked == nil || ctx.Err() != nil:
		return err
	}
	l.abandoned = true
	l.Unlocked(err)
	return nil
}

func (l *Lock) renew(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if l.held && l.lost == nil {
		_ = l.refresh(ctx) // once the lease has run out, every write tries again and reports it
	}
}

// refresh renews the lease or, without one that is valid, competes for the next number.
func (l *Lock) refresh(ctx context.Context) error {
	ctx = api.Guarded(ctx, nil)
	began := time.Now().Round(0)
	all, err := l.store.list(ctx)
	if err != nil {
		return err
	}
	var last record
	if len(all) > 0 {
		last = all[len(all)-1]
	}
	// A lower number is that of a list which trails, or of a group that was made again.
	if last.number > l.own.number || !l.valid() && last.number != 0 && last.number != l.own.number {
		return l.lose(last.String())
	}
	l.own.beat++
	if l.valid() {
		err = l.store.update(ctx, l.own)
		if err == nil && l.valid() {
			l.until = began.Add(trusted)
		}
		return err
	}
	if err := l.compete(ctx, last.number+1); err != nil {
		return err
	}
	l.until = began.Add(trusted)
	if last.process != l.own.process {
		presenceOf(last.process).withdraw(false) // what a holder that was killed has left
	}
	for _, old := range all[:max(len(all)+1-kept, 0)] {
		l.store.remove(ctx, old.number)
	}
	return nil
}

func (l *Lock) compete(ctx context.Context, number int) error {
	next := l.own
	next.number = number
	l.presence.announce()
	won, err := l.store.create(ctx, next)
	if err != nil {
		return err
	}
	if won {
		l.own = next
		l.held = true
		return nil
	}
	winner := "another operator"
	if all, _ := l.store.list(ctx); len(all) > 0 && all[len(all)-1].process != next.process { // it only supplies the name
		winner = all[len(all)-1].String()
	}
	return l.lose(winner)
}

func (l *Lock) lose(winner string) error {
	l.lost = api.Refuse("nothing was changed in it; try again when that has ended", "%s began to change cluster %s after this command had looked at it", winner, l.cluster)
	if l.held {
		l.lost = fmt.Errorf("%s has taken the lock of cluster %s, which this command had not been able to renew; it has stopped, and can be run again when that has ended", winner, l.cluster)
	}
	l.stop(l.lost)
	return l.lost
}

// release returns why the lock was lost, if it was.
func (l *Lock) release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.held && l.lost == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		l.own.released = true
		err = l.store.update(ctx, l.own)
	}
	// What could not be released lapses, and is free at once for this machine.
	l.presence.withdraw(err != nil && !errors.Is(err, errNoGroup))
	return l.lost
}
