package azure

import (
	"time"

	"azrig/resources"
)

// Inventory is what exists of a cluster.
type Inventory struct {
	GroupExists bool
	// Resources are all those in the group, sorted by type and name.
	Resources []Resource
	// Hosts are those of the config's machines, in machine order and then
	// instance order. A machine with no cluster's tag counts; another cluster's does not.
	Hosts []Host
	// OnDemand are the hosts of the cluster's OnDemand machines.
	OnDemand []Host
	// Holds has, by name, the scale sets whose count is not the config's.
	Holds map[string]Hold
	// Notes are those of the config's machines and NetApp accounts. Each VM of a machine has its own.
	Notes []Note
	// Expires is zero if the cluster never does.
	Expires time.Time
}

// Resource is something in a resource group.
type Resource struct {
	ID, Type, Name string
	// Owned is set if it is tagged as this cluster's.
	Owned bool
	// Reason says why a destroy leaves it all the same.
	Reason string
	// Keep is set if it has keep = true, or is needed by what has.
	Keep bool
}

// Hold is a scale set's or pool's count where that was set outside the config. It is kept
// as a tag, and lapses when the configured count changes.
type Hold struct {
	Count int
	// Dropped is how many unhealthy hosts it leaves out.
	Dropped int
}

// Note is a short text that a build keeps on a machine or a NetApp account, for
// later builds to read. It stays until it is given another value or dropped, or its holder goes.
type Note struct {
	// Holder is the config's name for the machine or account.
	Holder      string
	Name, Value string
}

// Standing is a cluster as its tags alone show it.
type Standing struct {
	// Cluster has only what decides its price: its bastion, and a machine for each VM, scale set and pool.
	resources.Cluster
	Hosts []Host
	// Expires is zero if it never does.
	Expires time.Time
}
