package inspect

import (
	"context"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/internal/list"
	"azrig/steps"
)

// History is the latest attempt of each step on each host.
type History struct {
	Steps []StepHistory
	Edges []steps.Edge
}

// StepHistory is one step of a [History].
type StepHistory struct {
	Index int
	Name  string
	// Check is set for a health check, whose logs are its reports.
	Check   bool
	Results []event.StepEvent
}

// History asks the hosts that exist. Where there are none, or the operator has no
// way to them, it has what this workstation saw last.
func (in *Inspector) History(ctx context.Context) (history History, err error) {
	var seen view
	if in.Operator.Dial != nil {
		seen, err = in.look(ctx)
		if err != nil {
			return history, err
		}
	}
	results := seen.byStep
	if len(seen.Hosts) == 0 {
		results = map[string][]steps.Result{}
		for _, result := range in.State.Results() {
			results[result.Step] = append(results[result.Step], result)
		}
	}
	graph, err := steps.NewGraph(declared.Steps(in.Config, declared.Tags(in.Config)))
	if err != nil {
		return history, err
	}
	history.Edges = graph.Edges()
	for i, step := range in.Config.Steps {
		told := StepHistory{Index: i + 1, Name: step.Name, Check: declared.IsCheck(step), Results: list.Map(results[step.Name], event.NewStep)}
		failures := len(list.Filter(results[step.Name], event.WentWrong))
		for j := range told.Results {
			told.Results[j].Tolerated = failures > 0 && (step.WarnOnly || step.Mend == "" && failures <= step.Tolerate.Of(len(told.Results)))
		}
		history.Steps = append(history.Steps, told)
	}
	return history, nil
}
