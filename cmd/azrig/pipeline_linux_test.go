package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"azrig/engine"
)

const pipeline = `
variable "release" {
  default = "good"
}
step "release" {
  tag    = "builder"
  sudo   = true
  args   = [var.release]
  inline = "echo $1 >/etc/release"
}
image "golden" {
  from           = vm.builder
  resource_group = "images"
  promote_after  = [step.works]
  keep_versions  = 1
}
vm "trial" {
  size      = "Standard_D2s_v5"
  image     = image.golden
  subnet    = "main"
  public_ip = true
  temporary = true
  tags      = ["trial"]
}
step "works" {
  tag    = "trial"
  inline = "grep -v broken /etc/release; if grep slow /etc/release; then sleep 300; fi"
}
`

const (
	deploysTrial = `virtualMachines trial: creat`
	deletesTrial = `DELETE \S+/virtualMachines/trial:`
)

// TestKilledPipelineNeverPromotesABrokenImage kills build after build, each a little later
// than the last and from a fresh checkout, and looks at what "latest" is after each.
func TestKilledPipelineNeverPromotesABrokenImage(t *testing.T) {
	w := withBuilder(t, pipeline)
	w.run("build")
	for _, stage := range []struct{ release, at, versions string }{
		{"broken", `PUT \S+/versions/1.0.1:`, "1.0.0 latest, 1.0.1 untested"},
		{"broken", deletesVM, "1.0.0 latest, 1.0.1 untested"},
		{"broken", `works on trial: failed`, "1.0.0 latest, 1.0.1 untested"},
		// The machine that has failed is still there, and must not stand for the next version.
		{"better", `PUT \S+/versions/1.0.2:`, "1.0.0 latest, 1.0.1 untested, 1.0.2 untested"},
		{"better", deploysTrial, "1.0.0 latest, 1.0.1 untested, 1.0.2 untested"},
		{"better", `works on trial: running`, "1.0.0 latest, 1.0.1 untested, 1.0.2 untested"},
		{"better", `PATCH \S+/versions/1.0.2:`, "1.0.0, 1.0.1 untested, 1.0.2 latest"},
		{"better", deletesTrial, "1.0.0, 1.0.1 untested, 1.0.2 latest"},
		{"better", `DELETE \S+/versions/1.0.0:`, "1.0.1 untested, 1.0.2 latest"},
	} {
		w.loseState()
		w.kill(stage.at, "build", "--var", "release="+stage.release)
		// A version that is being deleted may still be listed.
		w.expect(w.versions(), `^(1.0.0, )?`+stage.versions+`$`, "")
	}
	w.loseState()
	w.expect(w.run("build", "--var", "release=better"), `Already captured: image golden 1.0.2`, `PUT \S+/deployments/azrig-`)
	w.expect(w.versions(), `^1.0.2 latest$`, "")
	w.expect(w.run("status", "--var", "release=better"), `has no hosts`, "")
	w.expect(w.run("build", "--var", "release=better"), `Already captured`, writes)
}

// A scheduler that cancels a job sends SIGTERM, and then nobody carries on.
func TestATerminatedBuildLeavesNoTemporaryMachine(t *testing.T) {
	w := withBuilder(t, pipeline)
	w.expect(w.terminate("works on trial: running", "release=slow"), `(?s)virtualMachines trial: deleted.*exit status 130$`, `still running`)
	w.expect(w.run("status", "--var", "release=slow"), `(?s)has no hosts.*It is not promoted`, `running on trial`)
	// By then the build has failed, and is about to delete the machine. A late signal finds it ended.
	w.expect(w.terminate("is not promoted", "release=broken"), `exit status (130|4)$`, "")
	w.expect(w.run("status", "--var", "release=broken"), `has no hosts`, "")
}

// terminate sends a build SIGTERM once it has printed a text, and returns all that it printed and its exit status.
func (w workstation) terminate(at, variable string) string {
	w.Helper()
	build := w.command("build", "--var", variable)
	stderr, err := build.StderrPipe()
	w.check(errors.Join(err, build.Start()))
	var printed strings.Builder
	terminate := sync.OnceValue(func() error { return build.Process.Signal(syscall.SIGTERM) })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		fmt.Fprintln(&printed, lines.Text())
		if strings.Contains(lines.Text(), at) {
			w.check(terminate())
		}
	}
	fmt.Fprint(&printed, build.Wait())
	return printed.String()
}

// versions lists the versions, each with whether it is the latest or why it is excluded.
func (w workstation) versions() string {
	w.Helper()
	output, err := w.command("images", "--json").Output()
	var list struct{ Images []engine.Image }
	w.check(errors.Join(err, json.Unmarshal(output, &list)))
	var words []string
	for _, image := range list.Images {
		state := image.Excluded
		if image.Latest {
			state = "latest"
		}
		words = append(words, strings.TrimSpace(fmt.Sprint(image.Version, " ", state)))
	}
	return strings.Join(words, ", ")
}
