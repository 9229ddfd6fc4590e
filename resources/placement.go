package resources

import (
	"strings"

	"azrig/resources/internal/arm"
)

// declarePlacement returns the proximity placement group and the availability
// sets. A set is in the group if any of its machines is.
func declarePlacement(c Cluster) []arm.Resource {
	var all []arm.Resource
	if c.PlacementGroup != "" {
		all = append(all, arm.NewResource(arm.TypePlacementGroup, c.PlacementGroup, arm.PlacementGroup{Type: "Standard"}))
	}
	position := map[string]int{}
	for _, m := range c.Machines {
		if m.Kind != VM || m.AvailabilitySet == "" {
			continue
		}
		set := arm.AvailabilitySet{FaultDomains: 1, UpdateDomains: 1}
		i, ok := position[strings.ToLower(m.AvailabilitySet)]
		if !ok {
			i = len(all)
			all = append(all, arm.NewResource(arm.TypeAvailabilitySet, m.AvailabilitySet, set))
			position[strings.ToLower(m.AvailabilitySet)] = i
			all[i].SKU = &arm.SKU{Name: arm.Text("Aligned")}
			c.label(all[i:], m.Tags)
		}
		if m.InPlacementGroup {
			set.PlacementGroup = &arm.Reference{ID: c.placementGroupID()}
			all[i].Properties = set
			all[i].DependsOn = []arm.String{c.placementGroupID()}
		}
	}
	return all
}

func (c Cluster) placementGroupID() arm.String {
	return arm.ResourceID("", arm.TypePlacementGroup, c.PlacementGroup)
}

func (m Machine) hosting(c Cluster) (h arm.Hosting) {
	h.Capabilities.UltraSSD = m.hasUltraDisk()
	if m.InPlacementGroup {
		h.PlacementGroup = &arm.Reference{ID: c.placementGroupID()}
	}
	return h
}
