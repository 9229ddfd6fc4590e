package plan

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// readDefinitions reads Azure's copy of each resource that may be written.
func readDefinitions(ctx context.Context, p *Plan) error {
	lists := map[string]map[string]armjson.Object{}
	for _, r := range p.Declared {
		e := p.Existing(r)
		if !needsDefinition(p, r, e) {
			continue
		}
		definition, err := readDefinition(ctx, p, r, e, lists)
		if err != nil {
			return api.Explain(err, r.Type, e.Name)
		}
		if definition == nil { // the group's list trails behind
			delete(p.Survey.Found, api.Key(e.Type, e.Name))
			if e.Is(arm.TypeNetwork) && strings.EqualFold(e.Name, api.Value(p.Cluster.Network).Name) {
				p.Network = nil // which has gone since it was read
			}
			continue
		}
		p.Definitions[e] = definition
		e.Tags = tagsOf(definition)
	}
	return nil
}

func needsDefinition(p *Plan, r arm.Resource, e *live.Existing) bool {
	if e == nil || e.InLedger || p.postponed(r) || p.ofService(r) {
		return false
	}
	writable := p.Survey.Owns(e) || p.Options.Adopt && e.Owner() == ""
	return writable && (len(arm.TypeOf(r.Type).Settings) > 0 || r.Type == arm.TypeRouteTable || e.Unfinished() || hasMerge(r, e))
}

// readDefinition lists the types of which each VM has one, and keeps those lists.
func readDefinition(ctx context.Context, p *Plan, r arm.Resource, e *live.Existing, lists map[string]map[string]armjson.Object) (armjson.Object, error) {
	if !e.Has(arm.OnePerVM) || r.Generic {
		return p.api.Raw.Get(api.AtOwnVersion(ctx), e.ID, r.APIVersion)
	}
	if lists[r.Type] == nil {
		all, err := p.api.Raw.List(ctx, path.Dir(e.ID), r.APIVersion)
		if err != nil {
			return nil, err
		}
		lists[r.Type] = map[string]armjson.Object{}
		for _, definition := range all {
			lists[r.Type][strings.ToLower(armjson.Text(definition, "name"))] = definition
		}
	}
	return lists[r.Type][strings.ToLower(e.Name)], nil
}

func tagsOf(definition armjson.Object) tag.Set {
	tags := tag.Set{}
	given, _ := definition["tags"].(armjson.Object)
	for name, v := range given {
		text, _ := v.(string)
		tags[name] = &text
	}
	return tags
}

// escaped returns Azure's copy as a template must hold it, so that none of its text is evaluated.
func escaped(definition armjson.Object) armjson.Object {
	return armjson.MapStrings(definition, func(text string) string { return arm.Text(text).Written() })
}

// literalID matches a call of resourceId whose arguments are all names, which hold no quotes.
var literalID = pattern.New(`^\[resourceId\('((?:[^']+', ')+[^']+)'\)\]$`)

// decoded returns a resource of the template with the ids in it written out, as Azure has them.
func (p *Plan) decoded(r arm.Resource) armjson.Object {
	var definition armjson.Object
	_ = json.Unmarshal(api.Marshal(r), &definition) // it has just been encoded
	return armjson.MapStrings(definition, func(text string) string {
		call := literalID.FindStringSubmatch(text)
		if call == nil {
			return text
		}
		args := strings.Split(call[1], "', '")
		if strings.Contains(args[0], "/") { // a type, with no group before it
			args = slices.Insert(args, 0, p.Cluster.Group)
		}
		return p.api.ResourceID(args[0], args[1], strings.Join(args[2:], "/"))
	})
}
