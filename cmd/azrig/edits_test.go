//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	editRuns = flag.Int("edits.runs", 4, "how many seeds the test of edits tries")
	editSeed = flag.Uint64("edits.seed", 1, "the first seed of the test of edits")
)

// TestEdits edits a built config at random, with failures between. The hosts,
// their files and the image must then be those of a fresh build of the final
// config, and an edit that was refused must have changed nothing.
func TestEdits(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() { t.Logf("over %d runs: %v", *editRuns, tally) })
	for seed := *editSeed; seed < *editSeed+uint64(*editRuns); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			outcomes := tryEdits(rand.New(rand.NewPCG(seed, 0)), desk{newWorkstation(t)}, desk{newWorkstation(t)})
			mu.Lock()
			defer mu.Unlock()
			for _, outcome := range outcomes {
				tally[outcome]++
			}
		})
	}
}

// tryEdits returns how each build of an edit ended.
func tryEdits(random *rand.Rand, edited, fresh desk) (outcomes []string) {
	m := newModel(random)
	// An image's first build may fail too, and leave its VM to be edited.
	m.steps[len(m.steps)-1].broken = random.IntN(3) == 0
	edited.build(m, 0, 4)
	for range 1 + random.IntN(3) {
		next := m.clone()
		if random.IntN(2) == 0 {
			next.mend()
		}
		for range 1 + random.IntN(2) {
			edited.Log(next.edit(random))
		}
		before := edited.hosts(m)
		switch edited.build(next, 0, 2, 3, 4) {
		case 0:
			outcomes = append(outcomes, "applied")
			m = next
		case 4:
			outcomes = append(outcomes, "failed")
			m = next
		default:
			outcomes = append(outcomes, "refused")
			if diff := cmp.Diff(before, edited.hosts(m)); diff != "" {
				edited.Fatalf("a refused build changed the cluster:\n%s", diff)
			}
		}
	}
	if m.mend() {
		edited.build(m, 0)
	}
	fresh.build(m, 0)
	got, want := edited.result(m), fresh.result(m)
	if !m.makesImage() {
		got.dropLeftovers(want)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		edited.Fatalf("a fresh build differs (-fresh +edited):\n%s\n%s", diff, m.files()["main.hcl"])
	}
	return outcomes
}

// seen has a cluster's hosts, by machine and position, since their names may differ.
type seen map[string]seenHost

type seenHost struct {
	Size, Image string
	Files       map[string]string
}

// dropLeftovers allows for what steps that are no longer a running host's have
// left on it, and for the order in which changed ones ran again.
func (s seen) dropLeftovers(fresh seen) {
	for name, host := range s {
		delete(fresh[name].Files, "/opt/order")
		maps.DeleteFunc(host.Files, func(path, _ string) bool { return fresh[name].Files[path] == "" })
	}
}

// desk is a workstation whose config is a model's.
type desk struct{ workstation }

// try runs a command that must exit with one of the allowed codes.
func (d desk) try(allowed []int, args ...string) (code int, stdout []byte) {
	d.Helper()
	var stderr strings.Builder
	command := d.command(append([]string{"--debug=false"}, args...)...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		d.check(err)
	}
	code = command.ProcessState.ExitCode()
	if !slices.Contains(allowed, code) {
		d.Fatalf("%s exited with %d:\n%s%s", args, code, stdout, &stderr)
	}
	if code == 2 || code == 3 {
		d.Logf("refused: %s", &stderr)
	}
	return code, stdout
}

func (d desk) configure(m model) {
	for name, content := range m.files() {
		d.write(name, content)
	}
}

func (d desk) build(m model, allowed ...int) int {
	d.Helper()
	d.configure(m)
	code, _ := d.try(allowed, append([]string{"build", "--yes", "--prune"}, m.variables()...)...)
	d.Logf("the build exited with %d", code)
	return code
}

// result returns the cluster's hosts, or one that has booted the image.
func (d desk) result(m model) seen {
	if !m.makesImage() {
		return d.hosts(m)
	}
	flags := append([]string{"-c", "trial.hcl"}, m.variables()...)
	d.run(append([]string{"build"}, flags...)...)
	all := d.look(flags)
	for name, host := range all {
		host.Image = "" // its version counts the builds
		all[name] = host
	}
	return all
}

func (d desk) hosts(m model) seen {
	d.configure(m)
	return d.look(m.variables())
}

func (d desk) look(flags []string) seen {
	var status struct {
		Hosts []struct{ Name, Resource, Size, Image string }
	}
	d.decode(&status, append([]string{"status", "--json"}, flags...))
	all := seen{}
	if len(status.Hosts) == 0 {
		return all
	}
	var ran struct {
		Hosts []struct{ Host, Stdout string }
	}
	const list = `grep -s . /opt/out/* /opt/order /dev/null; echo "system:$(. /etc/os-release; echo $VERSION_ID)"`
	d.decode(&ran, slices.Concat([]string{"run", "--json", "--nodes", "all"}, flags, []string{list}))
	files := map[string]map[string]string{}
	for _, host := range ran.Hosts {
		files[host.Host] = map[string]string{}
		for line := range strings.Lines(host.Stdout) {
			path, content, _ := strings.Cut(line, ":")
			files[host.Host][path] += content
		}
	}
	position := map[string]int{}
	for _, host := range status.Hosts {
		position[host.Resource]++
		all[fmt.Sprint(host.Resource, " ", position[host.Resource])] = seenHost{Size: host.Size, Image: host.Image, Files: files[host.Name]}
	}
	return all
}

func (d desk) decode(into any, args []string) {
	d.Helper()
	_, stdout := d.try([]int{0}, args...)
	if err := json.Unmarshal(stdout, into); err != nil {
		d.Fatalf("%s: %v\n%s", args, err, stdout)
	}
}
