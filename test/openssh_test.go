//go:build linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"azrig/internal/testenv"
	"azrig/internal/transcript"
	"azrig/test/internal/fleet"
)

// programs is the folder of the commands that scripts run.
var programs string

var buildOnce = sync.OnceValues(func() (string, error) {
	wrappers := map[string]string{
		"azrig":       `exec workstation "$(dirname "$0")/real/azrig" "$@"`,
		"workstation": `exec nsenter --net="$FLEET_NETWORK" "$@"`,
		"on":          `exec "$FLEET/fleet" exec "$FLEET" ssh -F "$FLEET/ssh_config" "$@"`,
	}
	for name, line := range wrappers {
		if err := os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n"+line+"\n"), 0o755); err != nil {
			return "", err
		}
	}
	return fleet.Build(filepath.Join(programs, "real"))
})

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "azrig-test"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

// built returns azrig as a user would build it.
func built(t *testing.T) string {
	t.Helper()
	testenv.Slow(t)
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// binary is built, if this machine can run a fleet.
func binary(t *testing.T) string {
	t.Helper()
	testenv.Slow(t)
	testenv.Root(t)
	testenv.Programs(t, fleet.Programs()...)
	return built(t)
}

type (
	fleetKey struct{}
	relayKey struct{}
)

// TestOpenSSH runs each file of testdata with a jump host and two nodes of its
// own. Each *.hcl file starts with their blocks, unless its name has "own" in
// it. Besides the commands of package transcript, a script has:
//
//	exec on HOST COMMAND     run a command through OpenSSH's own client
//	exec workstation COMMAND run a program where it can reach the jump host
//	drop [N]                 cut azrig's connections, and its next N
//	reboot HOST              cut a host's power, and wait for it to come back
func TestOpenSSH(t *testing.T) {
	binary(t)
	t.Parallel()
	testenv.Programs(t, "rsync", "script", "ssh-agent", "python3")
	commands := transcript.Commands()
	commands["drop"] = func(ts *testscript.TestScript, _ bool, args []string) {
		next, err := strconv.Atoi(append(args, "0")[0])
		ts.Check(err)
		ts.Value(relayKey{}).(*fleet.Relay).Drop(next)
	}
	commands["reboot"] = func(ts *testscript.TestScript, _ bool, args []string) {
		_, err := ts.Value(fleetKey{}).(*fleet.Fleet).Reboot(args[0])
		ts.Check(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, Setup: func(env *testscript.Env) error {
		hosts, err := fleet.StartQuick(2)
		if err != nil {
			return err
		}
		env.Defer(func() {
			if err := hosts.Stop(); err != nil {
				t.Error(err)
			}
		})
		relay, err := hosts.StartRelay()
		if err != nil {
			return err
		}
		env.Defer(relay.Close)
		env.Values[fleetKey{}], env.Values[relayKey{}] = hosts, relay
		env.Setenv("PATH", programs+":"+os.Getenv("PATH"))
		env.Setenv("FLEET", hosts.Dir)
		env.Setenv("FLEET_NETWORK", hosts.Network())
		transcript.Setup(env)
		return addHosts(env.WorkDir, hosts)
	}})
}

func addHosts(dir string, hosts *fleet.Fleet) error {
	configs, err := filepath.Glob(filepath.Join(dir, "*.hcl"))
	for _, path := range configs {
		if own, _ := filepath.Match("*own*", filepath.Base(path)); own {
			continue
		}
		steps, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, append([]byte(hosts.Config("test", fleet.RelayAddress, fleet.RelayPort)), steps...), 0o644); err != nil {
			return err
		}
	}
	return err
}
