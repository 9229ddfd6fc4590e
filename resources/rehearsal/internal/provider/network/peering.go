package network

import (
	"cmp"
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const (
	remotePath   = "properties.remoteVirtualNetwork.id"
	peeringsPath = "properties.virtualNetworkPeerings"
	// severedPath is set once the other half has been deleted.
	severedPath  = "properties.peeringState"
	disconnected = "Disconnected"
)

func putPeering(w *provider.Write) error {
	own := w.Parent()
	remote := w.Cloud.Visible(w.Body.Text(remotePath), arm.TypeNetwork)
	switch {
	case remote == nil:
		return w.BadReference(w.Body.Text(remotePath))
	case remote == own:
		return arm.BadRequest("CannotPeerVnetWithItself", "Peering %s refers to its own virtual network.", w.ID)
	case w.Old != nil && !w.Was().Is(remotePath, remote.ID):
		return arm.BadRequest("ChangingRemoteVirtualNetworkNotAllowed", "Changing property RemoteVirtualNetwork of peering %s is not allowed.", w.ID)
	case overlap(own.Body, remote.Body):
		return arm.BadRequest("VnetAddressSpacesOverlap", "Cannot create or update peering %s. Virtual networks %s and %s cannot be peered because their address spaces overlap.", w.ID, own.ID, remote.ID)
	}
	if half := peering(w.Cloud.State, remote.ID, own.ID); half != nil && half.Body.Is(severedPath, disconnected) {
		return arm.BadRequest("RemotePeeringIsDisconnected", "Peering %s cannot be created or updated because the remote peering %s is in Disconnected state. Delete it first.", w.ID, half.ID)
	}
	w.Body.Delete(severedPath)
	if w.Was().Has(severedPath) {
		w.Body.Set(severedPath, disconnected)
	}
	w.Body.Default("properties.allowVirtualNetworkAccess", true)
	return cmp.Or(checkOtherPeers(w, own, remote), checkRemoteGateway(w, own, remote))
}

func overlap(a, b document.Object) bool {
	const space = "properties.addressSpace.addressPrefixes"
	theirs := arm.Map(b.Texts(space), AddressRange)
	return slices.ContainsFunc(a.Texts(space), func(text string) bool { return slices.ContainsFunc(theirs, AddressRange(text).Overlaps) })
}

func checkOtherPeers(w *provider.Write, own, remote *state.Resource) error {
	for _, other := range w.Cloud.Below(own.ID, arm.TypePeering) {
		switch peer := w.Cloud.Find(other.Body.Text(remotePath)); {
		case peer == nil || other.Key() == w.Key():
		case peer == remote:
			return arm.BadRequest("AnotherPeeringAlreadyReferencesRemoteVnet", "Peering %s already references remote virtual network %s.", other.ID, remote.ID)
		case overlap(peer.Body, remote.Body):
			return arm.BadRequest("VnetAddressSpaceOverlapsWithAlreadyPeeredVnet", "The address space of %s overlaps with that of %s, which is already peered with %s.", remote.ID, peer.ID, own.ID)
		}
	}
	return nil
}

func checkRemoteGateway(w *provider.Write, own, remote *state.Resource) error {
	switch {
	case !w.Body.Bool("properties.useRemoteGateways"):
	case w.Body.Bool("properties.allowGatewayTransit"):
		return arm.BadRequest("AllowGatewayTransitAndUseRemoteGatewaysCannotBeBothTrue", "Peering %s cannot have both AllowGatewayTransit and UseRemoteGateways.", w.ID)
	case w.Cloud.User(own.ID, arm.TypeGateway) != nil:
		return arm.BadRequest("ParentVnetAlreadyHasGateways", "Peering %s cannot use remote gateways, because its virtual network has a gateway.", w.ID)
	case w.Cloud.User(remote.ID, arm.TypeGateway) == nil:
		return arm.BadRequest("RemoteVnetHasNoGateways", "Peering %s cannot have UseRemoteGateway flag set to true, because remote virtual network %s does not have any gateways.", w.ID, remote.ID)
	}
	return nil
}

// peering returns the half that leads from one network to another, or nil.
func peering(s *state.State, from, to string) *state.Resource {
	for _, r := range s.Below(from, arm.TypePeering) {
		if r.Body.Is(remotePath, to) {
			return r
		}
	}
	return nil
}

func showPeering(s *provider.View, r *state.Resource, body document.Object) {
	if peering(s.State, r.Body.Text(remotePath), arm.ParentID(r.ID)) != nil {
		body.Default(severedPath, "Connected")
	}
	body.Default(severedPath, "Initiated")
}

func erasePeering(c *provider.Change, r *state.Resource) {
	if half := peering(c.State, r.Body.Text(remotePath), arm.ParentID(r.ID)); half != nil {
		half.Body.Set(severedPath, disconnected)
	}
}

// keepPeerings leaves peerings to their own resources, so that writing a network
// without them keeps them. It refuses an address space that would break one.
func keepPeerings(w *provider.Write) error {
	for _, inline := range w.Body.Objects(peeringsPath) {
		if w.Cloud.Find(w.ID+"/virtualNetworkPeerings/"+inline.Text("name")) == nil {
			return arm.NotRehearsed("peerings written inside their network")
		}
	}
	w.Body.Delete(peeringsPath)
	for _, r := range w.Cloud.Below(w.ID, arm.TypePeering) {
		if remote := w.Cloud.Find(r.Body.Text(remotePath)); remote != nil && overlap(w.Body, remote.Body) {
			return arm.BadRequest("VnetAddressSpacesOverlap", "The address space of %s would overlap with that of its peer %s.", w.ID, remote.ID)
		}
	}
	return nil
}
