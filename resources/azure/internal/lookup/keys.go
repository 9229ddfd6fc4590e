package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

const (
	typeWorkspace = "Microsoft.OperationalInsights/workspaces"
	typeRegistry  = "Microsoft.ContainerRegistry/registries"

	// sasHeadStart allows for a clock that is wrong.
	sasHeadStart = 2 * time.Hour
)

// vaultName keeps a config from sending a token to any other host.
var vaultName = pattern.New(`^[A-Za-z0-9-]{1,24}$`)

func (c *Client) vaultSecret(ctx context.Context, vault, name string) (string, error) {
	if !vaultName.MatchString(vault) {
		return "", fmt.Errorf("%q is not a vault's name, which has up to 24 letters, digits and hyphens", vault)
	}
	host := vault + "." + c.api.Cloud.VaultDomain
	client, err := azsecrets.NewClient("https://"+host, c.api.Credential, &azsecrets.ClientOptions{ClientOptions: c.api.Pipeline.ClientOptions})
	if err != nil {
		return "", err
	}
	answer, err := client.GetSecret(ctx, name, "", nil)
	if unknown, ok := errors.AsType[*net.DNSError](err); ok && unknown.IsNotFound {
		return "", fmt.Errorf("there is no vault %s, as %s does not resolve; check its name", vault, host)
	}
	if failures := api.Refusals(err, arm.TypeVault, vault); len(failures) > 0 && api.HasStatus(err, http.StatusForbidden) {
		failures[0].Remedy = "have the role Key Vault Secrets User or an access policy with Get, and check that the secret is enabled and the vault's firewall admits you"
		return "", &failures[0]
	}
	return api.Value(answer.Value), api.Explain(err, arm.TypeVault, vault)
}

// inAnyGroup calls read with the group of a resource whose name is unique in
// Azure. The likely group comes first, since searching takes wider rights.
func (c *Client) inAnyGroup(ctx context.Context, likely, resourceType, name string, read func(group string) error) error {
	err := read(likely)
	if !api.IsNotFound(err) && !api.HasStatus(err, http.StatusForbidden) {
		return api.Explain(err, resourceType, name)
	}
	all, listErr := c.api.ListOfType(ctx, resourceType)
	for _, r := range all {
		if id, err := sdkarm.ParseResourceID(api.Value(r.ID)); err == nil && strings.EqualFold(id.Name, name) {
			return api.Explain(read(id.ResourceGroupName), resourceType, name)
		}
	}
	if listErr == nil && api.IsNotFound(err) {
		return fmt.Errorf("there is no %s that you can read in subscription %s; check its name, or build the cluster first", azure.Label(resourceType, name), c.api.Subscription)
	}
	return api.Explain(cmp.Or(listErr, err), resourceType, name)
}

func (c *Client) registryKey(ctx context.Context, group, name string) (password string, err error) {
	err = c.inAnyGroup(ctx, group, typeRegistry, name, func(group string) error {
		answer, err := c.api.Registries.ListCredentials(ctx, group, name, nil)
		if len(answer.Passwords) > 0 {
			password = api.Value(api.Value(answer.Passwords[0]).Value)
		}
		return err
	})
	return password, err
}

// StorageAccount reads an account of any group, starting with the likely one.
func (c *Client) StorageAccount(ctx context.Context, likely, name string) (account armstorage.Account, err error) {
	err = c.inAnyGroup(ctx, likely, arm.TypeStorageAccount, name, func(group string) error {
		answer, err := c.api.Accounts.GetProperties(ctx, group, name, nil)
		account = answer.Account
		return err
	})
	return account, err
}

// storageAccess returns an account's first key, or what is signed with it.
func (c *Client) storageAccess(ctx context.Context, cluster resources.Cluster, group string, l resources.Lookup) (string, error) {
	if cluster.RefusesKeys(l.Name) { // Azure would still give them out
		return "", fmt.Errorf("storage account %s has shared_key = false, and takes neither a key nor a SAS", l.Name)
	}
	var accountKey string
	err := c.inAnyGroup(ctx, group, arm.TypeStorageAccount, l.Name, func(tried string) error {
		answer, err := c.api.Accounts.ListKeys(ctx, tried, l.Name, nil)
		group = tried
		if len(answer.Keys) > 0 {
			accountKey = api.Value(api.Value(answer.Keys[0]).Value)
		}
		return err
	})
	if err != nil || accountKey == "" || l.Kind == resources.StorageKey {
		return accountKey, err
	}
	signature, err := signContainer(accountKey, l)
	if err != nil || l.Kind == resources.SASKey {
		return signature, err
	}
	account, err := c.api.Accounts.GetProperties(ctx, group, l.Name, nil)
	if err != nil {
		return "", api.Explain(err, arm.TypeStorageAccount, l.Name)
	}
	link, err := url.Parse(api.Value(api.Value(api.Value(account.Properties).PrimaryEndpoints).Blob))
	if err != nil || link.Host == "" {
		return "", fmt.Errorf("storage account %s serves no blobs", l.Name)
	}
	link.Path = "/" + l.Item
	link.RawQuery = signature
	if l.Path != "" {
		link.Path += "/" + strings.TrimPrefix(l.Path, "/")
	}
	return link.String(), nil
}

func sasLife(l resources.Lookup) time.Duration { return cmp.Or(l.Life, 2*time.Hour) }

func signContainer(accountKey string, l resources.Lookup) (string, error) {
	credential, err := blob.NewSharedKeyCredential(strings.ToLower(l.Name), accountKey)
	if err != nil {
		return "", err
	}
	now := time.Now().UTC()
	query, err := sas.BlobSignatureValues{
		ContainerName: l.Item, Permissions: cmp.Or(l.Permissions, "r"), StartTime: now.Add(-sasHeadStart), ExpiryTime: now.Add(sasLife(l)),
	}.SignWithSharedKey(credential)
	if err != nil {
		return "", fmt.Errorf("signing for container %q: %w; permissions are letters such as r, w, l and d", l.Item, err)
	}
	return query.Encode(), nil
}
