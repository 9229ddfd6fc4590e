package blocks

import (
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/resources"
)

const (
	// maxKeptVersions is Azure's limit for the versions of a subscription in one region.
	maxKeptVersions = 10000
	maxLifeDays     = 3650
)

// readLife reads the keys of an image block that say what becomes of its versions.
func (s *StepDraft) readLife() {
	o := s.Object
	s.Target.KeepVersions = o.Integer("keep_versions", 0, 1, maxKeptVersions)
	if life := o.Text("end_of_life"); life.Text != "" {
		number, inDays := strings.CutSuffix(strings.TrimSpace(life.Text), "d")
		s.Target.LifeDays, _ = strconv.Atoi(number)
		if !inDays || s.Target.LifeDays < 1 || s.Target.LifeDays > maxLifeDays {
			o.Log.Errorf(life.At, "Invalid end of life", `%q is not a number of days from 1 to %d. Write one such as "90d".`, life.Text, maxLifeDays)
		}
	}
	for _, step := range readReferences(o, "promote_after", "step", "check") {
		s.Target.PromoteAfter = append(s.Target.PromoteAfter, step.Text)
	}
}

// linkImages gives each machine that names an image block that image, and has
// the capture go before the steps that try it.
func (l *stepList) linkImages() {
	for _, p := range l.hosts.partitions {
		if p.Image.Builder != "" {
			l.Log.Errorf(p.Object.ValueAt("image"), "Not supported", `Slurm makes a partition's nodes after the build. Write image("group", "name"), which gives them the latest version.`)
		}
	}
	for _, m := range l.hosts.machines {
		if m.Image.Builder != "" {
			l.linkMachine(m)
		}
	}
	for _, capture := range l.captures() {
		l.linkPromotion(capture)
		for _, s := range l.all {
			if s != capture && l.runsOnlyOnImage(s, capture.Target.VM) {
				s.After = append(s.After, capture.Name)
			}
		}
	}
}

// linkMachine takes a machine whose Builder is still the name of the block.
func (l *stepList) linkMachine(m *MachineDraft) {
	at := m.Object.ValueAt("image")
	name := m.Image.Builder
	capture := l.named(name)
	m.Image = resources.Image{Name: name, Plan: m.Image.Plan}
	switch {
	case capture == nil || capture.Kind != config.Capture: // which is reported where it is read
	case capture.Skip != "":
		l.Log.Errorf(at, "Image is skipped", `The build makes no version of %q. Remove its skip, or write image(%q, %q) for the latest one.`, name, capture.Target.Group, capture.Target.Name)
	case capture.Target.VM == m.Name:
		l.Log.Errorf(at, "Image of itself", `%q is made from this VM. To build on its last version, write image(%q, %q).`, name, capture.Target.Group, capture.Target.Name)
	default:
		plan := m.Image.Plan
		m.Image = capture.Target.Image()
		m.Image.Plan = plan
		m.Image.Builder = capture.Target.VM
	}
}

// named returns nil if there is no such step.
func (l *stepList) named(name string) *StepDraft {
	s, _ := list.Find(l.all, func(s *StepDraft) bool { return s.Name == name })
	return s
}

// runsOnlyOnImage reports whether all of a step's hosts boot the image of a VM.
func (l *stepList) runsOnlyOnImage(s *StepDraft, builder string) bool {
	boots := func(m *MachineDraft) bool { return m != nil && builder != "" && m.Image.Builder == builder }
	if s.Kind == config.Capture {
		return boots(l.hosts.machine(s.Target.VM))
	}
	return l.hosts.allOwners(s.Tag, boots)
}

// linkPromotion counts the fabric of a check as part of it.
func (l *stepList) linkPromotion(capture *StepDraft) {
	target := capture.Target
	for _, name := range target.PromoteAfter {
		s := l.named(name)
		switch {
		case s == nil || s.Kind == config.Capture || s.Kind == config.Deprovision:
			l.Log.Errorf(capture.Object.ValueAt("promote_after"), "Unknown step", "There is no step or check %q. Declare it.", name)
			continue
		case !l.runsOn(s, target.VM):
			s.After = append(s.After, capture.Name)
		}
		if s.fabric {
			target.PromoteAfter = append(target.PromoteAfter, name+config.FabricSuffix)
		}
	}
}
