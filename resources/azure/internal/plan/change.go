package plan

import (
	"context"
	"slices"

	"azrig/resources/internal/arm"
)

// Action is what a build does with a resource.
type Action string

// The values of [Action].
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
	// NeedsReplace stops a build, until [DeployOptions] name the machine. It
	// then becomes Replace, which deletes the resource and makes it again.
	NeedsReplace Action = "needs-replace"
	Replace      Action = "replace"
	// An Orphan is the cluster's and still billed, but no longer in the config.
	// With [DeployOptions.Prune] it becomes Delete, unless it is kept.
	Orphan Action = "orphan"
	Delete Action = "delete"
	// A Foreign resource matches the config but is not the cluster's, and is
	// used as it is. If it is nobody's, [DeployOptions.Adopt] makes that Adopt.
	Foreign Action = "foreign"
	Adopt   Action = "adopt"
)

// Change is what a build would do with one resource.
type Change struct {
	// Type is an ARM type. A role assignment has its machine's Name.
	Type, Name string
	// Machine is the config's name for the machine that it belongs to, if any.
	Machine string
	Action  Action
	// Reasons say what differs, or why the action is what it is.
	Reasons []string
	// Restarts is set on an update that restarts a VM, or a pool's nodes.
	Restarts bool
	// Shrinks is set on an update by which a pool may lose nodes, unless a resize asked for it.
	Shrinks bool
	// Kept says, of an orphan, why keep stops it from being pruned.
	Kept string
}

// compareAll gives each declared resource its change, and puts it among the writes if need be.
func compareAll(ctx context.Context, p *Plan) error {
	for _, r := range p.Declared {
		if err := compareOne(ctx, p, r); err != nil {
			return err
		}
	}
	return nil
}

func compareOne(ctx context.Context, p *Plan, r arm.Resource) error {
	if p.postponed(r) {
		return nil
	}
	name := DisplayName(r)
	change, deploy, err := decide(ctx, p, &r)
	if deploy && altersForeignNetwork(p, r) {
		return err
	}
	if deploy {
		p.Writes = append(p.Writes, r)
		p.Fresh[r.ID()] = change.Action != Update
	}
	if settled, ok := p.Settled[r.ID()]; ok {
		change.Action = settled.Action
		change.Restarts = change.Restarts || settled.Restarts
		change.Shrinks = settled.Shrinks
		change.Reasons = append(settled.Reasons, change.Reasons...)
	}
	if change.Action != "" {
		m, _ := p.MachineOf(r)
		change.Type = r.Type
		change.Name = name
		change.Machine = m.Name
		p.Changes = append(p.Changes, change)
	}
	return err
}

// decide reports whether r goes in the template, and if so fits it to what exists.
func decide(ctx context.Context, p *Plan, r *arm.Resource) (change Change, deploy bool, err error) {
	switch {
	case p.ofService(*r):
		change, err = p.Service.Fit(ctx, r)
	case p.Frozen[r.ID()] || p.Frozen[r.PartOf]:
		change = p.LeaveAlone(*r)
	case r.Tracked():
		return compareTagged(ctx, p, r)
	case r.Generic:
		change, err = compareGeneric(ctx, p, *r)
	default:
		change, err = compareUntagged(ctx, p, *r)
		if change.Action == Update && err == nil {
			err = rewriteUntagged(ctx, p, r)
		}
	}
	return change, slices.Contains([]Action{Create, Update, Replace}, change.Action), err
}

// DisplayName names a role assignment after its machine.
func DisplayName(r arm.Resource) string {
	if role, ok := r.Properties.(arm.RoleAssignment); ok {
		return role.Machine
	}
	return r.Name.String()
}
