package journal

import (
	"cmp"
	"net/url"
	"slices"

	"azrig/internal/list"
)

// Fault is what a health check outside any step found wrong with the machine.
type Fault struct {
	// Kind names the test. A later record of the same kind takes its place.
	Kind, Text string
	// before is how many attempts came before it.
	before int
}

// FaultRecord returns the line that records a fault, or with no text its end.
func FaultRecord(kind, text string) Amendment {
	return Amendment{"fault", kind, cmp.Or(url.QueryEscape(text), "-")}
}

// Fault returns the one of a kind that still stands. It has no Text if none does.
func (j *Journal) Fault(kind string) Fault {
	fault, _ := list.Find(j.Faults, func(f Fault) bool { return f.Kind == kind })
	return fault
}

func (j *Journal) setFault(kind, escaped string) {
	j.Faults = slices.DeleteFunc(j.Faults, func(f Fault) bool { return f.Kind == kind })
	if text, _ := url.QueryUnescape(optional(escaped)); text != "" {
		j.Faults = append(j.Faults, Fault{Kind: kind, Text: text, before: len(j.attempts)})
	}
}

// Follows reports whether an attempt started after a fault was found.
func (j *Journal) Follows(attempt *Attempt, fault Fault) bool {
	return slices.Index(j.attempts, attempt) >= fault.before
}

// FaultSince reports whether a fault that still stands was found after an attempt started.
func (j *Journal) FaultSince(attempt *Attempt) bool {
	return slices.ContainsFunc(j.Faults, func(f Fault) bool { return !j.Follows(attempt, f) })
}
