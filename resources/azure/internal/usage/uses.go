// Package usage keeps track of who uses a cluster's data and network, so that
// nothing is deleted from under them. Start with [Client.RecordUses] for the
// user's side, and with [Search] for the owner's.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Client writes and reads the records of use in one subscription.
type Client struct {
	API    *api.Client
	Reader *live.Reader
}

// usesTagPrefix starts the tags of a group that list what one of its clusters
// uses of other people's. A hash of the cluster's name and a number follow.
const usesTagPrefix = "azrig-uses-"

func accountWord(name string) string { return strings.ToLower(name) }

// serverWord has a hash of the network, since an address means nothing without it.
func (c *Client) serverWord(cluster resources.Cluster, group, network, server string) string {
	id := c.API.ResourceID(cmp.Or(group, cluster.Group), arm.TypeNetwork, network)
	return strings.ToLower(server) + "@" + azure.Digest([]byte(strings.ToLower(id)))[:8]
}

func bastionWord(group, name string) string {
	return "bastion@" + azure.Digest([]byte(strings.ToLower(group + "/" + name)))[:8]
}

func usesTagsOf(cluster string) string {
	return usesTagPrefix + azure.Digest([]byte(cluster))[:8] + "-"
}

// RecordUses keeps, on the cluster's group, what it uses, so that a destroy of
// the owner spares that. It writes only if that has changed.
func (c *Client) RecordUses(ctx context.Context, cluster resources.Cluster, uses azure.Uses) error {
	group, err := c.API.ReadGroup(ctx, cluster.Group)
	if group == nil || err != nil {
		return err
	}
	words := append(list.Map(uses.Accounts, accountWord), list.Map(uses.Images, imageWord)...)
	if b := cluster.Bastion(); b != nil && b.Existing && strings.EqualFold(cmp.Or(b.Subscription, c.API.Subscription), c.API.Subscription) {
		words = append(words, bastionWord(b.Group, b.Name))
	}
	if n := cluster.Network; n != nil {
		for _, server := range uses.Servers {
			words = append(words, c.serverWord(cluster, n.Group, n.Name, server))
			for _, peer := range n.Peerings {
				words = append(words, c.serverWord(cluster, peer.Group, peer.Network, server))
			}
		}
	}
	return c.WriteUses(ctx, cluster, group.Tags, slices.Compact(slices.Sorted(slices.Values(words))))
}

// WriteUses replaces a cluster's record among the present tags of its group.
func (c *Client) WriteUses(ctx context.Context, cluster resources.Cluster, present tag.Set, words []string) error {
	prefix := usesTagsOf(cluster.Name)
	stale := maps.Clone(present)
	fresh := tag.Set{}
	maps.DeleteFunc(stale, func(name string, _ *string) bool { return !api.HasPrefixFold(name, prefix) })
	for i, line := range tag.PackWords(words) {
		name := prefix + strconv.Itoa(i+1)
		stale.Put(name, "")
		if present.Get(name) != line {
			fresh.Put(name, line)
		}
	}
	group := c.API.GroupID(cluster.Group)
	err := c.API.PatchTags(ctx, group, armresources.TagsPatchOperationMerge, fresh)
	if err == nil {
		err = c.API.PatchTags(ctx, group, armresources.TagsPatchOperationDelete, stale)
	}
	return api.Explain(err, arm.TypeGroup, cluster.Group)
}

// recordedUse is one cluster's record of one thing that it uses.
type recordedUse struct {
	group, tag, word string
}

// readUses returns the records of the subscription's other clusters.
func (c *Client) readUses(ctx context.Context, cluster resources.Cluster) ([]recordedUse, error) {
	groups, err := api.Collect(ctx, c.API.Groups.NewListPager(nil), func(p armresources.ResourceGroupsClientListResponse) []*armresources.ResourceGroup {
		return p.Value
	})
	var uses []recordedUse
	for _, group := range groups {
		name := api.Value(group.Name)
		for _, tag := range slices.Sorted(maps.Keys(group.Tags)) {
			own := strings.EqualFold(name, cluster.Group) && api.HasPrefixFold(tag, usesTagsOf(cluster.Name))
			if own || !api.HasPrefixFold(tag, usesTagPrefix) {
				continue
			}
			for word := range strings.FieldsSeq(api.Value(group.Tags[tag])) {
				uses = append(uses, recordedUse{name, tag, word})
			}
		}
	}
	return uses, api.Explain(err, arm.TypeGroup, "*")
}

// userOf names the cluster that made a record, or nothing if that has no machine left.
func (c *Client) userOf(ctx context.Context, use recordedUse) (string, error) {
	s, err := c.Reader.Survey(ctx, resources.Cluster{Group: use.group})
	if err != nil {
		return "", err
	}
	for _, e := range s.All() {
		if e.Has(arm.HasHosts) && e.Owner() != "" && api.HasPrefixFold(use.tag, usesTagsOf(e.Owner())) {
			return fmt.Sprintf("cluster %s in group %s", e.Owner(), use.group), nil
		}
	}
	return "", nil
}

// wordsOf returns the words under which another cluster would record its use of a resource.
func (c *Client) wordsOf(ctx context.Context, s *live.Survey, e *live.Existing) ([]string, error) {
	names := strings.Split(e.Name, "/")
	var servers []string
	switch {
	case e.Is(arm.TypeStorageAccount, arm.TypeShare, arm.TypeContainer):
		return []string{accountWord(names[0])}, nil
	case e.Is(arm.TypeBastion):
		return []string{bastionWord(s.Cluster.Group, e.Name)}, nil
	case s.Cluster.Network == nil:
		return nil, nil
	case e.Is(arm.TypeVM):
		servers = []string{e.Name, api.Value(s.Find(arm.TypeInterface, e.Name+arm.InterfaceSuffix)).Address}
	case e.Is(arm.TypeVolume):
		live, err := api.ReadProperties[struct{ MountTargets []struct{ IPAddress string } }](ctx, c.API, s.Cluster.Group, arm.TypeVolume, e.Name)
		if err != nil {
			return nil, err
		}
		for _, target := range api.Value(live).MountTargets {
			servers = append(servers, target.IPAddress)
		}
	case e.Is(arm.TypeLustre):
		live, err := api.ReadProperties[struct{ ClientInfo struct{ MGSAddress string } }](ctx, c.API, s.Cluster.Group, arm.TypeLustre, e.Name)
		if err != nil {
			return nil, err
		}
		servers = []string{e.Name, api.Value(live).ClientInfo.MGSAddress}
	}
	n := s.Cluster.Network
	return list.Map(servers, func(server string) string { return c.serverWord(s.Cluster, n.Group, n.Name, server) }), nil
}
