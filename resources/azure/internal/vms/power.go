// Package vms acts on VMs and on the instances of scale sets: it stops, starts and
// removes them, and reads their boot logs. Start with [Client].
package vms

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Client acts on the hosts of one subscription.
type Client struct {
	API    *api.Client
	Reader *live.Reader
}

// maxPowerCalls keeps within Azure's allowance of writes.
const maxPowerCalls = 50

// Deallocate stops hosts and their charges, and erases their local disks.
func (c *Client) Deallocate(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	vm := func(h azure.Host) error {
		if err := c.markStopped(ctx, cluster, h, true); err != nil {
			return err
		}
		return c.API.DeallocateVM(ctx, cluster.Group, path.Base(h.ResourceID))
	}
	set := func(name string, ids *armcompute.VirtualMachineScaleSetVMInstanceIDs) error {
		return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachineScaleSetsClientDeallocateResponse], error) {
			return c.API.ScaleSets.BeginDeallocate(ctx, cluster.Group, name, &armcompute.VirtualMachineScaleSetsClientBeginDeallocateOptions{VMInstanceIDs: ids})
		})
	}
	return powerSwitch{"deallocating", "deallocated", vm, set, api.NewReporter(report)}.apply(hosts)
}

// Start starts hosts that are stopped or evicted. Single VMs go first, since
// they are the servers that a scale set's hosts boot against.
func (c *Client) Start(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	vm := func(h azure.Host) error {
		if err := api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientStartResponse], error) {
			return c.API.VMs.BeginStart(ctx, cluster.Group, path.Base(h.ResourceID), nil)
		}); err != nil {
			return err
		}
		return c.markStopped(ctx, cluster, h, false)
	}
	set := func(name string, ids *armcompute.VirtualMachineScaleSetVMInstanceIDs) error {
		return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachineScaleSetsClientStartResponse], error) {
			return c.API.ScaleSets.BeginStart(ctx, cluster.Group, name, &armcompute.VirtualMachineScaleSetsClientBeginStartOptions{VMInstanceIDs: ids})
		})
	}
	starting := powerSwitch{"starting", "started", vm, set, api.NewReporter(report)}
	vms := bySet(hosts)[""]
	if err := starting.apply(vms); err != nil {
		return err
	}
	return starting.apply(slices.DeleteFunc(slices.Clone(hosts), func(h azure.Host) bool { return setOf(h) == "" }))
}

// Restart reboots hosts on the hardware that they have, even if they hang. Their local disks are kept.
func (c *Client) Restart(ctx context.Context, cluster resources.Cluster, hosts []azure.Host, report func(azure.Progress)) error {
	vm := func(h azure.Host) error {
		return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientRestartResponse], error) {
			return c.API.VMs.BeginRestart(ctx, cluster.Group, path.Base(h.ResourceID), nil)
		})
	}
	set := func(name string, ids *armcompute.VirtualMachineScaleSetVMInstanceIDs) error {
		return api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachineScaleSetsClientRestartResponse], error) {
			return c.API.ScaleSets.BeginRestart(ctx, cluster.Group, name, &armcompute.VirtualMachineScaleSetsClientBeginRestartOptions{VMInstanceIDs: ids})
		})
	}
	return powerSwitch{"restarting", "restarted", vm, set, api.NewReporter(report)}.apply(hosts)
}

// markStopped tells a spot VM that was stopped from one that was evicted, which
// Azure does not. One with a stage never counts as evicted.
func (c *Client) markStopped(ctx context.Context, cluster resources.Cluster, h azure.Host, stopped bool) error {
	if h.Stage != "" || !slices.ContainsFunc(cluster.Machines, func(m resources.Machine) bool { return m.Name == h.Machine && m.Spot }) {
		return nil
	}
	vm, group, err := c.Reader.ReadHostVM(ctx, h)
	tags := tag.Set(vm.Tags).Clone()
	if err != nil || stopped == (tags.Get(tag.Stopped) != "") {
		return err
	}
	tags.Put(tag.Stopped, map[bool]string{true: "true"}[stopped])
	return c.API.SetVMTags(ctx, group, api.Value(vm.Name), tags)
}

// powerSwitch is one action, in its form for a VM and for a scale set.
type powerSwitch struct {
	during, after string
	vm            func(azure.Host) error
	set           func(name string, ids *armcompute.VirtualMachineScaleSetVMInstanceIDs) error
	report        api.Reporter
}

// apply goes on after a failure.
func (s powerSwitch) apply(hosts []azure.Host) (err error) {
	var mu sync.Mutex
	var work sync.WaitGroup
	slots := make(chan struct{}, maxPowerCalls)
	run := func(resourceType, name string, action func() error) {
		slots <- struct{}{}
		work.Go(func() {
			failed := s.report.Track(resourceType, name, s.during, s.after, action)
			<-slots
			mu.Lock()
			defer mu.Unlock()
			err = errors.Join(err, failed)
		})
	}
	for name, members := range bySet(hosts) {
		if name != "" {
			ids := list.Map(members, instanceID)
			run(arm.TypeScaleSet, name, func() error { return s.set(name, &armcompute.VirtualMachineScaleSetVMInstanceIDs{InstanceIDs: ids}) })
			continue
		}
		for _, h := range members {
			run(arm.TypeVM, h.Name, func() error { return s.vm(h) })
		}
	}
	work.Wait()
	return err
}
