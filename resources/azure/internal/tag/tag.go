// Package tag has the names and forms of the tags in which azrig keeps its state
// in Azure. It does no I/O. Start with [Set].
package tag

import (
	"maps"
	"slices"
	"strings"
	"time"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

// The tags that hold azrig's state in Azure, beside [arm.ClusterTag].
const (
	CreatedBy      = "azrig-created-by"  // on a group: the cluster that made it
	Spec           = "azrig-spec"        // and further numbered ones: the record of what the config gave
	Image          = "azrig-image"       // on a machine: its image as the config names it
	Settings       = "azrig-settings"    // on a machine without a record: hashes of its settings, by position
	FirstWrite     = "azrig-first-write" // on a machine: azrig has written it only to create it
	Count          = "azrig-count"       // on a scale set: the count that it is held at
	Stopped        = "azrig-stopped"     // on a spot VM: it was deallocated on purpose
	Stage          = "azrig-stage"       // on a VM: how far its capture has come
	recipeTag      = "azrig-recipe"      // on an image, or a VM with a stage: a hash of what it was built from
	Secrets        = "azrig-secrets"     // beside the recipe: a keyed digest of its steps' secrets
	Baseline       = "azrig-baseline"    // on an image of the first release: what it is taken to hold
	BaseImage      = "azrig-base-image"  // on an image: the exact image it started from
	Plan           = "azrig-plan"        // on a managed image: publisher:product:name
	SourceVM       = "azrig-source-vm"   // on an image: the name of its VM
	kernelTag      = "azrig-kernel"      // wherever recipeTag is, as are the next two
	driverTag      = "azrig-driver"
	stepsTagPrefix = "azrig-steps-" // and a number from 1: name=hash of each step
)

// Max is the most tags that Azure takes on one resource.
const Max = 50

// Set is a resource's tags as the SDK has them.
type Set map[string]*string

// Get ignores the case of the name, as Azure does.
func (t Set) Get(name string) string {
	for key, v := range t {
		if strings.EqualFold(key, name) {
			return api.Value(v)
		}
	}
	return ""
}

// Has ignores the case of the name.
func (t Set) Has(name string) bool { return api.ContainsFold(slices.Collect(maps.Keys(t)), name) }

// Put removes the tag if v is empty.
func (t Set) Put(name, v string) {
	for key := range t {
		if strings.EqualFold(key, name) {
			delete(t, key)
		}
	}
	if v != "" {
		t[name] = new(azure.FitTag(v))
	}
}

// OfCluster returns the tags of whatever a cluster makes outside its template.
func OfCluster(cluster resources.Cluster) Set {
	tags := Set{}
	for name, v := range cluster.Tags {
		tags[name] = new(v)
	}
	tags.Put(arm.ClusterTag, cluster.Name)
	return tags
}

// Clone returns a copy that may be edited, also of no tags at all.
func (t Set) Clone() Set {
	tags := Set{}
	maps.Copy(tags, t)
	return tags
}

// expiryTag is on a group, which clusters may share.
func expiryTag(cluster string) string { return "azrig-expires-" + azure.Digest([]byte(cluster))[:8] }

// OfExpiry returns the tag that says when a cluster expires.
func OfExpiry(cluster string, at time.Time) Set {
	return Set{expiryTag(cluster): new(at.UTC().Format(time.RFC3339))}
}

// Expiry reads that tag. It is zero for a cluster that never expires.
func (t Set) Expiry(cluster string) time.Time {
	at, _ := time.Parse(time.RFC3339, t.Get(expiryTag(cluster))) // what is no time is no expiry
	return at
}
