package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"azrig/engine/internal/drain"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/power"
	"azrig/engine/internal/target"
	"azrig/resources/azure"
)

// StopOptions controls [Engine.Stop].
type StopOptions struct {
	// Names are resources, hosts or tags. None stands for all the machines.
	Names   []string
	Timeout time.Duration
	// DrainTimeout bounds the wait for jobs. With 0, the scheduler is not asked.
	DrainTimeout time.Duration
	// Confirm may refuse with an error. It is not called if nothing is running.
	Confirm func([]Erasure) error
}

// Stop deallocates machines, and returns what that erased.
func (e *Engine) Stop(ctx context.Context, options StopOptions) (erasures []Erasure, err error) {
	if err := e.folder.Check(ctx, target.Stop); err != nil {
		return nil, err
	}
	if err := e.lockIfAble("stop"); err != nil {
		return nil, err
	}
	err = e.alone(ctx, endsCharges, func(ctx context.Context) error {
		erasures, err = e.stop(ctx, options)
		return err
	})
	return erasures, err
}

func (e *Engine) stop(ctx context.Context, options StopOptions) ([]Erasure, error) {
	existing, err := e.list(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.checkNamesake(ctx, existing.Inventory); err != nil {
		return nil, err
	}
	if name := existing.OwnBastion(); name != "" {
		e.events.Inform("Bastion "+name+" cannot be stopped, and is still billed by the hour", "azrig destroy deletes it.")
	}
	machines := power.Switch{Cluster: hosts.New(e.config, existing), Events: e.events, Cloud: e.cloud, Timeout: options.Timeout}
	stopping, err := machines.Stoppable(options.Names)
	if err != nil || len(stopping) == 0 {
		return []Erasure{}, err
	}
	// Machines that cannot be asked are stopped all the same.
	var site interface {
		image.Site
		drain.Site
	}
	entered, unasked := e.operator.Enter(machines.Cluster, existing)
	if unasked == nil {
		site = entered
	}
	builders := e.images(nil, options.Timeout).BeginStop(ctx, site, stopping)
	prices := func() map[string]azure.Price { return e.askPrices(ctx)() }
	stopping = slices.DeleteFunc(stopping, builders.Busy)
	if len(stopping) == 0 {
		return []Erasure{}, builders.Finish(ctx, prices)
	}
	erasures := power.Erasures(ctx, site, stopping)
	if err := options.Confirm(erasures); err != nil {
		return nil, err
	}
	if unasked == nil {
		unasked = (&drain.Drainer{Events: e.events, Timeout: options.DrainTimeout}).Drain(ctx, site, stopping)
	}
	if err := e.judgeDrain(ctx, unasked); err != nil {
		return nil, err
	}
	if err := machines.Stop(ctx, stopping); err != nil {
		return erasures, err
	}
	return erasures, builders.Finish(ctx, prices)
}

// judgeDrain lets only the jobs that the scheduler names hold up a stop. One that
// cannot be asked does not keep the machines billed.
func (e *Engine) judgeDrain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, drain.ErrJobsRemain) || ctx.Err() != nil {
		return err
	}
	if scheduler := drain.SchedulerOf(e.config); scheduler.InUse {
		e.events.Warn(scheduler.Name+" could not be asked, so any jobs on these hosts end now", cmp.Or(errors.Unwrap(err), err).Error())
	}
	return nil
}
