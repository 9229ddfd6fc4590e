package engine

import (
	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/deploy"
	"azrig/engine/internal/event"
	"azrig/engine/internal/expiry"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/inspect"
	"azrig/engine/internal/login"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/power"
	"azrig/engine/internal/precheck"
	"azrig/resources"
)

// The engine's callers know these by the names below. Each is described where it is declared.
//
//nolint:revive // one comment serves all
type (
	UsageError = failure.Usage

	Event           = event.Event
	DiagnosticEvent = event.DiagnosticEvent
	ResourceEvent   = event.ResourceEvent
	HostEvent       = event.HostEvent
	StepEvent       = event.StepEvent
	OutputEvent     = event.OutputEvent
	CheckEvent      = event.CheckEvent
	ImageEvent      = event.ImageEvent
	SummaryEvent    = event.SummaryEvent
	StepCount       = event.StepCount
	Billed          = event.Billed
	Resource        = event.Resource
	Image           = event.Image
	Output          = event.Output

	DeployOptions = deploy.Options
	Change        = deploy.Change
	Disruption    = deploy.Disruption
	Resize        = deploy.Resize
	Erasure       = power.Erasure
	Choice        = capacity.Choice
	Reaped        = expiry.Reaped

	Status      = inspect.Status
	HostStatus  = inspect.HostStatus
	StepStatus  = inspect.StepStatus
	StepHost    = inspect.StepHost
	Diagnosis   = inspect.Diagnosis
	History     = inspect.History
	StepHistory = inspect.StepHistory
	LogQuery    = inspect.LogQuery
	PoolStatus  = pools.Status

	HealthOptions = heal.Options
	HostHealth    = heal.HostHealth
	Watch         = heal.Watch
	Desktop       = login.Desktop
	SSHEntry      = login.SSHEntry
	HeadSettings  = autoscale.HeadSettings
	ResumeOptions = autoscale.ResumeOptions
)

// The errors that set an exit code. Events have given the details.
var (
	ErrRefused    = failure.ErrRefused
	ErrStepFailed = failure.ErrStepFailed
	ErrFaulted    = failure.ErrFaulted
	// ErrTerminated is a failure to [BuildOptions.DestroyOnFailure].
	ErrTerminated = failure.ErrTerminated
)

// HeadSettingsFile lies beside the head node's copy of a config, and holds its [HeadSettings].
const HeadSettingsFile = autoscale.HeadSettingsFile

// NewDiagnosticEvent returns the event for a config's diagnostic.
func NewDiagnosticEvent(d config.Diagnostic) DiagnosticEvent { return event.NewDiagnostic(d) }

// HeadImages returns the marketplace images that a build has resolved for this
// machine, and nil unless it is a head node.
func HeadImages() (map[string]resources.Image, error) { return autoscale.HeadImages() }

// JudgeSaved judges the evidence that a health check saved in dir.
func JudgeSaved(dir, size string, options HealthOptions) ([]HostHealth, error) {
	return heal.JudgeSaved(dir, size, options)
}

// RefusedKeys finds the steps that ask for a key which the config turns off. They stop a build, but not a destroy.
func RefusedKeys(cfg *config.Config) config.Diagnostics { return precheck.RefusedKeys(cfg) }
