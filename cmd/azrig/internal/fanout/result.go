package fanout

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"azrig/cmd/azrig/internal/ui"
	"azrig/internal/list"
	"azrig/internal/plain"
)

// Result is how a command ended on one host.
type Result struct {
	Host     string `json:"host"`
	ExitCode *int   `json:"exit_code"`
	// Error says why there is no exit code.
	Error string `json:"error,omitempty"`
	// Stdout and Stderr are read from the spool only for JSON.
	Stdout      string `json:"stdout"`
	Stderr      string `json:"stderr"`
	Unreachable bool   `json:"-"`

	// spool is the start of the names of the files that hold the output.
	spool string
	// digest is the same for the same output.
	digest string
}

// Passed reports whether the command exited with 0.
func (r Result) Passed() bool { return r.ExitCode != nil && *r.ExitCode == 0 }

func (r Result) ending() string {
	if r.ExitCode == nil {
		return plain.Text(r.Error)
	}
	return "exit " + strconv.Itoa(*r.ExitCode)
}

// spooled keeps a host's output on disk, since it may be of any size.
func spooled(host, spool string, run func(stdout, stderr io.Writer) Result) Result {
	stdout, outErr := os.Create(spool + ".out")
	stderr, errErr := os.Create(spool + ".err")
	defer stdout.Close()
	defer stderr.Close()
	if err := errors.Join(outErr, errErr); err != nil {
		return Result{Host: host, Error: err.Error(), Unreachable: true}
	}
	outSum := sha256.New()
	errSum := sha256.New()
	result := run(io.MultiWriter(stdout, outSum), io.MultiWriter(stderr, errSum))
	result.spool = spool
	result.digest = string(outSum.Sum(nil)) + string(errSum.Sum(nil))
	return result
}

func printResults(console *ui.Console, results []Result) (err error) {
	switch {
	case console.JSON:
		err = printJSON(console, results)
	case len(results) == 1 && results[0].spool != "":
		err = results[0].printOutput(console, false)
		results[0].printFailure(console.Err)
	default:
		err = printFolded(console, results)
	}
	if errors.Is(err, syscall.EPIPE) {
		return nil // the reader has had all that it wanted
	}
	return err
}

func (r Result) printOutput(console *ui.Console, wholeLines bool) error {
	if r.spool == "" {
		return nil
	}
	return errors.Join(console.Out.PrintFile(r.spool+".out", wholeLines), console.Err.PrintFile(r.spool+".err", wholeLines))
}

// printFailure follows the output of a lone host.
func (r Result) printFailure(out io.Writer) {
	if !r.Passed() {
		fmt.Fprintf(out, "%s: %s\n", r.Host, r.ending())
	}
}

func printFolded(console *ui.Console, results []Result) error {
	for _, alike := range list.Group(results, func(r Result) [2]string { return [2]string{r.ending(), r.digest} }) {
		hosts := list.Map(alike, func(r Result) string { return r.Host })
		heading := plain.Text(strings.Join(hosts, ", "))
		if !alike[0].Passed() {
			heading += ": " + alike[0].ending()
		}
		fmt.Fprintf(console.Out, "==> %s <==\n", heading)
		if err := alike[0].printOutput(console, true); err != nil {
			return err
		}
	}
	return nil
}

func printJSON(console *ui.Console, results []Result) error {
	for i, r := range results {
		if r.spool == "" {
			continue
		}
		stdout, outErr := os.ReadFile(r.spool + ".out")
		stderr, errErr := os.ReadFile(r.spool + ".err")
		if err := errors.Join(outErr, errErr); err != nil {
			return err
		}
		results[i].Stdout = string(stdout)
		results[i].Stderr = string(stderr)
	}
	return console.PrintJSON(ui.Field("hosts", results))
}
