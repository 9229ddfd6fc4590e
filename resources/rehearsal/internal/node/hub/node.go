//go:build linux

package hub

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// node is a node from its start to its stop, over any number of boots.
type node struct {
	config wire.Boot
	// files are those of config.Job.
	files       []*os.File
	consolePath string

	// init and netns belong to the current boot, and are nil between boots.
	init  *os.Process
	netns *os.File

	// domain is the latest that was asked for.
	domain string
	// identity is the latest that was asked for.
	identity spec.Identity
	// granting guards granted, the identity that the current boot has, and revoke.
	granting sync.Mutex
	granted  spec.Identity
	revoke   func()

	// rooted says that the current boot has entered its own root.
	rooted bool

	booted, stopping, ended bool
	failure                 error
	result                  *spec.Result
}

func (h *hub) find(id string) *node {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.nodes[id]
}

func (h *hub) start(s spec.Spec, room spec.Room) error {
	if n := h.find(s.ID); n != nil && h.awaitBoot(n) == nil {
		h.update(func() {
			n.domain = s.Domain
			n.identity = s.Identity
		})
		return h.grant(n)
	}
	disk, err := h.store.EnsureDisk(s)
	if err != nil {
		return err
	}
	s.Distribution = disk.Distribution
	n := &node{config: wire.Boot{Spec: s, Layers: disk.Layers}, domain: s.Domain, identity: s.Identity, consolePath: h.store.ConsolePath(s.ID)}
	if disk.Full {
		n.config.Full = true
		n.config.Shares = filepath.Dir(disk.Share)
		if err := errors.Join(h.needIDs(), h.store.OpenShare(disk, s.Hostname)); err != nil {
			return err
		}
	}
	if err := h.add(n, room); err != nil {
		return err
	}
	return h.awaitBoot(n)
}

// add puts a node on its network, and boots it until it stops.
func (h *hub) add(n *node, room spec.Room) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := n.config.Spec
	full := 0
	for _, other := range h.nodes {
		if other.config.Full {
			full++
		}
		if o := other.config.Spec; o.Network == s.Network && o.Address == s.Address {
			return fmt.Errorf("address %s already belongs to %s", s.Address, o.Hostname)
		}
	}
	if n.config.Full && full >= room.Nodes {
		return fmt.Errorf("no more full nodes can run: %s", room)
	}
	n.config.SingleID = h.singleID
	h.nodes[s.ID] = n
	go func() {
		again, err := h.boot(n)
		for again {
			h.update(func() { n.config.Spec.Hardware.GPUStuck = false })
			again, err = h.boot(n)
		}
		h.update(func() {
			n.ended = true
			n.failure = err
			delete(h.nodes, s.ID)
		})
	}()
	return nil
}

func (h *hub) awaitBoot(n *node) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for !n.booted && !n.ended {
		h.changed.Wait()
	}
	if n.ended && n.failure == nil {
		return errors.New("it powered off")
	}
	return n.failure
}

// awaitEnd must be called with the lock held.
func (h *hub) awaitEnd(n *node) {
	for !n.ended {
		h.changed.Wait()
	}
}

// stop returns once no process of the node is left. A nil node is stopped.
func (h *hub) stop(n *node) {
	if n == nil {
		return
	}
	h.update(func() {
		n.stopping = true
		if n.init != nil {
			_ = n.init.Kill() // it may just have ended
		}
		h.awaitEnd(n)
	})
}

// run runs a job in a throwaway node, which ends early if the client goes.
func (h *hub) run(client io.Reader, r wire.Request, files []*os.File) (_ spec.Result, err error) {
	r.Spec.ID = rand.Text()
	r.Spec.Network = r.Spec.ID
	disk := filepath.Join(scratchDir, r.Spec.ID)
	if err := os.MkdirAll(disk, 0o700); err != nil {
		return spec.Result{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(disk)) }()
	n := &node{config: wire.Boot{Spec: r.Spec, Layers: []string{disk}, Job: r.Job}, files: files, consolePath: filepath.Join(disk, "console")}
	if err := h.add(n, spec.Room{}); err != nil {
		return spec.Result{}, err
	}
	go func() {
		_, _ = io.Copy(io.Discard, client)
		h.stop(n)
	}()
	h.update(func() { h.awaitEnd(n) })
	switch {
	case n.result != nil:
		return *n.result, nil
	case n.failure != nil:
		return spec.Result{}, n.failure
	}
	return spec.Result{}, errors.New("the node was shut down or restarted before the command ended")
}

// lookup finds a node of the asker's network by host name, address or alias.
func (h *hub) lookup(asker *node, name string) wire.Peer {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, n := range h.nodes {
		s := n.config.Spec
		names := append([]string{s.Hostname, s.Address.String()}, s.Aliases...)
		if n.domain != "" {
			names = append(names, s.Hostname+"."+n.domain)
		}
		for _, alias := range s.Aliases {
			// A full node's OpenSSH knows no aliases, and resolves the name.
			if host, _, _ := net.SplitHostPort(alias); asker.config.Full && host != "localhost" {
				names = append(names, host)
			}
		}
		if s.Network == asker.config.Spec.Network && slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) }) {
			return wire.Peer{Hostname: s.Hostname, Address: s.Address, Booted: n.booted}
		}
	}
	return wire.Peer{}
}
