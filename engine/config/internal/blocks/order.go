package blocks

import (
	"slices"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
	"azrig/internal/list"
)

// order numbers the steps and writes the format's rules into After.
// Cycles are left to the step graph.
func (l *stepList) order() {
	l.expandChecks()
	l.resolveAfter()
	l.linkImages()
	if l.sequential {
		for i := 1; i < len(l.all); i++ {
			l.all[i].After = append(l.all[i].After, l.all[i-1].Name)
		}
	} else {
		for _, s := range l.captures() {
			l.placeCapture(s)
		}
		l.addBarriers()
	}
	l.tidyAfter()
}

func (l *stepList) resolveAfter() {
	var names []string
	exists := map[string]bool{}
	for _, s := range l.all {
		names = append(names, s.Name)
		exists[s.Name] = true
	}
	for _, s := range l.all {
		for _, other := range s.after {
			if exists[other.Text] {
				s.After = append(s.After, other.Text)
			} else {
				l.Log.Errorf(other.At, "Unknown step", "There is no step, mount, check or image %q. %s", other.Text, source.Suggest(other.Text, names, "Declare it."))
			}
		}
	}
}

// placeCapture makes a capture wait for all that runs on its VM, and moves it
// behind everything it waits for.
func (l *stepList) placeCapture(capture *StepDraft) {
	from := slices.Index(l.all, capture)
	to := 0
	for i, s := range l.all {
		touches := l.runsOn(s, capture.Target.VM)
		if touches || slices.Contains(capture.After, s.Name) {
			to = i
		}
		if touches {
			capture.After = append(capture.After, s.Name)
		}
	}
	if to > from {
		l.all = slices.Insert(slices.Delete(l.all, from, from+1), to, capture)
	}
}

// addBarriers orders everything around the local steps that have no `after`.
// Each barrier stands for all that came before it.
func (l *stepList) addBarriers() {
	var barrier, since []string
	for _, s := range l.all {
		s.After = append(s.After, barrier...)
		if s.Kind == config.LocalScript && !s.ordered {
			s.After = append(s.After, since...)
			barrier = []string{s.Name}
			since = nil
		} else {
			since = append(since, s.Name)
		}
	}
}

// tidyAfter puts each After in step order, without repeats.
func (l *stepList) tidyAfter() {
	position := map[string]int{}
	for i, s := range l.all {
		position[s.Name] = i
	}
	for _, s := range l.all {
		slices.SortFunc(s.After, func(a, b string) int { return position[a] - position[b] })
		s.After = slices.Compact(s.After)
	}
}

func (l *stepList) captures() []*StepDraft {
	return list.Filter(l.all, func(s *StepDraft) bool { return s.Kind == config.Capture })
}
