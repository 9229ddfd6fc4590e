// Package storage is Microsoft.Storage. Start with [Provider].
package storage

import (
	"cmp"
	"slices"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

const versions = `2019-04-01 2019-06-01 2021-01-01 2021-02-01 2021-04-01 2021-06-01 2021-08-01 2021-09-01 2022-05-01 2022-09-01
	2023-01-01 2023-04-01 2023-05-01 2024-01-01 2025-01-01 2025-06-01`

// Provider returns storage accounts, their containers and their shares.
func Provider() provider.Provider {
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeAccount, Names: arm.AccountName, Put: putAccount},
			{Name: arm.TypeShare, Put: putShare, Erased: eraseShare},
			{Name: arm.TypeContainer, Put: putContainer},
		},
		Versions: map[string]string{arm.TypeAccount: versions},
		Routes: map[string]provider.Handler{
			"POST resourceGroups/*/" + arm.TypeAccount + "/*/listKeys": provider.Revealing(listKeys),
			"POST Microsoft.Storage/checkNameAvailability":             provider.CheckName(arm.TypeAccount),
		},
	}
}

func putAccount(w *provider.Write) error {
	if !arm.OneOf(w.Body.Text("sku.name"), "Standard_LRS", "Standard_GRS", "Standard_RAGRS", "Standard_ZRS", "Standard_GZRS", "Standard_RAGZRS", "Premium_LRS", "Premium_ZRS") {
		return arm.BadRequest("InvalidAccountType", "The AccountType '%s' is invalid.", w.Body.Text("sku.name"))
	}
	if !w.Body.Has("kind") {
		return arm.BadRequest("MissingRequiredAccountProperty", "Account property kind is required for the request.")
	}
	for _, service := range []string{"blob", "dfs", "file", "queue", "table"} {
		w.Body.Set("properties.primaryEndpoints."+service, "https://"+w.Name()+"."+service+".core.windows.net/")
	}
	return cmp.Or(w.ClaimName("StorageAccountAlreadyTaken"), checkAccountKind(w), checkFirewall(w))
}

func isPremium(account document.Object) bool {
	return arm.OneOf(account.Text("sku.name"), "Premium_LRS", "Premium_ZRS")
}

func isZoneRedundant(account document.Object) bool {
	return strings.HasSuffix(arm.Key(account.Text("sku.name")), "zrs")
}

func checkAccountKind(w *provider.Write) error {
	switch files := w.Body.Is("kind", "FileStorage"); {
	case files && !isPremium(w.Body):
		return arm.BadRequest("InvalidValuesForRequestParameters", "Values for request parameters are invalid: kind, sku.")
	case w.Old != nil && (files != w.Was().Is("kind", "FileStorage") || isPremium(w.Body) != isPremium(w.Was())):
		return arm.BadRequest("AccountPropertyCannotBeUpdated", "The property 'kind' or 'sku' was specified in the input, but it cannot be updated.")
	case w.Old != nil && isZoneRedundant(w.Body) != isZoneRedundant(w.Was()): // which takes a conversion
		return arm.Conflict("StorageAccountTypeConversionNotAllowed", "Storage account type %s cannot be changed to %s.", w.Was().Text("sku.name"), w.Body.Text("sku.name"))
	}
	return nil
}

// checkFirewall records no use: a subnet that a rule names can still be deleted.
func checkFirewall(w *provider.Write) error {
	for _, rule := range w.Body.Objects("properties.networkAcls.virtualNetworkRules") {
		var subnet document.Object
		if network := w.Cloud.Visible(arm.ParentID(rule.Text("id")), arm.TypeNetwork); network != nil {
			subnet = arm.Named(network.Body.Objects("properties.subnets"), arm.LastSegment(rule.Text("id")))
		}
		if !slices.ContainsFunc(subnet.Objects("properties.serviceEndpoints"), func(endpoint document.Object) bool {
			return arm.OneOf(endpoint.Text("service"), "Microsoft.Storage", "Microsoft.Storage.Global")
		}) {
			return arm.BadRequest("NetworkAclsValidationFailure", "Validation of network acls failure: subnet %s does not exist, or has no service endpoint for Microsoft.Storage.", rule.Text("id"))
		}
	}
	return nil
}

func listKeys(r *state.Resource) (document.Object, error) {
	return document.Object{"keys": arm.Map([]string{"key1", "key2"}, func(name string) document.Object {
		return document.Object{"keyName": name, "value": r.AccessKey(name), "permissions": "FULL"}
	})}, nil
}
