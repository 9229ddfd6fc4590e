package engine

import (
	"context"
	"slices"
	"time"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/engine/internal/expiry"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
)

// Listed is one of a subscription's clusters.
type Listed struct {
	Name  string `json:"name"`
	Group string `json:"resource_group"`
	// Hosts counts all, and Running those that are billed, which are the Machines.
	Hosts    int      `json:"hosts"`
	Running  int      `json:"running"`
	Machines []Billed `json:"machines"`
	// Bastion is nil unless it pays for one, which no stop ends.
	Bastion *Billed `json:"bastion,omitempty"`
	// PricePerHour is nil unless that of all that is billed is known.
	PricePerHour *float64 `json:"price_per_hour"`
	Currency     string   `json:"currency,omitempty"`
	// Expires is nil if it never does.
	Expires *time.Time `json:"expires"`
	Expired bool       `json:"expired"`
}

// Billed returns the machines and the bastion.
func (l Listed) Billed() []Billed {
	if l.Bastion == nil {
		return l.Machines
	}
	bastion := *l.Bastion
	bastion.Size += " bastion"
	return append(slices.Clone(l.Machines), bastion)
}

// ListClusters needs no config. After an error, it has those that could be read.
func ListClusters(ctx context.Context, world World) ([]Listed, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	found, err := world.Cloud.Clusters().List(ctx)
	priced := func(c azure.Standing) Listed {
		return newListed(c, world.Cloud.Prices(ctx, c.Cluster, world.PriceCache))
	}
	return list.MapAtOnce(found, priced), err
}

func newListed(c azure.Standing, prices map[string]azure.Price) Listed {
	listed := Listed{Name: c.Name, Group: c.Group, Hosts: len(c.Hosts), Expired: expiry.Expired(c), PricePerHour: new(0.0)}
	listed.Machines = billed(hosts.Snapshot{Inventory: azure.Inventory{Hosts: c.Hosts}}, prices)
	listed.Bastion = billedBastion(c.Cluster, prices)
	for _, m := range listed.Machines {
		listed.Running += m.Count
	}
	for _, m := range listed.Billed() {
		if m.PricePerHour == nil || listed.PricePerHour == nil {
			listed.PricePerHour = nil
			listed.Currency = ""
			continue
		}
		*listed.PricePerHour += *m.PricePerHour * float64(m.Count)
		listed.Currency = m.Currency
	}
	if !c.Expires.IsZero() {
		listed.Expires = &c.Expires
	}
	return listed
}

// Reap deallocates the hosts of the subscription's expired clusters, and deletes
// nothing. It needs no config. An error is for clusters that it could not look at.
func Reap(ctx context.Context, cloud *sdk.Client, options Options, timeout time.Duration) ([]Reaped, error) {
	limited, cancel := deadline.Query(ctx)
	defer cancel()
	found, err := cloud.Clusters().List(limited)
	events := &event.Sink{Receive: options.Emit}
	reaper := expiry.Reaper{Events: events, Timeout: timeout}
	reaper.Cloud = struct {
		sdk.Clusters
		*sdk.Client
	}{cloud.Clusters(), cloud}
	reaper.Alone = func(ctx context.Context, cluster resources.Cluster, work func(context.Context) error) error {
		return newLock(cloud, cluster, options, events, endsCharges).During(ctx, work)
	}
	return reaper.Reap(ctx, found), err
}
