// Package state is what the local cloud stores, with the questions that many
// packages ask of it. Start with [State]. The JSON names are a stored format.
package state

import (
	"cmp"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
)

// FormatVersion changes when an older azrig would misread the state file.
const FormatVersion = 1

// State is all that the local cloud knows. The keys of Groups, Resources and
// Deployments are ids in lower case.
type State struct {
	Groups      map[string]*Resource   `json:"groups,omitempty"`
	Resources   map[string]*Resource   `json:"resources,omitempty"`
	Deployments map[string]*Deployment `json:"deployments,omitempty"`
	Machines    map[string]*Machine    `json:"machines,omitempty"`
	Jobs        map[string]*Job        `json:"jobs,omitempty"`

	// Limits holds the quotas that were changed, Unregistered the providers that
	// were unregistered, and Agreements the marketplace terms that were answered.
	Limits       map[string]int  `json:"limits,omitempty"`
	Unregistered map[string]bool `json:"unregistered,omitempty"`
	Agreements   map[string]bool `json:"agreements,omitempty"`
	// Retained holds the keys of deleted workspaces and the names of deleted vaults, until they are purged.
	Retained map[string]bool `json:"retained,omitempty"`
}

// Prepare makes the maps that the file left out, so that they can be written to.
func (s *State) Prepare() {
	s.Groups = writable(s.Groups)
	s.Resources = writable(s.Resources)
	s.Deployments = writable(s.Deployments)
	s.Machines = writable(s.Machines)
	s.Jobs = writable(s.Jobs)
	s.Limits = writable(s.Limits)
	s.Unregistered = writable(s.Unregistered)
	s.Agreements = writable(s.Agreements)
	s.Retained = writable(s.Retained)
}

func writable[T any](m map[string]T) map[string]T {
	if m == nil {
		return map[string]T{}
	}
	return m
}

// Vacant reports whether the nodes have nothing left to keep.
func (s *State) Vacant() bool {
	return len(s.Machines)+len(s.Jobs)+len(Matching(s.Resources, func(r *Resource) bool { return r.Image != nil || r.Is(arm.TypeShare) })) == 0
}

// Matching returns the values that keep accepts, in the order of their keys.
func Matching[T any](m map[string]T, keep func(T) bool) []T {
	var keys []string
	for key, value := range m {
		if keep(value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return arm.Map(keys, func(key string) T { return m[key] })
}

// Find returns the resource with an id, or nil.
func (s *State) Find(id string) *Resource { return s.Resources[arm.Key(id)] }

// Below returns the resources of a type, or of any if it is "", below an id.
func (s *State) Below(id, resourceType string) []*Resource {
	return Matching(s.Resources, func(r *Resource) bool {
		return (resourceType == "" || r.Is(resourceType)) && arm.Within(r.ID, id)
	})
}

// Users returns the resources that use the one with this id.
func (s *State) Users(id string) []*Resource {
	key := arm.Key(id)
	return Matching(s.Resources, func(r *Resource) bool { return slices.Contains(r.Uses, key) })
}

// User returns a resource of the given type that uses id, or nil.
func (s *State) User(id, resourceType string) *Resource {
	for _, r := range s.Users(id) {
		if r.Is(resourceType) {
			return r
		}
	}
	return nil
}

// Group finds the resource group that an id is in, or says why not as ARM does.
func (s *State) Group(id string) (*Resource, error) {
	if g := s.Groups[arm.Key(arm.GroupID(id))]; g != nil {
		return g, nil
	}
	return nil, arm.NotFound("ResourceGroupNotFound", "Resource group '%s' could not be found.", arm.LastSegment(arm.GroupID(id)))
}

// Resource finds a resource, or says why not as ARM does.
func (s *State) Resource(id string) (*Resource, error) {
	if r := s.Find(id); r != nil {
		return r, nil
	}
	if _, err := s.Container(id); err != nil {
		return nil, err
	}
	return nil, arm.ResourceNotFound(id)
}

// Global returns the resource that has a name in all of Azure, or nil.
func (s *State) Global(resourceType, name string) *Resource {
	for _, r := range s.Resources {
		if r.Is(resourceType) && strings.EqualFold(r.Name(), name) {
			return r
		}
	}
	return nil
}

// ImageKept reports whether any resource still needs a stored image.
func (s *State) ImageKept(stored string) bool {
	return len(Matching(s.Resources, func(r *Resource) bool {
		return r.Image != nil && r.Image.Stored == stored && r.Status() != arm.Deleting
	})) > 0
}

// Container returns the group that an id is in, or else its subscription.
func (s *State) Container(id string) (*Resource, error) {
	if arm.ContainerID(id) == arm.SubscriptionID(id) {
		return &Resource{ID: arm.Key(arm.SubscriptionID(id))}, nil
	}
	return s.Group(id)
}

// OpenContainer is [State.Container], if things may be put in it.
func (s *State) OpenContainer(id string) (*Resource, error) {
	group, err := s.Container(id)
	if err == nil && group.Status() == arm.Deleting {
		return nil, arm.Conflict("ResourceGroupBeingDeleted", "The resource group '%s' is in deprovisioning state and cannot perform this operation.", group.Name())
	}
	return group, err
}

var groupName = pattern.New(`^[-\pL\pN_.()]{0,89}[-\pL\pN_()]$`)

const defaultLocation = "eastus"

// EnsureGroup returns a group, which it makes if need be. An empty location
// suits any group.
func (s *State) EnsureGroup(subscription, name, location string) (*Resource, error) {
	id := "/subscriptions/" + arm.Key(subscription) + "/resourceGroups/" + name
	switch {
	case !arm.IsGUID(subscription):
		return nil, arm.BadSubscription(subscription)
	case !groupName.MatchString(name):
		return nil, arm.BadRequest("InvalidResourceGroup", "The provided resource group name '%s' is invalid. It must match %s.", name, groupName)
	case s.Groups[arm.Key(id)] == nil:
		s.Groups[arm.Key(id)] = NewResource(id, arm.TypeGroup, cmp.Or(arm.CanonicalLocation(location), defaultLocation), nil)
	}
	group, err := s.OpenContainer(id)
	if err == nil && !arm.OneOf(arm.CanonicalLocation(location), "", group.Location()) {
		return nil, arm.Conflict("InvalidResourceGroupLocation", "Invalid resource group location '%s'. The Resource group already exists in location '%s'.", location, group.Location())
	}
	return group, err
}
