package images

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// sourceVM is what an image takes from its VM and its cluster.
type sourceVM struct {
	// api is the client of the VM's subscription.
	api                 *api.Client
	vm                  *live.Existing
	group, location     string
	statuses            live.Statuses
	generation          string
	architecture        armcompute.Architecture
	trustedLaunch, nvme bool
	// encryption is nil unless the VM has a disk encryption set.
	encryption *armcompute.EncryptionImages
	// tags go on a gallery and a definition, as well as on the image.
	tags tag.Set
}

// imageTags takes the purchase plan, if that is to be a tag.
func (b sourceVM) imageTags(plan string) tag.Set {
	tags := maps.Clone(b.tags)
	tags.Put(tag.Plan, plan)
	tags.Put(tag.BaseImage, b.vm.Host.Image)
	tags.Put(tag.SourceVM, b.vm.Name)
	tag.PutContents(tags, b.vm.Host.Contents)
	return tags
}

func (c *Library) readSourceVM(ctx context.Context, cluster resources.Cluster, h azure.Host, recipe string) (sourceVM, error) {
	vm, group, err := c.reader.ReadHostVM(ctx, h)
	if err != nil {
		return sourceVM{}, err
	}
	p := api.Value(vm.Properties)
	e := live.ExistingVM(&vm)
	e.Host.Recipe = recipe
	b := sourceVM{
		api: c.api, vm: e, group: group, location: api.Value(vm.Location), statuses: api.Value(p.InstanceView).Statuses,
		generation:    string(api.Value(api.Value(p.InstanceView).HyperVGeneration)),
		architecture:  architectureOf(e.Size),
		trustedLaunch: api.Value(api.Value(p.SecurityProfile).SecurityType) == armcompute.SecurityTypesTrustedLaunch,
		nvme:          api.Value(api.Value(p.StorageProfile).DiskControllerType) == armcompute.DiskControllerTypesNVMe,
		encryption:    encryptionOf(api.Value(p.StorageProfile)),
		tags:          tag.OfCluster(cluster),
	}
	if b.generation == "" {
		b.generation, err = c.diskGeneration(ctx, group, e)
	}
	return b, err
}

// diskGeneration stands in for an instance view that names no generation. A
// guess would make an image that does not boot.
func (c *Library) diskGeneration(ctx context.Context, group string, vm *live.Existing) (string, error) {
	disk, err := c.api.Disks.Get(ctx, group, vm.OSDisk, nil)
	generation := string(api.Value(api.Value(disk.Properties).HyperVGeneration))
	if err == nil && generation == "" {
		return "", api.Refuse("check the VM in the Azure portal, then build again", "Azure does not say which Hyper-V generation VM %s has", vm.Name)
	}
	return generation, api.Explain(err, arm.TypeDisk, vm.OSDisk)
}

func architectureOf(size string) armcompute.Architecture {
	if azure.IsArm(size) {
		return armcompute.ArchitectureArm64
	}
	return armcompute.ArchitectureX64
}

// encryptionOf gives each disk of a gallery version the key that it had in the VM. It is nil
// if the VM's boot disk has none of a customer's.
func encryptionOf(disks armcompute.StorageProfile) *armcompute.EncryptionImages {
	setOf := func(disk *armcompute.ManagedDiskParameters) *string {
		return api.Value(api.Value(disk).DiskEncryptionSet).ID
	}
	boot := setOf(api.Value(disks.OSDisk).ManagedDisk)
	if boot == nil {
		return nil
	}
	encryption := &armcompute.EncryptionImages{OSDiskImage: &armcompute.OSDiskImageEncryption{DiskEncryptionSetID: boot}}
	for _, disk := range disks.DataDisks {
		set := cmp.Or(setOf(disk.ManagedDisk), boot)
		encryption.DataDiskImages = append(encryption.DataDiskImages, &armcompute.DataDiskImageEncryption{Lun: disk.Lun, DiskEncryptionSetID: set})
	}
	return encryption
}

// checkEncryption refuses a target that the VM's disk encryption set does not reach.
func (b sourceVM) checkEncryption(target resources.Capture) error {
	if b.encryption != nil && !target.StaysIn(b.api.Subscription, b.location) {
		return api.Refuse("capture it into a gallery there, with no other regions", "VM %s has a disk encryption set, which serves only its own subscription and region", b.vm.Name)
	}
	return nil
}

// inputsTag is on a VM that is to become an image: hashes of what reached it from outside.
const inputsTag = "azrig-inputs"

// BuildInputs returns what [Library.SetBuildInputs] recorded on a VM, if anything.
func (c *Library) BuildInputs(ctx context.Context, h azure.Host) (string, error) {
	vm, _, err := c.reader.ReadHostVM(ctx, h)
	return tag.Set(vm.Tags).Get(inputsTag), err
}

// SetBuildInputs records a short text on a VM, unless it is there already.
func (c *Library) SetBuildInputs(ctx context.Context, h azure.Host, inputs string) error {
	present, err := c.BuildInputs(ctx, h)
	if err != nil || present == inputs {
		return err
	}
	return api.Explain(c.api.PatchTags(ctx, h.ResourceID, armresources.TagsPatchOperationMerge, tag.Set{inputsTag: &inputs}), arm.TypeVM, h.Name)
}

// SetStage records a VM's stage, and with it the host's Contents. Its other tags stay.
func (c *Library) SetStage(ctx context.Context, h azure.Host, stage azure.Stage) error {
	vm, group, err := c.reader.ReadHostVM(ctx, h)
	tags := tag.Set(vm.Tags).Clone()
	if err != nil || azure.Stage(tags.Get(tag.Stage)) == stage {
		return err
	}
	tags.Put(tag.Stage, string(stage))
	tag.PutContents(tags, h.Contents)
	if err := c.api.SetVMTags(ctx, group, api.Value(vm.Name), tags); err != nil {
		return fmt.Errorf("recording the stage of %w", api.Explain(err, arm.TypeVM, h.Name))
	}
	return nil
}
