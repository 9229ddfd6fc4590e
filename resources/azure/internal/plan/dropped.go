package plan

import (
	"context"
	"path"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// childType is a type that can have no tags. Its parent's record tells the
// config's own from those that somebody added.
type childType struct {
	parent, name string
	// key is the config's.
	key string
	// inline is where the parent's definition lists them, if it does.
	inline string
	// infix stands between the parent's name and the child's.
	infix string
	// clash reports whether Azure takes only one of two.
	clash func(a, b armjson.Object) bool
}

func childTypes() []childType {
	same := func(at string) func(a, b armjson.Object) bool {
		return func(a, b armjson.Object) bool { return strings.EqualFold(armjson.Text(a, at), armjson.Text(b, at)) }
	}
	overlap := func(a, b armjson.Object) bool {
		return armjson.Overlap(armjson.Text(a, "properties.addressPrefix"), armjson.Text(b, "properties.addressPrefix"))
	}
	never := func(_, _ armjson.Object) bool { return false }
	return []childType{
		{arm.TypeNetwork, arm.TypeSubnet, "subnets", "properties.subnets", "/", overlap},
		{arm.TypeNetwork, arm.TypePeering, "peers", "properties.virtualNetworkPeerings", "/", same(remoteNetwork)},
		{arm.TypeRouteTable, arm.TypeRoute, "routes", "properties.routes", "/", same("properties.addressPrefix")},
		{arm.TypeStorageAccount, arm.TypeContainer, "containers", "", "/default/", never},
	}
}

const remoteNetwork = "properties.remoteVirtualNetwork.id"

// findDropped finds the subnets, peerings, routes and containers that have left the config.
func findDropped(ctx context.Context, p *Plan) error {
	for _, t := range childTypes() {
		for _, parent := range p.Declared {
			if parent.Type != t.parent || parent.Generic || p.postponed(parent) {
				continue
			}
			if err := compareChildren(ctx, p, t, parent); err != nil {
				return err
			}
		}
	}
	return nil
}

func compareChildren(ctx context.Context, p *Plan, t childType, parent arm.Resource) error {
	e := p.Existing(parent)
	actual, err := liveChildren(ctx, p, t, parent, e)
	if err != nil {
		return err
	}
	wanted := wantedChildren(p, t, parent)
	for _, child := range wanted {
		p.children[parent.ID()] = append(p.children[parent.ID()], t.nameOf(child))
		if !slices.ContainsFunc(actual, namedAs(child)) {
			p.gainsChild[parent.ID()] = true
		}
	}
	record, _ := api.Value(e).Tags.Record()
	for _, child := range actual {
		switch {
		case slices.ContainsFunc(wanted, namedAs(child)):
		case record.Had(t.nameOf(child)):
			dropChild(p, t, parent, child, wanted)
		case !record.Had(t.unclaimedName(child)) && !mayPredateRecord(t, parent, e, child):
		case p.Options.Adopt && p.Options.Prune:
			dropChild(p, t, parent, child, wanted)
		default:
			leaveUnclaimed(p, t, parent, child)
		}
	}
	return nil
}

// dropChild makes an orphan of a child that has left the config.
func dropChild(p *Plan, t childType, parent arm.Resource, child armjson.Object, wanted []armjson.Object) {
	e := p.Existing(parent)
	// It stays in the record for as long as it exists.
	p.children[parent.ID()] = append(p.children[parent.ID()], t.nameOf(child))
	orphans := childOrphans(p, t, e, child)
	p.droppedChildren = append(p.droppedChildren, orphans...)
	// A new peer's range may overlap an old one's, which only the peers show.
	early := p.Options.Prune && t.name == arm.TypePeering
	if early || slices.ContainsFunc(wanted, func(other armjson.Object) bool { return t.clash(child, other) }) {
		p.clear(orphans...)
		armjson.RemoveItems(p.Definitions[e], t.inline, namedAs(child))
	}
}

// leaveUnclaimed names a child that may have left the config, and may as well be
// somebody's. Pruning can then neither delete it nor claim to have done its work.
func leaveUnclaimed(p *Plan, t childType, parent arm.Resource, child armjson.Object) {
	const (
		why    = "is not in the config, and azrig's first release kept no record of whether it made it"
		remedy = "to keep it, add it to the config; to delete it, pass --adopt --prune"
	)
	p.children[parent.ID()] = append(p.children[parent.ID()], t.unclaimedName(child))
	name := parent.Name.String() + t.infix + t.nameOf(child).Item
	p.Changes = append(p.Changes, azure.Change{Type: t.name, Name: name, Action: azure.Foreign, Reasons: []string{"it " + why}})
	summary := azure.Label(t.name, name) + " " + why
	if p.Options.Prune {
		p.Problem(preflight.CheckChanges, "", "", remedy, "%s", summary)
		return
	}
	p.Warnings = append(p.Warnings, preflight.Finding{Check: preflight.CheckChanges, Severity: preflight.Warning, Summary: summary, Remedy: remedy})
}

// unclaimedName is how a record keeps a child whose maker is unknown.
func (t childType) unclaimedName(child armjson.Object) diff.Name {
	name := t.nameOf(child)
	name.Key = "unclaimed " + name.Key
	return name
}

func (t childType) nameOf(child armjson.Object) diff.Name {
	return diff.Name{Key: t.key, Item: path.Base(armjson.Text(child, "name"))}
}

func namedAs(child armjson.Object) func(armjson.Object) bool {
	return func(other armjson.Object) bool {
		return strings.EqualFold(path.Base(armjson.Text(child, "name")), path.Base(armjson.Text(other, "name")))
	}
}

func wantedChildren(p *Plan, t childType, parent arm.Resource) []armjson.Object {
	if t.name == arm.TypeSubnet {
		return armjson.Items(p.decoded(parent), t.inline)
	}
	var children []armjson.Object
	for _, r := range p.Declared {
		if r.Type == t.name && !r.Generic && strings.EqualFold(p.GroupOf(r), p.Cluster.Group) && api.HasPrefixFold(r.Name.String(), parent.Name.String()+t.infix) {
			children = append(children, p.decoded(r))
		}
	}
	return children
}

func liveChildren(ctx context.Context, p *Plan, t childType, parent arm.Resource, e *live.Existing) ([]armjson.Object, error) {
	if p.Definitions[e] == nil || t.inline != "" {
		return armjson.Items(p.Definitions[e], t.inline), nil
	}
	children, err := p.api.Raw.List(ctx, e.ID+"/blobServices/default/containers", parent.APIVersion)
	if api.HasCode(err, "FeatureNotSupportedForAccount") {
		return nil, nil // it serves no blobs
	}
	return children, api.Explain(err, parent.Type, e.Name)
}

// childOrphans returns a child and, of a peering, also the half on the other network.
func childOrphans(p *Plan, t childType, parent *live.Existing, child armjson.Object) []*live.Existing {
	orphan := func(group, name string) *live.Existing {
		return &live.Existing{ID: p.api.ResourceID(group, t.name, name), Type: t.name, Name: name, Tags: tag.OfCluster(p.Cluster)}
	}
	name := armjson.Text(child, "name")
	orphans := []*live.Existing{orphan(p.Cluster.Group, parent.Name+t.infix+name)}
	if remote, err := sdkarm.ParseResourceID(armjson.Text(child, remoteNetwork)); err == nil {
		stem := name[:max(0, len(name)-len(remote.ResourceGroupName))]
		far := orphan(remote.ResourceGroupName, remote.Name+"/"+stem+p.Cluster.Group)
		if !slices.ContainsFunc(p.Declared, func(r arm.Resource) bool {
			return r.Type == t.name && strings.EqualFold(p.api.ResourceID(p.GroupOf(r), r.Type, r.Name.String()), far.ID)
		}) {
			orphans = append(orphans, far)
		}
	}
	return orphans
}
