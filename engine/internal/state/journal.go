package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/steps"
)

const journalName = "journal.jsonl"

// entry is one line of the journal. A later one replaces an earlier one for the
// same step and host, or the same machine.
type entry struct {
	Result *result `json:"result,omitempty"`
	Pin    *pin    `json:"pin,omitempty"`
}

type result struct {
	Index    int           `json:"index"`
	Step     string        `json:"step"`
	Host     string        `json:"host"`
	Outcome  steps.Outcome `json:"outcome"`
	ExitCode *int          `json:"exit_code,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	// Started is in milliseconds since 1970.
	Started  int64    `json:"started,omitempty"`
	Millis   int64    `json:"milliseconds,omitempty"`
	StandIns []string `json:"stand_ins,omitempty"`
	Machine  string   `json:"machine,omitempty"`
	Attempt  int      `json:"attempt,omitempty"`
	Number   *int     `json:"number,omitempty"`
	// Log is relative to the state's folder, which may be moved.
	Log     string `json:"log,omitempty"`
	Fetched bool   `json:"fetched,omitempty"`
}

type pin struct {
	Machine string   `json:"machine"`
	Keys    []string `json:"keys"`
}

type stepHost struct{ step, host string }

// memory is the journal, replayed.
type memory struct {
	results map[stepHost]*result
	pins    map[string]*pin
	lines   int
	// read is when the file was read.
	read time.Time
}

func (m *memory) apply(e entry) {
	m.lines++
	if e.Result != nil {
		m.results[stepHost{e.Result.Step, e.Result.Host}] = e.Result
	}
	if e.Pin != nil {
		m.pins[e.Pin.Machine] = e.Pin
	}
}

// Reload takes in what other processes have written. A line that a crash or a
// full disk tore is passed over.
func (s *State) Reload() error {
	read := time.Now()
	content, err := os.ReadFile(filepath.Join(s.Dir, journalName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory = memory{results: map[stepHost]*result{}, pins: map[string]*pin{}, read: read}
	for line := range bytes.Lines(content) {
		var e entry
		if err := json.Unmarshal(line, &e); err == nil {
			s.apply(e)
		}
	}
	return nil
}

// append starts with a newline, which ends any torn line before it.
func (s *State) append(e entry) (err error) {
	s.apply(e)
	if s.journal == nil {
		if err := s.Create(); err != nil {
			return err
		}
		path := filepath.Join(s.Dir, journalName)
		s.journal, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
	}
	line, err := json.Marshal(e)
	if err == nil {
		_, err = s.journal.Write(append([]byte{'\n'}, line...))
	}
	return err
}

// compact drops replaced entries once they are most of the journal.
func (s *State) compact() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines < 4*(len(s.results)+len(s.pins))+1000 {
		return nil
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	var err error
	for _, r := range s.sortedResults() {
		err = errors.Join(err, encoder.Encode(entry{Result: r}))
	}
	for _, machine := range slices.Sorted(maps.Keys(s.pins)) {
		err = errors.Join(err, encoder.Encode(entry{Pin: s.pins[machine]}))
	}
	if err != nil {
		return err
	}
	return s.WriteFile(journalName, content.Bytes())
}

func (s *State) sortedResults() []*result {
	return slices.SortedFunc(maps.Values(s.results), func(a, b *result) int {
		return cmp.Or(a.Index-b.Index, strings.Compare(a.Step, b.Step), strings.Compare(a.Host, b.Host))
	})
}

// Record keeps a result.
func (s *State) Record(r steps.Result) error {
	kept := &result{
		Index: r.Index, Step: r.Step, Host: r.Host, Outcome: r.Outcome, ExitCode: r.ExitCode, Reason: r.Reason,
		Millis: r.Elapsed.Milliseconds(), Machine: r.Machine, Attempt: r.Attempt, Number: r.Number, Fetched: r.Fetched,
		Log: filepath.ToSlash(strings.TrimPrefix(r.Log, s.Dir+string(filepath.Separator))),
	}
	if !r.Started.IsZero() {
		kept.Started = r.Started.UnixMilli()
	}
	if len(r.StandIns) > 0 {
		kept.StandIns = r.StandIns
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if reflect.DeepEqual(s.results[stepHost{r.Step, r.Host}], kept) {
		return nil
	}
	return s.append(entry{Result: kept})
}

// Last returns the result recorded last for a step on a host.
func (s *State) Last(step, host string) (steps.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept := s.results[stepHost{step, host}]; kept != nil {
		return s.restore(kept), true
	}
	return steps.Result{}, false
}

// Results returns the last result of every step on every host, in order.
func (s *State) Results() []steps.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return list.Map(s.sortedResults(), s.restore)
}

func (s *State) restore(r *result) steps.Result {
	restored := steps.Result{
		Index: r.Index, Step: r.Step, Host: r.Host, Outcome: r.Outcome, ExitCode: r.ExitCode, Reason: r.Reason,
		Elapsed: time.Duration(r.Millis) * time.Millisecond, StandIns: r.StandIns,
		Machine: r.Machine, Attempt: r.Attempt, Number: r.Number, Fetched: r.Fetched,
	}
	if r.Started != 0 {
		restored.Started = time.UnixMilli(r.Started)
	}
	if r.Log != "" {
		restored.Log = filepath.Join(s.Dir, filepath.FromSlash(r.Log))
	}
	return restored
}

// LogPath returns the file for an attempt. It is numbered as on the node, unless
// an earlier machine of the same name left a log with that number.
func (s *State) LogPath(r steps.Result) (string, error) {
	if path := s.recordedLog(r); path != "" {
		return path, os.MkdirAll(filepath.Dir(path), 0o700)
	}
	folder := filepath.Join(s.Dir, "logs", fmt.Sprintf("%02d-%s", r.Index, r.Step))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	for number := max(r.Attempt, 1); ; number++ {
		path := filepath.Join(folder, r.Host+"."+strconv.Itoa(number)+".log")
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil
		} else if err != nil {
			return "", err
		}
		// Another process may have begun this attempt's log, which it records first.
		if r.Attempt > 0 && s.mayPredate(info.ModTime()) {
			current := &State{Dir: s.Dir}
			if err := current.Reload(); err != nil || current.recordedLog(r) == path {
				return path, err
			}
		}
	}
}

// recordedLog returns the file that an attempt has been given, if any.
func (s *State) recordedLog(r steps.Result) string {
	if known, _ := s.Last(r.Step, r.Host); r.Attempt > 0 && known.Attempt == r.Attempt && known.Machine == r.Machine {
		return known.Log
	}
	return ""
}

// mayPredate reports whether the journal may have been read before a file was
// written. Some file systems keep times in steps of two seconds.
func (s *State) mayPredate(written time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read.Before(written.Add(2 * time.Second))
}

// Pinned returns the host keys pinned for a machine.
func (s *State) Pinned(machine string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept := s.pins[machine]; kept != nil {
		return kept.Keys
	}
	return nil
}

// Pin replaces a machine's host keys.
func (s *State) Pin(machine string, keys []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.append(entry{Pin: &pin{Machine: machine, Keys: keys}})
}
