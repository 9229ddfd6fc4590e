package image

import (
	"fmt"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image/recipe"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// capture is one VM's way to becoming an image.
type capture struct {
	target resources.Capture
	recipe string
	// image is set if an earlier build has made it already.
	image *azure.Image
	// isNew says that this build has made it.
	isNew bool
	// source and base are zero in a capture that no config describes.
	source recipe.Source
	base   recipe.Base
	// checked says that the VM holds nothing that a fresh build would not.
	checked bool
	// announced says that an event has told of the image.
	announced bool
	// awaitsBase says that the VM boots an image that is yet to be made, so that its recipe is not final.
	awaitsBase bool

	trial declared.Trial
	// tests is a hash of the trial, or empty if there is none. tried says that this build is to go through it.
	tests string
	tried bool
}

// needsReplicating is true of a config's finished image whose regions or replicas are not yet as the config says.
func (c *capture) needsReplicating() bool {
	return c.source.Steps != nil && c.image != nil && c.image.NeedsReplicating(c.target)
}

// Plan says which of a config's images exist, and so which VMs a build needs.
type Plan struct {
	config *config.Config
	// starting says that the operator starts machines, none of which is idle unless that leads to a capture.
	starting bool
	// rekeying says that the build must reach every host to change its keys, with the same effect.
	rekeying bool
	// captures are by the name of their VM.
	captures map[string]*capture
	round
}

// inOrder returns the captures in the order of their steps.
func (p *Plan) inOrder() []*capture {
	return list.Map(declared.Captures(p.config), func(step config.Step) *capture { return p.captures[step.Target.VM] })
}

// Made reports whether a VM is one whose image exists.
func (p *Plan) Made(vm string) bool { return p.captures[vm] != nil && p.captures[vm].image != nil }

// due reports whether any of the images is still to be made.
func (p *Plan) due() bool {
	return slices.ContainsFunc(p.inOrder(), func(c *capture) bool { return c.image == nil })
}

// captured reports whether this build has made an image.
func (p *Plan) captured() bool {
	return slices.ContainsFunc(p.inOrder(), func(c *capture) bool { return c.isNew })
}

// tries reports whether this build is to test an image.
func (p *Plan) tries() bool {
	return slices.ContainsFunc(p.inOrder(), func(c *capture) bool { return c.tried })
}

// Wanted returns the cluster without the machines that only finished images would need,
// and with what the config's own images stand for.
func (p *Plan) Wanted() resources.Cluster {
	wanted := p.config.Cluster
	idle := p.idle()
	wanted.Machines = list.Filter(wanted.Machines, func(m resources.Machine) bool { return !p.Made(m.Name) && !slices.Contains(idle, m.Name) })
	for i, m := range wanted.Machines {
		if m.Image.Builder != "" {
			wanted.Machines[i].Image.StandsFor = p.standsFor(m.Image)
			wanted.Machines[i].Image.Round = p.waiting[m.Name]
		}
	}
	return wanted
}

// Targets lists where the images go, for preflight.
func (p *Plan) Targets() []azure.Target {
	return list.Map(p.inOrder(), func(c *capture) azure.Target { return azure.Target{Capture: c.target, Recipe: c.recipe} })
}

// idle names the helpers that have nothing left to help with, and the temporary machines that are not needed.
// A build VM is never among them.
func (p *Plan) idle() (names []string) {
	if !p.tries() {
		names = p.helpersOfMade()
	}
	for _, m := range p.config.Cluster.Machines {
		if p.captures[m.Name] == nil && p.isSpare(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

// helpersOfMade names the helpers, once all the images exist.
func (p *Plan) helpersOfMade() []string {
	if (p.starting || p.rekeying) && !p.captured() || len(p.captures) == 0 || p.due() {
		return nil
	}
	helpers, _ := declared.ImageHelpers(p.config)
	return helpers
}

// WithoutIdleHelpers takes them to be gone, whether or not they still exist, and so the machines that this round lacks.
func (p *Plan) WithoutIdleHelpers(s hosts.Snapshot) hosts.Snapshot {
	idle := append(p.idle(), p.absent...)
	s.Hosts = list.Filter(s.Hosts, func(h azure.Host) bool { return !slices.Contains(idle, h.Machine) })
	return s
}

// Needs is true of a stopped VM that an image which is now due or untested needs, if
// it is temporary or the config only builds images.
func (p *Plan) Needs(h *hosts.Host) bool {
	if h.VM.State != azure.Stopped || h.VM.Stage != "" || !p.due() && !p.tries() || slices.Contains(append(p.idle(), p.absent...), h.Block) {
		return false
	}
	_, onlyImages := declared.ImageHelpers(p.config)
	return (onlyImages || h.Spec != nil && h.Spec.Temporary) && !p.Made(h.Name)
}

// Seal keeps steps off the build VMs whose images exist, and off those that are missing.
func (p *Plan) Seal(c *hosts.Cluster, targets []steps.Host) {
	for i, target := range targets {
		name := target.Endpoint.Name
		if p.Made(name) {
			targets[i].Sealed = work.Captured
		} else if p.captures[name] != nil && c.Find(name) == nil && !slices.Contains(p.absent, name) {
			targets[i].Sealed = ""
			targets[i].Down = fmt.Errorf("%s does not exist, and nor does its image; run azrig build", name)
		}
	}
}

// Intents says where a build will deprovision and capture, in a cluster that lacks the VMs whose images exist.
func Intents(c *hosts.Cluster) (intents []steps.Intent) {
	shapes := declared.Steps(c.Config, c.Tags)
	for i, step := range c.Config.Steps {
		if work.HasScript(step) {
			continue
		}
		for _, name := range shapes[i].Hosts {
			if h := c.Find(name); h != nil && (step.Kind == config.Capture || h.Azure().Stage != azure.StageDeprovisioned) {
				intents = append(intents, steps.Intent{Step: step.Name, Host: name, Reason: "no image has this recipe"})
			}
		}
	}
	return intents
}
