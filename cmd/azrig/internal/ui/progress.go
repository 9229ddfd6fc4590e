package ui

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"azrig/engine"
	"azrig/internal/plain"
	"azrig/steps"
)

// tallyInterval is the least time between two counts of a step with many hosts.
const tallyInterval = 5 * time.Second

// Progress prints events as plain lines on standard error.
type Progress struct {
	console *Console
	// tallies has the steps with too many hosts for a line each.
	tallies map[string]*tally
	// said counts the hosts that have had each message.
	said   map[string]int
	images []engine.ImageEvent
	output linePrefixer
}

type tally struct {
	started int
	ended   map[string]bool
	shown   time.Time
}

// NewProgress returns a printer that sends what steps print to output.
func (c *Console) NewProgress(output io.Writer) *Progress {
	return &Progress{console: c, tallies: map[string]*tally{}, said: map[string]int{}, output: linePrefixer{output, map[string]string{}}}
}

// Emit prints an event, or keeps it for [Progress.Images].
func (p *Progress) Emit(event engine.Event) {
	switch e := event.(type) {
	case engine.DiagnosticEvent:
		p.console.Diagnostic(e)
	case engine.ResourceEvent:
		p.resource(e)
	case engine.HostEvent:
		p.host(e)
	case engine.StepEvent:
		p.step(e)
	case engine.OutputEvent:
		p.output.write(e)
	case engine.ImageEvent:
		p.images = append(slices.DeleteFunc(p.images, func(known engine.ImageEvent) bool { return known.ID == e.ID }), e)
	}
}

// Flush prints the lines that steps have left unfinished.
func (p *Progress) Flush() { p.output.flush() }

func (p *Progress) resource(e engine.ResourceEvent) {
	if e.State == "unchanged" {
		return
	}
	line := fmt.Sprintf("%s %s: %s", path.Base(e.ResourceType), plain.Text(e.Name), p.console.Err.Paint(e.State))
	if e.Code != "" {
		if e.Cause != "" {
			line += " (" + e.Cause + ")"
		}
		line += plain.Text(fmt.Sprintf(": %s: %s", e.Code, e.Message))
	} else if e.Seconds >= 1 {
		line += " in " + duration(e.Seconds)
	}
	fmt.Fprintln(p.console.Err, line)
}

func (p *Progress) host(e engine.HostEvent) {
	if e.State == "dropped" || e.State == "replaced" {
		for _, t := range p.tallies {
			delete(t.ended, e.Host)
		}
	}
	message := plain.Text(e.Message)
	if e.State == "waiting" {
		message = "waiting for " + message
	}
	p.said[message]++
	if p.said[message] < maxNamed {
		fmt.Fprintf(p.console.Err, "%s: %s\n", plain.Text(e.Host), message)
	} else if p.said[message] == maxNamed {
		fmt.Fprintf(p.console.Err, "%s and others: %s\n", plain.Text(e.Host), message)
	}
}

func (p *Progress) step(e engine.StepEvent) {
	if e.Outcome == steps.Skipped || e.Outcome == steps.Pending {
		return
	}
	if e.Hosts > maxNamed && (e.Outcome == steps.Running || e.Outcome.Done()) {
		p.tally(e)
		return
	}
	if e.Earlier {
		return
	}
	p.said[e.Step]++
	if p.console.board != nil && p.said[e.Step] > maxNamed {
		return // further failures are left to the board and the summary
	}
	line := attemptLabel(e) + p.console.Err.Paint(outcomeWords(e.Outcome))
	if e.Outcome.Done() && e.Reason != "" {
		line += " (" + plain.Text(strings.TrimPrefix(e.Reason, string(e.Outcome)+": ")) + ")"
	} else if e.Outcome.Done() {
		line += " in " + duration(e.Seconds)
	} else if e.Outcome != steps.Running {
		line += " (" + ending(e) + ")"
	}
	if e.Retrying {
		line += "; trying again"
	}
	fmt.Fprintln(p.console.Err, line)
}

func (p *Progress) tally(e engine.StepEvent) {
	t := p.tallies[e.Step]
	if t == nil {
		t = &tally{ended: map[string]bool{}, shown: time.Now()}
		p.tallies[e.Step] = t
	}
	if e.Outcome == steps.Running {
		t.started++
		if t.started == 1 {
			fmt.Fprintf(p.console.Err, "%s: running\n", stepLabel(e.Index, e.Step))
		}
		return
	}
	t.ended[e.Host] = true
	if t.started > 0 && (len(t.ended) == e.Hosts || time.Since(t.shown) > tallyInterval) {
		t.shown = time.Now()
		fmt.Fprintf(p.console.Err, "%s: done on %d of %d hosts\n", stepLabel(e.Index, e.Step), len(t.ended), e.Hosts)
	}
}

func stepLabel(index int, name string) string {
	if index == 0 {
		return "step " + plain.Text(name)
	}
	return fmt.Sprintf("step %02d %s", index, plain.Text(name))
}

func attemptLabel(e engine.StepEvent) string {
	return stepLabel(e.Index, e.Step) + " on " + plain.Text(e.Host) + ": "
}

// ending says how an attempt that did not pass ended.
func ending(e engine.StepEvent) string {
	var parts []string
	if e.ExitCode != nil && *e.ExitCode != 0 {
		parts = append(parts, fmt.Sprintf("exit %d after %s", *e.ExitCode, duration(e.Seconds)))
	}
	if e.Reason != "" {
		parts = append(parts, plain.Text(e.Reason))
	}
	return strings.Join(parts, ": ")
}
