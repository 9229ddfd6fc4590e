package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/internal/plain"
	"azrig/steps"
)

// summarise ends a build's output: what went wrong on standard error, and what
// was made on standard output.
func (p *Progress) summarise(cfg *config.Config, s engine.SummaryEvent, again string) {
	p.Flush()
	var repeat []string
	for _, step := range s.Steps {
		repeat = append(repeat, p.explainStep(step, s.Attention)...)
	}
	p.explainHosts(s)
	for _, m := range cfg.Cluster.Machines {
		if m.Temporary && slices.ContainsFunc(m.HostNames(), func(name string) bool { return slices.Contains(repeat, name) }) {
			repeat = nil // it is made again, and takes all its steps
		}
	}
	switch s.Result {
	case "failed":
		fmt.Fprintf(p.console.Err, "Fix it, then run: %s%s\n", again, repeatNote(s, repeat))
	case "interrupted":
		fmt.Fprintf(p.console.Err, "\nInterrupted. To carry on: %s\n", again)
	default:
		fmt.Fprintf(p.console.Out, "Built %s in %s: %s.\n", cfg.Cluster.Name, duration(s.Seconds), workDone(s.Steps))
	}
	if s.Result != "succeeded" && slices.ContainsFunc(s.Attention, func(e engine.StepEvent) bool { return e.Outcome == steps.Running }) {
		fmt.Fprintf(p.console.Err, "To end the steps that are still running: %s\n", p.console.Command("cancel"))
	}
	p.Images(cfg)
	for _, output := range s.Outputs {
		fmt.Fprintf(p.console.Out, "%s = %s\n", output.Name, plain.Text(output.Value))
	}
	p.explainTime(s)
	if s.Connect != "" && s.Result != "interrupted" {
		fmt.Fprintf(p.outFor(s), "To connect: %s\n", p.console.Command("connect", s.Connect))
	}
	p.explainBill(s)
}

// outFor keeps standard output for the results of a build that has them.
func (p *Progress) outFor(s engine.SummaryEvent) io.Writer {
	if s.Result == "succeeded" {
		return p.console.Out
	}
	return p.console.Err
}

// explainTime names the phases and the steps that took longest.
func (p *Progress) explainTime(s engine.SummaryEvent) {
	const mostSteps = 3
	text := fmt.Sprintf("Time: %s checking, %s deploying, %s in steps", duration(s.Phases.Preflight), duration(s.Phases.Deploy), duration(s.Phases.Steps))
	longest := slices.SortedStableFunc(slices.Values(s.Steps), func(a, b engine.StepCount) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, step := range longest[:min(len(longest), mostSteps)] {
		if step.Seconds >= 1 {
			text += fmt.Sprintf("\n  %s took %s on %s", stepLabel(step.Index, step.Step), duration(step.Seconds), plain.Text(step.Slowest))
		}
	}
	fmt.Fprintln(p.outFor(s), text)
}

// workDone counts a step as run if it ran on any host.
func workDone(all []engine.StepCount) string {
	var ran, before, skipped int
	for _, step := range all {
		switch left := step.Outcomes[steps.Skipped]; {
		case step.Hosts > step.Earlier+left:
			ran++
		case left > 0 || step.Hosts == 0:
			skipped++
		default:
			before++
		}
	}
	text := Count(ran, "step") + " ran"
	if before > 0 {
		text += fmt.Sprintf(", %d had passed before", before)
	}
	if skipped > 0 {
		text += fmt.Sprintf(", %d skipped", skipped)
	}
	return text
}

// Images prints the images that were captured, and how a config uses them.
func (p *Progress) Images(cfg *config.Config) {
	for _, image := range p.images {
		verb := "Captured image"
		if image.Earlier {
			verb = "Already captured: image"
		}
		usage := fmt.Sprintf("image = image(%q, %q)", image.Group, image.Name)
		switch {
		case !image.Promoted:
			usage = "only by its id, since it is " + promotion(image.Image)
		case image.Subscription != "":
			usage = fmt.Sprintf("image = %q", strings.TrimSuffix(image.ID, "/versions/"+image.Version))
		case cfg.Format == config.JSON:
			usage = fmt.Sprintf(`"image": "image.%s.%s"`, image.Group, image.Name)
		}
		fmt.Fprintf(p.console.Out, "%s %s (Hyper-V generation %s)\n  id:  %s\n  use: %s\n",
			verb, strings.TrimSpace(image.Name+" "+image.Version), image.HyperVGeneration, image.ID, usage)
	}
}

func (p *Progress) explainBill(s engine.SummaryEvent) {
	if len(s.Billed) == 0 && len(s.Resources) == 0 {
		return
	}
	out := p.outFor(s)
	if s.Result != "succeeded" {
		fmt.Fprintf(out, "These still exist: %s\n", resourceList(s.Resources))
	}
	if len(s.Billed) > 0 && p.console.Rehearsal {
		fmt.Fprintf(out, "Running, as a rehearsal: %s\n", machineList(s.Billed))
	} else if len(s.Billed) > 0 {
		fmt.Fprintf(out, "Running and billed: %s\nPrice per hour: %s\n", machineList(s.Billed), hourlyPrice(s.Billed))
	}
	fmt.Fprintf(out, "To remove the cluster: %s\n", p.console.Command("destroy"))
}

func resourceList(resources []engine.Resource) string {
	const most = 40
	names := distinctNames(resources[:min(len(resources), most)])
	if len(resources) > most {
		names = append(names, fmt.Sprintf("and %d more", len(resources)-most))
	}
	return strings.Join(names, ", ")
}

func machineList(all []engine.Billed) string {
	machines := list.Map(all, func(b engine.Billed) string { return fmt.Sprintf("%d x %s", b.Count, b.Size) })
	return strings.Join(machines, ", ")
}

// hourlyPrice never passes off part of a sum as the whole.
func hourlyPrice(all []engine.Billed) string {
	var sum float64
	var currency string
	var unknown []engine.Billed
	for _, billed := range all {
		if billed.PricePerHour == nil {
			unknown = append(unknown, billed)
		} else {
			sum += *billed.PricePerHour * float64(billed.Count)
			currency = billed.Currency
		}
	}
	switch len(unknown) {
	case len(all):
		return "unknown"
	case 0:
		return fmt.Sprintf("%.2f %s at list price, without disks and traffic", sum, currency)
	}
	return fmt.Sprintf("%.2f %s, and an unknown price for %s", sum, currency, machineList(unknown))
}
