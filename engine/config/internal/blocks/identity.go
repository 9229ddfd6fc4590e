package blocks

import (
	"slices"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/tree"
	"azrig/resources"
)

var (
	identityID    = resourceIDRule("identity", `Microsoft\.ManagedIdentity/userAssignedIdentities`, "az identity show")
	encryptionSet = resourceIDRule("disk encryption set", `Microsoft\.Compute/diskEncryptionSets`, "az disk-encryption-set show")
)

// groupIDPattern matches the resource id of a group.
const groupIDPattern = `/subscriptions/[\w-]+/resourceGroups/[\pL\pN_.()-]+`

func resourceIDRule(what, typePattern, command string) naming.Rule {
	return naming.NewRule(what, `^(?i)`+groupIDPattern+`/providers/`+typePattern+`/[\w-]+$`, "the resource id that `"+command+"` prints")
}

func readIdentity(machine *tree.Object) *resources.Identity {
	v := machine.Get("managed_identity")
	switch {
	case v == nil, v.IsScalar() && !machine.Flag("managed_identity", false):
		return nil
	case v.IsScalar():
		v = &tree.Value{Kind: tree.Dict, At: v.At}
	}
	o := machine.Inner(v, "managed_identity")
	defer o.Finish()
	if o.Get("id") != nil {
		o.Refuse([]string{"role", "scope"}, "Conflicting keys", "azrig assigns no role to an identity that it is given. Remove %s, and have the identity's owner assign it.")
		id := o.Text("id")
		identityID.Read(o.Log, id)
		return &resources.Identity{ID: id.Text}
	}
	if id := o.Body.Member("id"); id != nil && id.Kind == tree.Text {
		o.Log.Errorf(id.At, "Invalid identity", "id is empty. Give it the resource id of a user-assigned identity, or remove it for a system-assigned one.")
	}
	return &resources.Identity{
		Role:  tree.Choice(o, "role", resources.Reader, resources.Reader, resources.Contributor, resources.Owner),
		Scope: tree.Choice(o, "scope", resources.GroupScope, resources.GroupScope, resources.SubscriptionScope),
	}
}

// refuseUnsupported refuses keys that other machines take, without making them known to the block.
func refuseUnsupported(o *tree.Object, detail string, keys ...string) {
	o.Refuse(slices.DeleteFunc(keys, func(key string) bool { return o.Body.Member(key) == nil }), "Not supported", detail)
}
