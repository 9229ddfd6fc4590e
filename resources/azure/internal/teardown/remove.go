package teardown

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// subnetPatience is for the addresses of a deleted scale set, pool or volume, which linger.
const subnetPatience = 10 * time.Minute

// withBelongings adds what must not outlast the targets: machines' disks and
// roles, components' alert rules, and the far halves of networks' peerings.
func (c *Remover) withBelongings(ctx context.Context, s *live.Survey, targets []*live.Existing) (all []*live.Existing, err error) {
	seen := map[string]bool{}
	for _, e := range targets {
		var far []*live.Existing
		if e.Is(arm.TypeNetwork) {
			var failed error
			far, failed = c.farHalves(ctx, s.Cluster, e.Name)
			err = errors.Join(err, failed)
		}
		for _, e := range slices.Concat([]*live.Existing{e}, s.DisksOf(e), s.RolesOf(e), alertsOf(s, e), far) {
			if id := strings.ToLower(e.ID); !seen[id] {
				all = append(all, e)
				seen[id] = true
			}
		}
	}
	return all, err
}

// Remove deletes the targets and their belongings. It goes on after a failure,
// since all that is left is billed.
func (c *Remover) Remove(ctx context.Context, s *live.Survey, targets []*live.Existing, report api.Reporter) (azure.Destroyed, error) {
	if len(targets) == 0 {
		return outcome(s, nil, nil), nil
	}
	defer c.Forget()
	targets, unread := c.withBelongings(ctx, s, targets)
	attached := c.detach(ctx, s, targets)
	deleted, err := c.deleteInOrder(ctx, targets, report)
	return outcome(s, targets, deleted), errors.Join(unread, attached, err, c.dropEntries(ctx, s, deleted))
}

// dropEntries takes what has been deleted out of the group's ledger.
func (c *Remover) dropEntries(ctx context.Context, s *live.Survey, deleted []*live.Existing) error {
	entries := tag.Set{}
	for _, e := range deleted {
		if e.InLedger {
			for name := range e.Entry() {
				entries[name] = new(tag.Set(s.Group.Tags).Get(name))
			}
		}
	}
	return api.Explain(c.API.PatchTags(ctx, c.API.GroupID(s.Cluster.Group), armresources.TagsPatchOperationDelete, entries), arm.TypeGroup, s.Cluster.Group)
}

// outcome sorts the group's resources, and the targets outside its list, by
// whether they or their parents were deleted.
func outcome(s *live.Survey, targets, deleted []*live.Existing) azure.Destroyed {
	gone := map[string]bool{}
	for _, e := range deleted {
		gone[strings.ToLower(e.ID)] = true
	}
	var result azure.Destroyed
	unlisted := slices.DeleteFunc(slices.Clone(targets), func(e *live.Existing) bool { return s.Find(e.Type, e.Name) == e })
	for _, e := range append(s.All(), unlisted...) {
		const topLevel = 9 // the parts of /subscriptions/s/resourceGroups/g/providers/p/type/name
		id := strings.ToLower(e.ID)
		if parts := strings.Split(id, "/"); gone[id] || gone[strings.Join(parts[:min(len(parts), topLevel)], "/")] {
			result.Deleted = append(result.Deleted, s.Resource(e))
		} else {
			result.Kept = append(result.Kept, kept(s, e))
		}
	}
	return result
}
