// Package resources describes what a cluster is made of in Azure, and turns
// that description into an ARM template. It does no I/O. Start with [Cluster].
package resources

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/resources/internal/arm"
)

// Cluster is everything that one config wants to exist in Azure. The config's loader has
// checked each value, and given it Azure's letter case.
type Cluster struct {
	// Name marks the resources as this cluster's, through the azrig-cluster tag.
	Name string
	// Subscription is empty when the ambient one is to be used.
	Subscription string
	Location     string
	Group        string
	AdminUser    string
	// AdminKeys are the operators' public keys, sorted, and each with the [AdminKeyMark].
	AdminKeys []string
	// Tags go on the group and on every resource, and win over a machine's own.
	Tags map[string]string
	// GroupTags go on the group alone, when azrig creates it. Tags win over them.
	GroupTags map[string]string
	// Lifetime is how long after a build the cluster expires, or 0 for never.
	Lifetime time.Duration
	// SSHPort is a second port for sshd on the Linux machines, which security
	// groups admit in place of 22. It is 0 for 22 alone.
	SSHPort int
	// PlacementGroup names a proximity placement group to create, if any.
	PlacementGroup string
	// Network is nil only when there are no machines, NetApp volumes or Lustre.
	Network *Network
	// Machines are in config order, which is also the order of hosts in a tag.
	Machines []Machine
	// OnDemand are single VMs that come and go without a build. They are in no
	// template, and never orphans.
	OnDemand []Machine
	// ResolvedImages has, by their names in the config, marketplace images whose
	// exact version and plan are known, and which are therefore not looked up.
	ResolvedImages  map[string]Image
	StorageAccounts []StorageAccount
	NetAppAccounts  []NetAppAccount
	Lustre          []Lustre
	Additions
}

// declare gives each kind of the cluster's resources, after those that it can depend on.
func (c Cluster) declare() []arm.Resource {
	return slices.Concat(
		declareNetwork(c), declareStorageAccounts(c), declarePrivateEndpoints(c), declareParents(c), declarePlacement(c),
		declareMachines(c), declareRoutes(c), declareNetAppAccounts(c), declareLustre(c), declareGeneric(c),
	)
}

// outboundSubnets names the subnets of all that needs a way out, and has no public address for it.
func (c Cluster) outboundSubnets() (names []string) {
	for _, m := range slices.Concat(c.Machines, c.OnDemand) {
		if m.Kind != VM || !m.PublicIP {
			names = append(names, m.Subnet)
		}
	}
	for _, l := range c.Lustre { // its servers must reach Azure's own services
		names = append(names, l.Subnet)
	}
	return names
}

// Only returns the cluster as a deployment of these machines alone sees it.
func (c Cluster) Only(machines []Machine) Cluster {
	c.Machines = machines
	c.OnDemand = nil
	c.Additions = Additions{}
	c.StorageAccounts = nil
	c.NetAppAccounts = nil
	c.Lustre = nil
	if c.Network != nil {
		c.Network = new(*c.Network)
		c.Network.Existing = true
	}
	return c
}

// Network is the virtual network that the machines join.
type Network struct {
	Name  string
	Group string
	// Existing marks a network that the config does not own. It is referred
	// to and never written, and the settings below it make nothing.
	Existing      bool
	AddressPrefix string
	Subnets       []Subnet
	// NoNAT leaves hosts without a public address to the routes for a way out.
	NoNAT bool
	// DNSDomain names a private DNS zone in which the hosts register, if any.
	DNSDomain string
	Peerings  []Peering
	Routes    []Route
	Gateway   *VPNGateway
	// Bastion may also be set for a network that exists.
	Bastion *Bastion
}

// Subnet is one address range of a [Network].
type Subnet struct {
	Name          string
	AddressPrefix string
}

// Kind says which Azure resource provides a [Machine]'s hosts.
type Kind string

// The kinds of [Machine].
const (
	VM       Kind = "vm"
	ScaleSet Kind = "scale_set"
	// The rest have a [Pool].
	MLCompute Kind = "ml_compute"
	BatchPool Kind = "batch_pool"
)

// Machine is a named set of identical hosts.
type Machine struct {
	Kind Kind
	Name string
	// Count is the number of hosts, which may be 0.
	Count  int
	Size   string
	Image  Image
	Subnet string
	Spot   bool
	Zones  []string
	// MaxPrice is the most that a spot host may cost, in US dollars an hour. With 0, its price never evicts it.
	MaxPrice float64
	// AcceleratedNetworking asks for an SR-IOV Ethernet interface.
	AcceleratedNetworking bool
	// TrustedLaunch turns on Secure Boot and the vTPM. Otherwise the template
	// states the security type Standard.
	TrustedLaunch bool
	// NoSecureBoot leaves Trusted Launch with only its vTPM, so that unsigned drivers load.
	NoSecureBoot bool
	// OSDiskGB is 0 for the image's own size.
	OSDiskGB  int
	OSDiskSKU string
	// EphemeralOSDisk says where on the host the boot disk lies. It is empty
	// for a managed disk.
	EphemeralOSDisk DiskPlacement
	// DataDisks take LUNs from 0, in order.
	DataDisks []DataDisk
	// InPlacementGroup joins the cluster's proximity placement group.
	InPlacementGroup bool
	// Identity, if set, gives the machine a managed identity.
	Identity *Identity
	// EncryptionAtHost also encrypts the temporary disk and the caches.
	EncryptionAtHost bool
	// DiskEncryptionSet is the id of the set whose key encrypts the managed disks, if any.
	DiskEncryptionSet string
	// Password, if set, is how the administrator signs in, in place of the key.
	Password Secret
	// ExtraKey is a second public key for the administrator, if any.
	ExtraKey string
	// Windows is for a Windows image that [Machine.IsWindows] cannot tell by
	// its publisher.
	Windows    bool
	CustomData CustomData
	// Tags are Azure tags, not step selectors.
	Tags map[string]string
	// ARM is merged into the definition of each VM, or of the scale set or pool.
	ARM Definition

	// PublicIP gives each VM an address, and a security group that admits the
	// services in Allow from AllowFrom. An empty AllowFrom is everywhere. A nil
	// Allow is SSH, or RDP on Windows, and an empty one is nothing. VMs only.
	PublicIP  bool
	Allow     []Service
	AllowFrom []string
	// DNSName is the public address's label, or empty for a generated one.
	// With several hosts, each adds its number.
	DNSName string
	// AvailabilitySet names a set, which machines may share. VMs only.
	AvailabilitySet string

	// Scale sets only. FaultDomains is 0 to leave the count to Azure.
	Overprovision        bool
	SinglePlacementGroup bool
	FaultDomains         int
	// MinCount is the fewest hosts that will do if Azure has no more, or 0. Fallback is
	// what else the set may be made of. Neither is in the template.
	MinCount int
	Fallback []Choice

	// Temporary says that it exists only while a build needs it.
	Temporary bool

	// Pool is nil for a VM and a scale set.
	Pool *Pool
}

// IsWindows reports whether the machine runs Windows.
func (m Machine) IsWindows() bool {
	return m.Windows || strings.EqualFold(m.Image.Publisher, "MicrosoftWindowsServer") ||
		strings.EqualFold(m.Image.Publisher, "MicrosoftWindowsDesktop")
}

// TakesKey reports whether azrig can log in to the machine with the SSH key.
func (m Machine) TakesKey() bool { return !m.IsWindows() && m.Password.IsZero() }

// HostNames returns the names that the machine's hosts are expected to get.
// They are exact for VMs. A scale set's real names can have gaps, and must be
// read from Azure.
func (m Machine) HostNames() []string {
	if m.Pool != nil {
		return m.nodeNames()
	}
	if m.Kind == VM && m.Count == 1 {
		return []string{m.Name}
	}
	names := make([]string, m.Count)
	for i := range names {
		if m.Kind == VM {
			names[i] = fmt.Sprintf("%s%04d", m.Name, i+1)
		} else {
			names[i] = fmt.Sprintf("%s%06s", m.Name, strings.ToUpper(strconv.FormatInt(int64(i), 36)))
		}
	}
	return names
}
