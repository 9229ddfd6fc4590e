package config

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a [Diagnostic] stops the config from being used.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Range is a stretch of one line. Lines and columns count from 1, columns in
// characters, and EndColumn is the first one past the stretch. Line is 0 for
// what concerns the file as a whole, or the command line.
type Range struct {
	File      string
	Line      int
	Column    int
	EndColumn int
	// Source is the line's text, with an asterisk for each character of a secret.
	Source string
}

// String returns file:line:column, or only the file if there is no line.
func (r Range) String() string {
	if r.Line == 0 {
		return r.File
	}
	return fmt.Sprintf("%s:%d:%d", r.File, r.Line, r.Column)
}

// Diagnostic is one mistake in a config.
type Diagnostic struct {
	Severity Severity
	// Summary is a fixed phrase. Detail gives the cause and the remedy.
	Summary string
	Detail  string
	Range   Range
}

// Diagnostics are ordered by file and position.
type Diagnostics []Diagnostic //nolint:errname // Warnings alone are no error.

// HasErrors reports whether any diagnostic is more than a warning.
func (d Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(d, func(one Diagnostic) bool { return one.Severity == Error })
}

// Error returns one line for each diagnostic.
func (d Diagnostics) Error() string {
	lines := make([]string, len(d))
	for i, one := range d {
		lines[i] = fmt.Sprintf("%s: %s: %s: %s", one.Range, one.Severity, one.Summary, one.Detail)
	}
	return strings.Join(lines, "\n")
}
