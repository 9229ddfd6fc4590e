//go:build linux

// Package sudo is a node's sudo. No set-user-id program can work where the
// namespace has a single uid, so the command is started by the node's init,
// with the caller's files, and the client stays behind in the caller's process
// group to pass signals on. If the client is killed, so is the command's group.
package sudo

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"azrig/resources/rehearsal/internal/node/terminal"
	"azrig/resources/rehearsal/internal/node/wire"
)

// socket is abstract, so it belongs to the node's network namespace and no
// script can delete it.
const socket = "@azrig/sudo"

// request comes with standard input, output and error and the working
// directory. Every later byte from the client is the number of a signal.
type request struct {
	Options  options
	UID, GID int
	Env      []string
	Umask    int
	Terminal bool
}

type reply struct {
	Failure  *wire.Failure
	ExitCode int
	// Survivors says that the command left processes in its group.
	Survivors bool
}

// A process that was started as sudo does its work here, and exits. Scripts call
// sudo all the time, and most of its cost would be the start-up of the packages
// that are initialised after this one.
func init() {
	// The program is the interpreter of /usr/bin/sudo, so that path follows the role.
	if len(os.Args) < 2 || wire.Role(os.Args[1]) != wire.RoleSudo {
		return
	}
	status, err := run(os.Args[min(3, len(os.Args)):])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sudo:", err)
		status = max(status, 1)
	}
	os.Exit(status)
}

// run is the sudo command. It returns the exit status.
func run(args []string) (int, error) {
	o, err := parseOptions(args)
	if err != nil {
		return 1, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return 1, err
	}
	req := request{Options: o, UID: os.Getuid(), GID: os.Getgid(), Env: os.Environ(), Umask: unix.Umask(0)}
	var answer reply
	if ownsTerminal() {
		answer, err = callOnTerminal(conn, req)
	} else {
		answer, err = exchange(conn, req, os.Stdin, os.Stdout, os.Stderr)
	}
	if err := errors.Join(err, answer.Failure.Err()); err != nil {
		return 1, err
	}
	if answer.Survivors {
		return answer.ExitCode, leaveTether(conn)
	}
	return answer.ExitCode, nil
}

func exchange(conn *net.UnixConn, req request, stdin, stdout, stderr *os.File) (reply, error) {
	dir, err := os.OpenFile("/proc/self/cwd", unix.O_PATH, 0)
	if err != nil {
		return reply{}, err
	}
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	if err := wire.Send(conn, req, stdin, stdout, stderr, dir); err != nil {
		return reply{}, err
	}
	go forward(signals, conn)
	answer, _, err := wire.Receive[reply](conn)
	return answer, err
}

func forward(signals <-chan os.Signal, conn io.Writer) {
	for s := range signals {
		if number, ok := s.(syscall.Signal); ok {
			_, _ = conn.Write([]byte{byte(number)}) // fails once there is nobody to signal
		}
	}
}

// ownsTerminal reports whether this is the foreground job, and not in a pipeline.
func ownsTerminal() bool {
	foreground, err := unix.IoctlGetUint32(0, unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp() && term.IsTerminal(1)
}

// callOnTerminal gives the command a terminal of its own, since it cannot share
// a controlling terminal with another session.
func callOnTerminal(conn *net.UnixConn, req request) (reply, error) {
	t, err := terminal.Open()
	if err != nil {
		return reply{}, err
	}
	saved, err := term.MakeRaw(0)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = term.Restore(0, saved) }() // fails after a hang-up
	followWindow(t)
	shown := make(chan struct{})
	go func() { _, _ = io.Copy(t.Master, os.Stdin) }()
	go func() {
		t.Show(os.Stdout)
		close(shown)
	}()
	stderr := os.Stderr
	if term.IsTerminal(2) {
		stderr = t.Slave
	}
	req.Terminal = true
	answer, err := exchange(conn, req, t.Slave, t.Slave, stderr)
	t.Slave.Close()
	t.End()
	<-shown
	return answer, err
}

func followWindow(t *terminal.Terminal) {
	resize := func() {
		if columns, rows, err := term.GetSize(0); err == nil {
			_ = t.Resize(columns, rows) // the old size will do
		}
	}
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGWINCH)
	resize()
	go func() {
		for range changes {
			resize()
		}
	}()
}

// tether passes TERM on, and lives until init closes the connection.
const tether = `trap '' HUP INT QUIT; trap 'printf "\017" >&0; again=1' TERM
again=1; while [ -n "$again" ]; do again=; read -r _; done`

// leaveTether leaves a small process in the caller's group in place of the
// command's background children, so that killing that group still ends them.
func leaveTether(conn *net.UnixConn) error {
	file, err := conn.File()
	if err != nil {
		return err
	}
	// Like the command, it must not hold the caller's other files, such as locks.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // as old as the overlays that nodes need
	cmd := exec.Command("/bin/sh", "-c", tether, "sudo")
	cmd.Stdin = file
	cmd.Dir = "/"
	cmd.Env = []string{}
	if err := errors.Join(unix.SetNonblock(int(file.Fd()), false), cmd.Start()); err != nil {
		return fmt.Errorf("the command's background processes end with it: %w", err)
	}
	return nil
}
