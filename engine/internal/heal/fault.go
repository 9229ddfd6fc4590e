package heal

import (
	"context"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/steps"
	"azrig/steps/health"
)

// The kinds of fault that the health command puts in a host's journal. Only a check
// that measures bandwidth can find the second, or find it gone. A fault that a
// fabric's survey or a host's own watch finds has the name of that step as its kind.
const (
	hardwareFault  = "hardware"
	bandwidthFault = "bandwidth"
)

// finder says who finds a kind of fault, in a status and in Slurm's reason for a drain.
func finder(kind string) string {
	if kind == hardwareFault || kind == bandwidthFault {
		return "azrig health"
	}
	return "check " + kind
}

// faults sorts findings by the kinds of fault that were looked for.
func faults(findings []string, measured bool) map[string]string {
	hardware := slices.DeleteFunc(slices.Clone(findings), health.NeedsBandwidth)
	found := map[string]string{hardwareFault: strings.Join(hardware, ", ")}
	if measured {
		found[bandwidthFault] = strings.Join(list.Filter(findings, health.NeedsBandwidth), ", ")
	}
	return found
}

// recordFaults lets a status or a build from any workstation find the verdict on the host.
func recordFaults(ctx context.Context, site Site, h *hosts.Host, found map[string]string, events *event.Sink) {
	conn, err := site.Host(h.Name, "")
	if err == nil {
		err = steps.RecordFaults(ctx, conn, site.Cluster().Config.Cluster.Name, h.Azure().VMID, found)
	}
	if err != nil && ctx.Err() == nil {
		events.Warn("The verdict on "+h.Name+" was not recorded there, so azrig status will not show it", err.Error())
	}
}

// clearedBy lists the kinds of fault that are gone once a step has passed.
func clearedBy(step config.Step) []string {
	switch {
	case step.Kind == config.FabricCheck:
		return []string{step.Name}
	case step.Kind != config.HealthCheck:
		return nil
	case step.Bandwidth:
		return []string{step.Name + config.WatchSuffix, hardwareFault, bandwidthFault}
	}
	return []string{step.Name + config.WatchSuffix, hardwareFault}
}

// StandingFaults describes the faults that no check has looked for since, and found gone.
func StandingFaults(cfg *config.Config, faults []steps.Fault) string {
	var finders []string
	found := map[string][]string{}
	for _, fault := range faults {
		wanted := fault.Kind == hardwareFault || fault.Kind == bandwidthFault
		var cleared bool
		for _, step := range cfg.Steps {
			wanted = wanted || step.Name == fault.Kind
			cleared = cleared || slices.Contains(fault.PassedSince, step.Name) && slices.Contains(clearedBy(step), fault.Kind)
		}
		if who := finder(fault.Kind); wanted && !cleared {
			finders = append(finders, who)
			found[who] = append(found[who], fault.Text)
		}
	}
	told := list.Map(list.Distinct(finders), func(who string) string { return who + " found " + strings.Join(found[who], ", ") })
	return strings.Join(told, "; ")
}
