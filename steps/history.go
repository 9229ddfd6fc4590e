package steps

import (
	"os"

	"azrig/internal/list"
	"azrig/steps/internal/journal"
	"azrig/steps/internal/runner"
)

// history answers what has run on one host, from its journal as last seen and
// from the ledger. It asks the host nothing.
type history struct {
	name   string
	host   *Host
	stages []*stage
	// node has no Journal until first contact.
	node    *runner.Node
	options *Options
	// baseline has, for each step, the last attempt that belongs to an earlier build.
	baseline map[string]int
}

// seen reports whether the host has answered.
func (h *history) seen() bool { return h.node.Journal != nil }

// scripts returns the host's stages that keep a record there.
func (h *history) scripts() []*stage {
	return list.Filter(h.stages, func(s *stage) bool { return s.Script != nil })
}

// stage returns nil if the host has no step of that name.
func (h *history) stage(name string) *stage {
	s, _ := list.Find(h.stages, func(s *stage) bool { return s.Name == name })
	return s
}

// last returns a step's latest attempt, or nil.
func (h *history) last(s *stage) *journal.Attempt {
	if !h.seen() {
		return nil
	}
	return h.node.Journal.Last(s.Name)
}

// remembered returns the ledger's result for a step, as an earlier build's.
func (h *history) remembered(s *stage) (Result, bool) {
	known, ok := h.options.Ledger.Last(s.Name, h.name)
	known.Index = s.Index
	known.Earlier = true
	return known, ok
}

// rememberedOf returns the ledger's result if it is that of this very attempt.
func (h *history) rememberedOf(attempt *journal.Attempt) (Result, bool) {
	known, _ := h.options.Ledger.Last(attempt.Step, h.name)
	return known, known.Machine == h.node.Machine && known.Attempt == attempt.Number
}

// produced rules out the result of an earlier machine with the same name. An action's names
// no machine. A script's that names none was only supposed, while the host did not exist.
func (h *history) produced(s *stage, result Result) bool {
	return h.host.Machine == "" || result.Machine == "" && !h.host.New && s.Script == nil || result.Machine == h.host.Machine
}

// markBaseline tells earlier builds' attempts from this one's. An attempt that
// is still running counts as this build's. So does one that failed after this
// workstation last looked: it is reported, not silently repeated.
func (h *history) markBaseline() {
	if kept, ok := h.options.Handover.baseline(h.host); ok {
		h.baseline = kept
		return
	}
	h.baseline = map[string]int{}
	for _, s := range h.stages {
		last := h.last(s)
		if last == nil {
			continue
		}
		known, ok := h.rememberedOf(last)
		unseen := ok && !known.Fetched && !h.options.Selection.Force && last.Ending != journal.Lost && last.Ending != journal.Cancelled
		h.baseline[s.Name] = last.Number
		if last.Ending == journal.Running || unseen {
			h.baseline[s.Name]--
		}
	}
}

// isOurs reports whether an attempt's outcome is this build's to report.
func (h *history) isOurs(attempt *journal.Attempt) bool {
	return attempt.Number > h.baseline[attempt.Step]
}

// makeOurs has this build report an attempt that an earlier one started.
func (h *history) makeOurs(attempt *journal.Attempt) {
	h.baseline[attempt.Step] = min(h.baseline[attempt.Step], attempt.Number-1)
}

// effort counts this build's attempts at the step as it is now written.
func (h *history) effort(s *stage) effort {
	var made effort
	for _, attempt := range h.node.Journal.Attempts(s.Name) {
		if !h.isOurs(attempt) || h.present(s, attempt).changed() {
			continue
		}
		made.attempts++
		if !outcomeOf(attempt).Done() {
			made.failures++
		}
	}
	return made
}

// recorded returns the situation as the host's record shows it, whatever the step is now.
func (h *history) recorded(attempt *journal.Attempt) situation {
	now := situation{last: attempt, boot: h.node.Boot, strict: h.options.Strict}
	if attempt != nil && attempt.Check {
		now.followed = h.node.Journal.ChangedSince(attempt)
		now.faulty = h.node.Journal.FaultSince(attempt)
	}
	return now
}

// written adds the step as it is written, which takes no question to the cloud.
func (h *history) written(s *stage, attempt *journal.Attempt) situation {
	now := h.recorded(attempt)
	now.hash = s.Hash
	// The mounts were read on connecting, so they do not show this build's work.
	now.unmounted = attempt != nil && h.lacksMount(s) && !h.isOurs(attempt)
	return now
}

// present adds the step's values. One that cannot be had counts as unchanged
// here: [converger.checkValues] reports it.
func (h *history) present(s *stage, attempt *journal.Attempt) situation {
	now := h.written(s, attempt)
	if attempt != nil && attempt.Hash == s.Hash && attempt.Digest != "" {
		now.digest, _ = s.digest(attempt.Digest)
	}
	return now
}

// describe says what the node's record alone says.
func (h *history) describe(s *stage, attempt *journal.Attempt) Result {
	result := s.result(h.name, outcomeOf(attempt), "")
	result.Machine = h.node.Machine
	result.Attempt = attempt.Number
	result.Started = attempt.Started
	if known, ok := h.rememberedOf(attempt); ok {
		result.Log = known.Log
		result.Fetched = known.Fetched
	}
	if number, ok := h.node.Journal.Numbers[s.Tag]; ok {
		result.Number = &number
	}
	if attempt.Ending != journal.Running && attempt.Ending != journal.Lost {
		result.Elapsed = attempt.Ended.Sub(attempt.Started)
	}
	if attempt.Ending == journal.Exited && (!attempt.Check || attempt.ExitCode != 0) {
		result.ExitCode = new(attempt.ExitCode)
	}
	if attempt.Ending == journal.Exited && !attempt.Check {
		result.StandIns = attempt.StandIns
	}
	result.Reason = explainEnding(attempt, h.node.Boot)
	return result
}

// fetchedBefore describes an attempt, and reports whether the workstation has all its log.
func (h *history) fetchedBefore(s *stage, attempt *journal.Attempt) (Result, bool) {
	result := h.describe(s, attempt)
	known, ok := h.rememberedOf(attempt)
	if !ok || !known.Fetched || result.Outcome == Running {
		return result, false
	}
	if known.Outcome == result.Outcome && attempt.Check {
		result.Reason = known.Reason
	}
	_, err := os.Stat(known.Log)
	return result.withLogOf(known), err == nil
}
