package plan

import (
	"context"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// findOrphans lists what the cluster owns and the config no longer has.
func findOrphans(p *Plan) {
	dropped := slices.DeleteFunc(slices.Concat(p.droppedShares, p.droppedChildren), func(e *live.Existing) bool { return becameGeneric(p, e) })
	wanted := p.Survey.OnDemandResources()
	for _, r := range p.Declared {
		e := p.Existing(r)
		wanted[e] = true
		for _, name := range api.Value(e).Disks {
			wanted[p.Survey.Find(arm.TypeDisk, name)] = true
		}
		vm, _ := r.Properties.(arm.VM)
		for _, disk := range vm.Storage.DataDisks { // also one that somebody has detached
			wanted[p.Survey.Find(arm.TypeDisk, disk.Name.String())] = true
		}
	}
	unwanted := slices.DeleteFunc(p.Survey.Deletable(p.Survey.All()), func(e *live.Existing) bool { return wanted[e] || ofExistingNetwork(p, e) })
	roles := slices.DeleteFunc(p.Survey.OwnRoles(), func(e *live.Existing) bool { return e.Claimed || wanted[e] })
	p.Survey.TakeKeep(p.Declared)
	p.Survey.MarkKept(dropped...)
	for _, e := range slices.Concat(unwanted, dropped, roles) {
		change := azure.Change{Type: e.Type, Name: e.Name, Action: azure.Orphan, Kept: e.Kept}
		if e.Kept != "" {
			p.Kept = append(p.Kept, e)
		} else {
			p.Orphans = append(p.Orphans, e)
		}
		if p.Options.Prune && e.Kept == "" {
			change.Action = azure.Delete
			p.release(e)
		}
		p.Changes = append(p.Changes, change)
	}
}

// becameGeneric is true of a child that has left its parent's block for an arm_resource, which now decides its fate.
func becameGeneric(p *Plan, e *live.Existing) bool {
	if !strings.EqualFold(live.GroupOf(e.ID), p.Cluster.Group) {
		return false
	}
	return api.Value(p.Survey.Find(e.Type, e.Name)).InLedger || slices.ContainsFunc(p.Cluster.Generic, func(g resources.GenericResource) bool {
		return api.Key(g.Type, g.Name) == api.Key(e.Type, e.Name)
	})
}

// ofExistingNetwork is true of a network and its parts while the config takes
// the network as given, as with --no-vnet. The zones of private endpoints come and go with those.
func ofExistingNetwork(p *Plan, e *live.Existing) bool {
	return api.Value(p.Cluster.Network).Existing && p.Survey.IsNetworkPart(e) && !api.HasPrefixFold(e.Name, arm.PrivateZonePrefix) && !e.IsGeneric()
}

// clearReplaced is for the types of which a network can have only one, and for
// volumes, whose export paths must differ.
func clearReplaced(p *Plan) {
	for _, e := range p.Orphans {
		replaces := func(r arm.Resource) bool {
			samePath := e.Is(arm.TypeVolume) && path.Base(e.Name) == path.Base(r.Name.String())
			// Of a network's links to zones, only one may register its hosts.
			ofEndpoints := api.HasPrefixFold(e.Name, arm.PrivateZonePrefix) || api.HasPrefixFold(r.Name.String(), arm.PrivateZonePrefix)
			return e.Is(r.Type) && !r.Generic && !e.IsGeneric() && p.Fresh[r.ID()] && (samePath || e.Has(arm.OnePerNetwork) && !ofEndpoints)
		}
		if slices.ContainsFunc(p.Writes, replaces) {
			p.clear(e)
		}
	}
}

// checkPruned stops --prune from deleting what others use.
func checkPruned(ctx context.Context, p *Plan) error {
	if !p.Options.Prune || len(p.Orphans) == 0 {
		return nil
	}
	search := usage.Search{Survey: p.Survey, Client: p.planner.Usage}
	tenant, err := search.Tenant(ctx)
	if err != nil {
		return err
	}
	if err := search.MarkData(ctx, p.Orphans, tenant); err != nil {
		return err
	}
	for _, e := range p.Orphans {
		if e.Is(arm.TypeNetwork) {
			e.UsedBy = tenant
		}
		if e.UsedBy != "" {
			p.Problem(preflight.CheckChanges, "", "", "put it back in the config, destroy what uses it, or delete it yourself: az resource delete --ids "+e.ID,
				"--prune would delete %s, which is in use by %s", azure.Label(e.Type, e.Name), e.UsedBy)
		}
	}
	return nil
}
