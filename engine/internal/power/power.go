// Package power stops and starts a cluster's machines. Start with [Switch].
package power

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"time"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

//go:embed localdisks.sh
var localDisksScript string

// unknownDisks is what a host loses if it cannot be asked, or shows no disk by name.
const unknownDisks = "the temporary disk (/mnt or /mnt/resource) and any local NVMe disks"

// Erasure is what deallocating one host erases.
type Erasure struct {
	Host  string   `json:"host"`
	Disks []string `json:"disks"`
}

// Cloud deallocates and starts machines.
type Cloud interface {
	Deallocate(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
	Start(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
}

// Switch stops and starts the machines of one cluster.
type Switch struct {
	Cluster *hosts.Cluster
	Events  *event.Sink
	Cloud   Cloud
	Timeout time.Duration
}

// machines returns the named hosts, or else all, that are the config's in Azure.
func (s Switch) machines(names []string) ([]*hosts.Host, error) {
	named, err := s.Cluster.Resolve(names)
	if err != nil {
		return nil, err
	}
	for _, name := range named {
		if h := s.Cluster.Find(name); h != nil && h.Managed {
			return nil, failure.Usagef("%s is a node of a pool, which cannot be stopped or started; use azrig resize %s COUNT", name, h.Block)
		}
	}
	chosen := list.Filter(s.Cluster.Hosts, func(h *hosts.Host) bool { return h.Stoppable && (len(names) == 0 || slices.Contains(named, h.Name)) })
	if len(chosen) == 0 {
		return nil, failure.Usagef("there is no machine in Azure to stop or start; only those that azrig build has made can be")
	}
	return chosen, nil
}

// Stoppable returns the named machines, or else all, that are billed.
func (s Switch) Stoppable(names []string) ([]*hosts.Host, error) {
	chosen, err := s.machines(names)
	if err != nil {
		return nil, err
	}
	if h, ok := list.Find(chosen, func(h *hosts.Host) bool { return h.Spec.EphemeralOSDisk != "" }); ok {
		return nil, &azure.RefusedError{
			Reason: h.Name + " has an ephemeral boot disk, so Azure cannot deallocate it",
			Remedy: "Name the other machines to stop, and resize or destroy this one.",
		}
	}
	for _, m := range s.Cluster.Config.Cluster.Machines {
		if len(names) == 0 && hosts.TraitsOf(m).Managed && len(s.Cluster.Blocks[m.Name]) > 0 {
			s.Events.Warn("The pool "+m.Name+" keeps its nodes, which are billed", "To remove them: azrig resize "+m.Name+" 0")
		}
	}
	// A host that was only shut down is stopped, and yet billed.
	return list.Filter(chosen, func(h *hosts.Host) bool { return !h.VM.Deallocated || h.VM.State != azure.Stopped }), nil
}

// Startable returns the named machines, or else all, that do not run. A VM whose deprovisioning
// has begun is never started: it would boot as a new machine, and spoil its image.
func (s Switch) Startable(names []string) ([]*hosts.Host, error) {
	chosen, err := s.machines(names)
	stopped := list.Filter(chosen, func(h *hosts.Host) bool { return h.VM.State != azure.Running })
	staged := func(h *hosts.Host) bool { return h.VM.Stage != "" }
	if h, ok := list.Find(stopped, staged); ok && len(names) > 0 {
		return nil, &azure.RefusedError{Reason: h.Name + " was deprovisioned for capture, and cannot be started", Remedy: "Finish its image with azrig build."}
	}
	return slices.DeleteFunc(stopped, staged), err
}

// Dormant returns what a build starts by itself: the spot VMs that Azure has
// evicted, and the stopped VMs that it needs.
func (s Switch) Dormant(needed func(*hosts.Host) bool) []*hosts.Host {
	return list.Filter(s.Cluster.Hosts, func(h *hosts.Host) bool {
		return h.Stoppable && !h.OnDemand && (h.VM.State == azure.Evicted || needed(h))
	})
}

// Start starts machines.
func (s Switch) Start(ctx context.Context, machines []*hosts.Host) error {
	return deadline.Cloud(ctx, s.Timeout, func(ctx context.Context) error {
		return s.Cloud.Start(ctx, s.Cluster.Config.Cluster, hosts.VMs(machines), s.Events.Progress)
	})
}

// Stop deallocates machines.
func (s Switch) Stop(ctx context.Context, machines []*hosts.Host) error {
	return deadline.Cloud(ctx, s.Timeout, func(ctx context.Context) error {
		return s.Cloud.Deallocate(ctx, s.Cluster.Config.Cluster, hosts.VMs(machines), s.Events.Progress)
	})
}

// Site is where hosts are asked about their disks.
type Site interface {
	Ask(ctx context.Context, h *hosts.Host, timeout time.Duration, script string, args ...string) (string, error)
}

// Erasures says what stopping each machine would erase. The site is nil if none can be asked.
func Erasures(ctx context.Context, site Site, machines []*hosts.Host) []Erasure {
	return list.MapAtOnce(machines, func(h *hosts.Host) Erasure {
		if site != nil && h.Down() == nil {
			if answer, err := site.Ask(ctx, h, login.AskTimeout, localDisksScript); err == nil && answer != "" {
				return Erasure{Host: h.Name, Disks: strings.Split(strings.TrimSpace(answer), "\n")}
			}
		}
		return Erasure{Host: h.Name, Disks: []string{unknownDisks}}
	})
}
