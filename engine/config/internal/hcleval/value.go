package hcleval

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// body returns a block's attributes as an object, each evaluated when it is read.
func (s *scope) body(body *hclsyntax.Body) *tree.Value {
	s.file.refuseBlocks(s.log, body)
	object := &tree.Value{Kind: tree.Dict, At: s.file.At(body.SrcRange)}
	for _, attribute := range AttributesInOrder(body) {
		key := source.Field{Text: attribute.Name, At: s.file.At(attribute.NameRange)}
		object.Add(key, s.lazyTree(attribute.Expr))
	}
	return object
}

func (s *scope) lazyTree(expr hclsyntax.Expression) *tree.Value {
	return &tree.Value{At: s.at(expr), Lazy: func() *tree.Value { return s.tree(expr) }}
}

// tree evaluates an expression. A list or object that is written out is
// evaluated part by part, which keeps their order and their places.
func (s *scope) tree(expr hclsyntax.Expression) *tree.Value {
	v := &tree.Value{At: s.at(expr)}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		v.Kind = tree.List
		v.Items = list.Map(expr.Exprs, s.tree)
	case *hclsyntax.ObjectConsExpr:
		v.Kind = tree.Dict
		s.eachItem(expr, func(key source.Field, item hclsyntax.Expression) { v.Add(key, s.tree(item)) })
	default:
		if evaluated, ok := s.evaluate(expr); ok {
			return s.leaf(input{value: evaluated, expr: expr})
		}
	}
	return v
}

// leaf converts a computed value. A string that is secret or unknown keeps its
// pieces, for the keys that take such strings.
func (s *scope) leaf(in input) *tree.Value {
	at := s.at(in.expr)
	plain, marks := in.value.UnmarkDeep()
	named, _ := in.expr.(*hclsyntax.ScopeTraversalExpr)
	switch {
	case s.exposing && named != nil && s.labelOf(named.Traversal) != "":
		return tree.TextOf(at, piece.Data(s.labelOf(named.Traversal)))
	case s.exposing:
		s.azure.fetched = append(s.azure.fetched, s.file.secrets(marks)...)
		return fromCty(plain, at)
	case marks.Has(expandMark{}):
		s.log.Errorf(at, "Misplaced expand", "bash expands only a step's args and env. Remove expand().")
		return &tree.Value{At: at}
	case plain.RawEquals(cty.StringVal("")): // It holds no secret, and counts as absent.
		return fromCty(plain, at)
	}
	v := fromCty(in.value, at)
	if (v.Kind == tree.Sensitive || v.Kind == tree.Late) && plain.Type().IsPrimitiveType() {
		v.Pieces = s.pieces(in)
	}
	return v
}

// labelOf returns the label of the block that a reference names as a whole, or "".
func (s *scope) labelOf(traversal hcl.Traversal) string {
	b, position := s.referred(traversal)
	switch {
	case b == nil || b.group != nil || position != len(traversal) || s.file.kindOf(b.Type).Attributes == nil:
		return ""
	case position == 3:
		return b.Labels[0] + "-" + stepOf(traversal, 2)
	}
	return b.Labels[0]
}

// eachItem visits an object's items. It refuses a repeated key, of which HCL
// would silently keep the last.
func (s *scope) eachItem(object *hclsyntax.ObjectConsExpr, visit func(source.Field, hclsyntax.Expression)) {
	seen := source.Keys{}
	for _, item := range object.Items {
		key, ok := s.tree(item.KeyExpr).AsText(s.log, "A key")
		isNew := ok && seen.Add(s.log, key)
		if isNew {
			visit(key, item.ValueExpr)
		}
	}
}

// checkKeys refuses a repeated key in an object that is evaluated whole, such as
// a default or a local. It goes by the keys that are written out.
func (s *scope) checkKeys(object *hclsyntax.ObjectConsExpr) {
	seen := source.Keys{}
	for _, item := range object.Items {
		written, diagnostics := item.KeyExpr.Value(nil)
		if diagnostics.HasErrors() || written.Type() != cty.String || !written.IsKnown() || written.IsNull() {
			continue
		}
		seen.Add(s.log, source.Field{Text: written.AsString(), At: s.at(item.KeyExpr)})
	}
}

func fromCty(from cty.Value, at source.Span) *tree.Value {
	v := &tree.Value{At: at}
	switch kind := from.Type(); {
	case from.IsMarked():
		v.Kind = tree.Sensitive
	case !from.IsKnown():
		v.Kind = tree.Late
	case from.IsNull():
		v.Kind = tree.Null
	case kind.IsPrimitiveType():
		v.Kind = map[cty.Type]tree.Kind{cty.String: tree.Text, cty.Number: tree.Number, cty.Bool: tree.Bool}[kind]
		v.Text = scalarText(from)
	case isMapping(kind):
		v.Kind = tree.Dict
		for key, item := range from.Elements() {
			v.Add(source.Field{Text: key.AsString(), At: at}, fromCty(item, at))
		}
	default:
		v.Kind = tree.List
		for _, item := range from.Elements() {
			v.Items = append(v.Items, fromCty(item, at))
		}
	}
	return v
}

func isMapping(kind cty.Type) bool { return kind.IsObjectType() || kind.IsMapType() }

// scalarText takes a known, unmarked string, number or boolean.
func scalarText(v cty.Value) string {
	switch v.Type() {
	case cty.Number:
		return v.AsBigFloat().Text('f', -1)
	case cty.Bool:
		return strconv.FormatBool(v.True())
	}
	return v.AsString()
}

// toCty converts a value from a variable file.
func toCty(v *tree.Value) (cty.Value, bool) {
	switch v.Kind {
	case tree.Null:
		return cty.NullVal(cty.DynamicPseudoType), true
	case tree.Text:
		return cty.StringVal(v.Text), true
	case tree.Bool:
		return cty.BoolVal(v.Text == "true"), true
	case tree.Number:
		number, err := cty.ParseNumberVal(v.Text)
		return number, err == nil && withinSize(number)
	}
	ok := v.Kind == tree.List || v.Kind == tree.Dict
	items := []cty.Value{}
	attributes := map[string]cty.Value{}
	for _, item := range v.Items {
		converted, itemOK := toCty(item)
		items = append(items, converted)
		ok = ok && itemOK
	}
	for _, m := range v.Members {
		converted, memberOK := toCty(m.Value)
		attributes[m.Key.Text] = converted
		ok = ok && memberOK
	}
	switch {
	case !ok:
		return cty.DynamicVal, false
	case v.Kind == tree.List:
		return cty.TupleVal(items), true
	}
	return cty.ObjectVal(attributes), true
}

// VariableValues returns the variables in clear text. One without a value is broken.
func (f *Module) VariableValues() []tree.Member {
	var members []tree.Member
	for _, b := range f.OfType("variable") {
		v := &tree.Value{At: b.Label.At}
		if marked, isSet := f.variables[b.Label.Text]; isSet {
			known, _ := marked.UnmarkDeep()
			v = fromCty(known, b.Label.At)
		}
		members = append(members, tree.Member{Key: b.Label, Value: v})
	}
	return members
}

// OfflineBody returns a block's keys, which never ask Azure.
func (f *Module) OfflineBody(b *Block) *tree.Value { return f.newScope(f.Log, nil).body(b.Body) }

// Expose adds the locals to root, and then the other blocks by type and name.
// Their secrets are in clear text, and their cloud macros are given by ask.
func (f *Module) Expose(root *tree.Value, ask func(resources.Lookup) (string, error)) {
	s := f.newScope(f.Log, nil)
	s.exposing = true
	s.azure.lookup = ask
	for _, name := range f.names["local"] {
		root.Branch("locals").Add(source.Field{Text: name, At: root.At}, s.lazyTree(f.locals[name]))
	}
	for _, b := range f.blocks {
		if b.Type != "variable" {
			root.Branch(b.Type).Add(b.Label, s.nestedBody(b.Body))
		}
	}
}

// nestedBody is [scope.body] with the named blocks inside, by type and name.
func (s *scope) nestedBody(body *hclsyntax.Body) *tree.Value {
	object := s.body(&hclsyntax.Body{Attributes: body.Attributes, SrcRange: body.SrcRange})
	for _, inner := range body.Blocks {
		if len(inner.Labels) == 1 {
			object.Branch(inner.Type).Add(source.Field{Text: inner.Labels[0], At: s.file.At(inner.LabelRanges[0])}, s.nestedBody(inner.Body))
		} else {
			s.file.refuseBlocks(s.log, &hclsyntax.Body{Blocks: hclsyntax.Blocks{inner}})
		}
	}
	return object
}

// clearText returns a known, unmarked scalar as text, and reports whether the value is one.
func clearText(v cty.Value) (string, bool) {
	if v.IsMarked() || !v.IsKnown() || v.IsNull() || !v.Type().IsPrimitiveType() {
		return "", false
	}
	return scalarText(v), true
}

// clearTexts is [clearText] for all the values.
func clearTexts(values []cty.Value) ([]string, bool) {
	var texts []string
	for _, v := range values {
		text, ok := clearText(v)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}
