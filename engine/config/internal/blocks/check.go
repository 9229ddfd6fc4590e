package blocks

import (
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps/health"
)

const (
	// leastInterval is the shortest time between a host's own checks.
	leastInterval = 10 * time.Second
	defaultTries  = 3
	maxTries      = 10
)

func (r *hclReader) readCheckBlock(o *tree.Object, b *hcleval.Block) {
	s := r.addStep(o, b.Label, config.HealthCheck)
	s.readCheck(healthScript)
	s.fabric = o.Flag("fabric", false)
	s.every = readDuration(o, "every", 0, leastInterval)
}

// expandChecks puts a check's watch before it, so that the check is not outdated
// at once, and its fabric after it, so that only sound hosts are paired.
func (l *stepList) expandChecks() {
	for _, s := range slices.Clone(l.all) {
		if s.every > 0 {
			l.all = slices.Insert(l.all, slices.Index(l.all, s), l.watchOf(s))
		}
		if s.fabric {
			l.all = slices.Insert(l.all, slices.Index(l.all, s)+1, l.fabricOf(s))
		}
	}
}

func (l *stepList) companion(check *StepDraft, kind config.StepKind, suffix string) *StepDraft {
	s := &StepDraft{At: check.At, Object: check.Object, Step: config.Step{
		Kind: kind, Name: check.Name + suffix, Check: check.Name, Tag: check.Tag, Skip: check.Skip,
		Script: strings.TrimPrefix(suffix, "."), Origin: config.BuiltInOrigin, Sudo: true,
	}}
	for _, other := range l.all {
		if strings.EqualFold(other.Name, s.Name) {
			l.Log.Errorf(other.At, "Duplicate name", "Check %q has a step named %q too. Rename this one.", check.Name, s.Name)
		}
	}
	return s
}

func (l *stepList) watchOf(check *StepDraft) *StepDraft {
	s := l.companion(check, config.Watch, config.WatchSuffix)
	s.after = check.after
	s.Every = check.every
	s.Sizes = l.sizesOf(check.Tag)
	if check.Mend == "" {
		s.Tolerate = check.Tolerate
	}
	return s
}

func (l *stepList) fabricOf(check *StepDraft) *StepDraft {
	s := l.companion(check, config.FabricCheck, config.FabricSuffix)
	s.after = []source.Field{{Text: check.Name, At: check.At}}
	s.Tolerate = check.Tolerate
	s.WarnOnly = check.WarnOnly
	s.Mend = check.Mend
	s.Tries = check.Tries
	for _, other := range l.all {
		if hasText(other.after, check.Name) {
			other.after = append(slices.Clone(other.after), source.Field{Text: s.Name, At: other.At})
		}
	}
	sizes := l.sizesOf(check.Tag)
	if len(sizes) > 0 && check.Skip == "" && !slices.ContainsFunc(sizes, mayHaveInfiniBand) {
		l.Log.Errorf(check.Object.KeyAt("fabric"), "No InfiniBand", "The hosts with the tag %q are of the size %s, which has no InfiniBand to measure. Remove fabric.", check.Tag, strings.Join(sizes, " or "))
	}
	return s
}

func mayHaveInfiniBand(name string) bool {
	size, known := resources.LookupSize(name)
	return !known || size.IBPorts != 0
}

// sizesOf lists the sizes of the blocks that have a tag. An existing host's is empty.
func (l *stepList) sizesOf(tag string) (sizes []string) {
	for _, rule := range l.Config.TagRules[tag] {
		var size string
		if m := l.hosts.machineOrPartition(rule.Owner); m != nil {
			size = m.Size
		}
		sizes = append(sizes, size)
	}
	return list.SortedSet(sizes)
}

func (s *StepDraft) readCheck(script string) {
	o := s.Object
	s.Script = script
	s.Origin = config.BuiltInOrigin
	s.Sudo = true
	s.readTag()
	s.Timeout = readTimeout(o)
	s.Tolerate = readTolerance(o)
	s.Bandwidth = o.Flag("bandwidth", false)
	for _, name := range o.Texts("tolerate_warnings") {
		if !slices.Contains(health.Warnings(), name.Text) {
			o.Log.Errorf(name.At, "Unknown warning", "%q is not a warning, and only warnings can be tolerated. %s", name.Text, source.Suggest(name.Text, health.Warnings(), ""))
		}
		s.ToleratedWarnings = append(s.ToleratedWarnings, name.Text)
	}
	s.readOnFailure()
}

func (s *StepDraft) readOnFailure() {
	o := s.Object
	switch action := o.Text("on_failure"); action.Text {
	case "", "fail":
	case "warn":
		s.WarnOnly = true
	case "drop":
		s.Mend = config.Drop
		if o.Get("tolerate") == nil {
			s.Tolerate.Percent = 100
		}
	case "replace":
		s.Mend = config.Replace
		s.Tries = o.Integer("tries", defaultTries, 1, maxTries)
		return
	default:
		o.Log.Errorf(action.At, "Invalid action", "on_failure cannot be %q. %s", action.Text, source.Suggest(action.Text, []string{"fail", "warn", "drop", "replace"}, ""))
	}
	o.Refuse([]string{"tries"}, "Conflicting keys", `%s is for on_failure = "replace". Set that, or remove this.`)
}
