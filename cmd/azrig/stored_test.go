package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"azrig/internal/testenv"
	"azrig/internal/transcript"
)

var record = flag.Bool("record", false, "make the archives that testdata/stored lacks")

// TestStored carries on from what earlier releases left behind. Each script of
// testdata/stored has an archive, $ARCHIVE, that its [record] lines made with
// the release of their day. An archive is never made again: when a stored format
// changes, add a script and run this with -record.
func TestStored(t *testing.T) {
	testenv.Root(t) // the archives hold files that belong to the users of nodes
	needNodes(t)
	t.Parallel()
	scripts, _ := filepath.Glob("testdata/stored/*.txtar")
	if len(scripts) == 0 {
		t.Fatal("testdata/stored has no scripts")
	}
	for _, script := range scripts {
		archive, err := filepath.Abs(strings.TrimSuffix(script, ".txtar") + ".tar.gz")
		if err != nil {
			t.Fatal(err)
		}
		_, missing := os.Stat(archive)
		testscript.Run(t, testscript.Params{
			Files: []string{script}, Cmds: transcript.Commands(),
			Condition: func(name string) (bool, error) { return name == "record" && *record && missing != nil, nil },
			Setup: func(env *testscript.Env) error {
				home := filepath.Join(env.WorkDir, ".cloud")
				env.Setenv("AZRIG_REHEARSAL_HOME", home)
				env.Setenv("ARCHIVE", archive)
				env.Defer(func() { resetRehearsal(t, home) })
				return nil
			},
		})
	}
}
