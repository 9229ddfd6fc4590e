package azhpc

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
)

// SplitMacro reports whether the text has the shape of one of azhpc's macros
// other than variables, and returns its arguments.
func SplitMacro(text string) (piece.Form, []string, bool) {
	name, rest, _ := strings.Cut(text, ".")
	if rest == "" || len(name) > len("laworkspace") {
		return piece.Form{}, nil, false
	}
	form, known := list.Find(piece.Forms(), func(f piece.Form) bool { return string(f.Kind) == name })
	if !known {
		return piece.Form{}, nil, false
	}
	if form.IsSAS() {
		account, target, found := strings.Cut(rest, ".")
		return form, append([]string{account}, strings.Split(target, ",")...), found
	}
	args := strings.Split(rest, ".")
	return form, args, len(args) == len(form.Parts) && !slices.Contains(args, "") && !strings.ContainsAny(rest, " \t\n/:")
}

// LooksLikeFile tells ip.txt and image.tar.gz from macros.
func LooksLikeFile(text string) bool {
	if strings.HasPrefix(text, "sas") && (strings.Contains(text, "/") || strings.Count(text, ".") > 2) {
		return false // Their paths end in extensions.
	}
	return slices.Contains(strings.Fields(`.bin .bz2 .cfg .conf .csv .dat .env .gz .img .ini .iso .jpg .json .lst .log .out
		.pem .png .ps1 .pub .py .qcow2 .rpm .sh .sif .sqsh .tar .tgz .txt .vhd .xml .xz .yaml .yml .zip .zst`), path.Ext(text))
}

// MacroText joins the pieces, with something else in place of each inner
// macro. No name has braces, so they go, as they do everywhere in azhpc.
func MacroText(pieces []piece.Piece, inner func(piece.Piece) string) string {
	var text strings.Builder
	for _, p := range pieces {
		if p.Origin == piece.FromMacro {
			p.Text = inner(p)
		}
		text.WriteString(p.Text)
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(text.String(), "{{", ""), "}}", ""))
}

// macro returns the value of pieces that spell a cloud macro, or else nil.
func (e *Expander) macro(pieces []piece.Piece, at source.Span) *tree.Value {
	form, args, found := SplitMacro(MacroText(pieces, func(piece.Piece) string { return "inner" }))
	if !found {
		return e.brokenMacro(pieces, at)
	}
	written := MacroText(pieces, func(p piece.Piece) string { return "{{" + p.Text + "}}" })
	lookup, err := form.Lookup(args)
	if err != nil {
		e.Log.Errorf(at, "Invalid macro", "In this %s macro, %v.", form.Kind, err)
		return &tree.Value{At: at}
	}
	if !piece.HasOrigin(pieces, piece.FromMacro) {
		return tree.TextOf(at, piece.Macro(written, lookup))
	}
	pieces = slices.Clone(pieces)
	return tree.TextOf(at, piece.Piece{Text: written, Origin: piece.FromMacro, Hidden: &piece.Hidden{
		Reference: MacroText(pieces, func(p piece.Piece) string { return "@" + p.Hidden.Reference + "@" }),
		Sensitive: lookup.Sensitive(),
		Compute:   func(facts config.Facts) (piece.MacroValue, error) { return resolveNested(pieces, written, facts) },
	}})
}

// brokenMacro refuses what would be a macro but for a variable that is empty or
// has a space. As text, secret..password would become the password.
func (e *Expander) brokenMacro(pieces []piece.Piece, at source.Span) *tree.Value {
	mended := slices.Clone(pieces)
	for i, p := range mended {
		if p.Origin == piece.FromData && i > 0 {
			mended[i].Text = strings.ReplaceAll(p.Text, " ", "")
		}
	}
	text := strings.ReplaceAll(MacroText(mended, func(piece.Piece) string { return "inner" }), "..", ".inner.")
	if strings.HasSuffix(text, ".") && strings.Count(text, ".") == 2 {
		text += "inner"
	}
	form, _, found := SplitMacro(text)
	if !found {
		return nil
	}
	e.Log.Errorf(at, "Invalid macro", "A variable in this %s macro is empty or has a space. Give it a name as its value.", form.Kind)
	return &tree.Value{At: at}
}

// resolveNested resolves a macro whose names come from other macros.
func resolveNested(pieces []piece.Piece, written string, facts config.Facts) (piece.MacroValue, error) {
	r := &piece.Resolution{Facts: facts}
	text := MacroText(r.Resolve(pieces), nil)
	if r.Err != nil {
		return piece.MacroValue{}, r.Err
	}
	if form, args, found := SplitMacro(text); found {
		if lookup, err := form.Lookup(args); err == nil {
			text = piece.Join(r.Resolve([]piece.Piece{piece.Macro(written, lookup)}))
			return piece.MacroValue{Text: text, Secrets: r.Secrets, Counted: r.Counted}, r.Err
		}
	}
	return piece.MacroValue{}, fmt.Errorf("in %s, an inner macro gave something that is no name; check its value with azrig get", written)
}
