package live

import (
	"cmp"
	"slices"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// Existing is a resource that was found in the cluster's group.
type Existing struct {
	ID, Type, Name string
	Tags           tag.Set
	Provisioning   string // may be empty
	AccountKind    string
	Location       string // likewise
	// UsedBy names what keeps it from being deleted, once that has been looked for.
	UsedBy string
	// Kept says why keep leaves it, once [Survey.MarkKept] has looked.
	Kept string
	// InLedger says that it has no tags, so that those here come from a [tag.Entry].
	InLedger bool

	// For machines.
	Source    Source
	Size      string
	Capacity  int
	OSDisk    string     // a VM's, by name
	Host      azure.Host // what a VM's model says of it
	Spot      bool
	Principal string   // of its own identity
	Disks     []string // those made with a VM, by name: none that somebody attached
	nic       string   // a VM's primary interface, by id

	// For what a service runs. Details are for the [Kind] that listed it alone.
	Parent *Existing
	Subnet string // by id
	// OtherType is set if this is not of its kind at all, but has the name of one that is.
	OtherType string
	Details   any

	// For interfaces and public addresses.
	Address, FQDN, DNSLabel string
	PublicIP                string // an interface's, by id

	// For role assignments. One is claimed once a comparison has accounted for it.
	Grant   grant
	Claimed bool
}

// Owner names the cluster that it is tagged as belonging to, if any.
func (e *Existing) Owner() string { return e.Tags.Get(arm.ClusterTag) }

// Is reports whether it is of one of the types.
func (e *Existing) Is(types ...string) bool { return api.ContainsFold(types, e.Type) }

// Has reports whether its type has a trait.
func (e *Existing) Has(trait arm.Trait) bool { return arm.TypeOf(e.Type).Has(trait) }

// Unfinished is true of a resource that deploying again may mend, or wait for.
func (e *Existing) Unfinished() bool {
	return slices.Contains([]string{"creating", "failed", "canceled", "deleting"}, strings.ToLower(e.Provisioning))
}

// HostCount counts the hosts of a VM or a scale set.
func (e *Existing) HostCount() int {
	if e.Is(arm.TypeVM) {
		return 1
	}
	return e.Capacity
}

// HoldsData leaves out a workspace's own storage, which only the workspace uses.
func (e *Existing) HoldsData() bool {
	return e.Has(arm.HoldsData) && e.Tags.Get(arm.WorkspaceTag) == ""
}

// GroupOf returns the group in a resource's id.
func GroupOf(id string) string {
	parts, _ := sdkarm.ParseResourceID(id) // Azure's own
	return api.Value(parts).ResourceGroupName
}

// IsGeneric is true of what an arm_resource block made.
func (e *Existing) IsGeneric() bool { return e.Tags.Get(arm.VersionTag) != "" }

// APIVersion returns the one with which it was written.
func (e *Existing) APIVersion() string {
	return cmp.Or(e.Tags.Get(arm.VersionTag), arm.APIVersion(e.Type))
}

// Entry returns the group's tag for one that is [Existing.InLedger].
func (e *Existing) Entry() tag.Set {
	entry, _ := tag.Entry{Type: e.Type, Name: e.Name, Tags: e.Tags}.Tag() // Azure refuses one that is too long
	return entry
}
