package sdk

import (
	"strings"
	"testing"

	"azrig/resources/azure"
)

func TestAPoorSpotScoreIsNoted(t *testing.T) {
	inspect := func(region string, scores exchange) string {
		s := newStub(t)
		s.on("POST /placementScores/spot/generate", scores)
		s.on("GET /Microsoft.Compute/skus", refusal(403, "AuthorizationFailed"))
		c := testCluster()
		c.Location = region
		c.Machines[1].Size = "Standard_D2_v3"
		c.Machines[1].Spot = true
		c.Machines[1].Zones = []string{"2"}
		return s.inspect(c, azure.PreflightOptions{})
	}
	scores := recorded(t, "pending/capacity/spot-placement-score")
	says(t, inspect("eastus", scores), "note size gpu.spot: Azure's spot placement score for gpu (2 x Standard_D2_v3) is RestrictedSkuNotAvailable in zone 2 of eastus;")
	equal(t, false, strings.Contains(inspect("eastus2", scores), "gpu.spot"))
	equal(t, false, strings.Contains(inspect("eastus", refusal(403, "AuthorizationFailed")), "spot"))
}
