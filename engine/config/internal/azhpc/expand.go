// Package azhpc evaluates the strings of azhpc's JSON: variables, {{ }}, cloud
// macros and included files. Start with [Expander].
package azhpc

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/internal/pattern"
)

var (
	// braces matches what opens and closes a macro in text.
	braces = pattern.New(`\{\{+|\}\}`)
	// substitution marks a variable that is meant for bash, as pa$word1 is not.
	substitution = pattern.New(`\$\(.+\)|\$\{\w+\}|\\\$|(^|\W)\$([A-Z_][A-Z\d_]*|azhpc_dir)\b`)
)

// Expander evaluates the strings of a JSON config: {{ }}, macros and includes.
type Expander struct {
	*tree.File
	Variables map[string]*Variable
	Names     []string
	// chain holds the references being evaluated, outermost first.
	chain    []string
	includes map[string]*tree.Value
	// spent counts the bytes of all expanded text.
	spent int
	// KeepMarks lets <NOT-SET> through as text.
	KeepMarks bool
}

// expand returns a value that evaluates raw when it is first needed.
func (e *Expander) expand(raw *tree.Value) *tree.Value {
	return &tree.Value{At: raw.At, Lazy: func() *tree.Value { return e.evaluate(raw) }}
}

func (e *Expander) evaluate(raw *tree.Value) *tree.Value {
	v := &tree.Value{Kind: raw.Kind, At: raw.At, Text: raw.Text}
	switch raw.Kind {
	case tree.Text:
		return e.evaluateText(raw.Text, raw.At)
	case tree.List:
		v.Items = list.Map(raw.Items, e.expand)
	case tree.Dict:
		v.Members = e.evaluateMembers(raw.Members)
	}
	return v
}

func (e *Expander) evaluateMembers(raw []tree.Member) []tree.Member {
	var members []tree.Member
	seen := source.Keys{}
	for _, m := range raw {
		key := m.Key
		ok := true
		if strings.Contains(key.Text, "variables.") {
			key, ok = e.evaluateText(key.Text, key.At).AsText(e.Log, "A key")
		}
		isNew := ok && seen.Add(e.Log, key)
		if isNew {
			members = append(members, tree.Member{Key: key, Value: e.expand(m.Value)})
		}
		e.Partial = e.Partial || !ok && !e.Log.Lenient
	}
	return members
}

func (e *Expander) evaluateText(text string, at source.Span) *tree.Value {
	if !strings.ContainsAny(text, ".@{<_") {
		return tree.TextOf(at, piece.Merge([]piece.Piece{{Text: text}})...)
	}
	if mark := tree.Placeholder.FindString(text); mark != "" && !e.KeepMarks {
		e.reportPlaceholder(mark, at)
		return &tree.Value{At: at}
	}
	v := e.interpolate(text, at, piece.FromUser)
	if v.Kind == tree.Text && !LooksLikeFile(v.Text) {
		if macro := e.macro(v.Pieces, at); macro != nil {
			return macro
		}
	}
	switch {
	case v.Kind == tree.Broken, v.Macro() != nil:
	case e.IsReference(v.Text):
		return e.LookUp(v.Text, at)
	case strings.HasPrefix(text, "@@"):
		return e.interpolate(text[1:], at, piece.FromUser)
	case strings.HasPrefix(text, "@"):
		return e.include(v)
	}
	return v
}

// Interpolate splits text into parts, and replaces each {{ }}, innermost first. Other
// braces stay. replace gets the parts of one with its braces, and may refuse them.
func Interpolate[Part any](text string, literal func(string) Part, replace func(braced []Part) ([]Part, bool)) ([]Part, bool) {
	var parts []Part
	var open []int // where in parts each unclosed {{ is
	last := 0
	for _, match := range braces.Regexp().FindAllStringIndex(text, -1) {
		end := match[1]
		parts = append(parts, literal(text[last:end-2]), literal(text[end-2:end]))
		last = end
		if text[match[0]] == '{' {
			open = append(open, len(parts)-1)
		} else if len(open) > 0 {
			start := open[len(open)-1]
			open = open[:len(open)-1]
			replacement, ok := replace(parts[start:])
			if !ok {
				return nil, false
			}
			parts = append(parts[:start], replacement...)
		}
	}
	return append(parts, literal(text[last:])), true
}

func (e *Expander) interpolate(text string, at source.Span, from piece.Origin) *tree.Value {
	literal := func(text string) piece.Piece { return piece.Piece{Text: text, Origin: from} }
	pieces, ok := Interpolate(text, literal, func(braced []piece.Piece) ([]piece.Piece, bool) { return e.replace(braced, at) })
	if !ok {
		return &tree.Value{At: at}
	}
	return tree.TextOf(at, piece.Merge(pieces)...)
}

// replace returns what stands for one {{ }}, given with its braces.
func (e *Expander) replace(braced []piece.Piece, at source.Span) ([]piece.Piece, bool) {
	inner := strings.TrimSpace(piece.Join(braced[1 : len(braced)-1]))
	name, rest, _ := strings.Cut(inner, ".")
	affordable := e.spend(len(inner)+len(braced), at)
	if !affordable {
		return nil, false
	}
	switch macro := e.macro(braced[1:len(braced)-1], at); {
	case macro != nil:
		return macro.Pieces, macro.Kind != tree.Broken
	case rest == "" || source.Nearest(name, []string{"variables"}) == "":
		return braced, true
	case name != "variables":
		e.Log.Errorf(at, "Unknown macro", "There is no macro %q. Did you mean {{variables.%s}}?", name, rest)
		return nil, false
	}
	v := e.LookUp(inner, at)
	if !v.IsScalar() {
		v.Mismatch(e.Log, "Inside {{ }}, "+inner, "a string, number or boolean")
		return nil, false
	}
	if len(v.Text) > limits.ValueBytes/2 {
		e.spent = limits.Expansion
	}
	return tree.ArgumentPieces(v), e.spend(len(v.Text)+32*len(v.Pieces), at)
}

func (e *Expander) spend(bytes int, at source.Span) bool {
	before := e.spent
	e.spent += bytes + 1
	if e.spent > limits.Expansion && before <= limits.Expansion {
		e.Log.Errorf(at, "Value too large", "Expanding {{ }} here makes more text than a config may have. Look for variables that repeat each other.")
	}
	return e.spent <= limits.Expansion
}

// include evaluates "@path". Text such as @core, which neither is a file nor
// looks like one, stays as it is. So does a password such as @bc/d.
func (e *Expander) include(v *tree.Value) *tree.Value {
	name := v.Text[1:]
	path := source.Resolve(e.Dir, name)
	if _, done := e.includes[path]; !done {
		src, err := e.readInclude(path)
		if name == "" || errors.Is(err, fs.ErrNotExist) && !LooksLikeFile(name) && (!strings.Contains(name, "/") || e.isSecretAt(v.At)) {
			return v
		}
		e.includes[path] = &tree.Value{}
		if err != nil {
			e.Log.Errorf(v.At, "Cannot include a file", "%s: %v. Put it beside the config, or write @@ for text that starts with @.", e.Shown(path), err)
		} else {
			e.includes[path] = e.evaluateFile(src, v)
		}
	}
	return e.includes[path].MovedTo(v.At)
}

// isSecretAt reports whether the string being evaluated is a password or a secret variable.
func (e *Expander) isSecretAt(at source.Span) bool {
	return len(e.chain) > 0 && tree.IsSecretName(strings.TrimPrefix(e.chain[len(e.chain)-1], "variables.")) || at.IsHidden()
}

func (e *Expander) readInclude(path string) (*source.File, error) {
	if len(e.includes) >= limits.Includes {
		return nil, errors.New("the config includes too many files")
	}
	src, err := source.Read(e.Shown(path), path)
	if err == nil {
		e.Config.Sources.Read.Store(path, true)
	}
	return src, err
}

func (e *Expander) evaluateFile(src *source.File, include *tree.Value) *tree.Value {
	if !strings.EqualFold(filepath.Ext(src.Name), ".json") {
		return e.within(include.Text, include.At, func() *tree.Value { return e.interpolate(src.Text, include.At, piece.FromData) })
	}
	if root := tree.ParseJSON(src, e.Log); root != nil {
		return e.evaluate(root)
	}
	return &tree.Value{}
}

// New returns an expander that has no variables yet.
func New(file *tree.File) *Expander {
	return &Expander{File: file, Variables: map[string]*Variable{}, includes: map[string]*tree.Value{}}
}

// Parse returns the config, to be evaluated as it is read, or nil if it cannot be parsed.
func (e *Expander) Parse() *tree.Value {
	root := tree.ParseJSON(e.Source, e.Log)
	if root == nil {
		return nil
	}
	readable := e.readVariables(root.Member("variables"))
	if !readable {
		return nil
	}
	return e.expand(root)
}

// Query replaces the {{ }} in what azrig get is asked for. The result is final
// if it is a macro or a mistake, and otherwise may be a path into the config.
func (e *Expander) Query(text string) (v *tree.Value, final bool) {
	at := e.Source.Whole()
	v = e.interpolate(text, at, piece.FromUser)
	if v.Kind == tree.Broken {
		return v, true
	}
	if macro := e.macro(v.Pieces, at); macro != nil && !LooksLikeFile(v.Text) {
		return macro, true
	}
	return v, false
}
