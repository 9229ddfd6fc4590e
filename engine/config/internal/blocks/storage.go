package blocks

import (
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// storageReader holds what storage and NetApp accounts must agree on.
type storageReader struct {
	*tree.File
	hosts   *hostSet
	secrets *secretReader
	// storageNames holds the accounts, and exports the NetApp volumes.
	storageNames, exports naming.Space
	netAppSubnets         []source.Field
	// private has the objects of the private accounts.
	private []privateDraft
}

// claim takes the name of an account or a file system.
func (r *storageReader) claim(o *tree.Object, name source.Field, rule naming.Rule) {
	rule.Check(r.Log, name)
	r.Remember(name.Text, o)
	r.storageNames.Claim(r.Log, "storage name", name)
}

// storageAccount finds one of the config's own.
func storageAccount(c *config.Config, name string) (resources.StorageAccount, bool) {
	return list.Find(c.Cluster.StorageAccounts, func(a resources.StorageAccount) bool { return a.Name == name })
}

func (d *Draft) readStorageAccount(o *tree.Object, name source.Field) {
	d.storage.claim(o, name, naming.StorageAccount)
	account := resources.StorageAccount{Name: name.Text, SKU: tree.Choice(o, "sku", "Standard_LRS",
		"Standard_LRS", "Standard_ZRS", "Standard_GRS", "Standard_GZRS", "Standard_RAGRS", "Standard_RAGZRS", "Premium_LRS", "Premium_ZRS")}
	names := naming.Space{}
	for _, container := range o.Texts("containers") {
		claimed := names.ClaimValid(d.Log, naming.Container, "container", container)
		if claimed {
			account.Containers = append(account.Containers, container.Text)
		}
	}
	account.NoSharedKey = !o.Flag("shared_key", true)
	account.Private = d.storage.readPrivate(o)
	if o.Format == config.HCL {
		d.storage.readShares(o, &account, d.network)
	}
	d.Config.Cluster.StorageAccounts = append(d.Config.Cluster.StorageAccounts, account)
}

// Azure's limits on a share. The least is a premium one's.
const (
	leastShareGiB = 100
	mostShareGiB  = 102400
)

var shareName = naming.NewRule("share name", `^([a-z0-9](-?[a-z0-9]){2,62}|[a-z0-9]-[a-z0-9])$`,
	"3 to 63 lower-case letters, digits and single hyphens that start and end with a letter or digit")

// readShares adds its file shares to an account. network may be nil.
func (r *storageReader) readShares(o *tree.Object, account *resources.StorageAccount, network *networkDraft) {
	var sizes []source.Span
	for _, entry := range o.Entries("shares") {
		shareName.Check(r.Log, entry.Key)
		share := r.OpenEntry("Share", entry)
		account.Shares = append(account.Shares, resources.FileShare{
			Name: entry.Key.Text, SizeGiB: share.Integer("size", leastShareGiB, 1, mostShareGiB), NFS: tree.Choice(share, "protocol", "smb", "smb", "nfs") == "nfs",
		})
		readKeep(&r.Config.Cluster, share, resources.Ref{Type: resources.TypeShare, Name: account.Name + "/default/" + entry.Key.Text})
		sizes = append(sizes, share.ValueAt("size"))
		share.Finish()
	}
	if account.HasNFS() {
		r.prepareForNFS(o, account, network)
	}
	if !strings.HasPrefix(account.SKU, "Premium") || len(sizes) == 0 {
		return
	}
	o.Refuse([]string{"containers"}, "Conflicting keys", "An account with premium or NFS shares holds nothing else. Move %s to another account.")
	for i, share := range account.Shares {
		if share.SizeGiB < leastShareGiB {
			r.Log.Errorf(sizes[i], "Share too small", "A premium share has at least %d GiB. Raise its size.", leastShareGiB)
		}
	}
}

// prepareForNFS makes the account premium and, unless it is private, opens it to the subnets
// that have machines or, in a config without any, to those that could.
func (r *storageReader) prepareForNFS(o *tree.Object, account *resources.StorageAccount, network *networkDraft) {
	if o.Get("sku") == nil {
		account.SKU = "Premium_LRS"
	} else if !strings.HasPrefix(account.SKU, "Premium") {
		r.Log.Errorf(o.ValueAt("sku"), "Conflicting keys", "Only premium accounts serve NFS. Use Premium_LRS or Premium_ZRS, or leave sku out.")
	}
	if account.Private != nil {
		return
	}
	account.Subnets = r.hosts.subnets()
	if len(account.Subnets) == 0 {
		account.Subnets = network.subnetsForHosts(r.netAppSubnets)
	}
	account.Subnets = list.SortedSet(account.Subnets)
	if len(account.Subnets) == 0 && !r.Partial {
		r.Log.Errorf(o.KeyAt("shares"), "No subnet", "An NFS share admits the subnets of this config's machines, or else of the network that it makes. Add one of those, or use SMB.")
	}
}

// subnetsForHosts returns the config's subnets but those that Azure keeps for a service. n may be nil.
func (n *networkDraft) subnetsForHosts(netAppSubnets []source.Field) (names []string) {
	if n == nil {
		return nil
	}
	for _, s := range n.subnets {
		if !hasText(netAppSubnets, s.name) && !n.LeadsIn(s.name) {
			names = append(names, s.name)
		}
	}
	return names
}

// readKeep reads HCL's keep for the resource that an object makes. Unlike other
// flags, it counts whether it is stated: only a stated false lets a destroy delete kept data.
func readKeep(cluster *resources.Cluster, o *tree.Object, made resources.Ref) {
	if o.Format != config.HCL || o.Get("keep") == nil {
		return
	}
	if cluster.Keep == nil {
		cluster.Keep = map[resources.Ref]bool{}
	}
	cluster.Keep[made] = o.Flag("keep", true)
}
