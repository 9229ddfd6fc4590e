package azure

import (
	"errors"
	"time"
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
	Contents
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
	Failure  *Failure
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

// ErrNoBootLog means that Azure keeps no boot log for a host, or will not show it.
var ErrNoBootLog = errors.New("no boot log is offered")
