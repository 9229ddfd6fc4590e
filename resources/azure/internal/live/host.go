package live

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// Statuses are the codes in a host's instance view, such as PowerState/running.
type Statuses []*armcompute.InstanceViewStatus

// Has reports whether one of the codes is among them.
func (s Statuses) Has(codes ...string) bool {
	return slices.ContainsFunc(s, func(status *armcompute.InstanceViewStatus) bool {
		return slices.ContainsFunc(codes, func(code string) bool { return strings.EqualFold(api.Value(api.Value(status).Code), code) })
	})
}

// failure returns the provisioning error of a host that has failed.
func (s Statuses) failure(h azure.Host) (*azure.Failure, time.Time) {
	const prefix = "ProvisioningState/failed"
	if h.State != azure.Failed {
		return nil, time.Time{}
	}
	for _, status := range s {
		if code := api.Value(api.Value(status).Code); api.HasPrefixFold(code, prefix) {
			code = cmp.Or(strings.TrimPrefix(code[len(prefix):], "/"), "Failed")
			return new(api.NewFailure(arm.TypeVM, h.Name, code, api.Value(status.Message))), api.Value(status.Time)
		}
	}
	return new(api.NewFailure(arm.TypeVM, h.Name, "Failed", "")), time.Time{}
}

func (s Statuses) lackedCapacity() bool {
	failure, _ := s.failure(azure.Host{State: azure.Failed})
	return failure.Cause == azure.Capacity
}

func hostState(provisioning string, s Statuses, evictable bool) azure.HostState {
	deallocated := s.Has("PowerState/deallocated", "PowerState/deallocating")
	switch {
	case s.Has("PowerState/running") && s.lackedCapacity(): // which tells of its scale set's last operation
		return azure.Running
	case strings.EqualFold(provisioning, "Failed"):
		return azure.Failed
	case strings.EqualFold(provisioning, "Creating"):
		return azure.Creating
	case deallocated && evictable:
		return azure.Evicted
	case deallocated || s.Has("PowerState/stopped", "PowerState/stopping"):
		return azure.Stopped
	case s.Has("PowerState/running"):
		return azure.Running
	}
	return azure.Creating
}

func isSpot(priority *armcompute.VirtualMachinePriorityTypes) bool {
	return api.Value(priority) == armcompute.VirtualMachinePriorityTypesSpot || api.Value(priority) == armcompute.VirtualMachinePriorityTypesLow
}

func isWindows(os *armcompute.OSProfile, storage *armcompute.StorageProfile) bool {
	return api.Value(os).WindowsConfiguration != nil || api.Value(api.Value(api.Value(storage).OSDisk).OSType) == armcompute.OperatingSystemTypesWindows
}

func isEphemeral(storage *armcompute.StorageProfile) bool {
	return api.Value(api.Value(storage).OSDisk).DiffDiskSettings != nil
}

func publicKeys(os *armcompute.OSProfile) []string {
	var keys []string
	for _, k := range api.Value(api.Value(api.Value(os).LinuxConfiguration).SSH).PublicKeys {
		keys = append(keys, strings.TrimSpace(api.Value(api.Value(k).KeyData)))
	}
	return keys
}
