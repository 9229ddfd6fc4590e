package worker

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// fakeNodes takes a second to boot a node, and can do nothing else.
type fakeNodes struct {
	Nodes
	started []string
	failure error
}

func (f *fakeNodes) Start(_ context.Context, spec spec.Spec) error {
	time.Sleep(time.Second)
	f.started = append(f.started, spec.ID)
	return f.failure
}

func (*fakeNodes) Close() error { return nil }

func newWorker(t *testing.T, home string, nodes Nodes, faults ...fault.Fault) *Worker {
	w := New(Options{Home: home, Nodes: nodes, Faults: fault.NewSet(faults)}, provider.NewTable())
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bootHead(c *provider.Change, task *state.Task) error {
	c.Boot(task, &state.Machine{ID: "id", Name: "head", Owner: "/vm/head"}, arm.Creating)
	return nil
}

func statusOfHead(t *testing.T, w *Worker) string {
	s, err := w.View()
	must(t, err)
	return s.Machines["id"].Status
}

func TestAJobIsAdoptedOnlyOnceItsOwnerHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		nodes := &fakeNodes{}
		first := newWorker(t, home, nodes, fault.Fault{Kind: fault.Hang})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := first.Finish(ctx, bootHead); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a job that hangs ended with %v", err)
		}
		second := newWorker(t, home, nodes)
		must(t, second.Adopt(t.Context()))
		if second.Busy() {
			t.Error("a job was taken from an owner that lives")
		}
		must(t, first.Close())
		must(t, second.Adopt(t.Context()))
		time.Sleep(2 * time.Second)
		if status := statusOfHead(t, second); status != arm.Succeeded || second.Busy() || !slices.Equal(nodes.started, []string{"id"}) {
			t.Errorf("the machine is %s, after the boots %v", status, nodes.started)
		}
	})
}

func TestABootThatFailsFailsItsJobAndItsMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorker(t, t.TempDir(), &fakeNodes{failure: errors.New("no room")})
		err := w.Finish(t.Context(), bootHead)
		if err == nil || err.Error() != "The local cloud could not run head: no room" || statusOfHead(t, w) != arm.Failed {
			t.Errorf("got %v, and the machine is %s", err, statusOfHead(t, w))
		}
	})
}
