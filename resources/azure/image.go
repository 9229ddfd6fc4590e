package azure

import (
	"time"
)

// Image is a managed image, or a version in a gallery.
type Image struct {
	ID, Group string
	// Subscription is that of the [resources.Capture].
	Subscription string
	// Gallery and Version are empty for a managed image.
	Gallery, Name, Version string
	// HyperVGeneration is "V1" or "V2".
	HyperVGeneration string
	// State is Azure's provisioning state, such as Succeeded.
	State string
	// Regions has the image's own region first.
	Regions []Region
	// Replication records which of them, how many replicas and how long a life its config gave.
	Replication string
	// Exclusion is empty unless "latest" passes over it. Tests is what its promotion recorded.
	Exclusion Exclusion
	Tests     string
	// Latest says that it is "latest" in some region. Only a listing tells.
	Latest bool
	// EndOfLife is zero if it has none.
	EndOfLife time.Time
	// Cluster and VM say what it was captured from, and Base is the exact image
	// that this VM booted. Like the Contents, they are empty unless azrig made it.
	Cluster, VM, Base string
	// SourceGroup is the group of that VM, if it was in the library's subscription. Only a listing of one image's versions tells.
	SourceGroup string
	Contents
}

// Contents says what a VM held when it was deprovisioned, and so what its
// image holds. It is kept in the tags of both.
type Contents struct {
	// Recipe is a hash of all that it was built from.
	Recipe string
	// Secrets is a keyed digest of the secrets that its steps were given.
	Secrets string
	// Baseline is what it is taken to hold, if its Recipe is of the first format.
	Baseline string
	// Kernel is a release, and Driver lists modules with their versions.
	Kernel, Driver string
	// Steps holds the first steps, in order, and MoreSteps counts those for
	// which the tags had no room.
	Steps     []StepHash
	MoreSteps int
}

// StepHash identifies one version of a step. Neither part has a space.
type StepHash struct{ Name, Hash string }

// Exclusion says why "latest" passes over a version.
type Exclusion string

// The values of [Exclusion].
const (
	// Untested is a version that has failed its test, or is yet to take it.
	Untested       Exclusion = "untested"
	RolledBack     Exclusion = "rolled-back"
	ExcludedByHand Exclusion = "by-hand"
)
