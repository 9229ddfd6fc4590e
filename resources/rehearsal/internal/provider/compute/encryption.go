package compute

import (
	"cmp"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const (
	typeEncryptionSet = "Microsoft.Compute/diskEncryptionSets"
	atHostPath        = "securityProfile.encryptionAtHost"
	encryptionSetPath = "managedDisk.diskEncryptionSet.id"
)

func putEncryptionSet(w *provider.Write) error {
	if !w.Body.Has("properties.activeKey.keyUrl") {
		return arm.Missing("activeKey")
	}
	w.Body.Default("properties.encryptionType", "EncryptionAtRestWithCustomerKey")
	return nil
}

// hasFeature is true of every feature, unless a fault says otherwise.
func hasFeature(s *provider.View, name string) bool {
	return s.Faults.Count(fault.UnregisteredFeature, "", name) == 0
}

func getFeature(s *provider.View, q *arm.Request) (arm.Reply, error) {
	name := arm.LastSegment(q.Path)
	status := "NotRegistered"
	if hasFeature(s, name) {
		status = "Registered"
	}
	return arm.OK(document.Object{
		"id": q.Path, "name": "Microsoft.Compute/" + name, "type": "Microsoft.Features/providers/features", "properties": document.Object{"state": status},
	}), nil
}

// checkPrepared checks what a VM, or a scale set's model of one, needs of its subscription.
func checkPrepared(w *provider.Write, model document.Object) error {
	if model.Bool(atHostPath) && !hasFeature(w.Cloud.View, "EncryptionAtHost") {
		return arm.InvalidParameter(atHostPath, "The property '%s' is not valid because the 'Microsoft.Compute/EncryptionAtHost' feature is not enabled for this subscription.", atHostPath)
	}
	return cmp.Or(useEncryptionSets(w, model), attachIdentities(w))
}

func useEncryptionSets(w *provider.Write, model document.Object) error {
	for _, disk := range append(model.Objects("storageProfile.dataDisks"), model.Object("storageProfile.osDisk")) {
		id := disk.Text(encryptionSetPath)
		if id == "" {
			continue
		}
		_, err := w.Use(id, typeEncryptionSet)
		if err != nil || !arm.Within(id, arm.SubscriptionID(w.ID)) {
			return arm.NotFound("NotFound", "DiskEncryptionSet '%s' was not found in the subscription and region of '%s'.", id, w.Name())
		}
	}
	return nil
}

// attachIdentities records no use: an identity that is attached can still be deleted.
func attachIdentities(w *provider.Write) error {
	attached := w.Body.Object("identity.userAssignedIdentities")
	if len(attached) > 0 && !strings.Contains(arm.Key(w.Body.Text("identity.type")), "userassigned") {
		return arm.InvalidParameter("identity", "The identity ids are only supported for 'UserAssigned' identity type.")
	}
	for _, id := range attached.Keys() {
		identity := w.Cloud.Visible(id, arm.TypeUserIdentity)
		if identity == nil {
			return arm.BadRequest("FailedIdentityOperation", "Identity operation for resource '%s' failed: the identity '%s' was not found.", w.ID, id)
		}
		attached[id] = document.Object{"principalId": identity.Body.Text("properties.principalId"), "clientId": identity.Body.Text("properties.clientId")}
	}
	return nil
}

func checkEncryptionUpdate(w *provider.Write, m *state.Machine) error {
	if m.Power == state.PowerOn && w.Body.Bool("properties."+atHostPath) != w.Was().Bool("properties."+atHostPath) {
		return arm.NotAllowed("'%s' can be updated only when VM is in deallocated state.", atHostPath)
	}
	return nil
}
