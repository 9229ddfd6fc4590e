package azhpc

import (
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
)

// VariableNotSet is the summary of the error for a variable without a value.
const VariableNotSet = "Variable not set"

var (
	plainInteger = pattern.New(`^(0|-?[1-9]\d*)$`)
	// command is a variable that tells bash where to find a secret, and so is none.
	command = pattern.New(`^\$\((<|\w+ ).+\)$`)
)

// Variable is one of a JSON config's variables, as written and as evaluated.
type Variable struct {
	Raw    *tree.Value
	Value  *tree.Value
	used   bool
	Secret bool
}

// readVariables declares the variables, with the command line's values in
// place of the file's. It reports whether they could be read.
func (e *Expander) readVariables(raw *tree.Value) bool {
	if raw != nil && raw.Kind == tree.Text && strings.HasPrefix(raw.Text, "@") {
		raw = e.readVariablesFile(raw)
	}
	if raw == nil || raw.Kind == tree.Null {
		raw = &tree.Value{Kind: tree.Dict}
	}
	if raw.Kind != tree.Dict {
		raw.Mismatch(e.Log, "variables", `an object or "@file.json"`)
		return false
	}
	e.Names = raw.Keys()
	hasPassword := slices.ContainsFunc(e.Names, tree.IsSecretName)
	overrides := hcleval.ReadVarFiles(e.File, e.Names, hasPassword)
	for _, name := range e.FlagNames(e.Names) {
		overrides[name] = typedFlag(e.Options.Vars[name])
	}
	for _, m := range raw.Members {
		e.declare(m, overrides[m.Key.Text])
	}
	return true
}

// declare takes a nil override if the command line gives none.
func (e *Expander) declare(m tree.Member, override *tree.Value) {
	v := m.Value
	if override != nil && override.At.File == nil {
		v = override.MovedTo(v.At)
	} else if override != nil {
		v = override
	}
	secret := tree.IsSecretName(m.Key.Text) || tree.SignedURL.MatchString(v.Text)
	if secret && m.Value.Kind == tree.Text && !tree.Placeholder.MatchString(m.Value.Text) {
		m.Value.At.File.Span(m.Value.At.Start+1, m.Value.At.End-1).Hide()
	}
	described := jsonVariable(m, override, secret)
	if secret && e.Options.SecretsOptional && v.Kind == tree.Text && tree.Placeholder.MatchString(v.Text) {
		v = &tree.Value{Kind: tree.Text, Text: tree.MissingSecret, At: v.At}
		described.Missing = true
	}
	e.Config.Variables = append(e.Config.Variables, described)
	e.Variables[m.Key.Text] = &Variable{Raw: v, Value: e.expand(v), Secret: secret}
}

func (e *Expander) readVariablesFile(include *tree.Value) *tree.Value {
	path := source.Resolve(e.Dir, include.Text[1:])
	src, err := e.readInclude(path)
	if err != nil {
		e.Log.Errorf(include.At, "Cannot include a file", "%s: %v. Put it beside the config.", e.Shown(path), err)
	} else if root := tree.ParseJSON(src, e.Log); root != nil {
		return root
	}
	return &tree.Value{}
}

// typedFlag types a --var as azhpc's init does, unless that would change its text.
func typedFlag(text string) *tree.Value {
	switch {
	case text == "true", text == "false":
		return &tree.Value{Kind: tree.Bool, Text: text}
	case plainInteger.MatchString(text):
		return &tree.Value{Kind: tree.Number, Text: text}
	}
	return &tree.Value{Kind: tree.Text, Text: text}
}

// IsReference tells variables.x from a file called variables.json.
func (e *Expander) IsReference(text string) bool {
	path, found := strings.CutPrefix(text, "variables.")
	name, _, _ := strings.Cut(path, ".")
	return found && (e.Variables[name] != nil || !LooksLikeFile(text))
}

// LookUp evaluates variables.a.b for use at the given place.
func (e *Expander) LookUp(reference string, at source.Span) *tree.Value {
	path := strings.Split(reference, ".")
	declared := e.Variables[path[1]]
	if declared == nil {
		e.Log.Errorf(at, "Undefined variable", "There is no variable %q. %s", path[1], source.Suggest(path[1], e.Names, `Add it to "variables".`))
		return &tree.Value{At: at}
	}
	declared.used = true
	v := e.forceNamed(declared.Value, "variables."+path[1], at)
	for i := 2; i < len(path) && v.Kind != tree.Broken; i++ {
		inner := v.Member(path[i])
		if inner == nil {
			e.Log.Errorf(at, "Undefined variable", "%s has no member %q. %s", strings.Join(path[:i], "."), path[i], source.Suggest(path[i], v.Keys(), "Add it."))
			return &tree.Value{At: at}
		}
		v = e.forceNamed(inner, strings.Join(path[:i+1], "."), at)
	}
	v = v.MovedTo(at)
	secret := len(path) == 2 && declared.Secret || len(path) > 2 && tree.IsSecretName(path[len(path)-1])
	if secret && (v.Kind == tree.Text || v.Kind == tree.Number) && !command.MatchString(v.Text) {
		v.Pieces = piece.AsSecret(tree.ArgumentPieces(v), "var."+strings.Join(path[1:], "."))
	} else if !substitution.MatchString(v.Text) {
		v.Pieces = piece.AsData(v.Pieces)
	}
	return v
}

func (e *Expander) forceNamed(v *tree.Value, name string, at source.Span) *tree.Value {
	if v.Lazy == nil {
		return v
	}
	return e.within(name, at, v.Force)
}

// within evaluates what the name refers to, unless that needs itself.
func (e *Expander) within(name string, at source.Span, evaluate func() *tree.Value) *tree.Value {
	if !e.Log.CanEnter(e.chain, name, at) {
		return &tree.Value{At: at}
	}
	e.chain = append(e.chain, name)
	defer func() { e.chain = e.chain[:len(e.chain)-1] }()
	return evaluate()
}

func (e *Expander) reportPlaceholder(mark string, at source.Span) {
	for _, name := range e.Names {
		if e.Variables[name].Raw.At == at {
			e.Log.Errorf(at, VariableNotSet, "%q is still %s. Write its value here, or pass --var %s=VALUE.", name, mark, name)
			return
		}
	}
	e.Log.Errorf(at, "Value not set", "This is still %s. Write the value in its place.", mark)
}

// CheckUnused warns of mistakes in the variables that nothing refers to.
func (e *Expander) CheckUnused() {
	e.Log.Lenient = true
	for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
		if v := e.Variables[name]; !v.used {
			e.forceNamed(v.Value, "variables."+name, v.Raw.At)
		}
	}
	e.Log.Lenient = false
}

// VariableTree holds the variables with the command line's values in place.
func (e *Expander) VariableTree(at source.Span) *tree.Value {
	all := &tree.Value{Kind: tree.Dict, At: at}
	for _, name := range e.Names {
		v := e.Variables[name]
		evaluate := func() *tree.Value { return e.forceNamed(v.Value, "variables."+name, v.Raw.At) }
		all.Add(source.Field{Text: name, At: v.Raw.At}, &tree.Value{At: v.Raw.At, Lazy: evaluate})
	}
	return all
}

// Define adds a variable that has been evaluated elsewhere.
func (e *Expander) Define(name string, v *tree.Value) {
	e.Names = append(e.Names, name)
	e.Variables[name] = &Variable{Raw: v, Value: v}
}

// jsonVariable describes a variable of azhpc's, whose override is nil if none is given.
func jsonVariable(m tree.Member, override *tree.Value, secret bool) config.Variable {
	v := config.Variable{Name: m.Key.Text, Secret: secret, Given: override != nil}
	present := m.Value
	if v.Given {
		present = override
		v.Overrides = !override.IsScalar() || !m.Value.IsScalar() || override.Text != m.Value.Text
	}
	if !secret && present.IsScalar() {
		v.Text = present.Text
	}
	return v
}

// SetVariables gives the variables their values, and records them as they
// were. It returns the new text, or nil if nothing changes.
func SetVariables(src *source.File, variables *tree.Value, values map[string]string, declared *tree.Declarations) []byte {
	var replacements []source.Replacement
	for _, m := range variables.Members {
		declared.Add(m.Key.Text, tree.Placeholder.MatchString(m.Value.Text))
		if text, given := values[m.Key.Text]; given {
			if typedFlag(text).Kind == tree.Text {
				text = tree.JSONString(text)
			}
			replacements = append(replacements, source.Replacement{At: m.Value.At, Text: text})
		}
	}
	return src.Replace(replacements)
}
