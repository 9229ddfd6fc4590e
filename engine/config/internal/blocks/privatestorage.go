package blocks

import (
	"cmp"
	"slices"
	"strings"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/internal/pattern"
	"azrig/resources"
)

// identitiesVariable has a mount use each host's identity. Its value is there to count as a change.
const identitiesVariable = "AZRIG_MOUNT_IDENTITIES"

var groupID = pattern.New(`^(?i)` + groupIDPattern + `$`)

// privateDraft is a storage account's private access, with the object that it was read from.
type privateDraft struct {
	*resources.PrivateAccess
	object *tree.Object
}

// readPrivate returns nil for an account that is not private.
func (r *storageReader) readPrivate(o *tree.Object) *resources.PrivateAccess {
	if !o.Flag("private", false) {
		o.Ignore([]string{"subnet", "dns_zones"}, "%s is for private endpoints, and this account has none. Set private to true, or remove it.")
		return nil
	}
	zones := o.Text("dns_zones")
	if !groupID.MatchString(zones.Text) {
		naming.Group.Read(r.Log, zones)
	}
	access := &resources.PrivateAccess{Subnet: o.Name("subnet", naming.Subnet), ZoneGroup: zones.Text}
	r.private = append(r.private, privateDraft{access, o})
	return access
}

// checkPrivate gives each private account a subnet: by default that of the first machine, or else the network's first.
func (r *storageReader) checkPrivate(network *networkDraft) {
	usable := network.subnetsForHosts(r.netAppSubnets)
	for _, p := range r.private {
		named := p.Subnet
		p.Subnet = cmp.Or(slices.Concat([]string{named}, r.hosts.subnets(), usable)...)
		switch {
		case r.Partial:
		case network == nil:
			r.Log.Errorf(p.object.KeyAt("private"), "No network", "A private endpoint needs a network. Add one, or remove private.")
		case p.Subnet == "":
			r.Log.Errorf(p.object.KeyAt("private"), "No subnet", "A private endpoint needs a subnet, and no machine shows one. Name it in subnet.")
		case named != "" && !network.Existing && !slices.Contains(usable, named):
			r.Log.Errorf(p.object.ValueAt("subnet"), "Unknown subnet", "The network has no subnet %q that takes a private endpoint. %s", named, source.Suggest(named, usable, "Add one."))
		}
	}
}

// checkPoolMounts refuses what a Batch pool's own mounts cannot reach.
func (r *storageReader) checkPoolMounts() {
	for _, m := range r.hosts.machines {
		if !m.HasStartTask() {
			continue
		}
		for _, mount := range m.Pool.Batch.Mounts {
			account, _, _ := mount.Storage()
			if r.Config.Cluster.RefusesKeys(account) {
				r.Log.Errorf(m.Object.ValueAt("mounts"), "Account has no keys", "Batch mounts %q with a key, and %q has shared_key = false. Use an NFS share or another account.", mount.Name, account)
			}
			r.checkReach(m, account, m.Object.ValueAt("mounts"))
		}
	}
}

// checkReach refuses a private account to a pool that is outside the network.
func (r *storageReader) checkReach(m *MachineDraft, account string, at source.Span) {
	if own, _ := storageAccount(r.Config, account); m.Pool != nil && m.Subnet == "" && own.Private != nil {
		r.Log.Errorf(at, "Account is private", "Only the cluster's network reaches %q, and %q is not in it. Give the pool a subnet.", account, m.Name)
	}
}

// readKeyless reports whether a mount is of an account without keys, and if so has it use its hosts' identities.
func (r *storageReader) readKeyless(s *StepDraft, m mountDraft) bool {
	o := s.Object
	for _, pool := range r.hosts.poolsOf(s.Tag) {
		r.checkReach(pool, m.account, o.ValueAt("account"))
	}
	keysOff := r.Config.Cluster.RefusesKeys(m.account)
	keyed := o.Flag("shared_key", !keysOff)
	switch {
	case m.kind != "smb" && m.kind != "blob":
		return false
	case keyed && keysOff:
		r.Log.Errorf(o.KeyAt("shared_key"), "Account has no keys", "%q has shared_key = false. Remove this.", m.account)
	case keyed:
		return false
	case m.kind == "smb":
		r.Log.Errorf(o.ValueAt("share"), "Account has no keys", "azrig mounts SMB only with a key, which %q does not take. Use an NFS share, or a container.", m.account)
	default:
		r.useIdentities(s, resources.ContainerUse{Account: m.account, Name: m.share, ReadOnly: slices.Contains(m.options, "ro")})
	}
	return true
}

func (r *storageReader) useIdentities(s *StepDraft, use resources.ContainerUse) {
	var identities []string
	for _, rule := range r.Config.TagRules[s.Tag] {
		m := r.hosts.machineOrPartition(rule.Owner)
		if m == nil || m.Identity.UserAssigned() == "" {
			r.Log.Errorf(s.Object.ValueAt("tag"), "No identity for the mount", "%q takes no key, so each host mounts it as its user-assigned identity, and %q has none. "+
				`Use a vm, scale_set or slurm_partition with managed_identity = { id = "..." }, or an NFS share.`, use.Account, rule.Owner)
			return
		}
		identities = append(identities, rule.Owner+"="+strings.ToLower(m.Identity.ID))
		if s.Skip == "" {
			m.Identity.Containers = append(m.Identity.Containers, use)
		}
	}
	s.env = append(s.env, piece.Env(identitiesVariable, piece.Data(strings.Join(list.SortedSet(identities), " "))))
}
