package steps

import (
	"context"
	"maps"
	"slices"
	"sync"

	"azrig/internal/list"
	"azrig/steps/internal/journal"
	"azrig/steps/internal/runner"
)

// A host keeps its number within a tag, PSSH_NODENUM, for life: scripts choose a
// leader or a storage index by it. The number is in the host's journal, and a
// host that has none takes the lowest that no other host of the tag holds.
// A host that is stopped or does not answer may hold one too.
//
// The nodes of a Slurm partition are made a few at a time, by runs that know
// nothing of each other or of the tag's other hosts. So a build reserves a number
// for each node that there may be, in the journal of the host that keeps the key.

// firstContact is what the first try to reach a host showed of its numbers.
type firstContact struct {
	once sync.Once
	// done is closed once the rest is set.
	done     chan struct{}
	answered bool
	numbers  map[string]int
	reserved map[string]map[string]int
}

// note must be called by the host's own goroutine. Only the first call counts.
func (f *firstContact) note(node runner.Node) {
	f.once.Do(func() {
		if node.Journal != nil {
			f.answered = true
			f.numbers = maps.Clone(node.Journal.Numbers)
			f.reserved = map[string]map[string]int{}
			for tag, numbers := range node.Journal.Reserved {
				f.reserved[tag] = maps.Clone(numbers)
			}
		}
		close(f.done)
	})
}

// holding is what is known of one host's number within a tag.
type holding struct {
	host string
	// number is nil if it has none or, if it is silent, none that is known.
	number *int
	silent bool
}

// holding makes no host wait for another that is still booting.
func (h *hostRun) holding(ctx context.Context, tag string) holding {
	held := holding{host: h.name}
	if _, begun := h.run.Handover.baseline(&h.Host); h.New && !begun || h.Sealed != "" {
		return held
	}
	numbers, answered := h.askNumbers(ctx)
	if number, ok := numbers[tag]; ok {
		held.number = &number
	}
	if answered {
		return held
	}
	held.silent = true
	for _, s := range h.history.stages {
		if known, _ := h.history.remembered(s); s.Tag == tag && known.Number != nil && h.history.produced(s, known) {
			held.number = known.Number
		}
	}
	return held
}

func (h *hostRun) askNumbers(ctx context.Context) (numbers map[string]int, answered bool) {
	if h.Down != nil {
		return nil, false
	}
	if !h.contacted() {
		h = newHostRun(h.run, h.Host)
		defer h.close()
		_ = h.session.Login(ctx) // firstContact shows whether it answered
	}
	<-h.firstContact.done
	return h.firstContact.numbers, h.firstContact.answered
}

// numbering is that of one tag. Both its parts are worked out when first needed.
type numbering struct {
	tag     string
	reserve []string
	// reserved returns the reservations that earlier runs made.
	reserved func() map[string]int
	// all returns the number of each host, and of each that is to be reserved one.
	all func() map[string]int
}

// numberStages lets the stages of a tag share one numbering.
func (r *run) numberStages(ctx context.Context, hosts map[string]*hostRun) {
	byTag := map[string]*numbering{}
	for _, s := range r.stages {
		if s.Script == nil || s.Local || s.Skip != "" || len(s.Hosts)+len(s.Reserve) == 0 {
			continue
		}
		if byTag[s.Tag] == nil {
			n := &numbering{tag: s.Tag, reserve: s.Reserve}
			n.reserved = onceValue(func() map[string]int { return reservedOn(hosts[r.KeyKeeper], s) })
			n.all = onceValue(func() map[string]int { return numberHosts(ctx, s, hosts, n.reserved()) })
			byTag[s.Tag] = n
			r.numberings = append(r.numberings, n)
		}
		s.numbering = byTag[s.Tag]
	}
}

// reservedOn waits for the keeper only if the tag has nodes that are made on demand.
func reservedOn(keeper *hostRun, s *stage) map[string]int {
	if keeper == nil || len(s.Reserve)+len(s.Numbers) == 0 {
		return nil
	}
	<-keeper.firstContact.done
	return keeper.firstContact.reserved[s.Tag]
}

func numberHosts(ctx context.Context, s *stage, hosts map[string]*hostRun, reserved map[string]int) map[string]int {
	held := list.MapAtOnce(s.Hosts, func(name string) holding { return hosts[name].holding(ctx, s.Tag) })
	mayBeGrown := slices.ContainsFunc(s.Hosts, func(name string) bool { return hosts[name].New || hosts[name].Down != nil })
	for name, number := range reserved {
		held = append(held, holding{host: name, number: &number})
	}
	for _, name := range s.Reserve {
		if _, made := reserved[name]; !made {
			held = append(held, holding{host: name})
		}
	}
	return freeNumbers(held, mayBeGrown)
}

// reserveNumbers comes before the keeper's steps, one of which may let Slurm make nodes.
func (h *hostRun) reserveNumbers(ctx context.Context) error {
	var lines []journal.Amendment
	for _, n := range h.run.numberings {
		for _, name := range n.reserve {
			if _, made := h.session.Node.Journal.Reserved[n.tag][name]; !made {
				lines = append(lines, journal.Reservation(n.tag, n.all()[name], name))
			}
		}
	}
	return h.session.Runner.Amend(ctx, lines...)
}

// freeNumbers gives every host its number, or a free one. The lowest free ones
// are left to silent hosts, which were there first and so most likely hold them.
// Only where nothing suggests an earlier numbering do all go in order.
func freeNumbers(held []holding, mayBeGrown bool) map[string]int {
	given := map[string]int{}
	taken := map[int]bool{}
	var first, rest []string
	for _, h := range held {
		if h.number != nil {
			given[h.host] = *h.number
			taken[*h.number] = true
		}
	}
	for _, h := range held {
		switch {
		case h.number != nil:
		case h.silent && (mayBeGrown || len(taken) > 0):
			first = append(first, h.host)
		default:
			rest = append(rest, h.host)
		}
	}
	next := 0
	for _, host := range append(first, rest...) {
		for taken[next] {
			next++
		}
		given[host] = next
		next++
	}
	return given
}

func (h *history) number(s *stage) int {
	if n, ok := h.node.Journal.Numbers[s.Tag]; ok {
		return n
	}
	if n, ok := s.numbering.reserved()[h.name]; ok {
		return n
	}
	if n, ok := s.Numbers[h.name]; ok {
		return n
	}
	return s.numbering.all()[h.name]
}
