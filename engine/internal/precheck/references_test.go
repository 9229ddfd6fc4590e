package precheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// askedCloud counts its questions.
type askedCloud struct{ origins int }

func (c *askedCloud) Origin(_ context.Context, _ resources.Cluster, image resources.Image) resources.Image {
	c.origins++
	return image
}

func askAzure(cfg *config.Config, machines []resources.Machine) azure.PreflightOptions {
	return Check{Config: cfg, Machines: machines}.ForAzure(azure.DeployOptions{})
}

func TestOnlyWhatNewMachinesNeedFromElsewhereIsLookedUp(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "a", `password = secret("kv", "login")`), enginetest.Machine("vm", "b"),
		enginetest.Step("first", "a", `args = [ip("b"), ip("elsewhere")]`),
		enginetest.Step("other", "b", `args = [secret("kv", "unneeded")]`),
		enginetest.Step("later", "a", `args = [secret("kv", "token")]`))
	got := list.Map(askAzure(cfg, cfg.Cluster.Machines[:1]).References, func(r azure.Reference) string {
		return fmt.Sprintf("%s%s:%s:%t", r.Machine, r.Step, cmp.Or(r.Lookup.Item, r.Lookup.Name), r.MayCome)
	})
	enginetest.Expect(t, got, "[a:login:false first:elsewhere:false later:token:true]")
	enginetest.Expect(t, askAzure(cfg, nil).References, "[]")
}

func TestEntrancesAreThePublicAddressesThatAreUsed(t *testing.T) {
	machines := enginetest.Machine("vm", "a", "public_ip = true") + enginetest.Machine("vm", "b", "public_ip = true") + enginetest.Machine("vm", "c")
	for keys, want := range map[string]string{"": "[a b]", "jump_host = vm.b": "[b]", `jump_host = "j.example"`: "[]"} {
		enginetest.Expect(t, askAzure(enginetest.Config(t, keys, machines), nil).Entrances, want)
	}
}

func TestAWeakPasswordWarnsOfflineAndStopsABuild(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "a", `password = "short"`), enginetest.Machine("vm", "b"))
	severities := func(findings []preflight.Finding) []preflight.Severity {
		onPassword := list.Filter(findings, func(f preflight.Finding) bool { return f.Key == "password" })
		return slices.Compact(list.Map(onPassword, func(f preflight.Finding) preflight.Severity { return f.Severity }))
	}
	enginetest.Expect(t, severities(Offline(cfg)), "[warning]")
	var cloud askedCloud
	enginetest.Expect(t, severities(Check{Config: cfg, Machines: cfg.Cluster.Machines}.Locally(t.Context(), &cloud, nil)), "[error]")
	enginetest.Expect(t, cloud.origins, "1") // both have one image
}

func TestAMissingJumpHostCannotBeSkipped(t *testing.T) {
	check := Check{Config: enginetest.Config(t, `jump_host = ip("gate")`, enginetest.Machine("vm", "a")), Skip: []preflight.Check{preflight.CheckReferences}}
	summaries := list.Map(check.Locally(t.Context(), &askedCloud{}, nil), func(f preflight.Finding) string { return f.Summary })
	enginetest.Expect(t, summaries, "[the jump host gate is not a VM in the group g]")
}
