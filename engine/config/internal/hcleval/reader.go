package hcleval

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"azrig/engine/config/internal/source"
)

// reader makes the functions that read files, for one scope.
type reader struct {
	file   *Module
	budget *budget
	// from is the expression being evaluated, whose file relative paths start from.
	from source.Span
}

// path resolves one that the expression being evaluated names.
func (r *reader) path(written string) (string, error) {
	path, err := r.file.PathFrom(r.from, written)
	if err != nil {
		return "", function.NewArgError(0, err)
	}
	return path, nil
}

// readFile gives an unknown text for a missing file, if scripts are not needed either.
func (r *reader) readFile(written string) (path string, text cty.Value, err error) {
	f := r.file
	path, err = r.path(written)
	cached, _ := f.texts.Load(path)
	if text, ok := cached.(cty.Value); ok || err != nil {
		return path, text, err
	}
	data, err := source.ReadCapped(f.Stored(path))
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.Options.SkipScripts:
		return path, cty.UnknownVal(cty.String), nil
	case err != nil:
		return path, cty.NilVal, function.NewArgErrorf(0, "cannot read %s: %v", f.Shown(path), err)
	case !utf8.Valid(data):
		return path, cty.NilVal, function.NewArgErrorf(0, "%s is not UTF-8 text; send it with deps", f.Shown(path))
	}
	text = cty.StringVal(strings.TrimPrefix(string(data), "\ufeff"))
	f.texts.Store(path, text)
	f.Config.Sources.Read.Store(path, true)
	return path, text, nil
}

// text is file(path).
func (r *reader) text(args []string) (cty.Value, error) {
	_, text, err := r.readFile(args[0])
	return text, err
}

// exists is fileexists(path).
func (r *reader) exists(args []string) (cty.Value, error) {
	path, err := r.path(args[0])
	info, _ := os.Stat(r.file.Stored(path)) // what cannot be seen does not exist
	found := info != nil && !info.IsDir()
	if found {
		r.file.Config.Sources.Read.Store(path, true)
	}
	return cty.BoolVal(found), err
}

// unknownTemplateVariable is the summary of a mistake whose detail quotes no value.
const unknownTemplateVariable = "Variable not passed"

// templateError is a mistake at its place in a template's own file.
type templateError struct{ found source.Finding }

func (e *templateError) Error() string { return e.found.Detail }

// templateFunction is templatefile(path, variables).
func (r *reader) templateFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String}, {Name: "variables", Type: cty.DynamicPseudoType}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !isMapping(args[1].Type()) {
				return cty.NilVal, function.NewArgErrorf(1, "give an object, such as { name = var.name }")
			}
			path, text, err := r.readFile(args[0].AsString())
			if err != nil || !text.IsKnown() {
				return text, err
			}
			// A script's line ends must not depend on the editor that saved its template.
			src := source.New(r.file.Shown(path), strings.ReplaceAll(text.AsString(), "\r\n", "\n"))
			return r.render(src, args[1].AsValueMap())
		},
	})
}

// render gives a template only its variables, and the functions that depend on nothing else.
func (r *reader) render(src *source.File, variables map[string]cty.Value) (cty.Value, error) {
	var log source.Report
	template := parseTemplate(src, &log)
	if template == nil {
		return cty.NilVal, &templateError{log.Findings[0]}
	}
	context := &hcl.EvalContext{Variables: variables, Functions: standardFunctions()}
	r.budget.meterFunctions(context.Functions)
	for _, traversal := range template.Variables() {
		name := traversal.RootName()
		if _, given := variables[name]; !given {
			log.Errorf(src.Of(traversal.SourceRange()), unknownTemplateVariable, "templatefile was not given %q. Pass it, or write $${ for the shell's own ${.", name)
			return cty.NilVal, &templateError{log.Findings[0]}
		}
		referred, _ := traversal.TraverseAbs(context) // evaluating reports a wrong one
		r.budget.left -= sizeOf(referred)
		if r.budget.spent() {
			return cty.UnknownVal(cty.String), nil
		}
	}
	v, diagnostics := template.Value(r.budget.metered(context))
	if diagnostics.HasErrors() {
		return cty.NilVal, &templateError{source.Finding{At: src.Subject(diagnostics[0]), Summary: diagnostics[0].Summary, Detail: failureDetail(diagnostics[0])}}
	}
	return convert.Convert(v, cty.String)
}

// parseTemplate returns nil if its syntax is wrong.
func parseTemplate(src *source.File, log *source.Report) hclsyntax.Expression {
	if !withinLimits(src, log, hclsyntax.LexTemplate) {
		return nil
	}
	template, diagnostics := hclsyntax.ParseTemplate([]byte(src.Text), src.Name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		log.Errorf(src.Subject(diagnostics[0]), diagnostics[0].Summary, "%s", diagnostics[0].Detail)
		return nil
	}
	meterLoops(template)
	return template
}
