package image

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// A build goes in rounds if a machine boots one of its images. Each deploys the machines
// whose images are ready, and runs the steps that need no other. What a round does follows
// from Azure's tags alone, so the next build takes up the work at the same round.

// round is what one deployment, and the steps after it, leave to later ones.
type round struct {
	// waiting has the [resources.Image.Round] of each machine whose image is not ready.
	waiting map[string]int
	// absent names the machines that no step runs on: those, and in a build that deploys nothing, the ones that it would make.
	absent []string
	// outdated names the machines that such a build goes on using, although they have booted another version.
	outdated []string
	// held names the steps that do not run, and partial those that run on only some of their hosts.
	held, partial []string
}

// roundOf counts the deployments that a machine must wait for. One that has no part in
// its image's test waits for the promotion too.
func (p *Plan) roundOf(m resources.Machine) (n int) {
	c := p.captures[m.Image.Builder]
	if c == nil {
		return 0
	}
	if c.image == nil {
		n = p.roundOf(c.source.VM) + 1
	}
	if c.awaitsPromotion() && !slices.Contains(c.trial.Testers, m.Name) {
		n++
	}
	return n
}

// standsFor returns the version that a machine boots or, until that exists, the image that it is made from.
func (p *Plan) standsFor(image resources.Image) *resources.Image {
	c := p.captures[image.Builder]
	switch {
	case c == nil:
		return &image
	case c.image == nil:
		return p.standsFor(c.source.VM.Image)
	}
	return &resources.Image{ID: c.image.ID}
}

// Waits reports whether a machine is left to a later round.
func (p *Plan) Waits(machine string) bool { return p.waiting[machine] > 0 }

// Present returns those of the wanted machines that this round has.
func (p *Plan) Present() []resources.Machine {
	return list.Filter(p.Wanted().Machines, func(m resources.Machine) bool { return !slices.Contains(p.absent, m.Name) })
}

// Advance plans the next round, and reports whether it has any new machine. Replace then names only such ones.
func (p *Planner) Advance(ctx context.Context) (bool, error) {
	waited := p.plan.waiting
	if len(waited) == 0 {
		return false, nil
	}
	if err := p.Existing.Update(ctx); err != nil {
		return false, err
	}
	p.Replace = list.Filter(p.Replace, func(name string) bool {
		return slices.ContainsFunc(p.Config.Cluster.Machines, func(m resources.Machine) bool { return waited[m.Name] > 0 && isNamed(m, name) })
	})
	maps.DeleteFunc(p.plan.captures, func(_ string, c *capture) bool { return c.awaitsBase })
	if err := p.planCaptures(ctx); err != nil {
		return false, err
	}
	err := p.planRound()
	return len(p.plan.waiting) < len(waited), err
}

func isNamed(m resources.Machine, name string) bool {
	return m.Name == name || slices.Contains(m.HostNames(), name)
}

func (p *Planner) planRound() error {
	r := round{waiting: map[string]int{}}
	for _, m := range p.plan.Wanted().Machines {
		if n := p.plan.roundOf(m); n > 0 {
			r.waiting[m.Name] = n
		}
		outdated := p.outdatedHosts(m)
		switch {
		case !p.SkipDeploy && r.waiting[m.Name] > 0, p.SkipDeploy && p.isUnmade(m, outdated):
			r.absent = append(r.absent, m.Name)
		case p.SkipDeploy && len(outdated) > 0:
			r.outdated = append(r.outdated, m.Name)
		}
		if err := p.planReplacing(m, outdated); err != nil {
			return err
		}
	}
	if err := r.holdSteps(p.Config); err != nil {
		return err
	}
	p.plan.round = r
	if slices.Contains(r.held, p.Only) {
		return &azure.RefusedError{Reason: "step " + p.Only + " waits for " + strings.Join(r.absent, ", ") + ", which is yet to be made", Remedy: "Run a whole azrig build."}
	}
	return nil
}

// isUnmade is true of a machine that boots an image or is a temporary helper, and that has no hosts, or none worth keeping.
func (p *Planner) isUnmade(m resources.Machine, outdated []azure.Host) bool {
	if len(p.Existing.HostsOf(m.Name)) == 0 {
		return m.Image.Builder != "" && p.Existing.Hold(m).Count > 0 || m.Temporary && p.plan.captures[m.Name] == nil
	}
	return len(outdated) > 0 && p.plan.isDisposable(m)
}

// isDisposable is true of a machine that holds nothing which a build would not make again.
func (p *Plan) isDisposable(m resources.Machine) bool {
	return m.Temporary || p.captures[m.Name] != nil
}

// outdatedHosts returns those of a machine that were made for another version than the one that the build has, or makes.
func (p *Planner) outdatedHosts(m resources.Machine) []azure.Host {
	hosts := p.Existing.HostsOf(m.Name)
	isOwn := declared.HasHost(m)
	for _, c := range p.plan.captures {
		runsHere := func(place int) bool { return slices.ContainsFunc(c.source.Steps[place].Hosts, isOwn) }
		if m.Temporary && c.image == nil && p.plan.captures[m.Name] == nil && slices.ContainsFunc(c.trial.Tests, runsHere) {
			return hosts
		}
	}
	c := p.plan.captures[m.Image.Builder]
	return list.Filter(hosts, func(h azure.Host) bool {
		return c != nil && (c.image == nil || !strings.EqualFold(h.Image, c.image.ID))
	})
}

// planReplacing replaces a machine that is disposable, and refuses any other that the operator has not named.
func (p *Planner) planReplacing(m resources.Machine, outdated []azure.Host) error {
	unnamed := slices.ContainsFunc(outdated, func(h azure.Host) bool { return !slices.Contains(p.Replace, h.Name) })
	switch {
	case !unnamed || p.SkipDeploy || slices.Contains(p.Replace, m.Name):
		return nil
	case p.plan.isDisposable(m):
		p.Replace = append(slices.Clip(p.Replace), m.Name)
		return nil
	}
	target := p.plan.captures[m.Image.Builder].target
	return &azure.RefusedError{
		Reason: fmt.Sprintf("%s is to boot this build's version of image %s, and has booted another", m.Name, target.Name),
		Remedy: fmt.Sprintf("Pass --replace %s, which deletes it with its disks and makes it again. To keep it, name its version: image(GROUP, NAME, GALLERY, VERSION).", m.Name),
	}
}

// holdSteps holds those that need an absent machine, and all that follow them. A step
// that the machine's own image waits for runs now, on its other hosts.
func (r *round) holdSteps(cfg *config.Config) error {
	if r.absent == nil {
		return nil
	}
	shapes := declared.Steps(cfg, declared.Tags(cfg))
	uses := declared.MachinesOfSteps(cfg)
	absent := list.Filter(cfg.Cluster.Machines, func(m resources.Machine) bool { return slices.Contains(r.absent, m.Name) })
	for _, m := range absent {
		var prepares []int
		if capture := declared.CaptureOf(cfg, m.Image.Builder); capture != nil {
			prepares = declared.Awaited(shapes, capture.Name)
		}
		for place, shape := range shapes {
			switch {
			case !slices.Contains(uses[place], m.Name):
			case slices.Contains(prepares, place):
				r.partial = append(r.partial, shape.Name)
			default:
				r.held = append(r.held, shape.Name)
			}
		}
	}
	leaveOut(shapes, absent)
	graph, err := steps.NewGraph(shapes)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.held); i++ { // it grows meanwhile
		for _, edge := range graph.Edges() {
			if edge.From == r.held[i] && !slices.Contains(r.held, edge.To) {
				r.held = append(r.held, edge.To)
			}
		}
	}
	return nil
}

func leaveOut(shapes []steps.Step, machines []resources.Machine) {
	isTheirs := declared.HasHost(machines...)
	for i, shape := range shapes {
		shapes[i].Hosts = slices.DeleteFunc(slices.Clone(shape.Hosts), isTheirs)
		if len(shapes[i].Hosts) == 0 && len(shape.Hosts) > 0 {
			shapes[i].Skip = "its hosts are yet to be made"
		}
	}
}

// Held names the steps that are left to a later round.
func (p *Plan) Held() []string { return p.held }

// narrow takes the absent machines out of the config's steps, and skips the local tests that have passed.
func (p *Plan) narrow(shapes []steps.Step) {
	leaveOut(shapes, list.Filter(p.config.Cluster.Machines, func(m resources.Machine) bool { return slices.Contains(p.absent, m.Name) }))
	for i, shape := range shapes {
		var tests, due bool
		for _, c := range p.captures {
			tests = tests || slices.Contains(c.trial.Tests, i)
			due = due || slices.Contains(c.trial.Tests, i) && c.tried
		}
		if shape.Local && tests && !due {
			shapes[i].Skip = "it passed when the image was tested"
		}
	}
}
