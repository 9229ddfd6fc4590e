package journal

import (
	"time"

	"azrig/internal/list"
)

// Record is all the attempts of one step, under whichever names it has had.
type Record struct {
	// Attempts is never empty, and has the oldest first.
	Attempts []*Attempt
	// Removed says that a build has found no step for it.
	Removed bool
}

// Last returns the latest attempt.
func (r *Record) Last() *Attempt { return r.Attempts[len(r.Attempts)-1] }

// Records returns every step's record, in the order in which they first ran.
func (j *Journal) Records() []*Record { return j.records }

// Record returns the record that goes by a name, or nil.
func (j *Journal) Record(step string) *Record { return j.byStep[step] }

// Record returns the record that the attempt is part of.
func (a *Attempt) Record() *Record { return a.record }

// Adopted reports whether the attempt stands for a marker of azhpc.
func (a *Attempt) Adopted() bool { return a.Boot == "-" }

// Passes returns the attempts of scripts that passed, oldest first.
func (j *Journal) Passes() []*Attempt {
	return list.Filter(j.attempts, func(a *Attempt) bool { return !a.Check && a.Succeeded() })
}

// file adds a new attempt to its step's record.
func (j *Journal) file(attempt *Attempt) {
	record := j.byStep[attempt.Step]
	if record == nil {
		record = &Record{}
		j.records = append(j.records, record)
		j.byStep[attempt.Step] = record
	}
	record.Attempts = append(record.Attempts, attempt)
	record.Removed = false
	attempt.record = record
	j.highest[attempt.Step] = max(j.highest[attempt.Step], attempt.Number)
}

// rename gives an attempt's record a name, which any other record thereby loses,
// and the attempt's version of the step a hash. Doing so again changes nothing.
func (j *Journal) rename(attempt *Attempt, name, hash string) {
	record := attempt.record
	record.Removed = false
	if j.byStep[name] != record {
		if j.byStep[attempt.Step] == record {
			delete(j.byStep, attempt.Step)
		}
		j.byStep[name] = record
		// Workstations know their logs by name and number, which must not now mean another attempt.
		last := record.Last()
		last.Number = max(last.Number, j.highest[name]+1)
		j.highest[name] = last.Number
	}
	former := attempt.Hash
	for _, other := range record.Attempts {
		other.Step = name
		if other.Hash == former {
			other.Hash = hash
		}
	}
}

// Amendment is a line for the journal that two builds may both add, so it needs no lock.
type Amendment []string

// Renaming says that the record is that of the named step, and that its last
// attempt ran the version with this hash.
func (r *Record) Renaming(step, hash string) Amendment { return r.Last().Words("name", step, hash) }

// Removal says that the record's step has left the config.
func (r *Record) Removal() Amendment { return r.Last().Words("removed", "-") }

// Digesting gives a digest to an attempt that has none.
func (a *Attempt) Digesting(digest string) Amendment { return a.Words("digest", digest) }

// Suppose takes in amendments that the node is not told of.
func (j *Journal) Suppose(amendments ...Amendment) {
	for _, amendment := range amendments {
		j.amend(amendment[0], amendment[1:], time.Time{})
	}
}
