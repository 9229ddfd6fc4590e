package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"azrig/engine"
	"azrig/internal/list"
)

var exhaustive = flag.Bool("exhaustive", false, "kill builds at each point alone, and captures with every target and state")

// killPoint is a stage of a capture. Its patterns match what --debug prints.
type killPoint struct {
	name string
	// at is the line at which azrig is killed.
	at string
	// next shows that the next run took up the work there, and never is what
	// no later run may do again.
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

// deal gives each build two or three of the points, as far apart as they can be, so that the
// run which takes up one gets far before it is killed. -exhaustive takes each point alone too.
func deal(points []killPoint) [][]killPoint {
	builds := make([][]killPoint, len(points)/2)
	for i, point := range points {
		builds[i%len(builds)] = append(builds[i%len(builds)], point)
	}
	if *exhaustive {
		builds = slices.AppendSeq(builds, slices.Chunk(points, 1))
	}
	return builds
}

func pointNames(points []killPoint) string {
	return strings.Join(list.Map(points, func(p killPoint) string { return p.name }), ", ")
}

// TestKilledCaptureEndsInOneGoodImage kills a build at each stage, for each
// kind of target, and builds again with and without the local state.
func TestKilledCaptureEndsInOneGoodImage(t *testing.T) {
	t.Parallel()
	for j, target := range []string{"gallery", "managed"} {
		for k, state := range []string{"kept", "lost"} {
			var taken []killPoint
			for i, point := range killPoints() {
				// Half the combinations still pair each stage with each target and each state.
				if point.only == target || point.only == "" && ((i+j+k)%2 == 0 || *exhaustive) {
					taken = append(taken, point)
				}
			}
			for _, points := range deal(taken) {
				t.Run(pointNames(points)+"/"+target+"/state "+state, func(t *testing.T) {
					w := withBuilder(t, fmt.Sprintf("image \"golden\" {\nfrom = vm.builder\nresource_group = \"images\"\nmanaged = %t\n}\n", target == "managed"))
					hold := slices.ContainsFunc(points, func(p killPoint) bool { return p.at == agentRuns })
					build := []string{"build", "--var", fmt.Sprint("hold=", hold)}
					w.interrupt(points, state == "lost", build...)
					w.expectOneGoodImage()
					w.expect(w.run(build...), `Already captured`, writes)
				})
			}
		}
	}
}

func TestKilledCaptureCommandCarriesOn(t *testing.T) {
	t.Parallel()
	stages := []string{"tagged", "deprovisioned", "creating", "deleting"}
	for _, points := range deal(list.Filter(killPoints(), func(p killPoint) bool { return slices.Contains(stages, p.name) })) {
		t.Run(pointNames(points), func(t *testing.T) {
			w := withBuilder(t, "")
			w.run("build")
			w.interrupt(points, true, "capture", "builder", "--name", "golden", "--group", "images", "--yes")
			w.expectOneGoodImage()
		})
	}
}

// A VM that takes no more logins must not count as a built one.
func TestBuildRefusesAHalfCapturedVM(t *testing.T) {
	w := withBuilder(t, "")
	w.run("build")
	for _, at := range []string{`azrig: deprovisioned `, generalizes} {
		w.kill(at, "capture", "builder", "--name", "golden", "--yes")
		output, err := w.command("build").CombinedOutput()
		if err == nil {
			t.Errorf("after %q, the build succeeded:\n%s", at, output)
		}
		withoutLock := regexp.MustCompile(`.*/deployments/azrig\.lock\..*`).ReplaceAllString(string(output), "")
		w.expect(withoutLock, `Finish it with azrig capture builder`, `debug: (DELETE |PUT \S+/(Microsoft\.(Compute|Network)/|deployments/azrig-))`)
	}
}

// Azure can hold up a write to a VM that runs without its agent, as the fault does.
func TestStopDeallocatesAVMThatWasDeprovisioned(t *testing.T) {
	w := withBuilder(t, "image \"golden\" {\nfrom = vm.builder\nresource_group = \"images\"\n}\n")
	w.kill(`azrig: deprovisioned `, "build")
	w.expect(w.run("stop", "--yes", "--fault", "no-agent"), `(?s)`+deallocates+`.*PATCH \S+/builder:.*Stopped 1 host`, "")
	output, _ := w.command("start", "builder").CombinedOutput()
	w.expect(string(output), `builder was deprovisioned for capture, and cannot be started`, `POST \S+/start`)
	w.expect(w.run("build"), createsImage, agentRuns)
	w.expectOneGoodImage()
}

func TestStopNamesAVMThatMayStillBeDeprovisioning(t *testing.T) {
	w := withBuilder(t, "image \"golden\" {\nfrom = vm.builder\n}\n")
	w.kill(`PATCH \S+/virtualMachines/builder:`, "build")
	output, err := w.command("stop", "--yes", "--fault", "no-ssh").CombinedOutput()
	w.expect(fmt.Sprint(err), "exit status 1", "")
	w.expect(string(output), `builder may still be deprovisioning, so it is left running and billed as a Standard_ND96isr_H100_v5`, deallocates)
}

// withBuilder gives a test the configs of testdata/kill, with more blocks in main.hcl.
func withBuilder(t *testing.T, blocks string) workstation {
	config, err := os.ReadFile("testdata/kill/image.hcl")
	w := withConfig(t, string(config)+blocks)
	w.check(errors.Join(err, os.CopyFS(w.dir, os.DirFS("testdata/kill"))))
	return w
}

// interrupt kills a command at each of the points in turn, and then runs it to its end.
func (w workstation) interrupt(points []killPoint, loseState bool, args ...string) {
	w.Helper()
	var outputs []string
	for _, point := range points {
		outputs = append(outputs, w.kill(point.at, args...))
		if loseState {
			w.loseState()
		}
	}
	outputs = append(outputs, w.run(args...))
	for i, point := range points {
		w.expect(outputs[i+1], point.next, "")
		for _, later := range outputs[i+1:] {
			w.expect(later, "", point.never)
			w.expect(later, "", `PUT \S+/deployments/azrig-|install on builder: running`)
		}
	}
	w.expect(outputs[len(points)], `(?i)captured:? image golden`, "")
	w.expect(w.run("status"), `has no hosts`, ``)
}

func (w workstation) expectOneGoodImage() {
	w.Helper()
	output, err := w.command("images", "--json").Output()
	var listed struct{ Images []engine.Image }
	w.check(errors.Join(err, json.Unmarshal(output, &listed)))
	if len(listed.Images) != 1 {
		w.Fatalf("want one image:\n%s", output)
	}
	if i := listed.Images[0]; i.State != "succeeded" || i.Kernel == "" || !strings.HasPrefix(i.Driver, "nvidia ") || len(i.Steps) != 1 {
		w.Fatalf("the image is unfinished, or its tags are:\n%s", output)
	}
	w.run("build", "-c", "boot.hcl")
}
