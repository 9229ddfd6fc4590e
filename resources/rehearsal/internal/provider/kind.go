// Package provider is what the local cloud's resource providers are made of.
// Each package below it returns a [Provider], whose [Kind]s hold the rules that
// Azure's documents state for its types. A type without a kind is only stored.
//
// Start with [Kind], and then [Write], which is what a kind's rules work on.
// This package makes the checks that ARM makes of every type, and has their
// handlers.
package provider

import (
	"cmp"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/state"
)

// Provider is what one package adds to the local cloud.
type Provider struct {
	Kinds []Kind
	// Versions has the API versions that a type takes, oldest first and parted
	// by spaces. An entry also covers what is below it, unless that has its own.
	Versions map[string]string
	// Routes has the requests that the generic handlers do not serve. A key is
	// a method, a space and the [arm.Shape] of a path, in any letter case.
	Routes map[string]Handler
}

// Kind is the behaviour of a resource type. Any part may be absent.
type Kind struct {
	// Name is the type in Azure's letter case.
	Name string
	// Names matches the names that are allowed.
	Names *pattern.Pattern
	// Unplaced excuses a type with names from having a location.
	Unplaced bool
	// Unlisted keeps one that has a location out of ARM's own list of resources.
	Unlisted bool
	// AnyScope allows one outside a resource group.
	AnyScope bool
	// OneZone refuses one in several availability zones.
	OneZone bool
	// MaxTags is for a type that takes fewer tags than ARM does.
	MaxTags int
	// Inline is the property of its parent that holds a child resource.
	Inline string

	// Put checks and completes a definition. A deployment goes on after a
	// refusal, so it changes nothing outside w until it can no longer fail.
	Put func(w *Write) error
	// Show adds to a response what follows from other resources.
	Show func(s *View, r *state.Resource, body document.Object)

	// EmptyFirst refuses to delete one that has children.
	EmptyFirst bool
	// InUse is the error code for deleting one that is in use.
	InUse string
	// CheckDelete may refuse to delete one that nothing uses.
	CheckDelete func(s *View, r *state.Resource) error
	// Deleting adds to the work of the task that deletes one.
	Deleting func(s *state.State, r *state.Resource, t *state.Task)
	// Erased deletes what goes with the resource.
	Erased func(c *Change, r *state.Resource)
}

// Table joins all the providers. Its keys are in lower case.
type Table struct {
	kinds      map[string]Kind
	versions   map[string][]string
	routes     map[string]Handler
	namespaces []string
}

// NewTable returns the table of the providers' kinds, API versions and routes.
func NewTable(providers ...Provider) *Table {
	t := &Table{kinds: map[string]Kind{}, versions: map[string][]string{}, routes: map[string]Handler{}}
	for _, p := range providers {
		for _, k := range p.Kinds {
			t.kinds[arm.Key(k.Name)] = k
		}
		for resourceType, versions := range p.Versions {
			namespace, _, _ := strings.Cut(resourceType, "/")
			t.namespaces = append(t.namespaces, namespace)
			t.versions[arm.Key(resourceType)] = strings.Fields(versions)
		}
		for pattern, h := range p.Routes {
			t.routes[arm.Key(pattern)] = h
		}
	}
	slices.Sort(t.namespaces)
	t.namespaces = slices.Compact(t.namespaces)
	return t
}

// Has reports whether a type has behaviour. Any other is only stored.
func (t *Table) Has(resourceType string) bool {
	_, found := t.kinds[arm.Key(resourceType)]
	return found
}

// Of returns the behaviour of a type.
func (t *Table) Of(resourceType string) Kind {
	k := t.kinds[arm.Key(resourceType)]
	k.Name = cmp.Or(k.Name, resourceType)
	return k
}

// At returns the behaviour of the type that an id or a path names.
func (t *Table) At(id string) Kind { return t.Of(arm.TypeOf(id)) }

// Route returns the handler that a provider has for a request, or nil.
func (t *Table) Route(q *arm.Request) Handler {
	return t.routes[arm.Key(q.Method)+" "+arm.Shape(q.Path)]
}

var apiVersionPattern = pattern.New(`^\d{4}-\d\d-\d\d(-[a-zA-Z]+)?$`)

// CheckVersion refuses an API version that the type at a path does not take.
func (t *Table) CheckVersion(path, version string) error {
	resourceType := arm.TypeAt(path)
	known := t.Versions(resourceType)
	switch {
	case !apiVersionPattern.MatchString(version):
		return arm.BadRequest("InvalidApiVersionParameter", "The api-version '%s' is invalid.", version)
	case !strings.Contains(resourceType, "/"): // a provider's registration is Resource Manager's own to answer
	case known != nil && !slices.Contains(known, version):
		return arm.BadRequest("NoRegisteredProviderFound", "No registered resource provider found for API version '%s' for type '%s'. "+
			"The api-versions that the local cloud supports are '%s'.", version, resourceType, strings.Join(known, ", "))
	}
	return nil
}

// Namespaces returns the namespaces of the providers, in order.
func (t *Table) Namespaces() []string { return t.namespaces }

// Versions returns the API versions that the local cloud takes for a type,
// oldest first. It returns none for a type that it only stores.
func (t *Table) Versions(resourceType string) []string {
	key := arm.Key(resourceType)
	for t.versions[key] == nil && strings.Contains(key, "/") {
		key = key[:strings.LastIndex(key, "/")]
	}
	return t.versions[key]
}
