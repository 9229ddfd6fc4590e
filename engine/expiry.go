package engine

import (
	"context"
	"time"

	"azrig/engine/internal/deadline"
)

// lifetime is the part of a build that records when the cluster expires.
type lifetime struct{ *build }

// renews is false for a command that does not count, such as heal, with which cron would keep a cluster alive.
func (l lifetime) renews() bool { return l.deploys() || l.Start && l.engine.world.Cloud != nil }

// renew counts the cluster's life from now, or ends it if the config sets none.
func (l lifetime) renew(ctx context.Context) error {
	if !l.renews() || !l.existing.GroupExists { // a new group is made with its tag
		return nil
	}
	var at time.Time
	if life := l.config.Cluster.Lifetime; life > 0 {
		at = time.Now().Add(life)
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	err := l.engine.cloud.Clusters().SetExpiry(ctx, l.config.Cluster, l.existing.Expires, at)
	if err == nil {
		l.existing.Expires = at
	}
	return err
}

// announce counts it again from the end of a build, and says so.
func (l lifetime) announce(ctx context.Context) error {
	if l.config.Cluster.Lifetime == 0 || !l.renews() {
		return nil
	}
	if err := l.existing.Update(ctx); err != nil || !l.existing.GroupExists {
		return err
	}
	if err := l.renew(ctx); err != nil {
		return err
	}
	l.events.Inform("The cluster expires at "+l.existing.Expires.UTC().Format("2006-01-02 15:04 UTC"), "")
	return nil
}
