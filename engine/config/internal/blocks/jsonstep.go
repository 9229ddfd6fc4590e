package blocks

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
	"azrig/resources"
)

var unsafeInName = pattern.New(`^[.+-]|[^\w.+-]`)

func (r *jsonReader) readInstall(items []*tree.Value) {
	taken := map[string]int{}
	for i, item := range items {
		o := r.Open(item, fmt.Sprintf("Step %d", i+1), item.At)
		s := r.steps.add(o, readStepType(o))
		r.readInstallStep(s)
		s.Name = JSONStepName(s.Step, taken)
		o.Finish()
	}
}

func readStepType(o *tree.Object) config.StepKind {
	types := []string{"jumpbox_script", "local_script"}
	kind := o.Text("type")
	if kind.Text != "" && !slices.Contains(types, kind.Text) {
		o.Log.Errorf(kind.At, "Unknown step type", "There is no type %q. %s", kind.Text, source.Suggest(kind.Text, types, ""))
	}
	if source.Nearest(kind.Text, types) == "local_script" {
		return config.LocalScript
	}
	return config.NodeScript
}

func (r *jsonReader) readInstallStep(s *StepDraft) {
	o := s.Object
	script := o.RequiredText("script")
	s.At = script.At
	if s.Kind == config.LocalScript {
		o.Ignore([]string{"tag", "sudo", "reboot", "copy"}, "A local_script runs on this machine, and does not use %s. Remove it.")
	} else {
		s.readNodeKeys()
	}
	if kind, found := r.finder.builtIn(script); found {
		r.readBuiltInStep(s, script, kind)
	} else {
		r.finder.attachScript(s, script)
		r.finder.attachDeps(s)
	}
	r.readJSONArgs(s)
}

func (r *jsonReader) readBuiltInStep(s *StepDraft, script source.Field, kind config.StepKind) {
	o := s.Object
	switch local := s.Kind == config.LocalScript; {
	case kind == config.Capture && !local:
		r.Log.Errorf(script.At, "Wrong step type", `%s does not run on hosts. Add "type": "local_script".`, script.Text)
	case kind != config.Capture && local:
		r.Log.Errorf(script.At, "Wrong step type", `%s runs on hosts. Remove "type", and give the step a tag.`, script.Text)
	case !local:
		o.Refuse([]string{"reboot", "copy"}, "Not supported", "The built-in "+script.Text+" does not take %s. Move it to a step of its own.")
	}
	s.Kind = kind
	s.Script = script.Text
	s.Origin = config.BuiltInOrigin
	unused := []string{"deps", "args"}
	if kind == config.Capture {
		unused = unused[:1]
		r.readCaptureArgs(s)
	}
	o.Ignore(unused, "The built-in "+script.Text+" does not use %s. Remove it, or put a script of that name in scripts/.")
}

// JSONStepName names a step by what it does and where, so that inserting
// another does not change it. taken counts the uses of each name.
func JSONStepName(s config.Step, taken map[string]int) string {
	base := strings.TrimSuffix(path.Base(s.Script), path.Ext(s.Script))
	if base == "" {
		base = "step"
	}
	if s.Tag != "" {
		base += "_" + s.Tag
	}
	base = unsafeInName.ReplaceAllString(base, "_")
	base = base[:min(len(base), 90)]
	name := base
	for taken[strings.ToLower(name)] > 0 {
		taken[strings.ToLower(base)]++
		name = fmt.Sprintf("%s_%d", base, taken[strings.ToLower(base)])
	}
	taken[strings.ToLower(name)] = 1
	return name
}

func (r *jsonReader) readJSONArgs(s *StepDraft) {
	var written piece.Inputs
	for _, item := range s.Object.List("args") {
		if !item.Force().IsScalar() {
			item.Mismatch(r.Log, "Each argument", "a string, number or boolean")
			continue
		}
		pieces := tree.ArgumentPieces(item)
		kind, host, _ := strings.Cut(item.Text, ".")
		if lookup := (resources.Lookup{Kind: resources.LookupKind(kind), Name: host}); r.hosts.ownVM(lookup) != nil {
			pieces = []piece.Piece{piece.Macro(item.Text, lookup)} // It may have looked like a file.
		}
		r.hosts.checkArgument(pieces, item.At)
		written.Args = append(written.Args, pieces)
	}
	s.addInputs(r.resolver, written.Args, func(config.Facts) (piece.Inputs, error) { return written, nil })
}
