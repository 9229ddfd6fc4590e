package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
)

// Report collects findings. They become diagnostics only at the end, when it
// is known which parts of the sources are secret.
type Report struct {
	Findings []Finding
	seen     map[Finding]bool
	// Lenient turns errors into warnings, for parts of a config that nothing uses.
	Lenient bool
	Errors  int
}

// Finding is a [config.Diagnostic] whose line has not been masked yet.
type Finding struct {
	At              Span
	Severity        config.Severity
	Summary, Detail string
}

// Errorf adds an error, or a warning if the report is lenient.
func (r *Report) Errorf(at Span, summary, detail string, args ...any) {
	if r.Lenient {
		r.Warnf(at, summary, detail, args...)
		return
	}
	r.Errors++
	r.add(Finding{at, config.Error, summary, fmt.Sprintf(detail, args...)})
}

// Warnf adds a warning.
func (r *Report) Warnf(at Span, summary, detail string, args ...any) {
	r.add(Finding{at, config.Warning, summary, fmt.Sprintf(detail, args...)})
}

func (r *Report) add(f Finding) {
	if r.seen[f] {
		return
	}
	if r.seen == nil {
		r.seen = map[Finding]bool{}
	}
	r.seen[f] = true
	r.Findings = append(r.Findings, f)
}

// Diagnostics returns the findings in order. If there are too many to read,
// errors are kept before warnings.
func (r *Report) Diagnostics() config.Diagnostics {
	kept := slices.Clone(r.Findings)
	if len(kept) > limits.Diagnostics {
		slices.SortStableFunc(kept, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
		kept = kept[:limits.Diagnostics]
	}
	slices.SortStableFunc(kept, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.At.File.Name, b.At.File.Name), cmp.Compare(a.At.Start, b.At.Start))
	})
	var all config.Diagnostics
	for _, f := range kept {
		all = append(all, config.Diagnostic{Severity: f.Severity, Summary: f.Summary, Detail: f.Detail, Range: f.At.Locate()})
	}
	if more := len(r.Findings) - len(kept); more > 0 {
		detail := fmt.Sprintf("%d more are not shown. Fix these first.", more)
		all = append(all, config.Diagnostic{Severity: config.Warning, Summary: "Too many diagnostics", Detail: detail, Range: config.Range{File: all[0].Range.File}})
	}
	return all
}

// Err returns the findings as an error, or nil if none is one.
func (r *Report) Err() error {
	if r.Errors == 0 {
		return nil
	}
	return r.Diagnostics()
}

// Keys finds the keys that an object has twice.
type Keys map[string]Span

// Add takes a key, or reports where it was first set.
func (k Keys) Add(log *Report, key Field) (isNew bool) {
	if first, repeated := k[key.Text]; repeated {
		log.Errorf(key.At, "Duplicate key", "%q is already set on %s. Remove one of them.", key.Text, first.SeenFrom(key.At))
		return false
	}
	k[key.Text] = key.At
	return true
}

// CanEnter reports a reference that closes a cycle, or ends too long a chain.
func (r *Report) CanEnter(chain []string, name string, at Span) bool {
	if i := slices.Index(chain, name); i >= 0 {
		r.Errorf(at, "Reference cycle", "%s -> %s. Give one of them a value of its own.", strings.Join(chain[i:], " -> "), name)
		return false
	}
	if len(chain) >= limits.Chain {
		r.Errorf(at, "Nested too deeply", "A value may be reached through %d references. Shorten the chain.", limits.Chain)
		return false
	}
	return true
}
