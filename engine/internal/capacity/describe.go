package capacity

import (
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Choice is one of those of a scale set that has a fallback or a minimum.
type Choice struct {
	Resource string `json:"resource"`
	// Fallback counts the entries of that key from 1, and is 0 for the block's own keys.
	Fallback     int      `json:"fallback"`
	Size         string   `json:"size"`
	Zones        []string `json:"zones"`
	Spot         bool     `json:"spot"`
	SpotMaxPrice float64  `json:"spot_max_price,omitempty"`
	Instances    int      `json:"instances"`
	MinInstances int      `json:"min_instances"`
	// PricePerHour is Azure's list price for one host, and nil if unknown.
	PricePerHour *float64 `json:"price_per_hour,omitempty"`
	Currency     string   `json:"currency,omitempty"`
}

// Describe names the size, the zones and the priority.
func (c Choice) Describe() string {
	return resources.Choice{Size: c.Size, Zones: c.Zones, Spot: c.Spot}.String()
}

func (c Counts) choices(m resources.Machine, prices map[string]azure.Price) []Choice {
	var all []Choice
	for i, choice := range m.Choices() {
		shown := Choice{
			Resource: m.Name, Fallback: i, Size: choice.Size, Zones: list.OrEmpty(choice.Zones), Spot: choice.Spot,
			Instances: c.wanted[m.Name], MinInstances: c.Floor(m),
		}
		if choice.Spot {
			shown.SpotMaxPrice = choice.MaxPrice
		}
		if price, known := prices[priceKey(m, choice)]; known {
			shown.PricePerHour = &price.PerHour
			shown.Currency = price.Currency
		}
		all = append(all, shown)
	}
	return all
}

// Choices lists those of a config in the order in which they are tried. Prices may be nil.
func Choices(cfg *config.Config, existing hosts.Snapshot, prices map[string]azure.Price) []Choice {
	var all []Choice
	counts := Count(cfg, cfg.Cluster.Machines, existing)
	for _, m := range list.Filter(cfg.Cluster.Machines, hasKeys) {
		all = append(all, counts.choices(m, prices)...)
	}
	return all
}

// Status is the choice that a scale set is made of, and how many hosts it has.
type Status struct {
	Choice
	Hosts int `json:"hosts"`
}

// Statuses has the sets that exist and may differ from their blocks' own keys.
func Statuses(cfg *config.Config, existing hosts.Snapshot) []Status {
	var all []Status
	counts := Count(cfg, cfg.Cluster.Machines, existing)
	for _, m := range cfg.Cluster.Machines {
		found := counts.found[m.Name]
		tolerated := found < counts.wanted[m.Name] && found >= counts.Floor(m)
		if existing.CanSwap(&m) && (hasKeys(m) || tolerated) {
			chosen := existing.Chosen(m).Choice().String()
			choice, _ := list.Find(counts.choices(m, nil), func(c Choice) bool { return c.Describe() == chosen })
			all = append(all, Status{choice, found})
		}
	}
	return all
}

// priceKey names a choice's price, which for the block's own is the machine's.
func priceKey(m resources.Machine, choice resources.Choice) string {
	if choice.String() == m.Choice().String() {
		return m.Name
	}
	return m.Name + "/" + choice.String()
}

// ToPrice adds to some machines one for each entry of their fallbacks.
func ToPrice(machines []resources.Machine) []resources.Machine {
	all := slices.Clone(machines)
	for _, m := range machines {
		for _, choice := range m.Fallback {
			other := m.With(choice)
			other.Name = priceKey(m, choice)
			all = append(all, other)
		}
	}
	return all
}

// Prices takes those of [ToPrice], and gives each scale set that of the choice that it is made of.
func (s *Search) Prices(prices map[string]azure.Price) map[string]azure.Price {
	for _, t := range s.sets {
		price, known := prices[priceKey(t.spec, t.choices[0])]
		prices = with(prices, t.spec.Name, price)
		if !known {
			delete(prices, t.spec.Name)
		}
	}
	return prices
}
