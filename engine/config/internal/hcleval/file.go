// Package hcleval evaluates HCL: variables, locals, references and functions,
// both before and after deployment. It is told which kinds of block there are,
// and leaves their keys to its caller. Start with [Declare] and [Module].
package hcleval

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// Module is what an HCL config declares. Once loaded it is only read, so
// that steps can be evaluated against it at the same time.
type Module struct {
	*tree.File
	kinds []Kind
	// roots are the words with which a reference may start.
	roots  []string
	blocks []*Block
	// declared finds a block by its address, such as vm.head, and names lists
	// what may follow each first word of a reference.
	declared  map[string]*Block
	names     map[string][]string
	locals    map[string]hclsyntax.Expression
	variables map[string]cty.Value
	// sources has the included files by name, and texts what functions have read, by
	// path, so that it is the same after deployment.
	sources map[string]*source.File
	texts   sync.Map
	// broken says that an included file could not be read.
	broken bool
	// taken has the labels of each name space. Of those, for_each has made so many, from so much text.
	taken                    map[string]naming.Space
	instances, instanceBytes int

	// early knows only the machines' names, and expected the hosts that they should have.
	early, expected *scope
	machines        Machines
	outputs         []output
}

// Block is a block that has one label, or the name that replaces it.
type Block struct {
	*hclsyntax.Block
	Label source.Field
	// group is set if the block has for_each.
	group *group
}

// MachineSpace is the name space of the blocks that give hosts and tags.
const MachineSpace = "machine"

// Kind is what evaluation needs to know of one type of block.
type Kind struct {
	Type string
	// Space is shared by the types whose labels must all differ. Empty means the type's own.
	Space string
	// Attributes are what a reference offers. Without any, nothing can refer to the block.
	Attributes []string
	// Makes is the ARM type of the resource that has its name, if the kind alone tells that.
	Makes string
	// Nameable says that a name key may replace the label.
	Nameable bool
	// Repeatable says that it takes for_each.
	Repeatable bool
}

// Machines tells evaluation about the machines that have been read.
type Machines interface {
	Spec(name string) (resources.Machine, bool)
	// HostCount is how many hosts a machine or host block is expected to have.
	HostCount(name string) int
}

// kindOf returns the zero value for an unknown type.
func (f *Module) kindOf(blockType string) Kind {
	kind, _ := list.Find(f.kinds, func(k Kind) bool { return k.Type == blockType })
	return kind
}

// At returns the place of a range of the config's syntax.
func (f *Module) At(r hcl.Range) source.Span { return cmp.Or(f.sources[r.Filename], f.Source).Of(r) }

func (f *Module) subject(d *hcl.Diagnostic) source.Span {
	if d.Subject == nil {
		return f.Source.Whole()
	}
	return f.At(*d.Subject)
}

// Start settles the blocks' names and evaluates the locals, after which the
// blocks can be read.
func (f *Module) Start(machines Machines) {
	f.machines = machines
	f.readNames()
	f.early = f.newScope(f.Log, nil)
	f.expected = f.newScope(f.Log, f.expectedHosts)
	for _, name := range f.names["local"] {
		f.early.named("local."+name, f.locals[name], f.At(f.locals[name].Range()))
	}
	f.Config.SetOutputs(f.evaluateOutputs)
}

// FilesRead returns the paths that the file function has read.
func (f *Module) FilesRead() []string {
	var paths []string
	for path := range f.texts.Range {
		paths = append(paths, path.(string))
	}
	return paths
}

// Labelled finds the place of the label of a block that has one.
func (f *Module) Labelled(b *hclsyntax.Block) *Block {
	return &Block{Block: b, Label: source.Field{Text: b.Labels[0], At: f.At(b.LabelRanges[0])}}
}

// OpenBlock starts reading a block, with what is known before deployment.
func (f *Module) OpenBlock(b *Block) *tree.Object { return f.early.open(b) }

func newModule(file *tree.File) *Module {
	return &Module{
		File: file, sources: map[string]*source.File{}, taken: map[string]naming.Space{}, roots: []string{"var", "local"},
		declared: map[string]*Block{}, names: map[string][]string{},
		locals: map[string]hclsyntax.Expression{}, variables: map[string]cty.Value{},
	}
}

// Declare parses a file and those that it includes, lists their blocks and reads
// their variables. It returns nil if one of them cannot be parsed.
func Declare(file *tree.File, kinds []Kind) *Module {
	body := Parse(file.Source, file.Log)
	if body == nil {
		return nil
	}
	f := newModule(file)
	f.kinds = kinds
	for _, k := range kinds {
		if k.Attributes != nil {
			f.roots = append(f.roots, k.Type)
		}
	}
	path := realPath(filepath.Join(file.Dir, filepath.Base(file.Source.Name)))
	blocks := (&includer{Module: f, bytes: len(file.Source.Text)}).blocksOf(path, body)
	f.declare(blocks)
	if f.broken {
		return nil
	}
	f.readVariables()
	f.expandGroups()
	return f
}

func (f *Module) declare(blocks []*hclsyntax.Block) {
	types := list.Map(f.kinds, func(k Kind) string { return k.Type })
	for _, b := range blocks {
		hideSensitiveDefault(f.At(b.TypeRange).File, b)
		switch at := f.At(b.TypeRange); {
		case !slices.Contains(types, b.Type):
			f.Log.Errorf(at, "Unknown block", "There is no block type %q. %s", b.Type, source.Suggest(b.Type, types, "docs/config.md lists them."))
			f.Partial = true
		case b.Type == "locals":
			f.declareLocals(b)
		case len(b.Labels) != 1:
			f.Log.Errorf(at, "Wrong number of labels", `This block takes one name. Write: %s "name" {`, b.Type)
			f.Partial = true
		default:
			f.declareBlock(f.Labelled(b))
		}
	}
}

func (f *Module) declareBlock(b *Block) {
	root := b.Type
	if b.Type == "variable" {
		root = "var"
	}
	if b.Body.Attributes["for_each"] != nil && f.kindOf(b.Type).Repeatable {
		b.group = &group{}
	}
	isNew := f.claim(b)
	if isNew {
		f.blocks = append(f.blocks, b)
	}
	if address := root + "." + b.Label.Text; f.declared[address] == nil {
		f.declared[address] = b
		f.names[root] = append(f.names[root], b.Label.Text)
	}
}

// claim takes a block's label, or reports who has it.
func (f *Module) claim(b *Block) (isNew bool) {
	space := cmp.Or(f.kindOf(b.Type).Space, b.Type)
	if f.taken[space] == nil {
		f.taken[space] = naming.Space{}
	}
	isNew = f.taken[space].Claim(f.Log, space+" name", b.Label)
	f.Partial = f.Partial || !isNew && space == MachineSpace
	return isNew
}

func (f *Module) declareLocals(b *hclsyntax.Block) {
	if len(b.Labels) > 0 {
		f.Log.Errorf(f.At(b.LabelRanges[0]), "Wrong number of labels", "This block takes no name. Write: locals {")
	}
	f.refuseBlocks(f.Log, b.Body)
	for _, attribute := range AttributesInOrder(b.Body) {
		if first := f.locals[attribute.Name]; first != nil {
			taken := source.Keys{attribute.Name: f.At(first.Range())}
			taken.Add(f.Log, source.Field{Text: attribute.Name, At: f.At(attribute.NameRange)})
			continue
		}
		f.locals[attribute.Name] = attribute.Expr
		f.names["local"] = append(f.names["local"], attribute.Name)
	}
}

func (f *Module) refuseBlocks(log *source.Report, body *hclsyntax.Body) {
	for _, b := range body.Blocks {
		log.Errorf(f.At(b.TypeRange), "Unexpected block", "No block belongs here. If this is a key, write: %s = {", b.Type)
	}
}

// OfType returns the blocks of these types, in file order.
func (f *Module) OfType(types ...string) []*Block {
	return list.Filter(f.blocks, func(b *Block) bool { return slices.Contains(types, b.Type) })
}

// Only returns the one block of a type, or nil.
func (f *Module) Only(kind string) *Block {
	blocks := f.OfType(kind)
	if len(blocks) == 0 {
		return nil
	}
	for _, extra := range blocks[1:] {
		f.Log.Errorf(extra.Label.At, "Duplicate block", "A config has one %s, and this one's is on %s. Merge them, or split the config.", kind, blocks[0].Label.At.SeenFrom(extra.Label.At))
	}
	return blocks[0]
}

func (s *scope) open(b *Block) *tree.Object {
	return s.file.Open(s.body(b.Body), fmt.Sprintf("%s %q", b.Type, b.Label.Text), b.Label.At)
}

// readNames gives each block that computes its name that name. References
// keep using the label.
func (f *Module) readNames() {
	for _, b := range f.blocks {
		attribute := b.Body.Attributes["name"]
		if attribute == nil || !f.kindOf(b.Type).Nameable {
			continue
		}
		delete(b.Body.Attributes, "name")
		s := f.newScope(f.Log, nil)
		name, ok := s.tree(attribute.Expr).AsText(f.Log, "name")
		for address := range s.known {
			if !strings.HasPrefix(address, "local.") {
				f.Log.Errorf(name.At, "Reference not allowed", "A name cannot depend on another block. Compute both from a variable or a local.")
			}
		}
		if ok {
			b.Label = name
		}
	}
}
