// Package bastion opens tunnels through Azure Bastion. Start with [Client.Dial].
//
// Azure publishes no specification of the tunnel, so this follows what its CLI
// sends. Tokens travel in the paths of URLs, and no error or debug line has them.
package bastion

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// dialTimeout covers signing in, reading the bastion and opening a session.
const dialTimeout = time.Minute

// Client opens tunnels. It is safe for concurrent use.
type Client struct {
	API *api.Client

	// hosts has the DNS name of each bastion, by its id, until a dial fails.
	hosts sync.Map
	// open has each *tunnel whose session has not been deleted.
	open sync.Map
}

// ID returns a bastion's resource id.
func (c *Client) ID(b resources.Bastion) string {
	return fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/%s/%s", cmp.Or(b.Subscription, c.API.Subscription), b.Group, arm.TypeBastion, b.Name)
}

// Read returns nil if there is no bastion with the id.
func (c *Client) Read(ctx context.Context, id string) (*preflight.Bastion, error) {
	parts, err := sdkarm.ParseResourceID(id)
	if err != nil {
		return nil, err
	}
	client, err := armnetwork.NewBastionHostsClient(parts.SubscriptionID, c.API.Credential, c.API.Pipeline)
	if err != nil {
		return nil, err
	}
	answer, err := client.Get(ctx, parts.ResourceGroupName, parts.Name, nil)
	if err != nil {
		return nil, api.Explain(api.UnlessAbsent(err), arm.TypeBastion, parts.Name)
	}
	p := api.Value(answer.Properties)
	found := &preflight.Bastion{
		SKU: string(api.Value(api.Value(answer.SKU).Name)), State: string(api.Value(p.ProvisioningState)),
		Tunnelling: api.Value(p.EnableTunneling), DNSName: api.Value(p.DNSName),
	}
	for _, ip := range p.IPConfigurations {
		if subnet, err := sdkarm.ParseResourceID(api.Value(api.Value(api.Value(api.Value(ip).Properties).Subnet).ID)); err == nil {
			found.Network = subnet.Parent.String()
		}
	}
	return found, nil
}

// Dial opens a tunnel to a port of a VM or of a scale set's instance. The
// bastion and the machine are given by their ids. The tunnel outlives ctx, and
// closing it deletes its session.
func (c *Client) Dial(ctx context.Context, bastion, machine string, port int) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	t := &tunnel{client: c, bastion: bastion}
	err := t.dial(ctx, machine, port)
	if err == nil {
		return t, nil
	}
	c.hosts.Delete(bastion) // one that has been made again has another name
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer in %s", dialTimeout)
	}
	t.Close()
	return nil, t.explain(err)
}

// host returns the DNS name of a bastion that has tunnels.
func (c *Client) host(ctx context.Context, id string) (string, error) {
	if name, known := c.hosts.Load(id); known {
		return name.(string), nil
	}
	found, err := c.Read(ctx, id)
	switch {
	case err != nil:
		return "", &tunnelError{err.Error(), api.IsForbidden(err)}
	case found == nil:
		return "", &tunnelError{"it does not exist; run azrig build", true}
	case found.DNSName == "" || found.State == "Creating":
		return "", fmt.Errorf("it is not ready, but %s", found.State)
	}
	if reason, remedy := found.Unfit(); reason != "" {
		return "", &tunnelError{"it " + reason + "; " + remedy, true}
	}
	c.hosts.Store(id, found.DNSName)
	return found.DNSName, nil
}

// Close ends the tunnels that are left, and waits until their sessions are deleted.
func (c *Client) Close() {
	var closing sync.WaitGroup
	for t := range c.open.Range {
		closing.Go(func() { t.(*tunnel).Close() })
	}
	closing.Wait()
}

// tunnelError wraps nothing, since the cause may have a token in it.
type tunnelError struct {
	text      string
	permanent bool
}

func (e *tunnelError) Error() string { return e.text }

// Permanent reports whether another try would fare no better.
func (e *tunnelError) Permanent() bool { return e.permanent }
