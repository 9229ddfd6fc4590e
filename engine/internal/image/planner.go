package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/image/recipe"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// Planner settles which images a build makes.
type Planner struct {
	*Project
	// Replace names the machines that the build makes again. Planning adds build VMs to it.
	Replace []string
	// Only is the one step that the build runs, if it is narrowed to one.
	Only string
	// SkipDeploy and Start are the build's options.
	SkipDeploy, Start bool
	// Rekeys says that the build changes whom the existing hosts admit.
	Rekeys bool
	// Preflight says that preflight will say, at its line, that a target is taken.
	Preflight bool
	// Forecast returns the steps as they would run once these machines are
	// deployed. The graph is nil if the hosts cannot be asked.
	Forecast func(resources.Cluster) (*steps.Graph, steps.Options, error)

	plan *Plan
}

// Plan also settles which build VMs must be made again. It refuses a capture that
// cannot succeed, before the VM is paid for.
func (p *Planner) Plan(ctx context.Context) (*Plan, error) {
	p.plan = &Plan{config: p.Config, starting: p.Start, rekeying: p.Rekeys, captures: map[string]*capture{}}
	if err := p.planCaptures(ctx); err != nil {
		return nil, err
	}
	for _, c := range p.plan.inOrder() {
		if err := cmp.Or(p.checkBooters(c), p.checkAddresses(c)); err != nil {
			return nil, err
		}
	}
	if err := p.planRound(); err != nil {
		return nil, err
	}
	if err := p.planRemakes(ctx); err != nil {
		return nil, err
	}
	for _, vm := range p.Existing.Hosts {
		if err := checkSealed(vm, p.plan.captures[vm.Name]); err != nil && !slices.Contains(p.Replace, vm.Name) {
			return nil, err
		}
	}
	return p.plan, nil
}

// planCaptures plans those that the plan lacks, each after the one whose image its VM boots.
func (p *Planner) planCaptures(ctx context.Context) error {
	for {
		machine, found := list.Find(p.Config.Cluster.Machines, func(m resources.Machine) bool {
			hasBase := m.Image.Builder == "" || p.plan.captures[m.Image.Builder] != nil
			return hasBase && p.plan.captures[m.Name] == nil && declared.CaptureOf(p.Config, m.Name) != nil
		})
		if !found {
			return nil
		}
		c, err := p.planCapture(ctx, machine)
		if err != nil {
			return err
		}
		c.trial = declared.TrialOf(p.Config, machine.Name)
		c.tests, err = hashOfTrial(p.Config, c)
		if err != nil {
			return err
		}
		c.tried = c.awaitsTests()
		p.remarkOn(c)
		p.plan.captures[machine.Name] = c
	}
}

func (p *Planner) remarkOn(c *capture) {
	if c.needsReplicating() {
		what := "regions and replicas"
		if c.target.LifeDays != 0 {
			what = "regions, replicas and end of life"
		}
		p.Events.Inform("Image "+c.label()+" is to get the "+what+" that the config gives", "")
	}
	if c.image != nil && c.image.Exclusion == azure.RolledBack {
		p.Events.Warn("Image "+c.label()+" is what the config describes, and stays rolled back", "A change to its recipe makes a new version. To use this one again: azrig images rollback "+c.label())
	}
}

func (p *Planner) planCapture(ctx context.Context, machine resources.Machine) (c *capture, err error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	c = &capture{}
	c.source, err = newSource(p.Config, machine)
	if err != nil {
		return nil, err
	}
	c.target, err = p.Store.SettleTarget(ctx, *declared.CaptureOf(p.Config, machine.Name).Target)
	if err != nil {
		return nil, err
	}
	switch base := p.plan.captures[machine.Image.Builder]; {
	case base != nil && base.image == nil:
		c.awaitsBase = true
	case base != nil:
		c.base = recipe.Base{Name: base.image.ID, Recipe: base.image.Recipe}
	// A VM that boots its own last image would otherwise always have a newer base.
	case !c.target.Provides(machine.Image):
		c.base.Name, c.base.Recipe, err = p.Store.BaseImage(ctx, p.Config.Cluster, machine.Image)
		if err != nil {
			return nil, fmt.Errorf("the image of %s: %w", machine.Name, err)
		}
	}
	if c.awaitsBase && c.target.Gallery != "" && c.target.Version == "" { // a newer base makes a new version
		c.recipe = recipe.New(c.source, c.base).String()
		return c, nil
	}
	c.recipe, err = p.chooseRecipe(ctx, c)
	if err != nil {
		return nil, err
	}
	c.image, err = p.Store.Captured(ctx, c.target, c.recipe)
	if _, taken := errors.AsType[*azure.RefusedError](err); taken && p.Preflight {
		err = nil // preflight says so, at its line
	}
	return c, err
}

// chooseRecipe returns that of an image built now, unless one that is half captured
// or finished will do, in which case it returns that one's.
func (p *Planner) chooseRecipe(ctx context.Context, c *capture) (string, error) {
	fresh := recipe.New(c.source, c.base)
	vm, exists := p.builder(c)
	if !exists || vm.Stage == "" || slices.Contains(p.Replace, vm.Name) || !p.matches(c, vm.Contents) {
		return p.presentOr(ctx, c, fresh)
	}
	switch rotated, err := p.rotated(ctx, c, vm.Secrets); {
	case err != nil:
		return "", err
	case rotated:
		return p.presentOr(ctx, c, fresh.After(vm.Recipe))
	case c.base.Replaces(recipe.Parse(vm.Recipe), vm.Image):
		p.Events.Warn(vm.Name+" was deprovisioned on an older base image than "+c.base.Name, "It is captured as it is. Build again afterwards.")
	}
	return vm.Recipe, nil
}

// presentOr returns the recipe of the image that exists if that will do, and otherwise a fresh one.
func (p *Planner) presentOr(ctx context.Context, c *capture, fresh recipe.Recipe) (string, error) {
	images, err := p.Store.ImagesAt(ctx, c.target)
	present, found := list.Find(images, func(i azure.Image) bool { return p.matches(c, i.Contents) })
	if err != nil || !found {
		return fresh.String(), err
	}
	switch rotated, err := p.rotated(ctx, c, present.Secrets); {
	case err != nil:
		return "", err
	case rotated:
		p.Events.Inform("Image "+c.target.Name+" is out of date, since a secret of its steps has a new value", "")
		return fresh.After(present.Recipe + fresh.Rotation).String(), nil
	case !c.base.Replaces(recipe.Parse(present.Recipe), present.Base):
		return present.Recipe, nil
	case c.target.Gallery != "" && c.target.Version == "":
		p.Events.Inform("Image "+c.target.Name+" gets a new version, since its base image is now "+c.base.Name, "To stay on one base image, name its version.")
		return fresh.String(), nil
	}
	p.Events.Warn("Image "+c.target.Name+" is kept, although its base image is now "+c.base.Name,
		"It was built on "+present.Base+". To rebuild it, delete it or choose another name or version.")
	return present.Recipe, nil
}

// builder returns the VM that a capture takes, if it exists.
func (p *Planner) builder(c *capture) (azure.Host, bool) {
	return list.Find(p.Existing.Hosts, func(h azure.Host) bool { return h.Name == c.target.VM })
}

// checkBooters refuses a machine that is meant to boot an image which is still to
// be made or promoted, and names it as it would another config's. It would get the version before.
func (p *Planner) checkBooters(c *capture) error {
	if c.image != nil && !c.awaitsPromotion() {
		return nil
	}
	for _, m := range p.plan.Wanted().Machines {
		if m.Name == c.target.VM || m.Image.Builder != "" || !c.target.Provides(m.Image) {
			continue
		}
		exists := len(p.Existing.HostsOf(m.Name)) > 0
		if exists && !slices.Contains(p.Replace, m.Name) && !followsCapture(c.source, m) {
			continue // it stays on its version, as any machine does
		}
		return &azure.RefusedError{
			Reason: fmt.Sprintf("%s boots image %s, of which this build is still to make a version, and would get the one before", m.Name, c.target.Name),
			Remedy: "To boot the new one, write image = image." + c.source.Steps[c.source.Capture].Name + ", or move " + m.Name + " to a config of its own. Or name the version that it is to boot.",
		}
	}
	return nil
}

// followsCapture reports whether a step of the machine waits for the capture.
func followsCapture(s recipe.Source, m resources.Machine) bool {
	names := m.HostNames()
	for i, step := range s.Steps {
		first := slices.IndexFunc(step.Hosts, func(name string) bool { return slices.Contains(names, name) })
		if first >= 0 && slices.Contains(declared.Before(s.Steps, i, step.Hosts[first]), s.Capture) {
			return true
		}
	}
	return false
}

// checkAddresses refuses an image that needs a step which will be left out.
func (p *Planner) checkAddresses(c *capture) error {
	if c.image != nil {
		return nil
	}
	facts := declared.Facts(p.Config)
	for _, other := range declared.Captures(p.Config) {
		vm := other.Target.VM
		if !p.plan.Made(vm) {
			continue
		}
		for _, place := range declared.Before(c.source.Steps, c.source.Capture, c.target.VM) {
			step := p.Config.Steps[place]
			onlyThere := slices.Equal(c.source.Steps[place].Hosts, []string{vm})
			if step.Kind != config.Capture && !onlyThere && declared.TakesAddress(step, facts, vm) {
				return &azure.RefusedError{
					Reason: fmt.Sprintf("image %s needs step %s, which takes the address of %s, and that VM is not made since its own image exists", c.target.Name, step.Name, vm),
					Remedy: "Build the two images from separate configs, or take the address out of the step.",
				}
			}
		}
	}
	return nil
}

// checkSealed refuses a deprovisioned VM that the build cannot take further. The
// capture is nil if the config has none of that VM.
func checkSealed(vm azure.Host, c *capture) error {
	rescue := "azrig capture " + vm.Name + " --name NAME"
	switch {
	case vm.Stage != azure.StageDeprovisioned, c == nil && vm.Recipe == "", c != nil && (vm.Recipe == c.recipe || c.image != nil):
		return nil
	case c == nil || isManual(vm.Recipe):
		return &azure.RefusedError{
			Reason: vm.Name + " was deprovisioned for a capture that is unfinished, and can run no more steps",
			Remedy: "Finish it with " + rescue + ", or make it again: azrig build --replace " + vm.Name,
		}
	}
	return &azure.RefusedError{
		Reason: vm.Name + " was deprovisioned before its config last changed, and can run no more steps",
		Remedy: "To capture it as it is, undo the change or run " + rescue + ". Or make it again: azrig build",
	}
}
