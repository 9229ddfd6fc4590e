package engine

import (
	"context"
	"sync"
	"time"

	"azrig/engine/internal/event"
	"azrig/resources"
	"azrig/resources/azure/sdk"
	"azrig/steps"
)

// urgency says what a command does if Azure will not keep its lock.
type urgency bool

const (
	canWait     urgency = false
	endsCharges urgency = true
)

func newLock(cloud *sdk.Client, cluster resources.Cluster, options Options, events *event.Sink, goesOn urgency) *sdk.Lock {
	lock := cloud.Clusters().Lock(cluster, sdk.Holder{Operator: options.Operator, Command: options.Command, Since: time.Now()})
	lock.Waiting = func(holder sdk.Holder) {
		events.Inform(holder.String()+" has the lock of cluster "+cluster.Name, "Waiting to see whether that command is still running.")
	}
	if goesOn {
		lock.Unlocked = func(err error) { events.Warn("Going on without the lock of cluster "+cluster.Name, err.Error()) }
	}
	return lock
}

// alone does work that may change the cluster, unless somebody else is at that. The
// lock is taken for its first write to Azure or, in a team, for its first step.
func (e *Engine) alone(ctx context.Context, goesOn urgency, work func(context.Context) error) error {
	if e.world.Cloud == nil {
		return work(ctx)
	}
	lock := newLock(e.cloud, e.config.Cluster, e.options, e.events, goesOn)
	return lock.During(ctx, func(ctx context.Context) error {
		if len(e.config.Cluster.AdminKeys) == 0 || goesOn == endsCharges {
			return work(ctx)
		}
		take := sync.OnceValue(func() error { return lock.Take(ctx) })
		receive := e.events.Receive
		defer func() { e.events.Receive = receive }()
		e.events.Receive = func(news Event) {
			if step, ok := news.(StepEvent); ok && step.Outcome == steps.Running {
				_ = take() // losing it ends the context, and steps need no Azure
			}
			if receive != nil {
				receive(news)
			}
		}
		return work(ctx)
	})
}
