package steps

import (
	"context"
	"slices"

	"azrig/internal/list"
	"azrig/steps/internal/journal"
)

// Superseded names the scripts because of which a host is no longer what a fresh
// run of the graph would make: those that passed there and have since been
// edited, that ran there at all and have been removed, or that passed before one
// which now comes first. It only reads. A host that it could not ask has no entry.
func Superseded(ctx context.Context, graph *Graph, options Options) (map[string][]string, error) {
	r, err := newRun(ctx, graph, options)
	if err != nil {
		return nil, err
	}
	found := askHosts(r, func(h *hostRun) []string { return h.superseded(ctx) })
	byHost := map[string][]string{}
	for i, h := range r.hosts {
		if h.history.seen() {
			byHost[h.name] = found[i]
		}
	}
	return byHost, ctx.Err()
}

func (h *hostRun) superseded(ctx context.Context) []string {
	if h.Sealed != "" || h.New || !h.selected() {
		return nil
	}
	if err := h.session.Connect(ctx); err != nil {
		return nil
	}
	h.history.supposeRenames()
	return supersededIn(h.session.Node.Journal, h.history.scripts(), func(s *stage, attempt *journal.Attempt) bool {
		return !s.fits(attempt) || attempt.Hash == s.Hash && h.history.present(s, attempt).changed()
	})
}

// supersededIn takes a journal whose records have their present names.
func supersededIn(j *journal.Journal, stages []*stage, differs func(*stage, *journal.Attempt) bool) []string {
	stages = list.Filter(stages, func(s *stage) bool { return s.Judge == nil })
	names := removedFrom(j, stages)
	done := 0 // how many of the stages, from the first, have passed in order
	seen := map[*journal.Record]bool{}
	for _, attempt := range j.Passes() {
		record := attempt.Record()
		place := slices.IndexFunc(stages, func(s *stage) bool { return j.Record(s.Name) == record })
		if place < 0 {
			continue
		}
		inOrder := seen[record] || place == done || attempt.Adopted()
		if !inOrder || differs(stages[place], attempt) {
			names = append(names, attempt.Step)
		}
		seen[record] = true
		for done < len(stages) && seen[j.Record(stages[done].Name)] {
			done++
		}
	}
	return list.SortedSet(names)
}

// removedFrom names the scripts that have run and are no step any more. One that
// failed counts too, since nothing will finish or undo what it began.
func removedFrom(j *journal.Journal, stages []*stage) []string {
	var names []string
	for _, record := range j.Records() {
		kept := slices.ContainsFunc(stages, func(s *stage) bool { return j.Record(s.Name) == record })
		ranScript := slices.ContainsFunc(record.Attempts, func(a *journal.Attempt) bool { return !a.Check })
		if ranScript && !kept {
			names = append(names, record.Last().Step)
		}
	}
	return names
}
