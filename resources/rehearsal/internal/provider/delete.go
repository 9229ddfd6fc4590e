package provider

import (
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/state"
)

// Delete is the DELETE of any resource.
func Delete(backend Backend, q *arm.Request) (arm.Reply, error) {
	return Act(backend, q, func(c *Change) (*state.Task, error) {
		if _, err := c.Container(q.Path); err != nil {
			return nil, err
		}
		if c.Kinds.At(q.Path).Inline != "" {
			return c.deleteInline(q)
		}
		r := c.Find(q.Path)
		if r == nil {
			return nil, nil
		}
		if err := c.checkUnused(r); err != nil {
			return nil, err
		}
		return c.StartDeleting(r), nil
	})
}

func (c *Change) deleteInline(q *arm.Request) (*state.Task, error) {
	parent := c.Find(arm.ParentID(q.Path))
	if parent == nil || arm.Named(parent.Body.Objects(c.Kinds.At(q.Path).Inline), arm.LastSegment(q.Path)) == nil {
		return nil, nil
	}
	w, err := c.putInline(q.Path, q.APIVersion(), nil)
	if err != nil {
		return nil, err
	}
	return w.Task, nil
}

func (c *Change) checkUnused(r *state.Resource) error {
	const inUse = "Resource %s is in use by %s and cannot be deleted."
	k := c.Kinds.Of(r.Type)
	users := c.Users(r.ID)
	nested := slices.DeleteFunc(c.Below(r.ID, ""), func(n *state.Resource) bool { return n.Is(arm.TypeAssignment) })
	switch {
	case len(users) > 0 && k.InUse != "":
		return arm.BadRequest(k.InUse, inUse, r.ID, users[0].ID)
	case len(users) > 0:
		return arm.NotAllowed(inUse, r.ID, users[0].ID)
	case len(nested) > 0 && k.EmptyFirst:
		return arm.Conflict("CannotDeleteResource", "Can not delete resource before nested resources are deleted. "+
			"Some existing nested resource IDs include: '%s'.", nested[0].ID)
	case k.CheckDelete != nil:
		return k.CheckDelete(c.View, r)
	}
	return nil
}

// Erase forgets a resource or group whose nodes and images are gone.
func (c *Change) Erase(top *state.Resource) {
	for _, r := range append(c.Below(top.ID, ""), top) {
		delete(c.Resources, r.Key())
		if k := c.Kinds.Of(r.Type); k.Erased != nil {
			k.Erased(c, r)
		}
	}
	for key := range c.Deployments {
		if arm.Within(key, top.ID) {
			delete(c.Deployments, key)
		}
	}
	delete(c.Groups, top.Key())
}

// StartDeleting starts deleting a resource or a group, with all that is below it.
func (c *Change) StartDeleting(top *state.Resource) *state.Task {
	t := &state.Task{Resource: top.Key(), Remove: true, Images: map[string]string{}}
	all := append(c.Below(top.ID, ""), top)
	for _, r := range all {
		r.SetStatus(arm.Deleting)
		for _, m := range c.MachinesOf(r) {
			t.Direct(m, state.PowerDeleted, arm.Deleting)
		}
	}
	for _, r := range all {
		if k := c.Kinds.Of(r.Type); k.Deleting != nil {
			k.Deleting(c.State, r, t)
		}
		if r.Image != nil && r.Image.Stored != "" && !c.ImageKept(r.Image.Stored) {
			t.Images[r.Image.Stored] = ""
		}
	}
	return t
}
