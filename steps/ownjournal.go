package steps

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"azrig/steps/internal/journal"
)

// OwnJournal is the journal of this very host, for a program that runs there between builds.
type OwnJournal struct {
	path    string
	journal *journal.Journal
}

// ReadOwnJournal reads the file as it is now.
func ReadOwnJournal(path string) (*OwnJournal, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := journal.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &OwnJournal{path: path, journal: parsed}, nil
}

// Has reports whether a step has run here, and was in the config at the last build.
func (o *OwnJournal) Has(step string) bool {
	record := o.journal.Record(step)
	return record != nil && !record.Removed
}

// Running names the step that is under way in the boot of this id, if one is.
func (o *OwnJournal) Running(boot string) string {
	if open := o.journal.Open(); open != nil && open.Boot == boot && time.Since(open.Started) < open.Timeout {
		return open.Step
	}
	return ""
}

// RecordFault is [RecordFaults] for one kind. It writes only what is news, as is
// a fault that has come back after the named check passed.
func (o *OwnJournal) RecordFault(kind, text, check string) error {
	known := o.journal.Fault(kind)
	last := o.journal.Last(check)
	outdated := text != "" && last != nil && outcomeOf(last).Done() && o.journal.Follows(last, known)
	if known.Text == text && !outdated {
		return nil
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n%s %d .\n", strings.Join(journal.FaultRecord(kind, text), " "), time.Now().Unix())
	return errors.Join(err, file.Close())
}
