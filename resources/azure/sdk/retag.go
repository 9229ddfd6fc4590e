package sdk

import (
	"context"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"golang.org/x/sync/errgroup"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/tag"
)

// retag merges each resource's tags into those that it has in Azure.
func (c *Client) retag(ctx context.Context, all []*live.Existing, report api.Reporter) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(api.ParallelRequests)
	for _, e := range all {
		work.Go(func() error {
			return report.Track(e.Type, e.Name, "adopting", "adopted", func() error {
				return c.api.PatchTags(ctx, e.ID, armresources.TagsPatchOperationMerge, e.Tags)
			})
		})
	}
	return work.Wait()
}

// editTags goes through the Tags API, which writes nothing else of a resource.
func (c *Client) editTags(ctx context.Context, edits []plan.TagEdit, report api.Reporter) error {
	_, err := api.Each(edits, func(edit plan.TagEdit) error {
		e := edit.Target
		if len(edit.Reasons) == 0 {
			return api.Explain(c.applyTagEdit(ctx, edit), e.Type, e.Name)
		}
		return report.Track(e.Type, e.Name, azure.StateUpdating, azure.StateUpdated, func() error { return c.applyTagEdit(ctx, edit) })
	})
	return err
}

// applyTagEdit removes first, while the old record still says what is to go.
func (c *Client) applyTagEdit(ctx context.Context, edit plan.TagEdit) error {
	dropped := maps.Clone(edit.Remove)
	maps.DeleteFunc(dropped, func(name string, _ *string) bool { return tag.IsOwn(name) })
	superseded := maps.Clone(edit.Remove)
	maps.DeleteFunc(superseded, func(name string, _ *string) bool { return !tag.IsOwn(name) })
	if err := c.api.PatchTags(ctx, edit.Target.ID, armresources.TagsPatchOperationDelete, dropped); err != nil {
		return err
	}
	if err := c.api.PatchTags(ctx, edit.Target.ID, armresources.TagsPatchOperationMerge, edit.Merge); err != nil {
		return err
	}
	return c.api.PatchTags(ctx, edit.Target.ID, armresources.TagsPatchOperationDelete, superseded)
}
