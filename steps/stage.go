package steps

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"azrig/internal/slowdigest"
	"azrig/steps/internal/bundle"
	"azrig/steps/internal/jump"
	"azrig/steps/internal/script"
)

// stage is a step while it is being run.
type stage struct {
	Step
	script.Program
	// bundle is nil if its files travel with those of a host's other steps.
	bundle *bundle.Bundle
	// needed names the files that must be intact, the script first.
	needed    []string
	sensitive bool
	after     []*stage
	// numbering is nil for a step that needs no numbers.
	numbering *numbering
	// roll is nil for a step that runs on all its hosts at once.
	roll *roll
	// position gives each host's place among the step's hosts.
	position map[string]int
	// These are evaluated once, for the first host that needs them.
	resolved func() (*Script, error)
	inputs   func() (jump.Inputs, error)
	digests  slowdigest.Salted

	// ended is closed when every host has given its result.
	ended chan struct{}
	// blocker is [stage.findBlocker], evaluated once.
	blocker func() *stage

	mu       sync.Mutex // guards the rest
	results  []Result
	waiting  int
	failures int
	// relapsed says that the step passed on a host, and failed there after a reboot.
	relapsed bool
	// causes are the stages because of which some hosts left this one out.
	causes []*stage
}

func newStage(step Step) (*stage, error) {
	if step.Skip != "" {
		step.Hosts = nil
		step.Local = false
	} else if step.Local {
		step.Hosts = []string{Workstation}
	}
	step.Timeout = cmp.Or(step.Timeout, DefaultTimeout)
	s := &stage{
		Step: step, position: map[string]int{}, ended: make(chan struct{}),
		results: make([]Result, len(step.Hosts)), waiting: len(step.Hosts),
	}
	s.blocker = onceValue(s.findBlocker)
	s.roll = newRoll(s)
	for i, host := range step.Hosts {
		s.position[host] = i
	}
	if s.waiting == 0 {
		close(s.ended)
	}
	if step.Script == nil {
		return s, nil
	}
	var err error
	s.Program, err = step.Script.Read()
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", step.Name, err)
	}
	s.sensitive = step.Script.HasSecrets()
	return s, nil
}

func (s *stage) result(host string, outcome Outcome, reason string) Result {
	return Result{Index: s.Index, Step: s.Name, Host: host, Outcome: outcome, Reason: reason}
}

// digest is empty for a step in which nothing counts by value. It takes the salt
// of another digest, if one is given.
func (s *stage) digest(like string) (string, error) {
	if s.Script == nil || !s.Script.ByValue {
		return "", nil
	}
	resolved, err := s.resolved()
	if err != nil {
		return "", err
	}
	return s.digests.Of(resolved.Counted(), like), nil
}

// finish takes a host's result. failed counts it against the tolerance, and
// cause names the stage because of which the host left this one out.
func (s *stage) finish(result Result, failed bool, cause *stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[s.position[result.Host]] = result
	if failed {
		s.failures++
	}
	if cause != nil && !slices.Contains(s.causes, cause) {
		s.causes = append(s.causes, cause)
	}
	s.waiting--
	if s.waiting == 0 {
		close(s.ended)
	}
}

func (s *stage) resultOn(host string) Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.results[s.position[host]]
}

// revise replaces the result of a step that was repeated after a reboot.
func (s *stage) revise(result Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[s.position[result.Host]] = result
	s.relapsed = s.relapsed || result.failure()
}

// tolerates reports whether a failure of the ended stage spares the build.
func (s *stage) tolerates(result Result) bool {
	return s.WarnOnly && result.Err == nil || s.failures > 0 && s.failures <= s.Tolerate && !s.relapsed
}

// findBlocker waits for the stage to end. It returns the stage, this one or an
// earlier one, that failed on too many hosts for later ones to start.
func (s *stage) findBlocker() *stage {
	<-s.ended
	if s.failures > s.Tolerate || s.roll.hasHalted() {
		return s
	}
	return firstBlocker(slices.Concat(s.after, s.causes))
}

// firstJumped finds a script that the stage waits for, however indirectly, and
// that the selection left unfinished on some host. Those stages must have ended.
func (s *stage) firstJumped(seen map[*stage]bool) (Result, bool) {
	for _, before := range s.after {
		if seen[before] {
			continue
		}
		seen[before] = true
		before.mu.Lock()
		results := slices.Clone(before.results)
		before.mu.Unlock()
		i := slices.IndexFunc(results, func(r Result) bool { return r.Outcome == Skipped && r.Reason == reasonNotSelected })
		if i >= 0 && before.Script != nil && !before.Local {
			return results[i], true
		}
		if result, ok := before.firstJumped(seen); ok {
			return result, true
		}
	}
	return Result{}, false
}

func firstBlocker(stages []*stage) *stage {
	for _, s := range stages {
		if blocker := s.blocker(); blocker != nil {
			return blocker
		}
	}
	return nil
}
