package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"azrig/engine/config"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/slurm"
	"azrig/engine/internal/state"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// cleanUpTimeout bounds the deleting of what a resume failed to make ready.
const cleanUpTimeout = 15 * time.Minute

// ResumeOptions controls [Scaler.Resume].
type ResumeOptions struct {
	// Timeout bounds all but the deleting of nodes that failed.
	Timeout time.Duration
	// On is the host name of this machine. If it is one of the cluster's, the
	// others are reached at their private addresses.
	On string
}

// Cloud makes and deletes the nodes of partitions.
type Cloud interface {
	DeployNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, publicKey string, report func(azure.Progress)) error
	DeleteNodes(ctx context.Context, cluster resources.Cluster, nodes []resources.Machine, report func(azure.Progress)) error
	NodeAccess(ctx context.Context, cluster resources.Cluster, node resources.Machine, lookups []resources.Lookup) error
}

// Scaler works on the nodes of one config's partitions.
type Scaler struct {
	Config   *config.Config
	State    *state.State
	Events   *event.Sink
	Cloud    Cloud
	Operator *login.Operator
	Work     *work.Source
	List     func(context.Context) (hosts.Snapshot, error)
}

// Suspend deletes the nodes of a Slurm host list, and all that belongs to them.
func (s *Scaler) Suspend(ctx context.Context, hostList string, timeout time.Duration) error {
	nodes, unknown := listedNodes(s.Config, hostList)
	if len(nodes) == 0 {
		return unknown
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	unlock, err := s.lock(ctx, nodes)
	defer unlock()
	if err == nil {
		err = s.delete(ctx, nodes)
	}
	if unknown != nil { // no longer an error of usage, which says that nothing was changed
		err = errors.Join(err, errors.New(unknown.Error()))
	}
	return err
}

func (s *Scaler) delete(ctx context.Context, nodes []resources.Machine) error {
	return s.Cloud.DeleteNodes(ctx, s.Config.Cluster, nodes, s.Events.Progress)
}

// Resume makes the nodes of a Slurm host list, and runs their steps. It returns
// those that are ready, and deletes the others.
func (s *Scaler) Resume(ctx context.Context, hostList string, options ResumeOptions) (ready []string, err error) {
	nodes, err := listedNodes(s.Config, hostList)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	unlock, err := s.lock(limited, nodes)
	defer unlock()
	if err != nil {
		return nil, err
	}
	r := &run{Scaler: s, existing: &hosts.Latest{List: s.List}, nodes: nodes, on: options.On}
	if err := r.makeWay(limited); err != nil {
		r.remember(nil, err, false)
		return nil, err
	}
	// The head node's copy of the config may still have a key that a build is revoking.
	cluster := s.Config.Cluster
	cluster.AdminKeys = list.Filter(cluster.AdminKeys, s.Operator.Team(r.existing.Snapshot).Admitted)
	undeployed := s.Cloud.DeployNodes(limited, cluster, r.nodes, s.Operator.PublicKey(r.existing.Snapshot), s.Events.Progress)
	ready, err = r.prepareNew(limited)
	cause := cmp.Or(undeployed, err, failure.ErrFaulted)
	r.remember(ready, cause, !hadNoneToGive(undeployed))
	failed := list.Filter(nodes, func(m resources.Machine) bool { return !slices.Contains(ready, m.Name) })
	if len(failed) == 0 {
		return ready, nil
	}
	s.Events.Warn(fmt.Sprintf("Deleting the nodes that are not ready: %d of %d", len(failed), len(nodes)), "The logs of their steps stay in "+s.State.Dir)
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer stop()
	return ready, errors.Join(cause, s.delete(ctx, failed))
}

// listedNodes returns the nodes of a Slurm host list, and an error for any
// names that are no partition's.
func listedNodes(cfg *config.Config, hostList string) (nodes []resources.Machine, err error) {
	names, err := slurm.ExpandHostList(hostList)
	for _, m := range cfg.Cluster.OnDemand {
		if i := slices.Index(names, m.Name); i >= 0 {
			nodes = append(nodes, m)
			names = slices.Delete(names, i, i+1)
		}
	}
	if len(names) > 0 {
		var known []string
		for _, p := range cfg.Partitions {
			known = append(known, fmt.Sprintf("%s-[0001-%04d]", p.Name, p.Count))
		}
		err = failure.Usagef("%s is no node of a slurm_partition; the config has: %s", names[0], cmp.Or(strings.Join(known, ", "), "none"))
	}
	return nodes, err
}

// lock waits for other calls that work on these nodes. All take them in
// the config's order, so that none waits for one that waits for it.
func (s *Scaler) lock(ctx context.Context, nodes []resources.Machine) (unlock func(), err error) {
	dir := filepath.Join(s.sharedFolder(), "locks")
	var locks []*flock.Flock
	unlock = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unlock, err
	}
	for _, m := range nodes {
		lock := flock.New(filepath.Join(dir, m.Name))
		locks = append(locks, lock)
		locked, _ := lock.TryLock() // waiting for it gives the error again
		if locked {
			continue
		}
		s.Events.Inform("Waiting for another call that works on "+m.Name, "")
		if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
			return unlock, fmt.Errorf("waiting for another call that works on %s: %w", m.Name, err)
		}
	}
	return unlock, nil
}
