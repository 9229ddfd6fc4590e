package plan

import (
	"context"
	"slices"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/deployment"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

func (p *Plan) checkReplaceNames() error {
	var machines, known []string
	for _, m := range p.Cluster.Machines {
		machines = append(machines, m.Name)
		known = append(append(known, m.Name), p.planner.Reader.Kinds[m.Kind].Names(m)...)
	}
	for _, name := range p.Options.Replace {
		if !api.ContainsFold(known, name) {
			return api.Refuse("name a machine or one of its VMs; the machines are: "+azure.ListOf(machines), "there is no machine %q to replace", name)
		}
	}
	return nil
}

// settleMachines decides which machines are made anew, and which would have to be.
func settleMachines(ctx context.Context, p *Plan) error {
	for _, m := range p.Cluster.Machines {
		checkRenaming(p, m)
	}
	for _, r := range p.Declared {
		m, isMachine := p.Machines[r.ID()]
		e := p.Existing(r)
		var err error
		switch {
		case !isMachine || e == nil || p.postponed(r):
		case p.ofService(r):
			err = p.Service.Settle(ctx, m, r, e)
		default:
			err = settleMachine(ctx, p, m, r, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRenaming keeps the first VM of a machine that goes between one and several,
// which would otherwise be an orphan beside a blank VM of another name.
func checkRenaming(p *Plan, m resources.Machine) {
	if m.Kind != resources.VM || m.Count == 0 || len(p.Options.Only) > 0 {
		return
	}
	first := m.HostNames()[0]
	former := m.Name
	keep := "leave this block at one instance and add a block for the others"
	if m.Count == 1 {
		former = resources.Machine{Kind: resources.VM, Name: m.Name, Count: 2}.HostNames()[0]
		keep = "name the block " + former
	}
	e := p.Survey.Find(arm.TypeVM, former)
	_, declared := p.ByID[arm.ResourceID("", arm.TypeVM, former)]
	named := p.Options.Prune && api.ContainsFold(p.Options.Replace, m.Name)
	if e == nil || !p.Survey.Owns(e) || declared || named || p.Survey.Find(arm.TypeVM, first) != nil {
		return
	}
	p.Problem(preflight.CheckChanges, m.Name, "instances", "to keep it, "+keep+"; or pass --replace "+m.Name+" --prune, which deletes it with its disks",
		"with instances = %d the first VM is named %s, and Azure cannot rename %s", m.Count, first, former)
}

func settleMachine(ctx context.Context, p *Plan, m resources.Machine, r arm.Resource, e *live.Existing) error {
	asked := api.ContainsFold(p.Options.Replace, m.Name) || api.ContainsFold(p.Options.Replace, e.Name)
	if asked && e.Owner() == "" {
		p.Problem(preflight.CheckChanges, m.Name, "", "pass --adopt as well", "%s is not this cluster's, so azrig will not delete it", azure.Label(r.Type, e.Name))
	}
	if !p.Survey.Owns(e) || (e.Host.Stage != "" && !asked) {
		p.Frozen[r.ID()] = true
		return nil
	}
	blockers, err := fixedSettings(ctx, p, m, r, e)
	reasons := describe(blockers)
	// Writing a VM again does not repeat its first boot.
	badBoot := slices.ContainsFunc(p.neverProvisioned[e], func(f azure.Failure) bool { return api.HasPrefixFold(f.Code, "OSProvisioning") })
	switch {
	case asked:
		p.Replace(r, e, blockers, append(reasons, "it was named for replacing"))
	case p.neverProvisioned[e] != nil && (badBoot || len(blockers) > 0):
		p.Replace(r, e, blockers, append(reasons, "it never provisioned, so nothing is lost"))
	case len(blockers) > 0:
		p.Frozen[r.ID()] = true
		p.Settled[r.ID()] = azure.Change{Action: azure.NeedsReplace, Reasons: reasons}
		p.Problem(preflight.CheckChanges, m.Name, blockers[0].Key, "undo the change, or pass --replace "+m.Name+", which deletes it with its disks and makes it again",
			"Azure cannot change %s in place: %s", m.Name, strings.Join(reasons, "; "))
	}
	return err
}

// fixedSettings returns the [blockers] of a machine, with those of a VM's interface.
func fixedSettings(ctx context.Context, p *Plan, m resources.Machine, r arm.Resource, e *live.Existing) ([]diff.Difference, error) {
	differences, err := withImage(ctx, p, compareSettings(p, r, e).Differences, m, e)
	if nic, ok := p.ByID[arm.ResourceID("", arm.TypeInterface, r.Name.String()+arm.InterfaceSuffix)]; ok {
		differences = append(differences, compareSettings(p, nic, p.Existing(nic)).Differences...)
	}
	return blockers(differences), err
}

// findNeverProvisioned finds the machines that can be deleted without loss. Failed is
// also the state of one that ran for months and then could not start, so three
// things must hold: azrig's last write of it was to create it, that write
// failed, and every host has been in a failed state since.
func findNeverProvisioned(ctx context.Context, p *Plan) error {
	const clockSlack = time.Minute
	p.neverProvisioned = map[*live.Existing][]azure.Failure{}
	suspects := list.Filter(p.Survey.All(), func(e *live.Existing) bool {
		return p.Survey.Owns(e) && strings.EqualFold(e.Provisioning, "Failed") && e.Tags.Get(tag.FirstWrite) != ""
	})
	if len(suspects) == 0 {
		return nil
	}
	failedAt, err := deployment.New(p.api, p.Cluster, nil).FailureTimes(ctx)
	if err != nil {
		return err
	}
	for _, k := range p.planner.Reader.Kinds {
		members := slices.DeleteFunc(slices.Clone(suspects), func(e *live.Existing) bool {
			return !e.Is(k.Type()) || failedAt[api.Key(e.Type, e.Name)].IsZero()
		})
		hosts, err := k.Hosts(ctx, p.Survey, members)
		if err != nil {
			return err
		}
		for _, e := range members {
			until := failedAt[api.Key(e.Type, e.Name)].Add(clockSlack)
			if !slices.ContainsFunc(hosts[e], func(h azure.Host) bool { return h.Failure == nil || h.FailedAt.After(until) }) {
				p.neverProvisioned[e] = append([]azure.Failure{}, list.Map(hosts[e], func(h azure.Host) azure.Failure { return *h.Failure })...)
			}
		}
	}
	return nil
}
