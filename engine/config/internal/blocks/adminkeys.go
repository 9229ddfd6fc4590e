package blocks

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/preflight"
)

// maxAdminKeys is as many as one tag can name.
const maxAdminKeys = 32

// readAdminKeys sorts the keys and drops their comments, so that neither is a change.
func (d *Draft) readAdminKeys(o *tree.Object) {
	var keys []string
	for _, item := range o.Texts("admin_keys") {
		lines, fault := parsePublicKeys(item.Text)
		if len(lines) == 0 && fault == "" {
			fault = "There is no key in this text."
		}
		for _, line := range lines {
			key, _, options, _, _ := ssh.ParseAuthorizedKey([]byte(line)) // parsed already
			switch {
			case len(options) > 0:
				fault = "Azure takes no options before a key. Leave them out."
			case preflight.JudgeKey(key, []resources.Machine{{Kind: resources.VM}}) != nil:
				fault = "Azure takes only Ed25519 keys, and RSA keys of 2048 bits or more."
			}
			keys = append(keys, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))+resources.AdminKeyMark)
		}
		if fault != "" {
			item.At.Hide()
			o.Log.Errorf(item.At, "Invalid SSH key", "%s", fault)
		}
	}
	d.adminKeysAt = o.ValueAt("admin_keys")
	d.Config.Cluster.AdminKeys = list.SortedSet(keys)
	if count := len(d.Config.Cluster.AdminKeys); count > maxAdminKeys {
		o.Log.Errorf(d.adminKeysAt, "Too many keys", "A cluster takes %d admin_keys, and these are %d. People who only run jobs can have a user block.", maxAdminKeys, count)
	}
}

// checkAdminKeys refuses keys that some hosts could not be given, or not be rid of.
func (d *Draft) checkAdminKeys() {
	machines := d.hosts.machines
	learns := slices.IndexFunc(machines, func(m *MachineDraft) bool { return m.Kind == resources.MLCompute })
	switch {
	case len(d.Config.Cluster.AdminKeys) == 0 || d.Partial:
	case learns >= 0:
		d.Log.Errorf(d.adminKeysAt, "Only one key", "Machine Learning gives the nodes of %s one key, and never changes it. Move that block to a config without admin_keys.", machines[learns].Name)
	case !slices.ContainsFunc(machines, func(m *MachineDraft) bool { return m.Pool == nil && m.TakesKey() }):
		d.Log.Errorf(d.adminKeysAt, "No machine for the keys", "admin_keys needs a vm or scale_set that takes a key, whose tags record who is admitted. On existing hosts, each operator can name their own with --ssh-key.")
	}
}
