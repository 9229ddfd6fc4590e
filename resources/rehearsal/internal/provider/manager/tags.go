package manager

import (
	"cmp"
	"net/http"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// TagsSuffix ends every path of the tags API, in lower case.
const TagsSuffix = "/providers/microsoft.resources/tags/default"

func setTags(s *provider.View, r *state.Resource, tags document.Object) error {
	r.Body.Set("tags", tags.Clone())
	if denied := s.Faults.Policies().OfTags().Deny(r.ID, r.Body); denied != nil {
		return denied
	}
	return s.Kinds.Of(r.Type).CheckTags(r.Body)
}

// tagged returns the group or resource whose tags a request is about.
func tagged(s *provider.View, q *arm.Request) (*state.Resource, error) {
	id := q.Path[:len(q.Path)-len(TagsSuffix)]
	if id == arm.GroupID(id) {
		return s.Group(id)
	}
	return s.Resource(id)
}

// ServeTags is the tags API, on a group or a resource.
func ServeTags(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	if q.Method == http.MethodGet {
		return provider.Reading(getTags)(backend, q)
	}
	return provider.Editing(editTags)(backend, q)
}

func getTags(s *provider.View, q *arm.Request) (arm.Reply, error) {
	r, err := tagged(s, q)
	if err != nil {
		return arm.Reply{}, err
	}
	return arm.OK(document.Object{"id": q.Path, "name": "default", "type": "Microsoft.Resources/tags",
		"properties": document.Object{"tags": r.Body.Object("tags").Clone()}}), nil
}

func editTags(c *provider.Change, q *arm.Request) (arm.Reply, error) {
	r, err := tagged(c.View, q)
	if err != nil {
		return arm.Reply{}, err
	}
	tags := r.Body.Object("tags").Clone()
	given := q.Body.Object("properties.tags")
	switch operation := cmp.Or(q.Body.Text("operation"), q.Method); operation {
	case "Replace", http.MethodPut, http.MethodDelete:
		tags = given
	case "Merge":
		tags.Merge(given)
	case "Delete":
		for name, want := range given {
			if value, _ := tags.Member(name); want == "" || arm.Same(want, value) {
				tags.Merge(document.Object{name: nil})
			}
		}
	default:
		return arm.Reply{}, arm.BadRequest("InvalidTagOperation", "The operation must be one of Merge, Replace and Delete.")
	}
	if err := setTags(c.View, r, tags); err != nil {
		return arm.Reply{}, err
	}
	return getTags(c.View, q)
}
