package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"azrig/engine"
)

const scarceConfig = `
cluster "c" {
  location       = "westeurope"
  resource_group = "g"
  admin_user     = "hpcadmin"
}
network "net" {
  address_prefix = "10.2.0.0/20"
  subnets        = { compute = "10.2.4.0/22" }
}
scale_set "gpu" {
  size      = "Standard_ND96isr_H100_v5"
  image     = "microsoft-dsvm:ubuntu-hpc:2204:latest"
  subnet    = "compute"
  instances = 4
  zones     = [1]
  fallback  = [{ zones = [2] }, { size = "Standard_ND96isr_H200_v5", zones = [3] }]
  tags      = ["gpu"]
}
step "before" {
  tag    = "gpu"
  inline = "echo before >>~/ran"
}
check "health" {
  tag        = "gpu"
  fabric     = true
  on_failure = "replace"
}
step "after" {
  tag    = "gpu"
  inline = "echo after >>~/ran"
}
`

// scarceBuild finds no room in two choices. Of the third, one instance is missing and two are bad.
func scarceBuild() []string {
	return []string{
		"build", "--fault", "allocation=zone:1", "--fault", "overconstrained=zone:2",
		"--fault", "allocation=gpu000002", "--fault", "gpu-lost=gpu000000", "--fault", "slow-link=gpu000003",
	}
}

func TestOneBuildEndsWithTheWantedHealthyNodes(t *testing.T) {
	t.Parallel()
	// Each is the request or the line at which a build is killed, in the order in which they come.
	const deletesInstances = `POST \S+/gpu/delete:`
	points := []string{
		`PUT \S+/deployments/azrig-`, `DELETE \S+/virtualMachineScaleSets/gpu:`, `falls back on Standard_ND96isr_H200_v5`, deletesInstances,
		`PATCH \S+/gpu/providers/Microsoft.Resources/tags/`, `before on gpu000004: running`, `virtualMachineScaleSets gpu: updated`, `gpu000000: replaced`,
		`all-reduce in 2 pairs`, `Replacing gpu000003`,
	}
	journeys := map[string][]string{"whole": nil, "killed again and again": points}
	for _, at := range points {
		if *exhaustive {
			journeys["killed at "+at] = []string{at}
		}
	}
	for name, kills := range journeys {
		t.Run(name, func(t *testing.T) {
			w := withConfig(t, scarceConfig)
			for _, at := range kills {
				w.kill(at, scarceBuild()...)
				w.loseState()
			}
			output := w.run(scarceBuild()...)
			if kills == nil {
				w.expect(output, `(?s)ZonalAllocationFailed.*OverconstrainedZonalAllocationRequest.*gpu has 3 of its 4 instances; asking for 1 more`, "")
				w.expect(output, `gpu000000: replaced after check health: .*gpu-count`, "")
				w.expect(output, `gpu000003: replaced after check health.fabric: .*fabric-slow`, "")
			}
			w.expectHealthyNodes()
		})
	}
}

func (w workstation) expectHealthyNodes() {
	w.Helper()
	output, err := w.command("status", "--json").Output()
	var status engine.Status
	w.check(errors.Join(err, json.Unmarshal(output, &status)))
	var names []string
	for _, h := range status.Hosts {
		names = append(names, h.Name)
		w.expect(fmt.Sprintln(h.Name, h.State, h.Size), `ready Standard_ND96isr_H200_v5`, "")
	}
	// Azure numbers new instances upwards, so the loss of a good one would show here.
	if want := []string{"gpu000001", "gpu000004", "gpu000005", "gpu000006"}; !slices.Equal(names, want) {
		w.Fatalf("the hosts are %v, want %v", names, want)
	}
	w.expect(w.run("run", "-n", "gpu", "cat ~/ran"), `==> `+strings.Join(names, ", ")+` <==\nbefore\nafter\n$`, "")
}
