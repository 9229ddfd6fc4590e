// Package trace lets a test assert what the engine did and said, and in which
// order. Start with [Log].
package trace

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"azrig/engine/internal/event"
	"azrig/internal/list"
	"azrig/resources/azure"
)

// Log has a line for each call of a fake and for each event, in their order.
type Log struct {
	mu    sync.Mutex
	lines []string
}

// Notef adds a line.
func (l *Log) Notef(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

// Sink returns a sink whose events join the log.
func (l *Log) Sink() *event.Sink { return &event.Sink{Receive: l.Receive} }

// Receive adds the line of an event.
func (l *Log) Receive(news event.Event) {
	switch e := news.(type) {
	case event.DiagnosticEvent:
		l.Notef("%s: %s | %s", e.Severity, e.Summary, e.Detail)
	case event.HostEvent:
		l.Notef("%s %s: %s", e.Host, e.State, e.Message)
	case event.StepEvent:
		l.Notef("step %s on %s: %s", e.Step, e.Host, e.Outcome)
	default:
		l.Notef("%s event", e.EventType())
	}
}

// Expect requires the lines since its last call to start with these texts.
func (l *Log) Expect(t testing.TB, starts ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.EqualFunc(l.lines, starts, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(l.lines, "\n"), strings.Join(starts, "\n"))
	}
	l.lines = nil
}

// Names returns the names of machines, for a line of a [Log].
func Names(vms []azure.Host) []string {
	return list.Map(vms, func(vm azure.Host) string { return vm.Name })
}
