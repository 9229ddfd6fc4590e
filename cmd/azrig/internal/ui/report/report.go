// Package report writes the history of a cluster's steps as one HTML page, or as
// JUnit XML.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
	"time"

	"azrig/engine"
	"azrig/internal/list"
	"azrig/internal/plain"
	"azrig/internal/tail"
	"azrig/steps"
)

//go:embed report.html
var pageSource string

const (
	logLines = 100
	// mostLogs bounds the size of a report on many hosts that fail differently.
	mostLogs = 50
)

type page struct {
	Cluster, Written string
	Hosts            int
	Counts           []outcomeCount
	Timeline         timeline
	Path             []*bar
	Diagram          diagram
	Health, Failures []*finding
}

type outcomeCount struct {
	Outcome steps.Outcome
	Count   int
}

// finding is what a step came to on the hosts where it came to the same.
type finding struct {
	Step, Reason, Log, File string
	Outcome                 steps.Outcome
	Hosts                   []string
}

// HTML writes a page that needs no other file and runs no script.
func HTML(out io.Writer, cluster string, history engine.History, now time.Time) error {
	layout, err := template.New("report").Funcs(template.FuncMap{"text": plain.Text, "join": strings.Join, "words": words}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Cluster: cluster, Written: now.UTC().Format("2006-01-02 15:04 UTC"), Timeline: newTimeline(history)}
	p.Path = p.Timeline.criticalPath(history.Edges)
	p.Diagram = newDiagram(history, p.Path)
	counts := map[steps.Outcome]int{}
	hosts := map[string]bool{}
	for _, step := range history.Steps {
		for _, result := range step.Results {
			counts[result.Outcome]++
			hosts[result.Host] = true
		}
		if step.Check {
			p.Health = append(p.Health, fold(step.Name, step.Results)...)
		} else {
			p.Failures = append(p.Failures, fold(step.Name, list.Filter(step.Results, failed))...)
		}
	}
	for _, outcome := range byGravity() {
		if counts[outcome] > 0 {
			p.Counts = append(p.Counts, outcomeCount{outcome, counts[outcome]})
		}
	}
	delete(hosts, steps.Workstation)
	p.Hosts = len(hosts)
	return layout.Execute(out, p)
}

func byGravity() []steps.Outcome {
	return []steps.Outcome{steps.Failed, steps.Lost, steps.Running, steps.Pending, steps.Skipped, steps.Unchecked, steps.NotRehearsed, steps.Passed}
}

func words(outcome steps.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }

func failed(result engine.StepEvent) bool {
	return result.Outcome == steps.Failed || result.Outcome == steps.Lost
}

// fold gathers results that differ only in the host's name.
func fold(step string, results []engine.StepEvent) (all []*finding) {
	known := map[string]*finding{}
	for _, result := range results {
		log := endOfLog(result)
		key := string(result.Outcome) + ending(result) + strings.ReplaceAll(log, result.Host, "")
		if known[key] == nil {
			if len(all) >= mostLogs {
				log = ""
			}
			known[key] = &finding{Step: step, Outcome: result.Outcome, Reason: ending(result), Log: log, File: result.Log}
			all = append(all, known[key])
		}
		known[key].Hosts = append(known[key].Hosts, result.Host)
	}
	return all
}

func endOfLog(result engine.StepEvent) string {
	if result.Log == "" {
		return ""
	}
	return plain.Text(strings.Join(tail.File(result.Log, logLines), "\n"))
}
