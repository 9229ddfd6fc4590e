package preflight

import (
	"slices"

	"azrig/resources"
)

// judgeChoice judges a machine that is made of another choice than the demands have.
// A quota that is too small only warns, since the choice may never be needed.
func judgeChoice(c resources.Cluster, m resources.Machine, f Facts) []Finding {
	f.Demands = slices.Clone(f.Demands)
	for i, d := range f.Demands {
		if d.Machine == m.Name && d.Count > 0 {
			f.Demands[i] = Demand{Machine: m.Name, Size: m.Size, Spot: m.Spot, Count: d.Count, Round: d.Round}
		}
	}
	return append(judgeMachine(c, m, f), warnOfQuota(c.Location, m.Name, f)...)
}

// OfFallback turns the findings on a machine as made of a choice into findings on
// its fallback. It leaves out those that say what is known already.
func OfFallback(m resources.Machine, choice resources.Choice, findings, known []Finding) []Finding {
	var all []Finding
	for _, f := range findings {
		if !slices.ContainsFunc(known, func(k Finding) bool { return k.Summary == f.Summary }) {
			f.Machine = m.Name
			f.Step = ""
			f.Key = "fallback"
			f.Summary = "with " + choice.String() + ", " + f.Summary
			all = append(all, f)
		}
	}
	return all
}
