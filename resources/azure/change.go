package azure

// Change is what a build would do with one resource.
type Change struct {
	// Type is an ARM type. A role assignment has its machine's Name.
	Type, Name string
	// Machine is the config's name for the machine that it belongs to, if any.
	Machine string
	Action  Action
	// Reasons say what differs, or why the action is what it is.
	Reasons []string
	// Restarts is set on an update that restarts a VM, or a pool's nodes.
	Restarts bool
	// Shrinks is set on an update by which a pool may lose nodes, unless a resize asked for it.
	Shrinks bool
	// Kept says, of an orphan, why keep stops it from being pruned.
	Kept string
}

// Action is what a build does with a resource.
type Action string

// The values of [Action].
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
	// NeedsReplace stops a build, until [DeployOptions] name the machine. It
	// then becomes Replace, which deletes the resource and makes it again.
	NeedsReplace Action = "needs-replace"
	Replace      Action = "replace"
	// An Orphan is the cluster's and still billed, but no longer in the config.
	// With [DeployOptions.Prune] it becomes Delete, unless it is kept.
	Orphan Action = "orphan"
	Delete Action = "delete"
	// A Foreign resource matches the config but is not the cluster's, and is
	// used as it is. If it is nobody's, [DeployOptions.Adopt] makes that Adopt.
	Foreign Action = "foreign"
	Adopt   Action = "adopt"
)
