package live

import (
	"cmp"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

const keptReason = "it has keep = true"

// TakeKeep lays the config's keep over that in the tags, since no build may have
// written it yet. It returns, by resource, the tags that Azure lacks.
func (s *Survey) TakeKeep(declared []arm.Resource) map[*Existing]tag.Set {
	lacking := map[*Existing]tag.Set{}
	for _, r := range declared {
		e := s.Find(r.Type, r.Name.String())
		if e == nil || !s.Owns(e) {
			continue
		}
		for key, v := range r.Tags {
			name := key.String()
			if (arm.IsKeepTag(name) || name == arm.NeedsTag) && e.Tags.Get(name) != v.String() {
				e.Tags = e.Tags.Clone()
				e.Tags.Put(name, v.String())
				lacking[e] = lacking[e].Clone()
				lacking[e].Put(name, v.String())
			}
		}
	}
	return lacking
}

// MarkKept gives a reason in [Existing.Kept] to each of the cluster's resources that has
// keep = true, and to all that those cannot be without. Children are ones that the survey lacks.
func (s *Survey) MarkKept(children ...*Existing) {
	all := slices.DeleteFunc(append(s.All(), children...), s.BelongsElsewhere)
	others := list.Filter(s.All(), func(e *Existing) bool { return !s.Owns(e) && e.KeepReason() != "" })
	var kept []*Existing
	for _, e := range all {
		e.Kept = ""
		if s.Owns(e) {
			e.Kept = cmp.Or(s.ownKeep(e), heldFor(e, others))
		}
		if e.Kept != "" {
			kept = append(kept, e)
		}
	}
	for i := 0; i < len(kept); i++ {
		for _, e := range all {
			if e.Kept == "" && s.cannotLack(kept[i], e) {
				e.Kept = azure.Label(kept[i].Type, kept[i].Name) + " needs it"
				kept = append(kept, e)
			}
		}
	}
}

// ownKeep is the reason, if any, to keep a resource for its own sake.
func (s *Survey) ownKeep(e *Existing) string {
	if !e.Is(arm.TypeShare, arm.TypeContainer) || e.Tags.Has(arm.KeepTag) {
		return e.KeepReason()
	}
	name, _, _ := strings.Cut(e.Name, "/")
	account := api.Value(s.Find(arm.TypeStorageAccount, name)).Tags
	keep := account.Get(arm.KeepTag)
	if e.Is(arm.TypeShare) {
		keep = cmp.Or(account.Get(arm.ShareKeepTag(e.Name)), keep)
	}
	if isTrue(keep) {
		return keptReason
	}
	return ""
}

// heldFor is the reason, if any, to keep the parent of what other clusters keep.
func heldFor(e *Existing, others []*Existing) string {
	for _, other := range others {
		if api.HasPrefixFold(other.ID, e.ID+"/") {
			return "it holds " + azure.Label(other.Type, other.Name) + ", which cluster " + other.Owner() + " keeps"
		}
	}
	return ""
}

// KeepReason says why a resource's own tags have it kept, whichever cluster's it is, or is empty.
func (e *Existing) KeepReason() string {
	if isTrue(e.Tags.Get(arm.KeepTag)) {
		return keptReason
	}
	var shares []string
	for name, v := range e.Tags {
		if arm.IsKeepTag(name) && isTrue(api.Value(v)) {
			shares = append(shares, strings.TrimPrefix(name[len(arm.KeepTag):], "-"))
		}
	}
	if shares == nil {
		return ""
	}
	slices.Sort(shares)
	return "keep = true is set on its share " + strings.Join(shares, ", ")
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// Needs reports whether a resource records that it refers to another.
func (e *Existing) Needs(other *Existing) bool {
	needs := strings.Fields(e.Tags.Get(arm.NeedsTag))
	return len(needs) > 0 && e != other && slices.Contains(needs, arm.NeedOf(arm.IDOf(other.Type, other.Name)))
}

// cannotLack reports whether deleting one of the cluster's resources would fail, or harm a kept one.
func (s *Survey) cannotLack(kept, e *Existing) bool {
	switch {
	case kept.Is(arm.TypeVM) && slices.Contains(s.NeededByVM(kept), e):
		return true
	case !s.Owns(e):
		return false
	case e.Is(arm.TypeNetwork) && kept.Has(arm.HasHosts):
		return true
	case kept.Is(arm.TypeLustre) && s.isWayOut(e): // its servers must reach Azure's own services
		return true
	}
	return kept.Needs(e) || api.HasPrefixFold(kept.ID, e.ID+"/")
}

// isWayOut is true of a NAT gateway and its address.
func (s *Survey) isWayOut(e *Existing) bool {
	return e.Is(arm.TypeNATGateway, arm.TypePublicIP) && s.Find(arm.TypeNATGateway, strings.TrimSuffix(e.Name, arm.PublicIPSuffix)) != nil
}

// NeededByVM returns what a VM cannot be without, but for its network.
func (s *Survey) NeededByVM(vm *Existing) []*Existing {
	groupings := list.Filter(s.All(), func(e *Existing) bool { return s.Owns(e) && e.Is(arm.TypeAvailabilitySet, arm.TypePlacementGroup) })
	return slices.Concat(s.PartsOfNode(resources.Machine{Name: vm.Name}), s.DisksOf(vm), s.RolesOf(vm), groupings)
}
