package sdk

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
)

func TestPricesAreChosenByKindOfHostAndCachedForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		row := func(product, sku string, price float64, year int) string {
			return fmt.Sprintf(`{"productName":"Virtual Machines Dsv5 Series%s","skuName":"D4s v5%s","retailPrice":%g,"effectiveStartDate":"%d-01-01T00:00:00Z",`+
				`"type":"Consumption","unitOfMeasure":"1 Hour","currencyCode":"USD"}`, product, sku, price, year)
		}
		s, c, cache := newStub(t), lightCluster(), t.TempDir()+"/prices"
		s.on("GET /retail/prices", answer(200, `{"NextPageLink":"https://prices.azure.com/next","Items":[`+
			row("", " Low Priority", 1, 1999)+","+row(" Windows", "", 2, 1999)+","+row("", "", 9, 1998)+","+row("", "", 8, 2100)+`]}`))
		s.on("GET /next", answer(200, `{"NextPageLink":null,"Items":[`+row("", "", 3, 1999)+","+row("", " Spot", 4, 1999)+`]}`))
		c.Machines[0].Size, c.Machines[1].Size, c.Machines[1].Spot = "Standard_D4s_v5", "Standard_D4s_v5", true
		c.Machines = append(c.Machines, resources.Machine{Name: "linux", Size: "Standard_D4s_v5"}, resources.Machine{Name: "spot", Size: "Standard_D4s_v5", Spot: true})
		now := time.Now()
		want := map[string]azure.Price{"head": {PerHour: 2, Currency: "USD", Fetched: now}, "linux": {PerHour: 3, Currency: "USD", Fetched: now}, "spot": {PerHour: 4, Currency: "USD", Fetched: now}}
		equal(t, want, s.Prices(t.Context(), c, cache))
		says(t, s.requests[0], "armRegionName%20eq%20%27eastus%27", "Standard_D4s_v5")
		s.on("GET /retail/prices", refusal(503, "Down"))
		equal(t, want, s.Prices(t.Context(), c, cache))
		time.Sleep(25 * time.Hour)
		equal(t, 0, len(s.Prices(t.Context(), c, cache)))
	})
}

type silentTransport struct{}

func (silentTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestPricesAreSoonGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := NewClient(Options{Subscription: testSubscription, Cloud: "public", Transport: silentTransport{}, Token: func(context.Context) (string, error) { return "t", nil }})
		must(t, err)
		start := time.Now()
		equal(t, 0, len(c.Prices(t.Context(), testCluster(), "")))
		equal(t, 5*time.Second, time.Since(start))
	})
}
