package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

const (
	spotScoreAPI = "2025-06-05"
	// spotScorePatience is short, since the service throttles and a build does not need its answer.
	spotScorePatience = 5 * time.Second
)

// spotScore is Azure's estimate of getting spot machines in a region, or in one of its zones.
type spotScore struct{ SKU, Region, AvailabilityZone, Score string }

// checkSpotScores notes the new spot hosts that Azure expects to lack. A score promises nothing, so
// it stops no build. To read it takes a role that few have, so a failure to do so is not reported.
func checkSpotScores(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	ctx, cancel := context.WithTimeout(ctx, spotScorePatience)
	defer cancel()
	region := azure.CanonicalRegion(in.plan.Cluster.Location)
	for _, m := range in.plan.Cluster.Machines {
		var count int
		for _, d := range in.plan.Demands {
			if d.Machine == m.Name && d.Spot {
				count += d.Count
			}
		}
		if count <= 0 || !in.wants(preflight.CheckSize) {
			continue
		}
		var answer struct{ PlacementScores []spotScore }
		question := map[string]any{
			"desiredLocations": []string{region}, "desiredSizes": []map[string]string{{"sku": m.Size}}, "desiredCount": count, "availabilityZones": len(m.Zones) > 0,
		}
		action := in.api.SubscriptionID() + "/providers/Microsoft.Compute/locations/" + region + "/placementScores/spot/generate"
		if err := in.api.Raw.Post(ctx, action, spotScoreAPI, question, &answer); err != nil {
			break
		}
		findings = append(findings, judgeSpotScores(m, count, region, answer.PlacementScores)...)
	}
	return findings
}

func judgeSpotScores(m resources.Machine, count int, region string, scores []spotScore) []preflight.Finding {
	var poor []string
	remedy := "the build tries all the same; another size or region may do better, as may a fallback"
	for _, s := range scores {
		place := region
		if s.AvailabilityZone != "" {
			place = "zone " + s.AvailabilityZone + " of " + region
		}
		switch asked := len(m.Zones) == 0 || slices.Contains(m.Zones, s.AvailabilityZone); {
		case !strings.EqualFold(s.Region, region) || !strings.EqualFold(s.SKU, m.Size):
		case asked && (s.Score == "Low" || s.Score == "RestrictedSkuNotAvailable"):
			poor = append(poor, s.Score+" in "+place)
		case !asked && s.Score == "High":
			remedy = "the build tries all the same; it is High in " + place
		}
	}
	if poor == nil {
		return nil
	}
	return []preflight.Finding{{
		Check: preflight.CheckSize, Severity: preflight.Note, Machine: m.Name, Key: "spot", Remedy: remedy,
		Summary: fmt.Sprintf("Azure's spot placement score for %s (%d x %s) is %s", m.Name, count, m.Size, strings.Join(poor, ", and ")),
	}}
}
