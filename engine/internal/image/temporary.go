package image

import (
	"context"
	"errors"
	"slices"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// isSpare is true of a temporary machine that the build has no use for.
func (p *Plan) isSpare(m resources.Machine) bool {
	return m.Temporary && !slices.ContainsFunc(p.inOrder(), func(c *capture) bool {
		makes := c.image == nil || c.isNew
		return makes && slices.Contains(c.trial.Helpers, m.Name) || c.tried && slices.Contains(c.trial.Testers, m.Name)
	})
}

// RemoveWaiting deletes what an interrupted build has left of the temporary machines that wait for an image.
func (m Maker) RemoveWaiting(ctx context.Context) error {
	return m.remove(ctx, func(machine resources.Machine) bool { return m.Plan.Waits(machine.Name) })
}

// RemoveTemporary deletes the temporary machines. It keeps a VM whose capture has begun, since its image is all but made.
func (m Maker) RemoveTemporary(ctx context.Context) error {
	return m.remove(ctx, func(machine resources.Machine) bool {
		return m.Plan.Made(machine.Name) || !slices.ContainsFunc(m.Existing.HostsOf(machine.Name), func(h azure.Host) bool { return h.Stage == azure.StageDeprovisioned })
	})
}

func (m Maker) remove(ctx context.Context, goes func(resources.Machine) bool) error {
	cluster := m.Config.Cluster
	temporary := list.Filter(cluster.Machines, func(machine resources.Machine) bool { return machine.Temporary })
	if !slices.ContainsFunc(temporary, goes) {
		return nil
	}
	return deadline.Cloud(ctx, m.Timeout, func(ctx context.Context) error {
		// A deployment that is still running may be about to make one.
		if err := m.Machines.AwaitDeployment(ctx, cluster, m.Events.Progress); err != nil {
			return err
		}
		if err := m.Existing.Refresh(ctx); err != nil {
			return err
		}
		var problems []error
		var vms []resources.Machine
		for _, machine := range list.Filter(temporary, goes) {
			if hosts.TraitsOf(machine).Swappable && m.Existing.OwnsNamed(machine.Name) {
				m.Existing.Outdate()
				problems = append(problems, m.Machines.DeleteScaleSet(ctx, cluster, machine.Name, m.Events.Progress))
				continue
			}
			for _, name := range list.Filter(machine.HostNames(), m.hasPartsOf) {
				vms = append(vms, resources.Machine{Kind: resources.VM, Name: name, Count: 1, DataDisks: machine.DataDisks, Identity: machine.Identity})
			}
		}
		if vms != nil {
			m.Existing.Outdate()
			problems = append(problems, m.Machines.DeleteNodes(ctx, cluster, vms, m.Events.Progress))
		}
		return errors.Join(append(problems, m.Existing.Update(ctx))...)
	})
}

// hasPartsOf reports whether the cluster has a VM, or anything that is left of it.
func (p *Project) hasPartsOf(vm string) bool {
	return slices.ContainsFunc(p.Existing.Resources, func(r azure.Resource) bool { return r.Owned && IsPartOf(vm, r.Name) })
}
