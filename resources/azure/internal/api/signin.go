package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"azrig/internal/pattern"
)

var guid = pattern.New(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func chooseSubscription(configured string) (string, error) {
	id := cmp.Or(configured, os.Getenv("AZURE_SUBSCRIPTION_ID"))
	if id == "" {
		var err error
		id, err = cliSubscription()
		if err != nil {
			return "", err
		}
	}
	if id == "" {
		return "", errors.New("no Azure subscription is chosen; set subscription in the config, set AZURE_SUBSCRIPTION_ID, or run `az login`")
	}
	if !guid.MatchString(id) {
		return "", fmt.Errorf("subscription %q is not an id; give the GUID that `az account list` shows", id)
	}
	return id, nil
}

// cliSubscription returns the Azure CLI's default, or nothing.
func cliSubscription() (string, error) {
	known, err := cliSubscriptions()
	for _, s := range known {
		if s.IsDefault {
			return s.ID, nil
		}
	}
	return "", err
}

func cliFolder() string {
	home, _ := os.UserHomeDir() // without a home there is no profile to find
	return cmp.Or(os.Getenv("AZURE_CONFIG_DIR"), filepath.Join(home, ".azure"))
}

type cliEntry struct {
	ID, EnvironmentName string
	IsDefault           bool
}

// cliSubscriptions reads the Azure CLI's profile without running the CLI.
func cliSubscriptions() ([]cliEntry, error) {
	path := filepath.Join(cliFolder(), "azureProfile.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var profile struct{ Subscriptions []cliEntry }
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &profile)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the default subscription from %s: %w; set AZURE_SUBSCRIPTION_ID, or run `az login`", path, err)
	}
	return profile.Subscriptions, nil
}

func newCredential(o Options, subscription string, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	if o.Token != nil {
		return tokenFunc(o.Token), nil
	}
	sources, err := credentialSources(o, subscription, options)
	if err != nil {
		return nil, err
	}
	chain, err := azidentity.NewChainedTokenCredential(sources, nil)
	return &sharedCredential{source: chain}, err
}

// ManagedClientID returns the client id of the managed identity to sign in as, or "" for the machine's default.
func (o Options) ManagedClientID() string { return cmp.Or(o.ClientID, os.Getenv("AZURE_CLIENT_ID")) }

// credentialSources lists the ways to sign in, in the order they are tried.
func credentialSources(o Options, subscription string, options azcore.ClientOptions) ([]azcore.TokenCredential, error) {
	if o.ManagedIdentity {
		identity := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if id := o.ManagedClientID(); id != "" {
			identity.ID = azidentity.ClientID(id)
		}
		source, err := azidentity.NewManagedIdentityCredential(identity)
		return []azcore.TokenCredential{source}, err
	}
	// A way that is half set up is an error: passing over it would act as someone else.
	var sources []azcore.TokenCredential
	if source, err := azidentity.NewEnvironmentCredential(&azidentity.EnvironmentCredentialOptions{ClientOptions: options}); err == nil {
		sources = append(sources, source)
	} else if os.Getenv("AZURE_CLIENT_SECRET") != "" || os.Getenv("AZURE_CLIENT_CERTIFICATE_PATH") != "" {
		return nil, fmt.Errorf("the service principal in the environment is unusable: %w", err)
	}
	if source, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: options}); err == nil {
		sources = append(sources, source)
	} else if os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "" {
		return nil, fmt.Errorf("the workload identity in the environment is unusable: %w", err)
	}
	cli, err := azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{Subscription: subscription})
	return append(sources, cli), err
}

// sharedCredential gives all the SDK's clients one token for each service. Each would otherwise
// fetch its own, which with the Azure CLI means starting a process.
type sharedCredential struct {
	source azcore.TokenCredential

	mu     sync.Mutex                    // guards tokens
	tokens map[string]azcore.AccessToken // by scope
}

func (s *sharedCredential) GetToken(ctx context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope := strings.Join(o.Scopes, " ")
	if token := s.tokens[scope]; o.Claims == "" && time.Until(token.ExpiresOn) > 5*time.Minute {
		return token, nil
	}
	o.TenantID = "" // a vault names its own, which the Azure CLI refuses beside a subscription
	token, err := s.source.GetToken(ctx, o)
	if err != nil {
		return token, fmt.Errorf("cannot sign in to Azure; run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET: %w", err)
	}
	if s.tokens == nil {
		s.tokens = map[string]azcore.AccessToken{}
	}
	s.tokens[scope] = token
	return token, nil
}

type tokenFunc func(context.Context) (string, error)

// GetToken claims a short life for the token, since its real one is unknown.
func (f tokenFunc) GetToken(ctx context.Context, _ policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := f(ctx)
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now().Add(time.Minute)}, err
}

// ManagerToken returns the access token for Resource Manager, which the SDK's clients use too.
func (c *Client) ManagerToken(ctx context.Context) (string, error) {
	scope := c.Cloud.configuration.Services[cloud.ResourceManager].Audience + "/.default"
	token, err := c.Credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	return token.Token, err
}
