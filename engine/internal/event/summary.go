package event

import (
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// SummaryEvent is the last event of a build.
type SummaryEvent struct {
	// Result is "succeeded", "failed" or "interrupted".
	Result  string  `json:"result"`
	Seconds float64 `json:"seconds"`
	Phases  Phases  `json:"phases"`
	// Connect names a host to log in to, if one answered.
	Connect string `json:"connect,omitempty"`
	// Steps counts each step's outcomes.
	Steps []StepCount `json:"steps"`
	// Attention has the results that are neither a plain pass nor a plain skip.
	Attention   []StepEvent `json:"attention"`
	Unreachable []HostEvent `json:"unreachable"`
	// Removed has the hosts that were dropped or replaced.
	Removed []HostEvent `json:"removed"`
	// Resources lists all of the cluster's that exist, and Billed the machines
	// that are running.
	Resources []Resource `json:"resources"`
	Billed    []Billed   `json:"billed"`
	Outputs   []Output   `json:"outputs"`
}

// Phases says where a build's time went, in seconds.
type Phases struct {
	Preflight float64 `json:"preflight"`
	Deploy    float64 `json:"deploy"`
	Steps     float64 `json:"steps"`
}

// StepCount says on how many hosts a step had each outcome.
type StepCount struct {
	Index    int                   `json:"index"`
	Step     string                `json:"step"`
	Hosts    int                   `json:"hosts"`
	Outcomes map[steps.Outcome]int `json:"outcomes"`
	// Earlier counts the hosts where it had passed before this build.
	Earlier int `json:"earlier"`
	// Seconds is the longest that it ran in this build, which was on Slowest.
	Seconds float64 `json:"seconds"`
	Slowest string  `json:"slowest,omitempty"`
	// Reason says why a step has no hosts.
	Reason string `json:"reason,omitempty"`
}

// Output is the value of an output block.
type Output struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Billed is a number of running machines of one size and price.
type Billed struct {
	Size  string `json:"size"`
	Count int    `json:"count"`
	// PricePerHour is Azure's list price for one of them, and nil if unknown.
	PricePerHour *float64 `json:"price_per_hour"`
	Currency     string   `json:"currency,omitempty"`
}

// Resource is something in the cluster's resource group.
type Resource struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Owned says that it is tagged as this cluster's.
	Owned bool `json:"owned"`
	// Reason says why a destroy leaves it all the same.
	Reason string `json:"reason,omitempty"`
	// Keep says that it has keep = true, or is needed by what has.
	Keep bool `json:"keep,omitempty"`
}

// NewResources describes what is in a group.
func NewResources(found []azure.Resource) []Resource {
	return list.OrEmpty(list.Map(found, func(r azure.Resource) Resource {
		return Resource{Type: r.Type, Name: r.Name, Owned: r.Owned, Reason: r.Reason, Keep: r.Keep}
	}))
}
