//go:build linux

package test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"azrig/test/internal/fleet"
)

var (
	chaosRuns = flag.Int("chaos.runs", 5, "how many seeds the chaos test tries")
	chaosSeed = flag.Uint64("chaos.seed", 1, "the first seed of the chaos test")
)

const (
	chaosSteps   = 5
	chaosTimeout = 3 * time.Minute
)

// chaosScript keeps its own account of what really ran, apart from azrig's.
const chaosScript = `#!/bin/bash -e
read -r boot </proc/sys/kernel/random/boot_id
echo "begin $2 $boot" >>"/var/tmp/$1"
for line in 1 2 3; do
	echo "$2 says $line"
	sleep "$3"
done
echo "end $2 $boot" >>"/var/tmp/$1"
`

// TestChaos disturbs builds at random points, and then holds what azrig said
// and recorded against what the scripts really did. A seed fixes the graph, the
// faults and their delays, but not how the processes race.
func TestChaos(t *testing.T) {
	azrig := binary(t)
	t.Parallel()
	hosts, err := fleet.StartQuick(3)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := hosts.Stop(); err != nil {
			t.Error(err)
		}
	})
	relay, err := hosts.StartRelay()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(relay.Close)
	tally := map[string]int{}
	for seed := *chaosSeed; seed < *chaosSeed+uint64(*chaosRuns); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			c := &chaos{
				T: t, azrig: azrig, hosts: hosts, relay: relay, random: rand.New(rand.NewPCG(seed, 0)),
				cluster: fmt.Sprint("chaos", seed), tally: tally,
			}
			c.run()
		})
	}
	t.Logf("over %d runs: %v", *chaosRuns, tally)
}

type chaos struct {
	*testing.T
	azrig   string
	hosts   *fleet.Fleet
	relay   *fleet.Relay
	random  *rand.Rand
	cluster string
	// desks are the folders of two workstations.
	desks [2]string
	// cut holds the boot ids that the test ended.
	cut   []string
	tally map[string]int
}

func (c *chaos) all() []string { return append([]string{fleet.Jump}, c.hosts.Nodes...) }

func (c *chaos) run() {
	c.writeConfigs()
	for range 2 + c.random.IntN(3) {
		c.disturbedRound()
	}
	// Nothing is disturbed any more, so one build must finish the job.
	if final := c.start(c.desks[0]); final.wait() != 0 {
		c.Fatalf("the last build failed:\n%s%s", &final.stdout, &final.stderr)
	}
	for _, host := range c.all() {
		for step := range chaosSteps {
			c.checkStep(host, fmt.Sprint("s", step))
		}
	}
	idle := c.start(c.desks[1])
	if idle.wait() != 0 || strings.Contains(idle.stdout.String(), `"outcome":"running"`) {
		c.Errorf("a further build found work to do:\n%s%s", &idle.stdout, &idle.stderr)
	}
}

func (c *chaos) writeConfigs() {
	config := c.hosts.Config(c.cluster, fleet.RelayAddress, fleet.RelayPort)
	for step := range chaosSteps {
		config += fmt.Sprintf("step \"s%d\" {\n  script = \"step.sh\"\n  tag = \"all\"\n  args = [%q, \"s%d\", \"%.3f\"]\n  sudo = %t\n  reboot = %t\n",
			step, c.cluster, step, c.random.Float64()*0.1, step > 0 && c.random.IntN(3) > 0, c.random.IntN(8) == 0)
		if step > 0 && c.random.IntN(2) == 0 {
			config += fmt.Sprintf("  after = [step.s%d]\n", step-1)
		}
		config += "}\n"
	}
	for i := range c.desks {
		c.desks[i] = c.TempDir()
		scripts := filepath.Join(c.desks[i], "scripts")
		err := errors.Join(os.Mkdir(scripts, 0o755), os.WriteFile(filepath.Join(scripts, "step.sh"), []byte(chaosScript), 0o755),
			os.WriteFile(filepath.Join(c.desks[i], "main.hcl"), []byte(config), 0o644))
		if err != nil {
			c.Fatal(err)
		}
	}
}

// disturbedRound starts one or two builds and injects faults until it kills them
// or lets them finish.
func (c *chaos) disturbedRound() {
	builds := []*chaosBuild{c.start(c.desks[0])}
	if c.random.IntN(3) == 0 {
		builds = append(builds, c.start(c.desks[1]))
		c.tally["rounds with two workstations"]++
	}
	for range 1 + c.random.IntN(3) {
		time.Sleep(time.Duration(c.random.IntN(450)) * time.Millisecond)
		if fault := c.random.IntN(6); fault < 3 {
			c.relay.Drop(c.random.IntN(2))
			c.tally["drops"]++
		} else if fault == 3 {
			c.reboot(c.all()[c.random.IntN(len(c.all()))])
		}
	}
	kill := c.random.IntN(5) > 0
	for _, build := range builds {
		if kill {
			_ = build.command.Process.Kill() // it may have finished
		}
		switch code := build.wait(); {
		case code < 0:
			c.tally["kills"]++
		case code != 0 && (code != 4 || !strings.Contains(build.stdout.String(), `"outcome":"lost"`)):
			c.Errorf("a build ended with %d, and nothing was lost:\n%s%s", code, &build.stdout, &build.stderr)
		}
	}
	if c.random.IntN(3) == 0 {
		if err := os.RemoveAll(filepath.Join(c.desks[0], ".azrig")); err != nil {
			c.Fatal(err)
		}
		c.tally["deleted states"]++
	}
}

func (c *chaos) reboot(host string) {
	// It fails if a step's own reboot gets there first.
	if boot, err := c.hosts.Reboot(host); err == nil {
		c.cut = append(c.cut, boot)
		c.tally["reboots"]++
	}
}

type chaosBuild struct {
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
	wait           func() int
}

// start starts a build, and checks each pass at the moment that it is reported.
func (c *chaos) start(desk string) *chaosBuild {
	ctx, cancel := context.WithTimeout(c.Context(), chaosTimeout)
	b := &chaosBuild{command: exec.CommandContext(ctx, "nsenter", "--net="+c.hosts.Network(), c.azrig, "build", "--json", "-c", desk)}
	b.command.Stderr = &b.stderr
	stdout, err := b.command.StdoutPipe()
	if err = errors.Join(err, b.command.Start()); err != nil {
		c.Fatal(err)
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for events := json.NewDecoder(io.TeeReader(stdout, &b.stdout)); ; {
			var e struct{ Type, Step, Host, Outcome string }
			if events.Decode(&e) != nil {
				return
			}
			if e.Type == "step" && e.Outcome == "passed" && len(c.account(e.Host, "end", e.Step)) == 0 {
				c.Errorf("false pass: %s has not reached its end on %s", e.Step, e.Host)
			}
		}
	})
	b.wait = func() int {
		defer cancel()
		reader.Wait()
		if _ = b.command.Wait(); ctx.Err() != nil {
			c.Errorf("a build hung:\n%s%s", &b.stdout, &b.stderr)
		}
		return b.command.ProcessState.ExitCode()
	}
	return b
}

// account returns the boot ids under which a script noted its begin or its end.
func (c *chaos) account(host, what, step string) []string {
	return fieldAfter(c.hosts.File(host, "/var/tmp/"+c.cluster), what+" "+step+" ", 0)
}

// fieldAfter returns one field of what follows a prefix, for each line that has it.
func fieldAfter(path, prefix string, index int) []string {
	content, _ := os.ReadFile(path) // an absent file has no such line
	var fields []string
	for line := range strings.Lines(string(content)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			fields = append(fields, strings.Fields(rest)[index])
		}
	}
	return fields
}

func (c *chaos) checkStep(host, step string) {
	journals, _ := filepath.Glob(c.hosts.File(host, "/var/lib/azrig/"+c.cluster+"/*/journal"))
	if len(journals) != 1 {
		c.Fatalf("%s has the journals %q", host, journals)
	}
	boots, endings := fieldAfter(journals[0], "start "+step+" ", 3), fieldAfter(journals[0], "end "+step+" ", 1)
	lost := len(boots) - 1
	c.tally["lost attempts"] += lost
	if want := append(slices.Repeat([]string{"lost"}, lost), "exit"); !slices.Equal(endings, want) {
		c.Errorf("%s on %s ended as %q, want %q", step, host, endings, want)
	}
	for _, boot := range boots[:lost] {
		if !slices.Contains(c.cut, boot) {
			c.Errorf("%s was lost on %s under boot %s, which the test did not end", step, host, boot)
		}
	}
	// A lost attempt may not have got as far as the script.
	begins := c.account(host, "begin", step)
	if len(begins) == 0 || begins[len(begins)-1] != boots[lost] || len(slices.Compact(slices.Clone(begins))) != len(begins) ||
		slices.ContainsFunc(begins, func(boot string) bool { return !slices.Contains(boots, boot) }) {
		c.Errorf("%s began on %s under the boots %q, but its attempts were under %q", step, host, begins, boots)
	}
	if !slices.Contains(c.account(host, "end", step), boots[lost]) {
		c.Errorf("the attempt of %s that passed on %s did not reach its end", step, host)
	}
	logs, _ := filepath.Glob(filepath.Join(c.desks[0], ".azrig/main/logs/*-"+step, fmt.Sprintf("%s.%d.log", host, lost+1)))
	log, err := os.ReadFile(strings.Join(logs, ""))
	if want := fmt.Sprintf("%[1]s says 1\n%[1]s says 2\n%[1]s says 3\n", step); err != nil || string(log) != want {
		c.Errorf("the log of %s on %s is %q, %v; want %q", step, host, log, err, want)
	}
}
