package heal

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/slurm"
	"azrig/internal/list"
	"azrig/steps"
	"azrig/steps/health"
)

//go:embed slurm.sh
var slurmScript string

// tellSlurm calls a function of slurm.sh on a host.
func tellSlurm(ctx context.Context, site Site, h *hosts.Host, events *event.Sink, words ...string) {
	_, err := site.Ask(ctx, h, login.AskTimeout, slurmScript+`"$@"`, words...)
	if err != nil && ctx.Err() == nil {
		events.Warn("Could not "+words[0]+" "+words[1]+" in Slurm", err.Error())
	}
}

// MarkInSlurm drains the hosts that have failed a check in a pass over the steps,
// with the reason. It resumes those that a check has found well again.
func MarkInSlurm(ctx context.Context, site Site, report steps.Report, events *event.Sink) {
	c := site.Cluster()
	if !slurm.InUse(c.Config) {
		return
	}
	judged := map[*hosts.Host][]steps.Result{}
	for _, result := range report.Results {
		if h := c.Find(result.Host); h != nil && declared.IsCheck(declared.StepAt(c.Config, result.Index)) && !result.Earlier {
			judged[h] = append(judged[h], result)
		}
	}
	list.EachAtOnce(c.Hosts, func(h *hosts.Host) {
		if words := markOf(c.Config, judged[h]); words != nil {
			tellSlurm(ctx, site, h, events, words...)
		}
	})
}

// markOf returns the call that one host's results ask for, if any.
func markOf(cfg *config.Config, results []steps.Result) []string {
	var cleared []string
	for _, result := range results {
		step := declared.StepAt(cfg, result.Index)
		switch findings := findingsIn(result.Reason); {
		case findings != "" && !step.WarnOnly:
			return []string{"drain", result.Host, drainer(step.Name), findings, "over"}
		case result.Outcome.Done():
			cleared = append(append(cleared, step.Name), clearedBy(step)...)
		}
	}
	if cleared == nil {
		return nil
	}
	return append([]string{"resume", results[0].Host}, list.Map(cleared, drainer)...)
}

// drainer names, in Slurm's reason, the step or command that finds a kind of fault.
func drainer(kind string) string {
	switch kind {
	case hardwareFault:
		return "health"
	case bandwidthFault:
		return "health --bandwidth"
	}
	return finder(kind)
}

// markSurveyed does for the health command what [MarkInSlurm] does for a build.
func markSurveyed(ctx context.Context, site Site, h *hosts.Host, report health.Report, measured bool, events *event.Sink) {
	c := site.Cluster()
	spared := slices.ContainsFunc(c.Config.Steps, func(step config.Step) bool { return step.WarnOnly && c.Runs(h.Name, step) })
	if spared || !slurm.InUse(c.Config) {
		return
	}
	found := faults(report.Objections(false), measured)
	// Resuming comes first, since one drain does not take the place of another.
	for _, kind := range slices.SortedFunc(maps.Keys(found), func(a, b string) int { return cmp.Compare(found[a], found[b]) }) {
		if found[kind] != "" {
			tellSlurm(ctx, site, h, events, "drain", h.Name, drainer(kind), found[kind])
		} else if !report.Partial() {
			tellSlurm(ctx, site, h, events, "resume", h.Name, drainer(kind))
		}
	}
}

// ForgetInSlurm tells the controller that nodes of its partitions have been deleted.
func ForgetInSlurm(ctx context.Context, site Site, nodes []*hosts.Host, events *event.Sink) {
	c := site.Cluster()
	controller := c.Jump
	if step, ok := slurm.ControllerStep(c.Config); ok {
		controller = c.Find(strings.Join(c.Tags[step.Tag], ""))
	}
	if controller != nil {
		tellSlurm(ctx, site, controller, events, append([]string{"forget"}, hosts.Names(nodes)...)...)
	}
}
