package pools

import (
	"context"
	"maps"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/internal/slowdigest"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checksumTagPrefix starts the tag that has the checksum of one of a pool's keys
// or passwords, which Batch never shows. The key's place in the config follows.
const checksumTagPrefix = "azrig-checksum-"

// publicSSHNote marks a compute whose config has opened its SSH to the internet.
const publicSSHNote = "public-ssh"

// stampPool gives a pool the tags by which a later build notices a tag that has
// left the config, and a key or password that has changed.
func (p *planner) stampPool(ctx context.Context, m resources.Machine, r arm.Resource) {
	if names := slices.DeleteFunc(list.Map(slices.Collect(maps.Keys(r.Tags)), arm.String.String), tag.IsOwn); len(names) > 0 || r.Merge != nil {
		record := diff.NewRecord(diff.Wanted{})
		record.AddMerge(p.plan.Wanted(r))
		for _, name := range names {
			record.Add(tag.RecordName(name))
		}
		tag.WriteRecord(r.Tags, record)
	}
	tag.WriteNotes(r.Tags, m.Name, p.plan.Options.Notes...)
	if m.Pool.ML != nil && m.Pool.ML.PublicSSH {
		tag.WriteNotes(r.Tags, m.Name, azure.Note{Holder: m.Name, Name: publicSSHNote, Value: "true"})
	}
	for place, secret := range m.Credentials() {
		text, err := p.textOf(ctx, secret)
		if err == nil {
			salt := strings.ToLower(p.services.api.ResourceID(p.plan.Cluster.Group, r.Type, m.PoolName()) + "/" + place)
			r.Tags.Set(checksumTagPrefix+place, slowdigest.Checksum(text, salt))
		} else if p.plan.Existing(r) != nil { // a new pool's is looked up again before it is written
			p.plan.Warnings = append(p.plan.Warnings, plan.Unchecked(preflight.CheckChanges, "whether "+place+" of "+m.Name+" has changed", err))
		}
	}
}

// textOf returns what counts of a secret. That is the reference of one that is minted on each use.
func (p *planner) textOf(ctx context.Context, secret resources.Secret) (string, error) {
	switch secret.Lookup.Kind {
	case "":
		return secret.Text, nil
	case resources.SASKey, resources.SASURL:
		return secret.Lookup.String(), nil
	}
	return p.lookups.Lookup(ctx, p.plan.Cluster, secret.Lookup)
}

// changedCredentials returns the places of those whose checksums differ. A pool
// that has none takes the present one for its own.
func changedCredentials(r arm.Resource, e *live.Existing) []string {
	var places []string
	for name, now := range r.Tags {
		place, isChecksum := strings.CutPrefix(name.String(), checksumTagPrefix)
		if was := e.Tags.Get(name.String()); isChecksum && was != "" && was != now.String() {
			places = append(places, place)
		}
	}
	slices.Sort(places)
	return places
}
