// Package preflight judges a cluster before any money is spent. It does no
// I/O. Start with [Offline]; package sdk gathers [Facts] for [Judge].
package preflight

import (
	"fmt"
	"slices"
	"strings"
)

// Check names a group of findings that can be skipped together.
type Check string

// The values of [Check].
const (
	CheckChanges   Check = "changes"   // Azure can make each change in place
	CheckSize      Check = "size"      // the region and zones offer the size
	CheckQuota     Check = "quota"     // the new cores fit the subscription's limits
	CheckImage     Check = "image"     // the image exists and the size boots it
	CheckFeatures  Check = "features"  // the size has the disks and network asked for
	CheckTerms     Check = "terms"     // the image's marketplace terms are accepted
	CheckProviders Check = "providers" // the subscription may use each service
	CheckPlacement Check = "placement" // the hosts fit one InfiniBand fabric and their set
	CheckCapture   Check = "capture"   // the image's target can take the VM
	CheckTemplate  Check = "template"  // Resource Manager accepts the template

	CheckLogin      Check = "login"       // the key can be used, and Azure takes it and the passwords
	CheckIdentity   Check = "identity"    // an identity that may write can be kept from ordinary users
	CheckCustomData Check = "custom-data" // cloud-init acts on the custom data
	CheckScripts    Check = "scripts"     // each embedded script runs on its machines
	CheckReferences Check = "references"  // what the config names exists
	CheckNames      Check = "names"       // the names that must be unique in Azure are free
	CheckNetwork    Check = "network"     // the subnets take the hosts, and the peerings and routes work
	CheckAutoscale  Check = "autoscale"   // the head node's identity can make the partitions' nodes
)

// Checks returns every [Check].
func Checks() []Check {
	return []Check{
		CheckChanges, CheckSize, CheckQuota, CheckImage, CheckFeatures, CheckTerms, CheckProviders, CheckPlacement, CheckCapture,
		CheckLogin, CheckIdentity, CheckCustomData, CheckScripts, CheckReferences, CheckNames, CheckNetwork, CheckAutoscale, CheckTemplate,
	}
}

// ParseCheck returns the check with a name, in any letter case.
func ParseCheck(name string) (Check, error) {
	if check := Check(strings.ToLower(name)); slices.Contains(Checks(), check) {
		return check, nil
	}
	return "", fmt.Errorf("there is no check %q; use any of %v", name, Checks())
}

// Severity says what a [Finding] means for a build.
type Severity string

// The values of [Severity]. A Note says what was not checked, through nobody's fault.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is one thing that is, or may be, wrong.
type Finding struct {
	Check    Check
	Severity Severity
	// Machine is a machine's or storage account's name. Capture is the Name of a [resources.Capture],
	// whose VM is then the Machine. Both are empty for the cluster as a whole.
	Machine, Capture string
	// Step is the name of the step that the finding is about, if any.
	Step string
	// Key is the HCL name of the setting concerned: in the step or capture if there
	// is one, else in the machine, else in the cluster or network. It may be empty.
	Key             string
	Summary, Remedy string
	// NoCapacity marks Azure's answer that it has no machines to give now.
	NoCapacity bool
}

// Refuses reports whether any finding is an [Error].
func Refuses(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// Without drops the findings of some checks.
func Without(findings []Finding, skip []Check) []Finding {
	return slices.DeleteFunc(findings, func(f Finding) bool { return slices.Contains(skip, f.Check) })
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}
