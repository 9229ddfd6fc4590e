package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/state"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
	"azrig/steps/remote"
)

func TestMain(m *testing.M) {
	testenv.QuickKeys()
	os.Exit(m.Run())
}

// newConfig has the controller head, and the partition burst of three nodes.
func newConfig(t *testing.T, blocks ...string) *config.Config {
	t.Helper()
	return enginetest.Config(t, "jump_host = vm.head", append(blocks,
		enginetest.Machine("vm", "head", "public_ip = true", `managed_identity = { role = "contributor" }`),
		enginetest.Machine("slurm_partition", "burst", "instances = 3"),
		enginetest.Block("step", "controller", `script = "slurm_controller.sh"`, `tag = "head"`, "sudo = true"),
		enginetest.Block("step", "node", `script = "slurm_node.sh"`, `tag = "burst"`, "sudo = true"))...)
}

// cloud makes nodes that never answer.
type cloud struct {
	trace.Log
	snapshot  hosts.Snapshot
	deployErr error
	// dialled has the addresses that were tried.
	dialled sync.Map
}

func names(nodes []resources.Machine) []string {
	return list.Map(nodes, func(m resources.Machine) string { return m.Name })
}

func (c *cloud) add(name string, state azure.HostState) {
	vm := enginetest.VM(name, name, "10.0.0.9", "")
	vm.State = state
	c.snapshot.OnDemand = append(c.snapshot.OnDemand, vm)
}

func (c *cloud) DeployNodes(_ context.Context, _ resources.Cluster, nodes []resources.Machine, _ string, _ func(azure.Progress)) error {
	c.Notef("deploy %s with the operator's key %q", names(nodes), nodes[0].ExtraKey)
	if c.deployErr == nil {
		c.add(nodes[0].Name, azure.Running)
	}
	return c.deployErr
}

func (c *cloud) DeleteNodes(ctx context.Context, _ resources.Cluster, nodes []resources.Machine, _ func(azure.Progress)) error {
	c.Notef("delete %s", names(nodes))
	c.snapshot.OnDemand = list.Filter(c.snapshot.OnDemand, func(vm azure.Host) bool { return !slices.Contains(names(nodes), vm.Name) })
	return ctx.Err()
}

func (c *cloud) NodeAccess(_ context.Context, _ resources.Cluster, node resources.Machine, lookups []resources.Lookup) error {
	return fmt.Errorf("%s needs %s", node.Name, lookups)
}

func (c *cloud) BootLog(context.Context, azure.Host) (string, error) { return "", azure.ErrNoBootLog }

func (c *cloud) dial(_ context.Context, _, address string) (net.Conn, error) {
	c.dialled.Store(address, true)
	return nil, errors.New("no route")
}

func newScaler(t *testing.T, blocks ...string) (*Scaler, *cloud) {
	t.Helper()
	cfg := newConfig(t, blocks...)
	enginetest.Must(t, remote.GenerateKey(cfg.SSHKey))
	saved, err := state.Open(filepath.Join(t.TempDir(), "state"), state.Owner{})
	enginetest.Must(t, err)
	c := &cloud{}
	c.snapshot.GroupExists = true
	c.snapshot.Hosts = []azure.Host{enginetest.VM("head", "head", "10.0.0.4", "192.0.2.1")}
	c.snapshot.Hosts[0].PublicKeys = []string{"theirs"}
	quiet := &event.Sink{}
	s := &Scaler{
		Config: cfg, State: saved, Events: c.Sink(), Cloud: c, List: func(context.Context) (hosts.Snapshot, error) { return c.snapshot, nil },
		Operator: &login.Operator{Config: cfg, State: saved, Events: quiet, Console: c, Dial: c.dial},
		Work:     &work.Source{Config: cfg, State: saved, Events: quiet},
	}
	t.Cleanup(func() {
		s.Operator.Close()
		saved.Close()
	})
	return s, c
}

func TestResumeLeavesNoNodeThatIsNotReady(t *testing.T) {
	s, c := newScaler(t)
	c.add("burst-0001", azure.Stopped)
	c.add("burst-0003", azure.Stopped)
	c.deployErr = errors.New("no capacity")
	ready, err := s.Resume(t.Context(), "burst-[0001-0002]", ResumeOptions{Timeout: time.Hour})
	enginetest.Expect(t, []any{ready, err}, "[[] no capacity]")
	c.Expect(t, "delete [burst-0001]", `deploy [burst-0001 burst-0002] with the operator's key "theirs"`,
		"warning: Deleting the nodes that are not ready: 2 of 2", "delete [burst-0001 burst-0002]")
}

func TestResumeDeletesASilentNodeEvenAfterItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := newScaler(t)
		began := time.Now()
		ready, err := s.Resume(t.Context(), "burst-0002", ResumeOptions{Timeout: 3 * time.Minute, On: "head.internal"})
		enginetest.Expect(t, []any{ready, time.Since(began), err != nil}, "[[] 3m0s true]")
		enginetest.Expect(t, len(c.snapshot.OnDemand), "0")
		_, direct := c.dialled.Load("10.0.0.9:22")
		_, public := c.dialled.Load("192.0.2.1:22")
		enginetest.Expect(t, []bool{direct, public}, "[true false]")
	})
}

func TestAnUnknownNodeStopsAResumeButNotASuspend(t *testing.T) {
	s, c := newScaler(t)
	const want = "burst-0004 is no node of a slurm_partition; the config has: burst-[0001-0003]"
	_, err := s.Resume(t.Context(), "burst-[0003-0004]", ResumeOptions{Timeout: time.Hour})
	enginetest.ExpectError(t, err, want)
	c.Expect(t)
	enginetest.ExpectError(t, s.Suspend(t.Context(), "burst-[0003-0004]", time.Hour), want)
	c.Expect(t, "delete [burst-0003]")
}

func TestCallsOnOneNodeTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := newScaler(t)
		unlock, err := s.lock(t.Context(), s.Config.Cluster.OnDemand[:1])
		enginetest.Must(t, err)
		time.AfterFunc(90*time.Second, unlock)
		const waiting = "info: Waiting for another call that works on burst-0001"
		enginetest.Must(t, s.Suspend(t.Context(), "burst-0002", time.Minute))
		enginetest.ExpectError(t, s.Suspend(t.Context(), "burst-0001", time.Minute), "waiting for another call")
		enginetest.Must(t, s.Suspend(t.Context(), "burst-0001", time.Minute))
		c.Expect(t, "delete [burst-0002]", waiting, waiting, "delete [burst-0001]")
	})
}

func TestANodeIsReadyOnlyIfEveryStepIsDone(t *testing.T) {
	s, c := newScaler(t, enginetest.Block("check", "soft", `tag = "burst"`, `on_failure = "warn"`))
	report := steps.Report{Unreachable: map[string]error{"c": errors.New("no route")}, Results: []steps.Result{
		{Index: 1, Host: "a", Outcome: steps.Failed}, {Index: 3, Host: "a", Outcome: steps.Passed},
		{Index: 3, Step: "node", Host: "b", Outcome: steps.Lost}, {Index: 3, Host: "c", Outcome: steps.Pending},
	}}
	enginetest.Expect(t, fmt.Sprint((&run{Scaler: s}).judge(report, []string{"a", "b", "c"})), "[a] true")
	c.Expect(t, "warning: c could not be reached", "warning: b is not ready: step node lost")
}

func TestANodeThatSlurmDeletesDoesNotFailABuild(t *testing.T) {
	for deleted, faulted := range map[bool]string{true: "false", false: "true"} {
		synctest.Test(t, func(t *testing.T) {
			s, c := newScaler(t)
			c.add("burst-0001", azure.Running)
			c.add("burst-0002", azure.Stopped)
			_, err := s.Operator.SignInAsCluster(c.snapshot)
			enginetest.Must(t, cmp.Or(err, s.State.Create()))
			nodes := s.Running(c.snapshot)
			enginetest.Expect(t, []any{nodes.Any(), nodes.Stopped}, "[true [burst-0002]]")
			adjust := func(*login.Site, *steps.Options) {
				if deleted {
					c.snapshot.OnDemand = nil
				}
			}
			var total steps.Report
			enginetest.Must(t, nodes.Update(t.Context(), adjust, &total))
			enginetest.Expect(t, total.Faulted || total.StepFailed, faulted)
		})
	}
}

// comparer finds the same edits on every node.
type comparer []string

func (c comparer) NodeEdits(_ context.Context, _ resources.Cluster, nodes []resources.Machine, _ []string) (map[string][]string, error) {
	edits := map[string][]string{}
	for _, node := range nodes {
		edits[node.Name] = c
	}
	return edits, nil
}

func TestAPartitionCannotChangeUnderItsNodes(t *testing.T) {
	cfg := newConfig(t)
	var c cloud
	judge := func() []event.DiagnosticEvent {
		findings, err := JudgeEdits(t.Context(), comparer{"size", "image"}, cfg, c.snapshot, nil)
		enginetest.Must(t, err)
		return findings
	}
	enginetest.Expect(t, len(judge()), "0")
	c.add("burst-0001", azure.Running)
	c.add("burst-0003", azure.Running)
	enginetest.Expect(t, c.Sink().Announce(judge()), "preflight refused")
	c.Expect(t, "error: the image of partition burst cannot change while it has nodes that were made otherwise | Build again once they have gone. "+
		"To have them deleted after their jobs, run on the head node: sudo scontrol update nodename=burst-0001,burst-0003 state=power_down_asap",
		"error: the size of partition burst cannot become Standard_D2s_v5")
}
