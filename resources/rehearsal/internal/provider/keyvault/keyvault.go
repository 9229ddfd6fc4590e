// Package keyvault is Microsoft.KeyVault. Start with [Provider], and with
// [Serve] for a vault's own endpoint.
package keyvault

import (
	"strings"
	"time"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const (
	maxSecretBytes = 25600
	// protected follows the retained name of a vault that may not be purged.
	protected = "/protected"
	// PoliciesPath is where a vault has its access policies.
	PoliciesPath = "properties.accessPolicies"
)

var (
	vaultName  = pattern.New(`^[a-zA-Z][-a-zA-Z0-9]{1,22}[a-zA-Z0-9]$`)
	secretName = pattern.New(`^[-a-zA-Z0-9]{1,127}$`)
	// Host matches a vault's host name, and gives its name and its domain.
	Host = pattern.New(`^([^.]+)\.(vault\.(?:azure\.net|usgovcloudapi\.net|azure\.cn))$`)
)

// Provider returns vaults, and the secrets that are written through ARM.
func Provider() provider.Provider {
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeVault, Names: vaultName, Put: putVault, Erased: retainVault},
			{Name: arm.TypeVaultSecret, Unlisted: true, Put: putVaultSecret},
		},
		Versions: map[string]string{"Microsoft.KeyVault": "2026-02-01"}, // Azure stops serving the earlier ones on 2027-02-27
		Routes: map[string]provider.Handler{
			"POST Microsoft.KeyVault/checkNameAvailability":             provider.Reading(checkVaultName),
			"POST Microsoft.KeyVault/locations/*/deletedVaults/*/purge": provider.Editing(purgeVault),
		},
	}
}

func putVault(w *provider.Write) error {
	switch {
	case strings.Contains(w.Name(), "--"):
		return arm.BadRequest("VaultNameNotValid", "The vault name '%s' is invalid. It cannot contain consecutive hyphens.", w.Name())
	case w.Cloud.Retained[arm.Key(w.Name())]:
		return arm.Conflict("ConflictError", "A vault with the same name already exists in deleted state. You need to either recover or purge existing key vault.")
	case !arm.IsGUID(w.Body.Text("properties.tenantId")) || !w.Body.Has("properties.sku.name"):
		return arm.BadRequest("BadRequest", "A vault needs the properties 'tenantId' and 'sku'.")
	}
	w.Body.Default("properties.enableRbacAuthorization", w.Old == nil || w.Was().Bool("properties.enableRbacAuthorization"))
	w.Body.Set("properties.vaultUri", "https://"+arm.Key(w.Name())+".vault.azure.net/")
	return w.ClaimName("VaultAlreadyExists")
}

// putVaultSecret is a secret written through ARM, which never returns its value.
func putVaultSecret(w *provider.Write) error {
	_, err := setSecret(w.Parent(), w.Name(), w.Body.Object("properties"))
	w.Body.Delete("properties.value")
	return err
}

func setSecret(r *state.Resource, name string, given document.Object) (state.Secret, error) {
	value, isText := given.Get("value").(string)
	switch {
	case !secretName.MatchString(name):
		return state.Secret{}, badSecretName(name)
	case !isText || len(value) > maxSecretBytes:
		return state.Secret{}, arm.BadRequest("BadParameter", "The value of a secret must be a string of at most %d bytes.", maxSecretBytes)
	}
	r.Secrets = append(r.Secrets, state.Secret{
		Name: name, Version: strings.ReplaceAll(arm.NewGUID(), "-", ""), Value: value,
		Disabled: given.Get("attributes.enabled") == false, Created: time.Now().Unix(),
	})
	return r.Secrets[len(r.Secrets)-1], nil
}

func badSecretName(name string) error {
	return arm.BadRequest("BadParameter", "The request URI contains an invalid name: %s. A secret's name is 1 to 127 letters, digits and hyphens.", name)
}

// checkVaultName counts a vault that is deleted but not purged.
func checkVaultName(s *provider.View, q *arm.Request) (arm.Reply, error) {
	name := q.Body.Text("name")
	switch {
	case !q.Body.Is("type", arm.TypeVault):
		return arm.Reply{}, arm.BadRequest("InvalidRequestContent", "The type must be %s.", arm.TypeVault)
	case !vaultName.MatchString(name):
		return arm.OK(document.Object{"nameAvailable": false, "reason": "AccountNameInvalid", "message": name + " is not a valid vault name."}), nil
	case s.Global(arm.TypeVault, name) != nil || s.Retained[arm.Key(name)]:
		return arm.OK(document.Object{"nameAvailable": false, "reason": "AlreadyExists", "message": "The vault name " + name + " is already in use."}), nil
	}
	return arm.OK(document.Object{"nameAvailable": true}), nil
}

// retainVault keeps the name of a vault that Azure deletes only softly.
func retainVault(c *provider.Change, r *state.Resource) {
	if r.Body.Bool("properties.enableSoftDelete") {
		c.Retained[arm.Key(r.Name())] = true
	}
	if r.Body.Bool("properties.enablePurgeProtection") {
		c.Retained[arm.Key(r.Name())+protected] = true
	}
}

func purgeVault(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	name := arm.Key(arm.LastSegment(q.Subject()))
	if !c.Retained[name] {
		return arm.Reply{}, arm.NotFound("DeletedVaultNotFound", "The specified deleted vault '%s' does not exist.", name)
	}
	if c.Retained[name+protected] {
		return arm.Reply{}, arm.BadRequest("MethodNotAllowed", "Operation 'DeletedVaultPurge' is not allowed.")
	}
	delete(c.Retained, name)
	return arm.OK(nil), nil
}

const (
	// vaultGroup holds the vaults that SetSecret makes.
	vaultGroup      = "rehearsal-vaults"
	setupAPIVersion = "2025-04-01"
)

// StoreSecret sets a secret. A vault that does not exist is made for it, in a
// group of its own in the subscription.
func StoreSecret(c *provider.Change, subscription, vault, name, value string) error {
	if c.Global(arm.TypeVault, vault) == nil {
		if err := addVault(c, subscription, vault); err != nil {
			return err
		}
	}
	_, err := setSecret(c.Global(arm.TypeVault, vault), name, document.Object{"value": value})
	return err
}

func addVault(c *provider.Change, subscription, name string) error {
	if !vaultName.MatchString(name) {
		return arm.BadRequest("VaultNameNotValid", "The vault name '%s' is invalid. It must be 3 to 24 letters, digits and hyphens, and start with a letter.", name)
	}
	group, err := c.EnsureGroup(subscription, vaultGroup, "")
	if err != nil {
		return err
	}
	w, err := c.Put(group.ID+"/providers/"+arm.TypeVault+"/"+name, setupAPIVersion, document.Object{
		"location":   group.Location(),
		"properties": document.Object{"tenantId": arm.Tenant, "sku": document.Object{"family": "A", "name": "standard"}, "enableRbacAuthorization": true},
	})
	if err == nil {
		w.SetStatus(arm.Succeeded)
	}
	return err
}
