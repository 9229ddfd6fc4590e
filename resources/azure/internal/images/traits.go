package images

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/preflight"
)

// withFeatures completes an image whose generation is known, and so whose
// features are too: one that is not listed is one that it lacks.
func withFeatures(i preflight.Image, security, controllers string) preflight.Image {
	if i.Generation == "" {
		return i
	}
	i.Security = cmp.Or(security, "Standard")
	i.NVMe = resources.Unsupported
	if strings.Contains(strings.ToLower(controllers), "nvme") {
		i.NVMe = resources.Supported
	}
	return i
}

func marketplaceTraits(p armcompute.VirtualMachineImageProperties) preflight.Image {
	features := map[string]string{}
	for _, f := range p.Features {
		features[api.Value(api.Value(f).Name)] = api.Value(api.Value(f).Value)
	}
	i := preflight.Image{
		Generation: string(api.Value(p.HyperVGeneration)), Architecture: string(api.Value(p.Architecture)),
		OS: string(api.Value(api.Value(p.OSDiskImage).OperatingSystem)),
	}
	if state := api.Value(api.Value(p.ImageDeprecationStatus).ImageState); state != armcompute.ImageStateActive {
		i.Deprecation = string(state)
	}
	if i.Generation != "" {
		i.LUNs = lunsOf(p.DataDiskImages, func(d armcompute.DataDiskImage) *int32 { return d.Lun })
	}
	if i.Generation == "V1" { // Arm64 came after it
		i.Architecture = string(armcompute.ArchitectureX64)
	}
	return withFeatures(i, features[securityFeature], features[controllerFeature])
}

func galleryTraits(d *armcompute.GalleryImageProperties, v armcompute.GalleryImageVersionProperties) preflight.Image {
	return withFeatures(preflight.Image{
		Generation: generationOf(d.HyperVGeneration), Architecture: string(cmp.Or(api.Value(d.Architecture), armcompute.ArchitectureX64)),
		OS: string(api.Value(d.OSType)), OSDiskGB: int(api.Value(api.Value(api.Value(v.StorageProfile).OSDiskImage).SizeInGB)),
		LUNs: lunsOf(api.Value(v.StorageProfile).DataDiskImages, func(d armcompute.GalleryDataDiskImage) *int32 { return d.Lun }),
	}, feature(d, securityFeature), feature(d, controllerFeature))
}

func managedTraits(p armcompute.ImageProperties) preflight.Image {
	disk := api.Value(api.Value(p.StorageProfile).OSDisk)
	return withFeatures(preflight.Image{
		Generation: generationOf(p.HyperVGeneration), Architecture: string(armcompute.ArchitectureX64),
		OS: string(api.Value(disk.OSType)), OSDiskGB: int(api.Value(disk.DiskSizeGB)), Managed: true,
		LUNs: lunsOf(api.Value(p.StorageProfile).DataDisks, func(d armcompute.ImageDataDisk) *int32 { return d.Lun }),
	}, "", "")
}

// lunsOf is never nil, which would stand for unknown.
func lunsOf[T any](disks []*T, lun func(T) *int32) []int {
	luns := []int{}
	for _, disk := range disks {
		luns = append(luns, int(api.Value(lun(api.Value(disk)))))
	}
	return luns
}

// Siblings returns the other forms of a marketplace image that can be found.
// They are only suggestions, so a failure to read one is passed over.
func (c *Library) Siblings(ctx context.Context, location string, image resources.Image) []preflight.Image {
	if image.Publisher == "" {
		return nil
	}
	listed, _ := c.api.Marketplace.ListSKUs(ctx, azure.CanonicalRegion(location), image.Publisher, image.Offer, nil)
	skus := list.Map(listed.VirtualMachineImageResourceArray, func(r *armcompute.VirtualMachineImageResource) string { return api.Value(api.Value(r).Name) })
	var found []preflight.Image
	for _, sibling := range preflight.Siblings(image, skus) {
		if src, err := c.resolveMarketplace(ctx, location, sibling); err == nil && src.Traits.Generation != "" {
			src.Traits.Name = sibling.String()
			found = append(found, src.Traits)
		}
	}
	return found
}
