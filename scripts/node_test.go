package scripts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal"
	"azrig/scripts"
)

func TestMain(m *testing.M) {
	rehearsal.Main()
	testenv.HoldToSchemas()
	os.Exit(m.Run())
}

// trial is one run of a script in a throwaway node. The scripts change the
// system, so no test runs them in any other way.
type trial struct {
	name string
	node system
	// setup and afterwards are bash, with the functions of testdata/machine.sh.
	setup, afterwards string
	args              string
	twice, notRoot    bool

	exitCode int
	// output holds phrases that the script, or afterwards, must print.
	output []string
	// commands is the whole record of commands issued, unless anyCommands is set.
	commands    []string
	anyCommands bool
}

// system is a distribution, as ID-VERSION, and a step's environment. The zero
// value leaves the node as it is: Ubuntu 24.04, with no GPU.
type system struct {
	distribution string
	env          []string
}

func on(distribution string, env ...string) system { return system{distribution, env} }

func says(phrases ...string) []string { return phrases }

// How the library calls each package manager.
const (
	apt = "apt-get -y -o DPkg::Lock::Timeout=30 -o Dpkg::Options::=--force-confold "
	dnf = "dnf -y --setopt=exit_on_lock=True "
	yum = "yum -y --setopt=exit_on_lock=True --setopt=skip_missing_names_on_install=False "
)

var probed = sync.OnceValue(rehearsal.Probe)

func openCloud(t *testing.T, faults ...string) *rehearsal.Cloud {
	t.Helper()
	testenv.Slow(t)
	if err := probed(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	cloud, err := rehearsal.Open(rehearsal.Options{Home: t.TempDir(), Faults: faults})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	})
	return cloud
}

// folder holds these files and machine.sh.
func folder(t *testing.T, files ...scripts.File) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func runIn(t *testing.T, cloud *rehearsal.Cloud, command rehearsal.Command) (rehearsal.Result, string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var output strings.Builder
	command.Output = &output
	result, err := cloud.Run(ctx, command)
	if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	return result, output.String()
}

func tryScript(t *testing.T, name string, trials []trial) {
	t.Helper()
	script, ok := scripts.Lookup(name)
	if !ok {
		t.Fatalf("no script %s", name)
	}
	try(t, folder(t, script.Files...), "bash "+name, trials)
}

func try(t *testing.T, dir, invocation string, trials []trial) {
	t.Helper()
	t.Parallel()
	cloud := openCloud(t)
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) {
			line := invocation + " " + c.args
			if c.twice {
				line = fmt.Sprintf("%s && : >/run/azrig/stand-ins && %[1]s", line)
			}
			setup := c.setup
			if id, version, ok := strings.Cut(c.node.distribution, "-"); ok {
				setup = fmt.Sprintf("os %s %s; %s", id, version, setup)
			}
			args := slices.Concat([]string{"sudo", "env"}, c.node.env, []string{"bash", "machine.sh", setup, line, c.afterwards})
			if c.notRoot {
				args = args[1:]
			}
			result, output := runIn(t, cloud, rehearsal.Command{Dir: dir, Args: args})
			c.check(t, result, output)
		})
	}
}

func (c trial) check(t *testing.T, result rehearsal.Result, output string) {
	t.Helper()
	if result.ExitCode != c.exitCode {
		t.Errorf("exit code = %d, want %d", result.ExitCode, c.exitCode)
	}
	for _, phrase := range c.output {
		if !strings.Contains(output, phrase) {
			t.Errorf("the output lacks %q", phrase)
		}
	}
	if diff := cmp.Diff(strings.Join(c.commands, "\n"), strings.Join(result.StandIns, "\n")); diff != "" && !c.anyCommands {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
	if t.Failed() {
		t.Logf("output:\n%s", output)
	}
}
