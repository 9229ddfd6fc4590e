package main

import (
	"crypto/rand"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"azrig/internal/testenv"
)

var onAzure = flag.Bool("azure", false, "run TestOnAzure, which spends money")

// TestOnAzure signs in as azrig itself would. AZRIG_TEST_LOCATION and
// AZRIG_TEST_SIZE choose the region and the size.
func TestOnAzure(t *testing.T) {
	subscription := os.Getenv("AZRIG_TEST_SUBSCRIPTION")
	if !*onAzure || subscription == "" {
		t.Skip("set AZRIG_TEST_SUBSCRIPTION, and run make test-azure")
	}
	runSmokeTest(t, "false", func(env *testscript.Env) {
		for _, pair := range os.Environ() {
			if name, value, _ := strings.Cut(pair, "="); name == "HOME" || strings.HasPrefix(name, "AZURE_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
				env.Setenv(name, value)
			}
		}
		env.Setenv("AZURE_SUBSCRIPTION_ID", subscription)
	})
}

func TestOnAzureRehearsed(t *testing.T) {
	needNodes(t)
	t.Parallel()
	home := t.TempDir()
	t.Cleanup(func() { resetRehearsal(t, home) })
	runSmokeTest(t, "true", func(env *testscript.Env) {
		env.Setenv("AZRIG_REHEARSAL_HOME", home)
		env.Vars = append(env.Vars, testenv.Reviewer())
	})
}

// runSmokeTest has the script's group deleted however the script ends.
func runSmokeTest(t *testing.T, local string, setUp func(*testscript.Env)) {
	group := "azrig-test-" + strings.ToLower(rand.Text()[:8])
	t.Log("resource group", group)
	variables := "group = \"" + group + "\"\n"
	for _, name := range []string{"location", "size"} {
		if value := os.Getenv("AZRIG_TEST_" + strings.ToUpper(name)); value != "" {
			variables += name + " = \"" + value + "\"\n"
		}
	}
	destroyAtEnd := func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Defer(func() {
			if err := ts.Exec("azrig", args...); err != nil {
				t.Errorf("the group %s may still exist, and be billed: %v", group, err)
			}
		})
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/azure", Cmds: map[string]func(*testscript.TestScript, bool, []string){"finally": destroyAtEnd},
		Setup: func(env *testscript.Env) error {
			setUp(env)
			env.Setenv("LOCAL", "--local="+local)
			env.Setenv("GROUP", group)
			return os.WriteFile(env.WorkDir+"/test.vars", []byte(variables), 0o644)
		},
	})
}
