// Package image turns VMs into images: it settles which are due, deprovisions and
// captures the VMs, and removes them afterwards. It also has a version tried on the
// machines that boot it, promotes it, and deletes old ones. Start with [Planner] and [Maker].
package image

import (
	"context"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/rotation"
	"azrig/engine/internal/state"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// Store is the part of Azure that keeps images, and what is noted on a build VM.
type Store interface {
	Finder
	ImageAt(context.Context, resources.Capture) (*azure.Image, error)
	BaseImage(context.Context, resources.Cluster, resources.Image) (name, recipe string, err error)
	Captured(ctx context.Context, target resources.Capture, recipe string) (*azure.Image, error)
	CheckCapture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string) (caveat string, err error)
	PrepareCapture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string, report func(azure.Progress)) error
	Capture(ctx context.Context, cluster resources.Cluster, vm azure.Host, target resources.Capture, recipe string, report func(azure.Progress)) (azure.Image, error)
	Replicate(ctx context.Context, target resources.Capture, version string, report func(azure.Progress)) (azure.Image, error)
	BuildInputs(context.Context, azure.Host) (string, error)
	SetBuildInputs(ctx context.Context, vm azure.Host, inputs string) error
	SetBaseline(context.Context, azure.Image) error
	SetStage(context.Context, azure.Host, azure.Stage) error
	Promote(context.Context, resources.Capture, azure.Image, func(azure.Progress)) (azure.Image, error)
	Versions(context.Context, resources.Capture) ([]azure.Image, error)
	Users(context.Context, resources.Capture, []azure.Image) (map[string]string, error)
	DeleteVersion(ctx context.Context, target resources.Capture, version string, report func(azure.Progress)) error
}

// Finder finds the images that a capture would replace.
type Finder interface {
	SettleTarget(context.Context, resources.Capture) (resources.Capture, error)
	ImagesAt(context.Context, resources.Capture) ([]azure.Image, error)
}

// Machines is the part of Azure that runs build VMs and temporary machines.
type Machines interface {
	AwaitDeployment(context.Context, resources.Cluster, func(azure.Progress)) error
	DeleteNodes(context.Context, resources.Cluster, []resources.Machine, func(azure.Progress)) error
	DeleteScaleSet(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error
	BootLog(context.Context, azure.Host) (string, error)
	Deallocate(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
	DeleteBuilder(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error
}

// Project is what all work on one config's images draws on.
type Project struct {
	Config   *config.Config
	State    *state.State
	Events   *event.Sink
	Macros   macro.Resolver
	Store    Store
	Machines Machines
	Existing *hosts.Latest
	Digester rotation.Digester
	// AsGiven takes secrets to be unchanged where that cannot be told.
	AsGiven bool
	// Timeout bounds each piece of Azure's work.
	Timeout time.Duration
}

// Made returns the images that the config's captures have made, and the hosts that served to.
func Made(ctx context.Context, store Finder, cfg *config.Config) (images []event.Image, vms []string, err error) {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	for _, step := range declared.Captures(cfg) {
		target, err := store.SettleTarget(ctx, *step.Target)
		if err != nil {
			return nil, nil, err
		}
		made, err := store.ImagesAt(ctx, target)
		if err != nil {
			return nil, nil, err
		}
		if len(made) > 0 {
			images = append(images, list.Map(made, event.NewImage)...)
			vms = append(vms, step.Target.VM)
		}
	}
	for _, name := range declared.Temporary(cfg) {
		vms = append(vms, declared.Hosts(cfg)[name]...)
	}
	return list.OrEmpty(images), vms, nil
}

// IsPartOf reports whether a resource's name is that of a VM, or of one of its parts.
func IsPartOf(vm, resource string) bool {
	return slices.Contains([]string{vm, vm + "_nic", vm + "_pip", vm + "_nsg", vm + "_osdisk"}, resource) || strings.HasPrefix(resource, vm+"_datadisk")
}
