// Package teardown deletes a cluster, or some of its resources, in the order that
// Azure needs. It leaves what is somebody else's, and what others use. Start with
// [Remover.Destroy].
package teardown

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/deployment"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/internal/arm"
)

// Service is a service some of whose types take a request of their own to delete.
type Service interface {
	// Delete reports whether the resource is one of those.
	Delete(ctx context.Context, e *live.Existing, wait bool) (handled bool, err error)
}

// Remover deletes resources in one subscription.
type Remover struct {
	API     *api.Client
	Reader  *live.Reader
	Usage   *usage.Client
	Service Service
	// Forget drops the looked-up values that a deletion can outdate.
	Forget func()
}

// Destroy deletes the cluster's tagged resources, but never an image or a
// gallery, nor what [Remover.Spared] gives a reason for. If it leaves something because others
// use it, that is an error. It deletes the group if azrig made it and it is then
// empty. It has work to do even if the group is gone, since roles and peerings lie outside it.
func (c *Remover) Destroy(ctx context.Context, cluster resources.Cluster, o azure.DestroyOptions, report func(azure.Progress)) (azure.Destroyed, error) {
	track := api.NewReporter(report)
	if o.WholeGroup && !o.Images {
		if kept, err := c.checkNoImages(ctx, cluster); err != nil {
			return kept, err
		}
	}
	s, err := c.SurveyToDelete(ctx, cluster, track)
	if s == nil {
		return azure.Destroyed{}, err
	}
	lacking, unknown := c.markKept(ctx, s)
	if unknown != nil {
		return outcome(s, nil, nil), unknown
	}
	unread := c.spare(ctx, s, o)
	if refused := cmp.Or(unread, refuseKeptGroup(s), refuseUsedGroup(s)); o.WholeGroup && refused != nil {
		return outcome(s, nil, nil), refused
	}
	err = errors.Join(err, c.recordKeep(ctx, lacking))
	result, err := c.destroySurveyed(ctx, s, o, errors.Join(err, unread), track)
	if err == nil && s.Group != nil && !result.GroupDeleted && !result.GroupDeleting && len(inUse(s)) == 0 {
		err = c.Usage.WriteUses(ctx, cluster, s.Group.Tags, nil)
	}
	return result, errors.Join(err, leftInUse(s))
}

// destroySurveyed goes on after err, but then leaves a group that it would have emptied.
func (c *Remover) destroySurveyed(ctx context.Context, s *live.Survey, o azure.DestroyOptions, err error, track api.Reporter) (azure.Destroyed, error) {
	inside := s.Deletable(s.All())
	inside = append(inside, c.insightsLeftovers(ctx, s, inside)...)
	ownGroup := s.MadeGroup()
	outside, unread := c.outside(ctx, s, o.WholeGroup)
	if o.WholeGroup && needsPurging(inside) { // deleting a group purges nothing
		_, unpurged := c.Remove(ctx, s, inside, track)
		err = errors.Join(err, unpurged)
	}
	var result azure.Destroyed
	err = errors.Join(err, unread)
	switch {
	case s.Group != nil && o.WholeGroup, ownGroup && o.NoWait && goesWithGroup(s, inside):
		result, unread = c.destroyGroup(ctx, s, outside, o.NoWait, track)
	case o.NoWait:
		result, unread = c.beginMachines(ctx, s, outside, track)
	default:
		result, unread = c.Remove(ctx, s, append(inside, outside...), track)
		if ownGroup && errors.Join(err, unread) == nil {
			unread = c.DeleteGroupIfEmpty(ctx, s.Cluster, &result, track)
		}
	}
	return result, errors.Join(err, unread)
}

// SurveyToDelete first stops the deployment. If only the roles cannot be read,
// it returns the survey as well as the error.
func (c *Remover) SurveyToDelete(ctx context.Context, cluster resources.Cluster, report api.Reporter) (*live.Survey, error) {
	if err := errors.Join(deployment.New(c.API, cluster, report).Cancel(ctx), c.cancelOnDemand(ctx, cluster, report)); err != nil {
		return nil, err
	}
	s, err := c.Reader.SurveyWithImages(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if err := c.Reader.ReadRoles(ctx, s); s.UsesIdentities() {
		return s, err
	}
	return s, nil
}

// outside returns what of the cluster's would outlive its group.
func (c *Remover) outside(ctx context.Context, s *live.Survey, wholeGroup bool) (found []*live.Existing, err error) {
	found = slices.DeleteFunc(s.OwnRoles(), func(e *live.Existing) bool { return e.UsedBy != "" })
	var networks []string
	if n := s.Cluster.Network; n != nil && !n.Existing && s.Find(arm.TypeNetwork, n.Name) == nil && len(n.Peerings) > 0 {
		if live, err := api.ReadProperties[arm.Network](ctx, c.API, s.Cluster.Group, arm.TypeNetwork, n.Name); live == nil && err == nil {
			networks = append(networks, n.Name)
		}
	}
	for _, e := range s.All() {
		if wholeGroup || s.Owns(e) && e.UsedBy == "" && e.Kept == "" {
			found = append(found, s.RolesOf(e)...)
			if e.Is(arm.TypeNetwork) {
				networks = append(networks, e.Name)
			}
		}
	}
	for _, name := range networks {
		far, failed := c.farHalves(ctx, s.Cluster, name)
		found = append(found, far...)
		err = errors.Join(err, failed)
	}
	return found, err
}

func (c *Remover) checkNoImages(ctx context.Context, cluster resources.Cluster) (azure.Destroyed, error) {
	s, err := c.Reader.SurveyWithImages(ctx, cluster)
	if err != nil {
		return azure.Destroyed{}, err
	}
	images := list.Filter(s.All(), func(e *live.Existing) bool { return e.Is(arm.TypeImage, arm.TypeGallery) })
	if len(images) == 0 {
		return azure.Destroyed{}, nil
	}
	return outcome(s, nil, nil), api.Refuse("destroy without --whole-group, or move or delete the images first",
		"group %s holds captured images: %s", cluster.Group, azure.ListOf(list.Map(images, func(e *live.Existing) string { return azure.Label(e.Type, e.Name) })))
}

func (c *Remover) destroyGroup(ctx context.Context, s *live.Survey, outside []*live.Existing, noWait bool, report api.Reporter) (azure.Destroyed, error) {
	result, left := c.Remove(ctx, s, outside, report)
	name := s.Cluster.Group
	inside := list.Map(s.All(), s.Resource)
	var err error
	if noWait {
		report(azure.Progress{Type: arm.TypeGroup, Name: name, State: azure.StateDeleting})
		_, err = c.API.Groups.BeginDelete(ctx, name, nil)
		err = api.Explain(api.UnlessAbsent(err), arm.TypeGroup, name)
	} else {
		err = c.deleteGroup(ctx, name, report)
	}
	switch {
	case err != nil:
		return result, errors.Join(left, err)
	case noWait:
		result.Deleting = inside
		result.GroupDeleting = true
	default:
		result.Deleted = append(inside, result.Deleted...)
		result.GroupDeleted = true
	}
	result.Kept = result.Kept[len(inside):]
	return result, left
}

// beginMachines starts the deletions that stop most of the cost. Peerings stay
// for as long as their network does.
func (c *Remover) beginMachines(ctx context.Context, s *live.Survey, outside []*live.Existing, report api.Reporter) (azure.Destroyed, error) {
	if s.Group != nil {
		outside = slices.DeleteFunc(outside, func(e *live.Existing) bool { return e.Is(arm.TypePeering) })
	}
	result, left := c.Remove(ctx, s, outside, report)
	machines := s.Deletable(list.Filter(s.All(), func(e *live.Existing) bool { return e.Has(arm.HasHosts) }))
	begun, err := api.Each(machines, func(e *live.Existing) error {
		report(azure.Progress{Type: e.Type, Name: e.Name, State: azure.StateDeleting})
		return api.Explain(api.UnlessAbsent(c.deleteOnce(ctx, e, false)), e.Type, e.Name)
	})
	for _, e := range begun {
		result.Deleting = append(result.Deleting, list.Map(append([]*live.Existing{e}, s.DisksOf(e)...), s.Resource)...)
	}
	result.Kept = slices.DeleteFunc(result.Kept, func(r azure.Resource) bool { return slices.Contains(result.Deleting, r) })
	return result, errors.Join(left, err)
}

// DeleteGroupIfEmpty looks again, since deleting took minutes in which someone
// may have put something in the group.
func (c *Remover) DeleteGroupIfEmpty(ctx context.Context, cluster resources.Cluster, result *azure.Destroyed, report api.Reporter) error {
	if len(result.Kept) > 0 {
		return nil
	}
	s, err := c.Reader.SurveyWithImages(ctx, cluster)
	if err != nil {
		return err
	}
	deleted := list.Map(result.Deleted, func(r azure.Resource) *live.Existing { return &live.Existing{ID: r.ID} })
	result.Kept = outcome(s, nil, deleted).Kept
	if len(result.Kept) > 0 {
		return nil
	}
	err = c.deleteGroup(ctx, cluster.Group, report)
	result.GroupDeleted = err == nil
	return err
}

func (c *Remover) deleteGroup(ctx context.Context, name string, report api.Reporter) error {
	return report.Track(arm.TypeGroup, name, azure.StateDeleting, azure.StateDeleted, func() error {
		return api.UnlessAbsent(api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armresources.ResourceGroupsClientDeleteResponse], error) {
			return c.API.Groups.BeginDelete(ctx, name, nil)
		}))
	})
}

// needsPurging is true if one of them would keep its name, so that the next build could not make it again.
func needsPurging(all []*live.Existing) bool {
	return slices.ContainsFunc(all, func(e *live.Existing) bool { return e.Has(arm.SoftDeleted) })
}

// goesWithGroup reports whether deleting the group is the same as deleting these.
func goesWithGroup(s *live.Survey, own []*live.Existing) bool {
	return len(outcome(s, nil, own).Kept) == 0 && !needsPurging(own)
}
