package pools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// planner decides, for one plan, what becomes of each pool.
type planner struct {
	plan     *plan.Plan
	services *Services
	lookups  *lookup.Client
	updates  []poolUpdate
}

// NewPlanner returns the part of a plan that is about pools.
func NewPlanner(p *plan.Plan, services *Services, lookups *lookup.Client) plan.Service {
	return &planner{plan: p, services: services, lookups: lookups}
}

func (*planner) Runs(m resources.Machine) bool { return m.Pool != nil }

func (p *planner) Update(ctx context.Context, report api.Reporter) error {
	for _, u := range p.updates {
		track := report.Track
		if u.quiet {
			track = api.NewReporter(nil).Track
		}
		err := track(u.pool.Type, u.pool.Name, azure.StateUpdating, azure.StateUpdated, func() error { return p.services.serviceOf(u.machine).update(ctx, u) })
		if err != nil {
			return err
		}
	}
	return nil
}

// poolUpdate is a change that a service makes in place. A template would also
// reset the settings that the config cannot express.
type poolUpdate struct {
	machine resources.Machine
	pool    *live.Existing
	// scale is nil if it stays.
	scale *poolScale
	// tags is nil if they stay, and otherwise has all of them.
	tags tag.Set
	// startTask says that the machine's replaces the pool's.
	startTask bool
	// quiet says that only azrig's own records change.
	quiet bool
}

// Settle compares a pool with what its service has, and not with a hash, so
// that one made or changed by other means is judged as it is.
func (p *planner) Settle(ctx context.Context, m resources.Machine, r arm.Resource, e *live.Existing) error {
	if p.plan.Survey.BelongsElsewhere(e) {
		p.plan.Settled[r.ID()] = p.plan.LeaveAlone(r)
		return nil
	}
	m, hold := p.heldPool(m, e)
	k := p.services.serviceOf(m)
	wanted := k.wanted(p, m, e)
	adopting := e.Owner() == "" && p.plan.Options.Adopt
	borrowed := e.Owner() == "" && !adopting
	retagging := k.describe().retags || adopting
	err := p.compareImage(ctx, m, r, e, wanted)
	p.stampPool(ctx, m, r)
	if borrowed {
		r.Tags = borrowedTags(r, e)
	}
	keys, blockers := p.poolBlockers(r, e, wanted, retagging)
	merged, unread := p.plan.MergeDifferences(ctx, r, e)
	keys = append(keys, "arm")
	blockers = append(blockers, merged...)
	err = cmp.Or(err, unread)
	switch asked := api.ContainsFold(p.plan.Options.Replace, m.Name); {
	case borrowed && (asked || len(blockers) > 0 || losesStartTask(r, e)):
		p.refuseBorrowed(m, r, keys, blockers)
	case asked:
		p.replacePool(r, e, append(blockers, "it was named for replacing"))
	case p.plan.Survey.Owns(e) && failedEmpty(e):
		p.replacePool(r, e, append(blockers, "it failed and has no nodes, so nothing is lost"))
	case len(blockers) > 0:
		p.refusePool(m, r, keys[0], blockers, "--replace "+m.Name)
	default:
		delete(p.plan.Frozen, r.ID()) // the role that the config gives it is the cluster's, whoever made the pool
		p.updatePool(r, poolUpdate{machine: m, pool: e, scale: &wanted.scale, tags: poolTags(r, e, hold, retagging)})
	}
	return err
}

func failedEmpty(e *live.Existing) bool {
	return strings.EqualFold(e.Provisioning, "Failed") && poolOf(e).current == 0 && e.OtherType == ""
}

// borrowedTags are for a pool that azrig only found, which stays nobody's.
func borrowedTags(r arm.Resource, e *live.Existing) arm.Tags {
	tags := maps.Clone(r.Tags)
	delete(tags, arm.Text(arm.ClusterTag))
	if e.Source.Image.ID == (arm.String{}) { // only a gallery's version needs the tag to be kept
		delete(tags, arm.Text(tag.Image))
	}
	return tags
}

// losesStartTask is true if the config's steps would replace a start task that azrig did not write.
func losesStartTask(r arm.Resource, e *live.Existing) bool {
	_, hasSteps := r.Tags[arm.Text(arm.StartTaskTag)]
	return hasSteps && poolOf(e).hasStartTask && e.Tags.Get(arm.StartTaskTag) == ""
}

func (p *planner) refusePool(m resources.Machine, r arm.Resource, key string, blockers []string, flags string) {
	p.plan.Frozen[r.ID()] = true
	p.plan.Settled[r.ID()] = azure.Change{Action: azure.NeedsReplace, Reasons: blockers}
	p.plan.Problem(preflight.CheckChanges, m.Name, key, "make the config match it, or pass "+flags+", which deletes it with its nodes and makes it again",
		"Azure cannot change %s in place: %s", m.Name, strings.Join(blockers, "; "))
}

// refuseBorrowed stops a build that would destroy something of a pool that azrig only found.
func (p *planner) refuseBorrowed(m resources.Machine, r arm.Resource, keys, blockers []string) {
	p.plan.Settled[r.ID()] = p.plan.LeaveAlone(r)
	switch {
	case api.ContainsFold(p.plan.Options.Replace, m.Name):
		p.plan.Problem(preflight.CheckChanges, m.Name, "", "pass --adopt as well", "%s is not this cluster's, so azrig will not delete it", azure.Label(r.Type, m.PoolName()))
	case len(blockers) > 0:
		p.refusePool(m, r, keys[0], blockers, "--adopt --replace "+m.Name)
	default:
		p.plan.Problem(preflight.CheckChanges, m.Name, "tags", "give it no steps, or pass --adopt, after which a destroy deletes it",
			"%s is not this cluster's, and its steps would replace the start task that it has", azure.Label(r.Type, m.PoolName()))
	}
}

// compareImage adds the image to what is wanted, if the config names one. A pool
// keeps the version that it has, as a machine does.
func (p *planner) compareImage(ctx context.Context, m resources.Machine, r arm.Resource, e *live.Existing, wanted poolSettings) error {
	if m.Image.String() == "" {
		return nil
	}
	r.Tags.Set(tag.Image, azure.FitTag(m.Image.String()))
	latest := e.Source
	latest.Image.Version = arm.Text("latest")
	if strings.EqualFold(latest.String(), m.Image.String()) {
		return nil
	}
	src, found, err := p.plan.ChooseSource(ctx, m, e)
	if found {
		poolOf(e).fixed["image"] = cmp.Or(e.Source.String(), "none")
		wanted.fixed["image"] = src.String()
	}
	return err
}

// heldPool returns a pool at the count that a resize gave it, with the tag that says so.
func (p *planner) heldPool(m resources.Machine, e *live.Existing) (resources.Machine, string) {
	hold, held := e.Hold(m)
	if asked, ok := p.plan.Options.Holds[m.Name]; ok {
		hold = asked
		held = asked.Count != m.Count
	}
	if !held {
		return m, ""
	}
	return m.Resized(hold.Count), live.HoldTag(azure.Hold{Count: hold.Count}, m.Count)
}

// poolTags returns the tags that a pool is to have, or nil if it has them.
func poolTags(r arm.Resource, e *live.Existing, hold string, withConfigs bool) tag.Set {
	edit := plan.TagEdit{Target: e}
	if withConfigs {
		edit = plan.NewTagEdit(r.Tags, e)
	}
	tags := edit.Result()
	for name, value := range r.Tags {
		if tag.IsNote(name.String()) && e.Owner() != "" {
			tags.Put(name.String(), value.String())
		}
	}
	tags.Put(tag.Count, hold)
	tags.Put(arm.StartTaskTag, r.Tags[arm.Text(arm.StartTaskTag)].String())
	if maps.EqualFunc(tags, e.Tags, func(a, b *string) bool { return api.Value(a) == api.Value(b) }) {
		return nil
	}
	return tags
}

// poolBlockers says why a pool cannot be changed in place, and which keys are the cause.
func (p *planner) poolBlockers(r arm.Resource, e *live.Existing, wanted poolSettings, retagging bool) (keys, reasons []string) {
	if e.OtherType != "" {
		return []string{""}, []string{"the name is taken by a compute of the type " + e.OtherType}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.fixed)) {
		was := poolOf(e).fixed[key]
		now := wanted.fixed[key]
		if !sameSetting(key, was, now) {
			keys = append(keys, key)
			reasons = append(reasons, fmt.Sprintf("%s changes from %s to %s", key, was, now))
		}
	}
	for _, place := range changedCredentials(r, e) {
		key, _, _ := strings.Cut(place, ".")
		keys = append(keys, key)
		reasons = append(reasons, place+" changes")
	}
	if tags := plan.TagDifferences(r, e); len(tags) > 0 && !retagging {
		keys = append(keys, "azure_tags")
		reasons = append(reasons, tags...)
	}
	if strings.EqualFold(e.Provisioning, "Failed") && !p.plan.Survey.Owns(e) {
		keys = append(keys, "")
		reasons = append(reasons, "it is in the state Failed")
	}
	return keys, reasons
}

func (p *planner) replacePool(r arm.Resource, e *live.Existing, reasons []string) {
	if !p.plan.Survey.Owns(e) {
		reasons = append(reasons, "it was not made by this cluster")
		e.Tags = tag.OfCluster(p.plan.Cluster)
	}
	delete(p.plan.Frozen, r.ID())
	p.plan.Replace(r, e, nil, reasons)
	p.plan.ServiceDemands = append(p.plan.ServiceDemands, poolOf(e).released(p.plan.Machines[r.ID()].Name)...)
}

// updatePool keeps, of an update, what differs.
func (p *planner) updatePool(r arm.Resource, u poolUpdate) {
	m := u.machine
	e := u.pool
	live := poolOf(u.pool)
	change := azure.Change{Action: azure.Update, Reasons: u.scale.changesFrom(live.scale)}
	if len(live.Errors) > 0 && !live.Resizing && live.current < m.Count {
		change.Reasons = append(change.Reasons, fmt.Sprintf("it has %d of its %d nodes, after %s", live.current, m.Count, live.Errors[0].Code))
	}
	if len(change.Reasons) == 0 {
		u.scale = nil
	} else {
		p.plan.ServiceDemands = slices.Concat(p.plan.ServiceDemands, demandsOf(m), live.released(m.Name))
	}
	u.startTask = r.Tags[arm.Text(arm.StartTaskTag)].String() != e.Tags.Get(arm.StartTaskTag)
	_, resized := p.plan.Options.Holds[m.Name]
	u.describe(&change, r, resized)
	switch {
	case e.Owner() == "" && u.tags.Get(arm.ClusterTag) != "":
		change.Action = azure.Adopt
		change.Reasons = append(change.Reasons, "from now on a destroy deletes it")
	case len(change.Reasons) == 0:
		change = p.plan.LeaveAlone(r)
		u.quiet = true
	}
	if u.scale != nil || u.tags != nil {
		p.updates = append(p.updates, u)
	}
	if configured := p.plan.Machines[r.ID()].Count; configured != m.Count {
		change.Reasons = append(change.Reasons, fmt.Sprintf("a resize holds it at %d nodes, though the config has %d", m.Count, configured))
	}
	p.plan.Settled[r.ID()] = change
}

// describe adds to a change what the update does to the pool's nodes and tags.
func (u poolUpdate) describe(change *azure.Change, r arm.Resource, resized bool) {
	live := poolOf(u.pool)
	if u.scale != nil && !resized && live.losesNodes(*u.scale) {
		change.Shrinks = true
		change.Reasons = append(change.Reasons, fmt.Sprintf("that may delete nodes, of which it has %d", live.current))
	}
	if u.tags != nil {
		change.Reasons = append(change.Reasons, plan.TagDifferences(r, u.pool)...)
	}
	switch {
	case !u.startTask:
	case u.tags.Get(arm.StartTaskTag) == "":
		change.Reasons = append(change.Reasons, "its start task is removed")
	default:
		change.Restarts = live.current > 0
		change.Reasons = append(change.Reasons, "its start task changes, for which nodes restart once their tasks have ended")
	}
}

// losesNodes reports whether a scale goes down, to below the nodes that there are.
// What a new formula comes to cannot be known.
func (l *livePool) losesNodes(wanted poolScale) bool {
	old := l.scale
	if wanted.formula != "" {
		return wanted.formula != old.formula && l.current > 0
	}
	lowers := func(was, now, nodes int) bool { return (now < was || old.formula != "") && now < nodes }
	if old.most > 0 { // as only a Machine Learning compute has
		return lowers(old.least, wanted.least, l.current) || lowers(old.most, wanted.most, l.current)
	}
	return lowers(old.dedicated, wanted.dedicated, l.current-l.currentSpot) || lowers(old.spot, wanted.spot, l.currentSpot)
}

func (s poolScale) changesFrom(old poolScale) (reasons []string) {
	for _, c := range []struct {
		key      string
		was, now any
	}{
		{"min_nodes", old.least, s.least}, {"max_nodes", old.most, s.most}, {"idle_time", old.idleTime, s.idleTime},
		{"dedicated_nodes", old.dedicated, s.dedicated}, {"spot_nodes", old.spot, s.spot}, {"autoscale_interval", old.interval, s.interval},
	} {
		if c.was != c.now {
			reasons = append(reasons, fmt.Sprintf("%s changes from %v to %v", c.key, c.was, c.now))
		}
	}
	if old.formula != s.formula {
		reasons = append(reasons, "autoscale_formula changes")
	}
	return reasons
}

// Fit completes a pool that goes in the template. Any other is settled already.
func (p *planner) Fit(ctx context.Context, r *arm.Resource) (azure.Change, error) {
	m := p.plan.Machines[r.ID()]
	k := p.services.serviceOf(m)
	parentType := k.describe().parentType
	if parent := p.plan.Survey.Find(parentType, m.Pool.Parent); parent != nil && !azure.SameRegion(parent.Location, p.plan.Cluster.Location) {
		p.plan.Problem(preflight.CheckChanges, "", "location", "build the cluster there, or name another",
			"%s is in %s, not %s", azure.Label(parentType, parent.Name), parent.Location, p.plan.Cluster.Location)
	}
	if p.plan.Existing(*r) != nil {
		return azure.Change{}, nil
	}
	p.plan.ServiceDemands = append(p.plan.ServiceDemands, demandsOf(m)...)
	p.stampPool(ctx, m, *r)
	return azure.Change{Action: azure.Create}, k.fit(ctx, p, m, r)
}

func demandsOf(m resources.Machine) []preflight.Demand {
	return []preflight.Demand{{Machine: m.Name, Size: m.Size, Count: m.Count - m.SpotCount()}, {Machine: m.Name, Size: m.Size, Spot: true, Count: m.SpotCount()}}
}

// released returns the nodes that a pool has, as demands that make way for others.
func (l *livePool) released(machine string) []preflight.Demand {
	return []preflight.Demand{{Machine: machine, Size: l.size, Count: l.currentSpot - l.current}, {Machine: machine, Size: l.size, Spot: true, Count: -l.currentSpot}}
}

// subnetOf writes a machine's subnet as a setting's value.
func (p *planner) subnetOf(m resources.Machine) string {
	if m.Subnet == "" {
		return "none"
	}
	n := p.plan.Cluster.Network
	return p.services.api.ResourceID(cmp.Or(n.Group, p.plan.Cluster.Group), arm.TypeSubnet, n.Name+"/"+m.Subnet)
}
