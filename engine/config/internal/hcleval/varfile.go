package hcleval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

// ReadVarFiles returns the values that the variable files give. If the config
// has secrets, diagnostics show none of those files' text: a misspelt name
// would otherwise give its value away.
func ReadVarFiles(file *tree.File, declared []string, secret bool) map[string]*tree.Value {
	values := map[string]*tree.Value{}
	var others []source.Field
	for _, name := range file.Options.VarFiles {
		path := source.Resolve(file.Options.WorkDir, name)
		file.Config.Sources.VarFiles = append(file.Config.Sources.VarFiles, path)
		src, err := source.Read(name, path)
		if err != nil {
			file.Log.Errorf(source.New(name, "").Whole(), "Cannot read a variable file", "%s: %v. Check the path given to --var-file.", name, err)
			continue
		}
		if secret {
			src.Span(0, len(src.Text)).Hide()
		}
		for _, m := range parseVarFile(file, src, secret) {
			if slices.Contains(declared, m.Key.Text) {
				values[m.Key.Text] = m.Value
			} else {
				m.Value.At.Hide() // it may be another config's secret
				others = append(others, m.Key)
			}
		}
	}
	unset := slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return values[name] != nil })
	file.TakeEnvironment(unset)
	for _, name := range others {
		reportUndeclared(file.Log, name, unset)
	}
	return values
}

// reportUndeclared only warns, since a file may serve several configs. A near
// miss of a variable that no file sets is an error, as its default would be used.
func reportUndeclared(log *source.Report, name source.Field, unset []string) {
	if near := source.Nearest(name.Text, unset); near != "" {
		log.Errorf(name.At, "Unknown variable", "This file sets %q, which the config does not declare. Did you mean %q? If not, set that in a file too.", name.Text, near)
	} else {
		log.Warnf(name.At, "Unused variable", "This file sets %q, which this config does not declare, so it has no effect here.", name.Text)
	}
}

func parseVarFile(file *tree.File, src *source.File, secret bool) []tree.Member {
	if tree.FormatOf(src) == config.JSON {
		if root := tree.ParseJSON(src, file.Log); root != nil {
			return root.Members
		}
		return nil
	}
	body := Parse(src, file.Log)
	if body == nil {
		return nil
	}
	beside := *file
	beside.Source = src
	f := newModule(&beside)
	members := f.constantScope(secret).body(body).Members
	for _, m := range members {
		m.Value.Force()
	}
	return members
}

// SetDefaults gives a file's variables the values as their defaults, and records
// them as they were. It returns the new text, or nil if nothing changes.
func SetDefaults(src *source.File, log *source.Report, values map[string]string, declared *tree.Declarations) []byte {
	body := Parse(src, log)
	if body == nil {
		return nil
	}
	f := newModule(tree.NewFile(src, config.Options{Vars: values, SkipScripts: true}))
	f.Log = log
	var replacements []source.Replacement
	for _, raw := range body.Blocks {
		if raw.Type != "variable" || len(raw.Labels) != 1 {
			continue
		}
		hideSensitiveDefault(src, raw)
		b := f.Labelled(raw)
		old := raw.Body.Attributes["default"]
		declared.Add(b.Label.Text, old == nil || tree.Placeholder.MatchString(strings.Trim(src.Of(old.Expr.Range()).Text(), `"`)))
		if _, given := values[b.Label.Text]; !given {
			continue
		}
		r := f.newVariableReader(b)
		if v, ok := r.variable(nil); ok {
			replacements = append(replacements, r.withDefault(string(hclwrite.TokensForValue(v).Bytes())))
		}
	}
	if text := src.Replace(replacements); text != nil {
		return hclwrite.Format(text)
	}
	return nil
}

func (r *variableReader) withDefault(text string) source.Replacement {
	if old := r.block.Body.Attributes["default"]; old != nil && (!strings.Contains(text, "\n") || r.block.OpenBraceRange.Start.Line != old.SrcRange.Start.Line) {
		return source.Replacement{At: r.scope.at(old.Expr), Text: text}
	}
	inside := r.scope.file.Source.Span(r.block.OpenBraceRange.End.Byte, r.block.CloseBraceRange.Start.Byte)
	lines := []string{strings.TrimSpace(inside.Text()), "default = " + text}
	if lines[0] == "" || r.block.Body.Attributes["default"] != nil {
		lines = slices.Delete(lines, 0, 1)
	}
	return source.Replacement{At: inside, Text: "\n" + strings.Join(lines, "\n") + "\n"}
}
