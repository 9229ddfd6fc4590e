package plan

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// fitMachine completes the change of a VM or scale set. One that is to be
// written gets its capacity, an exact image, and that image's plan.
func fitMachine(ctx context.Context, p *Plan, r *arm.Resource, e *live.Existing, change azure.Change) (azure.Change, error) {
	m := p.Machines[r.ID()]
	var remarks []string
	if api.Value(r.SKU).Capacity != nil {
		var reasons []string
		reasons, remarks = fitCapacity(p, m, r, e)
		change.Reasons = append(change.Reasons, reasons...)
	}
	if e != nil && len(change.Reasons) == 0 {
		return azure.Change{Action: azure.Unchanged, Reasons: remarks}, nil
	}
	change.Reasons = append(change.Reasons, remarks...)
	demand(p, m, *r, e)
	if e == nil || p.neverProvisioned[e] != nil {
		r.Tags.Set(tag.FirstWrite, "true")
	}
	if vm, ok := r.Properties.(arm.VM); ok && e != nil {
		// Azure keeps both, and would refuse custom data with a new SAS in it as a change.
		vm.OS.Password = arm.String{}
		vm.OS.CustomData = arm.String{}
		r.Properties = vm
		r.Secrets = maps.Clone(r.Secrets)
		maps.DeleteFunc(r.Secrets, func(name, _ string) bool { return !strings.HasPrefix(name, arm.MergePrefix) })
	}
	src, found, err := p.ChooseSource(ctx, m, e)
	if found {
		r.Properties = r.Properties.(arm.Bootable).WithImage(src.Image)
		r.Plan = src.Plan
		p.Booted[m.Name] = src
	}
	return change, err
}

// demand records the hosts that writing r adds.
func demand(p *Plan, m resources.Machine, r arm.Resource, e *live.Existing) {
	d := preflight.Demand{Machine: m.Name, Size: m.Size, Spot: m.Spot, Count: 1}
	if capacity := api.Value(r.SKU).Capacity; capacity != nil {
		d.Count = *capacity
	}
	if e != nil && strings.EqualFold(e.Size, m.Size) {
		d.Count -= e.HostCount()
		if d.Count == 0 {
			return
		}
	} else if e != nil {
		p.release(e)
	}
	p.Demands = append(p.Demands, d)
}

// fitCapacity settles the capacity of a scale set, which e is if it exists. It
// returns why it must be written, and what else is worth knowing.
func fitCapacity(p *Plan, m resources.Machine, r *arm.Resource, e *live.Existing) (reasons, remarks []string) {
	hold, held := holdOf(p, m, e)
	var text string
	count := m.Count
	if held {
		count = hold.Count
		text = live.HoldTag(hold, m.Count)
		r.Tags.Set(tag.Count, text)
	}
	if count != m.Count {
		remarks = []string{fmt.Sprintf("a resize or a drop holds it at %d instances, though the config has %d", count, m.Count)}
	}
	count += p.Options.Spares[m.Name]
	exact, lowers := p.Options.Capacities[m.Name]
	if lowers {
		count = exact
	}
	switch {
	case e == nil:
	case count > e.Capacity, lowers && count < e.Capacity:
		reasons = []string{fmt.Sprintf("instances changes from %d to %d", e.Capacity, count)}
		p.Grown = append(p.Grown, e)
	case text != e.Tags.Get(tag.Count):
		reasons = []string{fmt.Sprintf("the count that it is kept at becomes %d", count)}
	}
	if e != nil && count < e.Capacity && !lowers {
		remarks = []string{fmt.Sprintf("it has %d instances, and %d are wanted", e.Capacity, count)}
		count = e.Capacity
	}
	*r.SKU.Capacity = count
	return reasons, remarks
}

// holdOf returns the count that a scale set is to be held at, if any.
func holdOf(p *Plan, m resources.Machine, e *live.Existing) (azure.Hold, bool) {
	hold, held := e.Hold(m)
	if asked, ok := p.Options.Holds[m.Name]; ok {
		hold = asked
		held = asked != azure.Hold{Count: m.Count}
	}
	if !held && p.Options.Spares[m.Name] > 0 { // so that a later build takes no spare to be one too many
		return azure.Hold{Count: m.Count}, true
	}
	return hold, held
}
