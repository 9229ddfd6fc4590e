package pools

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/hosts"
	"azrig/internal/shell"
	"azrig/internal/testenv"
	"azrig/resources/azure"
	"azrig/resources/rehearsal"
	"azrig/steps"
)

func TestMain(m *testing.M) {
	rehearsal.Main()
	os.Exit(m.Run())
}

// boot is one run of a pool's start task.
type boot struct {
	// blocks are the config's, besides the pool.
	blocks []string
	// probe is bash that looks at the node afterwards.
	probe string
}

// booted is what came of a boot.
type booted struct {
	probed string
	ledger steps.Ledger
}

func (b booted) result(step string) steps.Result {
	result, _ := b.ledger.Last(step, "n0")
	return result
}

// bootScript does what the service does at a boot, and ends each part of its output with a
// form feed. The node does not restart, so its record is made to say that it has.
const bootScript = `
sed -i "s/$(</proc/sys/kernel/random/boot_id)/earlier/" /var/lib/azrig/*/n0/record 2>/dev/null
cd "$(mktemp -d)" || exit
env AZ_BATCH_NODE_ID=n0 %s %s >/dev/null 2>&1
%s
printf '\f%%s\n\f' "$(<azrig/record)"
`

// bootNode runs start tasks in one throwaway node. They change the system, so they run nowhere else.
func bootNode(t *testing.T, boots ...boot) []booted {
	t.Helper()
	var script strings.Builder
	var waiters []Waiter
	for _, b := range boots {
		w, _ := newWaiter(t, append(b.blocks, enginetest.BatchPool("pool"))...)
		cluster, err := w.WithStartTasks(t.Context(), w.Config.Cluster, hosts.Snapshot{}, true)
		enginetest.Must(t, err)
		task := cluster.Machines[0].Pool.Batch.StartTask
		env := maps.Clone(task.Env)
		maps.Copy(env, task.Secrets)
		var assignments []string
		for name, value := range env {
			assignments = append(assignments, name+"="+value)
		}
		fmt.Fprintf(&script, bootScript, shell.Join(assignments...), task.Command, b.probe)
		waiters = append(waiters, w)
	}
	output := runInNode(t, script.String())
	parts := strings.Split(output, "\f")
	if len(parts) != 2*len(boots)+1 {
		t.Fatalf("the node printed:\n%s", output)
	}
	var all []booted
	for i, w := range waiters {
		now := nodes(1, idle)
		now.records["n0"] = parts[2*i+1]
		w.Cloud = &service{now: now}
		enginetest.Must(t, w.Survey(t.Context(), hosts.Snapshot{Inventory: azure.Inventory{Hosts: now.Hosts}}))
		all = append(all, booted{probed: strings.Join(strings.Fields(parts[2*i]), " "), ledger: w.Ledger})
	}
	return all
}

func runInNode(t *testing.T, script string) string {
	t.Helper()
	testenv.Slow(t)
	if err := rehearsal.Probe(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	cloud, err := rehearsal.Open(rehearsal.Options{Home: t.TempDir()})
	enginetest.Must(t, err)
	defer func() { enginetest.Must(t, cloud.Close()) }()
	dir := t.TempDir()
	enginetest.Must(t, os.WriteFile(filepath.Join(dir, "boots.sh"), []byte(script), 0o644))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var output strings.Builder
	_, err = cloud.Run(ctx, rehearsal.Command{Dir: dir, Args: []string{"bash", "boots.sh"}, Root: true, Output: &output})
	enginetest.Must(t, err)
	return output.String()
}

func poolStep(name, script string, keys ...string) string {
	return enginetest.Block("step", name, append(keys, `tag = "pool"`, fmt.Sprintf("inline = %q", script))...)
}

func TestAStartTaskKeepsToTheKeysOfItsSteps(t *testing.T) {
	t.Parallel()
	const probe = "cat /var/tmp/runs; ls /home/ops/azhpc_install_main/scripts | grep retried"
	const passesSecondTime = "echo try >>/var/tmp/runs; [ $(grep -c try /var/tmp/runs) = 2 ]"
	once := poolStep("once", "echo once >>/var/tmp/runs", "once = true")
	editedOnce := poolStep("once", "echo twice >>/var/tmp/runs", "once = true")
	everyBoot := poolStep("boot", "echo boot >>/var/tmp/runs", "every_boot = true")
	retried := poolStep("retried", passesSecondTime, "retries = 1")
	renamed := poolStep("renamed", passesSecondTime, "retries = 1")
	slow := poolStep("slow", "sleep 60", `timeout = "1s"`)
	daemon := poolStep("slow", "sleep 60 & true", `timeout = "30s"`)
	after := bootNode(t,
		boot{[]string{once, everyBoot, retried, slow}, probe},
		boot{[]string{editedOnce, everyBoot, retried, daemon}, probe},
		boot{[]string{editedOnce, renamed}, probe})

	enginetest.Expect(t, after[0].probed, "once boot try try retried.sh")
	enginetest.Expect(t, after[0].result("slow").Outcome, "failed")
	enginetest.Expect(t, after[0].result("slow").Reason, "it timed out")

	enginetest.Expect(t, after[1].probed, "once boot try try boot retried.sh")
	enginetest.Expect(t, after[1].result("slow").Outcome, "passed")

	// A renamed step keeps its record, and its old script leaves the folder.
	enginetest.Expect(t, after[2].probed, "once boot try try boot")
	enginetest.Expect(t, after[2].result("renamed").Outcome, "passed")
}

func TestAStartTaskUndoesOnlyTheMountsThatLeftTheConfig(t *testing.T) {
	t.Parallel()
	mount := func(name string) string {
		return enginetest.Block("mount", name, `tag = "pool"`, `path = "/`+name+`"`, `server = "10.0.0.4"`, `export = "/`+name+`"`)
	}
	const probe = `echo listed; cut -d" " -f2 /etc/fstab | sort; echo mounted; for path in /apps /data; do mountpoint -q $path && echo $path; done`
	both := boot{[]string{mount("apps"), mount("data")}, probe}
	after := bootNode(t, both, boot{[]string{mount("data")}, probe}, both)
	enginetest.Expect(t, after[0].probed, "listed /apps /data mounted /apps /data")
	enginetest.Expect(t, after[1].probed, "listed /data mounted /data")
	enginetest.Expect(t, after[2].probed, "listed /apps /data mounted /apps /data")
}
