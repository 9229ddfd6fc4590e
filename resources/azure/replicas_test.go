package azure

import (
	"slices"
	"testing"

	"azrig/resources"
)

func TestOnlyTheRegionsAndCountsThatAConfigGaveFollowIt(t *testing.T) {
	live := []Region{{"eastus", 3}, {"westus", 3}, {"uksouth", 2}}
	for _, test := range []struct {
		gave   string
		target resources.Capture
		want   []Region
	}{
		{"", resources.Capture{}, live},
		{"westus replicas=3", resources.Capture{Regions: []string{"westus"}, Replicas: 3}, live},
		{"westus replicas=3", resources.Capture{Regions: []string{"westus"}}, []Region{{"eastus", 1}, {"westus", 1}, {"uksouth", 2}}},
		{"westus", resources.Capture{Regions: []string{"japaneast"}}, []Region{{"eastus", 3}, {"uksouth", 2}, {"japaneast", 1}}},
		{"eastus", resources.Capture{Replicas: 5}, []Region{{"eastus", 5}, {"westus", 3}, {"uksouth", 2}}},
	} {
		image := Image{Gallery: "g", State: "Succeeded", Regions: live, Replication: test.gave}
		got := image.RegionsFor(test.target)
		needs := image.NeedsReplicating(test.target)
		if !slices.Equal(got, test.want) || needs == slices.Equal(live, test.want) {
			t.Errorf("%q, then %+v: got %v and %t, want %v", test.gave, test.target, got, needs, test.want)
		}
	}
}
