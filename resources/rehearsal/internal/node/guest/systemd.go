//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"azrig/resources/rehearsal/internal/node/base"
	"azrig/resources/rehearsal/internal/node/wire"
)

// mountForSystemd adds a full node's mounts to those that every node has.
func mountForSystemd(config wire.Boot) error {
	err := errors.Join(
		mountFresh("cgroup2", newRoot+"/sys/fs/cgroup", inert, ""),
		mountFresh("sysfs", stage+"/sys", inert|unix.MS_RDONLY, ""),
		os.MkdirAll(newRoot+base.SharesDir, 0o755), bind(config.Shares, newRoot+base.SharesDir))
	// Slurm and MPI ask these about the processors and the network that they really run on.
	for _, dir := range []string{"/sys/devices/system/cpu", "/sys/devices/virtual/net", "/sys/class/net"} {
		err = errors.Join(err, os.MkdirAll(newRoot+dir, 0o755), bind(stage+dir, newRoot+dir))
	}
	// By a read-only /sys systemd knows to wait for no device that fstab names.
	return errors.Join(err, bind(newRoot+"/sys/kernel", newRoot+"/sys/kernel"),
		unix.Mount("", newRoot+"/sys", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|inert, ""))
}

// becomeSystemd returns only if it fails.
func becomeSystemd(hub *uplink, config wire.Boot) error {
	err := errors.Join(base.WriteUnits(config.Spec), unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""), unix.Mkfifo(base.ReadyPipe, 0o600))
	if err != nil {
		return err
	}
	ready, err := unix.Open(base.ReadyPipe, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		err = announce(hub, config, os.NewFile(uintptr(ready), base.ReadyPipe))
	}
	if err != nil {
		return err
	}
	signal.Reset()
	unix.Umask(0o022)
	for _, program := range []string{"/usr/lib/systemd/systemd", "/lib/systemd/systemd"} {
		err = unix.Exec(program, []string{program}, []string{"container=rehearsal", "TERM=dumb", "SYSTEMD_COLORS=0"})
	}
	return fmt.Errorf("cannot run systemd, which may be for another processor: %w", err)
}
