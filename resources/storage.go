package resources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// StorageAccount is a general-purpose account in the hot tier or, if it is
// premium and has shares, one that holds files alone.
type StorageAccount struct {
	Name string
	// SKU is empty for Standard_LRS.
	SKU        string
	Containers []string
	Shares     []FileShare
	// Subnets, if any, are the only places that the account admits. NFS needs
	// some, since it has no key, unless the account is Private.
	Subnets []string
	// Private, if set, is the only way to the account's data.
	Private *PrivateAccess
	// NoSharedKey has the account refuse its keys, and all that is signed with them.
	NoSharedKey bool
}

// FileShare is a share of Azure Files, served over SMB unless NFS is set.
type FileShare struct {
	Name    string
	SizeGiB int
	NFS     bool
}

// HasNFS reports whether any of the account's shares is served over NFS.
func (a StorageAccount) HasNFS() bool {
	return slices.ContainsFunc(a.Shares, func(s FileShare) bool { return s.NFS })
}

func declareStorageAccounts(c Cluster) (all []arm.Resource) {
	for _, a := range c.StorageAccounts {
		account := a.declare(c)
		var children []arm.Resource
		for _, name := range a.Containers {
			children = append(children, arm.NewResource(arm.TypeContainer, a.Name+"/default/"+name, arm.Container{}))
		}
		for _, share := range a.Shares {
			children = append(children, arm.NewResource(arm.TypeShare, a.Name+"/default/"+share.Name, share.properties(c.Name)))
		}
		for i := range children {
			children[i].DependsOn = []arm.String{account.ID()}
		}
		all = append(append(all, account), children...)
	}
	return all
}

// checkStillMountable refuses an arm that would shut hosts out of an account's NFS shares.
func (c Cluster) checkStillMountable(a StorageAccount) error {
	account := Ref{arm.TypeStorageAccount, a.Name}
	if a.HasNFS() && armjson.Get(c.ARM[account], "properties.supportsHttpsTrafficOnly") == true {
		return &ConflictError{[]Ref{account}, "with supportsHttpsTrafficOnly no host could mount the NFS shares of " + a.Name + ". Remove it"}
	}
	for _, subnet := range a.Subnets {
		if lacks(armjson.Get(c.ARM[account], "properties.networkAcls.virtualNetworkRules"), "id", "/subnets/"+subnet) {
			return &ConflictError{[]Ref{account}, fmt.Sprintf("the list virtualNetworkRules replaces azrig's, and would shut subnet %s out of %s. Add that subnet to it", subnet, a.Name)}
		}
		network := Ref{arm.TypeNetwork, c.Network.Name}
		endpoints := armjson.Place{{Name: "properties"}, {Name: "subnets"}, {Name: subnet, By: "name"}, {Name: "properties"}, {Name: "serviceEndpoints"}}.In(c.ARM[network])
		if lacks(endpoints, "service", arm.StorageService) && lacks(endpoints, "service", arm.StorageService+".Global") {
			return &ConflictError{[]Ref{network}, fmt.Sprintf("the list serviceEndpoints replaces azrig's, and would shut subnet %s out of %s. Add %s to it", subnet, a.Name, arm.StorageService)}
		}
	}
	return nil
}

// lacks is true of a list in which no item has a member that ends so.
func lacks(v any, member, end string) bool {
	list, given := v.([]any)
	return given && !slices.ContainsFunc(list, func(item any) bool {
		text, _ := armjson.Get(item, member).(string)
		return strings.HasSuffix(strings.ToLower(text), strings.ToLower(end))
	})
}

// RefusesKeys reports whether the cluster makes a storage account of that name without shared keys.
func (c Cluster) RefusesKeys(account string) bool {
	return slices.ContainsFunc(c.StorageAccounts, func(a StorageAccount) bool { return a.NoSharedKey && strings.EqualFold(a.Name, account) })
}

func (a StorageAccount) declare(c Cluster) arm.Resource {
	sku := cmp.Or(a.SKU, "Standard_LRS")
	account := arm.NewResource(arm.TypeStorageAccount, a.Name, nil)
	account.Kind = "StorageV2"
	account.SKU = &arm.SKU{Name: arm.Text(sku)}
	// The kernel's NFS client does not encrypt, so secure transfer would shut it out.
	properties := arm.StorageAccount{AccessTier: "Hot", HTTPSOnly: !a.HasNFS(), MinimumTLS: "TLS1_2"}
	if len(a.Shares) > 0 && strings.HasPrefix(sku, "Premium") {
		account.Kind = "FileStorage"
		properties.AccessTier = ""
	}
	for _, subnet := range a.Subnets {
		account.DependsOn = []arm.String{c.networkID()}
		properties.Firewall.DefaultAction = "Deny"
		properties.Firewall.Subnets = append(properties.Firewall.Subnets, c.subnetReference(subnet))
	}
	if a.Private != nil {
		properties.PublicNetwork = "Disabled"
		// This changes nothing, but is what policies look for.
		properties.Firewall = arm.Firewall{DefaultAction: "Deny", Subnets: []arm.Reference{}}
	}
	if a.NoSharedKey {
		properties.SharedKey = new(false)
	}
	account.Properties = properties
	return account
}

func (s FileShare) properties(cluster string) arm.Share {
	share := arm.Share{GiB: s.SizeGiB}
	share.Metadata.Cluster = arm.Text(cluster)
	if s.NFS {
		share.Protocol = "NFS"
		share.RootSquash = "NoRootSquash"
	}
	return share
}

// serviceEndpoints gives a subnet the endpoint without which no account can admit it.
func (c Cluster) serviceEndpoints(subnet string) []arm.ServiceEndpoint {
	for _, a := range c.StorageAccounts {
		if slices.ContainsFunc(a.Subnets, func(name string) bool { return strings.EqualFold(name, subnet) }) {
			return []arm.ServiceEndpoint{{Service: arm.Text(arm.StorageService)}}
		}
	}
	return nil
}
