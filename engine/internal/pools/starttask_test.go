package pools

import (
	"fmt"
	"strings"
	"testing"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

func TestAStartTaskFollowsTheAddressesThatItUses(t *testing.T) {
	w, _ := newWaiter(t, enginetest.BatchPool("pool"), enginetest.Machine("vm", "nfs"), enginetest.Step("setup", "pool", "args = [vm.nfs.private_ip]"))
	hash := func(address string) string {
		var s hosts.Snapshot
		s.Hosts = []azure.Host{enginetest.VM("nfs", "nfs", address, "")}
		cluster, err := w.WithStartTasks(t.Context(), w.Config.Cluster, s, true)
		enginetest.Must(t, err)
		pool, _ := list.Find(cluster.Machines, resources.Machine.HasStartTask)
		return pool.Pool.Batch.StartTask.Hash
	}
	first := hash("10.0.0.4")
	enginetest.Expect(t, []bool{hash("10.0.0.4") == first, hash("10.0.0.5") == first}, "[true false]")
	enginetest.Expect(t, declared.StartTaskPools(w.Config)[0].Pool.Batch.StartTask == nil, "true")
	enginetest.Expect(t, len(CheckStartTasks(w.Config)), "0")
}

func TestASecretNeverGoesInAStartTask(t *testing.T) {
	w, _ := newWaiter(t, enginetest.BatchPool("pool"), enginetest.Block("variable", "token", "sensitive = true", `default = "hunter22"`),
		enginetest.Step("open", "pool"), enginetest.Step("setup", "pool", "args = [var.token]"))
	enginetest.Expect(t, len(ExposedSecrets(w.Config)), "1")
	_, err := w.WithStartTasks(t.Context(), w.Config.Cluster, hosts.Snapshot{}, true)
	enginetest.ExpectError(t, err, `Step "setup" has a secret`)
}

func TestAPoolThatIsLeftHasItsStepsSkipped(t *testing.T) {
	w, s := newWaiter(t, enginetest.BatchPool("pool"), enginetest.Step("setup", "pool"))
	var report steps.Report
	w.Leave(&report, "why")
	enginetest.Expect(t, describe(report), "[pool skipped]")
	s.Expect(t, "info: pool is left as it is: why")
}

func TestASurveyRecordsWhatTheNodesHaveDone(t *testing.T) {
	w, s := newWaiter(t, enginetest.BatchPool("pool"), enginetest.Step("setup", "pool"))
	s.now = nodes(1, failed).with("wanted 1 running -")
	enginetest.Must(t, w.Survey(t.Context(), hosts.Snapshot{Inventory: azure.Inventory{Hosts: s.now.Hosts}}))
	result, _ := w.Ledger.Last("setup", "n0")
	enginetest.Expect(t, result.Outcome, "lost")
}

func TestWhatTheServiceSaysOfAPoolAndItsNodes(t *testing.T) {
	w, s := newWaiter(t, enginetest.BatchPool("pool"))
	state := func() string {
		all, err := w.Statuses(t.Context())
		enginetest.Must(t, err)
		return all[0].State + ": " + all[0].Summary()
	}
	enginetest.Expect(t, state(), "absent: no nodes")
	s.moments = []moment{nodes(1, idle, preparing, failed, azure.NodeUnusable)}
	s.moments[0].Resizing = true
	enginetest.Expect(t, state(), "resizing: 1 idle, 1 preparing, 1 start task failed, 1 unusable")
	for i, want := range []string{"//", "preparing//Its service reports it as preparing", "/Code: why/Its start task failed: why", "/Code: why/Its service reports Code: why"} {
		status := StatusOf(s.now.Hosts[i], false)
		trouble, err := w.Explain(t.Context(), s.now.Hosts[i])
		enginetest.Must(t, err)
		enginetest.Expect(t, status.State+"/"+status.Reason+"/"+trouble.Summary, want)
	}
}

func TestWhichNamesStandForTasks(t *testing.T) {
	mixed := enginetest.Config(t, "", enginetest.BatchPool("pool"), enginetest.Machine("vm", "head"))
	for names, want := range map[string]string{
		"":                            "map[] []",
		"pool head":                   "map[pool:[]] [head]",
		"pool-0123abcd pool-0123abcd": "map[pool:[pool-0123abcd]] []",
		"pool pool-0123abcd":          "map[pool:[]] []",
		"all typo":                    "map[] [all typo]",
	} {
		enginetest.Expect(t, fmt.Sprint(TaskTargets(mixed, strings.Fields(names))), want)
	}
	enginetest.Expect(t, fmt.Sprint(TaskTargets(enginetest.Config(t, "", enginetest.BatchPool("pool")), nil)), "map[pool:[]] []")
}
