package controlplane

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider/authorization"
	"azrig/resources/rehearsal/internal/provider/keyvault"
)

const ownerRole = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635"

// withHead returns a cloud whose VM "head" has a role.
func withHead(t *testing.T, identity resources.Identity) *rig {
	r, c := newRig(t), cluster()
	c.Machines = c.Machines[:1]
	c.Machines[0].Identity = &identity
	r.build(c)
	return r
}

// fromHead sends a request as that VM, and returns the innermost error code and the body.
func (r *rig) fromHead(method, target string, body object) (string, object) {
	r.Helper()
	s, err := r.View()
	r.must(err)
	head := s.Machines[s.Resources[arm.Key(id(arm.TypeVM, "head"))].Machine]
	var raw []byte
	if body != nil {
		raw, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(r.ctx, method, link(target), bytes.NewReader(raw))
	r.must(err)
	request.Header.Set("Authorization", "Bearer "+head.Token)
	response, err := r.RoundTripFrom(head.ID, request)
	r.must(err)
	defer response.Body.Close()
	var answer object
	_ = json.NewDecoder(response.Body).Decode(&answer) // some answers are arrays, or empty
	why := answer.Object("error")
	for len(why.Objects("details")) > 0 {
		why = why.Objects("details")[0]
	}
	return why.Text("code"), answer
}

func (r *rig) grantHead(scope, role string) {
	r.Helper()
	r.do("PUT", scope+assignmentsSuffix+"/"+arm.NewGUID(), assignment(r.get(id(arm.TypeVM, "head")).Text("identity.principalId"), role))
}

func assignment(principal, role string) object {
	return object{"properties": object{
		"principalId": principal, "principalType": "ServicePrincipal",
		"roleDefinitionId": arm.SubscriptionID(testGroup) + "/providers/Microsoft.Authorization/roleDefinitions/" + role,
	}}
}

func TestARoleOnAGroupEndsAtTheGroup(t *testing.T) {
	t.Parallel()
	subscription := arm.SubscriptionID(testGroup)
	region := subscription + "/providers/Microsoft.Compute/locations/westeurope"
	outside := map[string]string{
		region + "/publishers/Canonical/artifacttypes/vmimage/offers/ubuntu-24_04-lts/skus/server/versions": "GET",
		region + "/usages": "GET",
		agreement("almalinux:almalinux-hpc:9-hpc-gen2"):      "GET",
		subscription + assignmentsSuffix:                     "GET",
		subscription + "/providers/Microsoft.Batch/register": "POST",
	}
	r := withHead(t, resources.Identity{Role: resources.Contributor})
	for target, method := range outside {
		code, _ := r.fromHead(method, target, nil)
		equal(t, target, code, "AuthorizationFailed")
	}
	for _, target := range []string{subscription, subscription + "/locations", subscription + "/providers/Microsoft.Compute", id(arm.TypeVM, "head")} {
		code, _ := r.fromHead("GET", target, nil)
		equal(t, target, code, "")
	}
	code, _ := r.fromHead("GET", "/subscriptions/"+arm.NewGUID(), nil)
	equal(t, "another subscription", code, "AuthorizationFailed")

	r.do("PUT", subscription+"/resourceGroups/other", object{"location": "westeurope"})
	_, groups := r.fromHead("GET", subscription+"/resourceGroups", nil)
	equal(t, "groups listed", arm.Map(groups.Objects("value"), func(g object) string { return g.Text("name") }), []string{"rg"})

	r.grantHead(subscription, contributorRole)
	for target, method := range outside {
		code, _ := r.fromHead(method, target, nil)
		equal(t, target+", with a role on the subscription", code, "")
	}
}

func TestOnlyAnOwnerAssignsRoles(t *testing.T) {
	t.Parallel()
	for role, want := range map[resources.Role]string{resources.Contributor: "AuthorizationFailed", resources.Owner: ""} {
		r := withHead(t, resources.Identity{Role: role})
		code, _ := r.fromHead("PUT", testGroup+assignmentsSuffix+"/"+arm.NewGUID(), assignment(arm.NewGUID(), ownerRole))
		equal(t, string(role)+", directly", code, want)

		c := cluster()
		c.Network.Existing, c.Machines = true, c.Machines[:1]
		c.Machines[0].Name, c.Machines[0].Identity = "node", &resources.Identity{}
		code, _ = r.fromHead("PUT", id(arm.TypeDeployment, "node"), r.draft(c).request(testKey))
		equal(t, string(role)+", in a template", code, want)
	}
}

func TestWhatATemplateRefersToNeedsARoleToo(t *testing.T) {
	t.Parallel()
	r, images := withHead(t, resources.Identity{Role: resources.Contributor}), arm.SubscriptionID(testGroup)+"/resourceGroups/images"
	r.do("PUT", images, object{"location": "westeurope"})
	c := cluster()
	c.Network.Existing, c.Machines = true, c.Machines[:1]
	c.Machines[0].Name, c.Machines[0].Image = "node", resources.Image{ID: images + "/providers/" + arm.TypeImage + "/golden"}
	request := r.draft(c).request(testKey)
	code, _ := r.fromHead("POST", id(arm.TypeDeployment, "node")+"/validate", request)
	equal(t, "without a role on the image", code, "LinkedAuthorizationFailed")
	r.grantHead(images, readerRole)
	code, _ = r.fromHead("POST", id(arm.TypeDeployment, "node")+"/validate", request)
	equal(t, "with one", code, "")
}

func TestManagingAVaultIsNotReadingItsSecrets(t *testing.T) {
	t.Parallel()
	r := withHead(t, resources.Identity{Role: resources.Owner, Scope: resources.SubscriptionScope})
	r.must(r.SetSecret(r.ctx, testSubscription, "by-roles", "word", "value"))
	const secret = "https://by-roles.vault.azure.net/secrets/word?api-version=7.5"
	code, _ := r.fromHead("GET", secret, nil)
	equal(t, "an owner", code, "Forbidden")
	r.grantHead(arm.SubscriptionID(testGroup), secretsUserRole)
	_, body := r.fromHead("GET", secret, nil)
	equal(t, "a user of secrets", body.Text("value"), "value")

	vault := object{"location": "westeurope", "properties": object{
		"tenantId": arm.Tenant, "sku": object{"family": "A", "name": "standard"}, "enableRbacAuthorization": false, "accessPolicies": []object{},
	}}
	r.do("PUT", id(arm.TypeVault, "by-policies"), vault)
	code, _ = r.fromHead("GET", strings.Replace(secret, "roles", "policies", 1), nil)
	equal(t, "without a policy", code, "Forbidden")
	principal := r.get(id(arm.TypeVM, "head")).Text("identity.principalId")
	vault.Set(keyvault.PoliciesPath, []object{{"tenantId": arm.Tenant, "objectId": principal, "permissions": object{"secrets": []string{"get"}}}})
	r.do("PUT", id(arm.TypeVault, "by-policies"), vault)
	code, _ = r.fromHead("GET", strings.Replace(secret, "roles", "policies", 1), nil)
	equal(t, "with one", code, "SecretNotFound")
}

func TestAClientIDChoosesAmongAMachinesIdentities(t *testing.T) {
	t.Parallel()
	r := withHead(t, resources.Identity{Role: resources.Reader})
	user := id(arm.TypeUserIdentity, "prepared")
	r.do("PUT", user, object{"location": "westeurope", "properties": object{}})
	r.do("PUT", testGroup+assignmentsSuffix+"/"+arm.NewGUID(), assignment(r.get(user).Text("properties.principalId"), contributorRole))
	r.do("PATCH", id(arm.TypeVM, "head"), object{"identity": object{"type": "SystemAssigned, UserAssigned", "userAssignedIdentities": object{user: object{}}}})
	s, err := r.View()
	r.must(err)
	head := s.Machines[s.Resources[arm.Key(id(arm.TypeVM, "head"))].Machine]
	write := &arm.Request{Method: http.MethodDelete, Path: user}
	for clientID, mayWrite := range map[string]bool{"": false, r.get(user).Text("properties.clientId"): true} {
		who, err := authorization.CallerOf(s, head, clientID)
		r.must(err)
		equal(t, "client id "+clientID, who.Authorize(write) == nil, mayWrite)
	}
	_, err = authorization.CallerOf(s, head, arm.NewGUID())
	equal(t, "a token for another's client id", err == nil, false)
}
