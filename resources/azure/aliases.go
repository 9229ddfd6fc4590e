package azure

import (
	"context"

	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/checks"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lock"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/pools"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/azure/internal/teardown"
	"azrig/resources/azure/internal/usage"
	"azrig/resources/azure/internal/vms"
)

// The types that callers see. Each is described in the package of its subject.
//
//nolint:revive,errname // one comment serves all, and a failure is also data
type (
	// Images captures, lists and replicates images.
	Images = images.Library
	// Pools reads the pools of Batch and Machine Learning, and runs tasks on them.
	Pools = pools.Services

	Options          = api.Options
	Account          = api.Account
	Failure          = api.Failure
	Cause            = api.Cause
	DeployError      = api.DeployError
	RefusedError     = api.RefusedError
	Progress         = api.Progress
	Contents         = tag.Contents
	Note             = tag.Note
	StepHash         = tag.StepHash
	Inventory        = live.Inventory
	Resource         = live.Resource
	Host             = live.Host
	HostState        = live.HostState
	Stage            = live.Stage
	Standing         = live.Standing
	Hold             = live.Hold
	Node             = live.Node
	NodeState        = live.NodeState
	Size             = sizes.Size
	Price            = sizes.Price
	Image            = images.Image
	Region           = images.Region
	Uses             = usage.Uses
	DestroyOptions   = teardown.DestroyOptions
	Destroyed        = teardown.Destroyed
	DeployOptions    = plan.DeployOptions
	Pending          = plan.Pending
	Change           = plan.Change
	Action           = plan.Action
	Pool             = pools.Pool
	Task             = pools.Task
	TaskResult       = pools.TaskResult
	PreflightOptions = checks.Options
	Target           = checks.Target
	Reference        = checks.Reference
	Terms            = checks.Terms
	Lock             = lock.Lock
	Holder           = lock.Holder
)

// The values of [Cause], [HostState], [Stage], [NodeState], [Action] and an [Image]'s Exclusion.
const (
	Quota               = api.Quota
	Capacity            = api.Capacity
	Throttling          = api.Throttling
	Creating            = live.Creating
	Running             = live.Running
	Failed              = live.Failed
	Stopped             = live.Stopped
	Evicted             = live.Evicted
	StageDeprovisioning = live.StageDeprovisioning
	StageDeprovisioned  = live.StageDeprovisioned
	NodeIdle            = live.NodeIdle
	NodeRunning         = live.NodeRunning
	NodePreparing       = live.NodePreparing
	NodeStartTaskFailed = live.NodeStartTaskFailed
	NodeUnusable        = live.NodeUnusable
	NodePreempted       = live.NodePreempted
	NodeLeaving         = live.NodeLeaving
	Create              = plan.Create
	Update              = plan.Update
	Unchanged           = plan.Unchanged
	NeedsReplace        = plan.NeedsReplace
	Replace             = plan.Replace
	Orphan              = plan.Orphan
	Delete              = plan.Delete
	Foreign             = plan.Foreign
	Adopt               = plan.Adopt
	Untested            = images.Untested
	RolledBack          = images.RolledBack
)

// ErrNoBootLog means that Azure keeps no boot log for a host, or will not show it.
var ErrNoBootLog = vms.ErrNoBootLog

// NodeStates returns every [NodeState].
func NodeStates() []NodeState { return live.NodeStates() }

// Waiting marks a context as that of a wait for Azure. Its reads ride out an
// outage of some minutes, where any other request gives up within seconds.
func Waiting(ctx context.Context) context.Context { return api.Waiting(ctx) }

// IsArm reports whether a size has Arm processors.
func IsArm(size string) bool { return images.IsArm(size) }
