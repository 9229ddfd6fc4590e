package ui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/internal/plain"
)

// maxLine is the length at which a line that does not end is printed anyway.
const maxLine = 16 << 10

// linePrefixer interleaves the output of many hosts by whole lines, each with its source.
type linePrefixer struct {
	out io.Writer
	// open has each source's unfinished line.
	open map[string]string
}

func (l linePrefixer) write(e engine.OutputEvent) {
	source := e.Host + " " + e.Step
	text := l.open[source] + e.Text
	delete(l.open, source)
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "\n") || len(line) > maxLine {
			l.print(source, line)
		} else {
			l.open[source] = line
		}
	}
}

func (l linePrefixer) flush() {
	for _, source := range slices.Sorted(maps.Keys(l.open)) {
		l.print(source, l.open[source])
	}
}

func (l linePrefixer) print(source, line string) {
	fmt.Fprintln(l.out, plain.Text(source+" | "+strings.TrimSuffix(line, "\n")))
}

// Logs prints the output of attempts, each below a heading. That of a lone log is
// kept off standard output, so that the log can be piped as it is.
func (c *Console) Logs(logs []engine.StepEvent) error {
	if c.JSON {
		return c.PrintJSON(List("logs", logs))
	}
	headings := c.Out
	switch len(logs) {
	case 0:
		fmt.Fprintln(c.Err, "No logs match.")
	case 1:
		headings = c.Err
	}
	for _, log := range logs {
		heading := attemptLabel(log) + outcomeWords(log.Outcome)
		if how := ending(log); how != "" && !log.Outcome.Done() {
			heading += " (" + how + ")"
		}
		fmt.Fprintf(headings, "==> %s <== %s\n", heading, ShortPath(log.Log))
		// There is no file until something has been printed.
		if err := c.Out.PrintFile(log.Log, len(logs) > 1); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Cancelled prints how the steps that were cancelled have ended.
func (c *Console) Cancelled(ended []engine.StepEvent) {
	for _, e := range ended {
		fmt.Fprintln(c.Out, attemptLabel(e)+cmp.Or(ending(e), outcomeWords(e.Outcome)))
	}
}
