package teardown

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/keyvault/armkeyvault"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// deleteInOrder returns only the first round's failures, which are the cause of later ones.
func (c *Remover) deleteInOrder(ctx context.Context, targets []*live.Existing, report api.Reporter) (deleted []*live.Existing, err error) {
	for _, round := range inRounds(targets) {
		done, failed := api.Each(round, func(e *live.Existing) error {
			d := deletion{target: e, afterFailure: err != nil}
			d.hadChildren = slices.ContainsFunc(deleted, func(child *live.Existing) bool { return api.HasPrefixFold(child.ID, e.ID+"/") })
			return report.Track(e.Type, e.Name, azure.StateDeleting, azure.StateDeleted, func() error { return c.delete(ctx, d) })
		})
		deleted = append(deleted, done...)
		if err == nil {
			err = failed
		}
		if err != nil && ctx.Err() != nil {
			break
		}
	}
	return deleted, err
}

// deletion is a resource to delete, and what came before it.
type deletion struct {
	target                    *live.Existing
	hadChildren, afterFailure bool
}

// patience says for how long a refusal may be only Azure catching up.
func (d deletion) patience(refusal error) time.Duration {
	switch {
	case api.HasCode(refusal, "NicReservedForAnotherVm", "AnotherOperationInProgress"):
		return api.BusyPatience
	case api.HasCode(refusal, "CannotDeleteResource") && d.hadChildren: // it goes on counting those that are gone
		return api.BusyPatience
	case api.HasCode(refusal, "InUseSubnetCannotBeDeleted") && !d.afterFailure:
		return subnetPatience
	}
	return 0
}

// delete returns Azure's last refusal, also if it is the deadline that ends the wait.
func (c *Remover) delete(ctx context.Context, d deletion) error {
	var refusal error
	start := time.Now()
	err := api.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := api.UnlessAbsent(c.deleteOnce(ctx, d.target, true))
		if time.Since(start) < d.patience(err) {
			refusal = err
			return false, nil
		}
		return true, err
	})
	if refusal != nil && errors.Is(err, context.DeadlineExceeded) {
		return refusal
	}
	return err
}

// inRounds sorts what is to be deleted by the table of types, which puts a type that it
// lacks first. What another refers to by its id, or is a child of, then waits for that one.
func inRounds(targets []*live.Existing) [][]*live.Existing {
	const room = 1000 // between two rounds of the table
	rank := map[*live.Existing]int{}
	var users []*live.Existing
	for _, e := range targets {
		rank[e] = arm.TypeOf(e.Type).Deletion * room
		if e.IsGeneric() || e.Tags.Has(arm.NeedsTag) {
			users = append(users, e)
		}
	}
	// The bound is for a circle, which two configs in turn can leave.
	moved := true
	for passes := 0; moved && passes <= len(users); passes++ {
		moved = false
		for _, user := range users {
			for _, e := range targets {
				if rank[e] <= rank[user] && (user.Needs(e) || api.HasPrefixFold(user.ID, e.ID+"/")) {
					rank[e] = rank[user] + 1
					moved = true
				}
			}
		}
	}
	return list.Map(slices.Compact(slices.Sorted(maps.Values(rank))), func(number int) []*live.Existing {
		return list.Filter(targets, func(e *live.Existing) bool { return rank[e] == number })
	})
}

// deleteOnce asks for a deletion in the way that the resource's type needs.
func (c *Remover) deleteOnce(ctx context.Context, e *live.Existing, wait bool) error {
	if handled, err := c.Service.Delete(ctx, e, wait); handled {
		return err
	}
	err := api.Launch(api.AtOwnVersion(ctx), wait, func(ctx context.Context) (*runtime.Poller[armresources.ClientDeleteByIDResponse], error) {
		return c.API.Resources.BeginDeleteByID(ctx, strings.TrimPrefix(e.ID, "/"), e.APIVersion(), nil)
	})
	// A child that comes with every parent goes only with that.
	if e.InLedger && path.Base(e.Name) == "default" && api.HasStatus(err, http.StatusMethodNotAllowed, http.StatusBadRequest) {
		return nil
	}
	if err == nil && wait && e.Is(arm.TypeVault) {
		return c.purgeVault(ctx, e)
	}
	return err
}

// purgeVault takes a right on the whole subscription. Without it, or if the vault
// has purge protection, the vault is deleted all the same.
func (c *Remover) purgeVault(ctx context.Context, e *live.Existing) error {
	err := api.Await(ctx, func(ctx context.Context) (*runtime.Poller[armkeyvault.VaultsClientPurgeDeletedResponse], error) {
		return c.API.Vaults.BeginPurgeDeleted(ctx, e.Name, e.Location, nil)
	})
	if api.HasStatus(err, http.StatusForbidden) || api.HasCode(err, "MethodNotAllowed") {
		return nil
	}
	return err
}
