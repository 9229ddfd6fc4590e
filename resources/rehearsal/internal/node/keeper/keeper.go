//go:build linux

// Package keeper starts and finds the keeper of a pool: the detached process,
// still in the host's namespaces, that gives the hub its ids, runs its errands
// outside, and ends it when the pool's folder is deleted.
//
// The keeper and the hub work in that folder and use only relative paths, so it
// may have any name and lie below folders that a node's root cannot enter.
package keeper

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"azrig/internal/poll"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// The files that a keeper, and in turn its hub, is started with.
const (
	lockFD = 3 + iota
	// ListenerFD is the socket that clients connect to.
	ListenerFD
	// LifelineFD gives the hub one byte once its ids are mapped, if that happens
	// after it starts, and ends when the keeper does.
	LifelineFD
	// ErrandsFD is the socket on which the hub sends errands.
	ErrandsFD
)

const homeCheckInterval = 250 * time.Millisecond

// Main is the keeper process. It returns when the hub has ended, with the hub's
// exit status: a hub that fails has said why.
func Main(argument string, cloud spec.CloudServer) (int, error) {
	var ids idMap
	if err := json.Unmarshal([]byte(argument), &ids); err != nil {
		return 1, err
	}
	lock := wire.Inherited(lockFD, "lock")
	listener := wire.Inherited(ListenerFD, "listener")
	defer runtime.KeepAlive(lock) // only the exit frees it, when the program's copy is no longer busy
	disown()
	requests, far, err := wire.Pair()
	if err != nil {
		return 1, err
	}
	hub, lifeline, err := startHub(ids, lock, listener, far)
	if err != nil && ids.Helpers != nil {
		fmt.Fprintf(os.Stderr, "using a single uid, because subordinate ids failed: %v\n", err)
		ids.Helpers = nil
		hub, lifeline, err = startHub(ids, lock, listener, far)
	}
	if err != nil {
		return 1, err
	}
	defer lifeline.Close()
	wire.Close(listener, far)
	go (&errands{ids: ids, hub: hub.Process.Pid, cloud: cloud}).run(requests)
	defer removeCgroups()
	go func() {
		defer lifeline.Close()
		// Without a deadline, this cannot fail.
		_ = poll.Until(context.Background(), poll.Schedule{Interval: homeCheckInterval}, func(*poll.Try) (bool, error) {
			return deleted(lock), nil
		})
	}()
	if err := hub.Wait(); hub.ProcessState.ExitCode() < 0 {
		return 1, fmt.Errorf("the hub ended: %w", err)
	}
	return hub.ProcessState.ExitCode(), nil
}

// disown lets go of what the user's shell may have handed down: open files,
// such as a copy of its standard output, its umask and its keyring.
func disown() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > 2 && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
	unix.Umask(0o022)
	// A keyring belongs to a thread, so the hub must be started by this one. A
	// failure means that keyrings are out of the hub's reach as well.
	runtime.LockOSThread()
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
}

func deleted(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) != nil || stat.Nlink == 0
}

func startHub(ids idMap, lock, listener, errands *os.File) (*exec.Cmd, *os.File, error) {
	far, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer far.Close()
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET}
	role := wire.RoleUnmapped
	if ids.Helpers == nil {
		role = wire.RoleHub
		ids.apply(attr)
	}
	hub := wire.Command(role)
	hub.Stderr = os.Stderr
	hub.ExtraFiles = []*os.File{lock, listener, far, errands}
	hub.SysProcAttr = attr
	if err := hub.Start(); err != nil {
		lifeline.Close()
		return nil, nil, fmt.Errorf("cannot create a user namespace: %w", err)
	}
	if err := ids.runHelpers(hub.Process.Pid); err != nil {
		lifeline.Close()
		_ = hub.Wait() // it fails, as its lifeline has ended
		return nil, nil, err
	}
	if role == wire.RoleUnmapped {
		_, err = lifeline.Write([]byte{0})
	}
	return hub, lifeline, err
}

// Unmapped waits for newuidmap, then becomes the hub. It must run the program
// again, because a process that started without ids has no capabilities.
func Unmapped() error {
	if n, _ := unix.Read(LifelineFD, make([]byte, 1)); n != 1 {
		return unix.EPIPE
	}
	hub := wire.Command(wire.RoleHub)
	return syscall.Exec(hub.Path, hub.Args, hub.Env)
}

// KeepLock holds the pool's lock for the hub's life, without handing it on.
func KeepLock() { unix.CloseOnExec(lockFD) }
