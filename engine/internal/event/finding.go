package event

import (
	"cmp"
	"unicode"
	"unicode/utf8"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources/preflight"
)

// Info is the severity of a remark.
const Info = "info"

// Locate places a finding of preflight in the config.
func Locate(cfg *config.Config, f preflight.Finding) config.Diagnostic {
	block := cmp.Or(f.Step, f.Machine)
	if step := declared.CaptureOf(cfg, f.Machine); f.Capture != "" && step != nil {
		block = step.Name
	}
	return config.Diagnostic{Severity: config.Severity(f.Severity), Summary: f.Summary, Detail: Sentence(f.Remedy), Range: cfg.Locate(block, f.Key)}
}

// Findings returns the events for findings of preflight.
func Findings(cfg *config.Config, findings []preflight.Finding) []DiagnosticEvent {
	return list.Map(findings, func(f preflight.Finding) DiagnosticEvent {
		event := NewDiagnostic(Locate(cfg, f))
		if f.Severity == preflight.Note {
			event = DiagnosticEvent{Severity: Info, Summary: event.Summary, Detail: event.Detail}
		}
		event.Check = string(f.Check)
		return event
	})
}

// Sentence starts a text with a capital. It leaves off the full stop, since a remedy may end in a command.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}
