package plan

import (
	"context"
	"slices"

	"azrig/resources/azure"
	"azrig/resources/internal/arm"
)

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
		p.Fresh[r.ID()] = change.Action != azure.Update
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
func decide(ctx context.Context, p *Plan, r *arm.Resource) (change azure.Change, deploy bool, err error) {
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
		if change.Action == azure.Update && err == nil {
			err = rewriteUntagged(ctx, p, r)
		}
	}
	return change, slices.Contains([]azure.Action{azure.Create, azure.Update, azure.Replace}, change.Action), err
}

// DisplayName names a role assignment after its machine.
func DisplayName(r arm.Resource) string {
	if role, ok := r.Properties.(arm.RoleAssignment); ok {
		return role.Machine
	}
	return r.Name.String()
}
