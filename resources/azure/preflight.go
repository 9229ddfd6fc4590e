package azure

import (
	"azrig/resources"
	"azrig/resources/preflight"
)

// PreflightOptions describes the build that preflight judges.
type PreflightOptions struct {
	// DeployOptions may lack the PublicKey.
	DeployOptions
	// Captures are the images that the config makes.
	Captures []Target
	// Partitions are the cluster's OnDemand machines, as the config groups them.
	Partitions []preflight.Partition
	// Head is the machine on which azrig makes their nodes, and zero if there is none.
	Head resources.Machine
	// References are looked up, to see that they exist.
	References []Reference
	// Entrances name the machines that azrig signs in to at their public address.
	Entrances []string
	// Jumpless name the private machines that azrig signs in to, in a config whose public VMs cannot be a jump host.
	Jumpless []string
	// Skip drops checks' findings, and most of their requests. Skip the terms if
	// accepting terms is to follow. What a skipped check of changes or of
	// an image's existence would have found still stops the deployment.
	Skip []preflight.Check
}

// Target is an image to capture, with its recipe.
type Target struct {
	resources.Capture
	Recipe string
}

// Reference is a cloud macro that a build will need, and its place in the config.
type Reference struct {
	Lookup             resources.Lookup
	Machine, Step, Key string
	// MayCome says that a script of the user's runs first, and may make what it names.
	MayCome bool
}

// Terms are those of a marketplace purchase plan.
type Terms struct {
	Plan resources.Plan
	// Link leads to the licence, and may be empty.
	Link string
}
