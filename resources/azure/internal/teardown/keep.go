package teardown

import (
	"context"
	"errors"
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

// markKept marks what keep leaves, by the tags and by the config. It returns the
// tags that Azure lacks, and only reads.
func (c *Remover) markKept(ctx context.Context, s *live.Survey) (lacking map[*live.Existing]tag.Set, err error) {
	if len(s.Cluster.Keep) > 0 {
		cluster := s.Cluster
		cluster.Subscription = c.API.Subscription
		declared, err := resources.Declare(cluster)
		if err != nil {
			return nil, err
		}
		lacking = s.TakeKeep(declared)
		if err := c.addUnlisted(ctx, s, declared); err != nil {
			return nil, err
		}
	}
	s.MarkKept()
	return lacking, nil
}

// addUnlisted adds to the survey those of the config's children without tags that do not share their parent's fate.
func (c *Remover) addUnlisted(ctx context.Context, s *live.Survey, declared []arm.Resource) error {
	for _, r := range declared {
		name := r.Name.String()
		tags := unlistedTags(s, r)
		if tags == nil || s.Find(r.Type, name) != nil {
			continue
		}
		id := c.API.ResourceID(s.Cluster.Group, r.Type, name)
		found, err := c.API.Raw.Get(api.AtOwnVersion(ctx), id, r.APIVersion)
		if err != nil {
			return api.Explain(err, r.Type, name)
		}
		if found != nil {
			s.Found[api.Key(r.Type, name)] = &live.Existing{ID: id, Type: r.Type, Name: name, Tags: tags}
		}
	}
	return nil
}

// unlistedTags returns the tags by which such a child is judged, and nil for any other resource. A generic one
// that was only found counts if it has keep. A share or container counts if its account stays, and keeps by share.
func unlistedTags(s *live.Survey, r arm.Resource) tag.Set {
	tags := tag.OfCluster(s.Cluster)
	parent, _, _ := strings.Cut(r.Name.String(), "/")
	account := s.Find(arm.TypeStorageAccount, parent)
	switch {
	case r.Generic && !r.Tracked() && r.Tags[arm.Text(arm.KeepTag)].String() == "true":
		tags.Put(arm.KeepTag, "true")
	case r.Generic, r.Type != arm.TypeShare && r.Type != arm.TypeContainer, account == nil, !s.Owns(account), !keepsByShare(account):
		return nil
	}
	return tags
}

func keepsByShare(account *live.Existing) bool {
	for name := range account.Tags {
		if api.HasPrefixFold(name, arm.KeepTag+"-") {
			return account.KeepReason() != ""
		}
	}
	return false
}

// recordKeep writes the keep that no build has written, so that it outlasts the config.
func (c *Remover) recordKeep(ctx context.Context, lacking map[*live.Existing]tag.Set) (err error) {
	for e, tags := range lacking {
		holder := e.ID
		if e.InLedger {
			holder = c.API.GroupID(live.GroupOf(e.ID))
			tags = e.Entry()
		}
		if e.Kept != "" {
			err = errors.Join(err, api.Explain(c.API.PatchTags(ctx, holder, armresources.TagsPatchOperationMerge, tags), e.Type, e.Name))
		}
	}
	return err
}

// refuseKeptGroup stops the deletion of a group that holds any cluster's kept data.
func refuseKeptGroup(s *live.Survey) error {
	kept := list.Filter(s.All(), func(e *live.Existing) bool { return e.KeepReason() != "" })
	if len(kept) == 0 {
		return nil
	}
	return api.Refuse("destroy without --whole-group, or set keep = false in the config of cluster "+kept[0].Owner(),
		"%s in group %s is kept: %s", azure.Label(kept[0].Type, kept[0].Name), s.Cluster.Group, kept[0].KeepReason())
}
