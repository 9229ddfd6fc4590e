package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// conclude emits the last event, and returns the error that sets the exit code.
func (b *build) conclude(ctx context.Context, err error, clock *clock, prices func() map[string]azure.Price) error {
	err = b.verdict(ctx, err)
	// What must be deleted, and what is billed, matter even after an interruption.
	lasting := context.WithoutCancel(ctx)
	if err != nil && b.DestroyOnFailure && b.deploys() && (ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrTerminated)) {
		limited, cancel := context.WithTimeout(lasting, max(b.CloudTimeout, DefaultCloudTimeout))
		defer cancel()
		b.deployment.Undo(limited)
	}
	brief, cancel := context.WithTimeout(lasting, 10*time.Second)
	defer cancel()
	if err := b.existing.Update(brief); err != nil {
		b.events.Warn("Could not list what exists now", "Machines may be running and billed: "+err.Error())
	}
	summary := summarise(b.report)
	summary.Removed = list.OrEmpty(b.mender.Removed)
	summary.Resources = list.Filter(event.NewResources(b.existing.Resources), func(r Resource) bool { return r.Owned })
	mentionBastion(b.events, b.existing.Snapshot, prices())
	summary.Billed = billed(b.existing.Snapshot, b.search.Prices(prices()))
	summary.Connect = b.wayIn()
	switch {
	case ctx.Err() != nil:
		summary.Result = "interrupted"
	case err != nil:
		summary.Result = "failed"
	default:
		summary.Result = "succeeded"
		outputs, unknown := b.engine.outputs(ctx, b.site.Cluster())
		if unknown != nil {
			b.events.Warn("Could not evaluate the outputs", unknown.Error())
		}
		summary.Outputs = list.OrEmpty(outputs)
	}
	summary.Phases = event.Phases{Preflight: event.Seconds(clock.preflight), Deploy: event.Seconds(clock.deploy), Steps: event.Seconds(clock.steps)}
	summary.Seconds = event.Seconds(time.Since(clock.began))
	b.events.Emit(summary)
	return err
}

func (b *build) verdict(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		b.events.FailIn(b.config, err)
		return fmt.Errorf("%w: %w", ErrFaulted, err)
	case b.report.StepFailed:
		return ErrStepFailed
	case b.report.Faulted:
		return ErrFaulted
	}
	return nil
}

// summarise counts what became of each step.
func summarise(report steps.Report) SummaryEvent {
	summary := SummaryEvent{Steps: []StepCount{}, Attention: []StepEvent{}, Unreachable: []HostEvent{}, Outputs: []event.Output{}}
	for _, result := range report.Results {
		if n := len(summary.Steps); n == 0 || summary.Steps[n-1].Step != result.Step {
			summary.Steps = append(summary.Steps, StepCount{Index: result.Index, Step: result.Step, Outcomes: map[steps.Outcome]int{}})
		}
		count := &summary.Steps[len(summary.Steps)-1]
		if result.Host == "" {
			count.Reason = result.Reason
			continue
		}
		count.Hosts++
		count.Outcomes[result.Outcome]++
		if result.Earlier {
			count.Earlier++
		} else if took := event.Seconds(result.Elapsed); took > count.Seconds {
			count.Seconds = took
			count.Slowest = result.Host
		}
		if needsAttention(result, report) {
			summary.Attention = append(summary.Attention, event.NewStep(result))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(report.Unreachable)) {
		summary.Unreachable = append(summary.Unreachable, HostEvent{Host: name, State: "unreachable", Message: report.Unreachable[name].Error()})
	}
	return summary
}

func needsAttention(result steps.Result, report steps.Report) bool {
	if result.Outcome == steps.Pending {
		return result.Err != nil && report.Unreachable[result.Host] == nil
	}
	return result.Outcome != steps.Passed && result.Outcome != steps.Skipped
}

// wayIn returns the leading host, if it is there to be logged in to.
func (b *build) wayIn() string {
	if !b.located {
		return ""
	}
	return b.present().Leader(func(h *hosts.Host) bool { return h.TakesKey && h.Down() == nil && b.report.Unreachable[h.Name] == nil })
}
