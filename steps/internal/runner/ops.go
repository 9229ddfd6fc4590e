package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/internal/shell"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/journal"
	"azrig/steps/internal/relay"
	"azrig/steps/internal/script"
)

// transferTimeout bounds one upload, or the download of one log.
const transferTimeout = 2 * time.Hour

var errUnstaged = errors.New("the scripts are not in place")

// Job is one attempt to be started.
type Job struct {
	Step string
	Hash string
	// Digest, if set, stands for the values that the hash leaves out.
	Digest string
	Check  bool
	// Number is the host's number within Tag, to be kept.
	Tag    string
	Number int
	// Bundle holds Files, of which the first is the script.
	Bundle *bundle.Bundle
	Files  []string
	// Command is run in the working folder.
	Command []string
	Env     map[string]string
	Sudo    bool
	Timeout time.Duration
	// Secrets are kept for [Runner.Recall], until [Runner.Forget] or a restart.
	Secrets []string
}

// Start starts a step's next attempt. [Runner.Follow] must be called next.
func (r *Runner) Start(ctx context.Context, job Job) (*journal.Attempt, error) {
	as, err := r.prepareUser(ctx, job)
	if err != nil {
		return nil, err
	}
	source := r.jobSource(job)
	next := r.Journal.Highest(job.Step) + 1
	if len(job.Secrets) > 0 {
		if err := r.confide(ctx, source, job.Secrets); err != nil {
			return nil, err
		}
		source = "-"
	}
	words := slices.Concat([]string{
		"start", job.Step, strconv.Itoa(next), seconds(job.Timeout), as, source,
		pick(job.Check, "check", "step"), job.Hash, r.Boot, journal.Numbering(job.Tag, job.Number), cmp.Or(job.Digest, "-"),
	}, stageWords(job.Bundle, job.Files))
	if err := r.withBundle(ctx, job.Bundle, words); err != nil {
		return nil, err
	}
	attempt := r.Journal.Find(job.Step, next)
	if attempt == nil {
		return nil, r.broken(ctx, errors.New("the host's journal lacks the step that it just started"))
	}
	r.following = attempt
	return attempt, nil
}

// prepareUser returns as whom a job runs, and sends what the node needs for that.
func (r *Runner) prepareUser(ctx context.Context, job Job) (string, error) {
	if job.Sudo || r.admin.UID == 0 {
		return "root", nil
	}
	if r.login == "" {
		return "admin", nil
	}
	err := r.do(ctx, "login", r.login)
	r.login = ""
	return "admin", err
}

// jobSource uses only builtins, so that no other program sees the variables.
// az_setsid is unset where the runner has made the session already.
func (r *Runner) jobSource(job Job) string {
	var source strings.Builder
	source.WriteString("cd " + shell.Quote(r.Folder))
	if len(job.Env) > 0 {
		source.WriteString(" && export " + shell.Join(script.Assignments(job.Env)...))
	}
	source.WriteString(" && exec ${az_setsid:+\"$az_setsid\"} " + shell.Join(job.Command...) + " </dev/null")
	return source.String()
}

// Stage puts a bundle in place without starting anything.
func (r *Runner) Stage(ctx context.Context, b *bundle.Bundle, files []string) error {
	return r.withBundle(ctx, b, append([]string{"stage"}, stageWords(b, files)...))
}

// stageWords returns the arguments of stage, in folder.sh.
func stageWords(b *bundle.Bundle, files []string) []string {
	return append([]string{pick(b.NeedsExec, "yes", "no"), b.Stamp}, files...)
}

// withBundle makes a request, and again after an upload if the node wants one.
func (r *Runner) withBundle(ctx context.Context, b *bundle.Bundle, words []string) error {
	req := request{words: words, timeout: transferTimeout}
	// A node with no history cannot have it, so asking would waste a round trip.
	if len(r.Journal.Records()) > 0 || r.staged == b || words[0] == "stage" {
		if _, err := r.ask(ctx, req); !errors.Is(err, errUnstaged) {
			return err
		}
	}
	if err := r.upload(ctx, b); err != nil {
		return err
	}
	r.staged = b
	_, err := r.ask(ctx, req)
	return err
}

func (r *Runner) upload(ctx context.Context, b *bundle.Bundle) error {
	borrowed, err := r.borrow(ctx, b.Bulk)
	if err != nil {
		return err
	}
	stream, err := b.Stream(r.admin, borrowed)
	if err != nil {
		return err
	}
	words := append([]string{"spool", strconv.FormatInt(stream.Size, 10)}, b.Contents...)
	_, err = r.ask(ctx, request{words: words, payload: stream.Write, timeout: transferTimeout})
	return err
}

// borrow reports whether the node has got a bundle's bulk, which may be nil, by way of other hosts.
func (r *Runner) borrow(ctx context.Context, bulk *bundle.Bulk) (bool, error) {
	if bulk == nil {
		return false, nil
	}
	stream, err := bulk.Stream(r.admin)
	if err != nil {
		return false, err
	}
	parcel := relay.Parcel{Name: bulk.Name, Version: r.admin.IDs(), Size: stream.Size, Write: stream.Write}
	var answer string
	_, err = r.courier.Deliver(ctx, parcel, func(path string) (err error) {
		answer, err = r.ask(ctx, request{words: []string{"borrow", path}})
		return err
	})
	return answer == "borrowed", err
}

// Following reports whether an attempt was just started, and awaits [Runner.Follow].
func (r *Runner) Following(attempt *journal.Attempt) bool { return r.following == attempt }

// Log takes an attempt's output, and knows how much of it it has had.
type Log interface {
	io.Writer
	Offset() int64
}

// Follow streams an attempt's output until the attempt has an ending and the
// log is whole. If nothing runs it any more, that ending is Lost.
func (r *Runner) Follow(ctx context.Context, attempt *journal.Attempt, log Log) error {
	for r.Following(attempt) || attempt.Ending == journal.Running {
		req := request{log: log, timeout: attempt.Timeout + transferTimeout}
		if r.Following(attempt) {
			r.following = nil
		} else {
			req.words = logRequest("follow", attempt, log.Offset())
		}
		if _, err := r.ask(ctx, req); err != nil || attempt.Ending != journal.Running {
			return err
		}
		if err := r.Settle(ctx); err != nil && !errors.Is(err, ErrRetry) {
			return err
		}
	}
	return r.Fetch(ctx, attempt, log)
}

// Settle records the open attempt as lost, unless it is really running, which
// gives [ErrRetry].
func (r *Runner) Settle(ctx context.Context) error {
	open := r.Journal.Open()
	if open == nil {
		return nil
	}
	pid := "-"
	if open.Boot == r.Boot {
		pid = cmp.Or(open.PID, pid)
	}
	return r.do(ctx, open.Words("lose", pid, open.Born)...)
}

// Fetch copies the rest of an attempt's output, as far as it has got.
func (r *Runner) Fetch(ctx context.Context, attempt *journal.Attempt, log Log) error {
	_, err := r.ask(ctx, request{words: logRequest("fetch", attempt, log.Offset()), log: log, timeout: transferTimeout})
	return err
}

// Forget deletes the node's copy of an attempt's log and secrets.
func (r *Runner) Forget(ctx context.Context, attempt *journal.Attempt) error {
	return r.do(ctx, attempt.Words("forget")...)
}

// Adopt records steps that have no attempts as having passed, given their hashes.
func (r *Runner) Adopt(ctx context.Context, hashes map[string]string) error {
	words := []string{"adopt"}
	for _, step := range slices.Sorted(maps.Keys(hashes)) {
		words = append(words, "start "+step+" 1 step "+hashes[step]+" - 0", "end "+step+" 1 exit 0 -")
	}
	return r.do(ctx, words...)
}

// Amend adds to the node's journal. It costs no request if there is nothing to add.
func (r *Runner) Amend(ctx context.Context, amendments ...journal.Amendment) error {
	if len(amendments) == 0 {
		return nil
	}
	words := []string{"amend"}
	for _, amendment := range amendments {
		words = append(words, strings.Join(amendment, " "))
	}
	return r.do(ctx, words...)
}

// Conclude records the verdict on a check's evidence.
func (r *Runner) Conclude(ctx context.Context, attempt *journal.Attempt, verdict string) error {
	return r.do(ctx, append([]string{"append"}, attempt.Words("verdict", verdict)...)...)
}

// Cancel asks the node to end a running attempt, and reads the journal. An
// attempt that is only just starting can miss it, so repeat it until the
// attempt has an ending.
func (r *Runner) Cancel(ctx context.Context, attempt *journal.Attempt) error {
	return r.do(ctx, "cancel", cmp.Or(attempt.Supervisor, "-"), attempt.PID)
}

// Reboot asks the node to restart. It can go on answering for a while.
func (r *Runner) Reboot(ctx context.Context) error {
	return r.do(ctx, "reboot")
}

// awaitDrop returns when the connection ends, or ends it after the timeout.
func (r *Runner) awaitDrop(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, _ = r.ask(ctx, request{}) // no answer is due, so this can only fail
}

func logRequest(op string, attempt *journal.Attempt, offset int64) []string {
	return attempt.Words(op, strconv.FormatInt(offset, 10))
}

func seconds(d time.Duration) string { return strconv.Itoa(int(math.Ceil(d.Seconds()))) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
