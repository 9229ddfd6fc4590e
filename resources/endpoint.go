package resources

import (
	"slices"
	"strings"

	"azrig/resources/internal/arm"
)

// PrivateAccess is where a storage account's private endpoints are.
type PrivateAccess struct {
	Subnet string
	// ZoneGroup is the name or id of the resource group that has the site's own private
	// DNS zones. If it is empty, the cluster makes zones, and links them to its network.
	ZoneGroup string
}

// PrivateServices returns those of the account's services that get an endpoint.
func (a StorageAccount) PrivateServices() (services []string) {
	if a.Private == nil {
		return nil
	}
	if len(a.Containers) > 0 || len(a.Shares) == 0 {
		services = append(services, "blob")
	}
	if len(a.Shares) > 0 {
		services = append(services, "file")
	}
	return services
}

// PrivateZone names the DNS zone for the private endpoints of a storage service.
func PrivateZone(service string) string { return arm.PrivateZonePrefix + service + ".core.windows.net" }

// EndpointName names the private endpoint of one of an account's services.
func EndpointName(account, service string) string {
	return account + "_" + service + "_endpoint"
}

// declarePrivateEndpoints returns them with their DNS. Accounts share the zone of a service.
func declarePrivateEndpoints(c Cluster) (all []arm.Resource) {
	if c.Network == nil { // the loader looks for conflicts before it refuses such a private account
		return nil
	}
	zoned := map[string]bool{}
	for _, a := range c.StorageAccounts {
		// An account takes one change at a time, so each endpoint waits for the one before.
		before := arm.ResourceID("", arm.TypeStorageAccount, a.Name)
		for _, service := range a.PrivateServices() {
			if a.Private.ZoneGroup == "" && !zoned[service] {
				zoned[service] = true
				// The accounts that the zone lacks are left to the public DNS. It would otherwise
				// hide from the whole network every account that has an endpoint elsewhere.
				all = append(all, declareLinkedZone(c, PrivateZone(service), arm.DNSLink{Resolution: "NxDomainRedirect"})...)
			}
			endpoint, zones := a.declareEndpoint(c, service)
			endpoint.DependsOn = slices.Compact(append(endpoint.DependsOn, before))
			before = endpoint.ID()
			all = append(all, endpoint, zones)
		}
	}
	return all
}

func (a StorageAccount) declareEndpoint(c Cluster, service string) (endpoint, zones arm.Resource) {
	name := EndpointName(a.Name, service)
	link := arm.PrivateLink{Target: arm.ResourceID("", arm.TypeStorageAccount, a.Name), Services: []string{service}}
	endpoint = arm.NewResource(arm.TypeEndpoint, name, arm.PrivateEndpoint{
		Subnet: c.subnetReference(a.Private.Subnet), Connections: []arm.Named[arm.PrivateLink]{{Name: arm.Text(service), Properties: link}},
	})
	endpoint.DependsOn = []arm.String{c.networkID(), link.Target}

	zone := arm.ResourceID(a.Private.ZoneGroup, arm.TypeDNSZone, PrivateZone(service))
	if strings.HasPrefix(a.Private.ZoneGroup, "/") {
		zone = arm.Text(a.Private.ZoneGroup + "/providers/" + arm.TypeDNSZone + "/" + PrivateZone(service))
	}
	zones = arm.NewResource(arm.TypeZoneGroup, name+"/default", arm.ZoneGroup{
		Zones: []arm.Named[arm.ZoneConfig]{{Name: arm.Text(service), Properties: arm.ZoneConfig{ID: zone}}},
	})
	zones.DependsOn = []arm.String{endpoint.ID(), zone}
	return endpoint, zones
}
