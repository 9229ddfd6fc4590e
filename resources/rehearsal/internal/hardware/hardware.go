// Package hardware says what a machine's node shows of its size: its processors,
// GPUs, InfiniBand ports and disks. Start with [Of].
package hardware

import (
	"fmt"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/state"
)

// The sizes that a node shows for disks whose real size is not known here.
const (
	ShownDiskGB      = 128
	shownLocalDiskGB = 1024
)

// Of is what the machine's size has. Where the table knows of GPUs or
// InfiniBand but not how many, there is one.
func Of(m *state.Machine) spec.Hardware {
	size, _ := resources.LookupSize(m.Size)
	h := spec.Hardware{
		CPUs: size.UsableVCPUs, MemoryMiB: int(size.MemoryGiB * 1024),
		GPUVendor: size.GPUVendor, GPUModel: size.GPUModel, GPUs: max(size.GPUs, 0),
		IBPorts: max(size.IBPorts, 0), IBRateGbps: size.IBRateGbps,
		FabricManager: size.FabricManager, GPULost: m.GPULost, IBDown: m.IBDown, SlowLink: m.SlowLink, GPUStuck: m.GPUStuck,
		Disks: disks(m.Profile),
	}
	if size.GPUs < 0 && size.GPUVendor != "" {
		h.GPUs = 1
	}
	if size.IBPorts < 0 && size.IBRateGbps > 0 {
		h.IBPorts = 1
	}
	return h
}

// generalSize gives the feature letters and the version of a general size from
// the fourth on. Of those, only one with a d has a disk of its own.
var generalSize = pattern.New(`(?i)^Standard_[DEF][\d-]+([a-z]*)_v([4-9])$`)

// disks lists a machine's disks under the names that Linux usually gives them.
func disks(p state.Profile) []spec.Disk {
	if p.Size == "" {
		return nil
	}
	general := generalSize.FindStringSubmatch(strings.ToLower(p.Size))
	ownDisk := general == nil || strings.Contains(general[1], "d")
	if general != nil && general[2] >= "6" {
		return nvmeDisks(p, ownDisk)
	}
	return append(scsiDisks(p, ownDisk), localDisks(0, localNVMeDisks(p.Size))...)
}

func scsiDisks(p state.Profile, temporary bool) []spec.Disk {
	disks := []spec.Disk{{Use: spec.SystemDisk, GB: ShownDiskGB, Links: []string{"disk/azure/root", "disk/cloud/azure_root"}}}
	if temporary {
		disks = append(disks, spec.Disk{Use: spec.TemporaryDisk, GB: ShownDiskGB, Links: []string{"disk/azure/resource", "disk/cloud/azure_resource"}})
	}
	for _, disk := range p.DataDisks {
		disks = append(disks, spec.Disk{Use: spec.DataDisk, GB: disk.GB, Links: []string{fmt.Sprint("disk/azure/scsi1/lun", disk.LUN)}})
	}
	for i := range disks {
		disks[i].Name = scsiName(i)
		disks[i].Model = "Virtual Disk"
	}
	return disks
}

// scsiName counts sda to sdz, and then from sdaa.
func scsiName(index int) string {
	const letters = 26
	if index < letters {
		return fmt.Sprintf("sd%c", 'a'+index)
	}
	return fmt.Sprintf("sd%c%c", 'a'+index/letters-1, 'a'+index%letters)
}

// nvmeDisks has the OS disk and the data disks as namespaces of one controller.
func nvmeDisks(p state.Profile, local bool) []spec.Disk {
	const model = "MSFT NVMe Accelerator v1.0"
	disks := []spec.Disk{{Name: "nvme0n1", Use: spec.SystemDisk, GB: ShownDiskGB, Model: model, Links: []string{"disk/azure/os"}}}
	for _, disk := range p.DataDisks {
		disks = append(disks, spec.Disk{
			Name: fmt.Sprint("nvme0n", disk.LUN+2), Use: spec.DataDisk, GB: disk.GB, Model: model,
			Links: []string{fmt.Sprint("disk/azure/data/by-lun/", disk.LUN)},
		})
	}
	if local {
		disks = append(disks, localDisks(1, 1)...)
	}
	return disks
}

func localDisks(firstController, count int) (disks []spec.Disk) {
	for i := range count {
		disks = append(disks, spec.Disk{
			Name: fmt.Sprintf("nvme%dn1", firstController+i), Use: spec.LocalDisk, GB: shownLocalDiskGB, Model: "Microsoft NVMe Direct Disk",
		})
	}
	return disks
}

// The sizes that have local NVMe disks, by how many.
var (
	diskPerEightCPUs = pattern.New(`^Standard_L\d+a?s_v[23]$`)
	oneDisk          = pattern.New(`^Standard_HB120.*_v2$`)
	twoDisks         = pattern.New(`^Standard_(HB.*_v[34]|HX.*)$`)
	diskPerGPU       = pattern.New(`^Standard_NC\d.*_[AH]100_v[45]$`)
	eightDisks       = pattern.New(`^Standard_(ND96.*|HB.*_v5)$`)
)

// localNVMeDisks counts the local NVMe disks of the storage, HPC and GPU sizes.
func localNVMeDisks(name string) int {
	switch size, _ := resources.LookupSize(name); {
	case diskPerEightCPUs.MatchString(size.Name):
		return size.VCPUs / 8
	case oneDisk.MatchString(size.Name):
		return 1
	case twoDisks.MatchString(size.Name):
		return 2
	case diskPerGPU.MatchString(size.Name):
		return size.GPUs
	case eightDisks.MatchString(size.Name):
		return 8
	}
	return 0
}
