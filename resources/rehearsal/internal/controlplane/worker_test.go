package controlplane

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"azrig/resources/azure"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/node/spec"
)

// holdBoots deploys the cluster, and returns once all three of its machines are
// booting. They go on when release is called.
func (r *rig) holdBoots() (release func()) {
	booting, gate := make(chan struct{}, 3), make(chan struct{})
	r.fakes.onStart(func(ctx context.Context, _ spec.Spec) error {
		booting <- struct{}{}
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	r.do("PUT", testGroup, object{"location": "westeurope"})
	r.send("PUT", id(arm.TypeDeployment, "d"), r.draft(cluster()).request(testKey))
	for range 3 {
		select {
		case <-booting:
		case <-r.ctx.Done():
			r.Fatal("the machines did not boot in parallel")
		}
	}
	r.fakes.onStart(nil)
	return func() { close(gate) }
}

func TestAnInterruptedDeploymentIsCarriedOnByAnyRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.holdBoots()
	vm := r.get(id(arm.TypeVM, "head"))
	equal(t, "while booting", vm.Text("properties.provisioningState"), arm.Creating)
	equal(t, "a rival write", r.try("PUT", id(arm.TypeVM, "head"), vm), "AnotherOperationInProgress")
	r.must(r.Close())

	next := r.another()
	equal(t, "state", next.get(id(arm.TypeDeployment, "d")).Text("properties.provisioningState"), arm.Succeeded)
	equal(t, "the same machine", next.fakes.byName()["head"].spec.ID, vm.Text("properties.vmId"))
}

func TestABootThatLosesToADeletionLeavesNoNode(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := r.holdBoots()
	r.another().do("DELETE", id(arm.TypeVM, "head"), nil)
	release()
	deployment := r.get(id(arm.TypeDeployment, "d"))
	equal(t, "cause", deployment.Objects("properties.error.details")[0].Objects("details")[0].Text("code"), "OperationPreempted")
	equal(t, "nodes", r.nodeNames(), []string{"gpu000000", "gpu000001"})
}

func TestABootThatLosesToADeletionKeepsItsAddressUntilItEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := r.holdBoots()
	other, c := r.another(), cluster()
	doomed := other.hosts(c)["gpu000000"].PrivateIP
	other.do("DELETE", id(arm.TypeScaleSet, "gpu"), nil)
	c.Name, c.Network.Existing, c.Machines = "next", true, c.Machines[1:]
	c.Machines[0].Name = "new"
	if got := other.build(c)["new000000"].PrivateIP; got == doomed {
		t.Errorf("a new node got %s, with which the deleted one is still booting", got)
	}
	release()
	r.get(id(arm.TypeDeployment, "d"))
	equal(t, "nodes", r.nodeNames(), []string{"head", "new000000", "new000001"})
	c.Machines[0].Count = 3
	equal(t, "afterwards", other.build(c)["new000002"].PrivateIP, doomed)
}

func TestProcessesWorkSideBySide(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var builders sync.WaitGroup
	for i := range 6 {
		own, c := r.another(), cluster()
		c.Group = fmt.Sprint("rg", i%3) // two processes race for each cluster
		builders.Go(func() {
			if err := own.client.Deploy(own.ctx, c, testKey, nil); err != nil {
				t.Error(err)
			}
		})
	}
	builders.Wait()
	equal(t, "nodes", len(r.fakes.nodes), 9)
}

func TestANodeThatCannotStartFailsItsMachine(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	broken := func(context.Context, spec.Spec) error { return errors.New("no user namespaces") }
	r.fakes.onStart(broken)
	contains(t, r.client.Deploy(r.ctx, cluster(), testKey, nil), "could not run head: no user namespaces")
	equal(t, "state", r.hosts(cluster())["head"].State, azure.Failed)
	r.fakes.onStart(nil)
	address := r.build(cluster())["head"].PublicIP + ":22"

	r.fakes.crash()
	r.fakes.onStart(broken)
	contains(t, errors.New(r.dialled(address)), "no user namespaces")
	r.fakes.onStart(nil)
	equal(t, "the next use", r.dialled(address), "head:22")
}

func TestDeadNodesBootAgainOnNextUse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	address := r.build(cluster())["head"].PublicIP + ":22"
	r.do("POST", id(arm.TypeInstance, "gpu", "1")+"/deallocate", nil)
	for _, user := range []*rig{r.another(), r, r} {
		r.fakes.crash()
		equal(t, "connection", user.dialled(address), "head:22")
		nodes := r.fakes.byName()
		equal(t, "behind the jump host", []bool{nodes["gpu000000"].running, nodes["gpu000001"].running}, []bool{true, false})
	}
}
