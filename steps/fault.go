package steps

import (
	"context"
	"maps"
	"slices"

	"azrig/steps/internal/journal"
	"azrig/steps/internal/runner"
	"azrig/steps/remote"
)

// Fault is what a health check outside any step found wrong with a host.
type Fault struct {
	Kind, Text string
	// PassedSince names the checks that have passed on the host since.
	PassedSince []string
}

// RecordFaults writes to a host's journal what was found, by kind. An empty text
// ends a fault. The host's checks are then due again, and [Survey] reports the fault.
func RecordFaults(ctx context.Context, conn *remote.Host, cluster, machine string, found map[string]string) error {
	node, err := runner.Open(ctx, conn, runner.Scope{Cluster: cluster, Machine: machine})
	if err != nil {
		return err
	}
	defer node.Close()
	var lines []journal.Amendment
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		if found[kind] != "" || node.Journal.Fault(kind).Text != "" {
			lines = append(lines, journal.FaultRecord(kind, found[kind]))
		}
	}
	return node.Amend(ctx, lines...)
}

func (h *history) faults() []Fault {
	if !h.seen() {
		return nil
	}
	var faults []Fault
	for _, recorded := range h.node.Journal.Faults {
		fault := Fault{Kind: recorded.Kind, Text: recorded.Text}
		for _, s := range h.stages {
			if last := h.last(s); last != nil && last.Check && outcomeOf(last).Done() && h.node.Journal.Follows(last, recorded) {
				fault.PassedSince = append(fault.PassedSince, s.Name)
			}
		}
		faults = append(faults, fault)
	}
	return faults
}
