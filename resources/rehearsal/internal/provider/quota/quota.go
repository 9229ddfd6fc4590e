// Package quota says which VM sizes are on offer, and how many cores a region
// allows. Start with [Shortfall].
package quota

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// Provider returns the routes of sizes, usages and quotas.
func Provider() provider.Provider {
	return provider.Provider{
		Versions: map[string]string{"Microsoft.Compute/skus": "2019-04-01 2021-07-01", "Microsoft.Compute/locations/usages": arm.ComputeVersions},
		Routes: map[string]provider.Handler{
			"GET Microsoft.Compute/skus":                                 listSKUs,
			"GET Microsoft.Compute/locations/*/usages":                   provider.Reading(listUsages),
			"PUT Microsoft.Compute/locations/*/Microsoft.Quota/quotas/*": provider.Editing(putQuota),
		},
	}
}

// The quotas that are not of one family.
const (
	RegionalCores = "cores"
	SpotCores     = "lowPriorityCores"
)

// The limits hold a scale set of 1,000 machines of the largest HPC size.
const (
	familyLimit   = 500_000
	RegionalLimit = 1_000_000
)

// Region is a subscription's share of a location.
type Region struct{ Subscription, Location string }

// RegionAt returns the region that a path below a provider's locations names.
func RegionAt(path string) Region {
	const locationSegments = arm.SubscriptionSegments + 4
	return Region{arm.SubscriptionID(path), arm.CanonicalLocation(arm.LastSegment(arm.Leading(path, locationSegments)))}
}

// RegionOf returns the region that a resource is in.
func RegionOf(r *state.Resource) Region {
	return Region{arm.SubscriptionID(r.ID), arm.CanonicalLocation(r.Location())}
}

// Compare orders regions by subscription, and then by location.
func (r Region) Compare(other Region) int { return strings.Compare(r.key(""), other.key("")) }

func (r Region) key(quota string) string {
	return arm.Key(r.Subscription + "/" + r.Location + "/" + quota)
}

func limit(s *state.State, r Region, quota string) int {
	if limit, set := s.Limits[r.key(quota)]; set {
		return limit
	}
	if quota == RegionalCores || quota == SpotCores {
		return RegionalLimit
	}
	return familyLimit
}

// coresOf adds up what machines draw from each quota. A size that the table
// lacks has no family, and counts as one core.
func coresOf(machines []*state.Machine) map[string]int {
	type order struct {
		size string
		spot bool
	}
	counts := map[order]int{}
	for _, m := range machines {
		counts[order{m.Size, m.Spot}]++
	}
	cores := map[string]int{}
	for o, count := range counts {
		size, _ := resources.LookupSize(o.size)
		quotas := []string{RegionalCores, size.QuotaFamily}
		if o.spot {
			quotas = []string{SpotCores}
		}
		for _, quota := range quotas {
			cores[quota] += count * max(size.VCPUs, 1)
		}
	}
	delete(cores, "")
	return cores
}

// MachinesIn returns the machines that count against a region's quota, which
// deallocated ones do too, and a pool's do not.
func MachinesIn(s *state.State, r Region) []*state.Machine {
	var machines []*state.Machine
	for _, m := range s.Machines {
		if owner := s.Find(m.Owner); owner != nil && owner.Pool == nil && owner.Location() == r.Location && arm.Within(m.Owner, r.Subscription) {
			machines = append(machines, m)
		}
	}
	return machines
}

// Shortfall says which limit the wanted machines would pass, if any. A fault of
// one of the kinds leaves its machines no room beyond what is in use.
func Shortfall(s *provider.View, r Region, present, wanted []*state.Machine, kinds ...fault.Kind) string {
	used := coresOf(present)
	needed := coresOf(wanted)
	exhausted := coresOf(arm.Filter(wanted, func(m *state.Machine) bool {
		return slices.ContainsFunc(kinds, func(kind fault.Kind) bool { return s.Faults.Strikes(kind, m) })
	}))
	families := slices.DeleteFunc(slices.Sorted(maps.Keys(needed)), func(quota string) bool { return quota == RegionalCores })
	for _, quota := range append(families, RegionalCores) { // Azure names the family first
		limit := limit(s.State, r, quota)
		if exhausted[quota] > 0 {
			limit = used[quota]
		}
		if total := used[quota] + needed[quota]; needed[quota] > 0 && total > limit {
			name := cmp.Or(map[string]string{RegionalCores: "Total Regional Cores", SpotCores: "LowPriorityCores"}[quota], quota+" Cores")
			return fmt.Sprintf("Operation could not be completed as it results in exceeding approved %s quota. "+
				"Additional details - Deployment Model: Resource Manager, Location: %s, Current Limit: %d, Current Usage: %d, "+
				"Additional Required: %d, (Minimum) New Limit Required: %d.", name, r.Location, limit, used[quota], needed[quota], total)
		}
	}
	return ""
}

// exhausted returns the quotas that the quota fault is known to have used up:
// all of them, or those of a size, or those of machines that exist.
func exhausted(f *fault.Set, present []*state.Machine) map[string]bool {
	quotas := map[string]bool{}
	for _, size := range resources.Sizes() {
		if f.Count(fault.Quota, "", size.Name) > 0 {
			quotas[size.QuotaFamily] = true
			quotas[SpotCores] = true
		}
	}
	for quota := range coresOf(arm.Filter(present, func(m *state.Machine) bool { return f.Strikes(fault.Quota, m) })) {
		quotas[quota] = true
	}
	quotas[RegionalCores] = f.Count(fault.Quota, "") > 0
	return quotas
}

// Usage is how much of a quota is taken.
type Usage struct {
	Quota       string
	Limit, Used int
}

// Usages returns each quota of a region in the order of their names, given the machines that count against them.
func Usages(s *provider.View, r Region, present []*state.Machine) []Usage {
	names := []string{RegionalCores, SpotCores}
	for _, size := range resources.Sizes() {
		if size.QuotaFamily != "" {
			names = append(names, size.QuotaFamily)
		}
	}
	slices.Sort(names)
	used := coresOf(present)
	spent := exhausted(s.Faults, present)
	return arm.Map(slices.Compact(names), func(quota string) Usage {
		if spent[quota] {
			return Usage{Quota: quota, Limit: used[quota], Used: used[quota]}
		}
		return Usage{Quota: quota, Limit: limit(s.State, r, quota), Used: used[quota]}
	})
}

func listUsages(s *provider.View, q *arm.Request) (arm.Reply, error) {
	r := RegionAt(q.Path)
	titles := map[string]string{RegionalCores: "Total Regional vCPUs", SpotCores: "Total Regional Low-priority vCPUs"}
	return arm.OK(document.Object{"value": arm.Map(Usages(s, r, MachinesIn(s.State, r)), func(u Usage) document.Object {
		title := cmp.Or(titles[u.Quota], strings.TrimSpace(strings.TrimSuffix(u.Quota, "Family"))+" Family vCPUs")
		return document.Object{"limit": u.Limit, "unit": "Count", "currentValue": u.Used,
			"name": document.Object{"value": u.Quota, "localizedValue": title}} //nolint:misspell // Azure's name
	})}), nil
}

// putQuota grants any request for a limit at once, also for a lower one.
func putQuota(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	const path = "properties.limit.value"
	if !q.Body.Has(path) || q.Body.Int(path) < 0 {
		return arm.Reply{}, arm.InvalidParameter(path, "A quota needs a limit of 0 or more.")
	}
	q.Body.Merge(document.Object{"id": q.Path, "name": arm.LastSegment(q.Path), "type": "Microsoft.Quota/Quotas"})
	c.Limits[RegionAt(q.Path).key(arm.LastSegment(q.Path))] = q.Body.Int(path)
	return arm.OK(q.Body), nil
}
