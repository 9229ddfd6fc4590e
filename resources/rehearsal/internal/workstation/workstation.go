// Package workstation decides which node a connection from azrig reaches, and
// has nodes stand in for hosts outside Azure. Start with [Workstation.Dial].
package workstation

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"azrig/internal/poll"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/ml"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
	"azrig/resources/rehearsal/internal/worker"
)

// Workstation is where azrig runs. It is safe for concurrent use.
type Workstation struct {
	cloud *worker.Worker

	// mu guards clusters, those whose hosts this Workstation started.
	mu       sync.Mutex
	clusters map[string]bool
}

// New returns a Workstation on the network of the worker's resource group.
func New(cloud *worker.Worker) *Workstation {
	return &Workstation{cloud: cloud, clusters: map[string]bool{}}
}

// connectPatience is about how long an operating system tries to connect.
const connectPatience = 2 * time.Minute

// Dial connects to a machine as the workstation would. It never makes a real
// connection.
func (w *Workstation) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := w.dial(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("dial %s %s: %w", network, address, err)
	}
	return conn, nil
}

func (w *Workstation) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" {
		return nil, net.UnknownNetworkError(network)
	}
	if err := w.cloud.Adopt(ctx); err != nil {
		return nil, err
	}
	s, err := w.cloud.View()
	if err != nil {
		return nil, err
	}
	m, port, err := w.reach(s, address)
	switch {
	case err != nil:
		return nil, err
	case m == nil || m.Power != state.PowerOn:
		return nil, cmp.Or(poll.Sleep(ctx, connectPatience), os.ErrDeadlineExceeded) // Azure drops the packets
	}
	return w.Connect(ctx, m, port)
}

// Connect connects to a machine that is powered on, whatever lies in between.
func (w *Workstation) Connect(ctx context.Context, m *state.Machine, port int) (net.Conn, error) {
	switch {
	case m.Image.Windows:
		return nil, fmt.Errorf("%s runs Windows, which the local cloud does not boot", m.Name)
	case m.Status == arm.Creating:
		return nil, syscall.ECONNREFUSED
	}
	if err := w.cloud.Wake(ctx, m); err != nil {
		return nil, err
	}
	w.remarkOnRootfs(m)
	return w.cloud.Nodes.Dial(ctx, m.ID, port)
}

// reach returns the machine and port that an address leads to. The machine is
// nil where the address exists but nothing would answer.
func (w *Workstation) reach(s *provider.View, address string) (*state.Machine, int, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, 0, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil || port < 1 || port > math.MaxUint16 {
		return nil, 0, fmt.Errorf("%q is not a port number", portText)
	}
	if m, err := w.hostAt(s.State, address); m != nil || err != nil {
		return m, arm.SSHPort, err
	}
	if public := network.PublicIP(s.State, host); public != nil {
		return behind(s, public, port), port, nil
	}
	if m, ofPool := ml.NodeAt(s.State, host, port); ofPool {
		return m, arm.SSHPort, nil
	}
	m, err := privateMachine(s.State, w.cloud.Group, host)
	return m, port, err
}

// behind returns the VM at a public address, if there is a security group on
// its NIC or its subnet, all that there are admit the port, and no route takes
// its replies elsewhere.
func behind(s *provider.View, public *state.Resource, port int) *state.Machine {
	nic := s.User(public.ID, arm.TypeNIC)
	if nic == nil {
		return nil
	}
	place := nic.Interfaces[0]
	subnet, _ := s.Lookup(place.Subnet) // it is in use, so it exists
	guards := append(nic.Body.Texts("properties.networkSecurityGroup.id"), subnet.Texts("properties.networkSecurityGroup.id")...)
	vm := s.User(nic.ID, arm.TypeVM)
	if vm == nil || network.DivertsReplies(s.State, subnet) || len(guards) == 0 || slices.ContainsFunc(guards, func(id string) bool {
		group := s.Find(id)
		return group == nil || !network.Admits(group, place.Address, port)
	}) {
		return nil
	}
	return s.Machines[vm.Machine]
}

// networksOf returns the keys of the networks that a group owns or uses.
func networksOf(s *state.State, group string) []string {
	var networks []string
	for _, r := range s.Resources {
		if strings.EqualFold(arm.LastSegment(arm.GroupID(r.ID)), group) {
			for _, key := range append([]string{r.Key()}, r.Uses...) {
				if used := s.Resources[key]; used != nil && used.Is(arm.TypeNetwork) {
					networks = append(networks, key)
				}
			}
		}
	}
	slices.Sort(networks)
	return slices.Compact(networks)
}

func privateMachine(s *state.State, group, host string) (*state.Machine, error) {
	address, _ := netip.ParseAddr(host) // a name matches no machine
	networks := networksOf(s, group)
	found := state.Matching(s.Machines, func(m *state.Machine) bool {
		return m.Owner != "" && m.Address == address && slices.Contains(networks, m.Network)
	})
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no machine that this workstation can reach in the local cloud has the address %s, and a rehearsal contacts no real host", host)
	case 1:
	default:
		return nil, fmt.Errorf("several networks of the group %s have a machine at %s", group, host)
	}
	if gate := publicVM(s, found[0].Network); gate != nil {
		return nil, fmt.Errorf("%s has only a private address: reach it through a jump host, such as %s", found[0].Name, gate.Name())
	}
	if gate := onlyWayIn(s, found[0].Network); gate != nil {
		return nil, fmt.Errorf("%s has only a private address: reach it through bastion %s", found[0].Name, gate.Name())
	}
	return found[0], nil
}

// onlyWayIn returns a bastion that serves a network with no VPN gateway, or nil.
func onlyWayIn(s *state.State, key string) *state.Resource {
	bastions := state.Matching(s.Resources, func(r *state.Resource) bool { return r.Is(network.TypeBastion) && network.Serves(s, r, key) })
	if len(bastions) == 0 || s.User(key, arm.TypeGateway) != nil {
		return nil
	}
	return bastions[0]
}

// publicVM returns a VM in the network that has a public address, or nil.
func publicVM(s *state.State, network string) *state.Resource {
	for _, nic := range s.Users(network) {
		for _, config := range nic.Body.Objects("properties.ipConfigurations") {
			if !config.Has("properties.publicIPAddress") {
				continue
			}
			if vm := s.User(nic.ID, arm.TypeVM); vm != nil {
				return vm
			}
		}
	}
	return nil
}

// remarkOnRootfs says so if a machine in use is not what this command asked for.
func (w *Workstation) remarkOnRootfs(m *state.Machine) {
	if w.cloud.Rootfs != "" && m.Rootfs != w.cloud.Rootfs {
		w.cloud.Notice("machines that exist, or boot a captured image, keep the system that they have, so the chosen root file system does not apply to them")
	}
}
