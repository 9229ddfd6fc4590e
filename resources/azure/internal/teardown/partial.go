package teardown

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/deployment"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// DeleteVM deletes one of the cluster's VMs with its interface, disks, address,
// security group and roles, or whichever of them are left.
func (c *Remover) DeleteVM(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error {
	s, err := c.Reader.Survey(ctx, cluster)
	if err == nil {
		err = c.Reader.ReadRolesIfUsed(ctx, s)
	}
	if err != nil {
		return err
	}
	parts, refused := partsOf(s, resources.Machine{Name: name})
	_, err = c.Remove(ctx, s, parts, api.NewReporter(report))
	return cmp.Or(refused, err)
}

// partsOf refuses a VM that is not the cluster's.
func partsOf(s *live.Survey, m resources.Machine) ([]*live.Existing, error) {
	if vm := s.Find(arm.TypeVM, m.Name); vm != nil && !s.Owns(vm) {
		return nil, api.Refuse("delete it yourself if it is no longer needed", "VM %s is not tagged as cluster %q's, so azrig leaves it", m.Name, s.Cluster.Name)
	}
	return s.PartsOfNode(m), nil
}

// DeleteNodes deletes some of the cluster's OnDemand machines with their
// interfaces, disks, addresses and roles, or whichever of them are left.
func (c *Remover) DeleteNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, report func(azure.Progress)) error {
	track := api.NewReporter(report)
	if err := c.cancelNodes(ctx, cluster, nodes, track); err != nil {
		return err
	}
	s, err := c.Reader.Survey(ctx, cluster.Only(nodes))
	if err == nil && slices.ContainsFunc(nodes, func(m resources.Machine) bool { return m.Identity.GetsRole() }) {
		err = c.Reader.ReadRoles(ctx, s)
	}
	if s == nil {
		return err
	}
	var targets []*live.Existing
	for _, m := range nodes {
		parts, refused := partsOf(s, m)
		targets = append(targets, parts...)
		err = errors.Join(err, refused)
	}
	_, failed := c.Remove(ctx, s, targets, track)
	return errors.Join(err, failed)
}

func (c *Remover) cancelNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, report api.Reporter) (err error) {
	for _, m := range nodes {
		err = errors.Join(err, deployment.OfNodes(c.API, cluster, m.Name, report).Cancel(ctx))
	}
	return err
}

// cancelOnDemand stops the deployments of nodes that have been begun.
func (c *Remover) cancelOnDemand(ctx context.Context, cluster resources.Cluster, report api.Reporter) error {
	if len(cluster.OnDemand) == 0 {
		return nil
	}
	s, err := c.Reader.Survey(ctx, cluster)
	if err != nil {
		return err
	}
	begun := slices.DeleteFunc(slices.Clone(cluster.OnDemand), func(m resources.Machine) bool { return len(s.PartsOfNode(m)) == 0 })
	return c.cancelNodes(ctx, cluster, begun, report)
}

// RemoveCreated deletes those of a deployment's resources that may exist and are
// still the cluster's, with what Azure has added for them.
func (c *Remover) RemoveCreated(ctx context.Context, s *live.Survey, created []azure.Resource, report api.Reporter) (azure.Destroyed, error) {
	targets := among(s, created)
	return c.Remove(ctx, s, append(targets, c.insightsLeftovers(ctx, s, targets)...), report)
}

// among returns those of the resources that may exist, are still the cluster's, and are not kept.
func among(s *live.Survey, created []azure.Resource) []*live.Existing {
	var tagged, untagged []*live.Existing
	for _, r := range created {
		switch e := s.Find(r.Type, r.Name); {
		case e != nil && e.InLedger:
			tagged = append(tagged, e)
		case r.Type == arm.TypeRoleAssignment:
			untagged = append(untagged, s.OwnRolesOf(r.Name)...)
		case arm.TypeOf(r.Type).Has(arm.Untagged):
			untagged = append(untagged, &live.Existing{ID: r.ID, Type: r.Type, Name: r.Name, Tags: tag.OfCluster(s.Cluster)})
		default:
			tagged = append(tagged, e)
		}
	}
	s.MarkKept(untagged...)
	return append(s.Deletable(tagged), slices.DeleteFunc(untagged, func(e *live.Existing) bool { return e.Kept != "" })...)
}
