package ui

import (
	"fmt"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/internal/list"
	"azrig/steps"
)

// maxFailureKinds is how many different failures of one step are shown in full.
const maxFailureKinds = 5

// explainStep prints what needs attention in one step, and returns the hosts on
// which the next build repeats it.
func (p *Progress) explainStep(step engine.StepCount, attention []engine.StepEvent) (repeat []string) {
	label := stepLabel(step.Index, step.Step)
	if step.Hosts == 0 {
		fmt.Fprintf(p.console.Err, "%s was skipped: %s\n", label, step.Reason)
	}
	var failed []engine.StepEvent
	hosts := map[steps.Outcome][]string{}
	var standIns []string
	for _, e := range attention {
		if e.Step != step.Step {
			continue
		}
		hosts[e.Outcome] = append(hosts[e.Outcome], e.Host)
		if hasFailed(e) {
			failed = append(failed, e)
			repeat = append(repeat, e.Host)
		}
		standIns = append(standIns, e.StandIns...)
	}
	if on := hosts[steps.NotRehearsed]; on != nil {
		fmt.Fprintf(p.console.Err, "%s was not rehearsed on %s: it used stand-ins for %s\n", label, HostList(on), strings.Join(list.Distinct(standIns), ", "))
	}
	if on := hosts[steps.Unchecked]; on != nil {
		fmt.Fprintf(p.console.Err, "%s left %s unchecked; see why with: %s\n", label, HostList(on), p.console.Command("logs", step.Step))
	}
	if on := hosts[steps.Running]; on != nil {
		fmt.Fprintf(p.console.Err, "%s is still running on %s\n", label, HostList(on))
	}
	if failed != nil {
		p.explainFailures(step, failed)
	}
	return repeat
}

func hasFailed(e engine.StepEvent) bool { return !e.Outcome.Done() && e.Outcome != steps.Running }

func (p *Progress) explainFailures(step engine.StepCount, failed []engine.StepEvent) {
	out := p.console.Err
	verb := out.Paint("failed")
	if step.Outcomes[steps.Lost] == len(failed) {
		verb = "was " + out.Paint("lost")
	}
	var tolerated string
	if failed[0].Tolerated {
		tolerated = ", which is tolerated"
	}
	fmt.Fprintf(out, "\n%s %s on %d of %s%s\n", stepLabel(step.Index, step.Step), verb, len(failed), Count(step.Hosts, "host"), tolerated)
	kinds := list.Group(failed, failureKind)
	for _, alike := range kinds[:min(len(kinds), maxFailureKinds)] {
		hosts := list.Map(alike, func(e engine.StepEvent) string { return e.Host })
		first := alike[0]
		fmt.Fprintf(out, "  %s: %s\n%s", HostList(hosts), ending(first), Indent(strings.Join(first.Tail, "\n"), "    | "))
		if first.Log != "" {
			fmt.Fprintf(out, "  log: %s\n", ShortPath(first.Log))
		}
	}
	if len(kinds) > maxFailureKinds {
		fmt.Fprintf(out, "  For the rest: %s\n", p.console.Command("logs", step.Step, "--failed"))
	}
}

// failureKind is the same for failures that differ only in time and in the host's name.
func failureKind(e engine.StepEvent) string {
	e.Seconds = 0
	return strings.ReplaceAll(ending(e)+"\n"+strings.Join(e.Tail, "\n"), e.Host, "")
}

// explainHosts prints the hosts that could not be reached, and those that were removed.
func (p *Progress) explainHosts(s engine.SummaryEvent) {
	out := p.console.Err
	var unreachable groups[string]
	for _, e := range s.Unreachable {
		unreachable.add(e.Message, e.Host)
	}
	for message, hosts := range unreachable.all {
		fmt.Fprintf(out, "\n%s: %s\n%s", HostList(hosts), out.Paint("unreachable"), Indent(message, "  "))
	}
	removed := map[string][]string{}
	for _, e := range s.Removed {
		removed[e.State] = append(removed[e.State], e.Host)
	}
	for _, state := range []string{"replaced", "dropped"} {
		if removed[state] != nil {
			fmt.Fprintf(out, "Unhealthy, and %s: %s\n", state, HostList(removed[state]))
		}
	}
}

func repeatNote(s engine.SummaryEvent, hosts []string) string {
	if len(hosts) == 0 || len(s.Unreachable) > 0 {
		return ""
	}
	which := "this step"
	failed := func(c engine.StepCount) bool { return c.Outcomes[steps.Failed]+c.Outcomes[steps.Lost] > 0 }
	switch {
	case !slices.ContainsFunc(s.Attention, func(e engine.StepEvent) bool { return hasFailed(e) && !e.Unfetched }):
		which = "the download, and not the script,"
	case slices.ContainsFunc(s.Attention, func(e engine.StepEvent) bool { return e.Unfetched }):
		which = "what failed"
	case len(list.Filter(s.Steps, failed)) > 1:
		which = "these steps"
	}
	return fmt.Sprintf("      (repeats %s on %s only)", which, HostList(list.SortedSet(hosts)))
}
