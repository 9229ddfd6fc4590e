package heal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

// world is a scale set of four hosts, a VM, and all that a [Mender] calls.
type world struct {
	trace.Log
	mender   *Mender
	snapshot hosts.Snapshot
	cluster  *hosts.Cluster
	// room is how many new hosts the quota allows at once.
	room                 int
	drainErr, rescaleErr error
	// spareErr is the answer when more hosts are asked for.
	spareErr error
}

func newWorld(t *testing.T, checkKeys ...string) *world {
	t.Helper()
	cfg := enginetest.Config(t, "", enginetest.Machine("scale_set", "gpu", "instances = 4"), enginetest.Machine("vm", "head"),
		enginetest.Block("check", "gpus", append(checkKeys, `tag = "gpu"`)...), enginetest.Step("other", "all"))
	w := &world{room: 4}
	w.snapshot.Resources = []azure.Resource{{Type: "Microsoft.Compute/virtualMachineScaleSets", Name: "gpu", Owned: true}}
	for i := range 4 {
		w.snapshot.Hosts = append(w.snapshot.Hosts, enginetest.VM("gpu", fmt.Sprint("gpu", i), "10.0.0.4", ""))
	}
	w.cluster = hosts.New(cfg, w.snapshot)
	w.mender = &Mender{
		Config: cfg, Events: w.Sink(), Cloud: w, Deployment: w, Timeout: time.Hour, Restarted: map[string]bool{},
		Existing: &hosts.Latest{Snapshot: w.snapshot, List: func(context.Context) (hosts.Snapshot, error) { return w.snapshot, nil }},
		Drain: func(_ context.Context, bad []*hosts.Host) error {
			w.Notef("drain %s", hosts.Names(bad))
			return w.drainErr
		},
	}
	return w
}

func (w *world) Restart(_ context.Context, _ resources.Cluster, vms []azure.Host, _ func(azure.Progress)) error {
	w.Notef("restart %s", trace.Names(vms))
	return nil
}

func (w *world) DeleteInstances(_ context.Context, _ resources.Cluster, vms []azure.Host, _ func(azure.Progress)) error {
	w.Notef("delete %s", trace.Names(vms))
	return nil
}

func (w *world) Preflight(_ context.Context, o azure.DeployOptions) ([]preflight.Finding, error) {
	if o.Spares["gpu"] > w.room {
		return []preflight.Finding{{Severity: preflight.Error, Summary: "no quota", Remedy: "ask for more"}}, nil
	}
	return nil, nil
}

func (w *world) Rescale(_ context.Context, o azure.DeployOptions) error {
	w.Notef("rescale spares=%d hold=%v", o.Spares["gpu"], o.Holds["gpu"])
	if w.spareErr != nil && o.Spares != nil {
		return w.spareErr
	}
	return w.rescaleErr
}

func failing(names ...string) (report steps.Report) {
	for _, name := range names {
		report.Results = append(report.Results, steps.Result{Index: 1, Step: "gpus", Host: name, Outcome: steps.Failed, Attempt: 1, Reason: "xid"})
	}
	return report
}

// mend requires whether another pass over the steps is due.
func (w *world) mend(t *testing.T, report steps.Report, wantAgain bool) {
	t.Helper()
	again, err := w.mender.Mend(t.Context(), w.cluster, report)
	if err != nil || again != wantAgain {
		t.Errorf("got %t, %v, want %t", again, err, wantAgain)
	}
}

const (
	drop    = `on_failure = "drop"`
	replace = `on_failure = "replace"`
)

func TestAHostIsRebootedOnceAndThenReplacedBeforeItIsDeleted(t *testing.T) {
	w := newWorld(t, replace, "tries = 1")
	w.cluster.Find("gpu1").RebootMayCure = true
	w.mend(t, failing("gpu1"), true)
	w.Expect(t, "drain [gpu1]", "info: Rebooting gpu1, which failed check gpus", "restart [gpu1]")
	w.mend(t, failing("gpu1"), true)
	w.Expect(t, "drain [gpu1]", "info: Replacing gpu1, which failed check gpus (try 1 of 1)",
		"rescale spares=1", "delete [gpu1]", "gpu1 replaced: replaced after check gpus: xid")
	w.mend(t, failing("gpu2"), false)
	w.Expect(t, "drain [gpu2]", "warning: Check gpus still fails after 1 tries",
		"warning: Keeping gpu2 | Without them 1 of 4 hosts would be missing, and check gpus tolerates 0.")
	enginetest.Expect(t, len(w.mender.Removed), "1")
}

func TestEachTryIsARoundOfReplacing(t *testing.T) {
	w := newWorld(t, replace, "tries = 2")
	for try, name := range []string{"gpu0", "gpu1"} {
		w.mend(t, failing(name), true)
		w.Expect(t, "drain", fmt.Sprintf("info: Replacing %s, which failed check gpus (try %d of 2)", name, try+1), "rescale", "delete", name+" replaced")
	}
	w.mend(t, failing("gpu2"), false)
	w.Expect(t, "drain", "warning: Check gpus still fails after 2 tries", "warning: Keeping gpu2")
}

func TestReplacingKeepsWithinTheQuota(t *testing.T) {
	w := newWorld(t, replace, "tolerate = 2")
	w.room = 1
	w.mend(t, failing("gpu0", "gpu1"), true)
	w.Expect(t, "drain", "info: Replacing", "rescale spares=1", "delete [gpu0]", "gpu0 replaced", "rescale spares=1", "delete [gpu1]", "gpu1 replaced")
	w.room = 0
	w.mend(t, failing("gpu2"), true)
	w.Expect(t, "drain", "info: Replacing", "warning: There is no room for a new host beside gpu2 | No quota\nAsk for more",
		"info: Dropping gpu2", "rescale spares=0 hold={3 1}", "delete [gpu2]", "gpu2 dropped")
}

func TestDroppingCountsTheHostsThatEarlierBuildsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		hold azure.Hold
		want []string
	}{
		"room for one more":   {azure.Hold{Count: 4, Dropped: 1}, []string{"drain", "info: Dropping", "rescale spares=0 hold={3 2}", "delete [gpu3]", "gpu3 dropped"}},
		"at the limit":        {azure.Hold{Count: 4, Dropped: 2}, []string{"drain", "warning: Keeping gpu3 | Without them 3 of 6 hosts would be missing, and check gpus tolerates 2."}},
		"an interrupted drop": {azure.Hold{Count: 3, Dropped: 2}, []string{"drain", "info: Dropping", "rescale spares=0 hold={3 2}", "delete [gpu3]", "gpu3 dropped"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, drop, "tolerate = 2")
			w.snapshot.Holds = map[string]azure.Hold{"gpu": c.hold}
			w.mend(t, failing("gpu3"), len(c.want) > 2)
			w.Expect(t, c.want...)
		})
	}
}

func TestHostsAreKeptWhenAllFail(t *testing.T) {
	w := newWorld(t, drop)
	report := failing("gpu0", "gpu1", "gpu2", "gpu3")
	w.mend(t, report, false)
	w.Expect(t, "warning: Every host fails check gpus in the same way")
	report.Results[0].Reason = "ecc"
	w.mend(t, report, false)
	w.Expect(t, "drain", "warning: Keeping gpu0, gpu1, gpu2, gpu3 | Without them 4 of 4 hosts would be missing, and check gpus tolerates 3.")
}

func TestLikeEvidenceOnThreeHostsIsNotBlamedOnTheHardware(t *testing.T) {
	w := newWorld(t, drop, "tolerate = 1")
	w.snapshot.Hosts = w.snapshot.Hosts[:3]
	w.cluster = hosts.New(w.mender.Config, w.snapshot)
	judge := Judge(w.mender.Config.Steps[0], w.cluster, &event.Sink{})
	report := failing("gpu0", "gpu1", "gpu2")
	for i, result := range report.Results {
		judged, err := judge(result.Host, strings.NewReader(diskEvidence(1)))
		enginetest.Must(t, err)
		report.Results[i].Outcome = judged.Outcome
		report.Results[i].Reason = judged.Summary
	}
	w.mend(t, report, false)
	w.Expect(t, "warning: Every host fails check gpus in the same way")
}

func TestOnlyAVerdictOnTheClustersOwnScaleSetIsMended(t *testing.T) {
	for name, change := range map[string]func(*world, *steps.Report){
		"the build has a fault": func(_ *world, r *steps.Report) { r.Faulted = true },
		"it was cancelled":      func(_ *world, r *steps.Report) { r.Results[0].Reason = steps.ReasonCancelled },
		"it never started":      func(_ *world, r *steps.Report) { r.Results[0].Attempt = 0 },
		"it is tolerated":       func(_ *world, r *steps.Report) { r.Results[0].Tolerated = true },
		"the set is another's":  func(w *world, _ *steps.Report) { w.snapshot.Resources[0].Owned = false },
		"a step has failed too": func(_ *world, r *steps.Report) {
			r.Results = append(r.Results, steps.Result{Index: 2, Step: "other", Host: "gpu1", Outcome: steps.Failed, Attempt: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, drop)
			report := failing("gpu0")
			change(w, &report)
			w.mend(t, report, false)
			w.Expect(t)
		})
	}
}

func TestNothingIsDeletedAfterASetback(t *testing.T) {
	w := newWorld(t, replace)
	w.rescaleErr = errors.New("no capacity")
	_, err := w.mender.Mend(t.Context(), w.cluster, failing("gpu3"))
	enginetest.ExpectError(t, err, "replacing gpu3: no capacity")
	w.Expect(t, "drain", "info: Replacing", "rescale")

	w.drainErr = errors.New("jobs remain")
	_, err = w.mender.Mend(t.Context(), w.cluster, failing("gpu3"))
	enginetest.ExpectError(t, err, "jobs remain")
	w.Expect(t, "drain")

	w.snapshot.Hosts = w.snapshot.Hosts[:3]
	w.mend(t, failing("gpu3"), false)
	w.Expect(t, "warning: Azure no longer has gpu3")
}

func TestAHostThatIsNotToBlameIsKept(t *testing.T) {
	w := newWorld(t, replace)
	w.cluster.Find("gpu1").Blameless = true
	w.mend(t, failing("gpu1"), false)
	w.Expect(t, "warning: No single host is to blame")
}

func TestMendingASetThatMayBeShort(t *testing.T) {
	w := newWorld(t, replace, "tolerate = 3")
	w.cluster.Find("gpu0").Spec.MinCount = 3
	w.snapshot.Holds = map[string]azure.Hold{"gpu": {Count: 6}}
	w.spareErr = &azure.DeployError{Failures: []azure.Failure{{Cause: azure.Capacity}}}
	w.mend(t, failing("gpu3"), true)
	w.Expect(t, "drain", "info: Replacing", "rescale spares=1", "warning: Azure has no capacity",
		"info: Dropping", "rescale spares=0 hold={5 1}", "delete [gpu3]", "gpu3 dropped")
	w.mend(t, failing("gpu2", "gpu3"), false)
	w.Expect(t, "drain", "info: Replacing", "rescale spares=2", "warning: Azure has no capacity",
		"warning: Keeping gpu2, gpu3 | Without them gpu would have 2 hosts, and its min_instances is 3.")
}
