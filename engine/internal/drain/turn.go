package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/poll"
	"azrig/steps"
)

// AroundTurns has each host drained for its turn at a step with max_parallel, and resumed after it.
func (d *Drainer) AroundTurns(site Site, targets []steps.Host) {
	c := d.clusterOf(site)
	held := &heldNodes{cluster: c}
	for i, target := range targets {
		h := c.Find(target.Endpoint.Name)
		if h == nil || target.New || d.Timeout == 0 || !mayHaveJobs(h) || c.onlyControls(h) {
			continue
		}
		held.among = append(held.among, h)
		targets[i].Drain = func(ctx context.Context) error {
			defer held.forget()
			return d.Drain(ctx, site, []*hosts.Host{h})
		}
		targets[i].Resume = func(ctx context.Context) error {
			if err := held.resume(ctx, h); err != nil {
				return fmt.Errorf("%s could not be resumed in %s: %w", h.Name, c.Name, err)
			}
			return nil
		}
	}
}

// heldNodes knows which nodes azrig has drained. All the hosts that an earlier
// build has rolled ask at once, so they share one answer.
type heldNodes struct {
	cluster
	among []*hosts.Host

	mu    sync.Mutex // guards names, which is nil until the scheduler has been asked
	names []string
}

func (n *heldNodes) has(ctx context.Context, h *hosts.Host) (bool, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.names == nil {
		answer, err := n.askPatiently(ctx, n.among, "held", hosts.Names(n.among))
		if err != nil {
			return false, err
		}
		n.names = strings.Split(strings.ToLower(answer), ",")
	}
	return slices.Contains(n.names, strings.ToLower(h.Name)), nil
}

func (n *heldNodes) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names = nil
}

// resume gives a node back, if azrig has drained it, once its daemon answers.
// Slurm would take minutes to miss a slurmd, and by then more nodes would have lost theirs.
func (n *heldNodes) resume(ctx context.Context, h *hosts.Host) error {
	drained, err := n.has(ctx, h)
	if err != nil || !drained {
		return err
	}
	if err := n.awaitDaemon(ctx, h); err != nil {
		return err
	}
	_, err = n.askPatiently(ctx, []*hosts.Host{h}, "release", []string{h.Name})
	return err
}

func (c cluster) awaitDaemon(ctx context.Context, h *hosts.Host) error {
	d := c.drainer
	var silence error
	err := poll.Until(ctx, schedule(d.RebootTimeout), func(try *poll.Try) (bool, error) {
		_, silence = c.site.Ask(ctx, h, login.AskTimeout, c.script, "alive")
		if silence != nil && try.First {
			d.Events.Waiting(h.Name, fmt.Sprintf("%s, for up to %s", c.daemon, d.RebootTimeout))
		}
		return silence == nil, nil
	})
	if errors.Is(err, poll.ErrDeadline) {
		return fmt.Errorf("its %s has not answered in %s: %w", c.daemon, d.RebootTimeout, silence)
	}
	return err
}
