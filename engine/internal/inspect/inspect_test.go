package inspect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/state"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
	"azrig/steps/remote"
)

// cloud has one boot log for every VM, one pool, and one value for every secret.
type cloud struct {
	pools.Cloud
	bootLog string
	pool    azure.Pool
}

func (c *cloud) BootLog(context.Context, azure.Host) (string, error) { return c.bootLog, nil }

func (c *cloud) Pool(context.Context, resources.Cluster, resources.Machine) (*azure.Pool, error) {
	return &c.pool, nil
}

func (c *cloud) Lookup(context.Context, resources.Cluster, resources.Lookup) (string, error) {
	return "correct-horse", nil
}

// newInspector has no SSH key, so it shows what the workstation saw last.
func newInspector(t *testing.T, c *cloud, vms []azure.Host, blocks ...string) *Inspector {
	cfg := enginetest.Config(t, "", blocks...)
	saved, err := state.Open(t.TempDir(), state.Owner{})
	enginetest.Must(t, err)
	t.Cleanup(func() { saved.Close() })
	events := &event.Sink{}
	macros := macro.Resolver{Config: cfg, Cloud: c}
	return &Inspector{
		Config: cfg, State: saved, Events: events,
		Operator: &login.Operator{Config: cfg, State: saved, Events: events, Console: c},
		Work:     &work.Source{Config: cfg, State: saved, Events: events, Macros: macros},
		Pools:    &pools.Service{Config: cfg, Ledger: saved, Events: events, Macros: macros, Cloud: c},
		List: func(context.Context) (hosts.Snapshot, error) {
			return hosts.Snapshot{Inventory: azure.Inventory{Hosts: vms}}, nil
		},
	}
}

// record keeps an attempt by the machine of the host's name, and returns its log.
func record(t *testing.T, saved *state.State, step, host string, outcome steps.Outcome, output string) string {
	result := steps.Result{Index: 1, Step: step, Host: host, Outcome: outcome, Machine: "id-" + host, Attempt: 1, Fetched: true}
	log, err := saved.LogPath(result)
	enginetest.Must(t, err)
	result.Log = log
	enginetest.Must(t, errors.Join(os.WriteFile(log, []byte(output), 0o600), saved.Record(result)))
	return log
}

func gpus(n int) (vms []azure.Host) {
	for i := range n {
		vms = append(vms, enginetest.VM("gpu", fmt.Sprint("gpu", i), fmt.Sprint("10.0.0.", i+1), ""))
	}
	return vms
}

func TestEachHostHasTheStateOfItsOwnMachine(t *testing.T) {
	vms := gpus(6)
	vms[2].VMID = "a-successor"
	vms[3].State = azure.Evicted
	vms[4].State = azure.Failed
	vms[4].Failure = &azure.Failure{Code: "AllocationFailed"}
	vms[5].Stage = azure.StageDeprovisioned
	in := newInspector(t, &cloud{}, vms, enginetest.Machine("scale_set", "gpu", "instances = 6"), enginetest.Step("driver", "gpu"))
	record(t, in.State, "driver", "gpu0", steps.Passed, "")
	record(t, in.State, "driver", "gpu1", steps.Failed, "")
	record(t, in.State, "driver", "gpu2", steps.Passed, "")
	status, err := in.Status(t.Context())
	enginetest.Must(t, err)
	enginetest.Expect(t, strings.Join(list.Map(status.Hosts, func(h HostStatus) string { return h.State + ": " + h.Reason }), "\n"), `ready: 
unusable: step driver failed
preparing: step driver is pending
evicted: 
unusable: Azure could not provision it: AllocationFailed
stopped: deprovisioned for capture`)
	enginetest.Expect(t, status.Counts, "map[evicted:1 preparing:1 ready:1 stopped:1 unusable:2]")
}

func TestAHostThatPassedIsUnusableIfItIsSilentOrUnhealthy(t *testing.T) {
	passed := []steps.Result{{Step: "driver", Outcome: steps.Passed}}
	enginetest.Expect(t, fmt.Sprintln(hostState(&hosts.Host{}, passed, errors.New("no answer"), "")), "unusable no answer\n")
	enginetest.Expect(t, fmt.Sprintln(hostState(&hosts.Host{}, passed, nil, "azrig health found gpu-count")), "unusable azrig health found gpu-count\n")
}

func TestADiagnosisNeedsNoSSHAndHoldsNoSecret(t *testing.T) {
	vms := gpus(3)
	vms[2].State = azure.Stopped
	c := &cloud{bootLog: "mounting with correct-horse\nKernel panic - not syncing\n"}
	in := newInspector(t, c, vms, enginetest.Machine("scale_set", "gpu", "instances = 3"), enginetest.Step("driver", "gpu", `args = [secret("kv", "token")]`))
	record(t, in.State, "driver", "gpu0", steps.Passed, "")
	record(t, in.State, "driver", "gpu1", steps.Failed, "refused correct-horse\n")
	found, err := in.Diagnose(t.Context(), nil)
	enginetest.Must(t, err)
	summaries := list.Map(found, func(d Diagnosis) string {
		return d.Name + ": " + strings.Join(list.Map(d.Causes, func(c Cause) string { return c.Summary }), "; ")
	})
	enginetest.Expect(t, summaries, "[gpu1: The kernel panicked; Step driver failed gpu2: It is stopped; The kernel panicked]")
	enginetest.Expect(t, found[0].Causes[1].Lines, "[refused (sensitive)]")
	enginetest.Expect(t, found[0].Unread, "[host's own logs: there is no SSH key to log in with]")
	if all := fmt.Sprint(found); strings.Contains(all, "correct-horse") || !strings.Contains(all, "mounting with (sensitive)") {
		t.Errorf("the evidence is %s", all)
	}

	in.Work.LacksSecrets = true
	_, err = in.Diagnose(t.Context(), nil)
	enginetest.ExpectError(t, err, "cannot be masked")
	enginetest.ExpectError(t, in.FetchLogs(t.Context()), "cannot be masked")
	enginetest.ExpectError(t, in.FollowLogs(t.Context(), LogQuery{}), "cannot be masked")
}

func TestAPoolWithoutNodesIsDiagnosedFromItsService(t *testing.T) {
	c := &cloud{pool: azure.Pool{Target: 1, Errors: []azure.Failure{{Code: "AccountCoreQuotaReached", Message: "no cores", Remedy: "ask for quota"}}}}
	found, err := newInspector(t, c, nil, enginetest.BatchPool("pool")).Diagnose(t.Context(), []string{"pool"})
	enginetest.Must(t, err)
	if len(found) != 1 || !strings.HasSuffix(found[0].Causes[0].Summary, "AccountCoreQuotaReached: no cores") || found[0].Causes[0].Remedy != "Ask for quota" {
		t.Errorf("got %+v", found)
	}
}

func TestASilentHostShowsTheEndOfItsBootLog(t *testing.T) {
	x := examination{Diagnosis: &Diagnosis{Evidence: map[string]string{"boot.log": "login:"}}, host: &hosts.Host{}}
	x.readHost(t.Context(), nil, &remote.ConnectError{Cause: remote.Refusal, Err: errors.New("refused")})
	enginetest.Expect(t, x.Causes[0].Lines, "[login:]")
	enginetest.Expect(t, x.Causes[1].Remedy, "sshd is not listening. A machine that has just been made may still be booting.")
}

func TestLogsAreSelectedAndOutliveTheirStep(t *testing.T) {
	in := newInspector(t, &cloud{}, nil, enginetest.Machine("scale_set", "gpu", "instances = 2"), enginetest.Step("driver", "gpu"))
	enginetest.Expect(t, in.LogsIncomplete(), "true")
	record(t, in.State, "driver", "gpu0", steps.Passed, "")
	record(t, in.State, "removed", "gpu0", steps.Passed, "")
	enginetest.Expect(t, in.LogsIncomplete(), "false")
	record(t, in.State, "driver", "gpu1", steps.Lost, "")
	enginetest.Expect(t, in.LogsIncomplete(), "true")
	for want, query := range map[string]LogQuery{
		"[driver/gpu0 driver/gpu1]":  {Step: "1"},
		"[removed/gpu0]":             {Step: "removed"},
		"[driver/gpu0 removed/gpu0]": {Hosts: []string{"GPU0"}},
		"[driver/gpu1]":              {Failed: true},
	} {
		logs, err := in.Logs(query)
		enginetest.Must(t, err)
		enginetest.Expect(t, list.Map(logs, func(e event.StepEvent) string { return e.Step + "/" + e.Host }), want)
	}
	_, err := in.Logs(LogQuery{Step: "drivers"})
	enginetest.ExpectError(t, err, `there is no step "drivers"`)

	expanded, unknown, err := in.ExpandHosts(t.Context(), []string{"gpu", "gone"})
	enginetest.Must(t, err)
	enginetest.Expect(t, [][]string{expanded, unknown}, "[[gpu000000 gpu000001 gone] [gone]]")
}

func TestFollowingShowsEachByteOnceAndEndsWithTheBuild(t *testing.T) {
	in := newInspector(t, &cloud{}, nil, enginetest.Machine("scale_set", "gpu", "instances = 1"), enginetest.Step("driver", "gpu"))
	var shown []string
	in.Events.Receive = func(e event.Event) { shown = append(shown, e.(event.OutputEvent).Text) }
	build, err := state.Open(in.State.Dir, state.Owner{})
	enginetest.Must(t, err)
	enginetest.Must(t, build.Lock("build"))
	synctest.Test(t, func(t *testing.T) {
		record(t, build, "driver", "gpu0", steps.Running, "one")
		ended := make(chan error)
		go func() { ended <- in.FollowLogs(t.Context(), LogQuery{}) }()
		time.Sleep(time.Minute)
		synctest.Wait()
		record(t, build, "driver", "gpu0", steps.Passed, "one two")
		enginetest.Must(t, build.Close())
		enginetest.Must(t, <-ended)
	})
	enginetest.Expect(t, strings.Join(shown, "|"), "one| two")
}

func TestHistoryToleratesNoMoreFailuresThanTheStepDoes(t *testing.T) {
	in := newInspector(t, &cloud{}, nil, enginetest.Machine("scale_set", "gpu", "instances = 2"), enginetest.Step("driver", "gpu", "tolerate = 1"))
	in.Operator.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	for i, want := range []string{"true", "false"} {
		record(t, in.State, "driver", fmt.Sprint("gpu", i), steps.Failed, "")
		history, err := in.History(t.Context())
		enginetest.Must(t, err)
		enginetest.Expect(t, history.Steps[0].Results[0].Tolerated, want)
	}
}
