package sdk

import (
	"slices"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
)

// backlog follows the writes of a deployment. But for machines it only counts
// them, since the names of some are expressions that Azure evaluates.
type backlog struct {
	// machines has the name of each VM and scale set, and holders that of each role's machine.
	machines, holders []string
	others            int
	// written has, by key, the resources other than machines that are done.
	written map[string]bool
	tell    func(azure.Pending)
}

func isMachine(resourceType string) bool {
	return api.ContainsFold([]string{arm.TypeVM, arm.TypeScaleSet}, resourceType)
}

// followBacklog returns a reporter that also tells what is pending, unless tell is nil.
func followBacklog(writes []arm.Resource, report api.Reporter, tell func(azure.Pending)) api.Reporter {
	if tell == nil {
		return report
	}
	b := &backlog{written: map[string]bool{}, tell: tell}
	for _, r := range writes {
		switch {
		case isMachine(r.Type):
			b.machines = append(b.machines, r.Name.String())
		case r.Type == arm.TypeRoleAssignment:
			b.holders = append(b.holders, plan.DisplayName(r))
		default:
			b.others++
		}
	}
	tell(b.pending())
	return api.NewReporter(func(p azure.Progress) {
		report(p)
		b.take(p)
	})
}

func (b *backlog) take(p azure.Progress) {
	switch {
	case p.State != azure.StateCreated && p.State != azure.StateUpdated:
		return
	case isMachine(p.Type):
		b.machines = slices.DeleteFunc(b.machines, func(name string) bool { return api.ContainsFold([]string{p.Name}, name) })
	default:
		b.written[api.Key(p.Type, p.Name)] = true
	}
	b.tell(b.pending())
}

// pending counts on a role being assigned only after its machine is done.
func (b *backlog) pending() azure.Pending {
	due := b.others
	for _, machine := range b.holders {
		if !api.ContainsFold(b.machines, machine) {
			due++
		}
	}
	return azure.Pending{Machines: slices.Clone(b.machines), Others: len(b.written) < due}
}
