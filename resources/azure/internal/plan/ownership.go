package plan

import (
	"context"
	"maps"
	"slices"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checkOwners adopts what may be adopted, and freezes what is not this
// cluster's to write. Clusters may share anything but a machine and its parts.
func checkOwners(_ context.Context, p *Plan) error {
	for _, r := range p.Declared {
		e := p.Existing(r)
		if e != nil && p.Options.Adopt && adoptable(p, r, e) {
			adopt(p, r, e)
		}
		if e != nil && !p.Survey.Owns(e) {
			p.Frozen[r.ID()] = true
		}
	}
	for _, r := range p.Declared {
		m, ofMachine := p.MachineOf(r)
		if e := p.Existing(r); ofMachine && e != nil && p.Survey.BelongsElsewhere(e) && !p.Frozen[r.PartOf] {
			p.Problem(preflight.CheckChanges, m.Name, "", "rename the machine, use another resource group, or destroy that cluster first",
				"%s in group %s belongs to cluster %q", azure.Label(r.Type, e.Name), p.Cluster.Group, e.Owner())
		}
	}
	checkForeignNetwork(p)
	return nil
}

// adoptable leaves a pool to its service.
func adoptable(p *Plan, r arm.Resource, e *live.Existing) bool {
	return e.Owner() == "" && r.Tracked() && !p.ofService(r) && !e.Has(arm.NeverAdopted) && !ofAnotherCluster(p, r.PartOf)
}

func ofAnotherCluster(p *Plan, id arm.String) bool {
	if id == (arm.String{}) {
		return false
	}
	i := slices.IndexFunc(p.Declared, func(r arm.Resource) bool { return r.PartOf == arm.String{} && r.ID() == id })
	return i >= 0 && p.Existing(p.Declared[i]) != nil && p.Survey.BelongsElsewhere(p.Existing(p.Declared[i]))
}

// adopt records the config as the resource's, so whatever differs counts as changed outside azrig.
func adopt(p *Plan, r arm.Resource, e *live.Existing) {
	stamp(p, &r)
	tags := e.Tags.Clone()
	for name, v := range r.Tags {
		tags.Put(name.String(), v.String())
	}
	e.Tags = tags
	p.Adopted = append(p.Adopted, e)
	p.Settled[r.ID()] = azure.Change{Action: azure.Adopt}
}

// compareGroup keeps the tags of a group that this cluster made in line with the
// config. Any other group gets only those that the config gives for it alone.
func compareGroup(p *Plan) {
	if p.Survey.Group == nil || !p.Options.WholeCluster || len(p.Options.Only) > 0 {
		return
	}
	e := &live.Existing{ID: p.api.GroupID(p.Cluster.Group), Type: arm.TypeGroup, Name: p.Cluster.Group, Tags: p.Survey.Group.Tags}
	edit := NewTagEdit(tag.OfGroup(p.Cluster.GroupTags, p.Cluster.Tags), e)
	if e.Tags.Get(tag.CreatedBy) != p.Cluster.Name {
		wanted := tag.OfGroup(p.Cluster.GroupTags)
		maps.DeleteFunc(wanted, func(name, _ arm.String) bool { return tag.IsOwn(name.String()) })
		e.Tags = maps.Clone(e.Tags)
		maps.DeleteFunc(e.Tags, func(name string, _ *string) bool { return tag.IsOwn(name) }) // its maker's record
		edit = NewTagEdit(wanted, e)
	}
	if len(edit.Reasons) > 0 {
		p.TagEdits = append(p.TagEdits, edit)
		p.Changes = slices.Insert(p.Changes, 0, azure.Change{Type: arm.TypeGroup, Name: e.Name, Action: azure.Update, Reasons: edit.Reasons})
	}
}
