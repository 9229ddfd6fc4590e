package live

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Host is a VM, an instance of a scale set, or a node of a pool.
type Host struct {
	// Name is the computer name, and Machine the config's name for its machine.
	Name, Machine string
	ResourceID    string
	// VMID tells a host from an earlier one of the same name.
	VMID string
	Size string
	// Addresses are empty where the host has none, or none yet.
	PrivateIP, PublicIP, FQDN string
	State                     HostState
	Stage                     Stage
	// Image is the one that it booted from, with its exact version.
	Image string
	// Contents are known of a VM with a Stage.
	tag.Contents
	// PublicKeys are those that the host was created with. One that takes a
	// password has none.
	PublicKeys []string
	Windows    bool
	// Ephemeral is set if its boot disk is, so that it cannot be deallocated.
	Ephemeral bool
	// Deallocated is set if the host is not billed, which one that was only shut down is.
	Deallocated bool
	// Failure is Azure's provisioning error, on a host whose State is [Failed].
	// FailedAt is zero if Azure gives no time for it.
	Failure  *api.Failure
	FailedAt time.Time
	// Node is nil unless the host belongs to a pool.
	Node *Node
}

// HostState is what Azure says of a host, which is nothing about SSH.
type HostState string

// The values of [HostState]. Azure does not say why a spot VM was
// deallocated, so it counts as Evicted unless azrig did that.
const (
	Creating HostState = "creating"
	Running  HostState = "running"
	Failed   HostState = "failed"
	Stopped  HostState = "stopped"
	Evicted  HostState = "evicted"
)

// Stage says how far a VM is on its way to becoming an image. It is kept as a
// tag, since a deprovisioned VM can no longer be asked. A VM with a stage is
// never deployed again.
type Stage string

// The stages. A VM in ordinary use has the empty one.
const (
	StageDeprovisioning Stage = "deprovisioning"
	StageDeprovisioned  Stage = "deprovisioned"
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
func (s Statuses) failure(h Host) (*api.Failure, time.Time) {
	const prefix = "ProvisioningState/failed"
	if h.State != Failed {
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
	failure, _ := s.failure(Host{State: Failed})
	return failure.Cause == api.Capacity
}

func hostState(provisioning string, s Statuses, evictable bool) HostState {
	deallocated := s.Has("PowerState/deallocated", "PowerState/deallocating")
	switch {
	case s.Has("PowerState/running") && s.lackedCapacity(): // which tells of its scale set's last operation
		return Running
	case strings.EqualFold(provisioning, "Failed"):
		return Failed
	case strings.EqualFold(provisioning, "Creating"):
		return Creating
	case deallocated && evictable:
		return Evicted
	case deallocated || s.Has("PowerState/stopped", "PowerState/stopping"):
		return Stopped
	case s.Has("PowerState/running"):
		return Running
	}
	return Creating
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

// NodeState is what a service says of a node, in terms that all services share.
type NodeState string

// The values of [NodeState].
const (
	NodeIdle            NodeState = "idle"
	NodeRunning         NodeState = "running"
	NodePreparing       NodeState = "preparing"
	NodeStartTaskFailed NodeState = "start_task_failed"
	NodeUnusable        NodeState = "unusable"
	NodePreempted       NodeState = "preempted"
	NodeLeaving         NodeState = "leaving"
)

// NodeStates returns every [NodeState].
func NodeStates() []NodeState {
	return []NodeState{NodeIdle, NodeRunning, NodePreparing, NodeStartTaskFailed, NodeUnusable, NodePreempted, NodeLeaving}
}

// Words returns the state as a sentence has it.
func (s NodeState) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Node is what a [Host] has if it belongs to a pool.
type Node struct {
	// ID is the service's name for it.
	ID    string
	State NodeState
	// User is empty if the node takes no SSH. Port is that of SSH at the PublicIP.
	User string
	Port int
	// StartTaskBegan tells one run of a Batch node's start task from the next.
	StartTaskBegan time.Time

	// Details are for the node's service alone.
	Details any
}
