package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"azrig/resources/rehearsal/internal/node/spec"
)

// fakeNodes keeps the rules of a node pool, without running anything.
type fakeNodes struct {
	mu     sync.Mutex
	nodes  map[string]*fakeNode
	images map[string]string // the name of the node that each was made from
	// starting, if set, is called first by Start, which returns its error.
	starting func(context.Context, spec.Spec) error
}

type fakeNode struct {
	spec    spec.Spec
	running bool
	boots   int
	// ancestor is the name of the node whose image this one booted from.
	ancestor string
}

// fakeConn says where a connection went.
type fakeConn struct {
	net.Conn
	to string
}

func (f *fakeNodes) with(id string, do func(*fakeNode) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return do(f.nodes[id])
}

func (f *fakeNodes) onStart(hook func(context.Context, spec.Spec) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.starting = hook
}

func (f *fakeNodes) Start(ctx context.Context, spec spec.Spec) error {
	f.mu.Lock()
	hook := f.starting
	f.mu.Unlock()
	if hook != nil {
		if err := hook(ctx, spec); err != nil {
			return err
		}
	}
	return f.with(spec.ID, func(n *fakeNode) error {
		if n == nil {
			if n = (&fakeNode{ancestor: f.images[spec.Image]}); spec.Image != "" && n.ancestor == "" {
				return errors.New("no such image")
			}
			f.nodes[spec.ID] = n
		}
		for id, other := range f.nodes {
			if id != spec.ID && other.running && other.spec.Network == spec.Network && other.spec.Address == spec.Address {
				return fmt.Errorf("%s has the address already", other.spec.Hostname)
			}
		}
		if !n.running {
			n.spec, n.running = spec, true
			n.boots++
		}
		return nil
	})
}

func (f *fakeNodes) Running(id string) (running bool, err error) {
	err = f.with(id, func(n *fakeNode) error { running = n != nil && n.running; return nil })
	return running, err
}

func (f *fakeNodes) Stop(_ context.Context, id string) error {
	return f.with(id, func(n *fakeNode) error {
		if n != nil {
			n.running = false
		}
		return nil
	})
}

func (f *fakeNodes) Delete(_ context.Context, id string) error {
	return f.with(id, func(*fakeNode) error { delete(f.nodes, id); return nil })
}

func (f *fakeNodes) Dial(_ context.Context, id string, port int) (conn net.Conn, err error) {
	err = f.with(id, func(n *fakeNode) error {
		if n == nil || !n.running || n.spec.NoSSH {
			return syscall.ECONNREFUSED
		}
		conn = fakeConn{to: fmt.Sprintf("%s:%d", n.spec.Hostname, port)}
		return nil
	})
	return conn, err
}

func (f *fakeNodes) Console(id string) (string, error) { return "console of " + id, nil }

func (f *fakeNodes) HostKeys(id string) ([]string, error) { return []string{"ssh-ed25519 " + id}, nil }

func (f *fakeNodes) Capture(_ context.Context, id, image string) error {
	return f.with(id, func(n *fakeNode) error {
		if n == nil || n.running {
			return errors.New("only a stopped node can be captured")
		}
		f.images[image] = n.spec.Hostname
		return nil
	})
}

func (f *fakeNodes) DeleteImage(_ context.Context, image string) error {
	return f.with("", func(*fakeNode) error { delete(f.images, image); return nil })
}

func (f *fakeNodes) Close() error { return nil }

// byName returns a copy of every node.
func (f *fakeNodes) byName() map[string]fakeNode {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := map[string]fakeNode{}
	for _, n := range f.nodes {
		all[n.spec.Hostname] = *n
	}
	return all
}

// crash stops every node, as a restart of the workstation does.
func (f *fakeNodes) crash() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range f.nodes {
		n.running = false
	}
}

func (*fakeNodes) EraseFiles(string) error { return nil }
