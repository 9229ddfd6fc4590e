package checks

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// right is an action on a resource, with a built-in role that allows it.
type right struct{ scope, action, role string }

// attaching is the right to give a machine a user-assigned identity.
func attaching(identity string) right {
	return right{identity, arm.TypeUserIdentity + "/assign/action", "Managed Identity Operator"}
}

// callerHas reports whether whoever is signed in has a right.
func (c *Checker) callerHas(ctx context.Context, r right) (bool, error) {
	granted, err := c.API.Granted(ctx, r.scope)
	return api.Permits(granted, r.action), api.Explain(err, api.TypeAt(r.scope), path.Base(r.scope))
}

// permissionsOf returns what the roles of a principal, and of its groups, allow at a scope.
func (c *Checker) permissionsOf(ctx context.Context, principal, scope string) (granted []armjson.Object, err error) {
	version := arm.APIVersion(arm.TypeRoleAssignment)
	filter := url.Values{"$filter": {"atScope() and assignedTo('" + principal + "')"}}
	assignments, err := c.API.Raw.List(ctx, scope+"/providers/"+arm.TypeRoleAssignment, version+"&"+filter.Encode())
	subscription := strings.Join(strings.Split(scope, "/")[:3], "/")
	for _, assignment := range assignments {
		role := path.Base(armjson.Text(assignment, "properties.roleDefinitionId"))
		definition, err := c.API.Raw.Get(ctx, subscription+"/providers/"+arm.TypeRoleDefinition+"/"+role, version)
		if err != nil {
			return nil, api.Explain(err, arm.TypeRoleDefinition, role)
		}
		granted = append(granted, armjson.Items(definition, "properties.permissions")...)
	}
	return granted, api.Explain(err, arm.TypeRoleAssignment, path.Base(scope))
}

// NodeAccess says what the caller may not do, of all that making an OnDemand machine takes
// outside the cluster's group: read its image and these macros, and have its nodeRights. It changes
// nothing. What the caller can see to be missing is no error, since the build may yet make it.
func (c *Checker) NodeAccess(ctx context.Context, cluster resources.Cluster, node resources.Machine, lookups []resources.Lookup) error {
	var denials []error
	for _, l := range lookups {
		_, err := c.Lookups.Lookup(ctx, cluster, l)
		if err != nil && !isSeenMissing(l, err) {
			denials = append(denials, err)
		}
	}
	if node.Image.Publisher == "" {
		if _, err := c.Images.Resolve(ctx, cluster, node.Image); api.IsForbidden(err) {
			denials = append(denials, fmt.Errorf("reading image %s: %w", node.Image, err))
		}
	}
	for _, r := range c.nodeRights(cluster, node) {
		has, err := c.callerHas(ctx, r.right)
		if err != nil {
			denials = append(denials, fmt.Errorf("asking whether it may %s: %w", r.purpose, err))
		} else if !has {
			denials = append(denials, errors.New("it may not "+r.purpose))
		}
	}
	return errors.Join(denials...)
}

// isSeenMissing is false of what is searched for by name, since a search leaves out what the caller may not read.
func isSeenMissing(l resources.Lookup, err error) bool {
	_, answered := errors.AsType[*azure.Failure](err)
	return provesAbsence(err) && (answered || !l.Sensitive())
}

// need is a right, and what it is for.
type need struct {
	right
	purpose string
}

// nodeRights returns those that making a machine takes on what it refers to.
func (c *Checker) nodeRights(cluster resources.Cluster, node resources.Machine) (needs []need) {
	if n := cluster.Network; n != nil && n.Group != "" && !strings.EqualFold(n.Group, cluster.Group) {
		joining := right{c.API.ResourceID(n.Group, arm.TypeSubnet, n.Name+"/"+node.Subnet), arm.TypeSubnet + "/join/action", "Network Contributor"}
		needs = append(needs, need{joining, fmt.Sprintf("join subnet %s of network %s in group %s", node.Subnet, n.Name, n.Group)})
	}
	if id := node.Identity.UserAssigned(); id != "" {
		needs = append(needs, need{attaching(id), "attach identity " + path.Base(id)})
	}
	if id := node.DiskEncryptionSet; id != "" {
		needs = append(needs, need{right{id, arm.TypeEncryptionSet + "/read", "Reader"}, "read disk encryption set " + path.Base(id)})
	}
	return needs
}

// checkRoleRights asks whether the caller may assign each new identity its role.
// A group that is yet to be made inherits the rights on the subscription.
func checkRoleRights(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	granted := map[string][]armjson.Object{}
	for _, r := range in.plan.Writes {
		if r.Type != arm.TypeRoleAssignment || !in.wants(preflight.CheckTemplate) {
			continue
		}
		scope := in.api.GroupID(in.plan.Cluster.Group)
		if in.survey.Group == nil || r.Scope != (arm.String{}) {
			scope = in.api.SubscriptionID()
		}
		if granted[scope] == nil {
			var err error
			granted[scope], err = in.api.Granted(ctx, scope)
			if err != nil {
				return append(findings, plan.Unchecked(preflight.CheckTemplate, "the right to assign roles", api.Explain(err, "permissions", path.Base(scope))))
			}
		}
		m, _ := in.plan.MachineOf(r)
		f := preflight.Finding{
			Check: preflight.CheckTemplate, Severity: preflight.Error, Machine: m.Name, Key: "managed_identity",
			Summary: "the identity of " + m.Name + " needs a role, and you may not assign roles in " + scope,
			Remedy:  "get the role Owner or Role Based Access Control Administrator there, or name an identity that has its roles already: managed_identity = { id = \"...\" }",
		}
		if r.Generic {
			f.Key = ""
			f.Summary = azure.Label(r.Type, r.Name.String()) + " assigns a role, and you may not assign roles in " + scope
		}
		if len(granted[scope]) > 0 && !api.Permits(granted[scope], arm.TypeRoleAssignment+"/write") && !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	return findings
}
