package live

import (
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/internal/pattern"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// DisksOf returns the disks that came with a VM. One that an arm_resource made has a life of its own.
func (s *Survey) DisksOf(vm *Existing) []*Existing {
	var disks []*Existing
	for _, name := range vm.Disks {
		if disk := s.Find(arm.TypeDisk, name); disk != nil && !disk.IsGeneric() {
			disks = append(disks, disk)
		}
	}
	return disks
}

// disksOfAll returns the disks that came with any of the VMs among some resources.
func (s *Survey) disksOfAll(some []*Existing) map[*Existing]bool {
	disks := map[*Existing]bool{}
	for _, e := range some {
		for _, disk := range s.DisksOf(e) {
			disks[disk] = true
		}
	}
	return disks
}

// givenDiskName matches what azrig, or else Azure, names the disks of a new VM.
var givenDiskName = pattern.New(`(?i)(` + arm.DiskSuffix + `|` + arm.DataDiskInfix + `\d+|_(osdisk_|disk|lun_)[\d_]+_[0-9a-f]{32})$`)

// cameWithVM is false of a data disk that somebody added, whether attached or made empty for the purpose.
func cameWithVM(disk armcompute.DataDisk, vm string) bool {
	name := api.Value(disk.Name)
	switch {
	case api.HasPrefixFold(name, vm+"_") && givenDiskName.MatchString(name):
		return true
	case api.Value(disk.CreateOption) == armcompute.DiskCreateOptionTypesAttach:
		return false
	}
	return api.Value(disk.CreateOption) == armcompute.DiskCreateOptionTypesFromImage || api.Value(disk.DeleteOption) == armcompute.DiskDeleteOptionTypesDelete
}

// isAddedDisk is true of somebody's disk even if it has the cluster's tags, which
// Azure copies from a VM to each disk that is made through it.
func (s *Survey) isAddedDisk(e *Existing) bool {
	if !e.Is(arm.TypeDisk) || e.IsGeneric() || givenDiskName.MatchString(e.Name) {
		return false
	}
	return !slices.ContainsFunc(s.All(), func(vm *Existing) bool { return api.ContainsFold(vm.Disks, e.Name) })
}
