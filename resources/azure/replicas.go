package azure

import (
	"slices"
	"strconv"
	"strings"

	"azrig/resources"
)

// Region is a place where an image can be booted.
type Region struct {
	Name     string
	Replicas int
}

const (
	replicasPrefix = "replicas="
	daysPrefix     = "days="
)

// ReplicationOf is what a version records of its config: the regions, and any count of replicas or days of life.
func ReplicationOf(target resources.Capture) string {
	words := slices.Clone(target.Regions)
	if target.Replicas != 0 {
		words = append(words, replicasPrefix+strconv.Itoa(target.Replicas))
	}
	if target.LifeDays != 0 {
		words = append(words, daysPrefix+strconv.Itoa(target.LifeDays))
	}
	return FitTag(strings.Join(words, " "))
}

// TargetRegions returns the regions of a new version, of which the first is its home.
func TargetRegions(target resources.Capture, home string) []Region {
	var regions []Region
	for _, name := range append([]string{home}, target.Regions...) {
		if region := (Region{CanonicalRegion(name), max(target.Replicas, 1)}); !slices.Contains(regions, region) {
			regions = append(regions, region)
		}
	}
	return regions
}

// NeedsReplicating reports whether replicating it has anything to do or to wait for.
func (i Image) NeedsReplicating(target resources.Capture) bool {
	reworded := i.Replication != "" && i.Replication != ReplicationOf(target)
	return i.Gallery != "" && (reworded || i.NeedsDating(target) || !slices.Equal(i.Regions, i.RegionsFor(target)) || !strings.EqualFold(i.State, "Succeeded"))
}

// NeedsDating is false of an end of life that no config ever gave.
func (i Image) NeedsDating(target resources.Capture) bool {
	_, given, _ := strings.Cut(i.Replication, daysPrefix)
	days, _ := strconv.Atoi(given)
	return days != target.LifeDays || days != 0 && i.EndOfLife.IsZero()
}

// RegionsFor returns the regions that a version is to have. Those, and the counts,
// that no config ever gave are somebody's own, and stay.
func (i Image) RegionsFor(target resources.Capture) []Region {
	wanted := TargetRegions(target, i.Regions[0].Name)
	counted := target.Replicas != 0 || strings.Contains(i.Replication, replicasPrefix)
	var regions []Region
	for _, region := range i.Regions {
		k := slices.IndexFunc(wanted, func(w Region) bool { return w.Name == region.Name })
		if k < 0 && slices.Contains(strings.Fields(i.Replication), region.Name) {
			continue
		}
		if k >= 0 && counted {
			region = wanted[k]
		}
		regions = append(regions, region)
	}
	for _, region := range wanted {
		if !slices.ContainsFunc(regions, func(r Region) bool { return r.Name == region.Name }) {
			regions = append(regions, region)
		}
	}
	return regions
}
