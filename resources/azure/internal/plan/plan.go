package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// Plan is what a build would do, with what that was worked out from.
type Plan struct {
	Cluster  resources.Cluster
	Options  azure.DeployOptions
	Survey   *live.Survey
	Declared []arm.Resource
	ByID     map[arm.String]arm.Resource
	// Machines maps the id of each VM, scale set and pool to its place in the config.
	Machines map[arm.String]resources.Machine
	// Definitions holds Azure's copy of the resources that may be written.
	Definitions map[*live.Existing]armjson.Object
	// Network is as it is now, or nil.
	Network *arm.Network

	api     *api.Client
	planner *Planner
	Service Service

	// Settled holds, by id, what was decided ahead of comparing resources one by one.
	Settled map[arm.String]azure.Change
	// Frozen holds the ids of resources that are used but never written.
	Frozen map[arm.String]bool
	// neverProvisioned holds the failures of machines that never had a working host.
	neverProvisioned map[*live.Existing][]azure.Failure
	// children holds, by a resource's id, those without tags for its record. gainsChild is set where one is yet to be made.
	children   map[arm.String][]diff.Name
	gainsChild map[arm.String]bool
	// These have no tags, and have left the config.
	droppedShares, droppedChildren []*live.Existing
	// sources holds the images resolved so far, by their name in the config.
	sources map[string]resolution

	Changes []azure.Change
	// Problems each stop a build.
	Problems []preflight.Finding
	// Warnings tell of what is left as it is, or may not be read and is left to Azure.
	Warnings []preflight.Finding
	// Adopted get their tags, then the obsolete are deleted, then the writes are deployed.
	Adopted, Obsolete []*live.Existing
	Writes            []arm.Resource
	Orphans           []*live.Existing
	// Kept have left the config too, but keep has them stay.
	Kept []*live.Existing
	// InTheWay are the orphans that must go before the writes.
	InTheWay []*live.Existing
	// TagEdits are for resources that are not among the writes.
	TagEdits []TagEdit
	// Fresh holds the ids of the writes that create something.
	Fresh map[arm.String]bool
	// Grown are the scale sets that get more instances.
	Grown   []*live.Existing
	Demands []preflight.Demand
	// ServiceDemands draw on a service's quota, and not on the subscription's.
	ServiceDemands []preflight.Demand
	// Booted holds the image of each machine that is written, by its name.
	Booted map[string]live.Source
}

// Problem records, once, something that stops the build.
func (p *Plan) Problem(check preflight.Check, machine, key, remedy, reason string, args ...any) {
	f := preflight.Finding{Check: check, Severity: preflight.Error, Machine: machine, Key: key, Summary: fmt.Sprintf(reason, args...), Remedy: remedy}
	if !slices.Contains(p.Problems, f) {
		p.Problems = append(p.Problems, f)
	}
}

// Unchecked is the warning that the facts for a check could not be read.
func Unchecked(check preflight.Check, what string, err error) preflight.Finding {
	f := preflight.Finding{Check: check, Severity: preflight.Warning, Summary: fmt.Sprintf("could not check %s: %v", what, err)}
	if failure, ok := errors.AsType[*azure.Failure](err); ok {
		f.Summary = fmt.Sprintf("could not check %s: %s: %s", what, failure.Code, failure.Message)
		f.Remedy = failure.Remedy
	}
	f.Remedy = cmp.Or(f.Remedy, "try again, or skip the "+string(check)+" check")
	return f
}

// MachineOf returns the machine that r is, or is a part of.
func (p *Plan) MachineOf(r arm.Resource) (resources.Machine, bool) {
	if m, ok := p.Machines[r.PartOf]; ok {
		return m, true
	}
	m, ok := p.Machines[r.ID()]
	return m, ok
}

// Existing returns what exists of a declared resource, or nil.
func (p *Plan) Existing(r arm.Resource) *live.Existing { return p.Survey.Find(r.Type, r.Name.String()) }

// GroupOf returns the group that a declared resource is in.
func (p *Plan) GroupOf(r arm.Resource) string { return cmp.Or(r.Group.String(), p.Cluster.Group) }

func (p *Plan) ofService(r arm.Resource) bool { return p.Service.Runs(p.Machines[r.ID()]) }

// postponed is true of what this deployment leaves to another.
func (p *Plan) postponed(r arm.Resource) bool {
	if whole, _ := p.MachineOf(r); whole.Image.Round > 0 && !p.Options.Foresee {
		return true
	}
	m := p.Machines[r.ID()]
	return m.AwaitsSteps() || len(p.Options.Only) > 0 && !slices.Contains(p.Options.Only, m.Name)
}

// NetworkIsForeign is true of a network that exists and that azrig will not write.
func (p *Plan) NetworkIsForeign() bool {
	n := p.Cluster.Network
	return p.Network != nil && (n.Existing || !p.Survey.Owns(p.Survey.Find(arm.TypeNetwork, n.Name)))
}

// LeaveAlone describes a frozen resource. One that is absent has no change.
func (p *Plan) LeaveAlone(r arm.Resource) azure.Change {
	switch e := p.Existing(r); {
	case e == nil:
		return azure.Change{}
	case p.Survey.Owns(e):
		return azure.Change{Action: azure.Unchanged}
	case e.Owner() != "":
		return azure.Change{Action: azure.Foreign, Reasons: []string{fmt.Sprintf("it is cluster %q's", e.Owner())}}
	}
	return azure.Change{Action: azure.Foreign, Reasons: []string{"it has no " + arm.ClusterTag + " tag"}}
}

// Replace marks a machine for deletion, and from here on takes it to be absent.
// A VM keeps its addresses unless it moves.
func (p *Plan) Replace(r arm.Resource, e *live.Existing, changed []diff.Difference, reasons []string) {
	toDelete := []*live.Existing{e}
	if e.Is(arm.TypeVM) {
		toDelete = append(toDelete, p.Survey.DisksOf(e)...)
	}
	if e.Is(arm.TypeVM) && slices.ContainsFunc(changed, func(d diff.Difference) bool { return d.Key == "zones" || d.Key == "subnet" }) {
		toDelete = append(toDelete, p.Survey.Find(arm.TypeInterface, e.Name+arm.InterfaceSuffix), p.Survey.Find(arm.TypePublicIP, e.Name+arm.PublicIPSuffix))
	}
	for _, part := range p.Survey.Deletable(toDelete) {
		p.Obsolete = append(p.Obsolete, part)
		delete(p.Survey.Found, api.Key(part.Type, part.Name))
		p.Settled[arm.ResourceID("", part.Type, part.Name)] = azure.Change{Action: azure.Replace}
	}
	for _, role := range p.Survey.RolesOf(e) {
		p.retire(role)
	}
	p.release(e)
	p.Settled[r.ID()] = azure.Change{Action: azure.Replace, Reasons: reasons}
}

// retire has an assignment deleted before the deployment.
func (p *Plan) retire(role *live.Existing) {
	role.Claimed = true
	p.Obsolete = append(p.Obsolete, role)
}

// release records that a machine's hosts make way for others.
func (p *Plan) release(e *live.Existing) {
	if e.Size != "" {
		p.Demands = append(p.Demands, preflight.Demand{Machine: e.Name, Size: e.Size, Spot: e.Spot, Count: -e.HostCount()})
	}
}

// clear has orphans that are in the way of the config's resources deleted before those are made.
func (p *Plan) clear(orphans ...*live.Existing) {
	p.InTheWay = append(p.InTheWay, orphans...)
	if !p.Options.Prune {
		p.Problem(preflight.CheckChanges, "", "", "pass --prune, which deletes it first",
			"%s has left the config, and is in the way of what takes its place", azure.Label(orphans[0].Type, orphans[0].Name))
	}
}

// Refusal returns the first thing that stops the build, if there is one.
func (p *Plan) Refusal() error {
	if len(p.Problems) > 0 {
		return &azure.RefusedError{Reason: p.Problems[0].Summary, Remedy: p.Problems[0].Remedy}
	}
	for _, change := range p.Changes {
		if change.Restarts && p.Options.WholeCluster && !p.Options.Restart {
			return api.Refuse("run azrig build, which asks first", "%s: %s", azure.Label(change.Type, change.Name), strings.Join(change.Reasons, "; "))
		}
	}
	return nil
}

// BeingDeleted returns the declared resources, or else the group, that Azure is still deleting.
func (p *Plan) BeingDeleted() []*live.Existing {
	if strings.EqualFold(api.Value(api.Value(api.Value(p.Survey.Group).Properties).ProvisioningState), "Deleting") {
		return []*live.Existing{{Type: arm.TypeGroup, Name: p.Cluster.Group}}
	}
	return slices.DeleteFunc(list.Map(p.Declared, p.Existing), func(e *live.Existing) bool { return !strings.EqualFold(api.Value(e).Provisioning, "Deleting") })
}

// Makes reports whether a resource is among the writes, and does not exist.
func (p *Plan) Makes(resourceType, name string) bool {
	written := func(r arm.Resource) bool { return r.Type == resourceType && strings.EqualFold(r.Name.String(), name) }
	return p.Survey.Find(resourceType, name) == nil && slices.ContainsFunc(p.Writes, written)
}
