package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"azrig/engine"
	"azrig/internal/plain"
	"azrig/steps"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Log     string `xml:",chardata"`
}

// JUnit writes a suite for each step, with a case for each host. Only a pass is
// a success: what was tolerated, or could not be judged, counts as skipped.
func JUnit(out io.Writer, cluster string, history engine.History) error {
	run := junitRun{Name: cluster}
	for _, step := range history.Steps {
		suite := junitSuite{Name: fmt.Sprintf("%02d %s", step.Index, step.Name)}
		for _, result := range step.Results {
			c := newCase(cluster+"."+step.Name, result)
			suite.Cases = append(suite.Cases, c)
			suite.add(c)
			run.add(c)
		}
		run.Suites = append(run.Suites, suite)
	}
	text, err := xml.MarshalIndent(run, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, text)
	}
	return err
}

func newCase(class string, result engine.StepEvent) junitCase {
	c := junitCase{Class: class, Name: plain.Text(result.Host), Time: result.Seconds}
	note := &junitNote{Message: strings.TrimSuffix(string(result.Outcome)+": "+ending(result), ": ")}
	switch {
	case result.Outcome == steps.Passed:
	case failed(result) && result.Tolerated:
		c.Skipped = note
		note.Message = "tolerated; " + note.Message
	case result.Outcome == steps.Failed:
		c.Failure = note
		note.Log = endOfLog(result)
	case result.Outcome == steps.Lost, result.Outcome == steps.Running, result.Outcome == steps.Pending:
		c.Error = note
		note.Log = endOfLog(result)
	default:
		c.Skipped = note
	}
	return c
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	n.Time = float64(int((n.Time+c.Time)*1000+0.5)) / 1000
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// ending says what there is to say of a result besides its outcome.
func ending(result engine.StepEvent) string {
	if result.ExitCode != nil && *result.ExitCode != 0 {
		return strings.TrimSuffix(fmt.Sprintf("exit %d: %s", *result.ExitCode, plain.Text(result.Reason)), ": ")
	}
	return plain.Text(result.Reason)
}
