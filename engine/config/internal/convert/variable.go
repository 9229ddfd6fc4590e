package convert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/internal/pattern"
)

var notInIdentifier = pattern.New(`[^\w-]`)

// convertedVariable is what becomes of a JSON variable.
type convertedVariable struct {
	name string
	// inFile is its value as the config has it.
	inFile *tree.Value
	// local says that it is computed, which a default of HCL's cannot be.
	// macro is what the command line put in its place, if that is one.
	local bool
	macro string
	// A variable that is not local has inFile as its default, unless it is
	// required. unset says that nothing has given it a value.
	required, unset, sensitive bool
	// withheld says that it has a secret value, which is not written.
	withheld bool

	used     bool
	typeName string
}

// classify takes a variable as the file has it, and its value with the command line's in place.
func (c *converter) classify(name string, inFile *azhpc.Variable, given *tree.Value) *convertedVariable {
	v := &convertedVariable{name: name, inFile: inFile.Value.Force(), unset: tree.Placeholder.MatchString(given.Text)}
	flag, overridden := c.Options.Vars[name]
	overridden = overridden || slices.Contains(c.Options.VarFiles, given.At.File.Name)
	constant := c.isConstant(v.inFile)
	now := c.variableValue(name)
	v.sensitive = c.holdsSecret(name, now) || constant && len(secretMembers(v.inFile).Members) > 0
	elsewhere := v.sensitive && v.inFile.At.File.Name != c.Source.Name
	switch {
	case flag != "" && now.Macro() != nil:
		v.local = true
		v.macro = flag
	case v.sensitive, overridden:
		v.required = !constant || elsewhere
		v.withheld = v.required && !overridden
	default:
		v.local = !constant
	}
	return v
}

// holdsSecret is false for a variable that only names a secret in a vault,
// which HCL must know before it deploys.
func (c *converter) holdsSecret(name string, now *tree.Value) bool {
	hidden := len(now.Pieces) == 1 && now.Pieces[0].Hidden != nil && now.Pieces[0].Hidden.Reference == "var."+name
	if !hidden && (!c.json.Variables[name].Secret || now.Kind != tree.Text || now.Text != "") {
		return false
	}
	return !regexp.MustCompile(`\bsecret\.[^"\s]*\.\{\{variables\.` + regexp.QuoteMeta(name) + `\}\}`).MatchString(c.Source.Text)
}

// variableValue is the variable's present value, as a reference sees it.
func (c *converter) variableValue(name string) *tree.Value {
	if strings.Contains(name, ".") {
		return &tree.Value{} // No reference can name it.
	}
	return c.json.LookUp("variables."+name, c.Source.Whole())
}

// secretMembers strips an object of all but its secrets, since HCL masks the
// whole of a sensitive variable. The rest is written out where it is used.
func secretMembers(v *tree.Value) *tree.Value {
	stripped := *v
	stripped.Members = nil
	for _, m := range v.Members {
		if inner := secretMembers(m.Value); len(inner.Members) > 0 || tree.IsSecretName(m.Key.Text) && inner.IsScalar() {
			stripped.Add(m.Key, inner)
		}
	}
	return &stripped
}

// variableMark returns the marked text for variables.a.b.
func (c *converter) variableMark(marked string, at source.Span, use usage) string {
	reference := c.marks.present(marked)
	if reference != marked {
		c.reportFixed(at)
	}
	path := strings.Split(reference, ".")[1:]
	v := c.converted[path[0]]
	now := c.json.LookUp(reference, at)
	if v == nil || now.Kind == tree.Broken && len(path) > 1 {
		c.findings.Errorf(at, "Cannot convert", "%s has no value yet. Pass the variable with --var or --var-file.", reference)
		return ""
	}
	t := term{code: v.code(path[1:]), text: now.Text, kind: now.Kind, expands: use == asArgument && piece.Expands(now.Pieces)}
	if now.Macro() != nil || now.Kind == tree.Broken {
		t.text = "inner"
	}
	if !v.canBeReferredTo(t, len(path) > 1, now) {
		return c.writtenOut(path, t, use)
	}
	v.used = true
	if t.expands {
		t.code = "expand(" + t.code + ")"
	} else if use == asFreeForm && len(path) == 1 {
		t.code = v.withType(t)
	}
	return c.marks.mark(t)
}

// canBeReferredTo knows that HCL sees into a local only by its plain name, and
// that a variable is sensitive as a whole.
func (v *convertedVariable) canBeReferredTo(t term, isMember bool, now *tree.Value) bool {
	if v.local {
		return !t.expands && !isMember
	}
	return !isMember || !v.sensitive || piece.HasOrigin(now.Pieces, piece.FromSecret)
}

// withType gives a --var, which is text in HCL, the type that JSON gives it.
func (v *convertedVariable) withType(t term) string {
	conversion := map[tree.Kind]string{tree.Bool: "tobool", tree.Number: "tonumber"}[t.kind]
	if conversion == "" || v.local || v.inFile.Kind == t.kind {
		return t.code
	}
	return conversion + "(" + t.code + ")"
}

// writtenOut returns the marked text of a variable's value, in place of a reference to it.
func (c *converter) writtenOut(path []string, t term, use usage) string {
	v := c.json.Variables[path[0]].Value
	for _, key := range path[1:] {
		v = v.Force().Member(key)
	}
	written, isText := c.written(v.Force())
	if !isText {
		t.code = c.value(v, asSetting)
		return c.marks.mark(t)
	}
	if t.expands {
		return c.marked(written, v.At, use)
	}
	t.code = c.marks.quote(c.marked(written, v.At, asSetting))
	return c.marks.mark(t)
}

func (v *convertedVariable) localName() string {
	if hclsyntax.ValidIdentifier(v.name) {
		return v.name
	}
	return "_" + notInIdentifier.ReplaceAllString(v.name, "_")
}

func (v *convertedVariable) code(members []string) string {
	if v.local {
		return "local." + v.localName()
	}
	code := "var"
	for _, key := range append([]string{v.name}, members...) {
		if hclsyntax.ValidIdentifier(key) {
			code += "." + key
		} else {
			code += "[" + quoteText(key) + "]"
		}
	}
	return code
}

// behindAliases returns a value's source, through locals that only name another variable.
func (c *converter) behindAliases(v *tree.Value) string {
	written, _ := c.written(v)
	name, isReference := strings.CutPrefix(written, "variables.")
	if alias := c.converted[name]; isReference && alias != nil && alias.local && v.Kind != tree.Broken {
		return c.behindAliases(c.json.Variables[name].Value.Force())
	}
	return written
}

// variableBlocks must be called last, since it goes by what has been used.
func (w blockWriter) variableBlocks() []string {
	// Writing a local uses others, which may stand before it.
	codes := map[string]string{}
	for more := true; more; {
		more = false
		for _, name := range w.json.Names {
			if v := w.converted[name]; v.local && v.used && codes[name] == "" {
				codes[name] = w.localCode(v)
				more = true
			}
		}
	}
	var blocks, locals, pending []string
	for _, name := range w.json.Names {
		v := w.converted[name]
		pending = append(pending, w.remarks.take(v.inFile.At)...)
		switch {
		case !v.used && tree.IsComment(name):
			text, _ := w.written(v.inFile)
			pending = append(pending, commentLines(text)...)
			continue
		case !v.local:
			blocks = append(blocks, below(pending, w.variableBlock(v)))
		case v.used:
			locals = append(locals, pending...)
			locals = append(locals, v.localName()+" = "+codes[name])
		case len(pending) > 0 || !w.isAliasOfGroup(v):
			locals = append(locals, pending...)
			locals = append(locals, unusedLine(name, v.inFile))
		}
		pending = nil
	}
	locals = append(locals, pending...)
	if len(locals) > 0 {
		blocks = append(blocks, hclBlock("locals", locals))
	}
	return blocks
}

// isAliasOfGroup recognises azhpc's usual vnet_resource_group, which only says
// that the network is to be created.
func (w blockWriter) isAliasOfGroup(v *convertedVariable) bool {
	now := w.json.Variables[v.name].Value.Force()
	return w.behindAliases(now) == w.behindAliases(w.Places[""][0].Get("resource_group"))
}

func (w blockWriter) localCode(v *convertedVariable) string {
	if v.macro != "" {
		w.findings.Warnf(v.inFile.At, "Variable is fixed", "A variable of HCL's cannot hold a macro, so %s is now a local. Leave out its --var.", v.name)
		return w.marks.quote(w.marked(v.macro, v.inFile.At, asSetting))
	}
	return w.value(w.json.Variables[v.name].Value, asSetting)
}

func (w blockWriter) variableBlock(v *convertedVariable) string {
	var lines []string
	if v.typeName != "" && v.required {
		lines = append(lines, "type = "+v.typeName)
	}
	if v.sensitive {
		lines = append(lines, "sensitive = true")
	}
	switch {
	case !v.required && v.sensitive:
		lines = append(lines, "default = "+w.value(secretMembers(v.inFile), asSetting))
	case !v.required:
		lines = append(lines, "default = "+w.value(v.inFile, asSetting))
	case !v.used:
		lines = append(lines, "default = null")
	case v.withheld:
		w.findings.Warnf(v.inFile.At, "Secret not copied", "%s is computed or kept in another file, so the HCL has no value for it. Pass it with --var or --var-file.", v.name)
	}
	block := hclBlock("variable "+quoteText(v.name), lines)
	if !v.used {
		return "# Not used in this file.\n" + block
	}
	return block
}

func (w blockWriter) unsetVariables() []string {
	return list.Filter(w.json.Names, func(name string) bool { return w.converted[name].unset && w.converted[name].used })
}
