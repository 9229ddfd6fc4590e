// Package runner starts steps on a node so that they outlive the connection,
// and reads the node's record of them. Start with [Session.Persist] and
// [Runner.Start]. The node's half is runner.sh, whose header describes the
// protocol, with supervisor.sh, folder.sh and boot.sh.
package runner

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"azrig/internal/shell"
	"azrig/internal/tail"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/journal"
	"azrig/steps/internal/relay"
	"azrig/steps/remote"
)

var (
	//go:embed runner.sh
	runnerSource string
	//go:embed supervisor.sh
	supervisorSource string
	//go:embed folder.sh
	folderSource string
	//go:embed boot.sh
	bootSource string

	source = sync.OnceValue(func() []byte { return []byte(compact(supervisorSource + folderSource + runnerSource)) })
)

// compact leaves out comments and indentation, which each node would parse.
func compact(source string) string {
	return regexp.MustCompile(`(?m)^\t*(#.*\n)?`).ReplaceAllString(source, "")
}

// answerTimeout bounds every request that does not say how long it may take.
const answerTimeout = 2 * time.Minute

// bootstrap reports the login's environment and then becomes root. Any login
// shell must be able to read it, so it has no "!", newline or nested quote.
const bootstrap = `exec bash --norc -c 'echo; echo azrig-login; export -p; export -pf; umask -p; ` +
	`echo azrig-user $UID ${GROUPS[0]} "$HOME"; s=$1; shift; [ $UID = 0 ] || set -- sudo -n; ` +
	`exec "$@" bash --norc -c "$s"' bash 'read -r -N %d az_source; eval "$az_source"'`

var (
	// ErrDropped means that the runner is gone. What it started is not.
	ErrDropped = errors.New("the connection dropped")
	// ErrRetry means that nothing was done, because a step is running or the
	// journal has grown. Decide again from the journal.
	ErrRetry = errors.New("another step holds the host")
	// ErrOutdated means that nothing was done, because a fresh login would now
	// get other groups, limits or variables. Open a new runner.
	ErrOutdated = errors.New("the login is out of date")
	// ErrNoLog means that the node no longer has an attempt's log.
	ErrNoLog = errors.New("the host no longer has the log")
)

// LoginError reports that a login worked but gave no root shell.
type LoginError struct{ Output string }

func (e *LoginError) Error() string {
	return "cannot start a root shell, which needs bash and sudo without a password: " + e.Output
}

// Scope says whose records and files a runner works with.
type Scope struct {
	Cluster string
	// Machine is the vmId, or empty for a machine that has none.
	Machine string
	// Folder is the name of the working folder, in the admin's home.
	Folder string
}

// Conn is the SSH connection to a node, as [remote.Host] has it.
type Conn interface {
	Connect(ctx context.Context) error
	Start(ctx context.Context, line string, stderr io.Writer) (remote.Stream, error)
	Run(ctx context.Context, command remote.Command) (exitCode int, err error)
	Disconnect()
	Key() string
}

// Node is what a root shell has said of its machine.
type Node struct {
	Journal *journal.Journal
	// Boot is the boot id under which the shell runs.
	Boot string
	// Uptime is how long the node had been up when the shell started.
	Uptime time.Duration
	// Kernel is the release that the node runs.
	Kernel string
	// Machine identifies the records that the shell has open.
	Machine string
	// Markers names the steps that azhpc recorded here, as NN-script.
	Markers []string
	// Mounts has the folder of each of azrig's lines in fstab, by its mark, as
	// they were when the shell started.
	Mounts map[string]string
	// Systemd says that the node can run steps at boot.
	Systemd bool
	// Folder is the path of the working folder. It lies in the admin's home,
	// unless root cannot write there.
	Folder string
}

// Runner is a root shell on one node. It is not safe for concurrent use.
type Runner struct {
	Node

	conn     Conn
	courier  *relay.Courier
	wire     wire
	answers  *bufio.Reader
	stderr   *tail.Buffer
	home     string
	uid, gid int
	// login is emptied once the node has it.
	login string
	// staged is the bundle that the node is believed to have.
	staged *bundle.Bundle
	// following is the attempt whose log the node streams unasked, or nil.
	following *journal.Attempt
	// cutShort says that an answer was not read to its end.
	cutShort bool
}

// Open logs in, becomes root and reads the journal.
func Open(ctx context.Context, conn Conn, scope Scope) (*Runner, error) {
	if err := conn.Connect(ctx); err != nil {
		return nil, err
	}
	r := &Runner{Node: Node{Journal: &journal.Journal{}, Mounts: map[string]string{}}, conn: conn, stderr: &tail.Buffer{}}
	if err := r.open(ctx, scope); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runner) open(ctx context.Context, scope Scope) error {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	defer context.AfterFunc(limited, r.Close)()
	stream, err := r.conn.Start(limited, fmt.Sprintf(bootstrap, len(source())), r.stderr)
	if err != nil {
		return dropped(ctx)
	}
	r.wire.out = stream
	r.answers = bufio.NewReaderSize(stream, 1<<10)
	_, _ = r.wire.Write(source()) // the greeting's absence says more
	r.home, err = r.readGreeting()
	if err != nil && stream.Exited() {
		return &LoginError{Output: strings.Join(r.stderr.Lines(3), "; ")}
	} else if err != nil {
		return dropped(ctx)
	}
	owner := fmt.Sprintf("%d:%d", r.uid, r.gid)
	answer, err := r.ask(ctx, request{words: []string{"open", scope.Cluster, scope.Machine, r.home, scope.Folder, owner}})
	if err != nil {
		return err
	}
	words := strings.SplitN(answer, " ", 6)
	if len(words) < 6 {
		return fmt.Errorf("its root shell did not describe the machine: %q", answer)
	}
	r.Boot = words[0]
	r.Machine = words[1]
	r.Uptime = time.Duration(max(number(words[2]), 0)) * time.Second
	r.Kernel = words[3]
	r.Systemd = words[4] == "systemd"
	r.Folder = words[5]
	return nil
}

// readGreeting passes over whatever the user's start-up files print.
func (r *Runner) readGreeting() (home string, err error) {
	var login strings.Builder
	for {
		line, err := r.answers.ReadString('\n')
		switch user, isUser := strings.CutPrefix(line, "azrig-user "); {
		case err != nil:
			return "", err
		case line == "azrig-login\n":
			login.Reset()
		case line == "azrig-runner\n":
			return home, nil
		case isUser && strings.Count(user, " ") >= 2:
			words := strings.SplitN(strings.TrimSuffix(user, "\n"), " ", 3)
			r.uid = number(words[0])
			r.gid = number(words[1])
			home = words[2]
			r.login = login.String()
		case login.Len() < 1<<20:
			login.WriteString(line)
		}
	}
}

// Close ends the shell and its connection. Steps carry on.
func (r *Runner) Close() { r.conn.Disconnect() }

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
	if said := r.stderr.Lines(2); len(said) > 0 && ctx.Err() == nil {
		return fmt.Errorf("%w after the host said: %s", ErrDropped, strings.Join(said, "; "))
	}
	return dropped(ctx)
}

// number returns -1 for anything that is not a number.
func number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		return -1
	}
	return n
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
