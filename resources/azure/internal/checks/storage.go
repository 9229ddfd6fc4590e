package checks

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// checkContainers asks whether each identity may use the containers that its machine mounts.
func checkContainers(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	for _, m := range slices.Concat(in.plan.Cluster.Machines, in.partitions()) {
		uses := api.Value(m.Identity).Containers
		if len(uses) == 0 || !in.wants(preflight.CheckReferences) {
			continue
		}
		var needs []need
		var found []preflight.Finding
		for _, use := range uses {
			account, err := in.accountID(ctx, use.Account)
			switch {
			case err == nil:
				needs = append(needs, in.mounting(account, use))
			case provesAbsence(err):
				found = append(found, refusal(preflight.CheckReferences, err.Error(), "")...)
			default:
				found = append(found, unchecked(preflight.CheckReferences, "storage account "+use.Account, err)...)
			}
		}
		findings = append(findings, at(m.Name, "managed_identity", append(found, checkNeeds(ctx, in, preflight.CheckReferences, m, needs)...))...)
	}
	return findings
}

func (in *inspection) accountID(ctx context.Context, name string) (string, error) {
	cluster := in.plan.Cluster
	if cluster.RefusesKeys(name) {
		return in.api.ResourceID(cluster.Group, arm.TypeStorageAccount, name), nil
	}
	account, err := in.checker.Lookups.StorageAccount(ctx, cluster.Group, name)
	return api.Value(account.ID), err
}

// mounting asks at the account for a container that is yet to be made.
func (in *inspection) mounting(account string, use resources.ContainerUse) need {
	scope := account
	if !in.writes(arm.TypeContainer, use.Account+"/default/"+use.Name) {
		scope += "/blobServices/default/containers/" + use.Name
	}
	what := " container " + use.Name + " of storage account " + use.Account
	if use.ReadOnly {
		return need{right{scope, api.BlobData + "read", "Storage Blob Data Reader"}, "read" + what}
	}
	return need{right{scope, api.BlobData + "write", "Storage Blob Data Contributor"}, "write to" + what}
}

// checkSharedKey refuses a key that its account would refuse, and that Azure gives out all the same.
func checkSharedKey(ctx context.Context, in *inspection, r azure.Reference) []preflight.Finding {
	account, _ := in.checker.Lookups.StorageAccount(ctx, in.plan.Cluster.Group, r.Lookup.Name) // listing keys takes no right to read it
	if allowed := api.Value(account.Properties).AllowSharedKeyAccess; allowed == nil || *allowed {
		return nil
	}
	return []preflight.Finding{{
		Check: preflight.CheckReferences, Severity: preflight.Error, Machine: r.Machine, Step: r.Step, Key: r.Key,
		Summary: "storage account " + r.Lookup.Name + " takes neither a key nor a SAS",
		Remedy:  "use a user-assigned identity. For a mount of a container, set shared_key = false",
	}}
}

// checkPrivateAccounts judges the private endpoints, and the DNS by which hosts find them.
func checkPrivateAccounts(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	for _, a := range in.plan.Cluster.StorageAccounts {
		findings = append(findings, at(a.Name, "private", checkMountedNFS(in, a))...)
		if a.Private == nil || !in.wants(preflight.CheckNetwork) {
			continue
		}
		if in.plan.NetworkIsForeign() && plan.FindSubnet(*in.plan.Network, a.Private.Subnet) == nil {
			findings = append(findings, at(a.Name, "subnet", refusal(preflight.CheckNetwork,
				"network "+in.plan.Cluster.Network.Name+" has no subnet "+a.Private.Subnet+" for the endpoints of "+a.Name, "name another in subnet"))...)
		}
		for _, service := range a.PrivateServices() {
			if in.writes(arm.TypeZoneGroup, resources.EndpointName(a.Name, service)+"/default") {
				findings = append(findings, at(a.Name, "dns_zones", checkZone(ctx, in, a.Private.ZoneGroup, resources.PrivateZone(service)))...)
			}
		}
	}
	return findings
}

// checkMountedNFS keeps an account's address from moving under hosts, since an NFS client never looks it up again.
func checkMountedNFS(in *inspection, a resources.StorageAccount) []preflight.Finding {
	account := in.plan.Definitions[in.survey.Find(arm.TypeStorageAccount, a.Name)]
	wasPrivate := strings.EqualFold(armjson.Text(account, "properties.publicNetworkAccess"), "Disabled")
	hasHosts := slices.ContainsFunc(in.survey.All(), func(e *live.Existing) bool { return e.Has(arm.HasHosts) })
	if account == nil || !a.HasNFS() || !hasHosts || wasPrivate == (a.Private != nil) || !in.writes(arm.TypeStorageAccount, a.Name) {
		return nil
	}
	return refusal(preflight.CheckChanges, "changing private gives "+a.Name+" another address, and hosts that have its NFS shares mounted would hang",
		"take those mounts out of the config and build, then put them back, change private, and build with --skip-check changes")
}

// checkZone requires a site's zone to exist, and the cluster's own to be the only one of its name in the network.
func checkZone(ctx context.Context, in *inspection, group, zone string) []preflight.Finding {
	const check = preflight.CheckNetwork
	if cloud := in.api.Cloud.Names[0]; cloud != "AzureCloud" {
		return refusal(check, "azrig knows the DNS zones of private endpoints only in AzureCloud, and this is "+cloud, "remove private, and make the endpoint with arm_resource")
	}
	if group == "" {
		return checkOwnZone(ctx, in, zone)
	}
	if !strings.HasPrefix(group, "/") {
		group = in.api.GroupID(group)
	}
	found, err := in.api.ReadByID(ctx, group+"/providers/"+arm.TypeDNSZone+"/"+zone)
	if found == nil && err == nil {
		return refusal(check, "group "+path.Base(group)+" has no private DNS zone "+zone, "have its owner make one and link it to the network, or name another group")
	}
	return unchecked(check, "the zone "+zone, err)
}

func checkOwnZone(ctx context.Context, in *inspection, zone string) []preflight.Finding {
	const check = preflight.CheckNetwork
	n := in.plan.Cluster.Network
	if in.plan.Network == nil {
		return nil
	}
	network := in.api.ResourceID(cmp.Or(n.Group, in.plan.Cluster.Group), arm.TypeNetwork, n.Name)
	linked := func(link armjson.Object) bool {
		return strings.EqualFold(armjson.Text(link, "properties.virtualNetwork.id"), network)
	}
	zones, err := in.api.ListOfType(ctx, arm.TypeDNSZone)
	for _, other := range zones {
		id := api.Value(other.ID)
		if !strings.EqualFold(path.Base(id), zone) || in.survey.FindID(arm.TypeDNSZone, id) != nil {
			continue
		}
		links, unread := in.api.Raw.List(ctx, id+"/virtualNetworkLinks", arm.APIVersion(arm.TypeDNSLink))
		err = cmp.Or(err, unread)
		if slices.ContainsFunc(links, linked) {
			holder, _ := api.HolderIn(id)
			return refusal(check, "network "+n.Name+" is linked to a zone "+zone+" already, and takes only one", fmt.Sprintf("use that one: dns_zones = %q", holder.Group))
		}
	}
	if err != nil {
		return unchecked(check, "the zones of network "+n.Name, api.Explain(err, arm.TypeDNSZone, zone))
	}
	if len(in.plan.Network.DHCPOptions.DNSServers) == 0 {
		return nil
	}
	return []preflight.Finding{{
		Check: check, Severity: preflight.Warning, Summary: "network " + n.Name + " has DNS servers of its own, which may not see a new zone " + zone,
		Remedy: "set dns_zones to the group of the zones that those servers use",
	}}
}
