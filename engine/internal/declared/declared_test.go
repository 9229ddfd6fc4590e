package declared

import (
	"slices"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/internal/list"
	"azrig/resources"
)

func TestStepsTakeTheHostsOfTheirTags(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "head"), enginetest.Machine("scale_set", "gpu", "instances = 2"),
		enginetest.Step("everywhere", "all"), enginetest.Step("driver", "gpu", `tolerate = "50%"`), enginetest.Block("check", "health", `tag = "gpu"`))
	all := Steps(cfg, Tags(cfg))
	enginetest.Expect(t, slices.Sorted(slices.Values(all[0].Hosts)), "[gpu000000 gpu000001 head]")
	enginetest.Expect(t, all[1].Hosts, "[gpu000000 gpu000001]")
	enginetest.Expect(t, all[1].Tolerate, "1")
	enginetest.Expect(t, list.Map(cfg.Steps, IsCheck), "[false false true]")
	head, _ := list.Find(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.Name == "head" })
	enginetest.Expect(t, StepsOn(cfg, head), "[0]")
}

func TestAStepIsFoundByNameBeforeNumber(t *testing.T) {
	cfg := &config.Config{Steps: []config.Step{{Name: "2"}, {Name: "driver"}, {Name: "mount"}}}
	for asked, want := range map[string]string{"": "", "driver": "driver", "3": "mount", "2": "2"} {
		name, err := StepName(cfg, asked)
		enginetest.Must(t, err)
		enginetest.Expect(t, name, want)
	}
	for _, asked := range []string{"0", "4", "drivers"} {
		_, err := StepName(cfg, asked)
		enginetest.ExpectError(t, err, "the steps are: 1 2, 2 driver, 3 mount")
	}
}

func TestOnlyBatchPoolsAloneNeedNoKey(t *testing.T) {
	enginetest.Expect(t, NeedsNoKey(enginetest.Config(t, "", enginetest.BatchPool("pool"))), "true")
	mixed := enginetest.Config(t, "", enginetest.BatchPool("pool"), enginetest.Machine("vm", "head"))
	enginetest.Expect(t, NeedsNoKey(mixed), "false")
	enginetest.Expect(t, []bool{HasStartTask(mixed, "pool"), HasStartTask(mixed, "head")}, "[true false]")
}
