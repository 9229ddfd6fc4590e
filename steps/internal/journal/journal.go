// Package journal reads the record of steps that each host keeps. It does no I/O.
// Start with [Journal.Apply], which lists the kinds of line.
package journal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// journalFormat is the newest format of a node's journal that can be read.
const journalFormat = 1

// Ending says how an attempt ended.
type Ending string

// The endings of an attempt. Only Exited comes with an exit code.
const (
	Running   Ending = ""
	Exited    Ending = "exit"
	TimedOut  Ending = "timeout"
	Cancelled Ending = "cancelled"
	Lost      Ending = "lost"
	// DiskFull means that it was ended because its log could not be written.
	DiskFull Ending = "full"
)

// Attempt is the node's record of one run of a step.
type Attempt struct {
	// Step is the name that the step has now.
	Step string
	// Number counts from 1, and is never used twice under one name.
	Number int
	// Check marks an attempt that only collected evidence.
	Check bool
	// Sensitive marks an attempt that was given secrets.
	Sensitive bool
	Hash      string
	// Digest stands for the values that Hash leaves out. It may be empty.
	Digest string
	// Boot is the boot id under which it started.
	Boot    string
	Timeout time.Duration
	// Started and Ended are by the node's clock, in whole seconds.
	Started, Ended time.Time

	Ending   Ending
	ExitCode int
	// StandIns names the programs that only pretended to work.
	StandIns []string
	// Verdict is what was concluded from a check's evidence, or empty.
	Verdict string
	// FullDisk, if set, is where the disk is mounted that had no room for some output.
	FullDisk string
	// Supervisor and PID are process ids, and Born is when the latter started.
	Supervisor, PID, Born string

	id     attemptID
	record *Record
}

// attemptID is the name and number under which an attempt started. The node
// knows it by these for good.
type attemptID struct {
	step   string
	number int
}

// Words returns a request, or a line of the journal, about the attempt.
func (a *Attempt) Words(kind string, more ...string) []string {
	return append([]string{kind, a.id.step, strconv.Itoa(a.id.number)}, more...)
}

// StartedAs returns the name that the step had when the attempt started.
func (a *Attempt) StartedAs() string { return a.id.step }

// Succeeded reports whether the script is known to have exited with 0.
func (a *Attempt) Succeeded() bool { return a.Ending == Exited && a.ExitCode == 0 }

// Journal is every attempt of one cluster on one machine, oldest first.
type Journal struct {
	// Numbers has the machine's number within each tag.
	Numbers map[string]int
	// Reserved has, for each tag, the numbers that it keeps for other machines, by their names.
	Reserved map[string]map[string]int
	// Schedule identifies what the machine runs at boot. It is empty for nothing.
	Schedule string
	// Faults are those that still stand.
	Faults []Fault

	attempts []*Attempt
	records  []*Record
	byID     map[attemptID]*Attempt
	byStep   map[string]*Record
	highest  map[string]int
}

// Attempts returns a step's attempts, oldest first.
func (j *Journal) Attempts(step string) []*Attempt {
	if record := j.byStep[step]; record != nil {
		return record.Attempts
	}
	return nil
}

// Last returns a step's latest attempt, or nil.
func (j *Journal) Last(step string) *Attempt {
	if record := j.byStep[step]; record != nil {
		return record.Last()
	}
	return nil
}

// Highest returns the highest number that an attempt has had under a name.
func (j *Journal) Highest(step string) int { return j.highest[step] }

// Open returns the attempt that has no end on record, or nil. It is running,
// or lost.
func (j *Journal) Open() *Attempt {
	if n := len(j.attempts); n > 0 && j.attempts[n-1].Ending == Running {
		return j.attempts[n-1]
	}
	return nil
}

// ChangedSince reports whether anything but a check ran after an attempt.
func (j *Journal) ChangedSince(attempt *Attempt) bool {
	later := j.attempts[slices.Index(j.attempts, attempt)+1:]
	return slices.ContainsFunc(later, func(a *Attempt) bool { return !a.Check })
}

// Parse reads the text of a journal.
func Parse(text string) (*Journal, error) {
	j := &Journal{}
	for line := range strings.Lines(text) {
		if err := j.Apply(line); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// Apply takes in one line. Torn lines and unknown kinds of line are passed over.
//
//	format  VERSION                                              TIME .
//	start   STEP N KIND HASH BOOT SECONDS [TAG=NUMBER [DIGEST]]  TIME .
//	secrets STEP N -                                             TIME .
//	pid     STEP N SUPERVISOR SCRIPT BORN                        TIME .
//	full    STEP N DISK                                          TIME .
//	end     STEP N HOW CODE STAND-INS                            TIME .
//	verdict STEP N VERDICT                                       TIME .
//	digest  STEP N DIGEST                                        TIME .
//	name    STEP N NAME HASH                                     TIME .
//	removed STEP N -                                             TIME .
//	boot    SCHEDULE                                             TIME .
//	fault   KIND TEXT                                            TIME .
//	reserve TAG=NUMBER HOST                                      TIME .
func (j *Journal) Apply(line string) error {
	words := strings.Fields(line)
	if len(words) < 4 || words[len(words)-1] != "." {
		return nil
	}
	at := time.Unix(int64(number(words[len(words)-2])), 0)
	kind := words[0]
	words = words[1 : len(words)-2]
	switch {
	case kind == "format" && number(words[0]) > journalFormat:
		return fmt.Errorf("its records have format %s, from a newer azrig; upgrade this one", words[0])
	case kind == "boot":
		j.Schedule = optional(words[0])
	case kind == "fault" && len(words) >= 2:
		j.setFault(words[0], words[1])
	case kind == "reserve" && len(words) >= 2:
		j.reserve(words[0], words[1])
	case kind == "start" && len(words) >= 6:
		j.start(words, at)
	case len(words) >= 3:
		j.amend(kind, words, at)
	}
	return nil
}

func (j *Journal) start(words []string, at time.Time) {
	if open := j.Open(); open != nil {
		open.Ending = Lost
		open.Ended = at
	}
	id := attemptID{words[0], number(words[1])}
	attempt := &Attempt{
		id: id, Step: id.step, Number: id.number, Check: words[2] == "check", Hash: words[3], Boot: words[4],
		Timeout: time.Duration(number(words[5])) * time.Second, Started: at,
	}
	if j.byID == nil {
		j.Numbers = map[string]int{}
		j.byID = map[attemptID]*Attempt{}
		j.byStep = map[string]*Record{}
		j.highest = map[string]int{}
	}
	if len(words) >= 7 {
		if tag, n, ok := parseNumbering(words[6]); ok {
			j.Numbers[tag] = n
		}
	}
	if len(words) >= 8 {
		attempt.Digest = optional(words[7])
	}
	j.attempts = append(j.attempts, attempt)
	j.byID[id] = attempt
	j.file(attempt)
}

func (j *Journal) amend(kind string, words []string, at time.Time) {
	attempt := j.Find(words[0], number(words[1]))
	switch {
	case attempt == nil:
	case kind == "secrets":
		attempt.Sensitive = true
	case kind == "verdict":
		attempt.Verdict = words[2]
	case kind == "digest":
		attempt.Digest = words[2]
	case kind == "full":
		attempt.FullDisk = words[2]
	case kind == "removed":
		attempt.record.Removed = true
	case kind == "name" && len(words) >= 4:
		j.rename(attempt, words[2], words[3])
	case kind == "pid" && len(words) >= 5:
		attempt.Supervisor = words[2]
		attempt.PID = words[3]
		attempt.Born = words[4]
	case kind == "end" && len(words) >= 5:
		attempt.end(Ending(words[2]), number(words[3]), words[4], at)
	}
}

func (a *Attempt) end(how Ending, code int, standIns string, at time.Time) {
	if a.Ending != Running {
		return
	}
	a.Ending = how
	a.ExitCode = code
	a.Ended = at
	a.StandIns = strings.FieldsFunc(optional(standIns), func(r rune) bool { return r == ',' })
	switch {
	case how == Exited && code < 0:
		a.Ending = Lost
	case how == Exited && a.Check && a.FullDisk != "":
		a.Ending = DiskFull // a verdict needs all the evidence
	}
}

// Find returns the attempt that started under that name and number, or nil.
func (j *Journal) Find(step string, number int) *Attempt { return j.byID[attemptID{step, number}] }

// optional reads a word that is "-" for nothing.
func optional(word string) string {
	if word == "-" {
		return ""
	}
	return word
}

// number returns -1 for anything that is not a number, so that damage never
// reads as exit code 0.
func number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		return -1
	}
	return n
}
