package provider

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/state"
)

// Put creates or replaces a resource. After an error nothing has changed.
func (c *Change) Put(id, apiVersion string, body document.Object) (*Write, error) {
	k := c.Kinds.At(id)
	if k.Inline != "" {
		return c.putInline(id, apiVersion, body)
	}
	w, err := c.draft(k, id, body)
	if err != nil {
		return nil, err
	}
	w.APIVersion = apiVersion
	if k.Put != nil {
		if err := k.Put(w); err != nil {
			return nil, err
		}
	}
	c.Resources[w.Key()] = w.Resource
	return w, nil
}

// draft makes the checks that ARM makes of every type.
func (c *Change) draft(k Kind, id string, body document.Object) (*Write, error) {
	group, err := c.OpenContainer(id)
	if err != nil {
		return nil, err
	}
	w := &Write{Resource: &state.Resource{ID: group.ID + id[len(arm.ContainerID(id)):], Type: k.Name, Seed: arm.NewGUID()}, Old: c.Find(id), Cloud: c}
	status := arm.Creating
	if w.Old != nil {
		*w.Resource = *w.Old
		status = arm.Updating
	}
	w.Body = body.Clone()
	w.Uses = nil
	w.Task = &state.Task{Resource: w.Key()}
	w.Body.Merge(document.Object{"id": w.ID, "name": w.Name(), "type": w.Type})
	w.SetStatus(status)
	assignIdentity(w)
	if group.Type != arm.TypeGroup && !k.AnyScope {
		return nil, arm.NotRehearsed("the type " + k.Name + " outside a resource group")
	}
	if k.Names != nil && !k.Names.MatchString(w.Name()) {
		return nil, arm.BadRequest("InvalidResourceName", "Resource name %s is invalid for the type %s. It must match %s.", w.Name(), k.Name, k.Names)
	}
	if refused := cmp.Or(c.Faults.CloseRegion(id, arm.CanonicalLocation(w.Location())), c.Faults.Policies().Deny(id, body)); refused != nil {
		return nil, refused
	}
	return w, cmp.Or(checkRegistered(c.State, id), CheckIdle(w.Old), w.checkParent(), checkLocation(k, w), checkZones(k, w), k.CheckTags(w.Body))
}

// putInline writes a child, such as a subnet, by rewriting its parent. A nil
// body removes the child.
func (c *Change) putInline(id, apiVersion string, body document.Object) (*Write, error) {
	parentType := arm.TypeOf(arm.ParentID(id))
	parent := c.Visible(arm.ParentID(id), parentType)
	if parent == nil {
		return nil, arm.ResourceNotFound(arm.ParentID(id))
	}
	whole := parent.Body.Clone()
	path := c.Kinds.At(id).Inline
	children := arm.Filter(whole.Objects(path), func(child document.Object) bool { return !child.Is("name", arm.LastSegment(id)) })
	if body != nil {
		children = append(children, document.Object{"name": arm.LastSegment(id), "properties": body.Object("properties")})
	}
	whole.Set(path, children)
	// What the parent already uses was resolved before, whatever the order now.
	if hidden := c.Hidden; hidden != nil {
		c.Hidden = func(key string) bool { return hidden(key) && !slices.Contains(parent.Uses, key) }
		defer func() { c.Hidden = hidden }()
	}
	return c.Put(parent.ID, apiVersion, whole)
}

// assignIdentity gives a resource that asks for one a principal, for its life.
func assignIdentity(w *Write) {
	if strings.Contains(arm.Key(w.Body.Text("identity.type")), "systemassigned") {
		w.Keep("identity.principalId", arm.NewGUID())
		w.Body.Set("identity.tenantId", arm.Tenant)
	}
}

func checkZones(k Kind, w *Write) error {
	given, _ := w.Body.Get("zones").([]any)
	for _, zone := range given {
		if text, _ := zone.(string); !slices.Contains(arm.Zones(), text) {
			return arm.BadRequest("InvalidAvailabilityZone", "The zone '%v' of resource '%s' is not supported. The supported zones for location '%s' are '1,2,3'.", zone, w.ID, w.Location())
		}
	}
	if len(given) > 1 && k.OneZone {
		return arm.BadRequest("ResourceCannotHaveMultipleZonesSpecified", "Resource %s has %d zones specified. Only one zone can be specified for this resource.", w.ID, len(given))
	}
	return nil
}

func checkRegistered(s *state.State, id string) error {
	if provider := arm.ProviderOf(id); s.Unregistered[arm.Key(provider)] {
		return arm.Conflict("MissingSubscriptionRegistration", "The subscription is not registered to use namespace '%s'. "+
			"See https://aka.ms/rps-not-found for how to register subscriptions.", arm.LastSegment(provider))
	}
	return nil
}

const (
	maxTags     = 50
	maxTagName  = 512
	maxTagValue = 256
)

// CheckTags refuses the tags of a definition that ARM would refuse.
func (k Kind) CheckTags(body document.Object) error {
	tags := body.Object("tags")
	most := cmp.Or(k.MaxTags, maxTags)
	if len(tags) > most {
		return arm.BadRequest("TooManyTags", "Too many tags on the resource. The maximum is %d.", most)
	}
	for _, name := range tags.Keys() {
		value, isText := tags[name].(string)
		switch {
		case name == "" || strings.ContainsAny(name, `<>%&\?/`) || utf8.RuneCountInString(name) > maxTagName:
			return arm.BadRequest("InvalidTagNameCharacters", `The tag name '%s' is empty, too long or has one of the reserved characters '<,>,%%,&,\,?,/'.`, name)
		case !isText || utf8.RuneCountInString(value) > maxTagValue:
			return arm.BadRequest("InvalidTagValueLength", "The value of the tag '%s' must be a string of at most %d characters.", name, maxTagValue)
		}
	}
	return nil
}

// CheckIdle refuses a resource that a job is changing.
func CheckIdle(r *state.Resource) error {
	if r != nil && r.Job != "" {
		return arm.Conflict("AnotherOperationInProgress", "Another operation on this or dependent resource is in progress: %s.", r.ID)
	}
	return nil
}

func (w *Write) checkParent() error {
	parent := arm.ParentID(w.ID)
	if parent == "" || w.Cloud.Visible(parent, arm.TypeOf(parent)) != nil {
		return nil
	}
	// Some parents, such as a storage account's blob service, always exist. None has a kind.
	implicit := arm.LastSegment(parent) == "default" && !w.Cloud.Kinds.Has(arm.TypeOf(parent))
	if implicit && w.Cloud.Visible(arm.ParentID(parent), arm.TypeOf(arm.ParentID(parent))) != nil {
		return nil
	}
	return arm.NotFound("ParentResourceNotFound", "Failed to perform 'write' on resource(s) of type '%s', because the parent resource '%s' could not be found.", w.Type, parent)
}

func checkLocation(k Kind, w *Write) error {
	location := arm.CanonicalLocation(w.Location())
	switch {
	case location == "" && k.Names != nil && !k.Unplaced:
		return arm.BadRequest("LocationRequired", "The location property is required for this definition.")
	case w.Old != nil && location != w.Old.Location():
		return arm.Conflict("InvalidResourceLocation", "The resource '%s' already exists in location '%s'. "+
			"A resource with the same name cannot be created in location '%s'.", w.Name(), w.Old.Location(), location)
	case location != "":
		w.Body.Set("location", location)
	}
	return nil
}
