// Package sdk deploys, lists, captures and destroys a cluster's resources
// through the Azure SDK. Start with [NewClient]. This package joins those under
// internal, which have a subject each, and carries out a plan in [Client.DeployWith].
//
// Every operation may be repeated, also after a crash, and does only what is
// still undone. Deadlines come from the context. A progress function may be
// nil, and is never called from two goroutines at once by one operation.
package sdk

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/bastion"
	"azrig/resources/azure/internal/checks"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/pools"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/azure/internal/teardown"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/azure/internal/vms"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Client works in one subscription. It is safe for concurrent use.
type Client struct {
	Images *Images
	Pools  *Pools
	// Bastions must be closed, if it has been dialled.
	Bastions *bastion.Client

	api     *api.Client
	reader  *live.Reader
	lookups *lookup.Client
	sizes   *sizes.Client
	vms     *vms.Client
	usage   *usage.Client
	remover *teardown.Remover
	planner *plan.Planner
	checker *checks.Checker
}

// NewClient settles the subscription and the way of signing in. It does not
// use the network.
func NewClient(o Options) (*Client, error) {
	access, err := api.New(o)
	if err != nil {
		return nil, err
	}
	c := &Client{api: access, Bastions: &bastion.Client{API: access}, sizes: &sizes.Client{API: access}}
	c.Pools = pools.New(access, c.sizes)
	c.Images = images.NewLibrary(access)
	c.reader = live.NewReader(access, c.Pools.Kinds())
	c.lookups = lookup.New(access, c.reader, c.Images)
	c.vms = &vms.Client{API: access, Reader: c.reader}
	c.usage = &usage.Client{API: access, Reader: c.reader}
	c.remover = &teardown.Remover{API: access, Reader: c.reader, Usage: c.usage, Service: c.Pools, Forget: c.lookups.Forget}
	c.planner = &plan.Planner{API: access, Reader: c.reader, Usage: c.usage, Images: c.Images, Lookups: c.lookups, NewService: func(p *plan.Plan) plan.Service {
		return pools.NewPlanner(p, c.Pools, c.lookups)
	}}
	c.checker = &checks.Checker{API: access, Planner: c.planner, Images: c.Images, Sizes: c.sizes, Lookups: c.lookups, Pools: c.Pools}
	return c, nil
}

// Subscription returns the id of the subscription that every request goes to.
func (c *Client) Subscription() string { return c.api.Subscription }

// CloudName is what [Options.Cloud] takes for the client's cloud.
func (c *Client) CloudName() string { return c.api.Cloud.Names[0] }

// Account proves with one request that the client can sign in and see its subscription.
func (c *Client) Account(ctx context.Context) (Account, error) {
	return c.api.Account(ctx)
}

// Inventory lists the cluster's group and hosts.
func (c *Client) Inventory(ctx context.Context, cluster resources.Cluster) (azure.Inventory, error) {
	return c.reader.Inventory(ctx, cluster)
}

// Exists reports whether there is a machine, network, resource or host of that name.
func (c *Client) Exists(ctx context.Context, cluster resources.Cluster, name string) (bool, error) {
	return c.reader.Exists(ctx, cluster, name)
}

// SubnetRanges returns the address ranges of the named subnets of the cluster's network.
func (c *Client) SubnetRanges(ctx context.Context, cluster resources.Cluster, names []string) ([]string, error) {
	return c.reader.SubnetRanges(ctx, cluster, names)
}

// Lookup returns a value that only Azure knows, which is never empty.
func (c *Client) Lookup(ctx context.Context, cluster resources.Cluster, l resources.Lookup) (string, error) {
	return c.lookups.Lookup(ctx, cluster, l)
}

// Sizes returns a region's sizes, sorted by name.
func (c *Client) Sizes(ctx context.Context, location string) ([]azure.Size, error) {
	return c.sizes.Sizes(ctx, location)
}

// Prices returns the price of one host of each machine whose price can be had, by its name,
// and that of the cluster's own bastion, by its label.
func (c *Client) Prices(ctx context.Context, cluster resources.Cluster, cache string) map[string]azure.Price {
	return c.sizes.Prices(ctx, cluster, cache)
}

// Preflight judges what a build would write, and changes nothing.
func (c *Client) Preflight(ctx context.Context, cluster resources.Cluster, o azure.PreflightOptions) ([]preflight.Finding, error) {
	return c.checker.Preflight(ctx, cluster, o)
}

// AcceptTerms accepts the marketplace terms that a build needs, and returns those that were new.
func (c *Client) AcceptTerms(ctx context.Context, cluster resources.Cluster, o azure.DeployOptions) ([]azure.Terms, error) {
	return c.checker.AcceptTerms(ctx, cluster, o)
}

// NodeAccess says what the caller may not do outside the cluster's group, of all that making an OnDemand machine takes.
func (c *Client) NodeAccess(ctx context.Context, cluster resources.Cluster, node resources.Machine, lookups []resources.Lookup) error {
	return c.checker.NodeAccess(ctx, cluster, node, lookups)
}

// NodeEdits returns, by node, the keys that have been edited since these OnDemand machines were made.
func (c *Client) NodeEdits(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, rotated []string) (map[string][]string, error) {
	return c.planner.NodeEdits(ctx, cluster, nodes, rotated)
}

// ResolveOnDemandImages returns [resources.Cluster.ResolvedImages] for the OnDemand machines.
func (c *Client) ResolveOnDemandImages(ctx context.Context, cluster resources.Cluster) (map[string]resources.Image, error) {
	return c.Images.ResolveOnDemandImages(ctx, cluster)
}

// Deallocate stops hosts and their charges, and erases their local disks.
func (c *Client) Deallocate(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	return c.vms.Deallocate(ctx, cluster, hosts, report)
}

// Start starts hosts that are stopped or evicted.
func (c *Client) Start(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	return c.vms.Start(ctx, cluster, hosts, report)
}

// Restart reboots hosts, even if they hang. Their local disks are kept.
func (c *Client) Restart(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	return c.vms.Restart(ctx, cluster, hosts, report)
}

// DeleteInstances deletes these very instances of scale sets, which lowers their capacity.
func (c *Client) DeleteInstances(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	return c.vms.DeleteInstances(ctx, cluster, hosts, report)
}

// BootLog returns what a host has written to its serial console, or wraps [azure.ErrNoBootLog].
func (c *Client) BootLog(ctx context.Context, h azure.Host) (string, error) {
	return c.vms.BootLog(ctx, h)
}

// RecordUses notes what a cluster uses of other people's, so that their destroy spares it.
func (c *Client) RecordUses(ctx context.Context, cluster resources.Cluster, uses azure.Uses) error {
	return c.usage.RecordUses(ctx, cluster, uses)
}

// Spared returns the cluster's resources that [Client.Destroy] would leave, each with its Reason.
func (c *Client) Spared(ctx context.Context, cluster resources.Cluster, o azure.DestroyOptions) ([]azure.Resource, error) {
	return c.remover.Spared(ctx, cluster, o)
}

// Destroy deletes the cluster's resources, but never an image, nor what others use.
func (c *Client) Destroy(ctx context.Context, cluster resources.Cluster, o azure.DestroyOptions, report func(azure.Progress)) (azure.Destroyed, error) {
	return c.remover.Destroy(ctx, cluster, o, report)
}

// DeleteVM deletes one of the cluster's VMs with its parts, or whichever of them are left.
func (c *Client) DeleteVM(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error {
	return c.remover.DeleteVM(ctx, cluster, name, report)
}

// DeleteNodes is [Client.DeleteVM] for some of the cluster's OnDemand machines.
func (c *Client) DeleteNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, report func(azure.Progress)) error {
	return c.remover.DeleteNodes(ctx, cluster, nodes, report)
}

// FindVM returns a VM of the cluster's group that need not be in the config or
// be the cluster's, such as another config's jump host. Its Machine is empty.
// If there is none, the error is a *[azure.RefusedError].
func (c *Client) FindVM(ctx context.Context, cluster resources.Cluster, name string) (azure.Host, error) {
	return c.reader.FindVM(ctx, cluster.Group, name)
}

// DeleteBuilder is [Client.DeleteVM] for a VM whose image exists. It first deletes
// any managed image that an interrupted capture made on the way.
func (c *Client) DeleteBuilder(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error {
	if err := images.DiscardStaging(ctx, c.api, cluster.Group, name, api.NewReporter(report)); err != nil {
		return err
	}
	return c.remover.DeleteVM(ctx, cluster, name, report)
}

// DeleteScaleSet deletes a scale set with its instances and roles, if it exists and is the cluster's.
func (c *Client) DeleteScaleSet(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error {
	s, err := c.reader.Survey(ctx, cluster)
	if err == nil {
		err = c.reader.ReadRolesIfUsed(ctx, s)
	}
	if err != nil {
		return err
	}
	_, err = c.remover.Remove(ctx, s, s.Deletable([]*live.Existing{s.Find(arm.TypeScaleSet, name)}), api.NewReporter(report))
	return err
}

// DropNote takes a note off the scale set that holds it.
func (c *Client) DropNote(ctx context.Context, cluster resources.Cluster, note azure.Note) error {
	id := c.api.ResourceID(cluster.Group, arm.TypeScaleSet, note.Holder)
	return api.Explain(c.api.PatchTags(ctx, id, armresources.TagsPatchOperationDelete, tag.OfNote(note)), arm.TypeScaleSet, note.Holder)
}
