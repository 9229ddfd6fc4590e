package image

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image/recipe"
	"azrig/resources/azure"
	"azrig/steps"
)

// planRemakes adds to what is replaced each build VM that is no longer what a
// fresh build would have made of it so far.
func (p *Planner) planRemakes(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(p.plan.captures)) {
		c := p.plan.captures[name]
		vm, exists := p.builder(c)
		if !exists || c.image != nil || slices.Contains(p.plan.absent, name) || !p.mayCapture(c) || slices.Contains(p.Replace, name) {
			continue
		}
		why, err := p.whyRemake(ctx, c, vm)
		switch {
		case err != nil:
			return err
		case why != "" && p.SkipDeploy:
			return staleBuilder(name, why)
		case why != "":
			p.Events.Inform(name+" is to be made again, since "+why, "An image holds only what a fresh build of its config would.")
			p.Replace = append(slices.Clip(p.Replace), name)
		}
	}
	return nil
}

// mayCapture is false in a build of one other step, which may try out an edit on the VM as it is.
func (p *Planner) mayCapture(c *capture) bool {
	return p.Only == "" || p.Only == c.source.Steps[c.source.Capture].Name
}

func staleBuilder(name, why string) error {
	return &azure.RefusedError{Reason: name + " cannot become the image that the config describes, since " + why, Remedy: "Run azrig build, which makes it again."}
}

// whyRemake leaves a VM that cannot be asked yet to [Planner.CheckBuilders].
func (p *Planner) whyRemake(ctx context.Context, c *capture, vm azure.Host) (string, error) {
	switch {
	case vm.Stage == azure.StageDeprovisioned && vm.Recipe != c.recipe && !isManual(vm.Recipe):
		return "it was deprovisioned before its config last changed", nil
	case vm.Stage != "" || vm.State == azure.Failed:
		return "", nil
	}
	graph, options, err := p.Forecast(p.plan.Wanted())
	if graph == nil || err != nil {
		return "", err
	}
	return p.whyStale(ctx, c, vm, graph, options)
}

// whyStale says what a build VM holds that the config no longer gives it, if
// anything. It marks the capture as checked if the VM could be asked.
func (p *Planner) whyStale(ctx context.Context, c *capture, vm azure.Host, graph *steps.Graph, options steps.Options) (string, error) {
	recorded, err := p.recordedInputs(ctx, vm)
	if err != nil {
		return "", err
	}
	wanted, scripts := recipe.NewInputs(c.source, c.base)
	switch {
	case c.base.Replaces(recipe.Recipe{Base: recorded.Base}, vm.Image):
		return "it booted " + vm.Image + ", and its base image is now " + c.base.Name, nil
	case recorded.Settings != "" && recorded.Settings != wanted.Settings:
		return "its settings have changed", nil
	}
	options.Selection = steps.Selection{Hosts: []string{vm.Name}}
	superseded, err := steps.Superseded(ctx, graph, options)
	names, asked := superseded[vm.Name]
	if err != nil || !asked {
		return "", err
	}
	if len(names) > 0 {
		return "steps that ran on it have been edited, removed or moved: " + strings.Join(names, ", "), nil
	}
	c.checked = true
	for i, name := range scripts {
		if recorded.Settings != "" && recorded.Before(i) != wanted.Before(i) {
			return whyPassedTooSoon(ctx, name, vm.Name, graph, options)
		}
	}
	return "", nil
}

// whyPassedTooSoon is for a script that now follows something else than it did.
func whyPassedTooSoon(ctx context.Context, script, vm string, graph *steps.Graph, options steps.Options) (string, error) {
	options.Hosts = slices.Clone(options.Hosts)
	for i, host := range options.Hosts {
		options.Hosts[i].New = host.Endpoint.Name != vm // so that no other is asked
	}
	due, err := steps.Forecast(ctx, graph, options)
	if err != nil || slices.ContainsFunc(due, func(i steps.Intent) bool { return i.Step == script && i.Host == vm }) {
		return "", err
	}
	return "step " + script + " passed on it before a change to the steps that it follows", nil
}

// recordedInputs are empty on a VM that has none, whose present ones then count as its own.
func (p *Planner) recordedInputs(ctx context.Context, vm azure.Host) (recipe.Inputs, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	text, err := p.Store.BuildInputs(ctx, vm)
	return recipe.ParseInputs(text), err
}

// CheckBuilders comes just before the steps. It asks the build VMs that could not
// be asked before deploying, and records on each what its steps are to build on.
func (p *Planner) CheckBuilders(ctx context.Context, cluster *hosts.Cluster, graph *steps.Graph, options steps.Options) error {
	for i, target := range options.Hosts {
		c := p.plan.captures[target.Endpoint.Name]
		if c == nil || c.image != nil || target.Sealed != "" || target.Down != nil {
			continue
		}
		vm := *cluster.Find(c.target.VM).VM
		c.checked = c.checked || target.New
		if !c.checked && p.mayCapture(c) {
			why, err := p.whyStale(ctx, c, vm, graph, options)
			switch {
			case err != nil:
				return err
			case why != "":
				return staleBuilder(vm.Name, why)
			case !c.checked:
				options.Hosts[i].Down = fmt.Errorf("%s did not answer when asked which steps have passed on it; try azrig diagnose %[1]s", vm.Name)
			}
		}
		if err := p.recordInputs(ctx, c, vm); err != nil {
			return err
		}
	}
	return nil
}

func (p *Planner) recordInputs(ctx context.Context, c *capture, vm azure.Host) error {
	if !c.checked {
		return nil
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	inputs, _ := recipe.NewInputs(c.source, c.base)
	return p.Store.SetBuildInputs(ctx, vm, inputs.String())
}
