package arm

import (
	"path"
	"slices"
	"strings"

	"azrig/internal/list"
)

// The resource types that azrig writes or refers to.
const (
	TypeNetwork       = "Microsoft.Network/virtualNetworks"
	TypeSubnet        = TypeNetwork + "/subnets"
	TypeNATGateway    = "Microsoft.Network/natGateways"
	TypePublicIP      = "Microsoft.Network/publicIPAddresses"
	TypeSecurityGroup = "Microsoft.Network/networkSecurityGroups"
	TypeInterface     = "Microsoft.Network/networkInterfaces"
	TypeVM            = "Microsoft.Compute/virtualMachines"
	TypeScaleSet      = "Microsoft.Compute/virtualMachineScaleSets"
	TypeDisk          = "Microsoft.Compute/disks"
	TypeImage         = "Microsoft.Compute/images"
	TypeGallery       = "Microsoft.Compute/galleries"
	TypeDefinition    = TypeGallery + "/images"
	TypeVersion       = TypeDefinition + "/versions"

	TypePeering         = TypeNetwork + "/virtualNetworkPeerings"
	TypeRouteTable      = "Microsoft.Network/routeTables"
	TypeRoute           = TypeRouteTable + "/routes"
	TypeVPNGateway      = "Microsoft.Network/virtualNetworkGateways"
	TypeDNSZone         = "Microsoft.Network/privateDnsZones"
	TypeDNSLink         = TypeDNSZone + "/virtualNetworkLinks"
	TypeEndpoint        = "Microsoft.Network/privateEndpoints"
	TypeZoneGroup       = TypeEndpoint + "/privateDnsZoneGroups"
	TypePlacementGroup  = "Microsoft.Compute/proximityPlacementGroups"
	TypeAvailabilitySet = "Microsoft.Compute/availabilitySets"
	TypeStorageAccount  = "Microsoft.Storage/storageAccounts"
	TypeContainer       = TypeStorageAccount + "/blobServices/containers"
	TypeShare           = TypeStorageAccount + "/fileServices/shares"
	TypeNetAppAccount   = "Microsoft.NetApp/netAppAccounts"
	TypePool            = TypeNetAppAccount + "/capacityPools"
	TypeVolume          = TypePool + "/volumes"
	TypeLustre          = "Microsoft.StorageCache/amlFilesystems"
	TypeRoleAssignment  = "Microsoft.Authorization/roleAssignments"
	TypeRoleDefinition  = "Microsoft.Authorization/roleDefinitions"
	TypeGroup           = "Microsoft.Resources/resourceGroups"
	TypeDeployment      = "Microsoft.Resources/deployments"

	TypeUserIdentity  = "Microsoft.ManagedIdentity/userAssignedIdentities"
	TypeEncryptionSet = "Microsoft.Compute/diskEncryptionSets"
	TypeFeature       = "Microsoft.Compute/features"
	TypeSKU           = "Microsoft.Compute/skus"

	TypeMLWorkspace  = "Microsoft.MachineLearningServices/workspaces"
	TypeMLCompute    = TypeMLWorkspace + "/computes"
	TypeVault        = "Microsoft.KeyVault/vaults"
	TypeInsights     = "Microsoft.Insights/components"
	TypeAlertRule    = "Microsoft.AlertsManagement/smartDetectorAlertRules"
	TypeActionGroup  = "Microsoft.Insights/actionGroups"
	TypeBatchAccount = "Microsoft.Batch/batchAccounts"
	TypeBatchPool    = TypeBatchAccount + "/pools"
)

// The API versions that several types share. computeAPI is the first that takes
// the security type Standard without a subscription feature.
const (
	computeAPI = "2025-11-01"
	galleryAPI = "2025-03-03"
	networkAPI = "2025-07-01"
	dnsAPI     = "2024-06-01"
	storageAPI = "2025-06-01"
	netAppAPI  = "2025-06-01"
	batchAPI   = "2025-06-01"
	vaultAPI   = "2026-02-01"
	mlAPI      = "2025-06-01"
)

// Type is all that azrig knows of a resource type, apart from how to declare it.
type Type struct {
	Name string
	// API is the one version with which it is written, read and deleted. It is
	// empty where the SDK's own stands.
	API string
	// Deletion is the round in which it is deleted, which comes after those of all
	// the types that can be using it. It is 0 for a type that no destroy deletes.
	Deletion int
	Traits   Trait
	// MaxTags is 0 for Azure's usual limit.
	MaxTags int
	// Settings say what may change once it exists. The rest of a template reaches only new resources.
	Settings []Setting
	// ReadOnly lists the properties that Azure adds to its answers and its template schemas
	// lack. Azure passes over any that are missing here. A path may go through a list.
	ReadOnly string
	// Interfaces matches, as [path.Match] does, the names of the network interfaces that Azure
	// makes for one in its group, and deletes with it.
	Interfaces string
}

// Trait is a set of facts about a [Type].
type Trait uint

// The values of [Trait].
const (
	// HoldsData marks what a destroy leaves for as long as others use it.
	HoldsData Trait = 1 << iota
	// HasHosts marks what provides a machine's hosts.
	HasHosts
	// Main marks what makes a cluster what it is: a machine, a network or a store.
	Main
	// Untagged marks what has neither tags nor a location.
	Untagged
	// Parent marks what takes along children that may be somebody else's.
	Parent
	// NeverAdopted marks what holds far more than a config can say.
	NeverAdopted
	// SoftDeleted marks what keeps its name for days after it is deleted, unless it is purged.
	SoftDeleted
	// NetworkPart marks a network, and what gives it routes, names and a way out.
	NetworkPart
	// OnePerNetwork marks what must be deleted before another can take its place.
	OnePerNetwork
	// OnePerVM marks what a group may have so many of that they are listed, and not read singly.
	OnePerVM
	// InSubnet marks data that needs its network for as long as it exists.
	InSubnet
)

// types is the table of resource types.
var types = []Type{
	{Name: TypeVM, API: computeAPI, Deletion: 1, Traits: Main | HasHosts | OnePerVM, Settings: vmSettings(),
		ReadOnly: "vmId instanceView storageProfile.imageReference.exactVersion osProfile.requireGuestProvisionSignal"},
	{Name: TypeScaleSet, API: computeAPI, Deletion: 1, Traits: Main | HasHosts, Settings: scaleSetSettings(),
		ReadOnly: "uniqueId virtualMachineProfile.storageProfile.imageReference.exactVersion virtualMachineProfile.osProfile.requireGuestProvisionSignal"},
	{Name: TypeDisk, API: "2025-01-02", Deletion: 2},
	{Name: TypeAvailabilitySet, API: computeAPI, Deletion: 2, ReadOnly: "statuses",
		Settings: []Setting{{Key: "proximity_placement_group", Paths: at("properties.proximityPlacementGroup")}}},
	{Name: TypePlacementGroup, API: computeAPI, Deletion: 3},
	{Name: TypeGallery, API: galleryAPI},
	{Name: "Microsoft.Compute/locations/sharedGalleries", API: galleryAPI},
	{Name: "Microsoft.Compute/locations/communityGalleries", API: galleryAPI},
	{Name: TypeRoleAssignment, API: "2022-04-01", Deletion: 1, Traits: Untagged},

	{Name: TypeNetwork, API: networkAPI, Deletion: 3, Traits: Main | NetworkPart, Settings: networkSettings(),
		ReadOnly: "flowLogs subnets.properties.ipConfigurations subnets.properties.ipConfigurationProfiles subnets.properties.privateEndpoints " +
			"subnets.properties.serviceAssociationLinks subnets.properties.resourceNavigationLinks subnets.properties.purpose subnets.properties.delegations.properties.actions"},
	{Name: TypeSubnet, API: networkAPI, Deletion: 3, Traits: Untagged},
	{Name: TypePeering, API: networkAPI, Deletion: 1, Traits: Untagged, Settings: []Setting{{Key: "peers",
		Paths: at("properties.allowVirtualNetworkAccess", "properties.allowForwardedTraffic", "properties.allowGatewayTransit", "properties.useRemoteGateways")}}},
	{Name: TypeInterface, API: networkAPI, Deletion: 2, Traits: OnePerVM, Settings: interfaceSettings(),
		ReadOnly: "macAddress primary virtualMachine hostedWorkloads tapConfigurations vnetEncryptionSupported defaultOutboundConnectivityEnabled " +
			"dnsSettings.appliedDnsServers dnsSettings.internalDomainNameSuffix dnsSettings.internalFqdn"},
	{Name: TypePublicIP, API: networkAPI, Deletion: 5, Traits: OnePerVM, ReadOnly: "ipConfiguration dnsSettings.fqdn",
		Settings: []Setting{{Key: "dns_name", Paths: at("properties.dnsSettings.domainNameLabel")}}},
	{Name: TypeSecurityGroup, API: networkAPI, Deletion: 4, Traits: OnePerVM, Settings: securityGroupSettings(), ReadOnly: "defaultSecurityRules networkInterfaces subnets flowLogs"},
	{Name: TypeNATGateway, API: networkAPI, Deletion: 4, Traits: NetworkPart, ReadOnly: "subnets"},
	{Name: TypeRouteTable, API: networkAPI, Deletion: 4, Traits: NetworkPart, ReadOnly: "subnets"},
	{Name: TypeRoute, API: networkAPI, Deletion: 1, Traits: Untagged,
		Settings: []Setting{{Key: "routes", Paths: at("properties.addressPrefix", "properties.nextHopType", "properties.nextHopIpAddress"), Rule: Resent}}},
	{Name: TypeVPNGateway, API: networkAPI, Deletion: 2, Traits: NetworkPart | OnePerNetwork, Settings: gatewaySettings(), ReadOnly: "inboundDnsForwardingEndpoint"},
	{Name: TypeBastion, API: networkAPI, Deletion: 1, Traits: NetworkPart | OnePerNetwork, Settings: bastionSettings()},
	{Name: TypeDNSZone, API: dnsAPI, Deletion: 2, Traits: NetworkPart | Parent, MaxTags: 15},
	{Name: TypeDNSLink, API: dnsAPI, Deletion: 1, Traits: NetworkPart | OnePerNetwork},
	{Name: TypeEndpoint, API: networkAPI, Deletion: 1, ReadOnly: "networkInterfaces",
		Settings: []Setting{{Key: "subnet", Paths: at("properties.subnet"), Rule: Fixed}}},
	{Name: TypeZoneGroup, API: networkAPI, Traits: Untagged, Settings: []Setting{{Key: "dns_zones", Paths: at("properties.privateDnsZoneConfigs")}}},

	{Name: TypeStorageAccount, API: storageAPI, Deletion: 3, Traits: Main | HoldsData, Settings: storageAccountSettings(),
		ReadOnly: "creationTime keyCreationTime primaryEndpoints primaryLocation secondaryEndpoints secondaryLocation statusOfPrimary statusOfSecondary privateEndpointConnections"},
	{Name: TypeContainer, API: storageAPI, Deletion: 1, Traits: HoldsData | Untagged},
	{Name: TypeShare, API: storageAPI, Deletion: 1, Traits: HoldsData | Untagged, Settings: []Setting{{Key: "size", Paths: at("properties.shareQuota")}},
		ReadOnly: "lastModifiedTime leaseState leaseStatus shareUsageBytes accessTierChangeTime"},
	{Name: TypeNetAppAccount, API: netAppAPI, Deletion: 3, Traits: Main | Parent, Settings: netAppAccountSettings()},
	{Name: TypePool, API: netAppAPI, Deletion: 2, Traits: Parent, ReadOnly: "poolId totalThroughputMibps utilizedThroughputMibps", Settings: []Setting{
		{Key: "size", Paths: at("properties.size"), Quiet: true},
		{Key: "service_level", Paths: at("properties.serviceLevel"), Rule: Fixed},
	}},
	{Name: TypeVolume, API: netAppAPI, Deletion: 1, Traits: HoldsData | InSubnet, ReadOnly: "fileSystemId mountTargets", Settings: []Setting{
		{Key: "size", Paths: at("properties.usageThreshold"), Quiet: true},
		{Key: "subnet", Paths: at("properties.subnetId"), Rule: Fixed},
		{Key: "protocol", Paths: at("properties.protocolTypes"), Rule: Fixed},
	}},
	{Name: TypeLustre, API: "2026-01-01", Deletion: 1, Traits: Main | HoldsData | InSubnet | OnePerNetwork, Interfaces: "amlfs-*-snic",
		ReadOnly: "health clientInfo throughputProvisionedMBps", Settings: []Setting{
			{Key: "sku", Paths: at("sku.name"), Rule: Fixed},
			{Key: "size", Paths: at("properties.storageCapacityTiB"), Rule: Fixed},
			{Key: "subnet", Paths: at("properties.filesystemSubnet"), Rule: Fixed},
			{Key: "zone", Paths: at("zones"), Rule: Fixed},
		}},

	{Name: TypeBatchAccount, API: batchAPI, Deletion: 2, Traits: Parent | NeverAdopted},
	{Name: TypeBatchPool, API: batchAPI, Deletion: 1, Traits: Main | HasHosts},
	{Name: TypeMLWorkspace, API: mlAPI, Deletion: 2, Traits: Parent | NeverAdopted | SoftDeleted},
	{Name: TypeMLCompute, API: mlAPI, Deletion: 1, Traits: Main | HasHosts},
	{Name: TypeVault, API: vaultAPI, Deletion: 3, Traits: SoftDeleted},
	{Name: TypeInsights, API: "2020-02-02", Deletion: 3},
	{Name: TypeAlertRule, API: "2021-04-01", Deletion: 3},
	{Name: TypeActionGroup, API: "2023-01-01", Deletion: 4},

	// These give only the versions of what is read: that of a provider's other types, and the exceptions to it.
	{Name: "Microsoft.Compute", API: computeAPI},
	{Name: "Microsoft.Network", API: networkAPI},
	{Name: "Microsoft.Batch", API: batchAPI},
	{Name: "Microsoft.MachineLearningServices", API: mlAPI},
	{Name: "Microsoft.KeyVault", API: vaultAPI},
	{Name: TypeUserIdentity, API: "2024-11-30"},
	{Name: TypeEncryptionSet, API: "2025-01-02"},
	{Name: TypeFeature, API: "2021-07-01"},
	{Name: TypeSKU, API: "2021-07-01"},
	{Name: TypeScaleSet + "/networkInterfaces"},
	{Name: TypeScaleSet + "/virtualMachines/networkInterfaces"},
}

// TypeOf finds a type in any letter case. One that the table lacks is the zero Type.
func TypeOf(name string) Type {
	found, _ := list.Find(types, func(t Type) bool { return len(t.Name) == len(name) && strings.EqualFold(t.Name, name) })
	return found
}

// IsServiceInterface reports whether a network interface is one of some type's [Type.Interfaces].
func IsServiceInterface(name string) bool {
	return slices.ContainsFunc(types, func(t Type) bool {
		matches, _ := path.Match(t.Interfaces, strings.ToLower(name)) // the table's patterns are well formed
		return matches
	})
}

// Has reports whether the type has a trait.
func (t Type) Has(trait Trait) bool { return t.Traits&trait != 0 }

// APIVersion returns the [Type.API] of a type, or else that of its nearest parent or its provider.
func APIVersion(name string) string {
	if !strings.Contains(name, "/") { // a provider itself is Resource Manager's
		return ""
	}
	for end := len(name); end > 0; end = strings.LastIndex(name[:end], "/") {
		if t := TypeOf(name[:end]); t.Name != "" {
			return t.API
		}
	}
	return ""
}
