package azure

import (
	"time"
)

// Progress is a change in the state of one resource.
type Progress struct {
	// Type is an ARM type, such as Microsoft.Compute/virtualMachines.
	Type, Name string
	// State is one of creating, created, updating, updated, unchanged,
	// deallocating, deallocated, generalizing, generalized, adopting, adopted,
	// shrinking, shrunk, starting, started, cancelling, cancelled, deleting, deleted and failed.
	State string
	// Elapsed is how long the action took, once it has ended.
	Elapsed time.Duration
	// Failure is set when State is "failed".
	Failure *Failure
}

// The usual values of [Progress.State].
const (
	StateCreating  = "creating"
	StateCreated   = "created"
	StateUpdating  = "updating"
	StateUpdated   = "updated"
	StateUnchanged = "unchanged"
	StateDeleting  = "deleting"
	StateDeleted   = "deleted"
	StateFailed    = "failed"
)
