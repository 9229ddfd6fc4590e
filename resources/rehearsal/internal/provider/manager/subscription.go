package manager

import (
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// getSubscription serves any subscription, and the list of its providers, whose
// path has the same shape.
func getSubscription(s *provider.View, q *arm.Request) (arm.Reply, error) {
	id := arm.SubscriptionID(q.Path)
	if q.Path == id {
		return arm.OK(document.Object{
			"id": id, "subscriptionId": arm.LastSegment(id), "tenantId": arm.Tenant, "displayName": "Rehearsal", "state": "Enabled",
		}), nil
	}
	return arm.Page(q, s.Kinds.Namespaces(), func(name string) document.Object { return showProvider(s.State, id+"/providers/"+name) })
}

// listLocations has the regions of the public and the sovereign clouds alike.
func listLocations(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	names := strings.Fields(`australiacentral australiacentral2 australiaeast australiasoutheast austriaeast belgiumcentral
		brazilsouth brazilsoutheast canadacentral canadaeast centralindia centralus centraluseuap chilecentral denmarkeast eastasia
		eastus eastus2 eastus2euap francecentral francesouth germanynorth germanywestcentral indonesiacentral israelcentral italynorth
		japaneast japanwest jioindiacentral jioindiawest koreacentral koreasouth malaysiawest mexicocentral newzealandnorth
		northcentralus northeurope norwayeast norwaywest polandcentral qatarcentral southafricanorth southafricawest southcentralus
		southeastasia southindia spaincentral swedencentral swedensouth switzerlandnorth switzerlandwest uaecentral uaenorth uksouth
		ukwest westcentralus westeurope westindia westus westus2 westus3
		usdodcentral usdodeast usgovarizona usgovtexas usgovvirginia chinaeast chinaeast2 chinaeast3 chinanorth chinanorth2 chinanorth3`)
	return arm.OK(document.Object{"value": arm.Map(names, func(name string) document.Object {
		return document.Object{"id": q.Path + "/" + name, "name": name, "type": "Region", "metadata": document.Object{"regionType": "Physical"}}
	})}), nil
}

func showProvider(s *state.State, id string) document.Object {
	status := "Registered"
	if s.Unregistered[arm.Key(id)] {
		status = "Unregistered"
	}
	return document.Object{"id": id, "namespace": arm.LastSegment(id), "registrationState": status, "registrationPolicy": "RegistrationRequired"}
}

func getProvider(s *provider.View, q *arm.Request) (arm.Reply, error) {
	return arm.OK(showProvider(s.State, q.Path)), nil
}

// register serves both register and unregister. Every provider starts registered.
func register(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	delete(c.Unregistered, arm.Key(q.Subject()))
	if arm.OneOf(arm.LastSegment(q.Path), "unregister") {
		c.Unregistered[arm.Key(q.Subject())] = true
	}
	return arm.OK(showProvider(c.State, q.Subject())), nil
}
