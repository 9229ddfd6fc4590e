package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/list"
)

// The names of the quotas that are not of one family.
const (
	RegionalQuota = "cores"
	SpotQuota     = "lowPriorityCores"
	// EveryFamily stands, last in a list, for the families that it does not name.
	EveryFamily = "*"
)

// Quota is one of a subscription's limits in a region, in vCPUs.
type Quota struct {
	Name        string
	Used, Limit int
}

// Demand is a number of hosts that a build adds or, if negative, deletes first.
type Demand struct {
	Machine, Size string
	Spot          bool
	Count         int
	// Round counts the build's deployments that come before it.
	Round int
}

// quotaNames returns what a host draws on. Spot hosts have a pool of their own.
func (o Offer) quotaNames(spot bool) []string {
	switch {
	case spot:
		return []string{SpotQuota}
	case o.QuotaFamily == "":
		return []string{RegionalQuota}
	}
	return []string{o.QuotaFamily, RegionalQuota}
}

// findQuota allows for the case and spaces that vary between Azure's lists.
func findQuota(quotas []Quota, name string) (Quota, bool) {
	return list.Find(quotas, func(q Quota) bool {
		return q.Name == EveryFamily || strings.EqualFold(strings.ReplaceAll(q.Name, " ", ""), strings.ReplaceAll(name, " ", ""))
	})
}

// Room returns how many more hosts of the size the quotas allow, or -1 if that is unknown.
func (o Offer) Room(quotas []Quota, spot bool) int {
	var rooms []int
	for _, name := range o.quotaNames(spot) {
		q, found := findQuota(quotas, name)
		if !found || o.VCPUs == 0 {
			return -1
		}
		rooms = append(rooms, max(q.Limit-q.Used, 0)/o.VCPUs)
	}
	return slices.Min(rooms)
}

// draw is what a build takes from one quota.
type draw struct {
	name string
	// cores is the most that it takes at any time, and held what it has by the end.
	cores, held int
	// largest is the machine that takes most.
	largest   string
	byMachine map[string]int
}

// draws counts a constrained size in full, as Azure does.
func (f Facts) draws() []*draw {
	var all []*draw
	// Within a round, what is deleted goes first.
	inOrder := slices.SortedStableFunc(slices.Values(f.Demands), func(a, b Demand) int {
		return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(min(a.Count, 0), min(b.Count, 0)))
	})
	for _, demand := range inOrder {
		o, known := f.Offer(demand.Size)
		if !known {
			continue
		}
		for _, name := range o.quotaNames(demand.Spot) {
			d, found := list.Find(all, func(d *draw) bool { return strings.EqualFold(d.name, name) })
			if !found {
				d = &draw{name: name, byMachine: map[string]int{}}
				all = append(all, d)
			}
			cores := demand.Count * o.VCPUs
			d.held += cores
			d.cores = max(d.cores, d.held)
			d.byMachine[demand.Machine] += cores
			if d.byMachine[demand.Machine] > d.byMachine[d.largest] {
				d.largest = demand.Machine
			}
		}
	}
	return all
}

func judgeQuota(location string, f Facts) []Finding {
	var all []Finding
	for _, d := range f.draws() {
		all = append(all, d.judge(location, f.Quotas)...)
	}
	return all
}

// warnOfQuota judges only the quotas that a machine draws on, and refuses nothing.
func warnOfQuota(location, machine string, f Facts) (all []Finding) {
	for _, d := range list.Filter(f.draws(), func(d *draw) bool { return d.byMachine[machine] > 0 }) {
		for _, finding := range d.judge(location, f.Quotas) {
			finding.Severity = Warning
			all = append(all, finding)
		}
	}
	return all
}

// judgeCeiling only warns if the quota has no room for all of a partition's
// nodes beside what the build adds, since jobs may never need them.
func judgeCeiling(location string, p Partition, f Facts) []Finding {
	f.Demands = append(slices.Clone(f.Demands), Demand{Machine: p.Name, Size: p.Size, Spot: p.Spot, Count: p.Count - p.Existing})
	findings := warnOfQuota(location, p.Name, f)
	for i, finding := range findings {
		findings[i].Machine = p.Name
		findings[i].Summary = fmt.Sprintf("for %s to reach %d nodes, %s", p.Name, p.Count, finding.Summary)
	}
	return findings
}

// judge returns at most one finding.
func (d *draw) judge(location string, quotas []Quota) []Finding {
	if quotas == nil || d.cores <= 0 {
		return nil
	}
	title := d.name
	key := "instances"
	switch d.name {
	case RegionalQuota:
		title = "total regional"
	case SpotQuota:
		title = "spot"
		key = "spot"
	}
	finding := Finding{Check: CheckQuota, Severity: Error, Machine: d.largest, Key: key}
	switch q, found := findQuota(quotas, d.name); {
	case !found:
		finding.Severity = Warning
		finding.Remedy = "look it up under Quotas in the Azure portal"
		finding.Summary = fmt.Sprintf("Azure lists no %s vCPU quota in %s, where %d are needed", title, location, d.cores)
	case q.Used+d.cores > q.Limit:
		finding.Summary = fmt.Sprintf("the %s vCPU quota in %s is too small: %d needed, %d used, limit %d", title, location, d.cores, q.Used, q.Limit)
		finding.Remedy = fmt.Sprintf("use fewer or smaller machines, or request a limit of %d under Quotas in the Azure portal", q.Used+d.cores)
	default:
		return nil
	}
	return []Finding{finding}
}
