package api

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"

	"azrig/internal/pattern"
)

// Account is the subscription that a client works in.
type Account struct {
	Subscription, Name, Tenant string
	// State is Enabled, or else Warned, PastDue, Disabled or Deleted.
	State string
	// Cloud is named as the Azure CLI names it.
	Cloud string
}

// Account proves with one request that the client can sign in and see its subscription.
func (c *Client) Account(ctx context.Context) (Account, error) {
	answer, err := c.subscriptions.Get(ctx, c.Subscription, nil)
	return Account{
		Subscription: c.Subscription, Name: Value(answer.DisplayName), Tenant: Value(answer.TenantID),
		State: string(Value(answer.State)), Cloud: c.Cloud.Names[0],
	}, Explain(err, "subscriptions", c.Subscription)
}

// RegionName matches what can go in a filter and a file's name as it is.
var RegionName = pattern.New(`^[a-z0-9]+$`)

// ListRegions leaves out the likes of "europe", which Azure lists but which hold nothing.
func (c *Client) ListRegions(ctx context.Context) (names []string, err error) {
	pager := c.subscriptions.NewListLocationsPager(c.Subscription, nil)
	locations, err := Collect(ctx, pager, func(p armsubscriptions.ClientListLocationsResponse) []*armsubscriptions.Location { return p.Value })
	for _, l := range locations {
		if Value(Value(l.Metadata).RegionType) != armsubscriptions.RegionTypeLogical {
			names = append(names, Value(l.Name))
		}
	}
	return names, Explain(err, "subscriptions", c.Subscription)
}
