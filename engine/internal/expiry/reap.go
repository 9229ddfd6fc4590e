// Package expiry stops the clusters that have outlived their expires, without
// their configs. Start with [Reaper].
package expiry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// rounds allows for the nodes that a head node makes until it has stopped.
const rounds = 3

// Cloud finds clusters and stops their hosts.
type Cloud interface {
	ListIn(ctx context.Context, group string) ([]azure.Standing, error)
	Deallocate(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
}

// Reaper stops what has expired.
type Reaper struct {
	Cloud  Cloud
	Events *event.Sink
	// Alone does work on a cluster unless somebody else is at work there.
	Alone func(context.Context, resources.Cluster, func(context.Context) error) error
	// Timeout bounds the stopping of one cluster.
	Timeout time.Duration
}

// Reaped is what became of an expired cluster that had billed hosts.
type Reaped struct {
	Name    string   `json:"name"`
	Group   string   `json:"resource_group"`
	Stopped []string `json:"stopped"`
	// Left has the hosts that may still be billed.
	Left []Left `json:"left"`
}

// Left is a host that was not stopped.
type Left struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
}

// Expired reports whether a cluster's time is up.
func Expired(c azure.Standing) bool { return !c.Expires.IsZero() && time.Now().After(c.Expires) }

// billed takes in a host that was only shut down.
func billed(c azure.Standing) []azure.Host {
	return list.Filter(c.Hosts, func(h azure.Host) bool { return !h.Deallocated })
}

// Reap sees to all the clusters at once, so that none holds up another.
func (r Reaper) Reap(ctx context.Context, clusters []azure.Standing) []Reaped {
	due := list.Filter(clusters, func(c azure.Standing) bool { return Expired(c) && len(billed(c)) > 0 })
	all := list.MapAtOnce(due, func(c azure.Standing) Reaped { return r.reap(ctx, c) })
	return list.OrEmpty(list.Filter(all, func(one Reaped) bool { return len(one.Stopped)+len(one.Left) > 0 }))
}

func (r Reaper) reap(ctx context.Context, c azure.Standing) Reaped {
	s := &stopping{Reaper: r, cluster: c, billed: billed(c), failures: map[string]error{}}
	err := deadline.Cloud(ctx, r.Timeout, func(ctx context.Context) error { return r.Alone(ctx, c.Cluster, s.run) })
	reaped := Reaped{Name: c.Name, Group: c.Group, Stopped: []string{}, Left: []Left{}}
	for _, h := range s.billed {
		reason := "it was started or made while the others stopped"
		if failure := cmp.Or(err, s.failures[h.VMID]); failure != nil {
			reason = failure.Error()
		}
		reaped.Left = append(reaped.Left, Left{h.Name, cmp.Or(whyNot(h), reason)})
	}
	for _, h := range s.asked {
		if !hasHost(s.billed, h) {
			reaped.Stopped = append(reaped.Stopped, h.Name)
		}
	}
	return reaped
}

func hasHost(hosts []azure.Host, h azure.Host) bool {
	return slices.ContainsFunc(hosts, func(other azure.Host) bool { return other.VMID == h.VMID })
}

// whyNot is empty for a host that Azure may be asked to deallocate.
func whyNot(h azure.Host) string {
	switch {
	case h.Node != nil:
		return "it is a node of a pool, which can only be deleted; use azrig resize"
	case h.Ephemeral:
		return "it has an ephemeral boot disk, so Azure cannot deallocate it"
	case h.Stage == azure.StageDeprovisioning:
		return "it is being deprovisioned, which a stop could spoil; use azrig stop"
	}
	return ""
}

// stopping is the work on one cluster.
type stopping struct {
	Reaper
	cluster azure.Standing
	// billed is as of the last look.
	billed, asked []azure.Host
	failures      map[string]error
}

// run believes only what Azure shows afterwards. It first looks again, since a build may have put off the expiry.
func (s *stopping) run(ctx context.Context) error {
	for round := 0; ; round++ {
		found, err := s.Cloud.ListIn(ctx, s.cluster.Group)
		if err != nil {
			return err
		}
		now, _ := list.Find(found, func(c azure.Standing) bool { return c.Name == s.cluster.Name && Expired(c) })
		s.billed = billed(now)
		due := list.Filter(s.billed, func(h azure.Host) bool { return whyNot(h) == "" && !hasHost(s.asked, h) })
		if len(due) == 0 || round == rounds {
			return nil
		}
		s.asked = append(s.asked, due...)
		err = s.Cloud.Deallocate(ctx, now.Cluster, due, s.Events.Progress)
		for _, h := range due {
			s.failures[h.VMID] = err
		}
	}
}
