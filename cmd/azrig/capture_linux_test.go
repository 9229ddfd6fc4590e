package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"azrig/engine"
	"azrig/internal/testenv"
)

var exhaustive = flag.Bool("exhaustive", false, "kill builds at each point alone, and captures with every target and state")

// killPoint is a stage of a capture. Its patterns match what --debug prints.
type killPoint struct {
	name string
	// at is the line at which azrig is killed.
	at string
	// next shows that the second run took up the work there, and never is what
	// it must not do again.
	next, never string
	// only is the one kind of target that has this stage.
	only string
}

const (
	agentRuns    = `Running the Azure agent`
	deallocates  = `POST \S+/builder/deallocate`
	generalizes  = `POST \S+/builder/generalize`
	createsImage = `PUT \S+/(Microsoft.Compute/images/golden|versions/1.0.0):`
	deletesVM    = `DELETE \S+/virtualMachines/builder:`
	// writes matches every request that changes something.
	writes = `debug: (PUT|PATCH|DELETE|POST) `
)

func killPoints() []killPoint {
	return []killPoint{
		{name: "group", at: `PUT \S+/resourcegroups/images:`, next: agentRuns, never: `PUT \S+/resourcegroups/images:`},
		{name: "gallery", at: `PUT \S+/galleries/azrig_images:`, next: `PUT \S+/images/golden:`, never: `PUT \S+/galleries/azrig_images:`, only: "gallery"},
		{name: "definition", at: `PUT \S+/images/golden:`, next: agentRuns, never: `PUT \S+/images/golden:`, only: "gallery"},
		{name: "tagged", at: `PATCH \S+/virtualMachines/builder:`, next: agentRuns},
		{name: "deprovisioning", at: agentRuns, next: `PATCH \S+/virtualMachines/builder:`, never: agentRuns},
		{name: "deprovisioned", at: `azrig: deprovisioned `, next: `PATCH \S+/virtualMachines/builder:`, never: agentRuns},
		{name: "deallocating", at: deallocates, next: generalizes, never: agentRuns},
		{name: "generalized", at: generalizes, next: createsImage, never: generalizes},
		{name: "creating", at: createsImage, next: deletesVM, never: createsImage},
		{name: "created", at: `captured /subscriptions/`, next: deletesVM, never: createsImage},
		{name: "deleting", at: deletesVM, next: `DELETE \S+/builder_nic:`, never: createsImage},
		{name: "parts left", at: `DELETE \S+/builder_nic:`, next: `DELETE \S+/builder_pip:`, never: createsImage},
	}
}

// TestKilledCaptureEndsInOneGoodImage kills a build at each stage, for each
// kind of target, and builds again with and without the local state.
func TestKilledCaptureEndsInOneGoodImage(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	for i, point := range killPoints() {
		for j, target := range []string{"gallery", "managed"} {
			for k, state := range []string{"kept", "lost"} {
				// Half the combinations still pair each stage with each target and each state.
				if point.only != target && (point.only != "" || (i+j+k)%2 == 1 && !*exhaustive) {
					continue
				}
				t.Run(point.name+"/"+target+"/state "+state, func(t *testing.T) {
					w := newWorkstation(t, key, fmt.Sprintf("image \"golden\" {\nfrom = vm.builder\nresource_group = \"images\"\nmanaged = %t\n}\n", target == "managed"))
					build := []string{"build", "--var", fmt.Sprint("hold=", point.name == "deprovisioning")}
					w.interrupt(point, state == "lost", build...)
					w.expectOneGoodImage()
					w.expect(w.run(build...), `Already captured`, writes)
				})
			}
		}
	}
}

func TestKilledCaptureCommandCarriesOn(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	for _, point := range killPoints() {
		if !slices.Contains([]string{"tagged", "deprovisioned", "creating", "deleting"}, point.name) {
			continue
		}
		t.Run(point.name, func(t *testing.T) {
			w := newWorkstation(t, key, "")
			w.run("build")
			w.interrupt(point, true, "capture", "builder", "--name", "golden", "--group", "images", "--yes")
			w.expectOneGoodImage()
		})
	}
}

// A VM that takes no more logins must not count as a built one.
func TestBuildRefusesAHalfCapturedVM(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	for name, at := range map[string]string{"deprovisioned": `azrig: deprovisioned `, "generalized": generalizes} {
		t.Run(name, func(t *testing.T) {
			w := newWorkstation(t, key, "")
			w.run("build")
			w.kill(at, "capture", "builder", "--name", "golden", "--yes")
			output, err := w.command("build").CombinedOutput()
			if err == nil {
				t.Errorf("the build succeeded:\n%s", output)
			}
			withoutLock := regexp.MustCompile(`.*/deployments/azrig\.lock\..*`).ReplaceAllString(string(output), "")
			w.expect(withoutLock, `Finish it with azrig capture builder`, `debug: (DELETE |PUT \S+/(Microsoft\.(Compute|Network)/|deployments/azrig-))`)
		})
	}
}

// Azure can hold up a write to a VM that runs without its agent, as the fault does.
func TestStopDeallocatesAVMThatWasDeprovisioned(t *testing.T) {
	w := newWorkstation(t, newKey(t), "image \"golden\" {\nfrom = vm.builder\nresource_group = \"images\"\n}\n")
	w.kill(`azrig: deprovisioned `, "build")
	w.expect(w.run("stop", "--yes", "--fault", "no-agent"), `(?s)`+deallocates+`.*PATCH \S+/builder:.*Stopped 1 host`, "")
	output, _ := w.command("start", "builder").CombinedOutput()
	w.expect(string(output), `builder was deprovisioned for capture, and cannot be started`, `POST \S+/start`)
	w.expect(w.run("build"), createsImage, agentRuns)
	w.expectOneGoodImage()
}

func TestStopNamesAVMThatMayStillBeDeprovisioning(t *testing.T) {
	w := newWorkstation(t, newKey(t), "image \"golden\" {\nfrom = vm.builder\n}\n")
	w.kill(`PATCH \S+/virtualMachines/builder:`, "build")
	output, err := w.command("stop", "--yes", "--fault", "no-ssh").CombinedOutput()
	w.expect(fmt.Sprint(err), "exit status 1", "")
	w.expect(string(output), `builder may still be deprovisioning, so it is left running and billed as a Standard_ND96isr_H100_v5`, deallocates)
}

// workstation is a project folder with a local cloud of its own.
type workstation struct {
	*testing.T
	ctx context.Context
	dir string
}

func newKey(t *testing.T) string {
	needNodes(t)
	return string(testenv.NewKey(t))
}

func newWorkstation(t *testing.T, key, imageBlock string) workstation {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	w := workstation{T: t, ctx: ctx, dir: t.TempDir()}
	t.Cleanup(func() {
		cancel()
		resetRehearsal(t, filepath.Join(w.dir, ".cloud"))
	})
	w.check(os.CopyFS(w.dir, os.DirFS("testdata/kill")))
	config, err := os.ReadFile("testdata/kill/image.hcl")
	w.check(errors.Join(err,
		os.WriteFile(filepath.Join(w.dir, "main.hcl"), append(config, imageBlock...), 0o600),
		os.WriteFile(filepath.Join(w.dir, "hpcadmin_id_rsa"), []byte(key), 0o600)))
	return w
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

// kill sends SIGKILL as soon as azrig prints a line. Its standard error is a
// pipe that holds one write, and each stays there until it has been looked at,
// so azrig cannot get past the next line however late the signal is.
func (w workstation) kill(at string, args ...string) {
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
}

// interrupt runs a command twice, and kills it the first time.
func (w workstation) interrupt(point killPoint, loseState bool, args ...string) {
	w.Helper()
	w.kill(point.at, args...)
	if loseState {
		w.check(os.RemoveAll(filepath.Join(w.dir, ".azrig")))
	}
	output := w.run(args...)
	w.expect(output, point.next, point.never)
	w.expect(output, `(?i)captured:? image golden`, `PUT \S+/deployments/azrig-|install on builder: running`)
	w.expect(w.run("status"), `has no hosts`, ``)
}

func (w workstation) expectOneGoodImage() {
	w.Helper()
	output, err := w.command("images", "--json").Output()
	var list struct{ Images []engine.Image }
	w.check(errors.Join(err, json.Unmarshal(output, &list)))
	if len(list.Images) != 1 {
		w.Fatalf("want one image:\n%s", output)
	}
	if i := list.Images[0]; i.State != "succeeded" || i.Kernel == "" || !strings.HasPrefix(i.Driver, "nvidia ") || len(i.Steps) != 1 {
		w.Fatalf("the image is unfinished, or its tags are:\n%s", output)
	}
	w.run("build", "-c", "boot.hcl")
}
