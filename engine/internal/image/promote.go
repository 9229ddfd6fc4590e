package image

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// awaitsPromotion reports whether the version is, or will be made, such that "latest" passes over it until it is tested.
func (c *capture) awaitsPromotion() bool {
	if c.image == nil {
		return len(c.target.PromoteAfter) > 0
	}
	return c.image.Exclusion == azure.Untested
}

// awaitsTests reports whether the version has yet to pass the config's tests as they are now written.
func (c *capture) awaitsTests() bool {
	if c.image == nil {
		return c.tests != ""
	}
	return c.awaitsPromotion() || c.tests != "" && c.image.Tests != c.tests && c.image.Exclusion != azure.RolledBack
}

func (c *capture) label() string { return strings.TrimSpace(c.target.Name + " " + c.image.Version) }

// passed reports whether a step has run on all its hosts, with an outcome that will do on each.
func (p *Plan) passed(report steps.Report, step string, willDo func(steps.Result) bool) bool {
	results := list.Filter(report.Results, func(r steps.Result) bool { return r.Step == step })
	whole := !slices.Contains(p.held, step) && !slices.Contains(p.partial, step)
	return whole && len(results) > 0 && !slices.ContainsFunc(results, func(r steps.Result) bool { return !willDo(r) })
}

// lacksTester reports whether a machine of an image's tests is not there, or has booted another version.
func (p *Plan) lacksTester(c *capture) bool {
	return slices.ContainsFunc(slices.Concat(p.absent, p.outdated), func(name string) bool { return slices.Contains(c.trial.Testers, name) })
}

// unmet names the steps of promote_after that have not passed. No failure is tolerated, nor a check that could not judge.
func (p *Plan) unmet(c *capture, report steps.Report) []string {
	return list.Filter(c.target.PromoteAfter, func(step string) bool {
		return p.lacksTester(c) || !p.passed(report, step, func(r steps.Result) bool { return r.Outcome.Done() && r.Outcome != steps.Unchecked })
	})
}

// tested reports whether all of an image's tests have passed, as far as a build requires.
func (p *Plan) tested(c *capture, report steps.Report) bool {
	willDo := func(r steps.Result) bool { return r.Outcome.Done() || r.Tolerated || r.Host == "" }
	return !p.lacksTester(c) && !slices.ContainsFunc(c.trial.Tests, func(place int) bool { return !p.passed(report, p.config.Steps[place].Name, willDo) })
}

// Promote lets "latest" find the versions that have passed their tests in a pass over the steps, and records that they have.
func (m Maker) Promote(ctx context.Context, report steps.Report) error {
	for _, c := range m.Plan.inOrder() {
		if c.image == nil || !c.awaitsTests() || len(m.Plan.unmet(c, report)) > 0 {
			continue
		}
		image := *c.image
		if m.Plan.tested(c, report) {
			image.Tests = c.tests
		} else if !c.awaitsPromotion() {
			continue
		}
		err := deadline.Cloud(ctx, m.Timeout, func(ctx context.Context) (err error) {
			image, err = m.Store.Promote(ctx, c.target, image, m.Events.Progress)
			return err
		})
		if err != nil {
			return fmt.Errorf("promoting image %s: %w", c.label(), err)
		}
		if c.awaitsPromotion() {
			m.Events.Inform("Promoted image "+c.label(), "")
			m.Events.Emit(event.ImageEvent{Image: event.NewImage(image), Earlier: !c.isNew})
		}
		c.image = &image
	}
	return nil
}

// Unfinished says what the build has left untested or unmade, with what to do about it.
func (m Maker) Unfinished(report steps.Report) (left []azure.RefusedError) {
	const again = "A whole build tests it, on new machines."
	failed := report.StepFailed || report.Faulted
	tolerated := slices.ContainsFunc(report.Results, func(r steps.Result) bool { return r.Tolerated })
	for _, c := range m.Plan.inOrder() {
		switch unmet := strings.Join(m.Plan.unmet(c, report), ", "); {
		case c.image == nil && tolerated && !failed && !slices.Contains(m.Plan.absent, c.target.VM):
			left = append(left, azure.RefusedError{Reason: "image " + c.target.Name + " is not made, although the build tolerates the failure of a step", Remedy: "All the steps of its VM must pass."})
		case c.image == nil || !c.awaitsTests():
		case c.awaitsPromotion() && unmet != "":
			left = append(left, azure.RefusedError{Reason: "image " + c.label() + " is not promoted, since it has not passed " + unmet, Remedy: "No config that asks for the latest version boots it. " + again})
		default:
			left = append(left, azure.RefusedError{Reason: "image " + c.label() + " is in use, and has not passed all its tests as they are now written", Remedy: again})
		}
	}
	if unmade := slices.Concat(m.Plan.absent, m.Plan.outdated); left == nil && len(unmade) > 0 && !failed {
		left = append(left, azure.RefusedError{Reason: "these machines are yet to be made: " + strings.Join(unmade, ", "), Remedy: "That takes a whole build."})
	}
	return left
}
