package hcleval

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
)

// group is a block with for_each. Each of its instances is a block of its own,
// in which each.key and each.value stand for locals that no config can spell.
type group struct {
	// keys are in the order of the instances. Both are set once the group is expanded.
	keys      []string
	instances map[string]*Block
	failed    bool
}

// element is one key of a for_each, with the expression for its value.
type element struct {
	key   string
	value hclsyntax.Expression
}

func (b *Block) address() string { return b.Type + "." + b.Labels[0] }

// expandGroups puts the instances of each block with for_each in its place.
func (f *Module) expandGroups() {
	s := f.newScope(f.Log, nil)
	s.expanding = true
	var blocks []*Block
	for _, b := range f.blocks {
		if b.group == nil {
			blocks = append(blocks, b)
			continue
		}
		s.expand(b, b.Label.At)
		for _, key := range b.group.keys {
			blocks = append(blocks, b.group.instances[key])
		}
	}
	f.blocks = blocks
}

// expand makes a group's instances, unless they are made. One group may go by another's.
func (s *scope) expand(b *Block, at source.Span) {
	if b.group.instances != nil || !s.log.CanEnter(s.chain, b.address(), at) {
		return
	}
	before := s.log.Errors
	s.chain = append(s.chain, b.address())
	elements, ok := s.elementsOf(b)
	s.chain = s.chain[:len(s.chain)-1]
	b.group.instances = map[string]*Block{}
	if ok && s.file.hasRoomFor(b, len(elements)) {
		for _, e := range elements {
			s.file.addInstance(b, e)
		}
	}
	b.group.failed = !ok || s.log.Errors > before
	s.file.Partial = s.file.Partial || b.group.failed
}

// elementsOf takes an object by its keys, in their alphabetical order, and a list or set by its items.
func (s *scope) elementsOf(b *Block) (elements []element, ok bool) {
	expr := b.Body.Attributes["for_each"].Expr
	name := "for_each of " + b.address()
	s.file.locals[name] = expr
	whole := s.lookUp("local", name, s.at(expr))
	if !whole.ok || !checkCollection(s.log, whole.value, s.at(expr)) {
		return nil, false
	}
	// An object that is written out gives each instance its own expression, so
	// that an edit to one is no change to the others.
	written := map[string]hclsyntax.Expression{}
	if object, isWritten := s.file.behindLocals(expr).(*hclsyntax.ObjectConsExpr); isWritten {
		s.eachItem(object, func(key source.Field, item hclsyntax.Expression) { written[key.Text] = item })
	}
	for index, item := range whole.value.Elements() {
		if isMapping(whole.value.Type()) {
			picked := hcl.Traversal{hcl.TraverseRoot{Name: "local", SrcRange: expr.Range()}, hcl.TraverseAttr{Name: name}, hcl.TraverseIndex{Key: index, SrcRange: expr.Range()}}
			computed := &hclsyntax.ScopeTraversalExpr{Traversal: picked, SrcRange: expr.Range()}
			elements = append(elements, element{index.AsString(), cmp.Or[hclsyntax.Expression](written[index.AsString()], computed)})
			continue
		}
		key, plain := clearText(item)
		if !plain {
			s.log.Errorf(s.at(expr), "Invalid for_each", "The items of a list name the instances, so each must be a string or number that is known now and is no secret. "+
				"Otherwise give an object, as in { for x in LIST : x.name => x }.")
			return nil, false
		}
		elements = append(elements, element{key, &hclsyntax.LiteralValueExpr{Val: item, SrcRange: expr.Range()}})
	}
	return elements, true
}

func checkCollection(log *source.Report, v cty.Value, at source.Span) bool {
	switch {
	case v.IsMarked():
		log.Errorf(at, "Invalid for_each", "Its keys become names, so it cannot be sensitive. Name the keys in clear, and look the secret up with each.key.")
	case !v.IsKnown():
		log.Errorf(at, "Invalid for_each", "Its keys must be known before deployment. Compute them from variables and locals.")
	case v.IsNull() || !v.CanIterateElements():
		log.Errorf(at, "Invalid for_each", `It must be an object, a set or a list, such as ["a", "b"]. For no instances, give [].`)
	default:
		return true
	}
	return false
}

// hasRoomFor counts the instances against the limits of the whole config.
func (f *Module) hasRoomFor(b *Block, count int) bool {
	f.instances += count
	f.instanceBytes += count * len(f.At(b.Range()).Text())
	if f.instances > limits.Repeats || f.instanceBytes > limits.RepeatedBytes {
		f.Log.Errorf(f.At(b.Body.Attributes["for_each"].Expr.Range()), "Too many instances",
			"for_each may make %d blocks in one config, with %d MiB of text. Use a machine's instances, or loop in the script.", limits.Repeats, limits.RepeatedBytes>>20)
		return false
	}
	return true
}

// addInstance parses the group's text again, since an instance needs syntax of its own.
func (f *Module) addInstance(b *Block, e element) {
	whole := b.Range()
	parsed, _ := hclsyntax.ParseConfig([]byte(f.At(whole).Text()+"\n"), whole.Filename, whole.Start) // it has been parsed once
	instance := f.Labelled(parsed.Body.(*hclsyntax.Body).Blocks[0])
	meterLoops(instance.Body)
	instance.Label.Text += "-" + e.key
	isNew := f.claim(instance)
	if !isNew {
		return
	}
	prefix := b.address() + " " + e.key + " "
	f.locals[prefix+"key"] = instance.Literal(e.key)
	f.locals[prefix+"value"] = e.value
	delete(instance.Body.Attributes, "for_each")
	for _, attribute := range instance.Body.Attributes {
		for _, traversal := range attribute.Expr.Variables() {
			// A traversal shares its steps with the expression. Any other use of each is reported when it is evaluated.
			if part := stepOf(traversal, 1); traversal.RootName() == "each" && f.locals[prefix+part] != nil {
				traversal[0] = hcl.TraverseRoot{Name: "local", SrcRange: traversal[0].SourceRange()}
				traversal[1] = hcl.TraverseAttr{Name: prefix + part, SrcRange: traversal[1].SourceRange()}
			}
		}
	}
	b.group.keys = append(b.group.keys, e.key)
	b.group.instances[e.key] = instance
}

// groupValue is an object of the instances, by their keys.
func (s *scope) groupValue(b *Block, at source.Span) result {
	s.expand(b, at)
	ok := b.group.instances != nil && !b.group.failed
	instances := map[string]cty.Value{}
	for key, instance := range b.group.instances {
		found := s.blockValue(instance, at)
		instances[key] = found.value
		ok = ok && found.ok
	}
	return result{cty.ObjectVal(instances), ok}
}

// referred returns the block that a reference leads to, and the position of the
// attribute that follows. The block is nil if a group has no such instance.
func (s *scope) referred(traversal hcl.Traversal) (b *Block, position int) {
	b = s.file.declared[traversal.RootName()+"."+stepOf(traversal, 1)]
	if b == nil || b.group == nil {
		return b, 2
	}
	s.expand(b, s.file.At(traversal.SourceRange()))
	key := stepOf(traversal, 2)
	if key == "" || b.group.instances == nil || b.group.failed {
		return b, len(traversal)
	}
	return b.group.instances[key], 3
}
