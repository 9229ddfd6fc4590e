// Package sizes reads the sizes that a region offers, their quota and their
// prices. Start with [Client.Sizes].
package sizes

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"golang.org/x/sync/errgroup"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Client asks about the sizes of one subscription. It is safe for concurrent use.
type Client struct {
	API *api.Client
	// listings has the last [listing] of each region.
	listings sync.Map
}

// listingLife spares one command a second download of megabytes, and lets a long wait see a restriction lifted.
const listingLife = time.Minute

// listing is what a region offered at one time.
type listing struct {
	offers []preflight.Offer
	read   time.Time
}

const typeLocation = "Microsoft.Compute/locations"

// Sizes returns a region's sizes, sorted by name. Quota that may not be read is unknown.
func (c *Client) Sizes(ctx context.Context, location string) ([]azure.Size, error) {
	var offers []preflight.Offer
	var quotas []preflight.Quota
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		offers, err = c.ListOffers(ctx, location)
		return err
	})
	work.Go(func() (err error) {
		quotas, err = c.ListQuotas(ctx, location)
		if api.IsForbidden(err) {
			return nil
		}
		return err
	})
	if err := work.Wait(); err != nil {
		return nil, err
	}
	if len(offers) == 0 {
		return nil, fmt.Errorf("there are no sizes in %q; check the region's name with: az account list-locations", location)
	}
	return WithRoom(offers, quotas), nil
}

// WithRoom adds to each offer how many hosts the quota has room for.
func WithRoom(offers []preflight.Offer, quotas []preflight.Quota) []azure.Size {
	return list.Map(offers, func(o preflight.Offer) azure.Size {
		s := azure.Size{Offer: o, Hosts: o.Room(quotas, false), SpotHosts: o.Room(quotas, true)}
		if o.Spot == resources.Unsupported {
			s.SpotHosts = 0
		}
		s.Available = o.Restriction == "" && !o.Retired(time.Now()) && (s.Hosts != 0 || s.SpotHosts != 0)
		return s
	})
}

// ListOffers is empty but not nil for a region without sizes. The answer may be a minute old.
func (c *Client) ListOffers(ctx context.Context, location string) ([]preflight.Offer, error) {
	offers := []preflight.Offer{}
	region := azure.CanonicalRegion(location)
	if !api.RegionName.MatchString(region) {
		return offers, nil
	}
	if last, known := c.listings.Load(region); known && time.Since(last.(listing).read) < listingLife {
		return slices.Clone(last.(listing).offers), nil
	}
	filter := "&$filter=" + url.PathEscape("location eq '"+region+"'")
	skus, err := api.ListAs[resourceSKU](ctx, c.API.Raw, c.API.SubscriptionID()+"/providers/"+arm.TypeSKU, arm.APIVersion(arm.TypeSKU)+filter)
	if err != nil {
		return nil, api.Explain(err, typeLocation, region)
	}
	for _, sku := range skus {
		here := slices.ContainsFunc(sku.Locations, func(location string) bool { return azure.SameRegion(location, region) })
		if here && strings.EqualFold(sku.ResourceType, "virtualMachines") {
			offers = append(offers, sku.offer())
		}
	}
	slices.SortFunc(offers, func(a, b preflight.Offer) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	c.listings.Store(region, listing{slices.Clone(offers), time.Now()})
	return offers, nil
}

// ListQuotas is nil where Azure lists none, as before Compute is registered.
func (c *Client) ListQuotas(ctx context.Context, location string) ([]preflight.Quota, error) {
	region := azure.CanonicalRegion(location)
	usages, err := api.Collect(ctx, c.API.Usages.NewListPager(region, nil), func(p armcompute.UsageClientListResponse) []*armcompute.Usage { return p.Value })
	return list.Map(usages, func(u *armcompute.Usage) preflight.Quota {
		return preflight.Quota{Name: api.Value(api.Value(u.Name).Value), Used: int(api.Value(u.CurrentValue)), Limit: int(api.Value(u.Limit))}
	}), api.Explain(err, typeLocation, region)
}
