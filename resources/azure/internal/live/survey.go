package live

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Survey is the content of a cluster's group at one moment.
type Survey struct {
	Cluster resources.Cluster
	Group   *armresources.ResourceGroup // nil if it does not exist
	Found   map[string]*Existing
	Roles   []*Existing // nil unless they were read
	// BatchAccountsToo lets Batch accounts be deleted.
	BatchAccountsToo bool
}

// Find returns nil if there is no such resource.
func (s *Survey) Find(resourceType, name string) *Existing {
	return s.Found[api.Key(resourceType, name)]
}

// Owns reports whether a resource is tagged as the cluster's.
func (s *Survey) Owns(e *Existing) bool { return e.Owner() != "" && e.Owner() == s.Cluster.Name }

// MadeGroup reports whether azrig made the group, for any cluster.
func (s *Survey) MadeGroup() bool { return tag.Set(api.Value(s.Group).Tags).Get(tag.CreatedBy) != "" }

// BelongsElsewhere is true of another cluster's resources, but not of untagged ones.
func (s *Survey) BelongsElsewhere(e *Existing) bool { return e.Owner() != "" && !s.Owns(e) }

// All returns the resources sorted by type and name.
func (s *Survey) All() []*Existing {
	var all []*Existing
	for _, k := range slices.Sorted(maps.Keys(s.Found)) {
		all = append(all, s.Found[k])
	}
	return all
}

// Resource describes a resource for callers.
func (s *Survey) Resource(e *Existing) azure.Resource {
	return azure.Resource{ID: e.ID, Type: e.Type, Name: e.Name, Owned: s.Owns(e), Keep: e.Kept != ""}
}

// FindID returns nil also when the id is that of a namesake in another group.
func (s *Survey) FindID(resourceType, id string) *Existing {
	if e := s.Find(resourceType, path.Base(id)); e != nil && strings.EqualFold(e.ID, id) {
		return e
	}
	return nil
}

// Members returns those of a machine's resources that exist and are no other cluster's.
func (s *Survey) Members(k Kind, m resources.Machine) []*Existing {
	var members []*Existing
	for _, name := range k.Names(m) {
		if e := s.Find(k.Type(), name); e != nil && !s.BelongsElsewhere(e) {
			members = append(members, e)
		}
	}
	return members
}

// isOfOwnEndpoint is true of the interface that Azure has made for one of the cluster's
// private endpoints. That of anybody else's is a tenant of the network like any other.
func (s *Survey) isOfOwnEndpoint(nic *Existing) bool {
	name, _, made := strings.Cut(nic.Name, ".nic.")
	endpoint := s.Find(arm.TypeEndpoint, name)
	return made && endpoint != nil && s.Owns(endpoint)
}
