// Package lookup finds the values of cloud macros, such as a vault's secret or a
// VM's address, and remembers them. Start with [Client.Lookup].
package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// Client looks values up in one subscription. It is safe for concurrent use.
type Client struct {
	api    *api.Client
	reader *live.Reader
	images *images.Library

	mu      sync.Mutex // guards entries
	entries map[lookupKey]*lookupEntry
}

// New returns a client that remembers nothing yet.
func New(c *api.Client, r *live.Reader, library *images.Library) *Client {
	return &Client{api: c, reader: r, images: library, entries: map[lookupKey]*lookupEntry{}}
}

// lookupTimeout bounds one lookup, whatever the caller's deadline.
const lookupTimeout = 5 * time.Minute

// Lookup returns a value that only Azure knows, which is never empty. A client
// asks for each once, until it changes something in Azure or a SAS has lived
// half its life. A failure is not remembered.
func (c *Client) Lookup(ctx context.Context, cluster resources.Cluster, l resources.Lookup) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	entry := c.entry(lookupKey{cluster.Group, l})
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return "", fmt.Errorf("looking up %s: %w", l, ctx.Err())
	}
	signed := l.Kind == resources.SASKey || l.Kind == resources.SASURL
	if entry.value != "" && (!signed || time.Since(entry.read) < sasLife(l)/2) {
		return entry.value, nil
	}
	v, err := c.fetch(ctx, cluster, l)
	if refused, ok := errors.AsType[*azure.RefusedError](err); ok {
		err = errors.New(refused.Error()) // a lookup may come after a write
	}
	if err == nil && v == "" {
		err = errors.New("its value in Azure is empty")
	}
	if err != nil {
		return "", fmt.Errorf("looking up %s: %w", l, err)
	}
	entry.value = v
	entry.read = time.Now()
	return v, nil
}

func (c *Client) fetch(ctx context.Context, cluster resources.Cluster, l resources.Lookup) (string, error) {
	group := cmp.Or(l.Group, cluster.Group)
	switch l.Kind {
	case resources.SubscriptionID:
		return c.api.Subscription, nil
	case resources.VaultSecret:
		return c.vaultSecret(ctx, l.Name, l.Item)
	case resources.ImageID:
		found, err := c.images.ResolveCaptured(ctx, images.AnyRegion, resources.Image{Group: group, Name: l.Name})
		return found.Image.ID.String(), err
	case resources.PublicName:
		return c.publicName(ctx, group, l.Name)
	case resources.PrivateIP:
		return c.privateAddress(ctx, group, l.Name)
	case resources.StorageKey, resources.SASKey, resources.SASURL:
		return c.storageAccess(ctx, cluster, group, l)
	case resources.WorkspaceID:
		answer, err := c.api.Workspaces.Get(ctx, group, l.Name, nil)
		return api.Value(api.Value(answer.Properties).CustomerID), api.Explain(err, typeWorkspace, l.Name)
	case resources.WorkspaceKey:
		answer, err := c.api.WorkspaceKeys.GetSharedKeys(ctx, group, l.Name, nil)
		return api.Value(answer.PrimarySharedKey), api.Explain(err, typeWorkspace, l.Name)
	case resources.RegistryKey:
		return c.registryKey(ctx, group, l.Name)
	case resources.ClientID:
		return c.clientID(ctx, l.Name)
	case resources.MountIP:
		return c.mountAddress(ctx, group, volumeName(l))
	case resources.LustreIP:
		return c.lustreAddress(ctx, group, l.Name)
	}
	return "", errors.New("there is no such kind of macro")
}

func (c *Client) clientID(ctx context.Context, id string) (string, error) {
	identity, err := c.api.ReadByID(ctx, id)
	if identity == nil && err == nil {
		err = errors.New("there is no such identity")
	}
	return armjson.Text(identity, "properties.clientId"), err
}

type lookupKey struct {
	group  string
	lookup resources.Lookup
}

type lookupEntry struct {
	turn  chan struct{} // holds a token while value and read are in use
	value string
	read  time.Time
}

func (c *Client) entry(k lookupKey) *lookupEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[k] == nil {
		c.entries[k] = &lookupEntry{turn: make(chan struct{}, 1)}
	}
	return c.entries[k]
}

// Forget drops all that a write of azrig's can outdate.
func (c *Client) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(k lookupKey, _ *lookupEntry) bool { return k.lookup.Kind != resources.VaultSecret })
}

// ProviderOf returns the key of the resource that a lookup reads, if a template can make one.
func ProviderOf(l resources.Lookup) string {
	switch l.Kind {
	case resources.StorageKey, resources.SASKey, resources.SASURL:
		return api.Key(arm.TypeStorageAccount, l.Name)
	case resources.WorkspaceID, resources.WorkspaceKey:
		return api.Key(typeWorkspace, l.Name)
	case resources.PublicName:
		return api.Key(arm.TypePublicIP, l.Name+arm.PublicIPSuffix)
	case resources.PrivateIP:
		return api.Key(arm.TypeInterface, l.Name+arm.InterfaceSuffix)
	case resources.MountIP:
		return api.Key(arm.TypeVolume, volumeName(l))
	case resources.LustreIP:
		return api.Key(arm.TypeLustre, l.Name)
	}
	return ""
}
