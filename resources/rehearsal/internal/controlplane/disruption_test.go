package controlplane

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
)

func TestADeploymentIsFollowedThroughAnOutage(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, fault.Fault{Kind: fault.Outage}), time.Now()
		r.must(r.client.Deploy(t.Context(), cluster(), testKey, nil))
		equal(t, "waited it out", time.Since(start) >= 30*time.Second, true)
		equal(t, "nodes", len(r.nodeNames()), 3)
	})
}

func TestADestroyOutlastsAddressesThatLinger(t *testing.T) {
	t.Parallel()
	r := newRig(t, fault.Fault{Kind: fault.HeldSubnet})
	r.build(cluster())
	r.destroy(cluster())
	equal(t, "attempts", r.Faults.Count(fault.HeldSubnet, "")-1, 4) // asking counts as one more
	r.checkEmpty()
}

func TestAClosedRegionIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, fault.Fault{Kind: fault.ClosedRegion, Target: "westeurope"})
	failed, ok := errors.AsType[*azure.DeployError](r.client.Deploy(r.ctx, cluster(), testKey, nil))
	if !ok {
		t.Fatal("the deployment was not refused")
	}
	for _, f := range failed.Failures {
		contains(t, f, "RequestDisallowedByAzure")
		contains(t, f, "choose another location")
	}
	c := cluster()
	c.Location = "southcentralus"
	equal(t, "hosts elsewhere", len(r.build(c)), 3)
}

func batchCluster() resources.Cluster {
	c := cluster()
	c.Network, c.Machines = nil, []resources.Machine{{
		Kind: resources.BatchPool, Name: "work", Count: 1, Size: "Standard_D4s_v5", Image: marketplace("microsoft-dsvm:ubuntu-hpc:2204"),
		Pool: &resources.Pool{Parent: "account", Batch: &resources.BatchSettings{Agent: "batch.node.ubuntu 22.04", StartTask: &resources.StartTask{}}},
	}}
	return c
}

func TestABatchAccountOutlivesItsCluster(t *testing.T) {
	t.Parallel()
	r, c, account := newRig(t, fault.Fault{Kind: fault.BatchQuota}), batchCluster(), id(arm.TypeBatchAccount, "account")
	deployed, err := r.client.DeployWith(r.ctx, c, azure.DeployOptions{}, nil)
	r.must(err)
	refusals := r.get(account + "/pools/work").Objects("properties.resizeOperationStatus.errors")
	equal(t, "a new account's pool", arm.Primary(refusals).Text("code"), "AccountCoreQuotaReached")

	_, err = r.client.Undo(r.ctx, c, deployed, nil)
	r.must(err)
	equal(t, "after an undo", []int{r.send("GET", account, nil).status, r.send("GET", account+"/pools/work", nil).status}, []int{200, 404})
	c.Machines = nil
	_, err = r.client.DeployWith(r.ctx, c, azure.DeployOptions{Prune: true}, nil)
	r.must(err)
	r.destroy(c)
	equal(t, "after a prune and a destroy", r.send("GET", account, nil).status, 200)
	_, err = r.client.Destroy(r.ctx, c, azure.DestroyOptions{BatchAccounts: true}, nil)
	r.must(err)
	r.checkEmpty()
}
