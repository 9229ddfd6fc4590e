package azure

import (
	"maps"
	"slices"

	"azrig/resources"
)

// DeployOptions says what a deployment may do beyond creating and updating.
type DeployOptions struct {
	// PublicKey is the operator's, as a line of authorized_keys.
	PublicKey string
	// Replace names machines, or single VMs of them, to delete with their disks
	// and make again, whether or not a change needs that.
	Replace []string
	// Prune deletes each [Orphan]: machines before deploying, and the rest after.
	Prune bool
	// Adopt tags each [Foreign] resource that has no owner as this cluster's.
	Adopt bool
	// Only, if set, names the only pools to write, and leaves all else alone.
	Only []string
	// Holds sets the counts of scale sets and pools, by name. It deletes no instance.
	Holds map[string]Hold
	// Retry names scale sets that have failed instances. A set's own state tells only
	// of the last operation on it, which may have been about other instances.
	Retry []string
	// Spares asks for so many instances beyond a scale set's count or, if negative, so many fewer.
	Spares map[string]int
	// Capacities asks for exactly so many instances, and leaves the count for later
	// builds as it is. None may be below the number that its scale set has.
	Capacities map[string]int
	// Rotated names the [resources.Parameters] whose secrets have other values than Azure was given.
	Rotated []string
	// Notes are written with their holders, or else on their own.
	Notes []Note
	// Restart allows the updates that restart a VM, which are otherwise refused.
	Restart bool
	// Foresee takes in the machines whose image is yet to be made. It is only for reading.
	Foresee bool
	// Pending, if set, is told what is left to write: once all that is in the way
	// has been deleted, and then as each resource is done.
	Pending func(Pending)

	// WholeCluster is false where the cluster has been cut down to some nodes.
	WholeCluster bool
}

// ForWholeCluster returns the options of a build, as opposed to one that has been cut down to some nodes.
func (o DeployOptions) ForWholeCluster() DeployOptions {
	o.WholeCluster = true
	return o
}

// Pending is what a deployment has yet to write, or has failed to.
type Pending struct {
	// Machines names VMs and scale sets.
	Machines []string
	// Others says that there is more than those and their roles, such as a gateway or a share.
	Others bool
}

// Deployed is what one deployment set out to make. After an
// error, some of it may not exist.
type Deployed struct {
	// Created includes what was replaced. Role assignments have no ID.
	Created      []Resource
	GroupCreated bool
	// Orphans are those that remain, but for the Kept ones.
	Orphans, Kept []Resource

	// Before holds the hosts that each scale set had before it grew, by its name.
	Before map[string][]Host
}

// Then returns what two calls, one after the other, have set out to make.
func (d Deployed) Then(later Deployed) Deployed {
	before := map[string][]Host{}
	maps.Copy(before, later.Before)
	maps.Copy(before, d.Before)
	created := slices.Clone(d.Created)
	for _, r := range later.Created {
		if !slices.Contains(d.Created, r) {
			created = append(created, r)
		}
	}
	return Deployed{Created: created, GroupCreated: d.GroupCreated || later.GroupCreated, Orphans: later.Orphans, Kept: later.Kept, Before: before}
}

// Uses is what a cluster's machines use and the cluster does not own.
type Uses struct {
	// Accounts are the names of storage accounts.
	Accounts []string
	// Servers are names or private addresses, in the cluster's network or one peered with it.
	Servers []string
	// Images are the gallery versions that its partitions name, which no resource shows while they have no node.
	Images []resources.Image
}
