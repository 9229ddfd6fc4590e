package image

import (
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

// Check finds the mistakes in how a config tries its images. Its steps must have no cycle.
func Check(cfg *config.Config) config.Diagnostics {
	c := &configCheck{config: cfg, shapes: declared.Steps(cfg, declared.Tags(cfg))}
	var serving []string
	for _, capture := range declared.Captures(cfg) {
		trial := declared.TrialOf(cfg, capture.Target.VM)
		serving = slices.Concat(serving, trial.Helpers, trial.Testers)
		c.checkPromotion(capture)
		c.checkAddresses(capture)
	}
	for _, name := range declared.Temporary(cfg) {
		if !slices.Contains(serving, name) {
			c.add(name, "temporary", "Nothing needs this machine", "Only an image records that a temporary machine has done its work, and %q helps to build or test none. Remove temporary.", name)
		}
	}
	if m, stranded := declared.Stranded(cfg, cfg.JumpHost); stranded {
		c.add("", "jump_host", "Jump host is not always there", "%q is reached through %q, which is temporary or waits for an image. Name another jump host, or make both temporary.", m.Name, cfg.JumpHost)
	}
	return c.found
}

type configCheck struct {
	config *config.Config
	shapes []steps.Step
	found  config.Diagnostics
}

func (c *configCheck) add(block, key, summary, detail string, args ...any) {
	c.found = append(c.found, config.Diagnostic{Severity: config.Error, Summary: summary, Detail: fmt.Sprintf(detail, args...), Range: c.config.Locate(block, key)})
}

// checkPromotion refuses a step that would never run, or whose pass would hold for every later version.
func (c *configCheck) checkPromotion(capture config.Step) {
	vm := capture.Target.VM
	isNew := declared.HasHost(list.Filter(c.config.Cluster.Machines, func(m resources.Machine) bool {
		return (m.Temporary || m.Image.Builder == vm) && declared.CaptureOf(c.config, m.Name) == nil
	})...)
	for _, step := range c.shapes {
		switch {
		case !slices.Contains(capture.Target.PromoteAfter, step.Name):
		case step.Skip != "":
			c.add(capture.Name, "promote_after", "Test is skipped", "%q never runs, so no version would be promoted. Take it out of promote_after.", step.Name)
		case !step.Local && !slices.ContainsFunc(step.Hosts, isNew):
			c.add(capture.Name, "promote_after", "Not a test of the image", "%q runs on no machine that is made for each version. Give its tag to one that has image = image.%s.", step.Name, capture.Name)
		}
	}
}

func (c *configCheck) checkAddresses(capture config.Step) {
	for _, m := range c.config.Cluster.Machines {
		if m.Image.Builder != capture.Target.VM {
			continue
		}
		for _, place := range declared.Awaited(c.shapes, capture.Name) {
			if step := c.config.Steps[place]; declared.TakesAddress(step, declared.Facts(c.config), m.Name) {
				c.add(step.Name, "args", "Address not known yet", "Image %q waits for this step, and %q is made only from that image. Take its address out of the step.", capture.Name, m.Name)
			}
		}
	}
}

// Notes say, for a plan, which machines are temporary and what becomes of the versions of each image.
func Notes(cfg *config.Config) (notes []string) {
	if names := declared.Temporary(cfg); names != nil {
		notes = append(notes, "Deleted when the build ends, also after a failure: "+strings.Join(names, ", ")+".")
	}
	for _, step := range declared.Captures(cfg) {
		t := step.Target
		var fates []string
		if t.Subscription != "" {
			fates = append(fates, "goes to subscription "+t.Subscription)
		}
		if len(t.PromoteAfter) > 0 {
			fates = append(fates, "is promoted to latest after "+strings.Join(t.PromoteAfter, ", "))
		}
		if t.LifeDays != 0 {
			fates = append(fates, fmt.Sprintf("reaches its end of life in %d days", t.LifeDays))
		}
		if t.KeepVersions != 0 {
			fates = append(fates, fmt.Sprintf("is kept while it is among the last %d, or in use", t.KeepVersions))
		}
		if fates != nil {
			notes = append(notes, "A version of image "+t.Name+" "+strings.Join(fates, "; ")+".")
		}
	}
	return notes
}
