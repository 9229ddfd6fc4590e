package hcleval

import (
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// secretMark marks a value that derives from the named sensitive variable.
type secretMark string

// isSensitive errs on the safe side: any `sensitive` but a plain false counts,
// even a misspelt one.
func isSensitive(b *hclsyntax.Block) bool {
	for name, attribute := range b.Body.Attributes {
		literal, isLiteral := attribute.Expr.(*hclsyntax.LiteralValueExpr)
		if source.Nearest(name, []string{"sensitive"}) != "" && (!isLiteral || !literal.Val.RawEquals(cty.False)) {
			return true
		}
	}
	return false
}

func hideSensitiveDefault(src *source.File, b *hclsyntax.Block) {
	if !isSensitive(b) {
		return
	}
	for name, attribute := range b.Body.Attributes {
		if !slices.Contains([]string{"type", "description", "sensitive"}, name) {
			src.Of(attribute.Expr.Range()).Hide()
		}
	}
}

// readVariables gives each variable its value. One that has none stays out of
// f.variables, and whatever uses it is passed over.
func (f *Module) readVariables() {
	blocks := f.OfType("variable")
	fromFiles := ReadVarFiles(f.File, f.names["var"], slices.ContainsFunc(blocks, func(b *Block) bool { return isSensitive(b.Block) }))
	f.FlagNames(f.names["var"])
	for _, b := range blocks {
		r := f.newVariableReader(b)
		o := r.scope.open(b)
		o.Allow("type", "default")
		o.Text("description")
		sensitive := o.Flag("sensitive", false)
		o.Finish()
		if v, ok := r.variable(fromFiles[b.Label.Text]); ok && sensitive && !v.IsNull() {
			f.variables[b.Label.Text] = v.Mark(secretMark(b.Label.Text))
		} else if ok {
			f.variables[b.Label.Text] = v
		}
	}
}

// variableReader gives one variable block its value.
type variableReader struct {
	*tree.File
	scope *scope
	block *Block
}

func (f *Module) newVariableReader(b *Block) *variableReader {
	return &variableReader{File: f.File, scope: f.constantScope(isSensitive(b.Block)), block: b}
}

// constantScope forbids references. If it is discreet, its messages show no value.
func (f *Module) constantScope(discreet bool) *scope {
	s := f.newScope(f.Log, nil)
	s.constant = true
	s.discreet = discreet
	return s
}

func (r *variableReader) variable(fromFile *tree.Value) (cty.Value, bool) {
	name := r.block.Label.Text
	wanted, typeOK := r.declaredType()
	fallback, ok := r.defaultValue(wanted)
	if !typeOK || !ok {
		return fallback, false
	}
	v := fallback
	hasDefault := r.block.Body.Attributes["default"] != nil
	described := config.Variable{Name: name, Secret: isSensitive(r.block.Block)}
	text, fromFlag := r.Options.Vars[name]
	switch {
	case fromFlag:
		v, ok = r.flagValue(r.block.Label, text, wanted, fallback.Type())
	case fromFile != nil:
		v, ok = r.fileValue(name, fromFile, wanted)
	case !hasDefault && described.Secret && r.Options.SecretsOptional:
		v = missingValue(wanted)
		described.Missing = true
	case !hasDefault:
		r.Log.Errorf(r.block.Label.At, "Variable not set", "%q has no default. Pass --var %s=VALUE, or set it in a --var-file.", name, name)
		return v, false
	}
	if ok && (fromFlag || fromFile != nil) {
		described.Given = true
		described.Overrides = !hasDefault || !v.RawEquals(fallback)
	}
	if ok && !described.Secret {
		described.Text, _ = clearText(v)
	}
	r.Config.Variables = append(r.Config.Variables, described)
	return v, ok
}

// defaultValue returns null for a variable that has none.
func (r *variableReader) defaultValue(wanted cty.Type) (cty.Value, bool) {
	attribute := r.block.Body.Attributes["default"]
	if attribute == nil {
		return cty.NullVal(cty.DynamicPseudoType), true
	}
	v, ok := r.scope.evaluate(attribute.Expr)
	if !ok {
		return v, false
	}
	return r.convertVariable(v, wanted, source.Field{Text: r.block.Label.Text, At: r.scope.at(attribute.Expr)})
}

func (r *variableReader) fileValue(name string, fromFile *tree.Value, wanted cty.Type) (cty.Value, bool) {
	v, ok := toCty(fromFile)
	if !ok {
		fromFile.Mismatch(r.Log, name, "a value with numbers of ordinary size")
		return v, false
	}
	return r.convertVariable(v, wanted, source.Field{Text: name, At: fromFile.At})
}

func (r *variableReader) declaredType() (cty.Type, bool) {
	attribute := r.block.Body.Attributes["type"]
	if attribute == nil {
		return cty.DynamicPseudoType, true
	}
	declared, diagnostics := typeexpr.TypeConstraint(attribute.Expr)
	for _, d := range diagnostics {
		r.Log.Errorf(r.scope.file.subject(d), d.Summary, "%s Write a type such as string, number, bool or list(string), without quotes.", d.Detail)
	}
	return declared, !diagnostics.HasErrors()
}

func (r *variableReader) convertVariable(v cty.Value, wanted cty.Type, name source.Field) (cty.Value, bool) {
	converted, err := convert.Convert(v, wanted)
	if err == nil && !withinSize(converted) {
		err = errors.New("it is too large")
	}
	if err == nil {
		return converted, true
	}
	cause := ""
	if !r.scope.discreet {
		cause = " (" + err.Error() + ")"
	}
	r.Log.Errorf(name.At, "Wrong type", "The value of %q is not a %s%s. Change the value or the type.", name.Text, typeexpr.TypeString(wanted), cause)
	return v, false
}

// flagValue converts a --var to the declared type or, if there is none, to
// the default's. Lists and objects are written as in HCL.
func (r *variableReader) flagValue(name source.Field, text string, wanted, ofDefault cty.Type) (cty.Value, bool) {
	shape := wanted
	if wanted == cty.DynamicPseudoType {
		shape = ofDefault
	}
	if shape.IsPrimitiveType() {
		wanted = shape
	}
	v := cty.StringVal(text)
	ok := true
	if !shape.IsPrimitiveType() && shape != cty.DynamicPseudoType {
		v, ok = parseFlag(text)
	}
	if converted, err := convert.Convert(v, wanted); ok && err == nil && withinSize(converted) {
		return converted, true
	}
	example := `HCL, such as '["a", "b"]' or '{a = 1}'`
	if shape.IsPrimitiveType() {
		example = map[cty.Type]string{cty.Number: "a number, such as 4", cty.Bool: "true or false", cty.String: "a shorter one"}[shape]
	}
	r.Log.Errorf(name.At, "Wrong type", "The value of %s is not a %s. Write %s.", r.GivenAs(name.Text), typeexpr.TypeString(shape), example)
	return v, false
}

func parseFlag(text string) (cty.Value, bool) {
	if !withinLimits(source.New("", text), &source.Report{}, hclsyntax.LexConfig) {
		return cty.DynamicVal, false
	}
	expr, diagnostics := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.DynamicVal, false
	}
	v, diagnostics := expr.Value(nil)
	return v, !diagnostics.HasErrors()
}

// missingValue returns a value of the type that stands in for a secret.
func missingValue(wanted cty.Type) cty.Value {
	switch {
	case wanted == cty.Number:
		return cty.NumberIntVal(1)
	case wanted == cty.Bool:
		return cty.False
	case wanted.IsObjectType():
		attributes := map[string]cty.Value{}
		for name, kind := range wanted.AttributeTypes() {
			attributes[name] = missingValue(kind)
		}
		return cty.ObjectVal(attributes)
	case wanted.IsCollectionType(), wanted.IsTupleType():
		// Which keys it has cannot be guessed.
		return cty.UnknownVal(wanted)
	}
	return cty.StringVal(tree.MissingSecret)
}
