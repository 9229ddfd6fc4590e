package sdk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/preflight"
)

const batchAccount = groups + "rg/providers/Microsoft.Batch/batchAccounts/acct"

func batchCluster(name string, count int) resources.Cluster {
	return resources.Cluster{Name: "train", Location: "eastus", Group: "rg", AdminUser: "ops", Machines: []resources.Machine{{
		Kind: resources.BatchPool, Name: name, Count: count, Size: "Standard_D4s_v5", Image: resources.Image{Publisher: "p", Offer: "o", SKU: "s", Version: "latest"},
		Pool: &resources.Pool{Parent: "acct", Batch: &resources.BatchSettings{Agent: "batch.node.ubuntu 22.04", StartTask: &resources.StartTask{}}},
	}}}
}

// recordedPool returns a stub that has the recorded pool under this name.
func recordedPool(t *testing.T, name, account string) *stub {
	s := newStub(t)
	s.put(groups+"rg", `{}`)
	s.put(batchAccount, `{"location":"eastus","properties":{"accountEndpoint":"acct.eastus.batch.azure.com"`+account+`}}`)
	s.on("GET /acct/pools", answer(200, `{"value":[`+strings.ReplaceAll(string(recorded(t, "ml-batch/batch-pool-put").Body), "testpool", name)+`]}`))
	s.on("GET /pools/"+name+"/nodes", answer(200, `{"value":[]}`))
	return s
}

func TestRecordedPoolsDifferencesAreNamed(t *testing.T) {
	s := recordedPool(t, "testpool", "")
	s.refused(s.deploy(batchCluster("testpool", 6)),
		"image changes from none to p:o:s:1.0.0; inter_node_communication changes from true to false; node_agent changes from none to", "size changes from STANDARD_D4 to Standard_D4s_v5")
}

func TestRecordedNodesAreCountedByState(t *testing.T) {
	for name, want := range map[string]string{"pool1": "2 running 1 preparing", "pool2": "1 idle 3 unusable", "pool3": "5 idle 4 running 11 preparing"} {
		s, c := recordedPool(t, name, ""), batchCluster(name, 6)
		s.on("GET /nodecounts", answer(200, string(readRecording(t, "ml-batch/batch-node-counts"))))
		pool, err := s.Pools.Pool(t.Context(), c, c.Machines[0])
		must(t, err)
		var got []string
		for _, state := range azure.NodeStates() {
			if pool.Counts[state] > 0 {
				got = append(got, fmt.Sprint(pool.Counts[state], " ", state))
			}
		}
		equal(t, want+", 6 true", fmt.Sprint(strings.Join(got, " "), ", ", pool.Target, " ", pool.Resizing))
	}
}

func TestBatchErrorsKeepTheirMessage(t *testing.T) {
	s, c := recordedPool(t, "gpu", ""), batchCluster("gpu", 1)
	s.on("GET /pools/gpu/nodes", answer(403, `{"code":"PermissionDenied","message":{"lang":"en-US","value":"Not for you."}}`))
	_, err := s.Inventory(t.Context(), c)
	says(t, fmt.Sprint(err), "pools/acct/gpu: PermissionDenied: Not for you.")
}

func TestPoolIsJudgedByItsAccountsQuota(t *testing.T) {
	s := recordedPool(t, "other", `,"dedicatedCoreQuota":100,"dedicatedCoreQuotaPerVMFamilyEnforced":true,"dedicatedCoreQuotaPerVMFamily":[{"name":"standardDSv5Family","coreQuota":4}]`)
	s.on("GET /virtualMachineSkus", answer(200, `{"value":[{"name":"Standard_D4s_v5"}]}`))
	s.on("GET /Microsoft.Compute/skus", answer(200, `{"value":[]}`))
	findings, err := s.Preflight(t.Context(), batchCluster("gpu", 2), azure.PreflightOptions{Skip: []preflight.Check{preflight.CheckProviders}})
	must(t, err)
	says(t, fmt.Sprint(findings), "vCPU quota in Batch in eastus is too small: 8 needed, 0 used, limit 4")
}

func TestBatchPoolBootsAGalleryImageAndFollowsAFormula(t *testing.T) {
	t.Parallel()
	r, builder := rehearse(t), testCluster()
	builder.Machines, builder.StorageAccounts = builder.Machines[:1], []resources.StorageAccount{{Name: "data1"}}
	head := r.build(builder)[0]
	must(t, r.Images.SetStage(r.ctx, head, azure.StageDeprovisioned))
	c := batchCluster("gpu", 0)
	c.Name, c.Network = "pool", &resources.Network{Name: "net", Group: "rg", Existing: true}
	m := &c.Machines[0]
	m.Subnet, m.Pool.Batch.Formula, m.Pool.Batch.Interval = "a", "$TargetDedicatedNodes = 1;", 5*time.Minute
	m.Pool.Batch.Mounts = []resources.Mount{{Name: "a", Source: "https://data1.file.core.windows.net/sets"}, {Name: "b", Source: "https://data1.blob.core.windows.net/out"}, {Name: "c", Source: "head:/x"}}
	managed, gallery := managedTarget(), galleryTarget()
	gallery.Name = "versioned"
	for _, target := range []resources.Capture{managed, gallery} {
		_, err := r.Images.Capture(r.ctx, builder, head, target, "r1", nil)
		must(t, err)
	}
	m.Image = resources.Image{Group: managed.Group, Name: managed.Name}
	says(t, fmt.Sprint(r.Deploy(r.ctx, c, "", nil)), "is a managed image, which Batch cannot boot")

	m.Image = resources.Image{Group: gallery.Group, Name: gallery.Name}
	for range 2 {
		r.writes = nil
		must(t, r.Deploy(r.ctx, c, "", nil))
	}
	equal(t, 1, len(r.writes))
	says(t, r.writes[0], "/data1/listKeys") // which only reads, to notice a key that was rotated
	run := func() (ended []string) {
		must(t, r.Pools.RunTask(r.ctx, c, *m, azure.Task{Command: `cd "$AZ_BATCH_NODE_MOUNTS_DIR/b" && exit 3`, StartTimeout: time.Minute, Timeout: time.Minute}, func(result azure.TaskResult) error {
			ended = append(ended, fmt.Sprint(api.Value(result.ExitCode), " ", result.Err))
			return nil
		}))
		return ended
	}
	equal(t, []string{"3 <nil>"}, run())

	m.Count, m.Pool.Batch.Formula, m.Pool.Batch.Interval = 2, "", 0
	must(t, r.Deploy(r.ctx, c, "", nil))
	equal(t, []string{"3 <nil>", "3 <nil>"}, run())
}
