package api

import (
	"context"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources/azure"
	"azrig/resources/internal/arm"
)

// BusyPatience outlasts the three minutes for which Azure holds on to the
// interface of a VM that it failed to create.
const BusyPatience = 4 * time.Minute

// ReadGroup returns nil if the group does not exist.
func (c *Client) ReadGroup(ctx context.Context, name string) (*armresources.ResourceGroup, error) {
	answer, err := c.Groups.Get(ctx, name, nil)
	if IsNotFound(err) {
		return nil, nil
	}
	return &answer.ResourceGroup, Explain(err, arm.TypeGroup, name)
}

// EnsureGroup makes the group if it is absent. It never writes to one that
// exists, which would replace its tags.
func (c *Client) EnsureGroup(ctx context.Context, name, location string, tags map[string]*string, report Reporter) (created bool, err error) {
	if group, err := c.ReadGroup(ctx, name); group != nil || err != nil {
		return false, err
	}
	return true, report.Track(arm.TypeGroup, name, azure.StateCreating, azure.StateCreated, func() error {
		_, err := c.Groups.CreateOrUpdate(ctx, name, armresources.ResourceGroup{Location: &location, Tags: tags}, nil)
		return err
	})
}

// PatchTags merges or deletes some of a resource's tags, and waits while it is busy.
func (c *Client) PatchTags(ctx context.Context, id string, operation armresources.TagsPatchOperation, tags map[string]*string) error {
	if len(tags) == 0 {
		return nil
	}
	patch := armresources.TagsPatchResource{Operation: &operation, Properties: &armresources.Tags{Tags: tags}}
	giveUp := time.Now().Add(BusyPatience)
	return Poll(ctx, func(ctx context.Context) (bool, error) {
		err := Await(ctx, func(ctx context.Context) (*runtime.Poller[armresources.TagsClientUpdateAtScopeResponse], error) {
			return c.Tags.BeginUpdateAtScope(ctx, strings.TrimPrefix(id, "/"), patch, nil)
		})
		// A resource that it depends on may be getting its own tags.
		if HasCode(err, "AnotherOperationInProgress") && time.Now().Before(giveUp) {
			return false, nil
		}
		return true, err
	})
}

// ReadVM returns a VM with its instance view.
func (c *Client) ReadVM(ctx context.Context, group, name string) (armcompute.VirtualMachine, error) {
	answer, err := c.VMs.Get(ctx, group, name, &armcompute.VirtualMachinesClientGetOptions{Expand: new(armcompute.InstanceViewTypesInstanceView)})
	return answer.VirtualMachine, err
}

// SetVMTags replaces all the tags of a VM.
func (c *Client) SetVMTags(ctx context.Context, group, name string, tags map[string]*string) error {
	return Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientUpdateResponse], error) {
		return c.VMs.BeginUpdate(ctx, group, name, armcompute.VirtualMachineUpdate{Tags: tags}, nil)
	})
}

// DeallocateVM waits until a VM has stopped and is no longer billed.
func (c *Client) DeallocateVM(ctx context.Context, group, name string) error {
	return Await(ctx, func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientDeallocateResponse], error) {
		return c.VMs.BeginDeallocate(ctx, group, name, nil)
	})
}
