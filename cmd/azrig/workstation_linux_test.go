package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"azrig/internal/testenv"
)

// workstation is a project folder with a local cloud of its own.
type workstation struct {
	*testing.T
	ctx context.Context
	dir string
}

func newWorkstation(t *testing.T) workstation {
	needNodes(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	w := workstation{T: t, ctx: ctx, dir: t.TempDir()}
	t.Cleanup(func() {
		cancel()
		resetRehearsal(t, filepath.Join(w.dir, ".cloud"))
	})
	w.write("hpcadmin_id_rsa", string(testenv.NewKey(t)))
	return w
}

// withConfig makes a test parallel, and gives it a workstation with this main.hcl.
func withConfig(t *testing.T, config string) workstation {
	t.Parallel()
	w := newWorkstation(t)
	w.write("main.hcl", config)
	return w
}

func (w workstation) write(name, content string) {
	w.Helper()
	path := filepath.Join(w.dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(content), 0o700))
}

// loseState leaves the folder as a fresh checkout would be.
func (w workstation) loseState() {
	w.Helper()
	w.check(os.RemoveAll(filepath.Join(w.dir, ".azrig")))
}

func (w workstation) check(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w workstation) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(w.ctx, "azrig", append([]string{"--local", "--debug"}, args...)...)
	command.Dir = w.dir
	command.Env = []string{"GOGC=400", testenv.Reviewer(), "HOME=" + w.dir, "AZRIG_REHEARSAL_HOME=" + filepath.Join(w.dir, ".cloud")}
	return command
}

func (w workstation) run(args ...string) string {
	w.Helper()
	output, err := w.command(args...).CombinedOutput()
	if err != nil {
		w.Fatalf("azrig %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

func (w workstation) expect(output, wanted, unwanted string) {
	w.Helper()
	if !regexp.MustCompile(wanted).MatchString(output) || unwanted != "" && regexp.MustCompile(unwanted).MatchString(output) {
		w.Fatalf("want %q and not %q in:\n%s", wanted, unwanted, output)
	}
}

// kill sends SIGKILL as soon as azrig prints a line, and returns its standard error so far.
// That is a pipe that holds one write, and each stays there until it has been looked at,
// so azrig cannot get past the next line however late the signal is.
func (w workstation) kill(at string, args ...string) string {
	w.Helper()
	pipe, copied := make([]int, 2), make([]int, 2)
	w.check(errors.Join(unix.Pipe2(pipe, unix.O_DIRECT|unix.O_CLOEXEC), unix.Pipe2(copied, unix.O_CLOEXEC)))
	for _, fd := range []int{pipe[0], copied[0], copied[1]} {
		defer unix.Close(fd)
	}
	packet := make([]byte, os.Getpagesize())
	_, err := unix.FcntlInt(uintptr(pipe[1]), unix.F_SETPIPE_SZ, len(packet))
	stderr, command := os.NewFile(uintptr(pipe[1]), "stderr"), w.command(args...)
	command.Stderr = stderr
	w.check(errors.Join(err, command.Start(), stderr.Close()))

	var printed []byte
	for pattern := regexp.MustCompile(at); ; {
		n, err := unix.Tee(pipe[0], copied[1], len(packet), 0)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if n <= 0 {
			w.Fatalf("azrig ended (%v) without printing %q:\n%s", errors.Join(err, command.Wait()), at, printed)
		}
		_, err = unix.Read(copied[0], packet)
		w.check(err)
		if printed = append(printed, packet[:n]...); pattern.Match(packet[:n]) {
			break
		}
		_, err = unix.Read(pipe[0], packet)
		w.check(err)
	}
	w.check(command.Process.Kill())
	w.expect(fmt.Sprint(command.Wait()), "signal: killed", "")
	return string(printed)
}
