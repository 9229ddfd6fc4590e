package azure

import (
	"time"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/preflight"
)

// Size is a size that a region lists, and how much of it the subscription can get.
type Size struct {
	preflight.Offer
	// Hosts and SpotHosts are how many more the quota allows, or -1 if that is unknown.
	Hosts, SpotHosts int
	// Available is false if the size is restricted or retired, or has no quota
	// of either kind left. It says nothing of Azure's capacity.
	Available bool
}

// Price is the list price of one host, without its disks, addresses and traffic.
type Price struct {
	PerHour  float64
	Currency string
	// Fetched is when Azure gave it, which is at most a day ago.
	Fetched time.Time
}

// armSize matches sizes with the letter p, which Azure uses for Arm processors.
var armSize = pattern.New(`(?i)^Standard_[A-Z]+[\d-]+[a-z]*p`)

// IsArm reports whether a size has Arm processors.
func IsArm(size string) bool {
	known, _ := resources.LookupSize(size)
	return known.Architecture == "Arm64" || known.Architecture == "" && armSize.MatchString(size)
}
