package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/deployment"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Deploy is [Client.DeployWith] with no option but the key.
func (c *Client) Deploy(ctx context.Context, cluster resources.Cluster, publicKey string, report func(azure.Progress)) error {
	_, err := c.DeployWith(ctx, cluster, azure.DeployOptions{PublicKey: publicKey}, report)
	return err
}

// DeployWith brings into being whatever of the cluster is missing, failed or
// changed. With nothing to do it writes nothing. Unasked, it deletes only what
// is in the way and holds nothing, such as a VM that never provisioned. If an
// earlier deployment or deletion is still running, it first waits for that.
//
// A resource that fails is reported at once, and the others are still awaited.
// The error is then a *[azure.DeployError]. A *[azure.RefusedError] comes before any write.
func (c *Client) DeployWith(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions, report func(azure.Progress)) (azure.Deployed, error) {
	if cluster.Group == "" {
		return azure.Deployed{}, nil
	}
	o = o.ForWholeCluster()
	track := api.NewReporter(report)
	b := &build{client: c, deployment: deployment.New(c.api, cluster, track), report: track, Deployed: azure.Deployed{Before: map[string][]azure.Host{}}}
	err := b.converge(ctx, cluster, o)
	if errors.Is(err, deployment.ErrActive) { // another process got in between
		o.Replace = nil
		err = b.converge(ctx, cluster, o)
	}
	if failed, ok := errors.AsType[*azure.DeployError](err); ok {
		c.countShortfalls(ctx, cluster, failed.Failures)
	}
	return b.Deployed, err
}

// DeployNodes is [Client.DeployWith] for some of the cluster's OnDemand machines,
// and nothing else of it. No two calls at once may name the same node.
func (c *Client) DeployNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, publicKey string, report func(azure.Progress)) error {
	track := api.NewReporter(report)
	b := &build{client: c, deployment: deployment.OfNodes(c.api, cluster, nodes[0].Name, track), report: track, Deployed: azure.Deployed{Before: map[string][]azure.Host{}}}
	return b.converge(ctx, cluster.Only(nodes), azure.DeployOptions{PublicKey: publicKey})
}

// build is one call of [Client.DeployWith].
type build struct {
	client     *Client
	deployment *deployment.Deployment
	report     api.Reporter
	azure.Deployed
}

func (b *build) converge(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) error {
	if err := b.deployment.AwaitEarlier(ctx); err != nil {
		return err
	}
	p, err := b.compareWhenIdle(ctx, cluster, o)
	if err != nil {
		return err
	}
	if err := p.Refusal(); err != nil {
		return err
	}
	batches := p.Batches()
	if err := p.CheckLookups(ctx, b.lookUp(ctx, p)); err != nil {
		return err
	}
	for _, change := range p.Changes {
		if change.Action == azure.Unchanged || change.Action == azure.Foreign {
			b.report(azure.Progress{Type: change.Type, Name: change.Name, State: azure.StateUnchanged})
		}
	}
	b.Orphans = list.Map(p.Orphans, p.Survey.Resource)
	b.Kept = list.Map(p.Kept, p.Survey.Resource)
	gone, err := b.makeWay(ctx, p)
	if err != nil {
		return err
	}
	report := followBacklog(p.Writes, b.report, o.Pending)
	if err := b.sendAll(ctx, p, batches, report); err != nil {
		return err
	}
	if err := p.Service.Update(ctx, b.report); err != nil {
		return err
	}
	if o.Prune {
		left := slices.DeleteFunc(p.Orphans, func(e *live.Existing) bool { return slices.Contains(gone.Deleted, p.Survey.Resource(e)) })
		_, err = b.client.remover.Remove(ctx, p.Survey, left, b.report)
		if err == nil {
			b.Orphans = nil
		}
	}
	return err
}

// compareWhenIdle waits out deletions, such as those of a destroy that did not wait.
func (b *build) compareWhenIdle(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) (p *plan.Plan, err error) {
	var going []string
	// The poll's own context takes one request at a time, and these are concurrent.
	err = api.Poll(ctx, func(context.Context) (bool, error) {
		p, err = b.client.planner.Compare(ctx, cluster, o)
		if err != nil {
			return false, err
		}
		first := going == nil
		deleting := p.BeingDeleted()
		going = list.Map(deleting, func(e *live.Existing) string { return azure.Label(e.Type, e.Name) })
		for _, e := range deleting {
			if first {
				b.report(azure.Progress{Type: e.Type, Name: e.Name, State: azure.StateDeleting})
			}
		}
		return going == nil, nil
	})
	if err != nil && going != nil {
		err = fmt.Errorf("waiting for Azure to delete %s: %w", azure.ListOf(going), err)
	}
	return p, err
}

// makeWay does all that comes before the template.
func (b *build) makeWay(ctx context.Context, p *plan.Plan) (gone azure.Destroyed, err error) {
	if err := b.client.retag(ctx, p.Adopted, b.report); err != nil {
		return gone, err
	}
	if err := b.client.editTags(ctx, p.TagEdits, b.report); err != nil {
		return gone, err
	}
	toDelete := slices.Concat(p.Obsolete, p.InTheWay)
	for _, e := range p.Orphans {
		if p.Options.Prune && e.Has(arm.HasHosts) { // which frees their quota
			toDelete = append(toDelete, e)
		}
	}
	gone, err = b.client.remover.Remove(ctx, p.Survey, toDelete, b.report)
	if err != nil || len(p.Writes) == 0 {
		return gone, err
	}
	hosts, err := b.client.reader.Kinds[resources.ScaleSet].Hosts(ctx, p.Survey, p.Grown)
	if err != nil {
		return gone, err
	}
	for set, had := range hosts {
		b.Before[set.Name] = had
	}
	created, err := b.client.api.EnsureGroup(ctx, p.Cluster.Group, p.Cluster.Location, tag.OfNewGroup(p.Cluster), b.report)
	b.GroupCreated = b.GroupCreated || created
	return gone, err
}

// sendAll writes the group's ledger around the deployments.
func (b *build) sendAll(ctx context.Context, p *plan.Plan, batches [][]arm.Resource, report api.Reporter) error {
	record := func(entries tag.Set) error {
		err := b.client.api.PatchTags(ctx, b.client.api.GroupID(p.Cluster.Group), armresources.TagsPatchOperationMerge, entries)
		return api.Explain(err, arm.TypeGroup, p.Cluster.Group)
	}
	claims, done := p.Ledger()
	if err := record(claims); err != nil {
		return err
	}
	for _, batch := range batches {
		if err := b.send(ctx, p, batch, report); err != nil {
			return err
		}
	}
	return record(done)
}

func (b *build) send(ctx context.Context, p *plan.Plan, batch []arm.Resource, report api.Reporter) error {
	request, err := p.Request(batch, b.lookUp(ctx, p))
	if err != nil {
		return err
	}
	defer b.client.lookups.Forget()
	err = b.deployment.ReportingTo(report.Updating(p.UpdatedIn(batch))).Run(ctx, request)
	if errors.Is(err, deployment.ErrActive) {
		return err
	}
	for _, r := range batch {
		created := azure.Resource{Type: r.Type, Name: plan.DisplayName(r), Owned: true}
		if r.Type != arm.TypeRoleAssignment {
			created.ID = b.client.api.ResourceID(p.GroupOf(r), r.Type, created.Name)
		}
		if p.Fresh[r.ID()] {
			b.Created = append(b.Created, created)
		}
	}
	return err
}

// Changes returns what [Client.DeployWith] would do with each resource, in the
// template's order and with orphans last. It only reads. A machine whose image
// cannot be found still has its change: [Client.Preflight] reports that.
func (c *Client) Changes(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) ([]azure.Change, error) {
	p, err := c.planner.Compare(ctx, cluster, o.ForWholeCluster())
	if err != nil {
		return nil, err
	}
	return p.Changes, nil
}

func (b *build) lookUp(ctx context.Context, p *plan.Plan) func(resources.Lookup) (string, error) {
	return func(l resources.Lookup) (string, error) { return b.client.Lookup(ctx, p.Cluster, l) }
}

// countShortfalls adds to each failure for want of capacity how much was obtained.
func (c *Client) countShortfalls(ctx context.Context, cluster resources.Cluster, failures []azure.Failure) {
	if !slices.ContainsFunc(failures, func(f azure.Failure) bool { return f.Cause == azure.Capacity }) {
		return
	}
	inventory, err := c.reader.Inventory(ctx, cluster)
	if err != nil {
		return // the failure stands without its count
	}
	for _, m := range cluster.Machines {
		k := c.reader.Kinds[m.Kind]
		names := k.Names(m)
		lacking := func(h azure.Host) bool { return h.Machine != m.Name || h.State == azure.Failed }
		obtained := len(slices.DeleteFunc(slices.Clone(inventory.Hosts), lacking))
		for i, f := range failures {
			if f.Cause == azure.Capacity && strings.EqualFold(f.ResourceType, k.Type()) && api.ContainsFold(names, f.ResourceName) {
				failures[i].Remedy = fmt.Sprintf("%s got %d of %d %s in %s. %s", m.Name, obtained, m.Count, m.Size, cluster.Location, f.Remedy)
			}
		}
	}
}

// Undo stops a deployment and deletes what it created: its resources, the
// instances that it added to scale sets, and the group if it made that and it
// is then empty. What it updated stays updated, and what it replaced is gone.
func (c *Client) Undo(ctx context.Context, cluster resources.Cluster, d azure.Deployed, report func(azure.Progress)) (azure.Destroyed, error) {
	if len(d.Created) == 0 && len(d.Before) == 0 && !d.GroupCreated {
		return azure.Destroyed{}, nil
	}
	track := api.NewReporter(report)
	s, unread := c.remover.SurveyToDelete(ctx, cluster, track)
	if s == nil {
		return azure.Destroyed{}, unread
	}
	instances, unshrunk := c.vms.ShrinkBack(ctx, s, d.Before, track)
	result, err := c.remover.RemoveCreated(ctx, s, d.Created, track)
	result.Deleted = append(result.Deleted, instances...)
	err = errors.Join(unread, unshrunk, err)
	if err == nil && d.GroupCreated {
		err = c.remover.DeleteGroupIfEmpty(ctx, cluster, &result, track)
	}
	return result, err
}

// AwaitDeployment follows a deployment of the cluster that another process left
// running, if there is one. Its failure is not an error here.
func (c *Client) AwaitDeployment(ctx context.Context, cluster resources.Cluster, report func(azure.Progress)) error {
	return deployment.New(c.api, cluster, api.NewReporter(report)).AwaitEarlier(ctx)
}
