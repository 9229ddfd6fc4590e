//go:build linux

package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"azrig/resources/rehearsal/internal/node/keeper"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/store"
	"azrig/resources/rehearsal/internal/node/wire"
)

// questionTimeout bounds the calls that take no context.
const questionTimeout = 30 * time.Second

// Pool is the nodes, disks and images below one folder. Any number of
// goroutines and processes may use the same folder at once.
type Pool struct {
	dir   string
	store *store.Store
	// used says that a keeper has served this Pool.
	used atomic.Bool
	// importing is held while a root file system is looked at or imported.
	importing sync.Mutex
	// room is FullRoom, asked once.
	room func() (spec.Room, error)
}

// Open returns the pool in home. It creates nothing and starts nothing.
func Open(home string) (*Pool, error) {
	if home == "" {
		return nil, errors.New("rehearsal nodes need a folder to live in")
	}
	dir, err := filepath.Abs(filepath.Join(home, "pool"))
	if err != nil {
		return nil, err
	}
	return &Pool{dir: dir, store: store.New(dir), room: sync.OnceValues(FullRoom)}, nil
}

// Start makes the node's disk if its id is new, boots it unless it is running,
// and returns once it is booted. The node outlives this process.
func (p *Pool) Start(ctx context.Context, s spec.Spec) error {
	request := wire.Request{Verb: wire.Start, Spec: s}
	err := s.Validate()
	if err == nil && p.full(s) {
		request.Room, err = p.prepareFull(ctx, s)
	}
	if err == nil {
		_, _, err = p.call(ctx, keeper.Ensure, request)
	}
	if err != nil {
		return fmt.Errorf("cannot start node %s: %w", s.Hostname, withRemedy(err, p.dir))
	}
	return nil
}

// Running reports whether a node is on, which it also is while it reboots.
func (p *Pool) Running(id string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), questionTimeout)
	defer cancel()
	reply, _, err := p.call(ctx, keeper.Connect, wire.Request{Verb: wire.Running, ID: id})
	return reply.Yes, unlessAbsent(err)
}

// Occupied reports whether any node is known to be running.
func (p *Pool) Occupied() bool {
	ctx, cancel := context.WithTimeout(context.Background(), questionTimeout)
	defer cancel()
	reply, _, err := p.call(ctx, keeper.Connect, wire.Request{Verb: wire.Occupied})
	return err == nil && reply.Yes
}

// Stop ends a node's processes and keeps its disk. A full node first gets a few
// seconds to shut down. It need not be running.
func (p *Pool) Stop(ctx context.Context, id string) error {
	_, _, err := p.call(ctx, keeper.Connect, wire.Request{Verb: wire.Stop, ID: id})
	return unlessAbsent(err)
}

// Delete stops a node and deletes its disk. It need not exist.
func (p *Pool) Delete(ctx context.Context, id string) error {
	_, err := p.store.Disk(id)
	return p.remove(ctx, err, wire.Request{Verb: wire.Delete, ID: id})
}

// DeleteImage deletes an image, which need not exist. Its nodes live on.
func (p *Pool) DeleteImage(ctx context.Context, image string) error {
	_, err := p.store.Image(image)
	return p.remove(ctx, err, wire.Request{Verb: wire.DeleteImage, Image: image})
}

// EraseFiles deletes what nodes have written to a share of Azure Files, which is
// given as ACCOUNT/SHARE. It need not exist.
func (p *Pool) EraseFiles(share string) error {
	return discard(p.dir, filepath.Join(spec.FilesDir, share))
}

// discard first makes a folder of the pool a layer that no record lists. What only
// the hub can remove of it then goes with the next sweep.
func discard(pool, folder string) error {
	layer := filepath.Join(pool, "layers", rand.Text()[:12])
	err := os.Rename(filepath.Join(pool, folder), layer)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = os.RemoveAll(layer)
	return err
}

// remove starts no keeper to delete what a lookup found to be missing.
func (p *Pool) remove(ctx context.Context, lookup error, request wire.Request) error {
	connect := keeper.Ensure
	if errors.Is(lookup, fs.ErrNotExist) {
		connect = keeper.Connect
	}
	_, _, err := p.call(ctx, connect, request)
	return withRemedy(unlessAbsent(err), p.dir)
}

// Dial connects to a port of a node. The error wraps syscall.ECONNREFUSED while
// it reboots or if nothing listens, and syscall.EHOSTUNREACH if it is off.
func (p *Pool) Dial(ctx context.Context, id string, port int) (net.Conn, error) {
	_, sockets, err := p.call(ctx, keeper.Connect, wire.Request{Verb: wire.Dial, ID: id, Port: port})
	defer wire.Close(sockets...)
	switch {
	case errors.Is(err, keeper.ErrAbsent):
		return nil, fmt.Errorf("the node is not running: %w", syscall.EHOSTUNREACH)
	case err != nil:
		return nil, err
	case len(sockets) != 1:
		return nil, fmt.Errorf("the connection to the node did not arrive: %w", syscall.EMFILE)
	}
	return net.FileConn(sockets[0])
}

// Console returns a node's serial log: a block of host keys for each boot, and
// whatever was written to /dev/console.
func (p *Pool) Console(id string) (string, error) {
	if _, err := p.store.Disk(id); err != nil {
		return "", err
	}
	log, err := os.ReadFile(p.store.ConsolePath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(log), err
}

// HostKeys returns the keys that a node last booted with, in authorized_keys format.
func (p *Pool) HostKeys(id string) ([]string, error) {
	disk, err := p.store.Disk(id)
	return disk.HostKeys, err
}

// Capture makes an image of a stopped node, replacing any image of that id.
func (p *Pool) Capture(ctx context.Context, id, image string) error {
	if image == "" {
		return errors.New("an image needs an id")
	}
	_, _, err := p.call(ctx, keeper.Ensure, wire.Request{Verb: wire.Capture, ID: id, Image: image})
	return withRemedy(err, p.dir)
}

// Purge ends all nodes and deletes the pool. Nothing else may be using it.
func (p *Pool) Purge(ctx context.Context) error {
	if err := keeper.Dismiss(ctx, p.dir); err != nil {
		return err
	}
	if err := discard(p.dir, spec.FilesDir); err != nil {
		return err
	}
	if err := os.RemoveAll(p.dir); err == nil {
		return nil
	}
	// What is left belongs to a node's users. A new hub sweeps it away, since
	// the records that listed it are gone.
	if _, _, err := p.call(ctx, keeper.Ensure, wire.Request{Verb: wire.Running}); err != nil {
		return withRemedy(err, p.dir)
	}
	return errors.Join(keeper.Dismiss(ctx, p.dir), os.RemoveAll(p.dir))
}

// Close leaves nodes running. If there are none, it ends the keeper at once.
func (p *Pool) Close() error {
	if !p.used.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), questionTimeout)
	defer cancel()
	reply, _, err := p.call(ctx, keeper.Connect, wire.Request{Verb: wire.Retire})
	if reply.Yes {
		return keeper.AwaitExit(ctx, p.dir)
	}
	return unlessAbsent(err)
}

type connector func(ctx context.Context, dir string) (*net.UnixConn, error)

// call makes one request of the hub.
func (p *Pool) call(ctx context.Context, connect connector, request wire.Request, files ...*os.File) (reply wire.Reply, received []*os.File, err error) {
	conn, err := connect(ctx, p.dir)
	if err != nil {
		return reply, nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	p.used.Store(true)
	err = wire.Send(conn, request, files...)
	if err == nil {
		reply, received, err = wire.Receive[wire.Reply](conn)
	}
	switch {
	case err == nil:
		return reply, received, reply.Failure.Err()
	case ctx.Err() != nil:
		return reply, nil, fmt.Errorf("waiting for a rehearsal node to %s: %w", request.Verb, ctx.Err())
	}
	return reply, nil, fmt.Errorf("the keeper of rehearsal nodes ended during a request to %s: %w", request.Verb, err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, keeper.ErrAbsent) {
		return nil
	}
	return err
}
