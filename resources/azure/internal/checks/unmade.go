package checks

import (
	"slices"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// demandsByRound puts off the demands of machines whose image is yet to be made,
// and gives them the quota of the build VMs, which are deleted by then.
func demandsByRound(p *plan.Plan, captures []azure.Target) []preflight.Demand {
	demands := slices.Clone(p.Demands)
	for _, m := range p.Cluster.Machines {
		for i, d := range demands {
			if m.Image.Round > 0 && (d.Machine == m.Name || slices.Contains(m.HostNames(), d.Machine)) {
				demands[i].Round = m.Image.Round
			}
		}
		if slices.ContainsFunc(captures, func(t azure.Target) bool { return t.VM == m.Name }) {
			demands = append(demands, preflight.Demand{Size: m.Size, Spot: m.Spot, Count: -1, Round: m.Image.Round + 1})
		}
	}
	return demands
}

// asCaptured turns the traits of a base image into those of the machine's own, if that is yet to be made from it.
func (in *inspection) asCaptured(m resources.Machine, image preflight.Image) preflight.Image {
	builder, due := in.plan.Machines[arm.ResourceID("", arm.TypeVM, m.Image.Builder)]
	if !due || m.Image.Round == 0 {
		return image
	}
	image.Siblings = nil
	image.Deprecation = ""
	image.Security = "Standard"
	if builder.TrustedLaunch {
		image.Security = "TrustedLaunch"
	}
	if offer, known := in.facts.Offer(builder.Size); known && !slices.Contains(offer.Controllers, "NVMe") && offer.Controllers != nil {
		image.NVMe = resources.Unsupported
	}
	image.OSDiskGB = max(image.OSDiskGB, builder.OSDiskGB)
	image.LUNs = []int{}
	for lun := range builder.DataDisks {
		image.LUNs = append(image.LUNs, lun)
	}
	return image
}

// firstRound returns the writes that the first deployment has.
func (in *inspection) firstRound(writes []arm.Resource) []arm.Resource {
	return slices.DeleteFunc(slices.Clone(writes), func(r arm.Resource) bool {
		m, _ := in.plan.MachineOf(r)
		return m.Image.Round > 0
	})
}
