package hcleval

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"azrig/engine/config/internal/limits"
	"azrig/internal/pattern"
)

// budget is how many more bytes one expression may make on its way to a value.
// HCL cannot be interrupted, so once it is spent, loops and the functions that
// multiply their input give unknown values, and the evaluation ends at once.
type budget struct{ left int }

// budgetVariable holds the budget in a context. No reference can spell it.
const budgetVariable = ""

var budgetType = cty.Capsule("budget", reflect.TypeFor[budget]())

func (b *budget) spent() bool { return b.left < 0 }

// evaluate returns the expression's value, and false if that would take too much.
func (b *budget) evaluate(expr hclsyntax.Expression, context *hcl.EvalContext) (cty.Value, hcl.Diagnostics, bool) {
	room := limits.Expansion
	for _, traversal := range expr.Variables() {
		referred, _ := traversal.TraverseAbs(context) // evaluating reports a wrong one
		room = budgetAfter(referred, room)
		if room < 0 {
			return cty.DynamicVal, nil, false
		}
	}
	b.left = limits.WorkBytes
	v, diagnostics := expr.Value(b.metered(context))
	if b.spent() {
		return cty.DynamicVal, nil, false
	}
	return v, diagnostics, diagnostics.HasErrors() || withinSize(v)
}

// metered returns a context whose loops draw on the budget.
func (b *budget) metered(context *hcl.EvalContext) *hcl.EvalContext {
	child := context.NewChild()
	child.Variables = map[string]cty.Value{budgetVariable: cty.CapsuleVal(budgetType, b)}
	return child
}

// meterLoops makes each for expression in a file draw on the budget.
func meterLoops(syntax hclsyntax.Node) {
	_ = hclsyntax.VisitAll(syntax, func(node hclsyntax.Node) hcl.Diagnostics {
		if loop, ok := node.(*hclsyntax.ForExpr); ok {
			loop.CollExpr = meter(loop.CollExpr, costOfTurns)
			loop.ValExpr = meter(loop.ValExpr, sizeOf)
		}
		return nil
	})
}

// meteredExpr is an expression whose value is paid for from the budget.
type meteredExpr struct {
	*hclsyntax.ParenthesesExpr
	cost func(cty.Value) int
}

func meter(expr hclsyntax.Expression, cost func(cty.Value) int) meteredExpr {
	return meteredExpr{&hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}, cost}
}

// Value is unknown outside [budget.evaluate], and once the budget is spent.
func (m meteredExpr) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	b := budgetIn(context)
	if b == nil || b.spent() {
		return cty.DynamicVal, nil
	}
	v, diagnostics := m.Expression.Value(context)
	b.left -= m.cost(v)
	return v, diagnostics
}

func budgetIn(context *hcl.EvalContext) *budget {
	for ; context != nil; context = context.Parent() {
		if v, ok := context.Variables[budgetVariable]; ok {
			return v.EncapsulatedValue().(*budget)
		}
	}
	return nil
}

// sizeOf stops counting a little above [limits.WorkBytes].
func sizeOf(v cty.Value) int { return limits.WorkBytes - budgetAfter(v, limits.WorkBytes) }

// costOfTurns counts each turn of a loop as a small value, since it takes time.
func costOfTurns(collection cty.Value) int { return 64 * lengthOf(collection) }

// lengthOf is 0 for all but a known collection.
func lengthOf(v cty.Value) int {
	v, _ = v.Unmark()
	if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return 0
	}
	return v.LengthInt()
}

// knownText is empty for all but a known string or number.
func knownText(v cty.Value) string {
	v, _ = v.Unmark()
	if !v.IsKnown() || v.IsNull() || !v.Type().IsPrimitiveType() || !withinSize(v) && v.Type() != cty.String {
		return ""
	}
	return scalarText(v)
}

// meterFunctions makes the functions whose result can far outgrow their
// arguments pay for that before they make it.
func (b *budget) meterFunctions(functions map[string]function.Function) {
	nothing := func([]cty.Value) float64 { return 0 }
	for name, growth := range map[string]func([]cty.Value) float64{
		"format": formatGrowth, "formatlist": formatListGrowth, "indent": indentGrowth, "join": joinGrowth,
		"replace": replaceGrowth, "regex_replace": regexReplaceGrowth, "jsonencode": nothing, "base64encode": nothing,
	} {
		functions[name] = b.meterFunction(functions[name], growth)
	}
}

func (b *budget) meterFunction(f function.Function, growth func([]cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params: f.Params(), VarParam: f.VarParam(), Type: f.ReturnTypeForValues,
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			if !b.spent() {
				b.left -= sizeOf(cty.TupleVal(args)) + int(min(growth(args), limits.WorkBytes))
			}
			if b.spent() {
				return cty.UnknownVal(result), nil
			}
			return f.Call(args)
		},
	})
}

var formatVerb = pattern.New(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[\d*\])?.`)

// formatGrowth counts widths, precisions and the arguments that are used again.
func formatGrowth(args []cty.Value) (growth float64) {
	var largest int
	for _, arg := range args[1:] {
		largest = max(largest, sizeOf(arg))
	}
	for _, verb := range formatVerb.FindAllStringSubmatch(knownText(args[0]), -1) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		growth += width + precision
		if verb[3] != "" {
			growth += float64(largest)
		}
	}
	return growth
}

// formatListGrowth counts for each row what is not taken from a list.
func formatListGrowth(args []cty.Value) float64 {
	rows := 1
	var repeated []cty.Value
	for _, arg := range args {
		rows = max(rows, lengthOf(arg))
		if lengthOf(arg) == 0 {
			repeated = append(repeated, arg)
		}
	}
	return float64(rows) * (float64(sizeOf(cty.TupleVal(repeated))) + formatGrowth(repeated))
}

func indentGrowth(args []cty.Value) float64 {
	spaces, _ := strconv.ParseFloat(knownText(args[0]), 64)
	return max(spaces, 0) * float64(strings.Count(knownText(args[1]), "\n")+1)
}

func joinGrowth(args []cty.Value) (growth float64) {
	for _, list := range args[1:] {
		growth += float64(lengthOf(list)) * float64(len(knownText(args[0])))
	}
	return growth
}

func replaceGrowth(args []cty.Value) float64 {
	return float64(strings.Count(knownText(args[0]), knownText(args[1]))) * float64(len(knownText(args[2])))
}

// regexReplaceGrowth allows that each $ in the replacement repeats a whole match.
func regexReplaceGrowth(args []cty.Value) (growth float64) {
	pattern, err := regexp.Compile(knownText(args[1]))
	if err != nil {
		return 0
	}
	replacement := knownText(args[2])
	repeats := float64(strings.Count(replacement, "$"))
	pattern.ReplaceAllStringFunc(knownText(args[0]), func(match string) string {
		growth += float64(len(replacement)) + repeats*float64(len(match))
		return ""
	})
	return growth
}

// withinSize reports whether a value is small enough to store and print.
func withinSize(v cty.Value) bool { return budgetAfter(v, limits.ValueBytes) >= 0 }

func budgetAfter(v cty.Value, budget int) int {
	v, _ = v.Unmark()
	budget -= 16
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		budget -= len(v.AsString())
	case v.Type() == cty.Number:
		if exponent := v.AsBigFloat().MantExp(nil); v.AsBigFloat().IsInf() || max(exponent, -exponent) > 4096 {
			return -1
		}
	case v.CanIterateElements():
		for _, item := range v.Elements() {
			budget = budgetAfter(item, budget)
			if budget < 0 {
				break
			}
		}
	}
	return budget
}
