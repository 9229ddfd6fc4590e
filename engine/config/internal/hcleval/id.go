package hcleval

import (
	"cmp"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

// Definition evaluates a key of a block that holds a part of an ARM definition, or
// returns nil if there is none. Only there are ids known before deployment.
func (f *Module) Definition(b *Block, key string) *tree.Value {
	attribute := b.Body.Attributes[key]
	if attribute == nil {
		return nil
	}
	s := f.newScope(f.Log, nil)
	s.defining = true
	return s.tree(attribute.Expr)
}

// withID adds its id to the value of what a reference starts with, if it asks for
// that. No other reference gets one, since it would then wait for Azure.
func (s *scope) withID(v cty.Value, traversal hcl.Traversal) (cty.Value, bool) {
	b, position := s.referred(traversal)
	if b == nil || stepOf(traversal, position) != "id" || s.file.kindOf(b.Type).Attributes == nil || !v.Type().IsObjectType() {
		return v, true
	}
	id, ok := s.idOf(b, s.file.At(traversal.SourceRange()))
	if key := stepOf(traversal, 2); position == 3 {
		return withMember(v, key, withMember(v.GetAttr(key), "id", id)), ok
	}
	return withMember(v, "id", id), ok
}

func withMember(object cty.Value, name string, v cty.Value) cty.Value {
	members := map[string]cty.Value{}
	maps.Copy(members, object.AsValueMap())
	members[name] = v
	return cty.ObjectVal(members)
}

func (s *scope) idOf(b *Block, at source.Span) (cty.Value, bool) {
	if count := s.keyOf(b, "instances", at); b.Type == "vm" && count != "" && count != "1" {
		s.log.Errorf(at, "Several instances", "vm.%s has %s instances, so it has no single id.", b.Label.Text, count)
		return cty.DynamicVal, false
	}
	made := resources.Ref{Type: cmp.Or(s.file.kindOf(b.Type).Makes, s.keyOf(b, "type", at)), Name: b.Label.Text}
	group := s.keyOf(b, "resource_group", at)
	for _, cluster := range s.file.OfType("cluster") {
		group = cmp.Or(group, s.keyOf(cluster, "resource_group", at))
	}
	subscription := resources.OwnSubscription
	if !s.defining {
		subscription = s.azure.subscription()
	}
	if subscription == "" {
		return cty.UnknownVal(cty.String), true
	}
	// A type that is not one is reported with its block.
	return cty.StringVal(made.ID(subscription, group)), strings.Contains(made.Type, "/")
}

// keyOf returns the text of a block's key, or "".
func (s *scope) keyOf(b *Block, key string, at source.Span) string {
	attribute := b.Body.Attributes[key]
	if attribute == nil {
		return ""
	}
	text, _ := clearText(s.named(b.Type+"."+b.Label.Text+"."+key, attribute.Expr, at).value)
	return text
}

// subscription is empty while Azure cannot be asked.
func (a *azureCalls) subscription() string {
	a.asked = true
	if a.lookup == nil || a.failure != nil {
		return ""
	}
	id, err := a.lookup(resources.Lookup{Kind: resources.SubscriptionID})
	a.failure = err
	a.lasting = append(a.lasting, id)
	return id
}
