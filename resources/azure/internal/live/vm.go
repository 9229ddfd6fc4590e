package live

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

type vmKind struct{ api *api.Client }

func (vmKind) Type() string { return arm.TypeVM }

func (vmKind) Names(m resources.Machine) []string { return m.HostNames() }

func (k vmKind) List(ctx context.Context, group string) ([]*Existing, error) {
	vms, err := api.Collect(ctx, k.api.VMs.NewListPager(group, nil), func(p armcompute.VirtualMachinesClientListResponse) []*armcompute.VirtualMachine {
		return p.Value
	})
	return list.Map(vms, ExistingVM), err
}

// ExistingVM describes a VM that the SDK has read.
func ExistingVM(vm *armcompute.VirtualMachine) *Existing {
	p := api.Value(vm.Properties)
	e := &Existing{
		ID: api.Value(vm.ID), Type: arm.TypeVM, Name: api.Value(vm.Name), Tags: vm.Tags, Provisioning: api.Value(p.ProvisioningState),
		Source: SourceOf(api.Value(p.StorageProfile).ImageReference, vm.Plan),
		Size:   string(api.Value(api.Value(p.HardwareProfile).VMSize)),
		OSDisk: api.Value(api.Value(api.Value(p.StorageProfile).OSDisk).Name),
		Spot:   isSpot(p.Priority), Principal: api.Value(api.Value(vm.Identity).PrincipalID), Location: api.Value(vm.Location),
	}
	e.Disks = []string{e.OSDisk}
	for _, disk := range api.Value(p.StorageProfile).DataDisks {
		if cameWithVM(api.Value(disk), e.Name) {
			e.Disks = append(e.Disks, api.Value(api.Value(disk).Name))
		}
	}
	e.Host = azure.Host{
		Name: cmp.Or(api.Value(api.Value(p.OSProfile).ComputerName), e.Name), ResourceID: e.ID, VMID: api.Value(p.VMID),
		Size: e.Size, Stage: azure.Stage(e.Tags.Get(tag.Stage)), Contents: tag.ContentsOf(e.Tags), PublicKeys: publicKeys(p.OSProfile),
		Windows: isWindows(p.OSProfile, p.StorageProfile), Image: bootedFrom(p.StorageProfile), Ephemeral: isEphemeral(p.StorageProfile),
	}
	for i, nic := range api.Value(p.NetworkProfile).NetworkInterfaces {
		if i == 0 || api.Value(api.Value(api.Value(nic).Properties).Primary) {
			e.nic = api.Value(api.Value(nic).ID)
		}
	}
	return e
}

func (k vmKind) Hosts(ctx context.Context, s *Survey, members []*Existing) (map[*Existing][]azure.Host, error) {
	views, err := k.instanceViews(ctx, s.Cluster.Group, members)
	if err != nil {
		return nil, err
	}
	hosts := map[*Existing][]azure.Host{}
	for i, e := range members {
		if views[i] == nil || strings.EqualFold(e.Provisioning, "Deleting") {
			continue
		}
		nic := api.Value(s.FindID(arm.TypeInterface, e.nic))
		hosts[e] = []azure.Host{e.liveHost(views[i].Statuses, nic, api.Value(s.FindID(arm.TypePublicIP, nic.PublicIP)))}
	}
	return hosts, nil
}

// liveHost completes a VM's host with its state and addresses.
func (e *Existing) liveHost(s Statuses, nic, public Existing) azure.Host {
	h := e.Host
	h.State = hostState(e.Provisioning, s, e.Spot && h.Stage == "" && e.Tags.Get(tag.Stopped) == "")
	h.Deallocated = s.Has("PowerState/deallocated")
	h.Failure, h.FailedAt = s.failure(h)
	h.PrivateIP = nic.Address
	h.PublicIP = public.Address
	h.FQDN = public.FQDN
	return h
}

// instanceViews returns each VM's view, or nil if the VM has just gone. Azure
// lists views only for a whole subscription, which may be huge, so a few VMs
// are asked one by one instead.
func (k vmKind) instanceViews(ctx context.Context, group string, vms []*Existing) ([]*armcompute.VirtualMachineInstanceView, error) {
	var listed map[string]*armcompute.VirtualMachineInstanceView
	if len(vms) > api.ParallelRequests {
		var err error
		listed, err = k.subscriptionViews(ctx)
		if err != nil && !api.HasStatus(err, http.StatusForbidden) {
			return nil, api.Explain(err, arm.TypeGroup, group)
		}
	}
	return api.Gather(ctx, vms, func(ctx context.Context, e *Existing) (*armcompute.VirtualMachineInstanceView, error) {
		if view := listed[strings.ToLower(e.ID)]; view != nil {
			return view, nil
		}
		vm, err := k.api.ReadVM(ctx, group, e.Name)
		if err != nil {
			return nil, api.Explain(api.UnlessAbsent(err), arm.TypeVM, e.Name)
		}
		return new(api.Value(api.Value(vm.Properties).InstanceView)), nil
	})
}

func (k vmKind) subscriptionViews(ctx context.Context) (map[string]*armcompute.VirtualMachineInstanceView, error) {
	pager := k.api.VMs.NewListAllPager(&armcompute.VirtualMachinesClientListAllOptions{StatusOnly: new("true")})
	vms, err := api.Collect(ctx, pager, func(p armcompute.VirtualMachinesClientListAllResponse) []*armcompute.VirtualMachine { return p.Value })
	views := map[string]*armcompute.VirtualMachineInstanceView{}
	for _, vm := range vms {
		views[strings.ToLower(api.Value(vm.ID))] = api.Value(vm.Properties).InstanceView
	}
	return views, err
}

// FindVM returns any VM as a host, or a *[azure.RefusedError] if there is none.
func (c *Reader) FindVM(ctx context.Context, group, name string) (azure.Host, error) {
	vm, err := c.api.ReadVM(ctx, group, name)
	if api.IsNotFound(err) {
		return azure.Host{}, api.Refuse("build it first, or correct its name", "there is no VM %s in group %s", name, group)
	}
	if err != nil {
		return azure.Host{}, api.Explain(err, arm.TypeVM, name)
	}
	e := ExistingVM(&vm)
	nic := &Existing{}
	public := &Existing{}
	// Either may be in another group.
	if id, err := sdkarm.ParseResourceID(e.nic); err == nil {
		answer, err := c.api.Interfaces.Get(ctx, id.ResourceGroupName, id.Name, nil)
		nic = ExistingInterface(&answer.Interface)
		if err != nil {
			return azure.Host{}, api.Explain(err, arm.TypeInterface, id.Name)
		}
	}
	if id, err := sdkarm.ParseResourceID(nic.PublicIP); err == nil {
		answer, err := c.api.Addresses.Get(ctx, id.ResourceGroupName, id.Name, nil)
		public = ExistingAddress(&answer.PublicIPAddress)
		if err != nil {
			return azure.Host{}, api.Explain(err, arm.TypePublicIP, id.Name)
		}
	}
	return e.liveHost(api.Value(api.Value(vm.Properties).InstanceView).Statuses, *nic, *public), nil
}

// ReadHostVM returns the single VM that is this very host, and its group.
func (c *Reader) ReadHostVM(ctx context.Context, h azure.Host) (vm armcompute.VirtualMachine, group string, err error) {
	id, err := sdkarm.ParseResourceID(h.ResourceID)
	if err != nil || !strings.EqualFold(id.ResourceType.String(), arm.TypeVM) {
		return vm, "", api.Refuse("build the image on a vm", "host %s is not a single VM, so it cannot be captured", h.Name)
	}
	vm, err = c.api.ReadVM(ctx, id.ResourceGroupName, id.Name)
	if err != nil {
		return vm, "", api.Explain(err, arm.TypeVM, id.Name)
	}
	if !strings.EqualFold(api.Value(api.Value(vm.Properties).VMID), h.VMID) {
		return vm, "", api.Refuse("build again", "VM %s has been replaced by another of the same name", id.Name)
	}
	return vm, id.ResourceGroupName, nil
}
