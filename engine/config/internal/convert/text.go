package convert

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"azrig/engine/config/internal/azhpc"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

// A marked text is a JSON string in which each variable and macro is replaced
// by a mark: the number of a term, between NUL characters. Marks hold no dots,
// so a macro can be split around them.
var (
	termMark = pattern.New("\x00(\\d+)\x00")
	// ambiguousSigil is a $ or % that would run into HCL's $${ or %%{.
	ambiguousSigil = pattern.New(`[$%]+[$%]\{|\$+$`)
)

// term is an HCL expression inside a string.
type term struct {
	code string
	// text and kind are those of its present value.
	text string
	kind tree.Kind
	// expands says that bash reads it.
	expands bool
	// included is the marked text of a file that is written out.
	included string
}

// termList holds the terms that marks stand for, and writes marked texts.
type termList struct{ terms []term }

func (l *termList) mark(t term) string {
	l.terms = append(l.terms, t)
	return fmt.Sprintf("\x00%d\x00", len(l.terms)-1)
}

// unmark rewrites the text between the marks, and the terms that they stand for.
func (l *termList) unmark(marked string, text func(string) string, inner func(term) string) string {
	var out strings.Builder
	for i, part := range strings.Split(marked, "\x00") {
		if n, _ := strconv.Atoi(part); i%2 == 1 {
			out.WriteString(inner(l.terms[n]))
		} else {
			out.WriteString(text(part))
		}
	}
	return out.String()
}

// present returns a marked text with the values that its terms have now.
func (l *termList) present(marked string) string {
	return l.unmark(marked, unchanged, func(t term) string { return t.text })
}

// only returns the term that is all of a marked text.
func (l *termList) only(marked string) (term, bool) {
	if found := termMark.FindStringSubmatch(marked); found != nil && found[0] == marked {
		n, _ := strconv.Atoi(found[1])
		return l.terms[n], true
	}
	return term{}, false
}

// marked follows evaluateText in package azhpc.
func (c *converter) marked(text string, at source.Span, use usage) string {
	marked := c.interpolateMarks(text, at, use)
	if t, single := c.marks.only(marked); single && t.kind == tree.Number && use == asFreeForm {
		return c.marks.mark(term{code: "tostring(" + t.code + ")", text: t.text, kind: tree.Text})
	}
	present := c.marks.present(marked)
	if !azhpc.LooksLikeFile(present) {
		if macro, found := c.macroMark(marked, at, use); found {
			return macro
		}
	}
	switch {
	case c.json.IsReference(present):
		return c.variableMark(marked, at, use)
	case strings.HasPrefix(text, "@@"):
		return marked[1:]
	case strings.HasPrefix(text, "@"):
		return c.includeMark(marked, at)
	}
	return marked
}

// interpolateMarks puts a mark in place of each {{ }}.
func (c *converter) interpolateMarks(text string, at source.Span, use usage) string {
	if strings.Contains(text, "\x00") {
		c.findings.Errorf(at, "Cannot convert", "This text has a NUL character. Remove it.")
		return ""
	}
	parts, _ := azhpc.Interpolate(text, unchanged, func(braced []string) ([]string, bool) {
		return []string{c.replaceBraces(strings.Join(braced, ""), at, use)}, true
	})
	return strings.Join(parts, "")
}

func unchanged(text string) string { return text }

func (c *converter) replaceBraces(braced string, at source.Span, use usage) string {
	inner := strings.TrimSpace(braced[2 : len(braced)-2])
	if macro, found := c.macroMark(inner, at, use); found {
		return macro
	}
	if rest, found := strings.CutPrefix(c.marks.present(inner), "variables."); !found || rest == "" {
		return braced
	}
	marked := c.variableMark(inner, at, use)
	if t, single := c.marks.only(marked); single && t.kind == tree.Bool {
		return c.marks.mark(capitalised(t))
	}
	return marked
}

// capitalised is a boolean as azhpc writes it in text.
func capitalised(t term) term {
	return term{code: "title(" + t.code + ")", text: strings.ToUpper(t.text[:1]) + t.text[1:], kind: tree.Text}
}

func (c *converter) macroMark(marked string, at source.Span, use usage) (string, bool) {
	marked = azhpc.MacroText([]piece.Piece{{Text: marked}}, nil)
	// A space comes from a value such as "my vault", which is still to be replaced.
	present := func(marked string) string {
		return c.marks.unmark(marked, unchanged, func(t term) string { return strings.ReplaceAll(t.text, " ", "") })
	}
	form, args, found := azhpc.SplitMacro(present(marked))
	if !found {
		return "", false
	}
	if _, markedArgs, _ := azhpc.SplitMacro(marked); slices.EqualFunc(markedArgs, args, func(a, b string) bool { return present(a) == b }) {
		args = markedArgs
	} else {
		c.reportFixed(at)
	}
	attribute := map[resources.LookupKind]string{resources.PrivateIP: "private_ip", resources.PublicName: "fqdn"}[form.Kind]
	if attribute != "" && use != asSetting && c.canReferTo(args[0]) {
		return c.marks.mark(term{code: "vm." + args[0] + "." + attribute, text: "inner", kind: tree.Text}), true
	}
	for i, arg := range args {
		args[i] = c.marks.quote(arg)
	}
	return c.marks.mark(term{code: form.Function + "(" + strings.Join(args, ", ") + ")", text: "inner", kind: tree.Text}), true
}

// reportFixed is for a variable that chooses a macro, a variable or a file.
func (c *converter) reportFixed(at source.Span) {
	c.findings.Warnf(at, "Variable is fixed", "HCL cannot take this apart as JSON does, so it has the variable's present value written in. Check the result.")
}

// includeMark reads a file with file(), unless JSON would change its text.
func (c *converter) includeMark(marked string, at source.Span) string {
	path := source.Resolve(c.Dir, c.marks.present(marked)[1:])
	src, err := source.Read(path, path)
	if err != nil && !standInValue.MatchString(path) {
		return marked
	}
	name := marked[1:]
	if c.Dir != c.targetDir && path != c.marks.present(name) {
		name = c.fromTarget(c.Dir) + "/" + name
	}
	code := "file(" + c.marks.quote(name) + ")"
	if err == nil {
		raw, _ := os.ReadFile(path) // If it has gone, the text is written out.
		if inner := c.interpolateMarks(src.Text, at, asSetting); inner != string(raw) {
			if c.marks.present(marked) != marked {
				c.reportFixed(at)
			}
			return c.marks.mark(term{code: c.marks.quote(inner), text: "file", kind: tree.Text, included: inner})
		}
	}
	return c.marks.mark(term{code: code, text: "file", kind: tree.Text})
}

// textCode returns the expression for a whole string.
func (l *termList) textCode(marked string, use usage) string {
	if use != asArgument {
		return l.quote(marked)
	}
	if t, single := l.only(marked); single && t.kind == tree.Bool {
		return capitalised(t).code
	}
	expands := false
	literal := l.unmark(marked, unchanged, func(t term) string {
		expands = expands || t.expands
		return ""
	})
	if strings.ContainsAny(literal, "$`") || expands && !piece.InertText.MatchString(literal) {
		return "expand(" + l.quote(marked) + ")"
	}
	return l.quote(marked)
}

func interpolation(t term) string { return "${" + t.code + "}" }

func (l *termList) quote(marked string) string {
	if t, single := l.only(marked); single {
		return t.code
	}
	parts := strings.Split(marked, "\x00")
	last := parts[len(parts)-1]
	return `"` + l.unmark(strings.TrimSuffix(marked, last), func(text string) string { return escapeText(text, true) }, interpolation) + escapeText(last, false) + `"`
}

// heredoc is quote for text that is better read line by line.
func (l *termList) heredoc(marked string) string {
	if t, single := l.only(marked); single && t.included != "" {
		marked = t.included
	}
	plain := strings.Count(marked, "\n") > 1 && strings.HasSuffix(marked, "\n") && !strings.Contains(marked, "EOT")
	text := l.unmark(marked, func(text string) string {
		plain = plain && !ambiguousSigil.MatchString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
		return escapeSigils(text)
	}, interpolation)
	if !plain {
		return l.quote(marked)
	}
	return "<<EOT\n" + text + "EOT"
}

func quoteText(text string) string { return `"` + escapeText(text, false) + `"` }

func escapeSigils(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "${", "$${"), "%{", "%%{")
}

// escapeText returns text for the inside of quotes. beforeTerm says that ${ follows it.
func escapeText(text string, beforeTerm bool) string {
	var out strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			out.WriteString(`\` + `"\nrt`[i:i+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\U%08X`, r)
		}
	}
	return escapeSigils(ambiguousSigil.ReplaceAllStringFunc(out.String(), func(sigils string) string {
		if !beforeTerm && !strings.HasSuffix(sigils, "{") {
			return sigils
		}
		return strings.NewReplacer("$", `\u0024`, "%", `\u0025`).Replace(sigils)
	}))
}
