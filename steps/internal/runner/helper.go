package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"azrig/internal/mask"
	"azrig/internal/tail"
	"azrig/steps/remote"
)

// OutputMark parts a helper's output from that of the user's start-up files.
const OutputMark = "azrig-output\n"

// InputError is a step's own failure to get its inputs, as opposed to a fault of its host.
type InputError struct{ Cause error }

func (e *InputError) Error() string { return e.Cause.Error() }

// Helper is a command that a step depends on. It runs as the admin, in an SSH
// session of its own, and leaves no record.
type Helper struct {
	// Doing names it in messages.
	Doing   string
	Timeout time.Duration
	// Line is by default bash, reading its source from Stdin.
	Line  string
	Stdin io.Reader
	// Stdout, if set, takes what it prints after [OutputMark].
	Stdout io.Writer
}

// Run returns an [InputError] if the command fails or takes too long.
func (h Helper) Run(ctx context.Context, conn Conn, secrets func() []string) error {
	limited, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	stderr := &tail.Buffer{}
	command := remote.Command{Line: cmp.Or(h.Line, "exec bash --norc -s"), Stdin: h.Stdin, Stderr: stderr}
	if h.Stdout != nil {
		command.Stdout = &afterMark{out: h.Stdout}
	}
	code, err := conn.Run(limited, command)
	switch {
	case ctx.Err() == nil && limited.Err() != nil:
		return &InputError{fmt.Errorf("%s took more than %s", h.Doing, h.Timeout)}
	case err == nil && code != 0:
		return &InputError{fmt.Errorf("%s failed: %s", h.Doing, mask.String(stderr.Summary(3), secrets()))}
	}
	return err
}

// RunOrDrop is [Helper.Run], but whatever is not the helper's own failure counts
// as a dropped connection, so that [Session.Persist] tries again.
func (h Helper) RunOrDrop(ctx context.Context, conn Conn, secrets func() []string) error {
	err := h.Run(ctx, conn, secrets)
	if _, own := errors.AsType[*InputError](err); err != nil && !own && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", ErrDropped, err)
	}
	return err
}

// afterMark passes on what follows OutputMark.
type afterMark struct {
	out    io.Writer
	before []byte
	found  bool
}

func (a *afterMark) Write(p []byte) (int, error) {
	if a.found {
		return a.out.Write(p)
	}
	a.before = append(a.before, p...)
	var rest []byte
	_, rest, a.found = bytes.Cut(a.before, []byte(OutputMark))
	_, err := a.out.Write(rest)
	return len(p), err
}
