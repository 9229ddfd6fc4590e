package heal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"azrig/engine/config"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/steps"
	"azrig/steps/health/fabric"
)

// A fabric is measured once, when the first host is about to take its step. The
// survey becomes that step's arguments, and the script only prints them. So each
// host keeps the evidence, and any workstation can judge it again.

const (
	surveyMark = "@@azrig fabric 1\n"
	// argumentRunes keeps an argument within what Linux takes.
	argumentRunes = 30_000
)

func surveyScript() *steps.Script {
	text := "#!/bin/bash\nprintf '%s' '" + surveyMark + "' \"$@\"\n"
	return &steps.Script{Sudo: true, Files: []steps.File{{Name: "azrig-fabric.sh", Content: []byte(text), Revision: "1"}}}
}

func judgeFabric(step config.Step, c *hosts.Cluster, events *event.Sink) func(string, io.Reader) (steps.Judgement, error) {
	return func(name string, output io.Reader) (steps.Judgement, error) {
		text, err := io.ReadAll(output)
		if err != nil {
			return steps.Judgement{}, err
		}
		_, saved, _ := strings.Cut(string(text), surveyMark)
		var survey fabric.Survey
		if err := json.NewDecoder(strings.NewReader(saved)).Decode(&survey); err != nil {
			return steps.Judgement{}, fmt.Errorf("reading the measurements: %w", err)
		}
		verdict := survey.Judge(name)
		h := c.Find(name)
		h.RebootMayCure = verdict.RebootMayCure()
		h.Blameless = !verdict.Passes(false) && !verdict.Blamed
		events.Emit(event.CheckEvent{Step: step.Name, Host: name, Report: verdict.Report, Links: verdict.Links})
		return judgement(verdict.Report, events.Strict), nil
	}
}

// Ledger knows how steps have gone.
type Ledger interface {
	Last(step, host string) (steps.Result, bool)
}

// Meter measures the fabrics of one command.
type Meter struct {
	Reach  func(*hosts.Cluster) (Site, error)
	Ledger Ledger
	Events *event.Sink

	mu sync.Mutex // guards blamed
	// blamed has the hosts that each step's latest survey has blamed.
	blamed map[string][]string
}

// Attach has a step that checks a fabric measure it among its hosts.
func (m *Meter) Attach(shape *steps.Step, step config.Step, c *hosts.Cluster) {
	members := list.Filter(list.Map(shape.Hosts, c.Find), func(h *hosts.Host) bool { return h != nil && h.OnDemand == c.Resuming })
	shape.Script.Resolve = func(ctx context.Context) ([]steps.Value, map[string]steps.Value, error) {
		site, err := m.Reach(c)
		if err != nil {
			return nil, nil, err
		}
		text, err := json.Marshal(surveyor{m, site, step}.survey(ctx, members))
		var args []steps.Value
		for part := range slices.Chunk([]rune(string(text)), argumentRunes) {
			args = append(args, steps.Value{Text: string(part)})
		}
		return args, nil, cmp.Or(ctx.Err(), err)
	}
}

// Overlooked reports, once, whether a host was blamed as another's partner while its
// own step was not due. Its fault has another pass repeat its checks.
func (m *Meter) Overlooked(report steps.Report) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer clear(m.blamed)
	return slices.ContainsFunc(report.Results, func(r steps.Result) bool { return r.Earlier && slices.Contains(m.blamed[r.Step], r.Host) })
}

func (m *Meter) noteBlamed(step string, names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.blamed == nil {
		m.blamed = map[string][]string{}
	}
	m.blamed[step] = names
}
