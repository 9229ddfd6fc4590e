package resources

import (
	"cmp"
	"slices"

	"azrig/resources/internal/arm"
)

// DiskPlacement is where on its host an ephemeral boot disk lies.
type DiskPlacement string

// The values of [DiskPlacement].
const (
	CacheDisk    DiskPlacement = "CacheDisk"
	ResourceDisk DiskPlacement = "ResourceDisk"
	NVMeDisk     DiskPlacement = "NvmeDisk"
)

// DataDisk is a managed disk beside the boot disk.
type DataDisk struct {
	// SizeGB is 0 for the disk that the image has on this LUN.
	SizeGB int
	// SKU is empty for the same default as the boot disk's. UltraSSD_LRS also
	// turns on Ultra disks for the machine.
	SKU string
	// Caching is None, ReadOnly or ReadWrite, and empty for ReadWrite. It is
	// ignored on disks that Azure cannot cache.
	Caching string
}

const (
	defaultDiskSKU = "Premium_LRS"
	ultraSKU       = "UltraSSD_LRS"
	// uncachedFromGB is the size from which Azure caches no disk.
	uncachedFromGB = 4096
)

// BootDiskSKU returns the tier that a managed boot disk gets.
func (m Machine) BootDiskSKU() string { return cmp.Or(m.OSDiskSKU, defaultDiskSKU) }

func (m Machine) osDisk() arm.OSDisk {
	disk := arm.OSDisk{CreateOption: "FromImage", Caching: "ReadWrite", SizeGB: m.OSDiskGB}
	if m.EphemeralOSDisk == "" {
		disk.ManagedDisk = m.managedDisk(m.BootDiskSKU())
		return disk
	}
	disk.Caching = "ReadOnly"
	disk.Ephemeral = arm.Ephemeral{Option: "Local", Placement: arm.Text(string(m.EphemeralOSDisk))}
	return disk
}

func (m Machine) dataDisks() []arm.DataDisk {
	var disks []arm.DataDisk
	for lun, d := range m.DataDisks {
		sku := cmp.Or(d.SKU, defaultDiskSKU)
		caching := cmp.Or(d.Caching, "ReadWrite")
		if d.SizeGB >= uncachedFromGB || sku == ultraSKU || sku == "PremiumV2_LRS" {
			caching = "None"
		}
		disk := arm.DataDisk{LUN: lun, CreateOption: "Empty", SizeGB: d.SizeGB, Caching: arm.Text(caching), ManagedDisk: m.managedDisk(sku)}
		if d.SizeGB == 0 {
			disk.CreateOption = "FromImage"
		}
		disks = append(disks, disk)
	}
	return disks
}

func (m Machine) managedDisk(sku string) arm.ManagedDisk {
	disk := arm.ManagedDisk{SKU: arm.Text(sku)}
	if m.DiskEncryptionSet != "" {
		disk.EncryptionSet.ID = arm.Text(m.DiskEncryptionSet)
	}
	return disk
}

func (m Machine) hasUltraDisk() bool {
	return slices.ContainsFunc(m.DataDisks, func(d DataDisk) bool { return d.SKU == ultraSKU })
}
