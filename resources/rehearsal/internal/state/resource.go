package state

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

// Resource is an ARM resource or a resource group.
type Resource struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// Body is what a GET returns, less what is worked out from other resources.
	Body document.Object `json:"body"`
	// Job is the job that is changing the resource, if any.
	Job string `json:"job,omitempty"`
	// Uses holds the keys of the resources and subnets that this one keeps from
	// being deleted.
	Uses []string `json:"uses,omitempty"`

	// Interfaces are the IP configurations of a NIC, primary first, or the
	// mount target of a volume.
	Interfaces []Attachment `json:"interfaces,omitempty"`
	// Machine is the machine of a VM.
	Machine string `json:"machine,omitempty"`
	// CustomData is a digest of a VM's custom data, which Azure never returns.
	CustomData string `json:"custom_data,omitempty"`
	// SSHPort is the second SSH port that the custom data sets up, or 0.
	SSHPort int `json:"ssh_port,omitempty"`
	// Rootfs is the root file system for the new machines of a VM or scale set.
	Rootfs string `json:"rootfs,omitempty"`
	// NextInstance is the next instance id of a scale set.
	NextInstance int `json:"next_instance,omitempty"`
	// Image is what a managed image or a gallery version boots.
	Image *Image `json:"image,omitempty"`
	// Seed is what the resource's access keys are made from.
	Seed string `json:"seed,omitempty"`
	// Pool is set for a pool of nodes, and Purging for a workspace that is to leave no trace.
	Pool    *Pool `json:"pool,omitempty"`
	Purging bool  `json:"purging,omitempty"`
	// BatchJobs has the tasks of each job on a Batch pool.
	BatchJobs map[string][]*BatchTask `json:"batch_jobs,omitempty"`
	// Secrets are those of a vault, oldest first.
	Secrets []Secret `json:"secrets,omitempty"`
}

// NewResource returns one that a service has made by itself, and is done with. Properties may be nil.
func NewResource(id, resourceType, location string, properties document.Object) *Resource {
	r := &Resource{ID: id, Type: resourceType}
	r.Body = document.Object{"id": id, "name": r.Name(), "type": resourceType, "location": location, "properties": properties.Clone()}
	r.SetStatus(arm.Succeeded)
	return r
}

// Key returns the key under which the resource is stored.
func (r *Resource) Key() string { return arm.Key(r.ID) }

// Name returns the resource's own name, without its parent's.
func (r *Resource) Name() string { return arm.LastSegment(r.ID) }

// Location returns the resource's region, or "".
func (r *Resource) Location() string { return r.Body.Text("location") }

// Status returns the provisioning state.
func (r *Resource) Status() string { return r.Body.Text("properties.provisioningState") }

// Is reports whether the resource is of a type.
func (r *Resource) Is(resourceType string) bool { return strings.EqualFold(r.Type, resourceType) }

// SetStatus sets the provisioning state.
func (r *Resource) SetStatus(status string) { r.Body.Set("properties.provisioningState", status) }

// AccessKey is one of a resource's keys. They last as long as it does.
func (r *Resource) AccessKey(name string) string {
	sum := sha512.Sum512([]byte(r.Seed + name))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Attachment is a private address in a subnet.
type Attachment struct {
	// Network and Subnet are keys.
	Network string     `json:"network"`
	Subnet  string     `json:"subnet,omitempty"`
	Address netip.Addr `json:"address"`
}

// MAC returns the hardware address that goes with the private address.
func (a Attachment) MAC() string {
	b := a.Address.As4()
	return fmt.Sprintf("00-0D-3A-%02X-%02X-%02X", b[1], b[2], b[3])
}

// Pool is what a service keeps about a pool beside its definition.
type Pool struct {
	// Dedicated and Spot are the numbers of nodes that it is aiming at.
	Dedicated int `json:"dedicated,omitempty"`
	Spot      int `json:"spot,omitempty"`
	// Errors are those of the last resize.
	Errors []*arm.Error `json:"errors,omitempty"`
	// Address is the public one, at which each node has a port.
	Address string `json:"address,omitempty"`
}

// BatchTask is a task of a job.
type BatchTask struct {
	Job  string          `json:"job"`
	Body document.Object `json:"body"`
	// Machine is empty until it is scheduled, and Ending until it has completed.
	Machine string          `json:"machine,omitempty"`
	Ending  document.Object `json:"ending,omitempty"`
}

// Secret is one version of a secret in a vault.
type Secret struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Value    string `json:"value"`
	Disabled bool   `json:"disabled,omitempty"`
	Created  int64  `json:"created"`
}
