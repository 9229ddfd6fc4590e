package azure

import (
	"fmt"
	"strings"
)

// Failure is an error that Azure gave for one resource. Where it is returned
// as an error, it is a *Failure.
type Failure struct { //nolint:errname // it is a field of Progress first, and an error second
	ResourceType, ResourceName string
	// Code and Message are the innermost that Azure gave.
	Code, Message string
	// Remedy is empty for a code that azrig knows nothing about.
	Remedy string
	// Cause is empty unless it is one of those that are easily confused.
	Cause Cause
	// Policy names the policy that denied the resource, if one did. Key is the config's key that would satisfy it, if any.
	Policy, Key string
}

func (f Failure) Error() string {
	text := fmt.Sprintf("%s: %s: %s", Label(f.ResourceType, f.ResourceName), f.Code, f.Message)
	if f.Remedy != "" {
		text += " (" + f.Remedy + ")"
	}
	return text
}

// Cause is a kind of [Failure].
type Cause string

// The values of [Cause].
const (
	// Quota is a limit of the subscription's. Trying again does not help.
	Quota Cause = "quota"
	// Capacity is Azure having no machines to give now.
	Capacity Cause = "capacity"
	// Throttling is Azure refusing requests for a while.
	Throttling Cause = "throttling"
)

// DeployError is a deployment that Azure refused or could not finish.
// Resources that it did create remain.
type DeployError struct {
	Failures []Failure
}

func (e *DeployError) Error() string {
	lines := []string{"the deployment failed"}
	for _, f := range e.Failures {
		lines = append(lines, f.Error())
	}
	return strings.Join(lines, "\n  ")
}

// RefusedError is a problem that was found before anything was written.
type RefusedError struct {
	Reason, Remedy string
}

func (e *RefusedError) Error() string { return e.Reason + "; " + e.Remedy }
