package live

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// grant is what a role assignment gives, and to whom.
type grant struct{ Principal, Role, Scope, Description string }

// UsesIdentities reports whether the config or the group has a machine with an identity of its own.
func (s *Survey) UsesIdentities() bool {
	return slices.ContainsFunc(s.Cluster.Machines, func(m resources.Machine) bool { return m.Identity.GetsRole() }) ||
		slices.ContainsFunc(s.All(), func(e *Existing) bool { return e.Principal != "" })
}

// ReadRoles adds the assignments at and above the group. Those on the
// subscription outlive both the machine and the group.
func (c *Reader) ReadRoles(ctx context.Context, s *Survey) error {
	scope := c.api.GroupID(s.Cluster.Group)
	if s.Group == nil {
		scope = c.api.SubscriptionID()
	}
	pager := c.api.Roles.NewListForScopePager(strings.TrimPrefix(scope, "/"), &armauthorization.RoleAssignmentsClientListForScopeOptions{Filter: new("atScope()")})
	all, err := api.Collect(ctx, pager, func(p armauthorization.RoleAssignmentsClientListForScopeResponse) []*armauthorization.RoleAssignment {
		return p.Value
	})
	s.Roles = list.Map(all, func(a *armauthorization.RoleAssignment) *Existing {
		p := api.Value(a.Properties)
		g := grant{api.Value(p.PrincipalID), path.Base(api.Value(p.RoleDefinitionID)), api.Value(p.Scope), api.Value(p.Description)}
		e := &Existing{ID: api.Value(a.ID), Type: arm.TypeRoleAssignment, Name: api.Value(a.Name), Grant: g}
		if machine, marked := strings.CutPrefix(g.Description, s.RoleMark("")); marked {
			e.Name = machine
		}
		return e
	})
	return api.Explain(err, arm.TypeRoleAssignment, s.Cluster.Group)
}

// RoleMark returns the description that azrig gives to the role of one of the cluster's machines.
func (s *Survey) RoleMark(machine string) string {
	return arm.RoleMark(s.Cluster.Name, s.Cluster.Group, machine)
}

// OwnRoles returns the assignments that azrig made for this cluster.
func (s *Survey) OwnRoles() []*Existing {
	return list.Filter(s.Roles, func(e *Existing) bool { return strings.HasPrefix(e.Grant.Description, s.RoleMark("")) })
}

// OwnRolesOf returns those that it made for the machine of that name, which need not exist.
func (s *Survey) OwnRolesOf(machine string) []*Existing {
	return list.Filter(s.Roles, func(e *Existing) bool { return e.Grant.Description == s.RoleMark(machine) })
}

// RolesOf returns the assignments that are of no use without a machine, whoever made them.
func (s *Survey) RolesOf(machine *Existing) []*Existing {
	return slices.DeleteFunc(slices.Clone(s.Roles), func(e *Existing) bool {
		return machine.Principal == "" || !strings.EqualFold(e.Grant.Principal, machine.Principal)
	})
}

// ReadRolesIfUsed spares the request where no machine has an identity.
func (c *Reader) ReadRolesIfUsed(ctx context.Context, s *Survey) error {
	if !s.UsesIdentities() {
		return nil
	}
	return c.ReadRoles(ctx, s)
}
