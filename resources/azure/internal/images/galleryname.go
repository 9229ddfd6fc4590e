package images

import (
	"context"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
)

// SettleTarget returns the target with the gallery that it goes to. That is the
// [resources.PlainGallery] in place of the default, if the group has only the former.
// It refuses another subscription that the caller cannot see.
func (c *Library) SettleTarget(ctx context.Context, target resources.Capture) (_ resources.Capture, err error) {
	if strings.EqualFold(target.Subscription, c.api.Subscription) {
		target.Subscription = ""
	}
	c = c.owner(target)
	if target.Subscription != "" {
		if _, err := c.api.Account(ctx); err != nil {
			return target, api.Refuse("correct it, or get a role there; it must be in the same tenant", "image %s cannot go to subscription %s: %v", target.Name, target.Subscription, err)
		}
	}
	if target.Gallery == resources.DefaultGallery(target.Group) {
		target.Gallery, err = c.galleryMeant(ctx, target.Group, target.Gallery)
	}
	return target, err
}

// galleryMeant lets either name of a group's default gallery stand for the one
// that exists. Any other name stands for itself.
func (c *Library) galleryMeant(ctx context.Context, group, name string) (string, error) {
	defaults := []string{resources.DefaultGallery(group), resources.PlainGallery}
	if !api.ContainsFold(defaults, name) {
		return name, nil
	}
	galleries, err := c.reader.ListGalleries(ctx, group)
	err = api.Explain(err, arm.TypeGroup, group)
	if api.IsForbidden(err) { // the gallery itself may still be readable
		return name, nil
	}
	present := list.Map(galleries, func(g *live.Existing) string { return g.Name })
	for _, candidate := range slices.Insert(defaults, 0, name) {
		if api.ContainsFold(present, candidate) {
			return candidate, nil
		}
	}
	return name, err
}

// checkGalleryName refuses a new gallery whose name another group has. If the
// subscription may not be listed, Azure refuses it before the VM is deprovisioned.
func (c *Library) checkGalleryName(ctx context.Context, target resources.Capture) error {
	galleries, err := c.reader.ListGalleries(ctx, "")
	err = api.Explain(err, arm.TypeGallery, target.Gallery)
	if api.IsForbidden(err) {
		return nil
	}
	var groups []string
	for _, gallery := range galleries {
		if strings.EqualFold(gallery.Name, target.Gallery) {
			groups = append(groups, live.GroupOf(gallery.ID))
		}
	}
	if len(groups) == 0 || api.ContainsFold(groups, target.Group) {
		return err
	}
	return api.Refuse("name another gallery, or put the image in that group",
		"group %s has a gallery %s, and Azure allows that name only once in a subscription", groups[0], target.Gallery)
}
