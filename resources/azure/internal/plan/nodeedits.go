package plan

import (
	"context"
	"slices"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// NodeEdits returns, by node, the keys that the config gives otherwise than when
// these OnDemand machines were made. A change made outside azrig is no edit, and nor
// is a newer version of an image. Rotated is as in [azure.DeployOptions]. It only reads.
func (c *Planner) NodeEdits(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, rotated []string) (map[string][]string, error) {
	p, err := c.Compare(ctx, cluster.Only(nodes), azure.DeployOptions{Rotated: rotated})
	if err != nil {
		return nil, err
	}
	edits := map[string][]string{}
	for _, r := range p.Declared {
		m, ofNode := p.MachineOf(r)
		e := p.Existing(r)
		if !ofNode || e == nil || !p.Survey.Owns(e) {
			continue
		}
		keys, err := editedKeys(ctx, p, m, r, e)
		if err != nil {
			return nil, err
		}
		edits[m.Name] = append(edits[m.Name], keys...)
	}
	for _, change := range p.Changes {
		vm := p.Survey.Find(arm.TypeVM, change.Name)
		if change.Type == arm.TypeRoleAssignment && change.Action == azure.Create && vm != nil && !vm.Unfinished() {
			edits[change.Name] = append(edits[change.Name], "managed_identity")
		}
	}
	for name, keys := range edits {
		edits[name] = slices.Compact(slices.Sorted(slices.Values(keys)))
	}
	return edits, nil
}

// editedKeys compares a node's VM, or one of its parts.
func editedKeys(ctx context.Context, p *Plan, m resources.Machine, r arm.Resource, e *live.Existing) (keys []string, err error) {
	differences := compareSettings(p, r, e).Differences
	if e.Is(arm.TypeVM) {
		differences, err = withImage(ctx, p, differences, m, e)
		if len(NewTagEdit(r.Tags, e).Reasons) > 0 {
			keys = append(keys, "azure_tags")
		}
	}
	for _, d := range differences {
		if !d.Outside {
			keys = append(keys, d.Key)
		}
	}
	return keys, err
}
