package teardown

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// detach takes NAT gateways and route tables that are to be deleted off the
// cluster's own networks that stay.
func (c *Remover) detach(ctx context.Context, s *live.Survey, targets []*live.Existing) (err error) {
	toDelete := list.Map(slices.DeleteFunc(slices.Clone(targets), func(e *live.Existing) bool { return !e.Is(arm.TypeNATGateway, arm.TypeRouteTable) }),
		func(e *live.Existing) string { return e.ID })
	for _, e := range s.All() {
		if len(toDelete) > 0 && e.Is(arm.TypeNetwork) && s.Owns(e) && !slices.Contains(targets, e) {
			err = errors.Join(err, c.detachFrom(ctx, s, e, toDelete))
		}
	}
	return err
}

func (c *Remover) detachFrom(ctx context.Context, s *live.Survey, e *live.Existing, toDelete []string) error {
	answer, err := c.API.Networks.Get(ctx, s.Cluster.Group, e.Name, nil)
	var changed bool
	for _, subnet := range api.Value(answer.Properties).Subnets {
		p := cmp.Or(api.Value(subnet).Properties, new(armnetwork.SubnetPropertiesFormat))
		if api.ContainsFold(toDelete, api.Value(api.Value(p.NatGateway).ID)) {
			p.NatGateway = nil
			changed = true
		}
		if api.ContainsFold(toDelete, api.Value(api.Value(p.RouteTable).ID)) {
			p.RouteTable = nil
			changed = true
		}
	}
	if changed {
		err = api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armnetwork.VirtualNetworksClientCreateOrUpdateResponse], error) {
			return c.API.Networks.BeginCreateOrUpdate(ctx, s.Cluster.Group, e.Name, answer.VirtualNetwork, nil)
		})
	}
	return api.Explain(err, arm.TypeNetwork, e.Name)
}

// farHalves finds the peerings on other networks that lead to one in the
// cluster's group and are named as azrig names them. It looks where the config
// and the network's own halves point, as either may know of more.
func (c *Remover) farHalves(ctx context.Context, cluster resources.Cluster, network string) ([]*live.Existing, error) {
	own, err := api.ReadProperties[arm.Network](ctx, c.API, cluster.Group, arm.TypeNetwork, network)
	var peers []string
	for _, half := range api.Value(own).Peerings {
		peers = append(peers, strings.ToLower(half.Properties.Remote.ID.String()))
	}
	for _, p := range api.Value(cluster.Network).Peerings {
		peers = append(peers, strings.ToLower(c.API.ResourceID(cmp.Or(p.Group, cluster.Group), arm.TypeNetwork, p.Network)))
	}
	var far []*live.Existing
	for _, peer := range slices.Compact(slices.Sorted(slices.Values(peers))) {
		id, invalid := sdkarm.ParseResourceID(peer)
		if invalid != nil || !strings.EqualFold(id.SubscriptionID, c.API.Subscription) {
			continue
		}
		theirs, failed := api.ReadProperties[arm.Network](ctx, c.API, id.ResourceGroupName, arm.TypeNetwork, id.Name)
		if !api.IsForbidden(failed) { // azrig cannot have written to a network that it may not read
			err = errors.Join(err, failed)
		}
		for _, half := range api.Value(theirs).Peerings {
			name := id.Name + "/" + half.Name.String()
			if strings.HasSuffix(strings.ToLower(name), strings.ToLower("-"+cluster.Group)) &&
				strings.EqualFold(half.Properties.Remote.ID.String(), c.API.ResourceID(cluster.Group, arm.TypeNetwork, network)) {
				far = append(far, &live.Existing{ID: c.API.ResourceID(id.ResourceGroupName, arm.TypePeering, name), Type: arm.TypePeering, Name: name})
			}
		}
	}
	return far, err
}
