// Package api is the way to Azure: signing in, the SDK's clients, polling and
// errors. It knows nothing of clusters. Start with [New], then [Await] for
// long-running operations and [Explain] for errors.
package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerregistry/armcontainerregistry"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/keyvault/armkeyvault"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/marketplaceordering/armmarketplaceordering"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/operationalinsights/armoperationalinsights"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
)

// ParallelRequests bounds what one operation has in flight.
const ParallelRequests = 16

// Options says how to reach Azure. The zero value uses the ambient sign-in.
type Options struct {
	// Subscription defaults to AZURE_SUBSCRIPTION_ID, then to the Azure CLI's default.
	Subscription string
	// Cloud is AzureCloud, AzureUSGovernment or AzureChinaCloud. It defaults to
	// AZURE_CLOUD_NAME, AZURE_ENVIRONMENT, the Azure CLI's, and then the first.
	Cloud string
	// ManagedIdentity signs in as the machine that azrig runs on. Without it,
	// nothing contacts a metadata address.
	ManagedIdentity bool
	// ClientID chooses one of its user-assigned identities. It defaults to AZURE_CLIENT_ID.
	ClientID string
	// Token, if set, replaces every other way of signing in.
	Token func(context.Context) (string, error)
	// Transport, if set, carries every request, boot log downloads included.
	Transport http.RoundTripper
	// Debug, if set, gets a line for each request, one at a time. Lines hold
	// no query, header or body, and so no secret.
	Debug func(line string)
}

// Client holds the SDK's clients for one subscription. It is safe for concurrent use.
type Client struct {
	Subscription string
	Cloud        environment
	HTTP         *http.Client
	// Credential and Pipeline are what the SDK's clients are made from.
	Credential azcore.TokenCredential
	Pipeline   *sdkarm.ClientOptions
	Raw        Raw

	Groups      *armresources.ResourceGroupsClient
	Resources   *armresources.Client
	Deployments *armdeployments.DeploymentsClient
	Operations  *armdeployments.DeploymentOperationsClient
	Networks    *armnetwork.VirtualNetworksClient
	dnsLabels   *armnetwork.ManagementClient
	Interfaces  *armnetwork.InterfacesClient
	Addresses   *armnetwork.PublicIPAddressesClient
	VMs         *armcompute.VirtualMachinesClient
	ScaleSets   *armcompute.VirtualMachineScaleSetsClient
	Instances   *armcompute.VirtualMachineScaleSetVMsClient
	Disks       *armcompute.DisksClient
	Marketplace *armcompute.VirtualMachineImagesClient
	Images      *armcompute.ImagesClient
	Galleries   *armcompute.GalleriesClient
	Definitions *armcompute.GalleryImagesClient
	Versions    *armcompute.GalleryImageVersionsClient

	subscriptions *armsubscriptions.Client
	Providers     *armresources.ProvidersClient
	Tags          *armresources.TagsClient
	Roles         *armauthorization.RoleAssignmentsClient
	Usages        *armcompute.UsageClient
	Agreements    *armmarketplaceordering.MarketplaceAgreementsClient
	Accounts      *armstorage.AccountsClient
	Shares        *armstorage.FileSharesClient
	Registries    *armcontainerregistry.RegistriesClient
	Workspaces    *armoperationalinsights.WorkspacesClient
	WorkspaceKeys *armoperationalinsights.SharedKeysClient
	Vaults        *armkeyvault.VaultsClient
}

// New settles the subscription and the way of signing in. It does not use the network.
func New(o Options) (*Client, error) {
	subscription, err := chooseSubscription(o.Subscription)
	if err != nil {
		return nil, err
	}
	c := Client{HTTP: newHTTPClient(o)}
	c.Cloud, err = chooseCloud(o.Cloud, subscription)
	if err != nil {
		return nil, err
	}
	c.Credential, err = newCredential(o, subscription, azcore.ClientOptions{Transport: c.HTTP, Cloud: c.Cloud.configuration})
	if err != nil {
		return nil, fmt.Errorf("preparing to sign in to Azure: %w", err)
	}
	c.Pipeline = pipelineOptions(c.HTTP, c.Cloud)
	return c.In(subscription), nil
}

// In returns a client of a subscription, with the same sign-in.
func (c *Client) In(subscription string) *Client {
	c = &Client{Subscription: subscription, Cloud: c.Cloud, HTTP: c.HTTP, Credential: c.Credential, Pipeline: c.Pipeline}
	c.Raw.client, _ = sdkarm.NewClient("azrig", "v1.0.0", c.Credential, c.Pipeline) // as in Connect
	c.subscriptions, _ = armsubscriptions.NewClient(c.Credential, c.Pipeline)
	c.Groups = Connect(c, armresources.NewResourceGroupsClient)
	c.Resources = Connect(c, armresources.NewClient)
	c.Deployments = Connect(c, armdeployments.NewDeploymentsClient)
	c.Operations = Connect(c, armdeployments.NewDeploymentOperationsClient)
	c.Networks = Connect(c, armnetwork.NewVirtualNetworksClient)
	c.dnsLabels = Connect(c, armnetwork.NewManagementClient)
	c.Interfaces = Connect(c, armnetwork.NewInterfacesClient)
	c.Addresses = Connect(c, armnetwork.NewPublicIPAddressesClient)
	c.VMs = Connect(c, armcompute.NewVirtualMachinesClient)
	c.ScaleSets = Connect(c, armcompute.NewVirtualMachineScaleSetsClient)
	c.Instances = Connect(c, armcompute.NewVirtualMachineScaleSetVMsClient)
	c.Disks = Connect(c, armcompute.NewDisksClient)
	c.Marketplace = Connect(c, armcompute.NewVirtualMachineImagesClient)
	c.Images = Connect(c, armcompute.NewImagesClient)
	c.Galleries = Connect(c, armcompute.NewGalleriesClient)
	c.Definitions = Connect(c, armcompute.NewGalleryImagesClient)
	c.Versions = Connect(c, armcompute.NewGalleryImageVersionsClient)
	c.Providers = Connect(c, armresources.NewProvidersClient)
	c.Tags = Connect(c, armresources.NewTagsClient)
	c.Roles = Connect(c, armauthorization.NewRoleAssignmentsClient)
	c.Usages = Connect(c, armcompute.NewUsageClient)
	c.Agreements = Connect(c, armmarketplaceordering.NewMarketplaceAgreementsClient)
	c.Accounts = Connect(c, armstorage.NewAccountsClient)
	c.Shares = Connect(c, armstorage.NewFileSharesClient)
	c.Registries = Connect(c, armcontainerregistry.NewRegistriesClient)
	c.Workspaces = Connect(c, armoperationalinsights.NewWorkspacesClient)
	c.WorkspaceKeys = Connect(c, armoperationalinsights.NewSharedKeysClient)
	c.Vaults = Connect(c, armkeyvault.NewVaultsClient)
	return c
}

// Connect makes one of the SDK's clients.
func Connect[T any](c *Client, newClient func(string, azcore.TokenCredential, *sdkarm.ClientOptions) (*T, error)) *T {
	client, _ := newClient(c.Subscription, c.Credential, c.Pipeline) // that fails only for a cloud which the SDK does not know
	return client
}
