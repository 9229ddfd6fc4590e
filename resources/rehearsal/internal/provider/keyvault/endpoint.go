package keyvault

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// Caller is whoever sent a request that has a valid token.
type Caller interface {
	AuthorizeSecret(method string, vault *state.Resource) error
}

// Serve is Key Vault's data plane. A client's first request has no token,
// and learns from the refusal which one to get.
func Serve(backend provider.Backend, r *http.Request, who Caller, name, domain string) (arm.Reply, error) {
	s, err := backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	vault := s.Global(arm.TypeVault, name)
	if vault == nil {
		return arm.Reply{}, arm.NoSuchHost(r)
	}
	if r.Header.Get("Authorization") != "Bearer "+arm.Token {
		challenge := `Bearer authorization="https://login.microsoftonline.com/` + arm.Tenant + `", resource="https://` + domain + `"`
		return arm.Reply{Status: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {challenge}},
			Body: document.Object{"error": arm.Refusal(0, "Unauthorized", "AKV10000: Request is missing a Bearer or PoP token.")}}, nil
	}
	q := arm.NewRequest(r)
	if q.APIVersion() == "" {
		return arm.Reply{}, arm.BadRequest("BadParameter", "api-version must be specified")
	}
	if err := cmp.Or(who.AuthorizeSecret(q.Method, vault), q.Decode(r.Body)); err != nil {
		return arm.Reply{}, err
	}
	return serveSecret(backend, q, vault)
}

func serveSecret(backend provider.Backend, q *arm.Request, vault *state.Resource) (arm.Reply, error) {
	rest, isSecret := strings.CutPrefix(q.Path, "/secrets/")
	name, version, _ := strings.Cut(rest, "/")
	var found state.Secret
	var err error
	switch {
	case isSecret && q.Method == http.MethodGet:
		found, err = findSecret(vault, name, version)
	case isSecret && q.Method == http.MethodPut && version == "":
		err = backend.Update(q.Context, func(c *provider.Change) error {
			current, err := c.Resource(vault.ID)
			if err == nil {
				found, err = setSecret(current, name, q.Body)
			}
			return err
		})
	default:
		err = arm.NotRehearsed(q.Method + " " + q.Path + " on a vault")
	}
	return arm.OK(document.Object{
		"id": "https://" + q.URL.Host + "/secrets/" + found.Name + "/" + found.Version, "value": found.Value,
		"attributes": document.Object{"enabled": !found.Disabled, "created": found.Created, "updated": found.Created},
	}), err
}

// findSecret returns a version of a secret, or the latest if version is empty.
func findSecret(r *state.Resource, name, version string) (state.Secret, error) {
	if !secretName.MatchString(name) {
		return state.Secret{}, badSecretName(name)
	}
	for _, s := range slices.Backward(r.Secrets) {
		switch {
		case !arm.OneOf(s.Name, name) || !arm.OneOf(version, "", s.Version):
		case s.Disabled:
			return state.Secret{}, arm.Refusal(http.StatusForbidden, "Forbidden", "Operation get is not allowed on a disabled secret.")
		default:
			return s, nil
		}
	}
	return state.Secret{}, arm.NotFound("SecretNotFound", "A secret with (name/id) %s was not found in this key vault.", name)
}
