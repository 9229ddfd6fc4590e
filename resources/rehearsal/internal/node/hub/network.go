//go:build linux

package hub

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"azrig/resources/rehearsal/internal/node/spec"
)

// switches has one bridge for each network. A bridge has no address and no
// uplink, so nodes reach only each other, and networks may share addresses.
type switches struct {
	mu      sync.Mutex
	bridges map[string]int // interface index by network
	cables  int
}

func newSwitches() *switches {
	// Otherwise every port floods the bridge with IPv6 solicitations. The
	// setting is missing where the kernel has no IPv6.
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
	return &switches{bridges: map[string]int{}}
}

// port returns a network's bridge and a name that no interface has had.
func (s *switches) port(network string) (bridge int, name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bridges[network] == 0 {
		link := &netlink.Bridge{LinkAttrs: upLink(fmt.Sprintf("br%d", len(s.bridges)))}
		if err := netlink.LinkAdd(link); err != nil {
			return 0, "", fmt.Errorf("cannot create a bridge: %w", err)
		}
		s.bridges[network] = link.Index
	}
	s.cables++
	return s.bridges[network], fmt.Sprintf("veth%d", s.cables), nil
}

func upLink(name string) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name = name
	attrs.Flags = net.FlagUp
	return attrs
}

// plug gives the process an eth0 on the node's network. Its hardware address
// follows from its IP address, so what neighbours have cached stays true.
func (s *switches) plug(node spec.Spec, pid int) (unplug func(), err error) {
	bridge, name, err := s.port(node.Network)
	if err != nil {
		return nil, err
	}
	cable := netlink.NewVeth(upLink(name))
	cable.MasterIndex = bridge
	cable.PeerName = "eth0"
	cable.PeerNamespace = netlink.NsPid(pid)
	cable.PeerHardwareAddr = append(net.HardwareAddr{2, 0}, node.Address.AsSlice()...)
	if err := netlink.LinkAdd(cable); err != nil {
		return nil, fmt.Errorf("cannot create a veth pair: %w", err)
	}
	// A client's open socket keeps a dead node's namespace, which must not go on
	// answering for the address. Without one, the cable may already have gone.
	return func() { _ = netlink.LinkSetDown(cable) }, nil
}

const dialTimeout = 10 * time.Second

// dial connects to a node's address from inside its own network namespace.
func (h *hub) dial(id string, port int) ([]*os.File, error) {
	if port < 1 || port > 65535 {
		return nil, fmt.Errorf("%d is not a port number", port)
	}
	n := h.find(id)
	if n == nil {
		return nil, fmt.Errorf("the node is not running: %w", unix.EHOSTUNREACH)
	}
	var booted bool
	h.update(func() { booted = n.booted })
	if !booted {
		return nil, unix.ECONNREFUSED
	}
	conn, err := inside(h, n, func() (*net.TCPConn, error) {
		dialer := net.Dialer{Timeout: dialTimeout}
		conn, err := dialer.DialTCP(context.Background(), "tcp", netip.AddrPort{}, netip.AddrPortFrom(n.config.Spec.Address, uint16(port)))
		return conn, errors.Unwrap(err)
	})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return nil, err
	}
	return []*os.File{file}, nil
}

// inside makes a socket in a node's network namespace.
func inside[T any](h *hub, n *node, open func() (T, error)) (socket T, err error) {
	runtime.LockOSThread()
	h.mu.Lock()
	err = unix.ECONNREFUSED
	if n.netns != nil {
		err = unix.Setns(int(n.netns.Fd()), unix.CLONE_NEWNET)
	}
	h.mu.Unlock()
	if err == nil {
		socket, err = open()
	}
	if unix.Setns(int(h.netns.Fd()), unix.CLONE_NEWNET) == nil {
		runtime.UnlockOSThread() // else the thread ends with this goroutine
	}
	return socket, err
}
