package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"azrig/engine/internal/capacity"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// askPrices starts asking, and returns what awaits the answer.
func (e *Engine) askPrices(ctx context.Context) func() map[string]azure.Price {
	prices := sync.OnceValue(func() map[string]azure.Price {
		if e.world.Cloud == nil || len(e.config.Cluster.Machines) == 0 && e.config.Cluster.OwnBastion() == nil {
			return nil
		}
		cluster := e.config.Cluster
		cluster.Machines = slices.Concat(capacity.ToPrice(cluster.Machines), cluster.OnDemand, declared.Partitions(e.config))
		return e.world.Cloud.Prices(ctx, cluster, e.world.PriceCache)
	})
	e.background.Go(func() { prices() })
	return prices
}

// priceOf returns nil for a price that is unknown.
func priceOf(prices map[string]azure.Price, name string) (perHour *float64, currency string) {
	price, known := prices[name]
	if !known {
		return nil, ""
	}
	return &price.PerHour, price.Currency
}

// billedBastion returns nil unless the cluster pays for one.
func billedBastion(cluster resources.Cluster, prices map[string]azure.Price) *Billed {
	b := cluster.OwnBastion()
	if b == nil {
		return nil
	}
	perHour, currency := priceOf(prices, b.Label())
	return &Billed{Size: "Standard", Count: 1, PricePerHour: perHour, Currency: currency}
}

// mentionBastion tells of a charge that goes on while no machine runs.
func mentionBastion(events *event.Sink, existing hosts.Snapshot, prices map[string]azure.Price) {
	b := resources.Bastion{Name: existing.OwnBastion()}
	if b.Name == "" {
		return
	}
	var detail string
	if price, known := prices[b.Label()]; known {
		detail = fmt.Sprintf("Its list price is %.2f %s an hour.", price.PerHour, price.Currency)
	}
	events.Inform("Bastion "+b.Name+" is billed by the hour until it is destroyed", detail)
}

func billed(existing hosts.Snapshot, prices map[string]azure.Price) []Billed {
	allocated := list.Filter(slices.Concat(existing.Hosts, existing.OnDemand), func(vm azure.Host) bool { return !vm.Deallocated })
	sizeAndPrice := func(vm azure.Host) string {
		price, known := prices[vm.Machine]
		return fmt.Sprintln(vm.Size, known, price.PerHour)
	}
	all := []Billed{}
	for _, alike := range list.Group(allocated, sizeAndPrice) {
		perHour, currency := priceOf(prices, alike[0].Machine)
		all = append(all, Billed{Size: alike[0].Size, Count: len(alike), PricePerHour: perHour, Currency: currency})
	}
	return all
}
