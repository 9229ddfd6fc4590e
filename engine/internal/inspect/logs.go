package inspect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/internal/poll"
	"azrig/steps"
)

// LogQuery selects logs. Its zero value selects all.
type LogQuery struct {
	// Step is a name or a number.
	Step   string
	Hosts  []string
	Failed bool
}

func (q LogQuery) matches(r steps.Result) bool {
	onHost := len(q.Hosts) == 0 || slices.ContainsFunc(q.Hosts, func(h string) bool { return strings.EqualFold(h, r.Host) })
	return r.Log != "" && onHost && (q.Step == "" || q.Step == r.Step) &&
		(!q.Failed || event.WentWrong(r))
}

// Logs returns the latest attempt of each selected step on each host, as this
// workstation has it. It works after the machines are gone.
func (in *Inspector) Logs(query LogQuery) ([]event.StepEvent, error) {
	results := in.State.Results()
	// A step that has left the config can still be asked for by name.
	if !slices.ContainsFunc(results, func(r steps.Result) bool { return r.Step == query.Step }) {
		var err error
		query.Step, err = declared.StepName(in.Config, query.Step)
		if err != nil {
			return nil, err
		}
	}
	return list.Map(list.Filter(results, query.matches), event.NewStep), nil
}

// ExpandHosts replaces the names of blocks and tags with their hosts: those
// that exist or, if none does, those that a build makes. Other names stay, since
// a host that has gone may have logs, and are also returned as unknown.
func (in *Inspector) ExpandHosts(ctx context.Context, names []string) (expanded, unknown []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	existing, err := in.List(ctx)
	if err != nil {
		return names, names, err
	}
	present := hosts.New(in.Config, existing)
	future := hosts.Declared(in.Config, nil)
	for _, name := range names {
		found, missing := present.Resolve([]string{name})
		if missing != nil {
			found, missing = future.Resolve([]string{name})
		}
		if missing != nil {
			found = []string{name}
			unknown = append(unknown, name)
		}
		expanded = append(expanded, found...)
	}
	return expanded, unknown, nil
}

// LogsIncomplete reports whether the hosts may have output that [Inspector.Logs] lacks.
// A failure counts, since another workstation may have mended it.
func (in *Inspector) LogsIncomplete() bool {
	results := in.State.Results()
	return !in.State.Busy() && (len(results) == 0 || len(declared.StartTaskPools(in.Config)) > 0 || slices.ContainsFunc(results, func(r steps.Result) bool {
		return r.Attempt > 0 && !r.Fetched || event.WentWrong(r)
	}))
}

// FetchLogs gets from the hosts whatever output this workstation lacks.
func (in *Inspector) FetchLogs(ctx context.Context) error {
	return errors.Join(in.surveySelected(ctx, "", nil, steps.Look), in.needSecrets())
}

// Cancel ends the steps that are running, or only the one named, on the hosts
// named or on all. Each is reported by a step's event.
func (in *Inspector) Cancel(ctx context.Context, step string, names []string) error {
	return in.surveySelected(ctx, step, names, steps.Stop)
}

func (in *Inspector) surveySelected(ctx context.Context, step string, names []string, mode steps.SurveyMode) (err error) {
	var selection steps.Selection
	selection.Only, err = declared.StepName(in.Config, step)
	if err != nil {
		return err
	}
	existing, err := in.List(ctx)
	if err != nil {
		return err
	}
	selection.Hosts, err = hosts.New(in.Config, existing).Resolve(names)
	if err != nil {
		return err
	}
	contacts, err := in.survey(ctx, existing, selection, mode)
	for _, name := range slices.Sorted(maps.Keys(contacts)) {
		err = errors.Join(err, contacts[name].Err)
	}
	return err
}

// needSecrets refuses what would copy a host's output without being able to mask it.
func (in *Inspector) needSecrets() error {
	if in.Work.LacksSecrets {
		return failure.Usagef("the hosts' output cannot be masked without the config's secret variables; give them with --var or --var-file")
	}
	return nil
}

// FollowLogs emits the selected logs as output, and goes on until no selected
// step is running and no build is at work in this folder.
func (in *Inspector) FollowLogs(ctx context.Context, query LogQuery) (err error) {
	if err := in.needSecrets(); err != nil {
		return err
	}
	query.Step, err = declared.StepName(in.Config, query.Step)
	if err != nil {
		return err
	}
	names := query.Hosts
	query.Hosts, _, err = in.ExpandHosts(ctx, names)
	if err != nil {
		return err
	}
	schedule := poll.Schedule{Interval: 100 * time.Millisecond, MaxInterval: 250 * time.Millisecond}
	shown := map[string]int64{}
	err = poll.Until(ctx, schedule, func(*poll.Try) (bool, error) {
		idle := !in.State.Busy()
		return idle, errors.Join(in.State.Reload(), in.showNewOutput(query, shown))
	})
	if err != nil {
		return err
	}
	// With no build to fill the files, a survey does.
	ctx, stop := context.WithCancel(ctx)
	watched := make(chan error, 1)
	go func() { watched <- in.surveySelected(ctx, query.Step, names, steps.Watch) }()
	err = poll.Until(ctx, schedule, func(*poll.Try) (bool, error) {
		finished := len(watched) > 0
		return finished, in.showNewOutput(query, shown)
	})
	stop()
	return cmp.Or(err, <-watched)
}

// showNewOutput emits what each log has beyond its offset in shown.
func (in *Inspector) showNewOutput(query LogQuery, shown map[string]int64) error {
	for _, result := range list.Filter(in.State.Results(), query.matches) {
		file, err := os.Open(result.Log)
		if err != nil {
			continue // it is made when there is something to write
		}
		n, err := io.Copy(outputWriter{in.Events, result}, io.NewSectionReader(file, shown[result.Log], 1<<62))
		shown[result.Log] += n
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

type outputWriter struct {
	events *event.Sink
	result steps.Result
}

func (w outputWriter) Write(p []byte) (int, error) {
	w.events.Emit(event.OutputEvent{Step: w.result.Step, Host: w.result.Host, Text: string(p)})
	return len(p), nil
}
