package resources

import (
	"slices"
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/resources/internal/arm"
)

// markKept writes [Additions.Keep] into tags, with what each kept resource needs, so that
// both hold once its block is gone. A child follows its nearest parent that has a keep.
func (c Cluster) markKept(declared []arm.Resource) {
	stated := list.Filter(declared, func(r arm.Resource) bool {
		_, has := c.Keep[refOf(r)]
		return has
	})
	slices.SortStableFunc(stated, func(a, b arm.Resource) int { return strings.Count(a.Type, "/") - strings.Count(b.Type, "/") })
	for _, holder := range stated {
		keep := c.Keep[refOf(holder)]
		for _, r := range declared {
			switch {
			case holder.Type == arm.TypeShare && !holder.Generic && r.Holds(holder):
				r.Tags.Set(arm.ShareKeepTag(holder.Name.String()), strconv.FormatBool(keep))
			case (r.Tracked() || r.Generic) && (refOf(r) == refOf(holder) || holder.Holds(r)):
				r.Tags.Set(arm.KeepTag, strconv.FormatBool(keep))
			default:
				continue
			}
			if keep {
				r.Tags.RecordNeeds(slices.Concat(r.DependsOn, subnetsOf(r)))
			}
		}
	}
}

// subnetsOf returns the ids of the subnets that a store lies in or admits.
func subnetsOf(r arm.Resource) (ids []arm.String) {
	switch p := r.Properties.(type) {
	case lustreProperties:
		ids = append(ids, p.Subnet)
	case arm.Volume:
		ids = append(ids, p.Subnet)
	case arm.StorageAccount:
		for _, subnet := range p.Firewall.Subnets {
			ids = append(ids, subnet.ID)
		}
	}
	return ids
}
