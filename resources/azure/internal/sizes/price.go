package sizes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
)

const (
	priceTimeout  = 5 * time.Second
	priceLife     = 24 * time.Hour
	maxPriceBytes = 8 << 20
)

// sizeName is what can go in a filter and a file's name as it is.
var sizeName = pattern.New(`^[\w-]+$`)

// Prices returns the price of one host of each machine, by the machine's name,
// and that of the cluster's own bastion, by its label.
// A price that is unknown is absent: it never fails, and takes five seconds at
// most. Answers are kept for a day in the folder cache, unless that is empty.
func (c *Client) Prices(ctx context.Context, cluster resources.Cluster, cache string) map[string]azure.Price {
	ctx, cancel := context.WithTimeout(ctx, priceTimeout)
	defer cancel()
	region := azure.CanonicalRegion(cluster.Location)
	lists := map[string]*priceList{}
	var work sync.WaitGroup
	for _, m := range cluster.Machines {
		if lists[m.Size] == nil {
			list := new(priceList)
			lists[m.Size] = list
			work.Go(func() { *list = c.sizePrices(ctx, region, m.Size, cache) })
		}
	}
	prices := map[string]azure.Price{}
	if b := cluster.OwnBastion(); b != nil {
		list := c.priceList(ctx, region, "bastion", cache, fmt.Sprintf("serviceName eq 'Azure Bastion' and priceType eq 'Consumption' and armRegionName eq '%s'", region))
		// This meter covers the two instances that every bastion has.
		if price, known := list.of(func(r priceRow) bool { return r.MeterName == "Standard Gateway" }); known {
			prices[b.Label()] = price
		}
	}
	work.Wait()
	for _, m := range cluster.Machines {
		if price, known := lists[m.Size].of(func(r priceRow) bool { return r.appliesTo(m) }); known && !m.MixesSpot() {
			prices[m.Name] = price
		}
	}
	return prices
}

// priceList is the rows of one size or service in one region.
type priceList struct {
	Fetched time.Time
	Items   []priceRow
}

type priceRow struct {
	ProductName, SkuName, MeterName, UnitOfMeasure, CurrencyCode, Type string
	RetailPrice                                                        float64
	EffectiveStartDate                                                 time.Time
}

// isHourly is true of a price by the hour that has taken effect.
func (r priceRow) isHourly() bool {
	return r.Type == "Consumption" && r.UnitOfMeasure == "1 Hour" && r.RetailPrice > 0 && !r.EffectiveStartDate.After(time.Now())
}

func (r priceRow) appliesTo(m resources.Machine) bool {
	product := strings.ReplaceAll(r.ProductName, " ", "")
	return !strings.Contains(product, "CloudServices") && !strings.Contains(product, "DedicatedHost") && !strings.HasSuffix(r.SkuName, " Low Priority") &&
		strings.HasSuffix(product, "Windows") == m.IsWindows() && strings.HasSuffix(r.SkuName, " Spot") == m.Spot
}

// of returns the row that took effect last. Rows that disagree give no price.
func (l *priceList) of(applies func(priceRow) bool) (price azure.Price, known bool) {
	var since time.Time
	for _, r := range l.Items {
		switch {
		case !r.isHourly() || !applies(r):
		case price.PerHour == 0 || r.EffectiveStartDate.After(since):
			price = azure.Price{PerHour: r.RetailPrice, Currency: r.CurrencyCode, Fetched: l.Fetched}
			since = r.EffectiveStartDate
			known = true
		case r.EffectiveStartDate.Equal(since) && r.RetailPrice != price.PerHour:
			known = false
		}
	}
	return price, known
}

func (c *Client) sizePrices(ctx context.Context, region, size, cache string) priceList {
	if known, ok := resources.LookupSize(size); ok {
		size = known.Name // the filter heeds letter case
	}
	filter := fmt.Sprintf("serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and armRegionName eq '%s' and armSkuName eq '%s'", region, size)
	return c.priceList(ctx, region, size, cache, filter)
}

// priceList is empty if it cannot be had. An empty list is never cached, and any other under its name.
func (c *Client) priceList(ctx context.Context, region, name, cache, filter string) priceList {
	if c.API.Cloud.Prices == "" || !api.RegionName.MatchString(region) || !sizeName.MatchString(name) {
		return priceList{}
	}
	file := filepath.Join(cache, "price-"+region+"-"+name+".json")
	if list := readCached(file); cache != "" && len(list.Items) > 0 && time.Since(list.Fetched).Abs() < priceLife {
		return list
	}
	rows, err := c.fetchPrices(ctx, filter)
	if err != nil || len(rows) == 0 {
		return priceList{}
	}
	list := priceList{Fetched: time.Now(), Items: rows}
	if cache != "" {
		_ = os.MkdirAll(cache, 0o700)                    // without it the write fails too
		_ = os.WriteFile(file, api.Marshal(list), 0o600) // a file that is missing or torn is fetched again
	}
	return list
}

// readCached returns an empty list for a file that is missing or torn.
func readCached(file string) (list priceList) {
	data, _ := os.ReadFile(file)
	if err := json.Unmarshal(data, &list); err != nil {
		return priceList{}
	}
	return list
}

func (c *Client) fetchPrices(ctx context.Context, filter string) ([]priceRow, error) {
	var rows []priceRow
	for link := c.API.Cloud.Prices + "?api-version=2023-01-01-preview&$filter=" + url.PathEscape(filter); link != ""; {
		var page struct {
			Items        []priceRow
			NextPageLink string
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.ReplaceAll(link, " ", "%20"), nil)
		if err != nil {
			return nil, err
		}
		resp, err := c.API.HTTP.Do(req)
		if err != nil {
			return nil, err
		}
		err = json.NewDecoder(io.LimitReader(resp.Body, maxPriceBytes)).Decode(&page)
		resp.Body.Close()
		if err != nil || resp.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("no list of prices in the answer %s", resp.Status)
		}
		rows = append(rows, page.Items...)
		link = page.NextPageLink
	}
	return rows, nil
}
