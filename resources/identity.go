package resources

import (
	"cmp"

	"azrig/resources/internal/arm"
)

// Identity is a machine's system-assigned identity and the role that it gets, or a user-assigned one.
type Identity struct {
	// ID is the resource id of a user-assigned identity, whose roles are its owner's to give.
	ID string
	// Role is empty for [Reader].
	Role Role
	// Scope is empty for [GroupScope].
	Scope Scope
	// Containers are those that the machine mounts as its user-assigned identity.
	Containers []ContainerUse
}

// ContainerUse is a blob container, and whether it is only read.
type ContainerUse struct {
	Account, Name string
	ReadOnly      bool
}

// Role is one of Azure's built-in roles.
type Role string

// The values of [Role].
const (
	Reader      Role = "reader"
	Contributor Role = "contributor"
	Owner       Role = "owner"
)

// Scope is what a [Role] applies to.
type Scope string

// The values of [Scope].
const (
	GroupScope        Scope = "resource_group"
	SubscriptionScope Scope = "subscription"
)

// definition returns the role's GUID.
func (r Role) definition() string {
	return map[Role]string{
		Reader:      "acdd72a7-3385-48ef-bd42-f606fba81ae7",
		Contributor: "b24988ac-6180-42a0-ab88-20f7382dd24c",
		Owner:       "8e3af657-a8ff-443c-a75c-2fe8c4bcb635",
	}[cmp.Or(r, Reader)]
}

// UserAssigned returns the ID, and "" if there is no identity.
func (i *Identity) UserAssigned() string {
	if i == nil {
		return ""
	}
	return i.ID
}

// GetsRole reports whether there is an identity, and azrig assigns its role.
func (i *Identity) GetsRole() bool { return i != nil && i.ID == "" }

// MayWrite reports whether there is an identity whose role allows changes. A
// user-assigned one counts, since it can be given any role at any time.
func (i *Identity) MayWrite() bool {
	return i != nil && (i.ID != "" || cmp.Or(i.Role, Reader) != Reader)
}

// declareRole states the principal's type, without which Azure refuses an
// identity that has not yet been replicated.
func (i *Identity) declareRole(c Cluster, machine arm.Resource) arm.Resource {
	role := i.Role.definition()
	name := machine.Name.String()
	r := arm.NewResource(arm.TypeRoleAssignment, "", arm.RoleAssignment{
		Definition: arm.Call("subscriptionResourceId", arm.Text(arm.TypeRoleDefinition), arm.Text(role)),
		Principal:  arm.Principal(machine), PrincipalType: "ServicePrincipal",
		Description: arm.Text(arm.RoleMark(c.Name, c.Group, name)),
		Role:        role, MachineType: machine.Type, Machine: name,
	})
	r.Name = arm.Call("guid", arm.GroupID(), machine.Name, arm.Text(role), arm.Text(string(cmp.Or(i.Scope, GroupScope))))
	r.DependsOn = []arm.String{machine.ID()}
	r.PartOf = machine.ID()
	if i.Scope == SubscriptionScope {
		r.Scope = arm.SubscriptionScope()
	}
	return r
}
