package blocks

import (
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

const (
	maxDataDisks  = 64
	maxDataDiskGB = 65536
	// maxPlainDiskGB holds for all but Ultra and Premium v2 disks.
	maxPlainDiskGB = 32767
)

func osDiskSKUs() []string {
	return []string{"Premium_LRS", "Premium_ZRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Standard_LRS"}
}

func (m *MachineDraft) readDisks() {
	o := m.Object
	m.OSDiskGB = o.Integer("os_disk_size", 0, 0, 4095)
	m.OSDiskSKU = tree.Choice(o, "os_storage_sku", "Premium_LRS", osDiskSKUs()...)
	placement := tree.Choice(o, "ephemeral_os_disk_placement", resources.CacheDisk, resources.CacheDisk, resources.ResourceDisk, resources.NVMeDisk)
	if o.Flag("ephemeral_os_disk", false) {
		m.EphemeralOSDisk = placement
	}

	sku := tree.Choice(o, "storage_sku", "Premium_LRS", append(osDiskSKUs(), "PremiumV2_LRS", "UltraSSD_LRS")...)
	caching := tree.Choice(o, "storage_cache", "ReadWrite", "ReadWrite", "ReadOnly", "None")
	sizes := o.List("data_disks")
	if len(sizes) > maxDataDisks {
		o.Log.Errorf(o.ValueAt("data_disks"), "Too many disks", "No size takes more than %d data disks, and this list has %d. Use fewer, larger ones.", maxDataDisks, len(sizes))
		return
	}
	for _, item := range sizes {
		size, _ := item.AsInteger(o.Log, "Each item of data_disks", 0, maxDataDiskGB)
		if size > maxPlainDiskGB && sku != "PremiumV2_LRS" && sku != "UltraSSD_LRS" {
			o.Log.Errorf(item.At, "Disk too large", "A %s disk has at most %d GB. Use several, or PremiumV2_LRS.", sku, maxPlainDiskGB)
		}
		m.DataDisks = append(m.DataDisks, resources.DataDisk{SizeGB: size, SKU: sku, Caching: caching})
	}
}

// readSecureBoot reads HCL's secure_boot, which is a part of Trusted Launch.
func (m *MachineDraft) readSecureBoot() {
	const key = "secure_boot"
	on := m.Object.Flag(key, m.TrustedLaunch)
	if on && !m.TrustedLaunch {
		m.Object.Log.Errorf(m.Object.KeyAt(key), "Secure Boot needs Trusted Launch", "Add trusted_launch = true, or remove secure_boot.")
	}
	m.NoSecureBoot = m.TrustedLaunch && !on
}

// readEncryption comes after the disks have been read.
func (m *MachineDraft) readEncryption() {
	o := m.Object
	m.EncryptionAtHost = o.Flag("encryption_at_host", false)
	m.DiskEncryptionSet = o.Name("disk_encryption_set", encryptionSet)
	if m.EphemeralOSDisk != "" {
		o.Refuse([]string{"disk_encryption_set"}, "Conflicting keys", "An ephemeral boot disk takes no key of yours. Remove %s or ephemeral_os_disk.")
	}
}
