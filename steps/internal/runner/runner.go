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
	"strconv"
	"strings"
	"sync"
	"time"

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

	conn    Conn
	courier *relay.Courier
	wire    wire
	answers *bufio.Reader
	stderr  *tail.Buffer
	admin   bundle.Owner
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
	err = r.readGreeting()
	if err != nil && stream.Exited() {
		return &LoginError{Output: r.stderr.Summary(3)}
	} else if err != nil {
		return dropped(ctx)
	}
	answer, err := r.ask(ctx, request{words: []string{"open", scope.Cluster, scope.Machine, r.admin.Home, scope.Folder, r.admin.IDs()}})
	if err != nil {
		return err
	}
	words := strings.SplitN(answer, " ", 6)
	if len(words) < 6 {
		return fmt.Errorf("its root shell did not describe the machine: %q", answer)
	}
	r.Boot = words[0]
	r.Machine = words[1]
	uptime, _ := strconv.ParseUint(words[2], 10, 32) // 0 if it is not known
	r.Uptime = time.Duration(uptime) * time.Second
	r.Kernel = words[3]
	r.Systemd = words[4] == "systemd"
	r.Folder = words[5]
	return nil
}

// readGreeting passes over whatever the user's start-up files print.
func (r *Runner) readGreeting() error {
	var login strings.Builder
	for {
		line, err := r.answers.ReadString('\n')
		switch user, isUser := strings.CutPrefix(line, "azrig-user "); {
		case err != nil:
			return err
		case line == "azrig-login\n":
			login.Reset()
		case line == "azrig-runner\n":
			return nil
		case isUser && strings.Count(user, " ") >= 2:
			words := strings.SplitN(strings.TrimSuffix(user, "\n"), " ", 3)
			r.admin.UID, _ = strconv.Atoi(words[0]) // bash keeps both as numbers
			r.admin.GID, _ = strconv.Atoi(words[1])
			r.admin.Home = words[2]
			r.login = login.String()
		case login.Len() < 1<<20:
			login.WriteString(line)
		}
	}
}

// Close ends the shell and its connection. Steps carry on.
func (r *Runner) Close() { r.conn.Disconnect() }
