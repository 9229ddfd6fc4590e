package fault

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/policy"
)

const (
	// throttledRequests is below the three retries that the SDK makes by default.
	throttledRequests = 2
	// outageLength is well beyond what the SDK's own retries cover.
	outageLength = 30 * time.Second
)

// Set counts how often each of its faults has matched.
type Set struct {
	list []Fault
	hits []atomic.Int64

	// written and outageEnds are how far the fault [Outage] has come.
	written    atomic.Bool
	outageEnds atomic.Pointer[time.Time]
}

// NewSet returns the set of one command's faults.
func NewSet(list []Fault) *Set {
	return &Set{list: list, hits: make([]atomic.Int64, len(list))}
}

// Count records a match for each fault of the kind whose target is one of the
// names. It returns the least count among those faults, or 0 if there are none.
func (f *Set) Count(kind Kind, names ...string) int64 {
	var least int64
	for i, fault := range f.list {
		if fault.Kind == kind && arm.OneOf(fault.Target, names...) {
			if hits := f.hits[i].Add(1); least == 0 || hits < least {
				least = hits
			}
		}
	}
	return least
}

// Target is a machine, which a fault can name in several ways.
type Target interface{ Names() []string }

// Strikes reports whether a fault of the kind applies to the machine.
func (f *Set) Strikes(kind Kind, m Target) bool {
	return f.Count(kind, m.Names()...) > 0
}

// Has reports whether any fault is of the kind. It records no match.
func (f *Set) Has(kind Kind) bool {
	return slices.ContainsFunc(f.list, func(fault Fault) bool { return fault.Kind == kind })
}

// Unused returns the faults that have matched nothing so far.
func (f *Set) Unused() []Fault {
	var unused []Fault
	for i, fault := range f.list {
		if f.hits[i].Load() == 0 {
			unused = append(unused, fault)
		}
	}
	return unused
}

// Throttle reports whether a request for a path is to be refused as one too many.
func (f *Set) Throttle(path string) bool {
	hits := f.Count(Throttle, strings.Split(path, "/")...) // the leading slash gives ""
	return hits > 0 && hits <= throttledRequests
}

// HoldsUp reports whether a machine that has been waiting to be made for so long must wait on.
func (f *Set) HoldsUp(m Target, waited time.Duration) bool {
	delayed := func(fault Fault) bool {
		return fault.Kind == Delay && waited < fault.Time && arm.OneOf(fault.Target, m.Names()...)
	}
	return f.Strikes(Hang, m) || f.Strikes(Delay, m) && slices.ContainsFunc(f.list, delayed)
}

// Outage refuses every request for a while, from the first poll of a deployment
// or an operation that follows a write.
func (f *Set) Outage(q *arm.Request) error {
	form := arm.Shape(q.Path)
	isPoll := q.Method == http.MethodGet && (strings.Contains(form, "/deployments/") || strings.Contains(form, "operation"))
	if q.Method == http.MethodPut || q.Method == http.MethodDelete {
		f.written.Store(true)
	}
	if isPoll && f.written.Load() && f.Count(Outage, strings.Split(q.Path, "/")...) > 0 {
		f.outageEnds.CompareAndSwap(nil, new(time.Now().Add(outageLength)))
	}
	if ends := f.outageEnds.Load(); ends != nil && time.Now().Before(*ends) {
		return arm.Refusal(http.StatusServiceUnavailable, "ServiceUnavailable", "The service is unavailable now. Please retry the request later.")
	}
	return nil
}

// CloseRegion refuses a resource as a region does that takes no new tenants.
func (f *Set) CloseRegion(id, location string) *arm.Error {
	if location == "" || location == "global" || f.Count(ClosedRegion, "", location) == 0 {
		return nil
	}
	return arm.Refusal(http.StatusForbidden, "RequestDisallowedByAzure",
		"Resource '%s' was disallowed by Azure: The selected region is currently not accepting new customers.", arm.LastSegment(id)).At(arm.LastSegment(id))
}

// Policies returns those that are in force.
func (f *Set) Policies() policy.Assignments {
	var all policy.Assignments
	for _, fault := range f.list {
		if fault.Kind == Policy {
			assigned, _ := policy.Assign(fault.Target) // Parse has checked it
			all = append(all, assigned...)
		}
	}
	return all
}
