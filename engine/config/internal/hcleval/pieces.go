package hcleval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
)

// maxPieces bounds how far a string is taken apart. The rest counts as one expression.
const maxPieces = 1000

// pieces takes an input apart, through templates and locals, into text,
// secrets, macros and what expand() hands to bash.
func (s *scope) pieces(in input) []piece.Piece {
	p := &splitter{scope: s, left: maxPieces}
	if in.selector != "" {
		return []piece.Piece{p.wholePiece(in, piece.FromData)}
	}
	return piece.Merge(p.split(in, piece.FromData))
}

// splitter takes one input apart.
type splitter struct {
	scope *scope
	// left is how many more expressions it may look into.
	left int
}

// split gives literal text the origin from.
func (p *splitter) split(in input, from piece.Origin) []piece.Piece {
	p.left--
	if p.left < 0 || from == piece.FromData && in.value.IsKnown() && !in.value.IsMarked() {
		return []piece.Piece{p.wholePiece(in, piece.FromData)}
	}
	inner := func(expr hclsyntax.Expression, from piece.Origin) []piece.Piece {
		v, _ := p.scope.evaluate(expr) // It is part of what has been evaluated.
		return p.split(input{value: v, expr: expr}, from)
	}
	switch expr := in.expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return inner(expr.Expression, from)
	case *hclsyntax.TemplateWrapExpr:
		return inner(expr.Wrapped, piece.FromData)
	case *hclsyntax.TemplateExpr:
		var pieces []piece.Piece
		for _, part := range expr.Parts {
			if _, literal := part.(*hclsyntax.LiteralValueExpr); literal {
				pieces = append(pieces, inner(part, from)...)
			} else {
				pieces = append(pieces, inner(part, piece.FromData)...)
			}
		}
		return pieces
	case *hclsyntax.FunctionCallExpr:
		if expr.Name == "expand" && !expr.ExpandFinal {
			return inner(expr.Args[0], piece.FromUser)
		} else if macro, ok := p.macro(expr); ok {
			return []piece.Piece{macro}
		}
	}
	if local := p.scope.file.localOf(in.expr); local != nil {
		return inner(local, from)
	}
	return []piece.Piece{p.wholePiece(in, from)}
}

// localOf returns the expression that a plain local.NAME stands for, or nil.
func (f *Module) localOf(expr hclsyntax.Expression) hclsyntax.Expression {
	if named, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok && len(named.Traversal) == 2 && named.Traversal.RootName() == "local" {
		return f.locals[stepOf(named.Traversal, 1)]
	}
	return nil
}

// macro recognises the call of a cloud macro whose arguments are plain.
func (p *splitter) macro(call *hclsyntax.FunctionCallExpr) (piece.Piece, bool) {
	form, found := piece.FormOfFunction(call.Name)
	if !found || call.ExpandFinal {
		return piece.Piece{}, false
	}
	args := make([]cty.Value, len(call.Args))
	for i, arg := range call.Args {
		args[i], _ = p.scope.evaluate(arg)
	}
	texts, plain := clearTexts(args)
	if !plain {
		return piece.Piece{}, false
	}
	lookup, err := form.Lookup(texts)
	return piece.Macro(p.scope.at(call).Text(), lookup), err == nil
}

// wholePiece is for an expression that is not taken apart. This is where a
// secret is taken out of its mark.
func (p *splitter) wholePiece(in input, from piece.Origin) piece.Piece {
	v, marks := in.value.Unmark()
	if marks.Has(expandMark{}) {
		p.scope.log.Errorf(p.scope.at(in.expr), "Misplaced expand", "What expand() returns cannot be computed with. Write the call as an argument, in a string or in a local of its own.")
	}
	if v.IsKnown() && (len(marks) == 0 || plainText(v) == "") {
		return piece.Piece{Text: plainText(v), Origin: from}
	}
	h := &piece.Hidden{
		Reference: p.reference(in, withoutLayout), Former: p.reference(in, source.Span.Text),
		Sensitive: len(marks) > 0, Secrets: p.scope.file.secrets(marks),
	}
	if v.IsKnown() {
		return piece.Piece{Text: plainText(v), Origin: piece.FromSecret, Hidden: h}
	}
	h.Sensitive = h.Sensitive || p.scope.azure.askedSecret
	h.Compute = func(facts config.Facts) (piece.MacroValue, error) { return p.scope.file.compute(in, facts) }
	return piece.Piece{Text: p.scope.file.sourceOf(in), Origin: piece.FromMacro, Hidden: h}
}

// compute evaluates an input again, asking Azure.
func (f *Module) compute(in input, facts config.Facts) (piece.MacroValue, error) {
	s := f.afterDeployment(facts)
	s.azure.lookup = facts.Lookup
	v, ok := s.evaluate(in.expr)
	if ok && in.selector != "" {
		v, _ = hcl.Index(v, in.key, nil) // The first evaluation found it there.
	}
	v, marks := v.Unmark()
	if ok && s.azure.failure == nil && s.checkScalar(v, in.expr, "args") && !v.IsKnown() {
		s.reportUnknown(in)
	}
	if err := cmp.Or(s.azure.failure, s.log.Err()); err != nil {
		return piece.MacroValue{}, err
	}
	value := piece.MacroValue{Text: scalarText(v), Secrets: s.azure.fetched, Counted: scalarText(v)}
	if s.azure.minted {
		value.Counted = fmt.Sprintf("%q %q", slices.Sorted(slices.Values(s.azure.lasting)), slices.Sorted(slices.Values(s.file.secrets(marks))))
	}
	return value, nil
}

// reference describes a hidden expression by its source, as written gives that.
func (p *splitter) reference(in input, written func(source.Span) string) string {
	return written(p.scope.at(in.expr)) + in.selector + p.publicParts(in.expr, written, map[string]bool{})
}

// withoutLayout returns an expression's source without the spaces, line ends and
// comments between its tokens, so that formatting changes nothing.
func withoutLayout(at source.Span) string {
	// It has been parsed. The line end closes a heredoc.
	tokens, _ := hclsyntax.LexExpression([]byte(at.Text()+"\n"), "", hcl.InitialPos)
	var text strings.Builder
	for _, token := range tokens {
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			text.Write(token.Bytes)
		}
	}
	return text.String()
}

func (s *scope) reportUnknown(in input) {
	s.log.Errorf(s.at(in.expr), "Value not known", "This uses a file that was missing when the config was read. Restore it.")
}

// secrets returns the strings and numbers in the marks' variables.
func (f *Module) secrets(marks cty.ValueMarks) []string {
	var secrets []string
	for mark := range marks {
		name, ofVariable := mark.(secretMark)
		if !ofVariable {
			continue
		}
		variable, _ := f.variables[string(name)].UnmarkDeep()
		for _, v := range cty.DeepValues(variable) {
			if v.IsKnown() && !v.IsNull() && (v.Type() == cty.String || v.Type() == cty.Number) && scalarText(v) != "" {
				secrets = append(secrets, scalarText(v))
			}
		}
	}
	return secrets
}

// publicParts lists what else a hidden expression depends on, so that a new
// address next to a password still counts as a change.
func (p *splitter) publicParts(expr hclsyntax.Expression, written func(source.Span) string, seen map[string]bool) string {
	var parts strings.Builder
	for _, traversal := range expr.Variables() {
		at := p.scope.file.At(traversal.SourceRange())
		root := traversal.RootName()
		name := stepOf(traversal, 1)
		v, diagnostics := traversal[2:].TraverseRel(p.scope.lookUp(root, name, at).value)
		if seen[written(at)] || diagnostics.HasErrors() {
			continue
		}
		seen[written(at)] = true
		if !v.ContainsMarked() && v.IsWhollyKnown() {
			fmt.Fprintf(&parts, "\n%s = %q", written(at), plainText(v))
		} else if local := p.scope.file.locals[name]; root == "local" {
			fmt.Fprintf(&parts, "\n%s = %s%s", written(at), written(p.scope.at(local)), p.publicParts(local, written, seen))
		}
	}
	return parts.String()
}
