package network

import (
	"cmp"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const gatewaySubnet = "GatewaySubnet"

func putGateway(w *provider.Write) error {
	configs := w.Body.Objects("properties.ipConfigurations")
	if len(configs) == 0 || !w.Body.Has("properties.sku.name") {
		return arm.BadRequest("InvalidGatewayConfiguration", "Virtual network gateway %s needs a SKU and an IP configuration.", w.ID)
	}
	for _, config := range configs {
		if err := cmp.Or(placeGateway(w, config.Text("properties.subnet.id")), exposeGateway(w, config.Text("properties.publicIPAddress.id"))); err != nil {
			return err
		}
	}
	w.Keep("properties.resourceGuid", arm.NewGUID())
	return nil
}

func placeGateway(w *provider.Write, subnetID string) error {
	network, _, err := useSubnet(w, subnetID)
	if err != nil {
		return err
	}
	if !arm.OneOf(arm.LastSegment(subnetID), gatewaySubnet) {
		return arm.BadRequest("InvalidGatewaySubnet", "Virtual network gateway %s can be created only in a subnet with the name '%s'.", w.ID, gatewaySubnet)
	}
	if slices.ContainsFunc(w.Cloud.Users(network.ID), func(other *state.Resource) bool {
		return other.Is(arm.TypeGateway) && other.Key() != w.Key() && other.Body.Is("properties.gatewayType", w.Body.Text("properties.gatewayType"))
	}) {
		return arm.BadRequest("MultipleGatewaysOfSameTypeUseSameVnet", "Virtual network %s already has a gateway of this type.", network.ID)
	}
	pool := w.Body.Object("properties.vpnClientConfiguration.vpnClientAddressPool")
	if pool == nil {
		return nil
	}
	if overlap(network.Body, document.Object{"properties": document.Object{"addressSpace": pool}}) {
		return arm.BadRequest("VpnClientAddressPoolOverlapsWithVnet", "The VPN client address pool of %s overlaps with the address space of %s.", w.ID, network.ID)
	}
	_, err = parsePrefixes(w.ID, pool.Texts("addressPrefixes"))
	return err
}

func exposeGateway(w *provider.Write, addressID string) error {
	if err := claimPublicIP(w, addressID); err != nil {
		return err
	}
	zonal := len(w.Cloud.Find(addressID).Body.Texts("zones")) > 0
	switch redundant := strings.HasSuffix(arm.Key(w.Body.Text("properties.sku.name")), "az"); {
	case redundant && !zonal:
		return arm.BadRequest("VmssVpnGatewayPublicIpsMustHaveZonesConfigured", "Standard Public IPs associated with VPN Gateways with AZ VPN skus must have zones configured.")
	case !redundant && zonal:
		return arm.BadRequest("RegionalVmssVpnGatewayPublicIpsMustNotHaveZonesConfigured", "Standard Public IPs associated with VPN gateways with non-AZ VPN skus cannot have zones configured.")
	}
	return nil
}
