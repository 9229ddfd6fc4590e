package login

import (
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"

	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/team"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps/remote"
)

// Team returns the cluster's operators. Signing in settles them for the rest of the command.
func (o *Operator) Team(existing hosts.Snapshot) team.Team {
	if o.team != nil {
		return *o.team
	}
	return team.Of(o.Config, existing)
}

// Holds reports whether the operator, who has signed in, has one of the keys.
func (o *Operator) Holds(keys []string) bool { return slices.ContainsFunc(keys, o.identity.Matches) }

// settleTeam makes the operator the founder of a cluster that has no hosts.
func (o *Operator) settleTeam(existing hosts.Snapshot) {
	t := team.Of(o.Config, existing)
	if !slices.ContainsFunc(existing.Hosts, func(vm azure.Host) bool { return len(vm.PublicKeys) > 0 }) {
		t = t.FoundedBy(o.PublicKey(existing))
	}
	o.team = &t
}

// personalFiles are the keys that ssh would try.
func (o *Operator) personalFiles() []string {
	if o.Home == "" {
		return nil
	}
	return list.Map([]string{"id_ed25519", "id_ecdsa", "id_rsa"}, func(name string) string { return filepath.Join(o.Home, ".ssh", name) })
}

// ownKey returns the key that takes the place of the config's, if any: that of
// --ssh-key, or else a personal one that admin_keys lists. It is "" for the agent.
func (o *Operator) ownKey() (file string, ok bool) {
	listed := o.Config.Cluster.AdminKeys
	if o.Config.OwnKey != "" || len(listed) == 0 || exists(o.Config.SSHKey) {
		return o.Config.OwnKey, o.Config.OwnKey != ""
	}
	if agent, err := o.load(""); err == nil {
		defer agent.Close()
		if slices.ContainsFunc(listed, agent.Matches) {
			return "", true
		}
	}
	return list.Find(o.personalFiles(), func(file string) bool {
		key, _ := remote.PeekKey(remote.IdentityOptions{File: file}) // one that cannot be read is passed over, as by ssh
		return key != nil && slices.Contains(listed, resources.BareKey(string(ssh.MarshalAuthorizedKey(key)))+resources.AdminKeyMark)
	})
}

// checkAdmitted refuses keys that the machines would.
func (o *Operator) checkAdmitted(identity *remote.Identity, existing hosts.Snapshot) error {
	t := team.Of(o.Config, existing)
	if t.Active() {
		existing.OutsideJump = nil // whom that admits is for its own config to say
	}
	vm, refuses := list.Find(existing.Keyed(), func(vm azure.Host) bool {
		if t.Recorded() {
			return !slices.ContainsFunc(identity.PublicKeys(), t.Admitted)
		}
		return !slices.ContainsFunc(vm.PublicKeys, identity.Matches)
	})
	switch file := identity.File(); {
	case !refuses:
		return nil
	case t.Active():
		return failure.Usagef("cluster %s does not admit %s; name another key with --ssh-key, or have an operator whom it admits run azrig build with yours in admin_keys",
			o.Config.Cluster.Name, identity)
	case file == "" || file != o.Config.SSHKey && file != o.Config.OwnKey:
		return o.keyMissing(existing)
	default:
		return failure.Usagef("%s was made with a different SSH key from %s, and Azure cannot change it; put the original key back", vm.Name, file)
	}
}
