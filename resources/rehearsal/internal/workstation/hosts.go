package workstation

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
)

// Host is a machine that exists outside Azure, for a node to stand in for.
type Host struct {
	Name, Address string
	// Port is that of its SSH server, or 0 for 22.
	Port int
}

func (h Host) endpoint() string {
	return net.JoinHostPort(arm.Key(h.Address), strconv.Itoa(cmp.Or(h.Port, arm.SSHPort)))
}

// StartHosts makes hosts the cluster's only ones, keeping the disks of those
// that it has already, and returns known_hosts lines for them.
func (w *Workstation) StartHosts(ctx context.Context, cluster, adminUser string, keys []string, hosts []Host) (string, error) {
	w.mu.Lock()
	w.clusters[cluster] = true
	w.mu.Unlock()
	var started []*state.Machine
	err := w.cloud.Finish(ctx, func(c *provider.Change, t *state.Task) error {
		started = placeHosts(c, t, cluster, w.hostNetwork(c.State, cluster), hosts)
		for _, m := range started {
			if m.AdminUser != adminUser || !slices.Equal(m.Keys, keys) || m.Status != arm.Succeeded {
				m.AdminUser = adminUser
				m.Keys = keys
				m.Status = arm.Updating
				m.Stale = true
			}
			if err := w.cloud.Revive(c, t, m); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return w.knownHosts(started)
}

// hostNetwork is the network of the workstation's group, so that one jump host
// serves VMs and hosts alike. Without one, the hosts have their own.
func (w *Workstation) hostNetwork(s *state.State, cluster string) string {
	if networks := networksOf(s, w.cloud.Group); len(networks) == 1 {
		return networks[0]
	}
	return "hosts of " + cluster
}

// placeHosts returns a machine for each host, and has the others deleted.
func placeHosts(c *provider.Change, t *state.Task, cluster, network string, hosts []Host) []*state.Machine {
	old := state.Matching(c.Machines, func(m *state.Machine) bool { return m.Owner == "" && m.Cluster == cluster })
	rootfs := rootfsIn(c, network)
	placed := arm.Map(hosts, func(h Host) *state.Machine {
		m := &state.Machine{ID: arm.NewGUID(), Cluster: cluster, Name: h.Name}
		m.Rootfs = rootfs
		if i := slices.IndexFunc(old, func(o *state.Machine) bool { return o.Name == h.Name && o.Power != state.PowerDeleted }); i >= 0 {
			m = old[i]
			old = slices.Delete(old, i, i+1)
		}
		if m.Network != network || m.Endpoint != h.endpoint() {
			m.Attachment = state.Attachment{Network: network, Address: hostAddress(c.State, network)}
			m.Endpoint = h.endpoint()
			m.Stale = true
		}
		c.Machines[m.ID] = m
		return m
	})
	for _, m := range old {
		t.Direct(m, state.PowerDeleted, arm.Deleting)
	}
	return placed
}

// hostAddress picks a free private address, outside the network's own ranges.
func hostAddress(s *state.State, networkKey string) netip.Addr {
	taken := map[netip.Addr]bool{}
	for _, m := range s.Machines {
		taken[m.Address] = taken[m.Address] || m.Network == networkKey
	}
	var space []string
	if r := s.Resources[networkKey]; r != nil {
		space = r.Body.Texts("properties.addressSpace.addressPrefixes")
	}
	var address netip.Addr
	for _, text := range []string{"192.168.240.0/20", "172.31.240.0/20", "10.255.240.0/20"} {
		own := netip.MustParsePrefix(text)
		address = own.Addr().Next()
		if !slices.ContainsFunc(arm.Map(space, network.AddressRange), own.Overlaps) {
			break
		}
	}
	for taken[address] {
		address = address.Next()
	}
	return address
}

func (w *Workstation) knownHosts(hosts []*state.Machine) (string, error) {
	var lines strings.Builder
	for _, m := range hosts {
		keys, err := w.cloud.Nodes.HostKeys(m.ID)
		if err != nil {
			return "", fmt.Errorf("reading the host keys of %s: %w", m.Name, err)
		}
		for _, key := range keys {
			fmt.Fprintf(&lines, "%s %s\n", knownhosts.Normalize(m.Endpoint), strings.TrimSpace(key)) //nolint:misspell // the library's name
		}
	}
	return lines.String(), nil
}

// RemoveHosts deletes the cluster's hosts with their disks.
func (w *Workstation) RemoveHosts(ctx context.Context, cluster string) error {
	_, err := w.StartHosts(ctx, cluster, "", nil, nil)
	return err
}

// hostAt returns the host at an endpoint, or nil. Several clusters may name the
// same one, so those that this Workstation started come first.
func (w *Workstation) hostAt(s *state.State, endpoint string) (*state.Machine, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	found := state.Matching(s.Machines, func(m *state.Machine) bool {
		return strings.EqualFold(m.Endpoint, endpoint) && m.Power != state.PowerDeleted && (len(w.clusters) == 0 || w.clusters[m.Cluster])
	})
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("both %s of the cluster %s and %s of the cluster %s have this address", found[0].Name, found[0].Cluster, found[1].Name, found[1].Cluster)
}

// rootfsIn is [provider.Write.ChooseRootfs] for a host, which has a network but no group.
func rootfsIn(c *provider.Change, network string) string {
	full := state.Matching(c.Machines, func(m *state.Machine) bool { return m.Network == network && m.Rootfs != "" })
	if c.Rootfs != "" || len(full) == 0 {
		return c.Rootfs
	}
	return full[0].Rootfs
}
