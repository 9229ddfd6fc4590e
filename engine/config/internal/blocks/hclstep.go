package blocks

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/scripts"
	"azrig/steps/download"
)

const maxRetries = 100

// addStep adds the step that a block becomes, with the keys that all such blocks take.
func (r *hclReader) addStep(o *tree.Object, label source.Field, does config.StepKind) *StepDraft {
	s := r.steps.add(o, does)
	naming.Step.Check(r.Log, label)
	s.Name = label.Text
	s.ordered = o.Get("after") != nil
	s.after = readReferences(o, "after", blockTypes(func(k kind) bool { return k.space == stepSpace })...)
	s.Skip = readSkip(o)
	return s
}

func (r *hclReader) readStepBlock(o *tree.Object, b *hcleval.Block) {
	s := r.addStep(o, b.Label, config.NodeScript)
	runsScript := r.readScriptStep(s)
	if runsScript {
		o.Allow("args", "env")
		r.readInputs(s, b)
	}
}

// readInputs gives a step the block's args and env.
func (r *hclReader) readInputs(s *StepDraft, b *hcleval.Block) {
	shown, evaluate := r.hcl.Inputs(b, r.hosts.checkArgument)
	s.addInputs(r.resolver, shown, evaluate)
}

// readSkip returns the reason for not running a step. A boolean gives none,
// but still decides.
func readSkip(o *tree.Object) string {
	if v := o.Get("skip"); v != nil {
		switch strings.ToLower(strings.TrimSpace(v.Text)) {
		case "false", "0":
			return ""
		case "true", "1":
			return "the config sets skip"
		}
	}
	return o.Text("skip").Text
}

// readReferences reads a list of references to blocks, or a single one.
func readReferences(o *tree.Object, key string, types ...string) (names []source.Field) {
	v := o.Get(key)
	if v == nil {
		return nil
	}
	for _, item := range withInstances(v.OneOrMany()) {
		if other := tree.Reference(o.Log, item, "Each item of "+key, types...); other.Text != "" || item.Kind == tree.Text {
			names = append(names, other)
		}
	}
	return names
}

// withInstances replaces each reference to a block that has for_each with its instances.
func withInstances(references []*tree.Value) (all []*tree.Value) {
	for _, v := range references {
		isGroup := v.Force().Kind == tree.Dict && !slices.ContainsFunc(v.Members, func(m tree.Member) bool { return m.Value.Kind != tree.Dict })
		if !isGroup {
			all = append(all, v)
			continue
		}
		for _, instance := range v.Members {
			all = append(all, instance.Value)
		}
	}
	return all
}

// readScriptStep reports whether the step runs a script, and so has inputs.
func (r *hclReader) readScriptStep(s *StepDraft) bool {
	o := s.Object
	script := o.Text("script")
	if kind, found := r.finder.builtIn(script); found {
		r.readBuiltInBlock(s, script, kind)
		return false
	}
	if o.Flag("local", false) {
		s.Kind = config.LocalScript
	}
	r.readScriptOrInline(s, script)
	r.finder.attachDeps(s)
	s.Timeout = readTimeout(o)
	s.Retries = o.Integer("retries", 0, 0, maxRetries)
	if s.Kind == config.LocalScript {
		o.Refuse([]string{"tag", "sudo", "reboot", "copy", "once", "every_boot", "tolerate", "max_parallel", "host_lists", "download"},
			"Conflicting keys", "%s is for steps on hosts, and this one is local. Remove one of the two.")
		return true
	}
	s.readNodeKeys()
	s.Tolerate = readTolerance(o)
	s.MaxParallel = readMaxParallel(o)
	s.readHostLists()
	s.readDownload()
	s.EveryBoot = o.Flag("every_boot", false)
	s.Once = o.Flag("once", s.Once)
	s.OnceByDefault = s.OnceByDefault && o.Get("once") == nil
	if s.EveryBoot && s.Reboot {
		r.Log.Errorf(o.KeyAt("every_boot"), "Conflicting keys", "With reboot, each run of this step would call for the next. Remove reboot or every_boot.")
	}
	if s.EveryBoot && s.Once {
		r.Log.Errorf(o.KeyAt("every_boot"), "Conflicting keys", "This step runs only once (the default for scripts that format disks), so it cannot run on every boot. Set once = false, or remove every_boot.")
	}
	return true
}

func (s *StepDraft) readHostLists() {
	o := s.Object
	if o.Get("host_lists") == nil {
		return
	}
	s.HostLists = new(o.Flag("host_lists", true))
	if _, builtIn := scripts.Lookup(s.Script); builtIn && scripts.UsesHostLists(s.Script) && !*s.HostLists {
		o.Log.Errorf(o.KeyAt("host_lists"), "Conflicting keys", "%s must know the cluster's other hosts. Remove host_lists.", s.Script)
	}
}

func (r *hclReader) readBuiltInBlock(s *StepDraft, script source.Field, kind config.StepKind) {
	o := s.Object
	if kind == config.Capture {
		r.Log.Errorf(script.At, "Built-in action", `%s is not a script. To deprovision and capture a VM, write: image "name" { from = vm.NAME }`, script.Text)
		o.Allow(o.Body.Keys()...)
		return
	}
	s.Kind = kind
	if kind == config.Deprovision {
		s.Script = script.Text
		s.Origin = config.BuiltInOrigin
		s.readTag()
	} else {
		s.readCheck(script.Text)
	}
	s.Sudo = o.Flag("sudo", true)
	o.Refuse([]string{"inline", "local", "reboot", "args", "env", "deps", "copy", "retries", "once", "every_boot", "max_parallel", "host_lists", "download"},
		"Conflicting keys", script.Text+" is a built-in action, which does not take %s. Remove it.")
}

func (r *hclReader) readScriptOrInline(s *StepDraft, script source.Field) {
	o := s.Object
	switch inline := o.Get("inline"); {
	case inline == nil:
		o.Need("script")
		r.finder.attachScript(s, script)
	case o.Get("script") != nil:
		r.Log.Errorf(o.KeyAt("inline"), "Conflicting keys", "A step has a script or inline text, not both. Remove one.")
	default:
		s.Script = s.Name + ".sh"
		s.Origin = inlineOrigin
		if !r.Options.SkipScripts {
			s.Files = []config.File{{Name: s.Script, Mode: executable, Content: inlineScript(o.Text("inline").Text)}}
		}
	}
}

// inlineScript gives text without a #! line one, so that it runs under bash
// and stops at its first failing command.
func inlineScript(text string) []byte {
	if !strings.HasPrefix(text, "#!") {
		text = "#!/usr/bin/env bash\nset -e\n" + text
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return []byte(text)
}

func readTimeout(o *tree.Object) time.Duration {
	f := o.Text("timeout")
	if f.Text == "" {
		return 0
	}
	timeout, err := time.ParseDuration(f.Text)
	if err != nil || timeout <= 0 {
		o.Log.Errorf(f.At, "Invalid timeout", `%q is not a length of time above zero. Write one with its unit, such as "90s", "20m" or "1h30m".`, f.Text)
	}
	return timeout
}

func readTolerance(o *tree.Object) config.Tolerance {
	f := o.Text("tolerate")
	tolerance, ok := parseHostCount(f.Text)
	if !ok && f.Text != "" {
		o.Log.Errorf(f.At, "Invalid tolerance", `%q is neither a number of hosts nor a percentage. Write one such as 2 or "5%%".`, f.Text)
	}
	return tolerance
}

func readMaxParallel(o *tree.Object) config.Tolerance {
	f := o.Text("max_parallel")
	limit, _ := parseHostCount(f.Text)
	if limit == (config.Tolerance{}) && f.Text != "" {
		o.Log.Errorf(f.At, "Invalid limit", `%q is neither a number of hosts above zero nor such a percentage. Write one such as 2 or "25%%".`, f.Text)
	}
	return limit
}

// parseHostCount reads a number of hosts, or a percentage of them.
func parseHostCount(text string) (config.Tolerance, bool) {
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && percent >= 0 && percent <= 100 {
			return config.Tolerance{Percent: percent}, true
		}
	} else if count, err := strconv.Atoi(text); err == nil && count >= 0 {
		return config.Tolerance{Count: count}, true
	}
	return config.Tolerance{}, false
}

func (s *StepDraft) readDownload() {
	o := s.Object
	// Many workstations take names that differ only in case for one.
	taken := map[string]string{}
	for _, source := range o.Texts("download") {
		name := strings.ToLower(download.Name(source.Text))
		switch {
		case name == "" || strings.ContainsFunc(source.Text, unicode.IsControl):
			o.Log.Errorf(source.At, "Invalid path", "%q does not end in a name that its copy could have. Write the path of a file or folder on the host.", source.Text)
		case strings.ContainsAny(source.Text, "*?$"):
			o.Log.Errorf(source.At, "Invalid path", "%q has a pattern or a variable, which download does not expand. Name the folder, or each file.", source.Text)
		case taken[name] != "":
			o.Log.Errorf(source.At, "Duplicate name", "%q and %q would be kept under one name. Have the script rename one, or name a folder above it.", taken[name], source.Text)
		}
		taken[name] = source.Text
		s.Download = append(s.Download, source.Text)
	}
}
