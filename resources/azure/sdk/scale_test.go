package sdk

import (
	"slices"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// Polls are counted apart, since they grow with time.
func TestRequestsGrowWithPagesNotNodes(t *testing.T) {
	t.Parallel()
	const pageSize, listsOfInstances = 50, 2
	r := rehearse(t)
	var fixed []int
	for _, nodes := range []int{10, 100, 1000} {
		c := lightCluster()
		c.Network.Subnets[0].AddressPrefix, c.Machines[1].Count = "10.0.0.0/20", nodes
		var counts []int
		for range 2 {
			r.reopen()
			r.requests = nil
			_, err := r.Inventory(r.ctx, c)
			must(t, err)
			equal(t, "", r.inspect(c, azure.PreflightOptions{}))
			r.deployWith(c, azure.DeployOptions{})
			inventory, err := r.Inventory(r.ctx, c)
			must(t, err)
			equal(t, nodes+1, len(inventory.Hosts))
			counts = append(counts, len(slices.DeleteFunc(r.requests, func(line string) bool {
				return strings.HasPrefix(line, "GET ") && strings.Contains(line, "/deployments/")
			})))
		}
		t.Logf("%d nodes: %d requests to build and %d to find nothing to do, polls aside", nodes, counts[0], counts[1])
		pages := listsOfInstances * ((nodes + pageSize - 1) / pageSize)
		fixed = append(fixed, counts[0]-pages, counts[1]-2*pages)
		must(t, r.deleteGroup())
	}
	equal(t, slices.Repeat(fixed[:2], 3), fixed)
}

func TestDeploymentsStayWithinAzuresLimits(t *testing.T) {
	testenv.Slow(t)
	many, heavy, secretive := testCluster(), testCluster(), testCluster()
	many.Machines[0].Count = 1000
	heavy.Machines[0].Count, heavy.Machines[0].CustomData = 100, resources.CustomData{{Text: strings.Repeat("x", 60_000)}}
	for _, name := range (resources.Machine{Kind: resources.VM, Name: "w", Count: 300}).HostNames() {
		secretive.Machines = append(secretive.Machines, windowsMachine(resources.VM, name, 1))
	}
	for want, c := range map[int]resources.Cluster{6: many, 3: heavy, 2: secretive} {
		p, err := newStub(t).planner.Compare(t.Context(), c, azure.DeployOptions{})
		must(t, err)
		made := map[arm.String]bool{}
		equal(t, want, len(p.Batches()))
		for _, batch := range p.Batches() {
			template := arm.NewTemplate(batch)
			if size := len(api.Marshal(template)); len(batch) > 800 || len(template.Parameters) > 256 || size > 4_000_000 {
				t.Errorf("%d resources, %d parameters and %d bytes", len(batch), len(template.Parameters), size)
			}
			for _, r := range batch {
				if made[r.ID()] = true; slices.ContainsFunc(r.DependsOn, func(id arm.String) bool { return !made[id] }) {
					t.Errorf("%s comes before what it depends on", r.Name)
				}
			}
		}
		equal(t, len(p.Declared), len(made))
	}
}

func BenchmarkThousandSingleVMs(b *testing.B) {
	r, c := rehearse(b), lightCluster()
	c.Network.Subnets[0].AddressPrefix, c.Machines = "10.0.0.0/20", []resources.Machine{windowsMachine(resources.VM, "n", 1000)}
	for b.Loop() {
		equal(b, 1000, len(r.build(c)))
		b.ReportMetric(float64(len(r.requests)), "requests")
	}
}
