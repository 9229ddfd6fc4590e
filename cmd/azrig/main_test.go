package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"azrig/internal/testenv"
	"azrig/internal/transcript"
	"azrig/resources/rehearsal"
	"azrig/steps/remote"
)

var update = flag.Bool("update", false, "rewrite the expected output in transcripts")

func TestMain(m *testing.M) {
	rehearsal.Main()
	if os.Getenv("AZRIG_REHEARSAL_HOME") != "" { // which TestOnAzure does not pass on
		testenv.QuickKeys()
	}
	if _, linked := aliases()[filepath.Base(os.Args[0])]; linked {
		main()
	}
	testscript.Main(m, map[string]func(){"azrig": mainOnceProbed})
}

// mainOnceProbed is main for the hundreds of builds that follow [probeNodes].
func mainOnceProbed() {
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	a.probe = func() error { return nil }
	os.Exit(execute(a, os.Args))
}

func TestNothingIsRehearsedWhereNodesCannotRun(t *testing.T) {
	dir := t.TempDir()
	home := filepath.Join(dir, "home")
	t.Setenv("AZRIG_REHEARSAL_HOME", home)
	out, err := os.Create(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	a := newApp(nil, out, out)
	a.probe = func() error { return errors.New("no namespaces") }
	root := newRootCommand(a)
	root.SetArgs([]string{"build", "--local", "-c", "../../examples/gpu-image"})
	if err := root.Execute(); err == nil || err.Error() != "no namespaces" {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(home); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the rehearsal's home: %v", err)
	}
}

func TestTranscripts(t *testing.T) { runTranscripts(t, "testdata/script") }

// TestSlurm's transcripts take minutes, so they do not queue behind the others.
func TestSlurm(t *testing.T) { runTranscripts(t, "testdata/slurm") }

// runTranscripts runs each file of a folder in a rehearsal home of its
// own. Besides the commands of package transcript, a script has:
//
//	needs nodes        skip under -short; and skip, or fail in CI, where nodes cannot run.
//	                   The folder gets a key for hpcadmin, unless the line says keyless.
//	needs nodes quick  the same for a journey that -short takes too
//	needs reference    the same without the reference data, which is in $REFERENCE
//	needs rootfs       the same for full nodes, whose root is in $ROOTFS and has $PACKAGES,
//	                   among them any that the line goes on to name
//	$EXAMPLES          the examples folder
//	$GUIDES            the folder of the manual's guides
func runTranscripts(t *testing.T, dir string) {
	t.Parallel()
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	commands := transcript.Commands()
	commands["needs"] = needs
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: commands, UpdateScripts: *update, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".cloud")
			env.Setenv("AZRIG_REHEARSAL_HOME", home)
			env.Vars = append(env.Vars, testenv.Reviewer())
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GUIDES", filepath.Join(examples, "../docs/guides"))
			env.Setenv("REFERENCE", os.Getenv("AZRIG_REFERENCE_DATA"))
			transcript.Setup(env)
			env.Defer(func() { resetRehearsal(t, home) })
			return nil
		},
	})
}

func needs(ts *testscript.TestScript, _ bool, args []string) {
	t := transcript.Test(ts)
	switch {
	case args[0] == "reference":
		testenv.ReferenceData(t)
	case args[0] == "rootfs":
		needNodes(t)
		provideRootfs(ts, args[1:])
	case slices.Contains(args, "quick"):
		probeNodes(t)
	default:
		needNodes(t)
	}
	if args[0] != "reference" && !slices.Contains(args, "keyless") {
		ts.Check(os.WriteFile(ts.MkAbs("hpcadmin_id_rsa"), testenv.NewKey(t), 0o600))
	}
}

var operatorKey = sync.OnceValues(remote.NewKey)

var probed = sync.OnceValue(rehearsal.Probe)

func probeNodes(t testing.TB) {
	if err := probed(); err != nil {
		testenv.Lacking(t, err.Error())
	}
}

// needNodes is for a test of whole builds.
func needNodes(t testing.TB) {
	testenv.Slow(t)
	probeNodes(t)
}

// provideRootfs also shares the user's cache, for the root and for packages.
func provideRootfs(ts *testscript.TestScript, more []string) {
	t := transcript.Test(ts)
	include := append(testenv.FullNodes(t), more...)
	path, err := rehearsal.BuildRootfs(t.Context(), rehearsal.RootfsOptions{Include: include})
	if err != nil {
		transcript.Lacking(ts, err.Error())
	}
	cache, err := os.UserCacheDir()
	ts.Check(err)
	ts.Setenv("XDG_CACHE_HOME", cache)
	ts.Setenv("ROOTFS", path)
	ts.Setenv("PACKAGES", strings.Join(include, ","))
}

func resetRehearsal(t *testing.T, home string) {
	if _, err := os.Stat(home); err != nil {
		return
	}
	cloud, err := rehearsal.Open(rehearsal.Options{Home: home})
	if err == nil {
		err = errors.Join(cloud.Reset(context.Background()), cloud.Close())
	}
	if err != nil {
		t.Errorf("cleaning up %s: %v", home, err)
	}
}
