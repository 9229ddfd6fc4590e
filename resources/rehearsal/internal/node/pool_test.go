//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"azrig/resources/rehearsal/internal/node/keeper"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

func (r *rig) running(id string) bool {
	r.t.Helper()
	running, err := r.Running(id)
	must(r.t, err)
	return running
}

func TestABootedNodeLooksLikeAFreshVM(t *testing.T) {
	r := newRig(t)
	l := r.boot(r.spec("head", 1))
	equal(t, l.run(`hostname; hostname -i; id -un; id -u; pwd; cloud-init status --wait
		test -f /var/lib/cloud/instance/boot-finished; cat /var/lib/cloud/data/instance-id
		grep -cE '^[0-9a-f]{32}$' /etc/machine-id; ls -A /opt /srv /usr/local/bin /home`),
		"head\n10.2.1.4\nhpcadmin\n1000\n/home/hpcadmin\nstatus: done\nhead\n1\n/home:\nhpcadmin\n\n/opt:\n\n/srv:\n\n/usr/local/bin:")

	keys := l.run("cat /etc/ssh/ssh_host_*_key.pub")
	l.run("echo from root | sudo tee /dev/console; ! (echo from admin >/dev/console)")
	must(t, r.Stop(t.Context(), "head"))
	console, err := r.Console("head")
	must(t, err)
	equal(t, console, "Booting head, a rehearsal node\n-----BEGIN SSH HOST KEY KEYS-----\n"+keys+"\n-----END SSH HOST KEY KEYS-----\nfrom root")
}

func TestDisksSurviveStopButNotDelete(t *testing.T) {
	r := newRig(t)
	s := r.spec("vm", 1)
	const identity = "cat /etc/machine-id /etc/ssh/*.pub"
	before := r.boot(s).run("echo kept | sudo tee /var/lib/file /usr/bin/kept >~/file; " + identity)
	must(t, r.Stop(t.Context(), "vm"))
	if _, err := r.Dial(t.Context(), "vm", 22); r.running("vm") || !errors.Is(err, syscall.EHOSTUNREACH) {
		t.Errorf("a stopped node is running, or dialling it gave %v", err)
	}
	must(t, r.Close())
	equal(t, r.boot(s).run("cat /var/lib/file /usr/bin/kept ~/file; "+identity), "kept\nkept\nkept\n"+before)

	must(t, r.Delete(t.Context(), "vm"))
	if _, err := r.Console("vm"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the console of a deleted node gave %v", err)
	}
	equal(t, r.boot(s).run("ls ~; test ! -e /var/lib/file"), "")
}

func TestRebootCommandsRestartTheNode(t *testing.T) {
	for _, command := range []string{"reboot", "shutdown -r now", "shutdown -r", "systemctl reboot"} {
		t.Run(command, func(t *testing.T) {
			r := newRig(t)
			l := r.boot(r.spec("vm", 1))
			const bootID = "cat /proc/sys/kernel/random/boot_id"
			before := l.run("sudo touch /run/file /tmp/file /etc/file; sleep 1000 &>/dev/null & " + bootID)
			_, _ = l.try("sudo " + command) // the node may be down before the status is out
			_ = l.Wait()
			eventually(t, "the new boot", func() bool {
				var err error
				l, err = r.login("vm", admin, r.key)
				if err != nil && (!errors.Is(err, syscall.ECONNREFUSED) || !r.running("vm")) {
					t.Fatalf("while rebooting: %v", err)
				}
				return err == nil
			})
			if l.run(bootID) == before {
				t.Error("the boot id did not change")
			}
			equal(t, l.run("ls /{run,tmp,etc}/file 2>/dev/null || true; cat /run/azrig/stand-ins; ! grep -x sleep /proc/*/comm"), "/etc/file")
		})
	}
}

func TestOnlyRootPowersOff(t *testing.T) {
	r := newRig(t)
	l := r.boot(r.spec("vm", 1))
	equal(t, l.run("! reboot; sudo kill 1; sudo shutdown -r +1; sudo shutdown -c"), "reboot: Permission denied: this needs root")
	_, _ = l.try("sudo poweroff") // the node may be down before the status is out
	eventually(t, "the node to stop", func() bool { return !r.running("vm") })
}

func TestManyCallersStartNodesAtOnce(t *testing.T) {
	r := newRig(t)
	const nodes = 8
	var callers errgroup.Group
	for i := range 2 * nodes {
		s := r.spec(fmt.Sprint("n", i%nodes), byte(i%nodes))
		t.Cleanup(func() { must(t, r.Delete(context.Background(), s.ID)) })
		callers.Go(func() error {
			pool, err := Open(r.home)
			if err != nil {
				return err
			}
			return errors.Join(pool.Start(t.Context(), s), pool.Close())
		})
	}
	must(t, callers.Wait())
	for i := range nodes {
		if console, err := r.Console(fmt.Sprint("n", i)); strings.Count(console, "Booting") != 1 {
			t.Errorf("node %d did not boot exactly once: %v\n%s", i, err, console)
		}
	}
}

func TestStartRefusesWhatNoNodeCouldBe(t *testing.T) {
	r := newRig(t)
	r.start(r.spec("first", 1))
	for want, change := range map[string]func(*spec.Spec){
		"needs an id":                       func(s *spec.Spec) { s.ID = "" },
		`host name "a b"`:                   func(s *spec.Spec) { s.Hostname = "a b" },
		`admin user "../x"`:                 func(s *spec.Spec) { s.AdminUser = "../x" },
		"must be an IPv4 unicast":           func(s *spec.Spec) { s.Address = netip.Addr{} },
		"an alias must be address:port":     func(s *spec.Spec) { s.Aliases = []string{"name"} },
		"use one of ubuntu-22.04":           func(s *spec.Spec) { s.Distribution = "plan9" },
		"image gone is not in":              func(s *spec.Spec) { s.Image = "gone" },
		"10.2.1.4 already belongs to first": func(s *spec.Spec) { s.Address = r.spec("", 1).Address },
	} {
		s := r.spec("second", 2)
		change(&s)
		failsWith(t, r.Start(t.Context(), s), want)
		must(t, r.Delete(t.Context(), "second"))
	}
}

func TestAnUnusedPoolCreatesNothing(t *testing.T) {
	r := newRig(t)
	ctx := t.Context()
	must(t, errors.Join(r.Stop(ctx, "vm"), r.Delete(ctx, "vm"), r.DeleteImage(ctx, "image"), r.Close()))
	if _, err := os.Stat(r.home); r.running("vm") || err == nil {
		t.Error("the home was created, or a node runs")
	}
}

func TestTheProgramIsCopiedOnce(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(r.dir, wire.Program)
	use := func() fs.FileInfo {
		r.script(t, Command{}, "true")
		must(t, r.Close())
		info, err := os.Stat(path)
		must(t, err)
		return info
	}
	use()
	must(t, os.Chmod(path, 0o775))
	if use().Mode() != 0o775 {
		t.Error("the same version was copied again")
	}
	must(t, os.WriteFile(path, []byte("another version"), 0o755))
	if use().Mode() != 0o755 {
		t.Error("another version was kept")
	}
}

// starterVariable makes the test binary start one node in that home, and exit.
const starterVariable = "AZRIG_TEST_START_IN"

func startAndLeave(home string) int {
	pool, err := Open(home)
	if err == nil {
		err = pool.Start(context.Background(), spec.Spec{ID: "left", Hostname: "left", AdminUser: admin, Address: netip.MustParseAddr("10.0.0.4")})
	}
	if err = errors.Join(err, pool.Close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (r *rig) keeperGone() bool {
	conn, err := keeper.Connect(r.t.Context(), r.dir)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, keeper.ErrAbsent)
}

func TestNodesOutliveTheirStarterAndTheKeeperItsNodes(t *testing.T) {
	r := newRig(t)
	t.Cleanup(func() { must(t, r.Delete(context.Background(), "left")) })
	self, err := os.Executable()
	must(t, err)
	// This returns only when nothing holds the output, on any descriptor.
	starter := exec.CommandContext(t.Context(), "bash", "-c", `umask 077; exec "$0" 9>&1`, self)
	starter.Env, starter.WaitDelay = append(os.Environ(), starterVariable+"="+r.home), 10*time.Second
	if output, err := starter.CombinedOutput(); err != nil || !r.running("left") {
		t.Fatalf("the node is not running: %v\n%s", err, output)
	}
	must(t, r.Stop(t.Context(), "left"))
	eventually(t, "the idle keeper to exit", r.keeperGone)
}

func TestDeletingTheHomeEndsItsNodes(t *testing.T) {
	r := newRig(t)
	l := r.boot(r.spec("vm", 1))
	_ = os.RemoveAll(r.home) // an ordinary user cannot remove all of a disk
	_ = l.Wait()
	r.script(t, Command{}, "true")
	if left, _ := os.ReadDir(filepath.Join(r.dir, "layers")); len(left) > 0 || r.running("vm") {
		t.Errorf("the node runs, or the next keeper left its disk: %v", left)
	}
}
