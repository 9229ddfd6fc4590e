package provider

import (
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/state"
)

// Write is a resource that is being created or replaced.
type Write struct {
	*state.Resource
	// Old is the resource as it was, or nil.
	Old        *state.Resource
	APIVersion string
	// Task takes the work that must be done before the write has succeeded.
	Task *state.Task
	// Cloud is everything else.
	Cloud *Change
}

// Was returns the old definition, which is nil for a new resource.
func (w *Write) Was() document.Object {
	if w.Old == nil {
		return nil
	}
	return w.Old.Body
}

// Parent returns the resource that a child is written below.
func (w *Write) Parent() *state.Resource { return w.Cloud.Find(arm.ParentID(w.ID)) }

// Keep sets a property that Azure assigns once.
func (w *Write) Keep(path string, fresh any) {
	if before := w.Was().Get(path); before != nil {
		fresh = before
	}
	w.Body.Set(path, fresh)
}

// Fixed refuses a change to any of the properties below prefix.
func (w *Write) Fixed(prefix string, properties ...string) error {
	for _, property := range properties {
		if w.Old != nil && !arm.Same(w.Was().Get(prefix+property), w.Body.Get(prefix+property)) {
			return arm.ChangeNotAllowed(property)
		}
	}
	return nil
}

// Use resolves a reference to a resource in the same region, and records it.
func (w *Write) Use(id, resourceType string) (*state.Resource, error) {
	r := w.Cloud.Visible(id, resourceType)
	if r == nil || r.Location() != w.Location() {
		return nil, w.BadReference(id)
	}
	w.Uses = append(w.Uses, r.Key())
	return r, nil
}

// UseOptional is [Write.Use] for the reference at path, if there is one.
func (w *Write) UseOptional(holder document.Object, path, resourceType string) error {
	if !holder.Has(path) {
		return nil
	}
	_, err := w.Use(holder.Text(path+".id"), resourceType)
	return err
}

// BadReference refuses a definition for referring to what it cannot use.
func (w *Write) BadReference(id string) error {
	return arm.BadRequest("InvalidResourceReference", "Resource %s referenced by resource %s was not found. "+
		"Please make sure that the referenced resource exists, and that both resources are in the same region.", id, w.ID)
}

// ClaimName refuses a name that another resource of the type has, anywhere.
func (w *Write) ClaimName(code string) error {
	if holder := w.Cloud.Global(w.Type, w.Name()); holder != nil && holder.Key() != w.Key() {
		return arm.Conflict(code, "The name '%s' is already taken. It must be unique across Azure.", w.Name())
	}
	return nil
}

// ChooseRootfs settles what the new machines of a VM or scale set boot: this
// command's choice, or else its own earlier one, or else that of its group. A
// captured image keeps its own.
func (w *Write) ChooseRootfs(boots state.Image) string {
	if w.Cloud.Rootfs != "" {
		w.Rootfs = w.Cloud.Rootfs
	}
	for _, r := range w.Cloud.Below(arm.GroupID(w.ID), "") {
		if w.Rootfs == "" && w.Old == nil {
			w.Rootfs = r.Rootfs
		}
	}
	if boots.Stored != "" {
		return boots.Rootfs
	}
	return w.Rootfs
}
