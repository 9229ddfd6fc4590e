package hcleval

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// scope evaluates expressions at one moment of a build. It serves one goroutine.
type scope struct {
	file *Module
	log  *source.Report
	// hosts is nil while nothing is known of any machine but its name.
	hosts hostSource
	// constant forbids references. discreet keeps values out of messages.
	constant, discreet bool
	// exposing takes the marks off what [scope.tree] returns.
	exposing bool
	// expanding is set for for_each, which comes before computed names are settled.
	expanding bool
	// defining is set for a part of an ARM definition.
	defining bool

	azure azureCalls

	functions map[string]function.Function
	budget    budget
	files     reader
	// known caches values by address, and chain holds the ones in progress.
	known map[string]result
	chain []string
}

// result is a value, unless a mistake in it has been reported.
type result struct {
	value cty.Value
	ok    bool
}

func (f *Module) newScope(log *source.Report, hosts hostSource) *scope {
	return &scope{file: f, log: log, hosts: hosts, known: map[string]result{}}
}

// functionTable is built at the first call, which most scopes never meet.
func (s *scope) functionTable() map[string]function.Function {
	if s.functions != nil {
		return s.functions
	}
	s.functions = standardFunctions()
	s.budget.meterFunctions(s.functions)
	s.files = reader{file: s.file, budget: &s.budget}
	s.functions["file"] = ofStrings(cty.String, s.files.text, "path")
	s.functions["fileexists"] = ofStrings(cty.Bool, s.files.exists, "path")
	s.functions["templatefile"] = s.files.templateFunction()
	s.functions["hosts"] = ofStrings(cty.List(cty.String), s.taggedHosts, "tag")
	s.functions["expand"] = expandFunction()
	for _, form := range piece.Forms() {
		s.functions[form.Function] = s.azure.lookupFunction(form)
	}
	return s.functions
}

func (s *scope) at(node hclsyntax.Node) source.Span { return s.file.At(node.Range()) }

// evaluate returns an expression's value, which may be unknown or marked.
// References and functions are checked first, since HCL says nothing of
// mistakes in a branch that is not taken.
func (s *scope) evaluate(expr hclsyntax.Expression) (cty.Value, bool) {
	context, ok := s.context(expr)
	callable := s.checkNodes(expr)
	if !callable || !ok {
		return cty.DynamicVal, false
	}
	context.Functions = s.functions
	s.files.from = s.at(expr)
	v, diagnostics, small := s.budget.evaluate(expr, context)
	for _, d := range diagnostics {
		s.reportFailure(d, expr, context)
	}
	if !small {
		s.log.Errorf(s.at(expr), "Value too large", "A value may take %d MiB, and a number must be finite. Make this one smaller.", limits.ValueBytes>>20)
		return cty.DynamicVal, false
	}
	if !s.constant && !s.exposing && isPlaceholder(v) {
		s.log.Errorf(s.at(expr), "Value not set", "This is still %s. Write the value in its place, or pass it with --var.", v.AsString())
		return cty.DynamicVal, false
	}
	return v, !diagnostics.HasErrors()
}

// isPlaceholder takes only a whole value, since an inline script may well mention one.
func isPlaceholder(v cty.Value) bool {
	text, _ := clearText(v)
	return text != "" && tree.Placeholder.FindString(text) == text
}

// context holds just what the expression refers to.
func (s *scope) context(expr hclsyntax.Expression) (*hcl.EvalContext, bool) {
	roots := map[string]map[string]cty.Value{}
	ok := true
	for _, traversal := range expr.Variables() {
		root, name, valid := s.checkReference(traversal)
		if !valid {
			ok = false
			continue
		}
		if roots[root] == nil {
			roots[root] = map[string]cty.Value{}
		}
		found := s.lookUp(root, name, s.file.At(traversal.SourceRange()))
		if _, seen := roots[root][name]; !seen {
			roots[root][name] = found.value
		}
		v, identified := s.withID(roots[root][name], traversal)
		roots[root][name] = v
		ok = ok && found.ok && identified
	}
	context := &hcl.EvalContext{Variables: map[string]cty.Value{}}
	for root, values := range roots {
		context.Variables[root] = cty.ObjectVal(values)
	}
	return context, ok
}

// stepOf returns the name at one position of a traversal, or "".
func stepOf(traversal hcl.Traversal, position int) string {
	if position >= len(traversal) {
		return ""
	}
	switch step := traversal[position].(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString()
		}
	}
	return ""
}

func (s *scope) checkReference(traversal hcl.Traversal) (root, name string, ok bool) {
	roots := s.file.roots
	root = traversal.RootName()
	name = stepOf(traversal, 1)
	b, position := s.referred(traversal)
	attribute := stepOf(traversal, position)
	attributes := s.file.kindOf(root).Attributes
	switch at := s.file.At(traversal.SourceRange()); {
	case s.constant:
		s.log.Errorf(at, "Reference not allowed", "A variable's value cannot refer to anything. Put text in quotes, or compute the value in locals.")
	case !slices.Contains(roots, root):
		s.log.Errorf(at, "Unknown reference", "Nothing is called %q. %s", root, unknownRootRemedy(root, roots))
	case name == "":
		s.log.Errorf(at, "Incomplete reference", "Say which one is meant: %s.NAME.", root)
	case s.file.declared[root+"."+name] == nil && (root != "local" || s.file.locals[name] == nil):
		s.log.Errorf(at, "Unknown reference", "There is no %s.%s. %s", root, name, s.file.unknownNameRemedy(root, name))
	case b == nil && position == 3:
		keys := s.file.declared[root+"."+name].group.keys
		s.log.Errorf(at, "Unknown instance", "%s.%s has for_each, and no instance %q. %s", root, name, stepOf(traversal, 2),
			source.Suggest(stepOf(traversal, 2), keys, fmt.Sprintf(`Name one, as in %s.%s["KEY"].`, root, name)))
	case attribute != "" && attributes != nil && !slices.Contains(attributes, attribute):
		// Whoever writes ip means an address.
		attributes = slices.DeleteFunc(slices.Clone(attributes), func(other string) bool { return attribute == "ip" && other == "id" })
		s.log.Errorf(s.file.At(traversal[position].SourceRange()), "Unknown attribute", "%s.%s has no attribute %q. %s", root, name, attribute, source.Suggest(attribute, attributes, ""))
	default:
		return root, name, true
	}
	return root, name, false
}

func unknownRootRemedy(root string, roots []string) string {
	if root == "each" {
		return "each.key and each.value stand only in a block that has for_each."
	}
	if root == "variable" || root == "variables" {
		root = "var"
	}
	if near := source.Nearest(root, roots); near != "" {
		return source.Suggest(near, roots, "")
	}
	return "Put text in quotes. In a script, write ${NAME} as $${NAME}."
}

func (f *Module) unknownNameRemedy(root, name string) string {
	for _, other := range f.roots {
		if slices.Contains(f.names[other], name) {
			return "Did you mean " + other + "." + name + "?"
		}
	}
	return source.Suggest(name, f.names[root], "Declare it.")
}

// checkNodes reports repeated keys, and calls that cannot be made. Only the
// latter keep the expression from being evaluated.
func (s *scope) checkNodes(expr hclsyntax.Expression) bool {
	ok := true
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if object, isObject := node.(*hclsyntax.ObjectConsExpr); isObject {
			s.checkKeys(object)
		}
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if !isCall {
			return nil
		}
		_, asksAzure := piece.FormOfFunction(call.Name)
		switch _, exists := s.functionTable()[call.Name]; {
		case call.Name == "hosts" && s.constant:
			s.log.Errorf(s.at(call), "Reference not allowed", "A variable's value cannot depend on hosts. Compute it in locals.")
		case (asksAzure || call.Name == "expand") && s.constant:
			s.log.Errorf(s.at(call), "Reference not allowed", "A variable's value cannot call %s. Compute it in locals.", call.Name)
		case !exists:
			s.log.Errorf(s.file.At(call.NameRange), "Unknown function", "There is no function %q. %s",
				call.Name, source.Suggest(call.Name, slices.Sorted(maps.Keys(s.functions)), "docs/config-expressions.md lists them."))
		default:
			return nil
		}
		ok = false
		return nil
	})
	return ok
}

func (s *scope) lookUp(root, name string, at source.Span) result {
	switch root {
	case "var":
		if v, ok := s.file.variables[name]; ok {
			return result{v, true}
		}
		return result{cty.DynamicVal, false}
	case "local":
		return s.named("local."+name, s.file.locals[name], at)
	}
	address := root + "." + name
	if _, cached := s.known[address]; !cached {
		s.known[address] = s.blockValue(s.file.declared[address], at)
	}
	return s.known[address]
}

// named evaluates an expression once, however often its address is used.
func (s *scope) named(address string, expr hclsyntax.Expression, at source.Span) result {
	if cached, done := s.known[address]; done {
		return cached
	}
	if !s.log.CanEnter(s.chain, address, at) {
		return result{cty.DynamicVal, false}
	}
	s.chain = append(s.chain, address)
	v, ok := s.evaluate(expr)
	s.chain = s.chain[:len(s.chain)-1]
	s.known[address] = result{v, ok}
	return s.known[address]
}

// reportFailure passes on a diagnostic of HCL's. Its detail can quote values,
// so it is left out wherever a secret is within reach.
func (s *scope) reportFailure(d *hcl.Diagnostic, expr hclsyntax.Expression, context *hcl.EvalContext) {
	found := source.Finding{At: s.file.subject(d), Summary: d.Summary, Detail: failureDetail(d)}
	for _, traversal := range expr.Variables() {
		_, position := s.referred(traversal)
		if len(traversal) > position && traversal.RootName() == "vm" && s.file.At(traversal[position].SourceRange()) == found.At && s.hosts != nil {
			s.reportNoAddress(s.labelOf(traversal[:position]), stepOf(traversal, position), s.file.At(traversal.SourceRange()))
			return
		}
	}
	if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok {
		if inTemplate, ok := errors.AsType[*templateError](call.FunctionCallError()); ok {
			found = inTemplate.found
		}
	}
	secret := s.discreet || s.azure.gaveSecret || cty.ObjectVal(context.Variables).ContainsMarked()
	if secret && found.Summary != unknownTemplateVariable {
		found.Detail = "The details are left out, because a sensitive value is involved. Try the expression with a value that is not sensitive."
	}
	s.log.Errorf(found.At, found.Summary, "%s", found.Detail)
}

// failureDetail leaves out the stack trace of a function that cty had to stop,
// as it does for log(-1, 2).
func failureDetail(d *hcl.Diagnostic) string {
	if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok {
		if _, stopped := errors.AsType[function.PanicError](call.FunctionCallError()); stopped {
			return fmt.Sprintf("%s has no result for these arguments. Look for a negative number.", call.CalledFunctionName())
		}
	}
	return d.Detail
}
