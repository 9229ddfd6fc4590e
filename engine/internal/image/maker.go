package image

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// Maker carries out a [Plan].
type Maker struct {
	*Project
	Plan *Plan
	Site Site
}

// AddActions gives the config's steps that deprovision or capture their actions, and fits all to the round.
func (m Maker) AddActions(shapes []steps.Step) {
	m.Plan.narrow(shapes)
	for i, step := range m.Config.Steps {
		if work.HasScript(step) {
			continue
		}
		act := m.capture
		if step.Kind == config.Deprovision {
			act = m.deprovision
		}
		shapes[i].Action = func(ctx context.Context, host string, log io.Writer) (steps.Judgement, error) {
			judgement, err := act(ctx, host, log)
			_ = m.Events.Denials(m.Config, step.Name, err) // which says where in the config; the step fails with the whole error
			return judgement, err
		}
	}
}

func (m Maker) stages() stages { return stages{m.Project, m.Site} }

// deprovision removes the admin's account and all that is particular to the VM.
func (m Maker) deprovision(ctx context.Context, name string, log io.Writer) (steps.Judgement, error) {
	h := m.Site.Cluster().Find(name)
	if m.Plan.Made(name) || h.Azure().Stage == azure.StageDeprovisioned {
		return steps.Judgement{Outcome: steps.Passed, Earlier: true}, nil
	}
	if h.VM == nil {
		return steps.Judgement{Outcome: steps.Failed, Summary: "only an Azure VM can be deprovisioned"}, nil
	}
	fmt.Fprintln(log, "deprovisioning", name)
	if c := m.Plan.captures[name]; c != nil {
		err := deadline.Cloud(ctx, m.Timeout, func(ctx context.Context) error {
			return m.Store.PrepareCapture(ctx, m.Config.Cluster, *h.VM, c.target, c.recipe, m.Events.Progress)
		})
		if err != nil {
			return steps.Judgement{}, err
		}
		h.VM.Recipe = c.recipe
		h.VM.Secrets, err = m.Digester.Digest(m.secrets(ctx, c))
		if err != nil {
			return steps.Judgement{}, err
		}
	}
	return m.stages().deprovision(ctx, h, log)
}

// Resume finds out what became of any deprovisioning that a build left unconfirmed.
func (m Maker) Resume(ctx context.Context) error {
	for _, h := range m.Site.Cluster().Hosts {
		if h.Azure().Stage != azure.StageDeprovisioning || m.Plan.Made(h.Name) {
			continue
		}
		if err := m.stages().settle(ctx, h); err != nil {
			return err
		}
		if err := checkSealed(*h.VM, m.Plan.captures[h.Name]); err != nil {
			return err
		}
	}
	return nil
}

// capture deprovisions the VM if no step has, makes its image, and only then deletes it.
func (m Maker) capture(ctx context.Context, name string, log io.Writer) (steps.Judgement, error) {
	judgement, err := m.deprovision(ctx, name, log)
	if err != nil || judgement.Outcome != steps.Passed {
		return judgement, err
	}
	err = deadline.Cloud(ctx, m.Timeout, func(ctx context.Context) (err error) {
		judgement, err = m.makeImage(ctx, m.Plan.captures[name], log)
		return err
	})
	return judgement, err
}

func (m Maker) makeImage(ctx context.Context, c *capture, log io.Writer) (steps.Judgement, error) {
	report := func(p azure.Progress) {
		fmt.Fprintln(log, p.Type, p.Name, p.State)
		m.Events.Progress(p)
	}
	h := m.Site.Cluster().Find(c.target.VM)
	earlier := c.image != nil
	if !earlier {
		m.Existing.Outdate()
		made, err := m.Store.Capture(ctx, m.Config.Cluster, *h.VM, c.target, c.recipe, report)
		if err != nil {
			return steps.Judgement{}, fmt.Errorf("capturing %s, which is kept for the next build to try again: %w", c.target.VM, err)
		}
		fmt.Fprintln(log, "captured", made.ID)
		c.image = &made
		c.isNew = true
	}
	replicates := c.needsReplicating()
	if replicates {
		updated, err := m.Store.Replicate(ctx, c.target, c.image.Version, report)
		if err != nil {
			return steps.Judgement{}, err
		}
		c.image = &updated
	}
	if !c.announced {
		m.Events.Emit(event.ImageEvent{Image: event.NewImage(*c.image), Earlier: earlier})
		c.announced = true
	}
	if err := m.removeBuilder(ctx, c, h, report); err != nil {
		return steps.Judgement{}, fmt.Errorf("the image is made, but deleting %s failed: %w", c.target.VM, err)
	}
	return steps.Judgement{Outcome: steps.Passed, Earlier: earlier && !replicates}, m.keepBaseline(ctx, c)
}

// removeBuilder deletes the VM that became the image, or what an interrupted build left of it.
// It keeps one of the same name that holds something else. The host is nil if there is no VM.
func (m Maker) removeBuilder(ctx context.Context, c *capture, h *hosts.Host, report func(azure.Progress)) error {
	name := c.target.VM
	switch {
	case c.source.VM.Temporary && h != nil && h.VM.Stage != azure.StageDeprovisioned:
		return nil // it goes when the build ends
	case h != nil && (h.VM.Stage != azure.StageDeprovisioned || cmp.Or(h.VM.Recipe, c.recipe) != c.recipe):
		m.Events.Warn(name+" is not needed", "Its image exists already. Remove it with azrig destroy.")
		return nil
	case h == nil && !m.hasPartsOf(name):
		return nil
	}
	m.Existing.Outdate()
	return m.Machines.DeleteBuilder(ctx, m.Config.Cluster, name, report)
}

// StopIdle deallocates the cluster's own VMs that served only to build images which now exist.
func (m Maker) StopIdle(ctx context.Context) error {
	names := m.Plan.helpersOfMade()
	if !m.Plan.starting {
		names = append(names, list.Filter(slices.Collect(maps.Keys(m.Plan.captures)), m.Plan.Made)...)
	}
	if len(names) == 0 {
		return nil
	}
	if err := m.Existing.Update(ctx); err != nil {
		return err
	}
	idle := list.Filter(hosts.New(m.Config, m.Existing.Snapshot).Hosts, func(h *hosts.Host) bool {
		return slices.Contains(names, h.Name) && !h.VM.Deallocated && h.Spec.EphemeralOSDisk == "" && m.Existing.Owns(*h.VM)
	})
	if len(idle) == 0 {
		return nil
	}
	m.Events.Inform(fmt.Sprintf("Stopping %s, which served only to build an image", hosts.Join(idle)), "Disks, addresses and gateways are billed until azrig destroy.")
	return m.deallocate(ctx, idle...)
}

func (p *Project) deallocate(ctx context.Context, vms ...*hosts.Host) error {
	p.Existing.Outdate()
	return deadline.Cloud(ctx, p.Timeout, func(ctx context.Context) error {
		return p.Machines.Deallocate(ctx, p.Config.Cluster, hosts.VMs(vms), p.Events.Progress)
	})
}
