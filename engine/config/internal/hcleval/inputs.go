package hcleval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
)

// input is one argument, environment value or output.
type input struct {
	value cty.Value
	// expr is the narrowest expression that gives it, and key, written as
	// selector, picks it out if that gives several.
	expr     hclsyntax.Expression
	selector string
	key      cty.Value
	// several says that it stands for a number of values that is not yet known.
	several bool
	// name is an environment value's.
	name string
}

// Inputs evaluates a block's args and env as far as that is possible now, and
// hands each to check. It returns the arguments as a plan shows them, and the
// means to evaluate all of them again after deployment.
func (f *Module) Inputs(b *Block, check func([]piece.Piece, source.Span)) ([][]piece.Piece, func(config.Facts) (piece.Inputs, error)) {
	before := f.Log.Errors
	args, env := f.early.inputs(b)
	shown := list.Map(args, f.early.shownArgument)
	for _, in := range slices.Concat(args, env) {
		check(f.early.pieces(in), f.early.at(in.expr))
	}
	if f.Log.Errors == before && !f.Partial {
		f.expected.inputs(b)
	}
	return shown, func(facts config.Facts) (piece.Inputs, error) {
		// Azure is not asked here, so that its answers cannot reach a fingerprint.
		s := f.afterDeployment(facts)
		args, env := s.inputs(b)
		written := piece.Inputs{Args: list.Map(args, s.finalPieces)}
		for _, entry := range env {
			written.Env = append(written.Env, piece.Env(entry.name, s.finalPieces(entry)...))
		}
		return written, s.log.Err()
	}
}

// Literal returns text as an expression that points at the block's label.
func (b *Block) Literal(text string) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text), SrcRange: b.LabelRanges[0]}
}

// AsStep returns the block of a step that this block expands into, for [Module.Inputs].
func (b *Block) AsStep(args []hclsyntax.Expression, env map[string]hclsyntax.Expression) *Block {
	object := &hclsyntax.ObjectConsExpr{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: b.Literal(name), ValueExpr: env[name]})
	}
	attributes := hclsyntax.Attributes{"args": {Expr: &hclsyntax.TupleConsExpr{Exprs: args}}, "env": {Expr: object}}
	return &Block{Block: &hclsyntax.Block{Body: &hclsyntax.Body{Attributes: attributes}}, Label: b.Label}
}

// LateKey is a key whose value may be known only after deployment.
type LateKey struct {
	Expr hclsyntax.Expression
	// Clear says that the value is known now and is no secret. Text is then
	// the value, if IsScalar.
	Clear    bool
	Text     string
	IsScalar bool
}

// ReadLateKey returns nil if the key is absent, null or "". Its mistakes are
// left to [Module.Inputs].
func (f *Module) ReadLateKey(o *tree.Object, b *Block, key string) *LateKey {
	o.Allow(key)
	attribute := b.Body.Attributes[key]
	if attribute == nil {
		return nil
	}
	v, _ := f.newScope(&source.Report{}, nil).evaluate(attribute.Expr)
	if bare, _ := v.Unmark(); bare.IsNull() || bare.RawEquals(cty.StringVal("")) {
		return nil
	}
	text, isScalar := clearText(v)
	return &LateKey{Expr: attribute.Expr, Clear: v.IsKnown() && !v.ContainsMarked(), Text: text, IsScalar: isScalar}
}

// finalPieces is for after deployment, when only macros may still be unknown.
func (s *scope) finalPieces(in input) []piece.Piece {
	if in.several && s.azure.asked {
		s.reportSeveral(in.expr)
	} else if !in.value.IsKnown() && !s.azure.asked {
		s.reportUnknown(in)
	}
	return s.pieces(in)
}

func (s *scope) reportSeveral(expr hclsyntax.Expression) {
	s.log.Errorf(s.at(expr), "Value not known", "How many values a step gets must not depend on a cloud macro. Write them out one by one, or split the text in the script.")
}

func (s *scope) inputs(b *Block) (args, env []input) {
	if attribute := b.Body.Attributes["args"]; attribute != nil {
		args = s.arguments(attribute.Expr)
	}
	if attribute := b.Body.Attributes["env"]; attribute != nil {
		env = s.environment(attribute.Expr)
	}
	return args, env
}

// behindLocals returns what a chain of locals ends in.
func (f *Module) behindLocals(expr hclsyntax.Expression) hclsyntax.Expression {
	for i := 0; i < limits.Chain && f.localOf(expr) != nil; i++ {
		expr = f.localOf(expr)
	}
	return expr
}

func (s *scope) arguments(expr hclsyntax.Expression) []input {
	list, written := s.file.behindLocals(expr).(*hclsyntax.TupleConsExpr)
	if !written {
		return s.elements(expr, "args", false)
	}
	var args []input
	for _, item := range list.Exprs {
		if v, ok := s.evaluate(item); ok && s.checkScalar(v, item, "args") {
			args = append(args, input{value: v, expr: item})
		}
	}
	return args
}

func (s *scope) environment(expr hclsyntax.Expression) []input {
	object, written := s.file.behindLocals(expr).(*hclsyntax.ObjectConsExpr)
	if !written {
		return s.elements(expr, "env", true)
	}
	var env []input
	s.eachItem(object, func(name source.Field, item hclsyntax.Expression) {
		v, ok := s.evaluate(item)
		validName := naming.Env.Check(s.log, name)
		if validName && ok && s.checkScalar(v, item, "env") {
			env = append(env, input{value: v, expr: item, name: name.Text})
		}
	})
	return env
}

// elements splits a computed list or, if named, a computed object. One whose
// length is not yet known stays whole.
func (s *scope) elements(expr hclsyntax.Expression, key string, named bool) []input {
	marked, ok := s.evaluate(expr)
	whole, marks := marked.Unmark()
	kind := whole.Type()
	wanted := "a list in [ ]"
	if named {
		wanted = "an object in { }"
	}
	switch {
	case !ok || whole.IsNull():
		return nil
	case kind.IsPrimitiveType(), kind != cty.DynamicPseudoType && isMapping(kind) != named:
		s.log.Errorf(s.at(expr), "Wrong type", "%s must be %s, not a %s.", key, wanted, kind.FriendlyName())
		return nil
	case !whole.IsKnown(), !whole.Length().IsKnown():
		if marks.Has(fetchedMark{}) {
			s.reportSeveral(expr)
		}
		return []input{{value: cty.DynamicVal.WithMarks(marks), expr: expr, several: true}}
	}
	var inputs []input
	for index, item := range whole.Elements() {
		element := input{value: item.WithMarks(marks), expr: expr, key: index, selector: fmt.Sprintf("[%d]", len(inputs))}
		if named {
			element.name = index.AsString()
			element.selector = "." + index.AsString()
		}
		if s.checkScalar(item, expr, key) && (!named || s.checkComputedName(element.name, marks, s.at(expr))) {
			inputs = append(inputs, element)
		}
	}
	return inputs
}

// checkComputedName guards an environment name, which is never masked.
func (s *scope) checkComputedName(name string, marks cty.ValueMarks, at source.Span) bool {
	leaks := slices.ContainsFunc(s.file.secrets(marks), func(secret string) bool {
		return strings.Contains(strings.ToLower(name), strings.ToLower(secret))
	})
	if leaks || len(marks) > 0 && !naming.Env.Matches(name) {
		sensitive := &tree.Value{Kind: tree.Sensitive, At: at}
		sensitive.Mismatch(s.log, "A name in env", "")
		return false
	}
	return naming.Env.Check(s.log, source.Field{Text: name, At: at})
}

func (s *scope) checkScalar(v cty.Value, expr hclsyntax.Expression, key string) bool {
	v, _ = v.Unmark()
	switch kind := v.Type(); {
	case v.IsNull():
		s.log.Errorf(s.at(expr), "Wrong type", `A value in %s is null. Leave it out, or write "".`, key)
	case !kind.IsPrimitiveType() && kind != cty.DynamicPseudoType:
		s.log.Errorf(s.at(expr), "Wrong type", "Each value in %s must be a string, number or boolean, not a %s. Pick an attribute, or use join, concat or jsonencode.", key, kind.FriendlyName())
	case v.IsKnown() && strings.Contains(scalarText(v), "\x00"):
		s.log.Errorf(s.at(expr), "Invalid argument", "No program can be given a NUL character. Remove it.")
	default:
		return true
	}
	return false
}

func (f *Module) sourceOf(in input) string { return f.At(in.expr.Range()).Text() + in.selector }

// shownArgument returns an argument for a plan to show.
func (s *scope) shownArgument(in input) []piece.Piece {
	switch _, marks := in.value.UnmarkDeep(); {
	case in.value.IsKnown(), marks.Has(expandMark{}):
		return s.pieces(in)
	case hasSecretVariable(marks):
		return []piece.Piece{piece.Data(config.SensitiveText)}
	}
	return []piece.Piece{piece.Data(s.file.sourceOf(in))}
}

// plainText writes a known, unmarked value: a scalar as it is, others as JSON.
func plainText(v cty.Value) string {
	if v.IsNull() {
		return "null"
	}
	if v.Type().IsPrimitiveType() {
		return scalarText(v)
	}
	text, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	if err != nil {
		return v.GoString()
	}
	return string(text)
}

type output struct {
	name      string
	expr      hclsyntax.Expression
	sensitive bool
}

// ReadOutput reads an output block, and tries its value against the expected hosts.
func (f *Module) ReadOutput(o *tree.Object, b *Block) {
	naming.Output.Check(f.Log, b.Label)
	o.Allow("value")
	o.Text("description")
	sensitive := o.Flag("sensitive", false)
	attribute := b.Body.Attributes["value"]
	if attribute == nil {
		o.Need("value")
		return
	}
	if _, ok := f.early.evaluate(attribute.Expr); ok && !f.Partial {
		f.expected.evaluate(attribute.Expr)
		f.outputs = append(f.outputs, output{b.Label.Text, attribute.Expr, sensitive})
	}
}

func (f *Module) evaluateOutputs(facts config.Facts) ([]config.Output, error) {
	s := f.afterDeployment(facts)
	s.azure = azureCalls{lookup: facts.Lookup, publicOnly: true}
	var evaluated []config.Output
	for _, o := range f.outputs {
		if o.sensitive {
			evaluated = append(evaluated, config.Output{Name: o.name, Value: config.SensitiveText})
		} else if v, ok := s.evaluate(o.expr); ok {
			evaluated = append(evaluated, config.Output{Name: o.name, Value: shownOutput(v, s.at(o.expr))})
		}
	}
	return evaluated, cmp.Or(s.azure.failure, s.log.Err())
}

// shownOutput gives a value that is not known as it is written.
func shownOutput(v cty.Value, written source.Span) string {
	switch {
	case v.ContainsMarked():
		return config.SensitiveText
	case !v.IsWhollyKnown():
		return written.Text()
	}
	return plainText(v)
}

// FreeForm reads an object whose keys and values are all the user's, and which
// may use hosts, secrets and cloud macros. It returns the means to evaluate it
// after deployment, with the secrets that went into it.
func (f *Module) FreeForm(attribute *hclsyntax.Attribute) func(config.Facts) (*tree.Value, []string, error) {
	trial := f.newScope(f.Log, f.expectedHosts)
	trial.exposing = true
	if v := trial.tree(attribute.Expr); v.Kind != tree.Dict && v.Kind != tree.Late && v.Kind != tree.Broken {
		f.Log.Errorf(v.At, "Wrong type", "%s must be an object in { }.", attribute.Name)
	}
	return func(facts config.Facts) (*tree.Value, []string, error) {
		s := f.afterDeployment(facts)
		s.exposing = true
		s.azure.lookup = facts.Lookup
		v := s.tree(attribute.Expr)
		return v, s.azure.fetched, cmp.Or(s.azure.failure, s.log.Err())
	}
}
