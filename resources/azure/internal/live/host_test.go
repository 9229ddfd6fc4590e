package live

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/resources/azure"
)

func TestHostStates(t *testing.T) {
	for _, tc := range []struct {
		provisioning, power string
		spot                bool
		want                azure.HostState
	}{
		{"Updating", "running", true, azure.Running},
		{"Creating", "running", false, azure.Creating},
		{"Succeeded", "starting", false, azure.Creating},
		{"Failed", "running", false, azure.Failed},
		{"Succeeded", "stopped", true, azure.Stopped},
		{"Succeeded", "deallocated", false, azure.Stopped},
		{"Succeeded", "deallocated", true, azure.Evicted},
	} {
		equal(t, tc.want, hostState(tc.provisioning, Statuses{{Code: new("PowerState/" + tc.power)}}, tc.spot))
	}
}

func TestAHostThatRunsWasAllocated(t *testing.T) {
	failed := Statuses{{Code: new("ProvisioningState/failed/AllocationFailed")}}
	equal(t, azure.Failed, hostState("Failed", failed, false))
	equal(t, azure.Running, hostState("Failed", append(failed, Statuses{{Code: new("PowerState/running")}}...), false))
}

func TestBootedImageHasItsExactVersion(t *testing.T) {
	const definition = "/subscriptions/s/resourceGroups/images/providers/Microsoft.Compute/galleries/g/images/cuda"
	for id, want := range map[string]string{
		definition:                      definition + "/versions/1.2.3",
		definition + "/versions/latest": definition + "/versions/1.2.3",
		definition + "/versions/1.2.3":  definition + "/versions/1.2.3",
		"":                              "",
	} {
		equal(t, want, bootedFrom(&armcompute.StorageProfile{ImageReference: &armcompute.ImageReference{ID: &id, ExactVersion: new("1.2.3")}}))
	}
}
