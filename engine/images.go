package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/target"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
)

// ListImages returns azrig's images in a group or, without one, in the whole
// subscription, and then those that the config, which may be empty, puts in other subscriptions.
func ListImages(ctx context.Context, cloud *sdk.Client, cfg *config.Config, group string) ([]Image, error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	var elsewhere []azure.Image
	for _, step := range declared.Captures(cfg) {
		target := *step.Target
		if target.Subscription == "" || strings.EqualFold(target.Subscription, cloud.Subscription()) || !suits(group, target.Group) {
			continue
		}
		target, err := cloud.Images.SettleTarget(ctx, target)
		if err != nil {
			return nil, err
		}
		versions, err := cloud.Images.Versions(ctx, target)
		if err != nil {
			return nil, err
		}
		elsewhere = append(elsewhere, list.Filter(versions, func(i azure.Image) bool { return i.Recipe != "" })...)
	}
	if group != "" && elsewhere != nil {
		return list.Map(elsewhere, event.NewImage), nil
	}
	found, err := cloud.Images.List(ctx, group)
	return list.OrEmpty(list.Map(append(found, elsewhere...), event.NewImage)), err
}

// suits reports whether a name is the wanted one, if one is wanted.
func suits(wanted, name string) bool { return wanted == "" || strings.EqualFold(wanted, name) }

// RollBack makes a version of one of the images that [ListImages] finds its latest: the
// wanted one, or else the promoted one before the present. Only the Name need be given.
func RollBack(ctx context.Context, cloud *sdk.Client, cfg *config.Config, wanted resources.Capture) (image Image, err error) {
	all, err := ListImages(ctx, cloud, cfg, wanted.Group)
	if err != nil {
		return image, err
	}
	found := list.Filter(all, func(i Image) bool {
		return i.Gallery != "" && strings.EqualFold(wanted.Name, i.Name) && suits(wanted.Gallery, i.Gallery)
	})
	places := slices.Compact(list.Map(found, func(i Image) string { return strings.TrimPrefix(i.Subscription+"/"+i.Group+"/"+i.Gallery, "/") }))
	switch {
	case len(places) == 0:
		return image, failure.Usagef("azrig has captured no image %q into a gallery; azrig images lists those that it has", wanted.Name)
	case len(places) > 1:
		return image, failure.Usagef("there is an image %s in each of %s; choose one with --group or --gallery", wanted.Name, strings.Join(places, ", "))
	}
	target := resources.Capture{Subscription: found[0].Subscription, Group: found[0].Group, Gallery: found[0].Gallery, Name: found[0].Name, Version: wanted.Version}
	err = deadline.Cloud(ctx, DefaultCloudTimeout, func(ctx context.Context) error {
		latest, err := cloud.Images.RollBack(ctx, target, nil)
		image = event.NewImage(latest)
		return err
	})
	return image, err
}

// CaptureOptions says which VM [Engine.Capture] takes, and where its image goes.
type CaptureOptions struct {
	Target resources.Capture
	// Timeout bounds Azure's part of the work.
	Timeout time.Duration
	// Confirm is asked once nothing else stands in the way, and before any change.
	Confirm func() error
}

// Capture turns a VM of the cluster into an image, and then deletes the VM. It
// carries on from wherever an earlier call or build stopped.
func (e *Engine) Capture(ctx context.Context, o CaptureOptions) error {
	if e.world.Cloud == nil {
		return failure.Usagef("only an Azure VM can be captured, and this config has none")
	}
	if err := e.state.Lock("capture"); err != nil {
		return err
	}
	if err := e.folder.Check(ctx, target.Use); err != nil {
		return err
	}
	return e.alone(ctx, canWait, func(ctx context.Context) error { return e.capture(ctx, o) })
}

func (e *Engine) capture(ctx context.Context, o CaptureOptions) error {
	existing := &hosts.Latest{List: e.list}
	if err := existing.Refresh(ctx); err != nil {
		return err
	}
	manual := &image.Manual{Project: e.images(existing, o.Timeout), Operator: e.operator, Work: e.work}
	settled, vmExists, err := manual.Plan(ctx, o.Target)
	if err == nil && vmExists {
		err = o.Confirm()
	}
	if err != nil {
		return err
	}
	e.events.Inform(fmt.Sprintf("Capturing %s: subscription %s, group %s", settled.VM, e.cloud.Subscription(), settled.Group), "")
	return manual.Run(ctx)
}
