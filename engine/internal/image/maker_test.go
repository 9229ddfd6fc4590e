package image

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

const (
	begun   = `stage "deprovisioning" with kernel "6.8", driver "nvidia 580" and 1 steps`
	ended   = `stage "deprovisioned"`
	cleared = `stage "" with kernel "", driver "" and 0 steps`
	asking  = "builder waiting: the outcome of the deprovisioning"
)

var errCut = errors.New("connection lost")

// runCapture runs the config's last step, which is the capture.
func (w *world) runCapture(t *testing.T) (steps.Judgement, error) {
	t.Helper()
	shapes := make([]steps.Step, len(w.project.Config.Steps))
	w.maker(t).AddActions(shapes)
	return shapes[len(shapes)-1].Action(t.Context(), "builder", io.Discard)
}

func TestTheStagesOfACapture(t *testing.T) {
	finishing := []string{"deallocate [builder]", ended, "capture builder", "image event", "delete builder"}
	for name, c := range map[string]struct {
		script, recall reply
		bootLog        string
		then           []string
		want           string
	}{
		"it confirms":           {script: reply{output: mark}, then: finishing, want: "passed <nil>"},
		"it ends with no mark":  {script: reply{output: mark + "but more\n"}, want: "failed <nil>"},
		"the boot log confirms": {script: reply{err: errCut}, bootLog: mark, then: append([]string{asking}, finishing...), want: "passed <nil>"},
		"its own log confirms":  {script: reply{err: errCut}, recall: reply{output: mark}, then: append([]string{asking}, finishing...), want: "passed <nil>"},
		"it never began":        {script: reply{err: errCut}, then: []string{asking, cleared}, want: " connection lost"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy()
			w.deprovision = c.script
			w.recall = c.recall
			w.bootLog = c.bootLog
			judgement, err := w.runCapture(t)
			enginetest.Expect(t, fmt.Sprintf("%s %v", judgement.Outcome, err), c.want)
			w.Expect(t, append([]string{"prepare the gallery", begun, "run the script"}, c.then...)...)
		})
	}
}

func TestAnUnconfirmedDeprovisioningIsNeverTakenAsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.deploy().Stage = azure.StageDeprovisioning
		w.recall.err = errCut
		w.bootLog = "azrig: deprovisioned id-of-an-ancestor\n"
		began := time.Now()
		enginetest.ExpectError(t, w.maker(t).Resume(t.Context()), "make it again with azrig build --replace builder")
		enginetest.Expect(t, time.Since(began), "5m0s")
		w.Expect(t, asking, "builder waiting: its boot log to confirm deprovisioning, for up to 5m0s")
	})
}

func TestAFailedCaptureKeepsItsVMForTheNextBuild(t *testing.T) {
	w := newWorld(t)
	vm := w.deploy()
	vm.Recipe = w.plan(t).Targets()[0].Recipe
	vm.Stage = azure.StageDeprovisioned
	w.captureErr = errors.New("throttled")
	_, err := w.runCapture(t)
	enginetest.ExpectError(t, err, "capturing builder, which is kept for the next build to try again: throttled")
	w.Expect(t, "capture builder as "+vm.Recipe)
}

func TestWhatIsLeftToDoOnceTheImageExists(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*world)
		want    []string
		earlier string
	}{
		"nothing": {func(*world) {}, []string{"image event"}, "true"},
		"a part of the VM": {
			func(w *world) { w.project.Existing.Resources = []azure.Resource{{Name: "builder_nic", Owned: true}} },
			[]string{"image event", "delete builder"}, "true",
		},
		"a VM that is in use": {func(w *world) { w.deploy() }, []string{"image event", "warning: builder is not needed"}, "true"},
		"another region": {func(w *world) {
			w.image.Gallery = "gallery"
			w.image.State = "Succeeded"
			w.image.Regions = []azure.Region{{Name: "eastus", Replicas: 1}}
		}, []string{"info: Image node", "replicate to [westus]", "image event"}, "false"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `regions = ["westus"]`)
			w.finish(t)
			c.change(w)
			judgement, err := w.runCapture(t)
			enginetest.Must(t, err)
			enginetest.Expect(t, judgement.Earlier, c.earlier)
			w.Expect(t, c.want...)
		})
	}
}

func TestHelpersAreStoppedOnceTheImageExists(t *testing.T) {
	w := newWorld(t)
	vm := w.deploy()
	enginetest.Must(t, w.maker(t).StopIdle(t.Context()))
	w.Expect(t)
	w.finish(t)
	vm.Deallocated = true
	enginetest.Must(t, w.maker(t).StopIdle(t.Context()))
	w.Expect(t, "info: Stopping jump, which served only to build an image", "deallocate [jump]")
	w.project.Existing.Resources[0].Owned = false
	enginetest.Must(t, w.maker(t).StopIdle(t.Context()))
	w.Expect(t)
}

func TestAStopSparesAVMThatMayStillBeDeprovisioning(t *testing.T) {
	w := newWorld(t)
	vm := w.deploy()
	vm.Stage = azure.StageDeprovisioning
	vm.Size = "Standard_D2s_v5"
	all := w.maker(t).Site.Cluster().Hosts
	prices := func() map[string]azure.Price {
		return map[string]azure.Price{"builder": {PerHour: 1.5, Currency: "USD"}}
	}
	stop := w.project.BeginStop(t.Context(), nil, all)
	enginetest.Expect(t, []bool{stop.Busy(all[0]), stop.Busy(all[1])}, "[false true]")
	enginetest.ExpectError(t, stop.Finish(t.Context(), prices), "left running and billed as a Standard_D2s_v5, at 1.50 USD an hour")

	w.bootLog = mark
	stop = w.project.BeginStop(t.Context(), nil, all)
	enginetest.Expect(t, stop.Busy(all[1]), "false")
	w.Expect(t)
	enginetest.Must(t, stop.Finish(t.Context(), prices))
	w.Expect(t, ended)
}

func TestWhatTheOperatorCannotCapture(t *testing.T) {
	w := newWorld(t)
	w.configure(t, enginetest.Machine("scale_set", "hpc", "instances = 1"), enginetest.Machine("vm", "absent"))
	w.deploy()
	w.project.Existing.Hosts = append(w.project.Existing.Hosts, enginetest.VM("hpc", "hpc000000", "10.0.0.6", ""))
	w.project.Existing.Resources[1].Owned = false
	for name, want := range map[string]string{
		"typo":      `this config has no VM "typo"; its VMs are: absent, jump, builder`,
		"hpc":       "hpc is a scale set or a pool",
		"hpc000000": "hpc000000 is a scale set or a pool, or part of one",
		"absent":    "the VM absent does not exist",
		"jump":      "jump is the jump host, without which hpc000000 could not be reached",
		"builder":   "builder is not tagged as this cluster's",
	} {
		_, _, err := (&Manual{Project: w.project}).Plan(t.Context(), resources.Capture{VM: name})
		enginetest.ExpectError(t, err, want)
		if _, refused := errors.AsType[*azure.RefusedError](err); refused == (name == "typo") {
			t.Errorf("%s: the error is a %T", name, err)
		}
	}
	w.Expect(t)
}

func TestAManualCaptureCarriesOnWithoutAKey(t *testing.T) {
	w := newWorld(t)
	w.deploy().Stage = azure.StageDeprovisioned
	manual := &Manual{Project: w.project}
	target, exists, err := manual.Plan(t.Context(), resources.Capture{VM: "BUILDER", Name: "mine"})
	enginetest.Expect(t, []any{target.VM, exists, err}, "[builder true <nil>]")
	enginetest.Must(t, manual.Run(t.Context()))
	w.Expect(t, "capture builder as vm:id-builder", "image event", "delete builder")
}
