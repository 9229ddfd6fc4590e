package plan

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// compareUntagged compares a role, peering, route, container or share, which can have no tags, with Azure's copy.
func compareUntagged(ctx context.Context, p *Plan, r arm.Resource) (azure.Change, error) {
	switch wanted := r.Properties.(type) {
	case arm.RoleAssignment:
		return compareRole(p, r, wanted), nil
	case arm.Peering:
		return comparePeering(ctx, p, r, wanted)
	case arm.Share:
		return compareShare(ctx, p, r, wanted)
	case arm.ZoneGroup:
		return compareZoneGroup(ctx, p, r)
	case arm.Route:
		if r.AddressOf != "" {
			wanted.NextHop = arm.Text(api.Value(p.Survey.Find(arm.TypeInterface, r.AddressOf+arm.InterfaceSuffix)).Address)
		}
		live, err := api.ReadProperties[arm.Route](ctx, p.api, p.Cluster.Group, r.Type, r.Name.String())
		return changeOf(live, wanted, "its range or next hop changes"), err
	}
	live, err := api.ReadProperties[arm.Container](ctx, p.api, p.Cluster.Group, r.Type, r.Name.String())
	return changeOf(live, arm.Container{}, ""), err
}

func changeOf[T comparable](live *T, wanted T, reason string) azure.Change {
	switch {
	case live == nil:
		return azure.Change{Action: azure.Create}
	case *live != wanted:
		return azure.Change{Action: azure.Update, Reasons: []string{reason}}
	}
	return azure.Change{Action: azure.Unchanged}
}

// livePeering is one half of a peering as Azure has it.
type livePeering struct {
	arm.Peering
	PeeringState, ProvisioningState string
}

func comparePeering(ctx context.Context, p *Plan, r arm.Resource, wanted arm.Peering) (azure.Change, error) {
	name := r.Name.String()
	actual, err := api.ReadProperties[livePeering](ctx, p.api, p.GroupOf(r), r.Type, name)
	switch {
	case actual == nil || err != nil:
		return azure.Change{Action: azure.Create}, err
	case !strings.EqualFold(actual.Remote.ID.String(), peerOf(p, wanted)):
		p.Problem(preflight.CheckChanges, "", "", "give the peering another name, or delete that one",
			"%s leads to %s, which Azure cannot change", azure.Label(r.Type, name), actual.Remote.ID)
		return azure.Change{Action: azure.NeedsReplace, Reasons: []string{"it leads to another network"}}, nil
	case strings.EqualFold(actual.PeeringState, "Disconnected") && !p.NetworkIsForeign():
		p.Obsolete = append(p.Obsolete, &live.Existing{ID: p.api.ResourceID(p.GroupOf(r), r.Type, name), Type: r.Type, Name: name})
		return azure.Change{Action: azure.Replace, Reasons: []string{"its other half was deleted"}}, nil
	case strings.EqualFold(actual.ProvisioningState, "Failed"):
		return azure.Change{Action: azure.Update, Reasons: []string{"it is in the state Failed"}}, nil
	}
	actual.Remote = wanted.Remote
	return changeOf(&actual.Peering, wanted, "what it allows changes"), nil
}

// peerOf returns the id of the network that a half leads to.
func peerOf(p *Plan, half arm.Peering) string {
	n := p.Cluster.Network
	for _, peer := range n.Peerings {
		if group := cmp.Or(peer.Group, p.Cluster.Group); half.Remote.ID == arm.ResourceID(group, arm.TypeNetwork, peer.Network) {
			return p.api.ResourceID(group, arm.TypeNetwork, peer.Network)
		}
	}
	return p.api.ResourceID(p.Cluster.Group, arm.TypeNetwork, n.Name)
}

// compareShare compares a file share with Azure's copy.
func compareShare(ctx context.Context, p *Plan, r arm.Resource, wanted arm.Share) (azure.Change, error) {
	live, err := api.ReadProperties[arm.Share](ctx, p.api, p.Cluster.Group, r.Type, r.Name.String())
	switch {
	case live == nil || err != nil:
		return azure.Change{Action: azure.Create}, err
	case (live.Protocol == "NFS") != (wanted.Protocol == "NFS"):
		p.Problem(preflight.CheckChanges, "", "", "give the share another name, and copy its files over",
			"%s would change between SMB and NFS, which Azure cannot do", azure.Label(r.Type, r.Name.String()))
		return azure.Change{Action: azure.NeedsReplace, Reasons: []string{"its protocol changes"}}, nil
	}
	return changeOf(&live.GiB, wanted.GiB, fmt.Sprintf("its size changes from %d to %d GiB", live.GiB, wanted.GiB)), nil
}

// compareZoneGroup compares the zones that have a private endpoint's address.
func compareZoneGroup(ctx context.Context, p *Plan, r arm.Resource) (azure.Change, error) {
	const zones = "properties.privateDnsZoneConfigs"
	live, err := p.api.ReadByID(ctx, p.api.ResourceID(p.Cluster.Group, r.Type, r.Name.String()))
	switch {
	case live == nil:
		return azure.Change{Action: azure.Create}, err
	case !armjson.Satisfies(armjson.Get(live, zones), armjson.Get(p.decoded(r), zones)):
		return azure.Change{Action: azure.Update, Reasons: []string{"dns_zones changes"}}, nil
	}
	return azure.Change{Action: azure.Unchanged}, nil
}

// compareRole replaces an assignment that differs, since Azure cannot change one.
func compareRole(p *Plan, r arm.Resource, wanted arm.RoleAssignment) azure.Change {
	scope := p.api.GroupID(p.Cluster.Group)
	if r.Scope != (arm.String{}) {
		scope = p.api.SubscriptionID()
	}
	principal := api.Value(p.Survey.Find(wanted.MachineType, wanted.Machine)).Principal
	var granted, outdated bool
	for _, e := range p.Survey.Roles {
		switch g := e.Grant; {
		case principal != "" && strings.EqualFold(g.Principal, principal) && strings.EqualFold(g.Role, wanted.Role) && strings.EqualFold(g.Scope, scope):
			granted = true
			e.Claimed = true
		case g.Description == p.Survey.RoleMark(wanted.Machine):
			outdated = true
			p.retire(e)
		}
	}
	switch {
	case granted:
		return azure.Change{Action: azure.Unchanged}
	case outdated:
		return azure.Change{Action: azure.Replace, Reasons: []string{"its role, scope or identity changes"}}
	}
	return azure.Change{Action: azure.Create}
}

// rewriteUntagged is rewrite for a resource that has no record.
func rewriteUntagged(ctx context.Context, p *Plan, r *arm.Resource) error {
	name := r.Name.String()
	live, err := p.api.Raw.Get(ctx, p.api.ResourceID(p.GroupOf(*r), r.Type, name), r.APIVersion)
	if live == nil || err != nil {
		return api.Explain(err, r.Type, name)
	}
	wanted := wantedWithHidden(p, *r)
	return r.Rewrite(diff.Compare(wanted, diff.Live{Definition: escaped(live), History: diff.NewRecord(wanted)}).Update)
}
