package event

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"azrig/engine/config"
	"azrig/engine/internal/failure"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps"
)

// Sink passes events on, one at a time. It is also the observer of steps.
type Sink struct {
	// Receive may be nil.
	Receive func(Event)
	// WantOutput asks for an [OutputEvent] for all that steps print.
	WantOutput bool
	// Strict makes errors of the warnings that are announced.
	Strict bool

	mu sync.Mutex // guards hosts, and each call of Receive
	// hosts has the number of hosts of each step that is being run.
	hosts map[string]int
}

// Emit passes an event on.
func (s *Sink) Emit(event Event) {
	if s.Receive != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Receive(event)
	}
}

// Inform emits a remark.
func (s *Sink) Inform(summary, detail string) {
	s.Emit(DiagnosticEvent{Severity: Info, Summary: summary, Detail: detail})
}

// Warn emits a warning.
func (s *Sink) Warn(summary, detail string) {
	s.Emit(DiagnosticEvent{Severity: string(config.Warning), Summary: summary, Detail: detail})
}

// Fail emits an error, with each cause of a failed deployment.
func (s *Sink) Fail(err error) {
	event := DiagnosticEvent{Severity: string(config.Error), Summary: err.Error()}
	if failed, ok := errors.AsType[*azure.DeployError](err); ok {
		event.Summary = "The deployment failed"
		event.Detail = describeFailures(failed.Failures)
	}
	s.Emit(event)
}

// FailIn is [Sink.Fail] that puts each denial by a policy at its place in the config.
func (s *Sink) FailIn(cfg *config.Config, err error) {
	if rest := s.Denials(cfg, "", err); rest != nil {
		s.Fail(rest)
	}
}

// Denials emits the denials by a policy that an error holds, and returns the rest of it.
// If a step wrote the resources, a denial that is not the whole cluster's is put at that step.
func (s *Sink) Denials(cfg *config.Config, step string, err error) (rest error) {
	denials, rest := azure.Denials(cfg.Cluster, err)
	for _, denial := range denials {
		if denial.Machine != "" {
			denial.Step = step
		}
		s.Emit(NewDiagnostic(Locate(cfg, denial)))
	}
	return rest
}

// describeFailures folds resources that failed alike.
func describeFailures(failures []azure.Failure) string {
	nameless := func(f azure.Failure) azure.Failure {
		f.ResourceName = ""
		return f
	}
	var lines []string
	for _, alike := range list.Group(failures, nameless) {
		cause := alike[0]
		names := list.Map(alike, func(f azure.Failure) string { return f.ResourceName })
		what := strings.TrimSpace(cause.ResourceType + " " + strings.Join(names, ", "))
		lines = append(lines, fmt.Sprintf("%s: %s: %s", cmp.Or(what, "deployment"), cause.Code, cause.Message))
		if cause.Remedy != "" {
			lines = append(lines, "  "+cause.Remedy)
		}
	}
	return strings.Join(lines, "\n")
}

// Announce emits findings, and returns [failure.ErrRefused] if they stop a build.
func (s *Sink) Announce(findings []DiagnosticEvent) (err error) {
	for _, finding := range findings {
		if finding.Severity == string(config.Warning) && s.Strict {
			finding.Severity = string(config.Error)
		}
		s.Emit(finding)
		if finding.Severity == string(config.Error) {
			err = failure.ErrRefused
		}
	}
	return err
}

// Progress emits news of an Azure resource.
func (s *Sink) Progress(p azure.Progress) {
	event := ResourceEvent{ResourceType: p.Type, Name: p.Name, State: p.State, Seconds: Seconds(p.Elapsed)}
	if p.Failure != nil {
		event.Code = p.Failure.Code
		event.Message = p.Failure.Message
		event.Remedy = p.Failure.Remedy
		event.Cause = string(p.Failure.Cause)
	}
	s.Emit(event)
}

// CountHosts says how many hosts a step has, for its events.
func (s *Sink) CountHosts(step string, hosts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts == nil {
		s.hosts = map[string]int{}
	}
	s.hosts[step] = hosts
}

// Result implements [steps.Observer].
func (s *Sink) Result(r steps.Result) {
	event := NewStep(r)
	s.mu.Lock()
	event.Hosts = s.hosts[r.Step]
	s.mu.Unlock()
	s.Emit(event)
}

// Waiting implements [steps.Observer].
func (s *Sink) Waiting(host, what string) {
	s.Emit(HostEvent{Host: host, State: "waiting", Message: what})
}

// Notice implements [steps.Observer].
func (s *Sink) Notice(host, text string) {
	s.Emit(HostEvent{Host: host, State: "notice", Message: text})
}

// Output implements [steps.Observer].
func (s *Sink) Output(step, host string, text []byte) {
	if s.WantOutput {
		s.Emit(OutputEvent{Step: step, Host: host, Text: string(text)})
	}
}
