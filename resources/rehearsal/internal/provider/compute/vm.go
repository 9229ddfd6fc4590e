package compute

import (
	"cmp"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/state"
)

func putVM(w *provider.Write) error {
	old := w.Cloud.Machines[w.Machine]
	m, err := designVM(w, old)
	if err != nil {
		return err
	}
	disks, err := planDisks(w, m)
	if err != nil {
		return err
	}
	for _, disk := range disks {
		w.Cloud.Resources[disk.Key()] = disk
	}
	w.Machine = m.ID
	w.Body.Set("properties.vmId", m.ID)
	w.Body.Delete("properties.osProfile.customData", "properties.osProfile.adminPassword")
	w.Cloud.Machines[m.ID] = m
	followIdentity(w, m)
	switch {
	case old == nil || old.Status == arm.Failed:
		w.Cloud.Boot(w.Task, m, arm.Creating)
	case old.Power == state.PowerOn && !strings.EqualFold(old.Size, m.Size):
		m.Stale = true
		w.Cloud.Boot(w.Task, m, arm.Updating)
	}
	return nil
}

// designVM returns the machine that a VM's definition asks for.
func designVM(w *provider.Write, old *state.Machine) (*state.Machine, error) {
	model := w.Body.Object("properties")
	m := &state.Machine{ID: arm.NewGUID(), Owner: w.ID, Name: model.Text("osProfile.computerName")}
	var err error
	if old != nil {
		*m = *old
		err = checkVMUpdate(w, old)
	} else {
		w.CustomData = arm.GUID(model.Text("osProfile.customData"))
		m.Image, err = images.Find(w, model.Object("storageProfile.imageReference"))
	}
	if err != nil {
		return nil, err
	}
	m.Profile, err = newProfile(w, model, model.Text("hardwareProfile.vmSize"), m.Image)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkComputerName(m.Name, m.Image.Windows), attachNICs(w, m), usePlacement(w)); err != nil {
		return nil, err
	}
	images.Describe(m.Image, model)
	if old != nil {
		m.Rootfs = old.Rootfs
	}
	if old == nil || !arm.OneOf(old.Size, m.Size) {
		return m, checkPurchase(w, m)
	}
	return m, nil
}

func generalizedError(operation string, m *state.Machine) error {
	return arm.NotAllowed("Operation '%s' is not allowed on VM '%s' since the VM is generalized.", operation, m.ResourceName())
}

func checkVMUpdate(w *provider.Write, m *state.Machine) error {
	model := w.Body.Object("properties")
	before := w.Was().Object("properties")
	if m.Generalized {
		return generalizedError("Update VM", m)
	}
	if m.Power == state.PowerDeleted {
		return arm.NotAllowed("Operation 'Update VM' is not allowed on VM '%s' since the VM is marked for deletion.", w.Name())
	}
	if model == nil {
		return arm.Missing("properties")
	}
	if data := model.Text("osProfile.customData"); data != "" && arm.GUID(data) != w.CustomData {
		return arm.ChangeNotAllowed("osProfile.customData")
	}
	for _, path := range []string{"securityProfile.securityType", "storageProfile.osDisk.name", "storageProfile.imageReference.exactVersion"} {
		if before.Has(path) {
			model.Default(path, before.Get(path))
		}
	}
	return cmp.Or(
		w.Fixed("properties.osProfile.", "adminUsername", "computerName", "linuxConfiguration.ssh.publicKeys"),
		w.Fixed("properties.storageProfile.", "imageReference", "osDisk.name", "osDisk.diffDiskSettings"),
		w.Fixed("properties.", "priority", "availabilitySet.id", "securityProfile.securityType"),
		w.Fixed("", "zones"), checkEncryptionUpdate(w, m))
}

func attachNICs(w *provider.Write, m *state.Machine) error {
	references := w.Body.Objects("properties.networkProfile.networkInterfaces")
	if len(references) == 0 {
		return arm.BadRequest("VirtualMachineMustHaveAtLeastOneNetworkInterface", "Virtual machine %s must have at least one network interface.", w.ID)
	}
	for _, reference := range references {
		id := reference.Text("id")
		nic, err := w.Use(id, arm.TypeNIC)
		if err != nil {
			return arm.NotFound("NotFound", "Resource %s not found.", id)
		}
		if vm := w.Cloud.User(id, arm.TypeVM); vm != nil && vm.Key() != w.Key() {
			return arm.BadRequest("NicInUse", "Network Interface %s is used by existing resource %s.", id, vm.ID)
		}
		if err := cmp.Or(checkAcceleration(nic.Body, m.Size), checkAddressZones(w, nic)); err != nil {
			return err
		}
	}
	place := w.Cloud.Find(arm.Primary(references).Text("id")).Interfaces[0]
	if w.Old != nil && place != m.Attachment {
		return arm.NotRehearsed("changing the private address of a VM")
	}
	m.Attachment = place
	return nil
}

// eraseVM deletes the disks, NICs and addresses whose deleteOption says so.
func eraseVM(c *provider.Change, vm *state.Resource) {
	for _, disk := range disksOf(vm.Body) {
		if disk.Is("deleteOption", "Delete") {
			delete(c.Resources, arm.Key(disk.Text("managedDisk.id")))
		}
	}
	for _, reference := range vm.Body.Objects("properties.networkProfile.networkInterfaces") {
		nic := c.Find(reference.Text("id"))
		if nic == nil || !reference.Is("properties.deleteOption", "Delete") {
			continue
		}
		delete(c.Resources, nic.Key())
		for _, config := range nic.Body.Objects("properties.ipConfigurations") {
			if address := config.Object("properties.publicIPAddress"); address.Is("properties.deleteOption", "Delete") {
				delete(c.Resources, arm.Key(address.Text("id")))
			}
		}
	}
}

func showVM(s *provider.View, r *state.Resource, withView bool) document.Object {
	body := s.Show(r)
	if m := s.Machines[r.Machine]; m != nil && withView {
		body.Set("properties.instanceView", instanceView(m))
	}
	return body
}

func getVM(s *provider.View, q *arm.Request) (arm.Reply, error) {
	r, err := s.Resource(q.Path)
	if err != nil {
		return arm.Reply{}, err
	}
	return arm.OK(showVM(s, r, q.Expands("instanceView"))), nil
}

func listVMs(s *provider.View, q *arm.Request) (arm.Reply, error) {
	scope, err := s.ListScope(q)
	switch {
	case err != nil:
		return arm.Reply{}, err
	case q.Query.Has("$filter"):
		return arm.Reply{}, arm.NotRehearsed("filters on VMs")
	case q.Expands("instanceView"):
		return arm.Reply{}, arm.BadRequest("BadRequest", "Expand Instance View is only supported when Virtual Machine Scale Set resource filter is applied.")
	}
	statusOnly := scope == arm.SubscriptionID(q.Path) && strings.EqualFold(q.Query.Get("statusOnly"), "true")
	return arm.Page(q, s.Below(scope, arm.TypeVM), func(r *state.Resource) document.Object {
		body := showVM(s, r, statusOnly)
		if statusOnly {
			body.Delete("tags", "plan")
			body["properties"] = document.Object{"vmId": r.Machine, "instanceView": body.Get("properties.instanceView")}
		}
		return body
	})
}

// checkNotCapturing refuses to delete a VM that an image is being made from.
func checkNotCapturing(s *provider.View, vm *state.Resource) error {
	for _, j := range s.Jobs {
		for _, t := range j.Tasks {
			for _, source := range t.Images {
				if source != "" && source == vm.Machine {
					return arm.NotAllowed("Operation 'delete' is not allowed on VM '%s' while an image is being created from it.", vm.Name())
				}
			}
		}
	}
	return nil
}
