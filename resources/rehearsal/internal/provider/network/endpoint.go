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
	typeEndpoint  = "Microsoft.Network/privateEndpoints"
	typeZoneGroup = typeEndpoint + "/privateDnsZoneGroups"
)

// putEndpoint also makes the interface that holds the endpoint's address, as Azure does.
func putEndpoint(w *provider.Write) error {
	if err := cmp.Or(w.Fixed("properties.", "subnet.id"), checkConnection(w)); err != nil {
		return err
	}
	id := interfaceOf(w.Resource)
	if w.Old == nil {
		subnetID := w.Body.Text("properties.subnet.id")
		subnet, err := Join(w, subnetID)
		if err != nil {
			return err
		}
		place, err := subnet.Next()
		if err != nil {
			return err
		}
		address := document.Object{"privateIPAddress": place.Address.String(), "subnet": document.Object{"id": subnetID}, "primary": true}
		nic := state.NewResource(id, arm.TypeNIC, w.Location(), document.Object{
			"privateEndpoint":  document.Object{"id": w.ID},
			"ipConfigurations": []document.Object{{"name": "privateEndpointIpConfig", "properties": address}},
		})
		nic.Body["managedBy"] = w.ID
		nic.Uses = w.Uses
		nic.Interfaces = []state.Attachment{place}
		w.Cloud.Resources[nic.Key()] = nic
	}
	w.Uses = []string{arm.Key(id)}
	w.Body.Set("properties.networkInterfaces", []document.Object{{"id": id}})
	return nil
}

func interfaceOf(endpoint *state.Resource) string {
	return arm.GroupID(endpoint.ID) + "/providers/" + arm.TypeNIC + "/" + endpoint.Name() + ".nic." + endpoint.Seed
}

func eraseEndpoint(c *provider.Change, r *state.Resource) {
	delete(c.Resources, arm.Key(interfaceOf(r)))
}

// checkConnection records no use: what an endpoint leads to can still be deleted.
func checkConnection(w *provider.Write) error {
	connections := slices.Concat(w.Body.Objects("properties.privateLinkServiceConnections"), w.Body.Objects("properties.manualPrivateLinkServiceConnections"))
	if len(connections) != 1 {
		return arm.BadRequest("PrivateEndpointMustHaveOneConnection", "Private endpoint %s must have exactly one private link service connection.", w.ID)
	}
	id := connections[0].Text("properties.privateLinkServiceId")
	target := w.Cloud.Visible(id, arm.TypeOf(id))
	if target == nil {
		return w.BadReference(id)
	}
	offered := []string{"blob", "dfs", "file", "queue", "table", "web"}
	if target.Body.Is("kind", "FileStorage") {
		offered = []string{"file"}
	}
	if services := connections[0].Texts("properties.groupIds"); target.Is(arm.TypeAccount) && (len(services) != 1 || !arm.OneOf(services[0], offered...)) {
		return arm.BadRequest("IncorrectPrivateLinkServiceConnectionGroupId", "Private endpoint %s needs exactly one of the group ids %v.", w.ID, offered)
	}
	return nil
}

func putZoneGroup(w *provider.Write) error {
	for _, config := range w.Body.Objects("properties.privateDnsZoneConfigs") {
		if id := config.Text("properties.privateDnsZoneId"); w.Cloud.Visible(id, arm.TypeZone) == nil {
			return arm.BadRequest("InvalidPrivateDnsZoneIds", "Private dns zone group %s has invalid private dns zone ids %s.", w.ID, id)
		}
	}
	return nil
}
