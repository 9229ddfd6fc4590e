// Package plan sets a cluster's declared resources against those that exist, and
// works out what a build would write, replace, delete or refuse. It only reads.
//
// Start with [Planner.Compare]. It runs a series of passes, each a function about one subject
// and in a file of its own, which record what they decide in a [Plan].
package plan

import (
	"context"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// Service plans and updates the machines whose hosts a service makes.
type Service interface {
	// Runs reports whether a machine is one of those.
	Runs(m resources.Machine) bool
	// Settle decides what becomes of one that exists.
	Settle(ctx context.Context, m resources.Machine, r arm.Resource, e *live.Existing) error
	// Fit completes one that goes in the template.
	Fit(ctx context.Context, r *arm.Resource) (azure.Change, error)
	// Update makes the changes in place that were decided on.
	Update(ctx context.Context, report api.Reporter) error
}

// Planner makes plans for one subscription.
type Planner struct {
	API        *api.Client
	Reader     *live.Reader
	Usage      *usage.Client
	Images     *images.Library
	Lookups    *lookup.Client
	NewService func(*Plan) Service
}

func (c *Planner) newPlan(cluster resources.Cluster, o azure.DeployOptions) (*Plan, error) {
	cluster.Subscription = c.API.Subscription // which some names are made from
	declared, err := resources.Declare(withoutAdminKey(cluster, o.PublicKey))
	if err != nil {
		return nil, &azure.RefusedError{Reason: err.Error(), Remedy: "nothing was deployed"}
	}
	p := &Plan{
		Cluster: cluster, Options: o, Declared: declared, Survey: &live.Survey{Cluster: cluster, Found: map[string]*live.Existing{}}, api: c.API, planner: c,
		ByID: map[arm.String]arm.Resource{}, Machines: map[arm.String]resources.Machine{}, Definitions: map[*live.Existing]armjson.Object{},
		Settled: map[arm.String]azure.Change{}, Frozen: map[arm.String]bool{}, Fresh: map[arm.String]bool{}, Booted: map[string]live.Source{},
		children: map[arm.String][]diff.Name{}, gainsChild: map[arm.String]bool{}, sources: map[string]resolution{},
	}
	p.Service = c.NewService(p)
	for _, r := range declared {
		p.ByID[r.ID()] = r
	}
	for _, m := range cluster.Machines {
		k := c.Reader.Kinds[m.Kind]
		for _, name := range k.Names(m) {
			p.Machines[arm.ResourceID("", k.Type(), strings.Split(name, "/")...)] = m
		}
	}
	return p, p.checkReplaceNames()
}

// Compare only reads.
func (c *Planner) Compare(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) (*Plan, error) {
	p, err := c.newPlan(cluster, o)
	if err != nil || cluster.Group == "" {
		return p, err
	}
	p.Survey, err = c.Reader.Survey(ctx, cluster)
	if err != nil {
		return nil, err
	}
	sumSecrets(ctx, p)
	// In this order, each pass finds what it needs of the others decided.
	for _, pass := range []func(context.Context, *Plan) error{
		readNetwork, readDefinitions, readRoles, findDropped, checkOwners, checkStorage, findNeverProvisioned, settleMachines, compareAll,
	} {
		if err := pass(ctx, p); err != nil {
			return nil, err
		}
	}
	findOrphans(p)
	clearReplaced(p)
	compareGroup(p)
	return p, checkPruned(ctx, p)
}

func readRoles(ctx context.Context, p *Plan) error {
	return p.planner.Reader.ReadRolesIfUsed(ctx, p.Survey)
}

// CompareBlind takes every machine of a group that may not be read to be new,
// apart from its quota.
func (c *Planner) CompareBlind(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions, cause error) (*Plan, error) {
	p, err := c.newPlan(cluster, o)
	if err != nil {
		return nil, err
	}
	p.Warnings = append(p.Warnings, Unchecked(preflight.CheckChanges, "what exists already", cause))
	for _, m := range cluster.Machines {
		if p.Service.Runs(m) {
			continue
		}
		p.Demands = append(p.Demands, preflight.Demand{Machine: m.Name, Size: m.Size})
		p.Booted[m.Name], _, err = p.ChooseSource(ctx, m, nil)
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}
