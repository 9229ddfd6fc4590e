package blocks

import (
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

// leastInterval is the shortest time between a host's own checks.
const leastInterval = 10 * time.Second

func (r *hclReader) readCheckBlock(o *tree.Object, b *hcleval.Block) {
	s := r.addStep(o, b.Label, config.HealthCheck)
	s.readCheck(healthScript)
	s.readCompanions()
}

// readCompanions reads the keys of a check block that each add a step to it.
func (s *StepDraft) readCompanions() {
	s.fabric = s.Object.Flag("fabric", false)
	s.every = readDuration(s.Object, "every", 0, leastInterval)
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
		if slices.ContainsFunc(other.after, func(name source.Field) bool { return name.Text == check.Name }) {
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
		if m := l.hosts.machine(rule.Owner); m != nil {
			size = m.Size
		} else if p := l.hosts.partitionNamed(rule.Owner); p != nil {
			size = p.Size
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// partitionNamed returns nil if there is none by that name.
func (h *hostSet) partitionNamed(name string) *partitionDraft {
	if i := slices.IndexFunc(h.partitions, func(p *partitionDraft) bool { return p.Name == name }); i >= 0 {
		return h.partitions[i]
	}
	return nil
}
