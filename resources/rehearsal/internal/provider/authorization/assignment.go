package authorization

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const assignmentsSuffix = "/providers/" + arm.TypeAssignment

// putUserIdentity gives a user-assigned identity its principal and its client id.
func putUserIdentity(w *provider.Write) error {
	w.Keep("properties.principalId", arm.NewGUID())
	w.Keep("properties.clientId", arm.NewGUID())
	w.Body.Set("properties.tenantId", arm.Tenant)
	return nil
}

// assignedAt returns what a role assignment applies to.
func assignedAt(id string) string {
	return id[:strings.LastIndex(arm.Key(id), arm.Key(assignmentsSuffix))]
}

func putAssignment(w *provider.Write) error {
	scope := assignedAt(w.ID)
	properties := w.Body.Object("properties")
	principal := properties.Text("principalId")
	role := properties.Text("roleDefinitionId")
	switch {
	case !arm.IsGUID(w.Name()):
		return arm.BadRequest("InvalidRoleAssignmentId", "The role assignment ID '%s' is not valid. The role assignment ID must be a GUID.", w.Name())
	case !arm.IsGUID(principal):
		return arm.BadRequest("InvalidPrincipalId", "A valid principal ID must be provided for role assignment.")
	case !arm.IsGUID(arm.LastSegment(role)) || !strings.Contains(arm.Key(role), "/providers/microsoft.authorization/roledefinitions/"):
		return arm.BadRequest("InvalidRoleDefinitionId", "The role definition ID '%s' is not valid.", role)
	case !arm.OneOf(properties.Text("scope"), "", scope):
		return arm.BadRequest("InvalidCreateRoleAssignmentRequest", "The request to create role assignment '%s' is not valid. "+
			"Role assignment scope '%s' must match the scope specified on the URI '%s'.", w.Name(), properties.Text("scope"), scope)
	case w.Old != nil && !sameGrant(w.Old, w.Resource):
		return arm.BadRequest("RoleAssignmentUpdateNotPermitted", "Tenant ID, application ID, principal ID, and scope are not allowed to be updated.")
	}
	if arm.Within(scope, arm.GroupID(scope)) {
		if _, err := w.Cloud.Lookup(scope); err != nil {
			return err
		}
	}
	properties.Set("scope", scope)
	w.Keep("properties.createdOn", time.Now().UTC().Format(time.RFC3339Nano))
	return checkPrincipal(w, principal)
}

func showAssignment(_ *provider.View, _ *state.Resource, body document.Object) {
	body.Delete("properties.provisioningState")
}

func sameGrant(a, b *state.Resource) bool {
	const role = "properties.roleDefinitionId"
	return a.Body.Is("properties.principalId", b.Body.Text("properties.principalId")) &&
		arm.OneOf(arm.LastSegment(a.Body.Text(role)), arm.LastSegment(b.Body.Text(role))) && arm.OneOf(assignedAt(a.ID), assignedAt(b.ID))
}

// checkPrincipal refuses a machine's identity without a principalType. Azure
// does so only until its directory has caught up; the local cloud always does.
func checkPrincipal(w *provider.Write, principal string) error {
	for _, r := range w.Cloud.Resources {
		switch {
		case r.Is(arm.TypeAssignment) && r.Key() != w.Key() && sameGrant(r, w.Resource):
			return arm.Conflict("RoleAssignmentExists", "The role assignment already exists.")
		case r.Body.Is("identity.principalId", principal) && !w.Body.Is("properties.principalType", "ServicePrincipal"):
			return arm.BadRequest("PrincipalNotFound", "Principal %s does not exist in the directory %s.", principal, arm.Tenant)
		}
	}
	return nil
}

// AssignmentRoute serves role assignments, which any scope can have.
func AssignmentRoute(q *arm.Request) provider.Handler {
	if !strings.HasSuffix(arm.Key(q.Path), arm.Key(assignmentsSuffix)) {
		return map[string]provider.Handler{
			http.MethodGet: provider.Get, http.MethodPut: provider.Put, http.MethodDelete: provider.Delete,
		}[q.Method]
	}
	if q.Method == http.MethodGet {
		return provider.Reading(listAssignments)
	}
	return nil
}

var principalFilter = pattern.New(`(?i)^(?:principalId eq '?|(?:atScope\(\) and )?assignedTo\(')([-0-9a-f]+)(?:'\)|'?)$`)

// listAssignments lists those at, above and, without atScope(), below a scope.
func listAssignments(s *provider.View, q *arm.Request) (arm.Reply, error) {
	scope := assignedAt(q.Path)
	filter := q.Query.Get("$filter")
	byPrincipal := principalFilter.FindStringSubmatch(filter)
	if byPrincipal == nil && !arm.OneOf(filter, "", "atScope()") {
		return arm.Reply{}, arm.NotRehearsed("the filter " + filter)
	}
	listed := slices.DeleteFunc(s.Below(arm.SubscriptionID(scope), arm.TypeAssignment), func(r *state.Resource) bool {
		at := assignedAt(r.ID)
		related := arm.OneOf(at, scope) || arm.Within(scope, at) || arm.Within(at, scope) && !strings.HasPrefix(arm.Key(filter), "atscope()")
		return !related || byPrincipal != nil && !r.Body.Is("properties.principalId", byPrincipal[1])
	})
	_, err := s.Container(scope)
	answer, paging := arm.Page(q, listed, s.Show)
	return answer, cmp.Or(err, paging)
}
