package pools

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/batch/armbatch/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// batchService is Azure Batch.
type batchService struct {
	api       *api.Client
	offered   *sizes.Client
	accounts  *armbatch.AccountClient
	pools     *armbatch.PoolClient
	locations *armbatch.LocationClient
}

func newBatchService(c *api.Client, offered *sizes.Client) *batchService {
	return &batchService{c, offered, api.Connect(c, armbatch.NewAccountClient), api.Connect(c, armbatch.NewPoolClient), api.Connect(c, armbatch.NewLocationClient)}
}

func (*batchService) describe() serviceInfo {
	return serviceInfo{kind: resources.BatchPool, title: "Batch", poolType: arm.TypeBatchPool, parentType: arm.TypeBatchAccount, retags: true}
}

func (k *batchService) readParent(ctx context.Context, group, name string) (*live.Existing, error) {
	a, err := k.accounts.Get(ctx, group, name, nil)
	return &live.Existing{
		ID: api.Value(a.ID), Type: arm.TypeBatchAccount, Name: name, Tags: a.Tags, Location: api.Value(a.Location),
		Provisioning: string(api.Value(api.Value(a.Properties).ProvisioningState)), Details: a.Properties,
	}, err
}

func (k *batchService) listPools(ctx context.Context, group string, parent *live.Existing) ([]*live.Existing, error) {
	all, err := api.Collect(ctx, k.pools.NewListByBatchAccountPager(group, parent.Name, nil), func(p armbatch.PoolClientListByBatchAccountResponse) []*armbatch.Pool { return p.Value })
	return list.Map(all, func(pool *armbatch.Pool) *live.Existing {
		p := api.Value(pool.Properties)
		image := api.Value(api.Value(api.Value(p.DeploymentConfiguration).VirtualMachineConfiguration).ImageReference)
		e := &live.Existing{
			ID: api.Value(pool.ID), Type: arm.TypeBatchPool, Name: parent.Name + "/" + api.Value(pool.Name), Tags: tag.Set{},
			Provisioning: string(api.Value(p.ProvisioningState)), Details: liveBatchPool(p),
			Source: live.SourceOf(&armcompute.ImageReference{ID: image.ID, Publisher: image.Publisher, Offer: image.Offer, SKU: image.SKU, Version: image.Version}, nil),
		}
		poolOf(e).fixed["user_identities"] = wordsFor(slices.Collect(maps.Keys(api.Value(pool.Identity).UserAssignedIdentities)))
		for _, item := range p.Metadata {
			e.Tags[api.Value(api.Value(item).Name)] = api.Value(item).Value
		}
		for _, why := range api.Value(p.ResizeOperationStatus).Errors {
			poolOf(e).Errors = append(poolOf(e).Errors, api.NewFailure(e.Type, e.Name, api.Value(api.Value(why).Code), api.Value(api.Value(why).Message)))
		}
		if why := api.Value(p.AutoScaleRun).Error; why != nil {
			poolOf(e).Errors = append(poolOf(e).Errors, api.NewFailure(e.Type, e.Name, api.Value(why.Code), api.Value(why.Message)))
		}
		return e
	}), err
}

func liveBatchPool(p armbatch.PoolProperties) *livePool {
	machine := api.Value(api.Value(p.DeploymentConfiguration).VirtualMachineConfiguration)
	resize := api.Value(p.ResizeOperationStatus)
	fixed := api.Value(api.Value(p.ScaleSettings).FixedScale)
	auto := api.Value(p.ScaleSettings).AutoScale
	containers := api.Value(machine.ContainerConfiguration)
	live := &livePool{
		size: api.Value(p.VMSize), current: int(api.Value(p.CurrentDedicatedNodes) + api.Value(p.CurrentLowPriorityNodes)), currentSpot: int(api.Value(p.CurrentLowPriorityNodes)),
		slots: max(int(api.Value(p.TaskSlotsPerNode)), 1), containerised: machine.ContainerConfiguration != nil, containers: list.Map(containers.ContainerImageNames, api.Value),
	}
	live.hasStartTask = api.Value(api.Value(p.StartTask).CommandLine) != ""
	live.scale = poolScale{dedicated: int(api.Value(fixed.TargetDedicatedNodes)), spot: int(api.Value(fixed.TargetLowPriorityNodes))}
	live.Target = live.scale.dedicated + live.scale.spot
	live.Resizing = cmp.Or(api.Value(p.AllocationState), armbatch.AllocationStateSteady) != armbatch.AllocationStateSteady
	if auto != nil {
		live.scale = poolScale{formula: strings.TrimSpace(api.Value(auto.Formula)), interval: api.ParseDuration(cmp.Or(api.Value(auto.EvaluationInterval), "PT15M"))}
		live.Target = int(api.Value(resize.TargetDedicatedNodes) + api.Value(resize.TargetLowPriorityNodes))
	}
	live.fixed = map[string]string{
		"size": live.size, "node_agent": cmp.Or(api.Value(machine.NodeAgentSKUID), "none"), "subnet": cmp.Or(api.Value(api.Value(p.NetworkConfiguration).SubnetID), "none"),
		"inter_node_communication": strconv.FormatBool(api.Value(p.InterNodeCommunication) == armbatch.InterNodeCommunicationStateEnabled),
		"encryption_at_host":       strconv.FormatBool(api.Value(api.Value(machine.SecurityProfile).EncryptionAtHost)),
		"container_images":         wordsInOrder(live.containers), "mounts": wordsFor(list.Map(p.MountConfiguration, liveMount)),
		"registry": wordsFor(list.Map(containers.ContainerRegistries, func(r *armbatch.ContainerRegistry) string {
			return api.Value(api.Value(r).UserName) + " at " + cmp.Or(api.Value(api.Value(r).RegistryServer), "docker.io")
		})),
	}
	return live
}

func liveMount(m *armbatch.MountConfiguration) string {
	switch m := api.Value(m); {
	case m.AzureFileShareConfiguration != nil:
		f := m.AzureFileShareConfiguration
		return mountWords(api.Value(f.RelativeMountPath), api.Value(f.AzureFileURL), api.Value(f.MountOptions))
	case m.AzureBlobFileSystemConfiguration != nil:
		b := m.AzureBlobFileSystemConfiguration
		return mountWords(api.Value(b.RelativeMountPath), api.Value(b.AccountName)+"/"+api.Value(b.ContainerName), api.Value(b.BlobfuseOptions))
	case m.NfsMountConfiguration != nil:
		n := m.NfsMountConfiguration
		return mountWords(api.Value(n.RelativeMountPath), api.Value(n.Source), api.Value(n.MountOptions))
	default:
		return mountWords(api.Value(api.Value(m.CifsMountConfiguration).RelativeMountPath), "CIFS", "")
	}
}

func mountWords(name, source, options string) string {
	return strings.TrimSpace(name + " on " + source + " " + options)
}

func (*batchService) wanted(p *planner, m resources.Machine, _ *live.Existing) poolSettings {
	b := m.Pool.Batch
	registry := "none"
	if b.Registry != nil {
		registry = b.Registry.Username + " at " + b.Registry.Server
	}
	return poolSettings{
		scale: poolScale{dedicated: m.Count - b.SpotNodes, spot: b.SpotNodes, formula: b.Formula, interval: b.Interval},
		fixed: map[string]string{
			"size": m.Size, "node_agent": b.Agent, "subnet": p.subnetOf(m), "inter_node_communication": strconv.FormatBool(b.InterNode),
			"container_images": wordsInOrder(b.Containers), "registry": registry, "user_identities": wordsFor(slices.Clone(m.Pool.UserIdentities)),
			"encryption_at_host": strconv.FormatBool(m.EncryptionAtHost),
			"mounts": wordsFor(list.Map(b.Mounts, func(mount resources.Mount) string {
				if account, service, container := mount.Storage(); service == "blob" {
					mount.Source = account + "/" + container
				}
				return mountWords(mount.Name, mount.Source, mount.Options)
			})),
		},
	}
}

// fit gives a new pool its exact image. Batch sees to a purchase plan itself.
func (*batchService) fit(ctx context.Context, p *planner, m resources.Machine, r *arm.Resource) error {
	account := accountOf(p.plan.Survey.Find(arm.TypeBatchAccount, m.Pool.Parent))
	if m.SpotCount() > 0 && api.Value(account.PoolAllocationMode) != armbatch.PoolAllocationModeUserSubscription {
		p.plan.Warnings = append(p.plan.Warnings, preflight.Finding{
			Check: preflight.CheckFeatures, Severity: preflight.Warning, Machine: m.Name, Key: "spot_nodes",
			Summary: "Azure documents spot nodes only for Batch accounts in user subscription mode", Remedy: "if none come, make such an account and name it here",
		})
	}
	src, found, err := p.plan.ChooseSource(ctx, m, nil)
	if src.Traits.Managed {
		p.plan.Problem(preflight.CheckImage, m.Name, "image", "capture it into a gallery", "%s is a managed image, which Batch cannot boot", m.Image)
	}
	if pool := r.Properties.(arm.BatchPool); found {
		pool.Deployment.Machine.Image = src.Image
		src.Plan = nil
		r.Properties = pool
		p.plan.Booted[m.Name] = src
	}
	r.Tags.Set(tag.Image, azure.FitTag(m.Image.String()))
	return err
}

func (k *batchService) update(ctx context.Context, u poolUpdate) error {
	var patch armbatch.PoolProperties
	if u.tags != nil {
		patch.Metadata = []*armbatch.MetadataItem{} // which, unlike none, removes the last one
	}
	for _, name := range slices.Sorted(maps.Keys(u.tags)) {
		patch.Metadata = append(patch.Metadata, &armbatch.MetadataItem{Name: &name, Value: u.tags[name]})
	}
	if u.startTask {
		patch.StartTask = startTaskOf(*u.machine.Pool.Batch.StartTask)
	}
	if s := u.scale; s != nil {
		if err := k.steady(ctx, u); err != nil {
			return err
		}
		patch.ScaleSettings = &armbatch.ScaleSettings{FixedScale: &armbatch.FixedScaleSettings{
			TargetDedicatedNodes: new(int32(s.dedicated)), TargetLowPriorityNodes: new(int32(s.spot)),
			NodeDeallocationOption: new(armbatch.ComputeNodeDeallocationOptionTaskCompletion),
		}}
		if s.formula != "" {
			patch.ScaleSettings = &armbatch.ScaleSettings{AutoScale: &armbatch.AutoScaleSettings{Formula: &s.formula, EvaluationInterval: new(arm.Duration(s.interval))}}
		}
	}
	_, err := k.pools.Update(ctx, poolOf(u.pool).group, u.machine.Pool.Parent, u.machine.Name, armbatch.Pool{Properties: &patch}, nil)
	return err
}

// steady ends what would make the service refuse new scale settings.
func (k *batchService) steady(ctx context.Context, u poolUpdate) error {
	live := poolOf(u.pool)
	account := u.machine.Pool.Parent
	name := u.machine.Name
	if live.scale.formula != "" && u.scale.formula == "" {
		if _, err := k.pools.DisableAutoScale(ctx, live.group, account, name, nil); err != nil {
			return err
		}
	}
	return api.Poll(ctx, func(ctx context.Context) (bool, error) {
		pool, err := k.pools.Get(ctx, live.group, account, name, nil)
		state := api.Value(api.Value(pool.Properties).AllocationState)
		if err == nil && state == armbatch.AllocationStateResizing {
			_, err = k.pools.StopResize(ctx, live.group, account, name, nil)
			if api.HasStatus(err, http.StatusConflict) { // it has just ended
				err = nil
			}
		}
		return state == armbatch.AllocationStateSteady, err
	})
}

// startTaskOf gives an empty task for none, which removes the pool's.
func startTaskOf(t resources.StartTask) *armbatch.StartTask {
	if t.Command == "" {
		return &armbatch.StartTask{}
	}
	task := &armbatch.StartTask{CommandLine: &t.Command, WaitForSuccess: new(true), UserIdentity: &armbatch.UserIdentity{
		AutoUser: &armbatch.AutoUserSpecification{Scope: new(armbatch.AutoUserScopePool), ElevationLevel: new(armbatch.ElevationLevelAdmin)},
	}}
	for _, variables := range []map[string]string{t.Env, t.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			task.EnvironmentSettings = append(task.EnvironmentSettings, &armbatch.EnvironmentSetting{Name: &name, Value: new(variables[name])})
		}
	}
	return task
}

func (k *batchService) sizes(ctx context.Context, location string) ([]string, error) {
	pager := k.locations.NewListSupportedVirtualMachineSKUsPager(location, nil)
	all, err := api.Collect(ctx, pager, func(p armbatch.LocationClientListSupportedVirtualMachineSKUsResponse) []*armbatch.SupportedSKU {
		return p.Value
	})
	return list.Map(all, func(sku *armbatch.SupportedSKU) string { return api.Value(sku.Name) }), err
}

// quotas are the account's, less what its pools have.
func (k *batchService) quotas(ctx context.Context, s *live.Survey, name string) ([]preflight.Quota, error) {
	parent := s.Find(arm.TypeBatchAccount, name)
	account := accountOf(parent)
	if api.Value(account.PoolAllocationMode) == armbatch.PoolAllocationModeUserSubscription {
		return k.offered.ListQuotas(ctx, s.Cluster.Location)
	} else if account.DedicatedCoreQuota == nil {
		return nil, nil
	}
	used := map[string]int{}
	for _, e := range s.Found {
		if e.Parent == parent {
			size, _ := resources.LookupSize(poolOf(e).size) // the service counts one that is unknown here
			dedicated := (poolOf(e).current - poolOf(e).currentSpot) * size.VCPUs
			used[preflight.RegionalQuota] += dedicated
			used[strings.ToLower(size.QuotaFamily)] += dedicated
			used[preflight.SpotQuota] += poolOf(e).currentSpot * size.VCPUs
		}
	}
	quotas := []preflight.Quota{
		{Name: preflight.RegionalQuota, Used: used[preflight.RegionalQuota], Limit: int(*account.DedicatedCoreQuota)},
		{Name: preflight.SpotQuota, Used: used[preflight.SpotQuota], Limit: int(api.Value(account.LowPriorityCoreQuota))},
	}
	if !api.Value(account.DedicatedCoreQuotaPerVMFamilyEnforced) {
		return append(quotas, preflight.Quota{Name: preflight.EveryFamily, Limit: math.MaxInt32}), nil
	}
	for _, family := range account.DedicatedCoreQuotaPerVMFamily {
		name := api.Value(api.Value(family).Name)
		quotas = append(quotas, preflight.Quota{Name: name, Used: used[strings.ToLower(name)], Limit: int(api.Value(api.Value(family).CoreQuota))})
	}
	return quotas, nil
}

// accountOf is empty for an account that does not exist.
func accountOf(e *live.Existing) armbatch.AccountProperties {
	account, _ := api.Value(e).Details.(*armbatch.AccountProperties)
	return api.Value(account)
}

func (k *batchService) nameIsFree(ctx context.Context, location, name string) (bool, error) {
	question := armbatch.CheckNameAvailabilityParameters{Name: &name, Type: new(arm.TypeBatchAccount)}
	answer, err := k.locations.CheckNameAvailability(ctx, location, question, nil)
	return api.Value(answer.NameAvailable), api.Explain(err, arm.TypeBatchAccount, name)
}
