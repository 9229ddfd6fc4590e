package plan

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"azrig/internal/slowdigest"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// sumSecrets describes each secret in a Merge by the checksums of its text and of its macros. One that
// can no longer be read counts as edited, and the write then says why it cannot.
func sumSecrets(ctx context.Context, p *Plan) {
	for name, parameter := range resources.MergeParameters(p.Cluster) {
		var written, read string
		var unread error
		for _, f := range parameter.Fragments {
			written += f.Text + f.Secret.Text + f.Secret.Lookup.String()
			if kind := f.Secret.Lookup.Kind; kind != "" && kind != resources.SASKey && kind != resources.SASURL { // a SAS is minted on each use
				value, err := p.planner.Lookups.Lookup(ctx, p.Cluster, f.Secret.Lookup)
				read += value
				unread = cmp.Or(unread, err)
			}
		}
		salt := strings.ToLower(p.api.GroupID(p.Cluster.Group)) + name
		checksum := slowdigest.Checksum(written, salt)
		if read != "" && unread == nil {
			checksum += "." + slowdigest.Checksum(read, salt)
		}
		for _, r := range p.Declared {
			if _, reads := r.Secrets[name]; reads {
				r.Secrets[name] = checksum
			}
		}
	}
}

// Wanted returns a resource as the config has it, but for its hidden settings.
func (p *Plan) Wanted(r arm.Resource) diff.Wanted {
	w := diff.Wanted{Type: r.Type, Definition: p.decoded(r), Hidden: map[string]string{}, Merge: r.Merge, Generic: r.Generic, Checksums: map[string]string{}}
	for name, checksum := range r.Secrets {
		w.Checksums[arm.Call("parameters", arm.Text(name)).Written()] = checksum
	}
	return w
}

// hasMerge is true of a resource that has a Merge, or was last written with one.
func hasMerge(r arm.Resource, e *live.Existing) bool {
	record, _ := e.Tags.Record()
	return r.Merge != nil || diff.HadMerge(record)
}

// MergeDifferences says how a pool differs from its arm.
func (p *Plan) MergeDifferences(ctx context.Context, r arm.Resource, e *live.Existing) ([]string, error) {
	if !hasMerge(r, e) {
		return nil, nil
	}
	actual, err := p.api.Raw.Get(ctx, e.ID, r.APIVersion)
	record, _ := e.Tags.Record()
	differences := diff.CompareMerge(p.Wanted(r), diff.Live{Definition: escaped(actual), History: record})
	for i := range differences {
		differences[i].Outside = false // a pool is judged as it is
	}
	return describe(differences), api.Explain(err, r.Type, e.Name)
}

// moved returns the difference of a generic resource that is wanted in another location.
func moved(r arm.Resource, definition armjson.Object) []diff.Difference {
	at := armjson.Text(definition, "location")
	if !r.Generic || at == "" || azure.SameRegion(at, r.Location.String()) {
		return nil
	}
	return []diff.Difference{{Key: "location", From: at, To: r.Location.String(), Rule: arm.Fixed}}
}

// Ledger returns the group's tags for the writes that can have none of their own. Claims
// are written before those, so that none is ever lost, and done afterwards.
func (p *Plan) Ledger() (claims, done tag.Set) {
	claims = tag.Set{}
	done = tag.Set{}
	for _, r := range p.Writes {
		if r.Generic && !r.Tracked() {
			entry := entryOf(r)
			written, _ := entry.Tag() // which has been checked
			maps.Copy(done, written)
			entry.Tags.Put(tag.Body, "")
			claimed, _ := entry.Tag()
			maps.Copy(claims, claimed)
		}
	}
	return claims, done
}

func entryOf(r arm.Resource) tag.Entry {
	entry := tag.Entry{Type: r.Type, Name: r.Name.String(), Tags: tag.Set{}}
	for name, v := range r.Tags {
		entry.Tags.Put(name.String(), v.String())
	}
	return entry
}

// unedited is the history of a body that has not changed, or else of one that may have changed anywhere.
type unedited bool

func (unedited) Had(diff.Name) bool { return false }

func (u unedited) Edited(diff.Name, string) (edited, known bool) { return false, bool(u) }

// compareGeneric compares a generic resource without tags. It has room only for a
// digest of its whole body, so an update writes that body and nothing else.
func compareGeneric(ctx context.Context, p *Plan, r arm.Resource) (azure.Change, error) {
	name := r.Name.String()
	e := p.Existing(r)
	var actual armjson.Object
	if p.Survey.Group != nil && !p.parentIsFresh(r) {
		var err error
		actual, err = p.api.Raw.Get(api.AtOwnVersion(ctx), p.api.ResourceID(p.Cluster.Group, r.Type, name), r.APIVersion)
		if err != nil {
			return azure.Change{}, api.Explain(err, r.Type, name)
		}
	}
	if actual != nil && e == nil && !p.Options.Adopt && !p.comesWithOwn(r) {
		return azure.Change{Action: azure.Foreign, Reasons: []string{"azrig did not make it, and leaves it as it is without --adopt"}}, nil
	}
	wanted := p.Wanted(r)
	body := azure.Digest([]byte(strings.Join(diff.NewRecord(wanted).Parts(), "") + r.APIVersion))[:8]
	r.Tags.Set(tag.Body, body)
	if _, fits := entryOf(r).Tag(); !fits {
		p.Problem(preflight.CheckChanges, "", "", "give it a shorter name", "%s has no tags, and its record is too long for a tag of the group", azure.Label(r.Type, name))
	}
	if actual == nil {
		return azure.Change{Action: azure.Create}, nil
	}
	same := api.Value(e).Tags.Get(tag.Body) == body
	reasons := describe(diff.CompareMerge(wanted, diff.Live{Definition: escaped(actual), History: unedited(same)}))
	switch {
	case len(reasons) > 0:
		return azure.Change{Action: azure.Update, Reasons: reasons}, nil
	case !same:
		return azure.Change{Action: azure.Update, Reasons: []string{"its body or its API version changes"}}, nil
	}
	compareKeep(p, r, e)
	return azure.Change{Action: azure.Unchanged}, nil
}

// compareKeep has only the ledger written, if that is all that differs.
func compareKeep(p *Plan, r arm.Resource, e *live.Existing) {
	entry := entryOf(r)
	if keep := entry.Tags.Get(arm.KeepTag); keep != e.Tags.Get(arm.KeepTag) {
		group := &live.Existing{ID: p.api.GroupID(p.Cluster.Group), Type: arm.TypeGroup, Name: p.Cluster.Group, Tags: p.Survey.Group.Tags}
		written, _ := entry.Tag() // which has been checked
		p.TagEdits = append(p.TagEdits, TagEdit{Target: group, Merge: written})
		p.Settled[r.ID()] = azure.Change{Action: azure.Update, Reasons: []string{describeKeep(arm.KeepTag, keep)}}
	}
}

// parentIsFresh is true of a generic child of what this build makes, or makes again.
func (p *Plan) parentIsFresh(r arm.Resource) bool {
	return r.Generic && slices.ContainsFunc(p.Writes, func(parent arm.Resource) bool { return parent.Holds(r) && p.Fresh[parent.ID()] })
}

// comesWithOwn is true of a child that Azure gives every parent, if that is the cluster's.
func (p *Plan) comesWithOwn(r arm.Resource) bool {
	return path.Base(r.Name.String()) == "default" && slices.ContainsFunc(p.Declared, func(parent arm.Resource) bool {
		return parent.Holds(r) && p.Existing(parent) != nil && p.Survey.Owns(p.Existing(parent))
	})
}
