package compute

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/hardware"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/state"
)

const (
	// maxCachedDiskGB is also the limit for an OS disk.
	maxCachedDiskGB = 4095
	maxDiskGB       = 32767
	maxUltraDiskGB  = 65536
	maxLUN          = 63
	defaultDiskGB   = 30

	diskSKU  = "managedDisk.storageAccountType"
	ultraSSD = "UltraSSD_LRS"
)

// checkStorage checks the disks of a VM, or of a scale set's model of one.
func checkStorage(w *provider.Write, model document.Object, size resources.Size) error {
	os := model.Object("storageProfile.osDisk")
	data := model.Objects("storageProfile.dataDisks")
	if err := cmp.Or(checkOSDisk(os), checkDiskSKU(os, size), checkEphemeral(model)); err != nil {
		return err
	}
	for i, disk := range data {
		if slices.ContainsFunc(data[:i], func(other document.Object) bool { return other.Int("lun") == disk.Int("lun") }) {
			return arm.InvalidParameter("dataDisk.lun", "A disk at LUN %d already exists.", disk.Int("lun"))
		}
		if err := cmp.Or(checkDataDisk(disk), checkDiskSKU(disk, size)); err != nil {
			return err
		}
		if disk.Is(diskSKU, ultraSSD) && !w.Body.Bool("properties.additionalCapabilities.ultraSSDEnabled") {
			return arm.NotAllowed("Managed disks with 'UltraSSD_LRS' storage account type can be used only when 'additionalCapabilities.ultraSSDEnabled' is set.")
		}
	}
	return nil
}

// checkImageDisks requires of a new machine that lists data disks all of its image's, and no other from it.
func checkImageDisks(w *provider.Write, model document.Object, boots state.Image) error {
	listed := images.LUNsOf(model)
	if w.Old != nil || boots.Assumed || len(listed) == 0 {
		return nil
	}
	for _, disk := range model.Objects("storageProfile.dataDisks") {
		if disk.Is("createOption", "FromImage") && !slices.Contains(boots.LUNs, disk.Int("lun")) {
			return arm.InvalidParameter("dataDisk.lun", "The image has no data disk at LUN %d.", disk.Int("lun"))
		}
	}
	if slices.ContainsFunc(boots.LUNs, func(lun int) bool { return !slices.Contains(listed, lun) }) {
		return arm.InvalidParameter("storageProfile", "StorageProfile.dataDisks.lun does not have required value(s) for image specified in storage profile.")
	}
	return nil
}

func checkOSDisk(os document.Object) error {
	switch {
	case os != nil && !os.Is("createOption", "FromImage"):
		return arm.NotRehearsed("an OS disk whose createOption is not FromImage")
	case uncacheable(os.Text(diskSKU)):
		return arm.InvalidParameter("osDisk."+diskSKU, "Storage account type %s is not supported for OS disks.", os.Text(diskSKU))
	case os.Has("diskSizeGB") && (os.Int("diskSizeGB") < 1 || os.Int("diskSizeGB") > maxCachedDiskGB):
		return arm.InvalidParameter("osDisk.diskSizeGB", "The size of an OS disk must be between 1 and %d GB.", maxCachedDiskGB)
	}
	return nil
}

func uncacheable(sku string) bool { return arm.OneOf(sku, ultraSSD, "PremiumV2_LRS") }

func checkDiskSKU(disk document.Object, size resources.Size) error {
	switch sku := disk.Text(diskSKU); {
	case !arm.OneOf(sku, "", "Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS") && !uncacheable(sku):
		return arm.InvalidParameter(diskSKU, "The value '%s' of parameter %s is invalid.", sku, diskSKU)
	case !arm.OneOf(disk.Text("caching"), "", "None", "ReadOnly", "ReadWrite"):
		return arm.InvalidParameter("caching", "The value '%s' of parameter caching is invalid.", disk.Text("caching"))
	case sku != "" && !strings.HasPrefix(arm.Key(sku), "standard") && size.PremiumStorage == resources.Unsupported:
		return arm.InvalidParameter(diskSKU, "Requested operation cannot be performed because storage account type '%s' is not supported for VM size '%s'.", sku, size.Name)
	}
	return nil
}

func checkDataDisk(disk document.Object) error {
	gb := disk.Int("diskSizeGB")
	most := maxDiskGB
	if uncacheable(disk.Text(diskSKU)) {
		most = maxUltraDiskGB
	}
	switch {
	case !disk.Has("lun") || disk.Int("lun") < 0 || disk.Int("lun") > maxLUN:
		return arm.InvalidParameter("dataDisk.lun", "A data disk needs a LUN between 0 and %d.", maxLUN)
	case !arm.OneOf(disk.Text("createOption"), "Empty", "FromImage", "Attach"):
		return arm.InvalidValue("dataDisk.createOption")
	case (disk.Has("diskSizeGB") || disk.Is("createOption", "Empty")) && (gb < 1 || gb > most):
		return arm.InvalidParameter("dataDisk.diskSizeGB", "The size of the data disk must be between 1 and %d GB.", most)
	case !arm.OneOf(disk.Text("caching"), "", "None") && (gb > maxCachedDiskGB || uncacheable(disk.Text(diskSKU))):
		return arm.InvalidParameter("dataDisk.caching", "Only Disk CachingType 'None' is supported for a disk of this type, or with size greater than %d GB.", maxCachedDiskGB)
	}
	return nil
}

func isEphemeral(model document.Object) bool {
	return model.Has("storageProfile.osDisk.diffDiskSettings")
}

func checkEphemeral(model document.Object) error {
	switch os := model.Object("storageProfile.osDisk"); {
	case !isEphemeral(model):
	case !os.Is("diffDiskSettings.option", "Local") || !arm.OneOf(os.Text("diffDiskSettings.placement"), "", "CacheDisk", "ResourceDisk", "NvmeDisk"):
		return arm.InvalidValue("osDisk.diffDiskSettings")
	case !os.Is("caching", "ReadOnly"):
		return arm.BadRequest("NotSupported", "Ephemeral OS disk is supported only with ReadOnly caching.")
	case isSpot(model) && !model.Is("evictionPolicy", "Delete"):
		return arm.BadRequest("NotSupported", "Azure Spot Virtual Machines with an Ephemeral OS disk support only the eviction policy 'Delete'.")
	}
	return nil
}

func readDataDisks(model document.Object) (disks []state.DataDisk) {
	for _, disk := range model.Objects("storageProfile.dataDisks") {
		disks = append(disks, state.DataDisk{LUN: disk.Int("lun"), GB: cmp.Or(disk.Int("diskSizeGB"), hardware.ShownDiskGB)})
	}
	slices.SortFunc(disks, func(a, b state.DataDisk) int { return cmp.Compare(a.LUN, b.LUN) })
	return disks
}

func disksOf(vm document.Object) []document.Object {
	storage := vm.Object("properties.storageProfile")
	return append([]document.Object{storage.Object("osDisk")}, storage.Objects("dataDisks")...)
}

// planDisks completes a VM's disks, and returns the resources that they need.
func planDisks(w *provider.Write, m *state.Machine) ([]*state.Resource, error) {
	w.Body.Default("properties.storageProfile.osDisk.createOption", "FromImage")
	var fresh []*state.Resource
	for i, disk := range disksOf(w.Body) {
		if disk.Has("diffDiskSettings") {
			continue // an ephemeral disk is no resource
		}
		role := "OsDisk_1"
		if i > 0 {
			role = "lun_" + strconv.Itoa(disk.Int("lun"))
		}
		disk.Default("name", diskName(w.Name(), role, m))
		disk.Default("deleteOption", "Detach")
		disk.Default("diskSizeGB", defaultDiskGB)
		r, err := planDisk(w, disk)
		if err != nil {
			return nil, err
		}
		if r == nil {
			continue
		}
		if i == 0 {
			r.Body.Object("properties").Merge(document.Object{"osType": images.OSType(m.Image), "hyperVGeneration": m.Image.Generation})
		}
		fresh = append(fresh, r)
	}
	return fresh, nil
}

func planDisk(w *provider.Write, disk document.Object) (*state.Resource, error) {
	if disk.Is("createOption", "Attach") {
		attached, err := w.Use(disk.Text("managedDisk.id"), arm.TypeDisk)
		if err == nil {
			disk.Set("diskSizeGB", attached.Body.Int("properties.diskSizeGB"))
			disk.Set(diskSKU, attached.Body.Text("sku.name"))
		}
		return nil, err
	}
	// Azure spells the group of a disk that it makes in capitals.
	id := arm.SubscriptionID(w.ID) + "/resourceGroups/" + strings.ToUpper(arm.LastSegment(arm.GroupID(w.ID))) + "/providers/" + arm.TypeDisk + "/" + disk.Text("name")
	disk.Set("managedDisk.id", id)
	w.Uses = append(w.Uses, arm.Key(id))
	switch {
	case !arm.PlainName.MatchString(disk.Text("name")):
		return nil, arm.InvalidValue("disk.name")
	case w.Old != nil && slices.Contains(w.Old.Uses, arm.Key(id)):
		return nil, nil
	case w.Cloud.Find(id) != nil:
		return nil, arm.Conflict("ConflictingUserInput", "Disk %s already exists in resource group %s. Only CreateOption.Attach is supported.", disk.Text("name"), arm.LastSegment(arm.GroupID(id)))
	}
	r := state.NewResource(id, arm.TypeDisk, w.Location(), document.Object{
		"diskSizeGB": disk.Int("diskSizeGB"), "creationData": document.Object{"createOption": disk.Text("createOption")},
	})
	r.Body.Set("sku.name", cmp.Or(disk.Text(diskSKU), "Standard_LRS"))
	return r, nil
}

// diskName is the name that Azure gives a disk that was given none.
func diskName(owner, role string, m *state.Machine) string {
	return fmt.Sprintf("%.36s_%s_%s", owner, role, strings.ReplaceAll(m.ID, "-", ""))
}

func showDisk(s *provider.View, r *state.Resource, body document.Object) {
	body.Set("properties.diskState", "Unattached")
	if vm := s.User(r.ID, arm.TypeVM); vm != nil {
		body.Set("properties.diskState", "Attached")
		body.Set("managedBy", vm.ID)
	}
}
