package work

import (
	"maps"
	"slices"
	"testing"

	"azrig/engine/config"
	"azrig/engine/config/configfile"
	"azrig/engine/internal/hosts"
	"azrig/resources/azure"
	"azrig/steps"
)

func numbered(c *hosts.Cluster, tag string) steps.Step {
	step := steps.Step{Tag: tag}
	numberPartitions(c, &step)
	return step
}

func TestAPartitionsNodeHasOneNumberWhicheverOthersExist(t *testing.T) {
	cfg, diagnostics := configfile.Load("main.hcl", config.Options{WorkDir: "../../../examples/slurm-autoscale", Vars: map[string]string{"max_nodes": "2"}})
	if cfg == nil {
		t.Fatal(diagnostics)
	}
	for _, made := range [][]string{{"compute-0001"}, {"compute-0002"}, {"compute-0001", "compute-0002"}} {
		var inventory hosts.Snapshot
		inventory.Hosts = []azure.Host{{Name: "head", Machine: "head"}}
		for _, name := range made {
			inventory.OnDemand = append(inventory.OnDemand, azure.Host{Name: name, Machine: name})
		}
		c := hosts.New(cfg, inventory)
		built := numbered(c, "all")
		if !slices.Equal(built.Reserve, []string{"compute-0001", "compute-0002"}) {
			t.Errorf("with %v, a build reserves numbers for %v", made, built.Reserve)
		}
		if c.Find(made[0]) == nil || built.Numbers != nil {
			t.Fatalf("a build must find %v, and leave their numbers to their journals", made)
		}
		c.Resuming = true
		for tag, want := range map[string]map[string]int{
			"all":     {"compute-0001": 1, "compute-0002": 2},
			"compute": {"compute-0001": 0, "compute-0002": 1},
			"head":    {},
		} {
			if got := numbered(c, tag); !maps.Equal(got.Numbers, want) || got.Reserve != nil {
				t.Errorf("with %v, tag %s has %v, want %v", made, tag, got.Numbers, want)
			}
		}
	}
}
