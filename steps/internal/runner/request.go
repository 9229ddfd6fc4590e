package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/internal/shell"
)

// request is one call of a function in runner.sh.
type request struct {
	// words is empty to read an answer that comes unasked.
	words   []string
	payload func(io.Writer) error
	timeout time.Duration
	log     io.Writer
	// tell receives the kind and text of "wait" and "note" lines.
	tell func(kind, text string)
}

// do makes a request whose answer only says whether it worked.
func (r *Runner) do(ctx context.Context, words ...string) error {
	_, err := r.ask(ctx, request{words: words})
	return err
}

// ask returns the text of an "ok" answer, and any other as an error.
func (r *Runner) ask(ctx context.Context, req request) (string, error) {
	// What is left of another answer, a script's output among it, would be taken for this one.
	if r.cutShort || r.following != nil {
		return "", r.broken(ctx, ErrDropped)
	}
	limited, cancel := context.WithTimeout(ctx, answerTimeout+req.timeout)
	defer cancel()
	defer context.AfterFunc(limited, r.Close)()
	// A shell that stopped reading may have said why.
	if err := r.send(req); err != nil && !errors.Is(err, ErrDropped) {
		return "", r.broken(ctx, err)
	}
	return r.readAnswer(ctx, req)
}

func (r *Runner) readAnswer(ctx context.Context, req request) (string, error) {
	for {
		line, err := r.answers.ReadString('\n')
		if err != nil {
			return "", r.broken(ctx, ErrDropped)
		}
		line, err = r.applyRecords(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return "", r.broken(ctx, err)
		}
		kind, text, _ := strings.Cut(line, " ")
		switch kind {
		case "done":
			return conclude(text)
		case "log":
			err = r.copyLog(req.log, text)
		case "marker":
			r.Markers = append(r.Markers, text)
		case "mount":
			mark, folder, _ := strings.Cut(text, " ")
			r.Mounts[mark] = folder
		case "wait", "note":
			req.tell(kind, text)
		}
		if err != nil {
			return "", r.broken(ctx, err)
		}
	}
}

// applyRecords takes in the records that a line starts with, and returns the rest.
func (r *Runner) applyRecords(line string) (_ string, err error) {
	for err == nil && strings.HasPrefix(line, "record ") {
		var record string
		record, line, _ = strings.Cut(strings.TrimPrefix(line, "record "), "\t")
		err = r.Journal.Apply(record)
	}
	return line, err
}

func (r *Runner) send(req request) error {
	if len(req.words) == 0 {
		return nil
	}
	if _, err := io.WriteString(&r.wire, shell.Join(req.words...)+"\n"); err != nil || req.payload == nil {
		return err
	}
	return req.payload(&r.wire)
}

func (r *Runner) copyLog(log io.Writer, size string) error {
	remaining, err := strconv.Atoi(size)
	for err == nil && remaining > 0 {
		if _, err := r.answers.Peek(1); err != nil {
			return ErrDropped
		}
		chunk, _ := r.answers.Peek(min(remaining, r.answers.Buffered()))
		_, err = log.Write(chunk)
		skipped, _ := r.answers.Discard(len(chunk))
		remaining -= skipped
		if remaining > 64<<10 {
			r.answers = bufio.NewReaderSize(r.answers, 64<<10)
		}
	}
	return err
}

func conclude(answer string) (string, error) {
	switch status, text, _ := strings.Cut(answer, " "); status {
	case "ok":
		return text, nil
	case "busy", "stale":
		return "", ErrRetry
	case "outdated":
		return "", ErrOutdated
	case "unstaged":
		return "", errUnstaged
	case "missing":
		return "", ErrNoLog
	case "late":
		return "", fmt.Errorf("gave up waiting for %s", text)
	default:
		return "", errors.New(text)
	}
}

// broken closes a runner whose answer was cut short.
func (r *Runner) broken(ctx context.Context, err error) error {
	defer r.Close()
	r.cutShort = true
	if !errors.Is(err, ErrDropped) {
		return err
	}
	if said := r.stderr.Summary(2); said != "" && ctx.Err() == nil {
		return fmt.Errorf("%w after the host said: %s", ErrDropped, said)
	}
	return dropped(ctx)
}

func dropped(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return ErrDropped
}

// wire is the way to the node's shell. Its errors are [ErrDropped], which tells
// them from a failure to read what is sent.
type wire struct {
	out  io.Writer
	sent int
}

// Write keeps packets small until much has been sent, because the SSH library
// holds on to several buffers of the largest for each host.
func (w *wire) Write(p []byte) (int, error) {
	size := pick(w.sent < 256<<10, 2<<10, 32<<10)
	for piece := range slices.Chunk(p, size) {
		if _, err := w.out.Write(piece); err != nil {
			return 0, ErrDropped
		}
	}
	w.sent += len(p)
	return len(p), nil
}
