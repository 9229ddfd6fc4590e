package lock

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"azrig/internal/poll"
	"azrig/resources/azure"
)

// shelf is Azure.
type shelf struct {
	mu      sync.Mutex
	records map[int]record
	written map[int]time.Time
}

// line is one operator's way to it.
type line struct {
	*shelf
	cut error
	// stale, if set, is what lists show.
	stale []record
}

func newShelf(t *testing.T) *shelf {
	t.Setenv("TMPDIR", t.TempDir())
	return &shelf{records: map[int]record{}, written: map[int]time.Time{}}
}

func (l *line) list(context.Context) (all []record, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut != nil || l.stale != nil {
		return l.stale, l.cut
	}
	for _, number := range slices.Sorted(maps.Keys(l.records)) {
		r := l.records[number]
		r.age = time.Since(l.written[number])
		all = append(all, r)
	}
	return all, nil
}

func (l *line) create(_ context.Context, r record) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut != nil {
		return false, l.cut
	}
	_, taken := l.records[r.number]
	l.records[r.number] = r
	l.written[r.number] = time.Now()
	return !taken, nil
}

func (l *line) update(ctx context.Context, r record) error {
	_, err := l.create(ctx, r)
	return err
}

func (l *line) remove(_ context.Context, number int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.records, number)
}

func (*line) closing(context.Context) bool { return false }

func (l *line) setCut(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = err
}

// elsewhere returns the lock of an operator on a machine of their own.
func (s *shelf) elsewhere(name string) (*Lock, *line) {
	way := &line{shelf: s}
	l := newLock("lab", way, Holder{Operator: name, Command: "build", Since: time.Now()})
	l.Waiting = func(Holder) {}
	l.presence = presenceOf("unseen-" + name)
	return l, way
}

// change takes the lock, and keeps it for a while.
func change(t *testing.T, l *Lock, takes time.Duration) error {
	return l.During(t.Context(), func(ctx context.Context) error {
		if err := l.Take(ctx); err != nil {
			return err
		}
		return poll.Sleep(ctx, takes)
	})
}

func begin(t *testing.T, l *Lock, takes time.Duration) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- change(t, l, takes) }()
	synctest.Wait()
	return ended
}

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

var errCut = errors.New("no route")

func TestTheSecondIsToldWhoIsAtWork(t *testing.T) {
	s := newShelf(t)
	synctest.Test(t, func(t *testing.T) {
		ada, _ := s.elsewhere("ada")
		ended := begin(t, ada, time.Hour)
		time.Sleep(30 * time.Minute)
		bob, _ := s.elsewhere("bob")
		err := change(t, bob, 0)
		expect(t, err, "ada (azrig build, since 2000-01-01 00:00:00 UTC) is at work on cluster lab")
		if _, refused := errors.AsType[*azure.RefusedError](err); !refused {
			t.Errorf("%T is no refusal", err)
		}
		expect(t, <-ended, "")
		for range 2 * kept {
			bob, _ = s.elsewhere("bob")
			expect(t, change(t, bob, 0), "")
		}
		if len(s.records) != kept {
			t.Errorf("%d records are left", len(s.records))
		}
	})
}

func TestAHolderThatIsCutOffLosesTheLockAndStops(t *testing.T) {
	s := newShelf(t)
	synctest.Test(t, func(t *testing.T) {
		ada, way := s.elsewhere("ada")
		ended := begin(t, ada, 24*time.Hour)
		way.setCut(errCut)
		time.Sleep(trusted + time.Second)
		expect(t, ada.Take(t.Context()), "no route")
		bob, _ := s.elsewhere("bob")
		expect(t, change(t, bob, 0), "")
		if waited := time.Since(ada.own.Since); waited < lease || waited > lease+watchEvery {
			t.Errorf("it was free after %s", waited)
		}
		way.setCut(nil)
		expect(t, <-ended, "bob (azrig build, since 2000-01-01 00:01:01 UTC) has taken the lock")
	})
}

func TestAHolderOutlastsAnOutageIfNobodyElseComes(t *testing.T) {
	s := newShelf(t)
	synctest.Test(t, func(t *testing.T) {
		ada, way := s.elsewhere("ada")
		ended := begin(t, ada, time.Hour)
		way.setCut(errCut)
		time.Sleep(10 * time.Minute)
		way.setCut(nil)
		time.Sleep(time.Minute)
		bob, _ := s.elsewhere("bob")
		expect(t, change(t, bob, 0), "ada (")
		expect(t, <-ended, "")
	})
}

func TestNobodyActsOnWhatTheySawBeforeAnothersChange(t *testing.T) {
	s := newShelf(t)
	ada, _ := s.elsewhere("ada")
	err := ada.During(t.Context(), func(ctx context.Context) error {
		if len(s.records) > 0 {
			t.Error("looking has written a record")
		}
		bob, _ := s.elsewhere("bob")
		expect(t, change(t, bob, 0), "")
		return ada.Take(ctx)
	})
	expect(t, err, "began to change cluster lab after this command had looked at it")
}

func TestAListThatTrailsLetsNoSecondIn(t *testing.T) {
	s := newShelf(t)
	synctest.Test(t, func(t *testing.T) {
		ada, _ := s.elsewhere("ada")
		ended := begin(t, ada, time.Hour)
		bob, way := s.elsewhere("bob")
		way.stale = []record{}
		expect(t, change(t, bob, 0), "another operator began to change")
		eve, _ := s.elsewhere("eve")
		expect(t, change(t, eve, 0), "ada (")
		expect(t, <-ended, "")
	})
}

func TestTheSameMachineNeedNotWait(t *testing.T) {
	s := newShelf(t)
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		first := newLock("lab", &line{shelf: s}, Holder{Operator: "ada"})
		expect(t, first.Take(t.Context()), "")
		expect(t, change(t, newLock("lab", &line{shelf: s}, Holder{}), 0), "is at work")
		first.presence.withdraw(true) // as when it is killed
		expect(t, change(t, newLock("lab", &line{shelf: s}, Holder{}), 0), "")
		if waited := time.Since(began); waited > 0 {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestEndingChargesNeedsNoLockThatAzureWillNotKeep(t *testing.T) {
	ada, way := newShelf(t).elsewhere("ada")
	way.cut = errCut
	expect(t, change(t, ada, 0), "no route")
	var told []error
	ada.Unlocked = func(err error) { told = append(told, err) }
	expect(t, change(t, ada, 0), "")
	if len(told) != 1 {
		t.Errorf("was told %v", told)
	}
}
