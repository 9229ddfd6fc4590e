package images

import (
	"cmp"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// The values of an image's SecurityType feature that matter here.
const (
	TrustedLaunch          = "TrustedLaunch"
	trustedLaunchSupported = "TrustedLaunchSupported"
)

// PlanOf reads the purchase plan of a definition.
func PlanOf(o document.Object) *state.Plan {
	return &state.Plan{Publisher: arm.Key(o.Text("publisher")), Product: arm.Key(o.Text("product")), Name: arm.Key(o.Text("name"))}
}

// OSType returns Linux or Windows.
func OSType(i state.Image) string {
	if i.Windows {
		return "Windows"
	}
	return "Linux"
}

// Describe adds what Azure learns from the image to a machine's properties.
func Describe(i state.Image, properties document.Object) {
	properties.Set("storageProfile.osDisk.osType", OSType(i))
	if i.Version != "" {
		properties.Set("storageProfile.imageReference.exactVersion", i.Version)
	}
}

// capturedImage finds a managed image, a gallery version, or the latest version
// of a gallery definition, that is ready in a region.
func capturedImage(c *provider.Change, id, location string) (*state.Resource, error) {
	if strings.EqualFold(arm.LastSegment(id), "latest") && arm.IsA(id, arm.TypeVersion) {
		id = arm.ParentID(id)
	}
	r := cmp.Or(c.Visible(id, arm.TypeImage), c.Visible(id, arm.TypeVersion), latestVersion(c, id, location))
	switch {
	case r != nil && r.Status() == arm.Succeeded && slices.Contains(regionsOf(r), location):
		return r, nil
	case arm.IsA(id, arm.TypeImage) || !strings.HasPrefix(arm.Key(arm.TypeOf(id)), arm.Key(arm.TypeGallery)):
		return nil, arm.NotFound("ImageNotFound", "The Image '%s' cannot be found in '%s' region.", id, location).At("imageReference")
	}
	return nil, arm.NotFound("GalleryImageNotFound", "The gallery image %s is not available in %s region. "+
		"Please contact image owner to replicate to this region, or change your requested region.", id, location).At("imageReference")
}

func regionsOf(r *state.Resource) []string {
	return append(arm.Map(r.Body.Objects("properties.publishingProfile.targetRegions"), func(region document.Object) string {
		return arm.CanonicalLocation(region.Text("name"))
	}), r.Location())
}

// imageOfVM has w's task capture a VM, and returns the VM's machine.
func imageOfVM(w *provider.Write, id string) (*state.Machine, error) {
	vm := w.Cloud.Visible(id, arm.TypeVM)
	if vm == nil || w.Cloud.Machines[vm.Machine] == nil {
		return nil, arm.NotFound("NotFound", "The source virtual machine %s was not found.", id)
	}
	m := w.Cloud.Machines[vm.Machine]
	switch {
	case vm.Location() != w.Location():
		return nil, arm.InvalidParameter("location", "The source virtual machine %s is in %s, and an image of it must be made in the same region.", id, vm.Location())
	case m.Power == state.PowerOn || m.Status != arm.Succeeded:
		return nil, arm.NotAllowed("The operation 'Create Image' requires the Virtual Machine '%s' to be Deallocated.", vm.Name())
	case !m.Generalized:
		return nil, arm.NotAllowed("The operation 'Create Image' requires the Virtual Machine '%s' to be Generalized.", vm.Name())
	}
	captured := m.Image
	captured.Stored = ""
	captured.Security = ""
	captured.Version = ""
	captured.LUNs = LUNsOf(vm.Body.Object("properties"))
	if vm.Body.Has("plan") {
		captured.Plan = PlanOf(vm.Body.Object("plan"))
	}
	if !captured.Windows {
		captured.Stored = arm.NewGUID()
		captured.Rootfs = m.Rootfs
		w.Task.Images = map[string]string{captured.Stored: m.ID}
	}
	w.Image = &captured
	return m, nil
}

// unchangedSource handles a PUT of an image that exists. It reports whether the
// image is there already, rather than to be captured.
func unchangedSource(w *provider.Write, source string) (bool, error) {
	if w.Old == nil || w.Old.Status() == arm.Failed {
		return false, nil
	}
	return true, w.Fixed("properties.", source, "hyperVGeneration")
}

func putImage(w *provider.Write) error {
	if !w.Body.Has("properties.sourceVirtualMachine.id") {
		return arm.NotRehearsed("managed images from anything but a VM")
	}
	w.Body.Default("properties.hyperVGeneration", "V1")
	w.Body.Set("properties.storageProfile.osDisk.osState", "Generalized")
	if exists, err := unchangedSource(w, "sourceVirtualMachine.id"); exists {
		describeManaged(*w.Image, w.Body)
		return err
	}
	m, err := imageOfVM(w, w.Body.Text("properties.sourceVirtualMachine.id"))
	switch {
	case err != nil:
		return err
	case m.TrustedLaunch:
		return arm.NotAllowed("Creation of managed images are not supported for virtual machine with TrustedLaunch security type.")
	case !w.Body.Is("properties.hyperVGeneration", m.Image.Generation):
		return arm.InvalidParameter("hyperVGeneration", "The hyperVGeneration '%s' of the image does not match that of its source, '%s'.",
			w.Body.Text("properties.hyperVGeneration"), m.Image.Generation)
	}
	describeManaged(*w.Image, w.Body)
	return nil
}

func describeManaged(i state.Image, body document.Object) {
	body.Set("properties.storageProfile.osDisk.osType", OSType(i))
	describeDisks(i, body, "dataDisks")
}

// describeDisks lists the data disks in an image's storage profile, under the name that its type has for them.
func describeDisks(i state.Image, body document.Object, name string) {
	if len(i.LUNs) > 0 {
		body.Set("properties.storageProfile."+name, arm.Map(i.LUNs, func(lun int) document.Object { return document.Object{"lun": lun} }))
	}
}

// LUNsOf returns the LUNs of the data disks in a VM's properties.
func LUNsOf(model document.Object) []int {
	return arm.Map(model.Objects("storageProfile.dataDisks"), func(disk document.Object) int { return disk.Int("lun") })
}

// Find resolves an imageReference for a machine in w's region.
func Find(w *provider.Write, reference document.Object) (state.Image, error) {
	id := reference.Text("id")
	switch {
	case reference == nil:
		return state.Image{}, arm.Missing("imageReference")
	case reference.Has("sharedGalleryImageId"):
		return findSharedImage(w.Cloud, reference, "sharedGalleryImageId")
	case reference.Has("communityGalleryImageId"):
		return findSharedImage(w.Cloud, reference, "communityGalleryImageId")
	case id == "":
		return findMarketplaceImage(w.Cloud, reference)
	case reference.Has("publisher") || reference.Has("version"):
		return state.Image{}, arm.InvalidParameter("imageReference", "An imageReference with an id cannot also have a publisher or a version.")
	}
	r, err := capturedImage(w.Cloud, id, w.Location())
	if err != nil {
		return state.Image{}, err
	}
	return *r.Image, nil
}
