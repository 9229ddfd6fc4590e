// Package spec describes a node, for the processes that build it.
package spec

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"azrig/internal/pattern"
)

// Spec describes one node.
type Spec struct {
	// ID names the node and its disk.
	ID string
	// Network is a key: nodes with the same one see each other, others never.
	Network  string
	Hostname string
	// Domain, if set, makes Hostname.Domain a name of the node. Starting a node
	// that is running changes it.
	Domain string
	// Address is the node's IPv4 address, unique in its network.
	Address netip.Addr
	// Aliases are further "address:port" pairs, by any name or IP address.
	// An SSH tunnel to one from a node of this network reaches this node's sshd.
	Aliases        []string
	AdminUser      string
	AuthorizedKeys []string
	// Distribution is "ubuntu-22.04", "ubuntu-24.04", "almalinux-8",
	// "almalinux-9" or "centos-7", with or without HPCSuffix. Empty means
	// Ubuntu 24.04. An image keeps its own.
	Distribution string
	// Image is the id of a captured image to make the disk from, or empty.
	Image string
	// Rootfs names an imported root file system to make the disk from, which
	// makes this a full node. A disk that exists, or an image, keeps its own.
	Rootfs   string
	Hardware Hardware
	// Identity, unless it is zero, lets the node reach the local cloud. Starting
	// a node that is running changes it.
	Identity Identity
	// SSHPort is a second port for the SSH server, or 0.
	SSHPort int
	// Deallocations is a count. A boot with another than the last finds the
	// temporary disk empty.
	Deallocations int
	// NoSSH boots the node without its SSH server.
	NoSSH bool
}

var (
	hostnamePattern = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	userPattern     = pattern.New(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,63}$`)
)

// Validate names the first field that no node could have.
func (s Spec) Validate() error {
	switch {
	case s.ID == "":
		return errors.New("a node needs an id")
	case !hostnamePattern.MatchString(s.Hostname):
		return fmt.Errorf("host name %q must be 1 to 64 letters, digits, dots, hyphens or underscores", s.Hostname)
	case !userPattern.MatchString(s.AdminUser):
		return fmt.Errorf("admin user %q must be 1 to 64 letters, digits, dots, hyphens or underscores", s.AdminUser)
	case !s.Address.Is4() || !s.Address.IsGlobalUnicast():
		return fmt.Errorf("address %s must be an IPv4 unicast address, and neither loopback nor link-local", s.Address)
	}
	for _, alias := range s.Aliases {
		if _, _, err := net.SplitHostPort(alias); err != nil {
			return fmt.Errorf("an alias must be address:port: %w", err)
		}
	}
	_, err := LookupDistribution(s.Distribution)
	return err
}

// Identity stands for a machine's managed identity.
type Identity struct {
	// Home is the local cloud's folder, and Machine the id that it knows the node by.
	Home, Machine string
	// Subscription and Token are told to the node.
	Subscription, Token string
}

// AccessPath is the file that holds the Access of a node with an identity.
const AccessPath = "/run/azrig/cloud.json"

// Access is how programs on a node reach the local cloud.
type Access struct {
	// Endpoint is the URL of an HTTP server on the node's own loopback.
	Endpoint     string `json:"endpoint"`
	Token        string `json:"token"`
	Subscription string `json:"subscription"`
}

// CloudServer answers a node that has an identity until ctx ends, and closes
// the listener. It runs in the keeper.
type CloudServer func(ctx context.Context, listener net.Listener, identity Identity)

// Hardware is what a node's simulated tools report.
type Hardware struct {
	// CPUs and MemoryMiB are shown as one NUMA node. They limit nothing.
	CPUs, MemoryMiB           int
	GPUVendor, GPUModel       string
	GPUs, IBPorts, IBRateGbps int
	// FabricManager says that the GPUs are joined by NVSwitches.
	FabricManager bool
	// GPULost takes the last GPU off the bus; IBDown takes the last port down.
	GPULost, IBDown bool
	// SlowLink halves the bandwidth to other nodes.
	SlowLink bool
	// GPUStuck has the first GPU log an Xid that calls for a reset, in the first boot only.
	GPUStuck bool
	Disks    []Disk
}

// HasNVIDIA reports whether there are GPUs and they are NVIDIA's, which those
// of an unknown vendor are taken to be.
func (h Hardware) HasNVIDIA() bool {
	return h.GPUs > 0 && !strings.EqualFold(h.GPUVendor, "AMD")
}

// Result is how a command in a throwaway node ended.
type Result struct {
	// ExitCode is the program's exit status, or 128 plus the signal that killed it.
	ExitCode int
	// StandIns has one line, the name and arguments, per call of a stand-in.
	StandIns []string
}
