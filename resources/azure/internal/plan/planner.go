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
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// DeployOptions says what a deployment may do beyond creating and updating.
type DeployOptions struct {
	// PublicKey is the operator's, as a line of authorized_keys.
	PublicKey string
	// Replace names machines, or single VMs of them, to delete with their disks
	// and make again, whether or not a change needs that.
	Replace []string
	// Prune deletes each [Orphan]: machines before deploying, and the rest after.
	Prune bool
	// Adopt tags each [Foreign] resource that has no owner as this cluster's.
	Adopt bool
	// Only, if set, names the only pools to write, and leaves all else alone.
	Only []string
	// Holds sets the counts of scale sets and pools, by name. It deletes no instance.
	Holds map[string]live.Hold
	// Retry names scale sets that have failed instances. A set's own state tells only
	// of the last operation on it, which may have been about other instances.
	Retry []string
	// Spares asks for so many instances beyond a scale set's count or, if negative, so many fewer.
	Spares map[string]int
	// Capacities asks for exactly so many instances, and leaves the count for later
	// builds as it is. None may be below the number that its scale set has.
	Capacities map[string]int
	// Rotated names the [resources.Parameters] whose secrets have other values than Azure was given.
	Rotated []string
	// Notes are written with their holders, or else on their own.
	Notes []tag.Note
	// Restart allows the updates that restart a VM, which are otherwise refused.
	Restart bool
	// Foresee takes in the machines whose image is yet to be made. It is only for reading.
	Foresee bool
	// Pending, if set, is told what is left to write: once all that is in the way
	// has been deleted, and then as each resource is done.
	Pending func(Pending)

	// wholeCluster is false where the cluster has been cut down to some nodes.
	wholeCluster bool
}

// Pending is what a deployment has yet to write, or has failed to.
type Pending struct {
	// Machines names VMs and scale sets.
	Machines []string
	// Others says that there is more than those and their roles, such as a gateway or a share.
	Others bool
}

// ForWholeCluster returns the options of a build, as opposed to one that has been cut down to some nodes.
func (o DeployOptions) ForWholeCluster() DeployOptions {
	o.wholeCluster = true
	return o
}

// Service plans and updates the machines whose hosts a service makes.
type Service interface {
	// Runs reports whether a machine is one of those.
	Runs(m resources.Machine) bool
	// Settle decides what becomes of one that exists.
	Settle(ctx context.Context, m resources.Machine, r arm.Resource, e *live.Existing) error
	// Fit completes one that goes in the template.
	Fit(ctx context.Context, r *arm.Resource) (Change, error)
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

func (c *Planner) newPlan(cluster resources.Cluster, o DeployOptions) (*Plan, error) {
	cluster.Subscription = c.API.Subscription // which some names are made from
	declared, err := resources.Declare(withoutAdminKey(cluster, o.PublicKey))
	if err != nil {
		return nil, &api.RefusedError{Reason: err.Error(), Remedy: "nothing was deployed"}
	}
	p := &Plan{
		Cluster: cluster, Options: o, Declared: declared, Survey: &live.Survey{Cluster: cluster, Found: map[string]*live.Existing{}}, api: c.API, planner: c,
		ByID: map[arm.String]arm.Resource{}, Machines: map[arm.String]resources.Machine{}, Definitions: map[*live.Existing]armjson.Object{},
		Settled: map[arm.String]Change{}, Frozen: map[arm.String]bool{}, Fresh: map[arm.String]bool{}, Booted: map[string]live.Source{},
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
func (c *Planner) Compare(ctx context.Context, cluster resources.Cluster, o DeployOptions) (*Plan, error) {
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
func (c *Planner) CompareBlind(ctx context.Context, cluster resources.Cluster, o DeployOptions, cause error) (*Plan, error) {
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
