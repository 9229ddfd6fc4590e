package configfile

import (
	"fmt"
	"testing"

	"azrig/engine/config"
)

func withScaleSet(keys string) files {
	return hclWith(`scale_set "few" {
  size      = "Standard_D4s_v5"
  image     = "pub:offer:sku:latest"
  subnet    = "compute"
  instances = 4
  zones     = [1]
` + keys + "\n}\n")
}

func TestEachFallbackIsLaidOverTheBlock(t *testing.T) {
	c := withScaleSet(`spot = true
spot_max_price = "0.25"
fallback = [{ zones = [] }, { size = "standard_d8s_v5", spot_max_price = -1 }, { spot = false }]`).mustLoad(t, config.Options{})
	var got []string
	for _, choice := range c.Cluster.Machines[len(c.Cluster.Machines)-1].Fallback {
		got = append(got, fmt.Sprint(choice, " ", choice.MaxPrice))
	}
	equal(t, got, []string{"Standard_D4s_v5 as spot 0.25", "Standard_D8s_v5 in zone 1 as spot 0", "Standard_D4s_v5 in zone 1 0.25"})
}

func TestCapacityMistakes(t *testing.T) {
	checkMistakes(t, "capacity", config.Options{}, []mistake{
		{"too high a minimum", withScaleSet("min_instances = 5")},
		{"no minimum", withScaleSet("min_instances = 0")},
		{"one entry", withScaleSet("fallback = { zones = [2] }")},
		{"entries", withScaleSet(`fallback = ["Standard_D8s_v5", { zone = 2 }, { zones = [0] }, { zones = [3], spot_max_price = 1 }]`)},
		{"a repeated entry", withScaleSet("fallback = [{ spot = false }]")},
		{"too many entries", withScaleSet(`fallback = [for i in range(21) : { size = "Standard_D${i}s_v5" }]`)},
		{"a price without spot", withScaleSet("spot_max_price = 1")},
		{"prices", withScaleSet("spot = true\nspot_max_price = 0\n" + `fallback = [{ zones = [2], spot_max_price = "$3" }]`)},
	})
}
