package pools

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	ml "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/machinelearning/armmachinelearning/v4"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// mlService is Azure Machine Learning.
type mlService struct {
	workspaces *ml.WorkspacesClient
	computes   *ml.ComputeClient
	offered    *ml.VirtualMachineSizesClient
	usages     *ml.UsagesClient
}

func newMLService(c *api.Client) *mlService {
	return &mlService{api.Connect(c, ml.NewWorkspacesClient), api.Connect(c, ml.NewComputeClient), api.Connect(c, ml.NewVirtualMachineSizesClient), api.Connect(c, ml.NewUsagesClient)}
}

func (*mlService) describe() serviceInfo {
	return serviceInfo{kind: resources.MLCompute, title: "Machine Learning", poolType: arm.TypeMLCompute, parentType: arm.TypeMLWorkspace}
}

func (*mlService) fit(context.Context, *planner, resources.Machine, *arm.Resource) error {
	return nil
}

func (k *mlService) readParent(ctx context.Context, group, name string) (*live.Existing, error) {
	w, err := k.workspaces.Get(ctx, group, name, nil)
	return &live.Existing{
		ID: api.Value(w.ID), Type: arm.TypeMLWorkspace, Name: name, Tags: w.Tags, Location: api.Value(w.Location),
		Provisioning: string(api.Value(api.Value(w.Properties).ProvisioningState)),
	}, err
}

func (k *mlService) listPools(ctx context.Context, group string, parent *live.Existing) ([]*live.Existing, error) {
	all, err := api.Collect(ctx, k.computes.NewListPager(group, parent.Name, nil), func(p ml.ComputeClientListResponse) []*ml.ComputeResource { return p.Value })
	return list.Map(all, func(c *ml.ComputeResource) *live.Existing {
		e := &live.Existing{
			ID: api.Value(c.ID), Type: arm.TypeMLCompute, Name: parent.Name + "/" + api.Value(c.Name), Tags: c.Tags,
			Principal: api.Value(api.Value(c.Identity).PrincipalID), OtherType: "unknown", Details: &livePool{},
		}
		if c.Properties == nil {
			return e
		}
		common := c.Properties.GetCompute()
		e.Provisioning = string(api.Value(common.ProvisioningState))
		e.OtherType = string(api.Value(common.ComputeType))
		poolOf(e).attached = api.Value(common.IsAttachedCompute)
		if cluster, ok := c.Properties.(*ml.AmlCompute); ok {
			e.OtherType = ""
			e.Details = liveCompute(api.Value(cluster.Properties), api.Value(c.Identity))
			for _, why := range slices.Concat(common.ProvisioningErrors, api.Value(cluster.Properties).Errors) {
				poolOf(e).Errors = append(poolOf(e).Errors, api.ParseFailures(api.Marshal(why), e.Type, e.Name)...)
			}
		}
		return e
	}), err
}

func liveCompute(p ml.AmlComputeProperties, identity ml.ManagedServiceIdentity) *livePool {
	scale := api.Value(p.ScaleSettings)
	user := api.Value(p.UserAccountCredentials)
	counts := api.Value(p.NodeStateCounts)
	live := &livePool{
		size: api.Value(p.VMSize), current: int(api.Value(p.CurrentNodeCount)),
		user: api.Value(user.AdminUserName), publicKey: strings.TrimSpace(api.Value(user.AdminUserSSHPublicKey)),
		publicSSH: api.Value(p.RemoteLoginPortPublicAccess) == ml.RemoteLoginPortPublicAccessEnabled,
		Pool: azure.Pool{Resizing: api.Value(p.AllocationState) == ml.AllocationStateResizing, Target: int(api.Value(p.TargetNodeCount)), Counts: map[azure.NodeState]int{
			azure.NodeIdle: int(api.Value(counts.IdleNodeCount)), azure.NodeRunning: int(api.Value(counts.RunningNodeCount)), azure.NodePreparing: int(api.Value(counts.PreparingNodeCount)),
			azure.NodeUnusable: int(api.Value(counts.UnusableNodeCount)), azure.NodePreempted: int(api.Value(counts.PreemptedNodeCount)), azure.NodeLeaving: int(api.Value(counts.LeavingNodeCount)),
		}},
	}
	if api.Value(p.VMPriority) == ml.VMPriorityLowPriority {
		live.currentSpot = live.current
	}
	live.scale = poolScale{least: int(api.Value(scale.MinNodeCount)), most: int(api.Value(scale.MaxNodeCount)), idleTime: api.ParseDuration(api.Value(scale.NodeIdleTimeBeforeScaleDown))}
	live.Target = max(live.Target, live.scale.least) // the service takes a while to act on a new least number
	live.fixed = map[string]string{
		"size": live.size, "spot": strconv.FormatBool(api.Value(p.VMPriority) == ml.VMPriorityLowPriority),
		"subnet": cmp.Or(api.Value(api.Value(p.Subnet).ID), "none"), "ssh_user": cmp.Or(live.user, "none"),
		"ssh_public_access": strconv.FormatBool(live.publicSSH), "public_ip": strconv.FormatBool(p.EnableNodePublicIP == nil || *p.EnableNodePublicIP),
		"managed_identity": strconv.FormatBool(strings.Contains(string(api.Value(identity.Type)), "SystemAssigned")),
		"user_identities":  wordsFor(slices.Collect(maps.Keys(identity.UserAssignedIdentities))),
	}
	return live
}

func (*mlService) wanted(p *planner, m resources.Machine, e *live.Existing) poolSettings {
	s := m.Pool.ML
	fixed := map[string]string{
		"size": m.Size, "spot": strconv.FormatBool(m.Spot), "subnet": p.subnetOf(m),
		"ssh_public_access": strconv.FormatBool(s.PublicSSH), "public_ip": strconv.FormatBool(s.PublicIP),
		"managed_identity": strconv.FormatBool(m.Identity != nil), "user_identities": wordsFor(slices.Clone(m.Pool.UserIdentities)),
	}
	// One that the first release or somebody else opened stays open until the config says otherwise.
	if s.PublicSSHUnset && !e.Tags.Noted(publicSSHNote) {
		delete(fixed, "ssh_public_access")
	}
	// A compute that somebody else made has its own user, or none, unless the config insists.
	if s.SSHUser != "" || poolOf(e).user != "" && (p.plan.Survey.Owns(e) || p.plan.Options.Adopt) {
		fixed["ssh_user"] = cmp.Or(s.SSHUser, p.plan.Cluster.AdminUser)
	}
	return poolSettings{fixed, poolScale{least: m.Count, most: s.MaxNodes, idleTime: s.IdleTime}}
}

func (k *mlService) nodes(ctx context.Context, e *live.Existing) ([]azure.Host, error) {
	pager := k.computes.NewListNodesPager(poolOf(e).group, e.Parent.Name, path.Base(e.Name), nil)
	all, err := api.Collect(ctx, pager, func(p ml.ComputeClientListNodesResponse) []*ml.AmlComputeNodeInformation { return p.Nodes })
	return list.Map(all, func(n *ml.AmlComputeNodeInformation) azure.Host {
		h := azure.Host{Node: &azure.Node{ID: api.Value(n.NodeID), State: azure.NodeState(strings.ToLower(string(api.Value(n.NodeState))))}}
		if !slices.Contains(azure.NodeStates(), h.Node.State) {
			h.Node.State = azure.NodePreparing
		}
		if poolOf(e).publicSSH {
			h.PublicIP = api.Value(n.PublicIPAddress)
			h.Node.Port = int(api.Value(n.Port))
		}
		h.PrivateIP = api.Value(n.PrivateIPAddress)
		if poolOf(e).publicSSH || poolOf(e).fixed["subnet"] != "none" {
			h.Node.User = poolOf(e).user
		}
		return h
	}), err
}

func (*mlService) counts(_ context.Context, e *live.Existing) (map[azure.NodeState]int, error) {
	return poolOf(e).Counts, nil
}

func (k *mlService) update(ctx context.Context, u poolUpdate) error {
	s := cmp.Or(u.scale, &poolOf(u.pool).scale)
	scale := &ml.ScaleSettings{MinNodeCount: new(int32(s.least)), MaxNodeCount: new(int32(s.most)), NodeIdleTimeBeforeScaleDown: new(arm.Duration(s.idleTime))}
	if u.tags != nil {
		return k.rewrite(ctx, u, scale)
	}
	patch := ml.ClusterUpdateParameters{Properties: &ml.ClusterUpdateProperties{Properties: &ml.ScaleSettingsInformation{ScaleSettings: scale}}}
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[ml.ComputeClientUpdateResponse], error) {
		return k.computes.BeginUpdate(ctx, poolOf(u.pool).group, u.machine.Pool.Parent, u.machine.Name, patch, nil)
	})
}

// rewrite sends back the whole compute, since a patch carries no tags.
func (k *mlService) rewrite(ctx context.Context, u poolUpdate, scale *ml.ScaleSettings) error {
	group := poolOf(u.pool).group
	workspace := u.machine.Pool.Parent
	name := u.machine.Name
	whole, err := k.computes.Get(ctx, group, workspace, name, nil)
	cluster, ok := whole.Properties.(*ml.AmlCompute)
	if err != nil || !ok || cluster.Properties == nil {
		return cmp.Or(err, errors.New("it is no longer a compute cluster"))
	}
	whole.Tags = u.tags
	cluster.Properties.ScaleSettings = scale
	return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[ml.ComputeClientCreateOrUpdateResponse], error) {
		return k.computes.BeginCreateOrUpdate(ctx, group, workspace, name, whole.ComputeResource, nil)
	})
}

func (k *mlService) sizes(ctx context.Context, location string) ([]string, error) {
	answer, err := k.offered.List(ctx, location, nil)
	var names []string
	for _, size := range answer.Value {
		if types := list.Map(api.Value(size).SupportedComputeTypes, api.Value); len(types) == 0 || api.ContainsFold(types, "AmlCompute") {
			names = append(names, api.Value(api.Value(size).Name))
		}
	}
	return names, err
}

func (k *mlService) quotas(ctx context.Context, s *live.Survey, _ string) ([]preflight.Quota, error) {
	region := azure.CanonicalRegion(s.Cluster.Location)
	usages, err := api.Collect(ctx, k.usages.NewListPager(region, nil), func(p ml.UsagesClientListResponse) []*ml.Usage { return p.Value })
	return mlQuotas(usages), api.Explain(err, "usages", region)
}

// mlQuotas gives the service's rows Compute's names. Of those, it has had two sets:
// "TotalDedicatedCores" and "Total Cluster Dedicated Regional vCPUs", for one.
func mlQuotas(usages []*ml.Usage) []preflight.Quota {
	var quotas []preflight.Quota
	for _, u := range usages {
		name := api.Value(api.Value(u.Name).Value)
		kind := strings.ToLower(api.Value(u.Type))
		q := preflight.Quota{Name: strings.TrimSuffix(name, " Cluster Dedicated vCPUs"), Used: int(api.Value(u.CurrentValue)), Limit: int(api.Value(u.Limit))}
		words := strings.ToLower(strings.ReplaceAll(name, " ", ""))
		total := strings.HasPrefix(words, "total")
		spot := strings.Contains(words+kind, "lowpriority")
		switch {
		case strings.Contains(kind, "/workspaces/"), spot && !total:
			continue
		case spot:
			q.Name = preflight.SpotQuota
		case total && strings.Contains(words, "dedicated"):
			q.Name = preflight.RegionalQuota
		}
		if q.Limit < 0 {
			q.Limit = math.MaxInt32
		}
		quotas = append(quotas, q)
	}
	return quotas
}

// Delete purges a workspace, and says what becomes of a compute's machines. It reports whether the resource is either.
func (c *Services) Delete(ctx context.Context, e *live.Existing, wait bool) (handled bool, err error) {
	id, err := sdkarm.ParseResourceID(e.ID)
	switch {
	case err == nil && e.Is(arm.TypeMLCompute):
		return true, api.Launch(ctx, wait, func(ctx context.Context) (*runtime.Poller[ml.ComputeClientDeleteResponse], error) {
			return c.ml.computes.BeginDelete(ctx, id.ResourceGroupName, id.Parent.Name, id.Name, underlyingAction(e), nil)
		})
	case err == nil && e.Is(arm.TypeMLWorkspace):
		return true, api.Launch(ctx, wait, func(ctx context.Context) (*runtime.Poller[ml.WorkspacesClientDeleteResponse], error) {
			return c.ml.workspaces.BeginDelete(ctx, id.ResourceGroupName, id.Name, &ml.WorkspacesClientBeginDeleteOptions{ForceToPurge: new(true)})
		})
	}
	return false, nil
}

// underlyingAction spares a machine or cluster that is only attached to a workspace.
func underlyingAction(e *live.Existing) ml.UnderlyingResourceAction {
	if api.Value(poolOf(e)).attached {
		return ml.UnderlyingResourceActionDetach
	}
	return ml.UnderlyingResourceActionDelete
}
