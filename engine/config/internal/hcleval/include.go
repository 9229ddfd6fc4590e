package hcleval

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/internal/list"
)

// includer gathers the blocks of a config and of the files that it includes.
type includer struct {
	*Module
	// chain has the files that are being read, and done all that have been, by their real paths.
	chain, done []string
	bytes       int
}

// blocksOf returns a file's blocks, with those of the files that its cluster block
// includes after that block. In an included file, a cluster block may do nothing else.
func (in *includer) blocksOf(path string, body *hclsyntax.Body) (blocks []*hclsyntax.Block) {
	in.chain = append(in.chain, path)
	in.done = append(in.done, path)
	defer func() { in.chain = in.chain[:len(in.chain)-1] }()
	for _, attribute := range AttributesInOrder(body) {
		in.Log.Errorf(in.At(attribute.NameRange), "Key outside a block", "%q must be inside a block, such as cluster or locals. Move it there.", attribute.Name)
	}
	for _, b := range body.Blocks {
		include := b.Body.Attributes["include"]
		if b.Type != "cluster" || include == nil {
			blocks = append(blocks, b)
			continue
		}
		delete(b.Body.Attributes, "include")
		if len(in.chain) == 1 || len(b.Body.Attributes) > 0 {
			blocks = append(blocks, b)
		}
		for _, name := range in.names(include.Expr) {
			blocks = append(blocks, in.include(name)...)
		}
	}
	return blocks
}

// names takes only text that is written out, since variables may be declared in the files.
func (in *includer) names(expr hclsyntax.Expression) (names []source.Field) {
	items := []hclsyntax.Expression{expr}
	if list, ok := expr.(*hclsyntax.TupleConsExpr); ok {
		items = list.Exprs
	}
	for _, item := range items {
		v, _ := item.Value(nil) // one that cannot be evaluated is unknown
		if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
			names = append(names, source.Field{Text: v.AsString(), At: in.At(item.Range())})
		} else {
			in.refuse(in.At(item.Range()), "Invalid include", `Each item must be a path in quotes, such as "../common/site.hcl". It cannot be computed.`)
		}
	}
	return names
}

func (in *includer) include(name source.Field) []*hclsyntax.Block {
	path, err := in.PathFrom(name.At, name.Text)
	unlinked := realPath(in.Stored(path))
	if i := slices.Index(in.chain, unlinked); i >= 0 {
		cycle := append(list.Map(in.chain[i:], in.Shown), in.Shown(unlinked))
		in.refuse(name.At, "Include cycle", "%s. Remove one of these includes.", strings.Join(cycle, " -> "))
		return nil
	}
	if slices.Contains(in.done, unlinked) {
		return nil
	}
	var src *source.File
	if err == nil {
		src, err = source.Read(in.Shown(path), in.Stored(path))
	}
	if err != nil {
		in.refuse(name.At, "Cannot include a file", "%s: %v. Paths are relative to the file that names them.", in.Shown(path), err)
		return nil
	}
	in.bytes += len(src.Text)
	if len(in.done) > limits.Includes || in.bytes > limits.FileBytes {
		in.refuse(name.At, "Too much is included", "A config may include %d files, and have %d MiB with them. Split it.", limits.Includes, limits.FileBytes>>20)
		return nil
	}
	src.Dir = filepath.Dir(path)
	in.sources[src.Name] = src
	in.Config.Sources.Read.Store(path, true)
	if !filepath.IsAbs(name.Text) && !strings.HasPrefix(name.Text, "~") {
		in.Config.Sources.Included = append(in.Config.Sources.Included, src.Dir)
	}
	body := Parse(src, in.Log)
	if body == nil {
		in.broken = true
		return nil
	}
	return in.blocksOf(unlinked, body)
}

// refuse ends the reading, since all that the file would declare is missing.
func (in *includer) refuse(at source.Span, summary, detail string, args ...any) {
	in.Log.Errorf(at, summary, detail, args...)
	in.broken = true
}

// realPath tells files apart whatever links lead to them.
func realPath(path string) string {
	if unlinked, err := filepath.EvalSymlinks(path); err == nil {
		return unlinked
	}
	return path
}
