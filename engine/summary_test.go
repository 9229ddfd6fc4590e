package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

func TestASummaryCountsOutcomesAndPicksWhatNeedsAttention(t *testing.T) {
	lost := errors.New("no route")
	summary := summarise(steps.Report{Unreachable: map[string]error{"d": lost}, Results: []steps.Result{
		{Index: 1, Step: "one", Host: "a", Outcome: steps.Passed, Elapsed: time.Hour, Earlier: true},
		{Index: 1, Step: "one", Host: "b", Outcome: steps.Passed, Elapsed: 2 * time.Second},
		{Index: 1, Step: "one", Host: "c", Outcome: steps.Failed, Elapsed: time.Second},
		{Index: 2, Step: "two", Outcome: steps.Skipped, Reason: "no hosts"},
		{Index: 3, Step: "three", Host: "b", Outcome: steps.Pending, Err: errors.New("no such secret")},
		{Index: 3, Step: "three", Host: "c", Outcome: steps.Pending},
		{Index: 3, Step: "three", Host: "d", Outcome: steps.Pending, Err: lost},
	}})
	enginetest.Expect(t, summary.Steps, "[{1 one 3 map[failed:1 passed:2] 1 2 b } {2 two 0 map[] 0 0  no hosts} {3 three 3 map[pending:3] 0 0  }]")
	enginetest.Expect(t, list.Map(summary.Attention, func(e StepEvent) string { return e.Step + ":" + e.Host }), "[one:c three:b]")
	enginetest.Expect(t, summary.Unreachable, "[{d unreachable no route}]")
}

func TestEachStepThatWasJumpedOverIsNamedOnce(t *testing.T) {
	var log trace.Log
	warnOfJumps(log.Sink(), []steps.Result{{Step: "two", Host: "a"}, {Step: "one", Host: "a"}, {Step: "two", Host: "b"}})
	log.Expect(t, "warning: Jumped over step two | It has not passed on a, b.", "warning: Jumped over step one | It has not passed on a.")
}

func TestTheBillHasWhatIsAllocatedBySizeAndPrice(t *testing.T) {
	var existing hosts.Snapshot
	existing.Hosts = []azure.Host{
		{Machine: "gpu", Size: "big"}, {Machine: "gpu", Size: "big", State: azure.Stopped}, {Machine: "gpu", Size: "big", Deallocated: true},
		{Machine: "spot", Size: "big"}, {Machine: "unpriced", Size: "big"},
	}
	existing.OnDemand = []azure.Host{{Machine: "burst-0001", Size: "big"}}
	lines := list.Map(billed(existing, map[string]azure.Price{"gpu": {PerHour: 9}, "burst-0001": {PerHour: 9}, "spot": {PerHour: 2}}), func(b Billed) string {
		if b.PricePerHour == nil {
			return fmt.Sprint(b.Count, " unknown")
		}
		return fmt.Sprint(b.Count, " at ", *b.PricePerHour)
	})
	enginetest.Expect(t, lines, "[3 at 9 1 at 2 1 unknown]")
}
