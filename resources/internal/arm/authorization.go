package arm

import "strings"

// Identity gives a machine an identity in Entra ID.
type Identity struct {
	Type string `json:"type"`
	// Users has the ids of user-assigned identities.
	Users map[String]struct{} `json:"userAssignedIdentities,omitempty"`
}

// NewIdentity returns nil if there is neither a system-assigned identity nor any user's.
func NewIdentity(system bool, users ...string) *Identity {
	if !system && len(users) == 0 {
		return nil
	}
	// The schema of a Machine Learning compute joins the two types without a space.
	identity := &Identity{Type: strings.ReplaceAll(identityTypes(system, len(users) > 0), " ", ""), Users: map[String]struct{}{}}
	for _, id := range users {
		identity.Users[Text(id)] = struct{}{}
	}
	return identity
}

// RoleAssignment gives a machine's identity a role.
type RoleAssignment struct {
	Definition    String `json:"roleDefinitionId"`
	Principal     String `json:"principalId"`
	PrincipalType string `json:"principalType"`
	// Description comes from [RoleMark].
	Description String `json:"description"`

	// Role is the GUID in Definition. MachineType and Machine name the principal's resource.
	Role, MachineType, Machine string `json:"-"`
}

// RoleMark returns the description that marks a role assignment as a cluster's,
// in place of the tags that it cannot have. The machine's name ends it.
func RoleMark(cluster, group, machine string) string {
	return ClusterTag + "=" + cluster + " for " + strings.ToLower(group+"/"+machine)
}
