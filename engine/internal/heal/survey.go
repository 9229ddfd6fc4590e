package heal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/steps/health"
	"azrig/steps/remote"
)

// Site is where hosts are checked.
type Site interface {
	Cluster() *hosts.Cluster
	Host(name, user string) (*remote.Host, error)
	Ask(ctx context.Context, h *hosts.Host, timeout time.Duration, script string, args ...string) (string, error)
}

// HostHealth is the judgement of one host.
type HostHealth struct {
	Host string `json:"host"`
	// Size is empty for a machine that has none.
	Size string `json:"size"`
	health.Report
	// Error says why no evidence could be had. The verdict is then unchecked.
	Error string `json:"error,omitempty"`

	evidence health.Evidence
	drivers  health.Drivers
}

// Survey checks the named blocks, hosts and tags, or else every host, all at
// once, and records on each what it found.
func Survey(ctx context.Context, site Site, names []string, options Options, events *event.Sink) ([]HostHealth, error) {
	chosen, err := site.Cluster().Resolve(names)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		chosen = site.Cluster().Linux()
	}
	results := list.MapAtOnce(chosen, func(name string) HostHealth { return checkHost(ctx, site, name, options, events) })
	return results, ctx.Err()
}

func checkHost(ctx context.Context, site Site, name string, options Options, events *event.Sink) HostHealth {
	c := site.Cluster()
	options.drivers = wantedDrivers(c.Config.Steps, c, name)
	result := HostHealth{Host: name, drivers: options.drivers}
	h := c.Find(name)
	if h != nil {
		result.Size = h.Azure().Size
	}
	// The host's checks in the config say which warnings are expected on it.
	for _, step := range c.Config.Steps {
		if c.Runs(name, step) {
			options.Tolerate = slices.Concat(options.Tolerate, step.ToleratedWarnings)
		}
	}
	_, err := site.Host(name, "")
	if err == nil {
		result.evidence, err = collect(ctx, site, h, options)
	}
	if err != nil {
		result.Error = err.Error()
		result.Report = notJudged("no evidence")
		return result
	}
	result.Report = options.Judge(result.evidence, result.Size)
	recordFaults(ctx, site, h, faults(result.Objections(events.Strict), options.Bandwidth), events)
	markSurveyed(ctx, site, h, result.Report, options.Bandwidth, events)
	return result
}

func collect(ctx context.Context, site Site, h *hosts.Host, options Options) (health.Evidence, error) {
	output, err := site.Ask(ctx, h, CheckTimeout, string(health.Collector()), options.collectorArgs()...)
	if err != nil {
		return nil, fmt.Errorf("collecting evidence as root: %w", err)
	}
	return health.Parse(strings.NewReader(output))
}
