package sdk

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/lock"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Clusters knows the subscription's clusters without their configs: what they have,
// when they expire, and who is changing them.
type Clusters struct{ client *Client }

// Clusters returns those of the client's subscription.
func (c *Client) Clusters() Clusters { return Clusters{c} }

// List returns all of them, by group and name. After an error it has those that could be read.
func (c Clusters) List(ctx context.Context) ([]azure.Standing, error) {
	return c.client.reader.Clusters(ctx)
}

// ListIn returns those of one group.
func (c Clusters) ListIn(ctx context.Context, group string) ([]azure.Standing, error) {
	return c.client.reader.ClustersIn(ctx, group)
}

// Lock returns a claim on one, and uses no network.
func (c Clusters) Lock(cluster resources.Cluster, holder Holder) *Lock {
	return lock.New(c.client.api, cluster, holder)
}

// SetExpiry replaces the time that is on record, if the group exists. Zero is never.
func (c Clusters) SetExpiry(ctx context.Context, cluster resources.Cluster, recorded, at time.Time) error {
	operation := armresources.TagsPatchOperationMerge
	if at.IsZero() {
		operation = armresources.TagsPatchOperationDelete
		at = recorded
	}
	if at.IsZero() {
		return nil
	}
	err := c.client.api.PatchTags(ctx, c.client.api.GroupID(cluster.Group), operation, tag.OfExpiry(cluster.Name, at))
	return api.Explain(api.UnlessAbsent(err), arm.TypeGroup, cluster.Group)
}
