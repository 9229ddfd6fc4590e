package steps

import (
	"context"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/steps/internal/journal"
)

// A step's name and position count for nothing. In JSON even an insertion
// renames steps, since those with one script and tag are told apart by number.
// So on first contact each of a host's records goes to the step that it fits.

// fits reports whether an attempt ran the step as it is now written, values aside.
func (s *stage) fits(attempt *journal.Attempt) bool {
	return s.HasHash(attempt.Hash, attempt.StartedAs())
}

// assignRecords gives each step the record of its name if that fits, or else any
// other that does, or else that of its name after all. A record that an earlier
// build found no step for is taken only by its name, or by a once step: other
// steps have run since, and may have undone its work.
func assignRecords(stages []*stage, j *journal.Journal) map[*journal.Record]*stage {
	owners := map[*journal.Record]*stage{}
	assign := func(find func(*stage) *journal.Record) {
		stages = slices.DeleteFunc(slices.Clone(stages), func(s *stage) bool {
			record := find(s)
			if record == nil || owners[record] != nil {
				return false
			}
			owners[record] = s
			return true
		})
	}
	assign(func(s *stage) *journal.Record {
		if own := j.Record(s.Name); own != nil && s.fits(own.Last()) {
			return own
		}
		return nil
	})
	assign(func(s *stage) *journal.Record {
		record, _ := list.Find(j.Records(), func(record *journal.Record) bool {
			return owners[record] == nil && (!record.Removed || s.Once) && s.fits(record.Last())
		})
		return record
	})
	assign(func(s *stage) *journal.Record { return j.Record(s.Name) })
	return owners
}

// amendments returns what brings a journal in line with [assignRecords].
func amendments(j *journal.Journal, owners map[*journal.Record]*stage) []journal.Amendment {
	var all []journal.Amendment
	for _, record := range j.Records() {
		s := owners[record]
		last := record.Last()
		if s == nil {
			if !record.Removed && !last.Check {
				all = append(all, record.Removal())
			}
			continue
		}
		hash := last.Hash
		if s.fits(last) {
			hash = s.Hash
		}
		if j.Record(s.Name) != record || record.Removed || hash != last.Hash {
			all = append(all, record.Renaming(s.Name, hash))
		}
	}
	return all
}

// supposeRenames follows renames without telling the host.
func (h *history) supposeRenames() {
	j := h.node.Journal
	j.Suppose(amendments(j, assignRecords(h.scripts(), j))...)
	h.markBaseline()
}

// recordRenames follows renames in the host's journal, and in the ledger, which
// may have the only copy of a log.
func (h *hostRun) recordRenames(ctx context.Context) error {
	j := h.session.Node.Journal
	owners := assignRecords(h.history.scripts(), j)
	carried := map[*stage]Result{}
	for record, s := range owners {
		if known, ok := h.history.rememberedOf(record.Last()); ok && record.Last().Step != s.Name {
			carried[s] = known
		}
	}
	changes := amendments(j, owners)
	if err := h.session.Runner.Amend(ctx, changes...); err != nil || len(changes) == 0 {
		return err
	}
	for s, known := range carried {
		if last := j.Last(s.Name); last != nil {
			known.Index = s.Index
			known.Step = s.Name
			known.Attempt = last.Number
			h.run.out.record(known)
		}
	}
	h.history.markBaseline()
	return nil
}

// marked returns the stages that azhpc has run on the host. Its markers count
// only until the host has a journal, which knows better, and not if they are
// those of another host's steps.
func (h *history) marked(all []*stage) []*stage {
	if len(h.node.Journal.Records()) > 0 {
		return nil
	}
	markers := slices.DeleteFunc(slices.Clone(h.node.Markers), func(marker string) bool {
		return slices.ContainsFunc(all, func(s *stage) bool { return s.Marker == marker && !slices.Contains(h.stages, s) })
	})
	return markedStages(h.scripts(), markers)
}

// markedStages allows for steps that were put before others: where a script has
// as many markers as steps, their numbers need not agree.
func markedStages(stages []*stage, markers []string) []*stage {
	script := func(marker string) string {
		_, name, _ := strings.Cut(marker, "-")
		return name
	}
	surplus := map[string]int{}
	for _, marker := range list.SortedSet(markers) {
		surplus[script(marker)]++
	}
	for _, s := range stages {
		surplus[script(s.Marker)]--
	}
	return list.Filter(stages, func(s *stage) bool {
		return s.Marker != "" && (surplus[script(s.Marker)] == 0 || slices.Contains(markers, s.Marker))
	})
}

// adoptMarkers records as passed the steps that azhpc ran here.
func (h *hostRun) adoptMarkers(ctx context.Context) error {
	hashes := map[string]string{}
	for _, s := range h.history.marked(h.run.stages) {
		hashes[s.Name] = s.Hash
	}
	if len(hashes) == 0 {
		return nil
	}
	err := h.session.Runner.Adopt(ctx, hashes)
	h.history.markBaseline()
	return err
}
