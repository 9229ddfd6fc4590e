// Package images finds the image that a config's name stands for, and makes images
// of VMs. Start with [Library.Resolve] for the first, and [Library.Capture] for the second.
package images

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Library finds, captures, lists and replicates the images of one subscription.
type Library struct {
	api    *api.Client
	reader *live.Reader
}

// NewLibrary returns the library of a client's subscription.
func NewLibrary(c *api.Client) *Library { return &Library{api: c, reader: live.NewReader(c, nil)} }

// owner returns the library of the subscription that an image goes to.
func (c *Library) owner(target resources.Capture) *Library {
	if target.Subscription == "" {
		return c
	}
	return NewLibrary(c.api.In(target.Subscription))
}

// List lists the images that azrig has captured, or begun to, in a group or
// else in the whole subscription. They are sorted by group, gallery, name and
// version. If there is no such group, the error is a *[azure.RefusedError].
func (c *Library) List(ctx context.Context, group string) ([]azure.Image, error) {
	if group != "" {
		if found, err := c.api.ReadGroup(ctx, group); err != nil {
			return nil, err
		} else if found == nil {
			return nil, api.Refuse("correct its name", "there is no group %s in subscription %s", group, c.api.Subscription)
		}
	}
	places, err := c.listCaptured(ctx, group)
	if err != nil {
		return nil, api.Explain(err, arm.TypeGroup, cmp.Or(group, "*"))
	}
	slices.SortFunc(places, func(a, b resources.Image) int {
		key := func(i resources.Image) string { return strings.ToLower(i.Group + " " + i.Gallery + " " + i.Name) }
		return cmp.Compare(key(a), key(b))
	})
	found, err := api.Gather(ctx, places, func(ctx context.Context, place resources.Image) ([]azure.Image, error) {
		return c.Versions(ctx, resources.Capture{Group: place.Group, Gallery: place.Gallery, Name: place.Name})
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(found...), func(i azure.Image) bool { return i.Recipe == "" }), nil
}

// Versions returns all the images at a target, whoever made them, lowest version first.
func (c *Library) Versions(ctx context.Context, target resources.Capture) ([]azure.Image, error) {
	images, err := c.storeOf(target).list(ctx)
	for i, image := range images {
		if id, malformed := sdkarm.ParseResourceID(image.sourceID); malformed == nil && strings.EqualFold(id.SubscriptionID, c.api.Subscription) {
			images[i].SourceGroup = id.ResourceGroupName
		}
	}
	return markLatest(images), err
}

// SetBaseline records, on an image that exists, the Baseline and Secrets that are not empty.
func (c *Library) SetBaseline(ctx context.Context, image azure.Image) error {
	tags := tag.Set{}
	tags.Put(tag.Baseline, image.Baseline)
	tags.Put(tag.Secrets, image.Secrets)
	return api.Explain(c.api.PatchTags(ctx, image.ID, armresources.TagsPatchOperationMerge, tags), "images", image.Name)
}
