// Package live reads what exists of a cluster, and writes nothing. Start with
// [Reader.Survey], whose [Survey] is a group's content at one moment.
package live

import (
	"context"
	"io/fs"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Reader lists groups, their resources and their hosts.
type Reader struct {
	api *api.Client
	// Kinds has every kind of machine.
	Kinds map[resources.Kind]Kind
}

// NewReader returns a reader of VMs, of scale sets, and of any further kinds.
func NewReader(c *api.Client, further map[resources.Kind]Kind) *Reader {
	kinds := map[resources.Kind]Kind{resources.VM: vmKind{c}, resources.ScaleSet: scaleSetKind{c}}
	maps.Copy(kinds, further)
	return &Reader{api: c, Kinds: kinds}
}

// Kind is all that this package needs to know of a [resources.Kind].
type Kind interface {
	Type() string
	// Names returns the names of a machine's resources of that type.
	Names(m resources.Machine) []string
	// List returns the group's resources of that type.
	List(ctx context.Context, group string) ([]*Existing, error)
	// Hosts returns the hosts of each resource, leaving Machine empty.
	Hosts(ctx context.Context, s *Survey, members []*Existing) (map[*Existing][]azure.Host, error)
}

// nestedKind is a kind whose resources only their parents list.
type nestedKind interface {
	// AddTo adds them to a survey that has the parents.
	AddTo(ctx context.Context, s *Survey) error
}

// listing is one provider's own list of a type. The list of a whole group
// trails behind such lists, so they take its place for the types that matter most.
type listing struct {
	resourceType string
	list         func(ctx context.Context, group string) ([]*Existing, error)
}

// Survey reads the group, in a number of requests that depends only on pages.
func (c *Reader) Survey(ctx context.Context, cluster resources.Cluster, extra ...listing) (*Survey, error) {
	group, err := c.api.ReadGroup(ctx, cluster.Group)
	if err != nil {
		return nil, err
	}
	s := &Survey{Cluster: cluster, Group: group, Found: map[string]*Existing{}}
	if group == nil {
		return s, nil
	}
	listings := append([]listing{{"", c.listResources}, {arm.TypeInterface, c.listInterfaces}, {arm.TypePublicIP, c.listAddresses}}, extra...)
	for _, k := range c.Kinds {
		listings = append(listings, listing{k.Type(), k.List})
	}
	lists, err := api.Gather(ctx, listings, func(ctx context.Context, l listing) ([]*Existing, error) { return l.list(ctx, cluster.Group) })
	if err != nil {
		return nil, api.Explain(err, arm.TypeGroup, cluster.Group)
	}
	for i, l := range listings {
		maps.DeleteFunc(s.Found, func(_ string, e *Existing) bool { return e.Is(l.resourceType) })
		for _, e := range lists[i] {
			s.Found[api.Key(e.Type, e.Name)] = e
		}
	}
	// These may bear the cluster's tags, but are their service's to delete.
	maps.DeleteFunc(s.Found, func(_ string, e *Existing) bool {
		return e.Is(arm.TypeInterface) && (arm.IsServiceInterface(e.Name) || s.isOfOwnEndpoint(e))
	})
	s.addLedger(c.api)
	return s, c.addNested(ctx, s)
}

func (c *Reader) addNested(ctx context.Context, s *Survey) error {
	for _, k := range c.Kinds {
		if nested, ok := k.(nestedKind); ok {
			if err := nested.AddTo(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// SurveyWithImages also reads the managed images and galleries, as deleting must.
func (c *Reader) SurveyWithImages(ctx context.Context, cluster resources.Cluster) (*Survey, error) {
	s, err := c.Survey(ctx, cluster, listing{arm.TypeImage, c.ListManaged}, listing{arm.TypeGallery, c.ListGalleries})
	if err == nil {
		c.forgetGoneDisks(ctx, s)
	}
	return s, err
}

// forgetGoneDisks reads each disk that no VM has, since a group's list still shows
// those of a VM that has just been deleted. One that cannot be read counts as there.
func (c *Reader) forgetGoneDisks(ctx context.Context, s *Survey) {
	attached := s.disksOfAll(s.All())
	loose := list.Filter(s.All(), func(e *Existing) bool { return e.Is(arm.TypeDisk) && !attached[e] })
	gone, _ := api.Each(loose, func(e *Existing) error {
		if live, err := api.ReadProperties[struct{}](ctx, c.api, s.Cluster.Group, arm.TypeDisk, e.Name); live == nil {
			return err
		}
		return fs.ErrExist
	})
	for _, e := range gone {
		delete(s.Found, api.Key(e.Type, e.Name))
	}
}

func (c *Reader) listResources(ctx context.Context, group string) ([]*Existing, error) {
	pager := c.api.Resources.NewListByResourceGroupPager(group, &armresources.ClientListByResourceGroupOptions{Expand: new("provisioningState")})
	items, err := api.Collect(ctx, pager, func(p armresources.ClientListByResourceGroupResponse) []*armresources.GenericResourceExpanded {
		return p.Value
	})
	return list.Map(items, func(r *armresources.GenericResourceExpanded) *Existing {
		return &Existing{
			ID: api.Value(r.ID), Type: api.Value(r.Type), Name: api.Value(r.Name), Tags: r.Tags, Provisioning: api.Value(r.ProvisioningState), AccountKind: api.Value(r.Kind), Location: api.Value(r.Location),
		}
	}), err
}

// ListManaged lists the managed images of a group or, without one, of the subscription.
func (c *Reader) ListManaged(ctx context.Context, group string) (_ []*Existing, err error) {
	var images []*armcompute.Image
	if group == "" {
		images, err = api.Collect(ctx, c.api.Images.NewListPager(nil), func(p armcompute.ImagesClientListResponse) []*armcompute.Image { return p.Value })
	} else {
		images, err = api.Collect(ctx, c.api.Images.NewListByResourceGroupPager(group, nil),
			func(p armcompute.ImagesClientListByResourceGroupResponse) []*armcompute.Image { return p.Value })
	}
	return list.Map(images, func(i *armcompute.Image) *Existing {
		return &Existing{ID: api.Value(i.ID), Type: arm.TypeImage, Name: api.Value(i.Name), Tags: i.Tags}
	}), err
}

// ListGalleries lists the galleries of a group or, without one, of the subscription.
func (c *Reader) ListGalleries(ctx context.Context, group string) (_ []*Existing, err error) {
	var galleries []*armcompute.Gallery
	if group == "" {
		galleries, err = api.Collect(ctx, c.api.Galleries.NewListPager(nil), func(p armcompute.GalleriesClientListResponse) []*armcompute.Gallery { return p.Value })
	} else {
		galleries, err = api.Collect(ctx, c.api.Galleries.NewListByResourceGroupPager(group, nil),
			func(p armcompute.GalleriesClientListByResourceGroupResponse) []*armcompute.Gallery { return p.Value })
	}
	return list.Map(galleries, func(g *armcompute.Gallery) *Existing {
		return &Existing{ID: api.Value(g.ID), Type: arm.TypeGallery, Name: api.Value(g.Name), Tags: g.Tags}
	}), err
}

// addLedger adds the generic resources that only the group's tags know of.
func (s *Survey) addLedger(c *api.Client) {
	for _, entry := range tag.Set(s.Group.Tags).Ledger() {
		s.Found[api.Key(entry.Type, entry.Name)] = &Existing{
			ID: c.ResourceID(s.Cluster.Group, entry.Type, entry.Name), Type: entry.Type, Name: entry.Name, Tags: entry.Tags, InLedger: true,
		}
	}
}
