package authorization

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/deployment"
	"azrig/resources/rehearsal/internal/provider/keyvault"
	"azrig/resources/rehearsal/internal/state"
)

// Caller is whoever sent a request that has a valid token. It has what its roles allow.
type Caller struct {
	view        *provider.View
	name        string
	principals  []string
	assignments []*state.Resource
	// owner may do anything in Resource Manager, and operator may read every secret.
	owner, operator bool
}

// Operator returns the user at the workstation, who owns every subscription.
func Operator() Caller { return Caller{owner: true, operator: true} }

// Contributor returns an [Operator] whose role in every subscription is Contributor.
func Contributor(s *provider.View) Caller {
	everywhere := &state.Resource{ID: assignmentsSuffix, Body: document.Object{"properties": document.Object{"roleDefinitionId": contributorRole}}}
	return Caller{view: s, name: "operator", assignments: []*state.Resource{everywhere}, operator: true}
}

// CallerOf returns the managed identity of a machine that has a client id. Without
// one, that is its system-assigned identity, or else its only user-assigned one.
func CallerOf(s *provider.View, m *state.Machine, clientID string) (Caller, error) {
	c := Caller{view: s, name: m.Name}
	var identities document.Object
	if owner := s.Find(m.Owner); owner != nil {
		identities = owner.Body.Object("identity")
	}
	for _, id := range identities.Object("userAssignedIdentities").Keys() {
		if user := s.Find(id); user != nil && arm.OneOf(clientID, "", user.Body.Text("properties.clientId")) {
			c.principals = append(c.principals, user.Body.Text("properties.principalId"))
		}
	}
	if clientID == "" && identities.Has("principalId") {
		c.principals = identities.Texts("principalId")
	}
	if len(c.principals) != 1 {
		return Caller{}, fmt.Errorf("no token for %s: %d of its managed identities fit the client id %q", m.Name, len(c.principals), clientID)
	}
	c.assignments = state.Matching(s.Resources, func(r *state.Resource) bool {
		return r.Is(arm.TypeAssignment) && arm.OneOf(r.Body.Text("properties.principalId"), c.principals...)
	})
	return c, nil
}

func (c Caller) may(needed right, id string) bool {
	return c.owner || slices.ContainsFunc(c.assignments, func(r *state.Resource) bool {
		scope := assignedAt(r.ID)
		role := arm.LastSegment(r.Body.Text("properties.roleDefinitionId"))
		return (arm.OneOf(id, scope) || arm.Within(id, scope)) && slices.Contains(rightsOf(role), needed)
	})
}

// knows reports whether the caller has any role in the subscription of an id.
func (c Caller) knows(id string) bool {
	return slices.ContainsFunc(c.assignments, func(r *state.Resource) bool { return arm.Within(r.ID, arm.SubscriptionID(id)) })
}

func (c Caller) refuse(code string, needed right, id string) *arm.Error {
	resourceType := cmp.Or(arm.TypeOf(id), arm.TypeGroup)
	if needed == mayAssign {
		needed = mayWrite
	}
	return arm.Refusal(http.StatusForbidden, code, "The client '%s' with object id '%s' does not have authorization to perform action '%s/%s' "+
		"over scope '%s' or the scope is invalid.", c.name, strings.Join(c.principals, ", "), resourceType, needed, id)
}

// rightFor returns what a method needs on a path. An action, such as listing keys, counts as a write.
func rightFor(method, path string) right {
	switch {
	case method == http.MethodGet || method == http.MethodHead:
		return mayRead
	case arm.IsA(path, arm.TypeAssignment):
		return mayAssign
	}
	return mayWrite
}

// describesSubscription is true of what any role in a subscription may read: the
// subscription itself, its regions and providers, and how an operation is going.
func describesSubscription(form string) bool {
	isProvider := strings.Contains(form, ".") && !strings.Contains(form, "/")
	return isProvider || arm.OneOf(form, "", "locations", "operationResults/*") || strings.HasSuffix(form, "/locations/*/operations/*")
}

// listsSubscription is true of a list across a subscription. Azure refuses none,
// but leaves out what the caller may not read.
func listsSubscription(form string) bool {
	namespace, rest, _ := strings.Cut(form, "/")
	isType := strings.Contains(namespace, ".") && rest != "" && !strings.Contains(rest, "/")
	return arm.OneOf(form, "resources", "resourceGroups") || isType && !arm.OneOf(form, arm.TypeAssignment, arm.TypeDeployment)
}

// Authorize judges a request to Resource Manager.
func (c Caller) Authorize(q *arm.Request) error {
	needed := rightFor(q.Method, q.Path)
	form := arm.Shape(q.Path)
	switch {
	case c.owner, needed == mayRead && c.knows(q.Path) && (describesSubscription(form) || listsSubscription(form)):
		return nil
	case !c.may(needed, q.Path):
		return c.refuse("AuthorizationFailed", needed, q.Path)
	case strings.HasSuffix(form, "/deployments/*/validate"):
		return c.authorizeDefinition(q.Subject(), q.Body)
	}
	return c.authorizeDefinition(q.Path, q.Body)
}

// authorizeDefinition judges what a definition refers to or, for a deployment, all that it would write.
func (c Caller) authorizeDefinition(id string, body document.Object) error {
	if body.Has("properties.template") {
		return c.authorizeTemplate(id, body.Object("properties"))
	}
	for _, identity := range body.Object("identity.userAssignedIdentities").Keys() {
		if !c.may(mayAttach, identity) {
			return c.refuse("LinkedAuthorizationFailed", mayAttach, identity)
		}
	}
	for _, linked := range linksIn(body) {
		needed := mayRead
		if arm.OneOf(arm.LastSegment(arm.ProviderOf(linked)), "Microsoft.Network") {
			needed = mayWrite // joining is an action
		}
		if !c.may(needed, linked) {
			return c.refuse("LinkedAuthorizationFailed", needed, linked)
		}
	}
	return nil
}

func (c Caller) authorizeTemplate(id string, request document.Object) error {
	t, err := deployment.Parse(c.view.State, id, request)
	if err != nil {
		return nil //nolint:nilerr // the deployment is refused for that
	}
	for _, r := range t.Resources {
		if needed := rightFor(http.MethodPut, r.ID); !c.may(needed, r.ID) {
			return arm.CausedBy(arm.BadRequest("InvalidTemplateDeployment", "Authorization failed for template resource '%s' of type '%s'.", r.Name, r.Type),
				c.refuse("AuthorizationFailed", needed, r.ID))
		}
		body, err := t.Body(r, c.view.Lookup)
		if err != nil {
			continue // it refers to something that the deployment has yet to make
		}
		if err := c.authorizeDefinition(r.ID, body); err != nil {
			return err
		}
	}
	return nil
}

// linksIn returns the ids of the resources in groups that a JSON value refers to.
func linksIn(value any) (ids []string) {
	if items, isArray := value.([]any); isArray {
		for _, item := range items {
			ids = append(ids, linksIn(item)...)
		}
	}
	object := document.AsObject(value)
	for _, name := range object.Keys() {
		id, _ := object[name].(string)
		if strings.HasSuffix(arm.Key(name), "id") && arm.Within(id, arm.GroupID(id)+"/providers") {
			ids = append(ids, id)
		}
		ids = append(ids, linksIn(object[name])...)
	}
	return ids
}

// VisibleIn leaves, of a list across a subscription, what the caller may read.
func (c Caller) VisibleIn(q *arm.Request, answer arm.Reply) arm.Reply {
	body := maps.Clone(document.AsObject(answer.Body))
	if q.Method != http.MethodGet || !listsSubscription(arm.Shape(q.Path)) || c.may(mayRead, q.Path) || body == nil {
		return answer
	}
	body["value"] = arm.Filter(body.Objects("value"), func(item document.Object) bool { return c.may(mayRead, item.Text("id")) })
	answer.Body = body
	return answer
}

// AuthorizeSecret judges a request to a vault, by its roles or by its policies.
func (c Caller) AuthorizeSecret(method string, vault *state.Resource) error {
	needed := mayWriteSecret
	if method == http.MethodGet {
		needed = mayReadSecret
	}
	allowed := c.may(needed, vault.ID)
	if !vault.Body.Bool("properties.enableRbacAuthorization") {
		allowed = slices.ContainsFunc(vault.Body.Objects(keyvault.PoliciesPath), func(policy document.Object) bool {
			permissions := policy.Texts("permissions.secrets")
			return arm.OneOf(policy.Text("objectId"), c.principals...) && (arm.OneOf(string(needed), permissions...) || arm.OneOf("all", permissions...))
		})
	}
	if allowed || c.operator {
		return nil
	}
	return arm.Refusal(http.StatusForbidden, "Forbidden", "The caller '%s' does not have secrets %s permission on key vault '%s'.", c.name, needed, vault.Name())
}

// AuthorizeBatch judges a request to a Batch account's own endpoint.
func (c Caller) AuthorizeBatch(method string, account *state.Resource) error {
	if c.may(rightFor(method, account.ID), account.ID) {
		return nil
	}
	return arm.Refusal(http.StatusForbidden, "PermissionDenied", "The principal '%s' does not have the permission to perform this operation.", c.name)
}
