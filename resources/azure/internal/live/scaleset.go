package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

type scaleSetKind struct{ api *api.Client }

func (scaleSetKind) Type() string { return arm.TypeScaleSet }

func (scaleSetKind) Names(m resources.Machine) []string { return []string{m.Name} }

func (k scaleSetKind) List(ctx context.Context, group string) ([]*Existing, error) {
	sets, err := api.Collect(ctx, k.api.ScaleSets.NewListPager(group, nil), func(p armcompute.VirtualMachineScaleSetsClientListResponse) []*armcompute.VirtualMachineScaleSet {
		return p.Value
	})
	return list.Map(sets, func(set *armcompute.VirtualMachineScaleSet) *Existing {
		p := api.Value(set.Properties)
		profile := api.Value(p.VirtualMachineProfile)
		return &Existing{
			ID: api.Value(set.ID), Type: arm.TypeScaleSet, Name: api.Value(set.Name), Tags: set.Tags, Provisioning: api.Value(p.ProvisioningState),
			Source: SourceOf(api.Value(profile.StorageProfile).ImageReference, set.Plan),
			Size:   api.Value(api.Value(set.SKU).Name), Capacity: int(api.Value(api.Value(set.SKU).Capacity)), Spot: isSpot(profile.Priority),
			Principal: api.Value(api.Value(set.Identity).PrincipalID), Location: api.Value(set.Location),
		}
	}), err
}

func (k scaleSetKind) Hosts(ctx context.Context, s *Survey, members []*Existing) (map[*Existing][]azure.Host, error) {
	hosts := map[*Existing][]azure.Host{}
	for _, set := range members {
		var err error
		hosts[set], err = k.setHosts(ctx, s.Cluster.Group, set)
		if err != nil {
			return nil, api.Explain(err, arm.TypeScaleSet, set.Name)
		}
	}
	return hosts, nil
}

// setHosts leaves out instances that are being deleted, as the spare ones of
// an overprovisioned set are.
func (k scaleSetKind) setHosts(ctx context.Context, group string, set *Existing) ([]azure.Host, error) {
	pager := k.api.Instances.NewListPager(group, set.Name, &armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: new("instanceView")})
	instances, err := api.Collect(ctx, pager, func(p armcompute.VirtualMachineScaleSetVMsClientListResponse) []*armcompute.VirtualMachineScaleSetVM {
		return p.Value
	})
	if err != nil {
		return nil, err
	}
	addresses, err := k.privateAddresses(ctx, group, set.Name)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(instances, func(a, b *armcompute.VirtualMachineScaleSetVM) int {
		x := api.Value(a.InstanceID) // a decimal number
		y := api.Value(b.InstanceID)
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	var hosts []azure.Host
	for _, vm := range instances {
		p := api.Value(vm.Properties)
		if strings.EqualFold(api.Value(p.ProvisioningState), "Deleting") {
			continue
		}
		view := api.Value(p.InstanceView)
		h := azure.Host{
			Name:       cmp.Or(api.Value(api.Value(p.OSProfile).ComputerName), api.Value(view.ComputerName), api.Value(vm.Name)),
			ResourceID: api.Value(vm.ID), VMID: api.Value(p.VMID), Size: cmp.Or(api.Value(api.Value(vm.SKU).Name), set.Size),
			PrivateIP: addresses[strings.ToLower(api.Value(vm.ID))],
			State:     hostState(api.Value(p.ProvisioningState), view.Statuses, false), PublicKeys: publicKeys(p.OSProfile),
			Windows: isWindows(p.OSProfile, p.StorageProfile), Image: bootedFrom(p.StorageProfile), Ephemeral: isEphemeral(p.StorageProfile),
		}
		h.Deallocated = Statuses(view.Statuses).Has("PowerState/deallocated")
		h.Failure, h.FailedAt = Statuses(view.Statuses).failure(h)
		hosts = append(hosts, h)
	}
	return hosts, nil
}

// privateAddresses maps the lower-case ids of a set's instances to their addresses.
func (k scaleSetKind) privateAddresses(ctx context.Context, group, set string) (map[string]string, error) {
	pager := k.api.Interfaces.NewListVirtualMachineScaleSetNetworkInterfacesPager(group, set, nil)
	nics, err := api.Collect(ctx, pager, func(p armnetwork.InterfacesClientListVirtualMachineScaleSetNetworkInterfacesResponse) []*armnetwork.Interface {
		return p.Value
	})
	addresses := map[string]string{}
	for _, nic := range nics {
		p := api.Value(nic.Properties)
		if id := strings.ToLower(api.Value(api.Value(p.VirtualMachine).ID)); addresses[id] == "" || api.Value(p.Primary) {
			addresses[id] = api.Value(primaryIP(nic).PrivateIPAddress)
		}
	}
	return addresses, err
}

// InstancesOf returns the hosts of one scale set.
func (c *Reader) InstancesOf(ctx context.Context, group string, set *Existing) ([]azure.Host, error) {
	return scaleSetKind{c.api}.setHosts(ctx, group, set)
}
