package provider

import (
	"strings"

	"azrig/internal/review"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/state"
)

// View is the state, with what gives it meaning. It must not be edited.
type View struct {
	*state.State
	Kinds  *Table
	Faults *fault.Set
	// Schemas, if set, judges every definition that is written.
	Schemas Schemas
}

// Schemas judges definitions, as a [review.Socket] does.
type Schemas interface {
	Check(review.Write) error
}

// Show returns a resource as a GET does. The caller may edit the result.
func (s *View) Show(r *state.Resource) document.Object {
	body := r.Body.Clone()
	if k := s.Kinds.Of(r.Type); k.Show != nil {
		k.Show(s, r, body)
	}
	return body
}

// Lookup shows the resource with an id, which may be held inside its parent.
func (s *View) Lookup(id string) (document.Object, error) {
	if d := s.Deployments[arm.Key(id)]; d != nil {
		return d.Show(), nil
	}
	inline := s.Kinds.At(id).Inline
	if inline == "" {
		r, err := s.Resource(id)
		if err != nil {
			return nil, err
		}
		return s.Show(r), nil
	}
	parent, err := s.Resource(arm.ParentID(id))
	if err != nil {
		return nil, err
	}
	if child := arm.Named(parent.Body.Objects(inline), arm.LastSegment(id)); child != nil {
		return child.Clone(), nil
	}
	return nil, arm.NotFound("NotFound", "Resource %s not found.", id)
}

// ListScope returns the subscription or group that a list request is about.
func (s *View) ListScope(q *arm.Request) (string, error) {
	if !strings.HasPrefix(arm.Shape(q.Path), "resourcegroups/") {
		return arm.SubscriptionID(q.Path), nil
	}
	_, err := s.Group(q.Path)
	return arm.GroupID(q.Path), err
}

// CheckSchema refuses a definition that Azure's schema of its type does not allow.
func (s *View) CheckSchema(id, version string, body document.Object) error {
	if s.Schemas == nil {
		return nil
	}
	present, _ := s.Lookup(id) // nil for a new resource
	err := s.Schemas.Check(review.Write{Type: s.Kinds.At(id).Name, APIVersion: version, Name: arm.LastSegment(id), Body: body, Present: present})
	if err != nil {
		return arm.BadRequest("InvalidRequestContent", "The definition of '%s' does not fit Azure's schema: %v", arm.LastSegment(id), err)
	}
	return nil
}
