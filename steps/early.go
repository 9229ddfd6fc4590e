package steps

import (
	"context"
	"maps"
	"sync"

	"azrig/internal/list"
)

// Early describes a run that begins while the cluster is still being made. It does
// what it can until its context ends, and leaves the rest to the build's next run,
// which attaches to the steps that are running. Both need the same [Handover].
type Early struct {
	// Await returns when a host may be contacted, or the context has ended.
	Await func(ctx context.Context, host string)
	// Holds is true of a script that must be left to a later run. Local steps,
	// actions and rolls always are, since they cannot be attached to.
	Holds func(step string) bool
	// WithoutLists sends no host list, because they may still change.
	WithoutLists bool
}

func (e *Early) awaitHost(ctx context.Context, host string) error {
	if e == nil {
		return nil
	}
	e.Await(ctx, host)
	return ctx.Err()
}

func (e *Early) lacksLists() bool { return e != nil && e.WithoutLists }

// hold returns at once, unless the stage is left to a later run. A jump host that
// lacks the lists starts nothing, since they cannot be sent to it while a step runs.
func (e *Early) hold(ctx context.Context, s *stage, onJump bool) {
	if e != nil && (s.Script == nil || s.Local || s.MaxParallel > 0 || e.Holds(s.Name) || onJump && e.WithoutLists) {
		<-ctx.Done()
	}
}

// Handover makes one of the runs that share it: none repeats an attempt that
// failed in an earlier one, sends a large file that a host holds, or tells the
// observer what it has been told. The zero value is ready for use.
type Handover struct {
	stock stock

	mu sync.Mutex // guards the rest
	// baselines has that of each host which a run has greeted.
	baselines map[machine]map[string]int
	// told has the number of the run that first told each piece of news.
	told map[news]int
	runs int
	// shown counts the bytes of output that the observer has had of each running attempt.
	shown map[stepOnHost]int
}

type machine struct{ name, id string }

type stepOnHost struct{ step, host string }

// news is a result, or the text of a notice.
type news struct {
	stepOnHost
	machine  string
	attempt  int
	outcome  Outcome
	retrying bool
	text     string
}

// begin returns the observer of the next run.
func (h *Handover) begin(observer Observer) Observer {
	if h == nil {
		return observer
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runs == 0 {
		h.baselines = map[machine]map[string]int{}
		h.told = map[news]int{}
		h.shown = map[stepOnHost]int{}
	}
	h.runs++
	return &relief{Observer: observer, handover: h, repeated: maps.Clone(h.shown)}
}

// Close ends the uploads of early runs, and has hosts drop what they hold for each
// other, in case no ordinary run has followed. The handover may be nil.
func (h *Handover) Close() { h.sharedStock().depot.Close() }

func (h *Handover) sharedStock() *stock {
	if h == nil {
		return &stock{}
	}
	return &h.stock
}

func (h *Handover) baseline(host *Host) (map[string]int, bool) {
	if h == nil {
		return nil, false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	baseline, ok := h.baselines[machine{host.Endpoint.Name, host.Machine}]
	return maps.Clone(baseline), ok
}

func (h *Handover) keep(host *Host, baseline map[string]int) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.baselines[machine{host.Endpoint.Name, host.Machine}] = maps.Clone(baseline)
}

// isFresh notes a piece of news, and is false if an earlier run has told it.
func (h *Handover) isFresh(n news) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.told[n] == 0 {
		h.told[n] = h.runs
	}
	return h.told[n] == h.runs
}

// relief is the observer of a run that may have taken over from another.
type relief struct {
	Observer
	handover *Handover
	// repeated counts the bytes that are to come again, since a log is fetched
	// from its start. The handover's lock guards it.
	repeated map[stepOnHost]int
}

func (r *relief) Result(result Result) {
	at := stepOnHost{result.Step, result.Host}
	if !r.handover.isFresh(news{stepOnHost: at, machine: result.Machine, attempt: result.Attempt, outcome: result.Outcome, retrying: result.Retrying}) {
		return
	}
	r.handover.mu.Lock()
	delete(r.handover.shown, at)
	delete(r.repeated, at)
	r.handover.mu.Unlock()
	r.Observer.Result(result)
}

func (r *relief) Notice(host, text string) {
	if r.handover.isFresh(news{stepOnHost: stepOnHost{host: host}, text: text}) {
		r.Observer.Notice(host, text)
	}
}

func (r *relief) Output(step, host string, text []byte) {
	at := stepOnHost{step, host}
	r.handover.mu.Lock()
	old := min(r.repeated[at], len(text))
	r.repeated[at] -= old
	r.handover.shown[at] += len(text) - old
	r.handover.mu.Unlock()
	if old < len(text) {
		r.Observer.Output(step, host, text[old:])
	}
}

// Begun leaves out of an early run's report the steps that it did not come to.
func (r Report) Begun() Report {
	begun := map[string]bool{}
	for _, result := range r.Results {
		begun[result.Step] = begun[result.Step] || result.Attempt > 0
	}
	r.Results = list.Filter(r.Results, func(result Result) bool { return begun[result.Step] })
	return r
}
