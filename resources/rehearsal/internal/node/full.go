//go:build linux

package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"azrig/resources/rehearsal/internal/node/keeper"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
	"azrig/resources/rehearsal/internal/rootfs"
)

const importPatience = 30 * time.Minute

// Inside reports whether this process runs on a node.
func Inside() bool {
	_, err := os.Stat(wire.NodeProgram)
	return err == nil
}

// full reports whether a node is a full one, or would be if it were started.
func (p *Pool) full(s spec.Spec) bool {
	if disk, err := p.store.Disk(s.ID); err == nil {
		return disk.Full
	}
	origin, _ := p.store.Origin(s) // a root that is yet to be imported is full too
	return origin.Full
}

func (p *Pool) prepareFull(ctx context.Context, s spec.Spec) (spec.Room, error) {
	room, err := p.room()
	if _, missing := p.store.Disk(s.ID); err == nil && missing != nil && s.Image == "" {
		err = p.Import(ctx, s.Rootfs, false)
	}
	return room, err
}

// Import copies a root file system into the pool, unless it is there. With
// refresh it also replaces a copy whose source has changed. Disks keep the copy
// that they were made from. Source comes from [rootfs.Parse].
func (p *Pool) Import(ctx context.Context, source string, refresh bool) error {
	p.importing.Lock()
	defer p.importing.Unlock()
	have, missing := p.store.Root(source)
	if missing == nil && !refresh {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, importPatience)
	defer cancel()
	content, err := rootfs.Find(ctx, source)
	if err == nil && content.Version != have.Version {
		err = p.send(ctx, source, content)
	}
	if err != nil {
		return fmt.Errorf("cannot use the root file system %s: %w", source, withRemedy(err, p.dir))
	}
	return nil
}

// send ends the stream with a mark, so that one cut short is never taken for whole.
func (p *Pool) send(ctx context.Context, source string, content rootfs.Content) error {
	archive, packed, err := os.Pipe()
	if err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() {
		defer packed.Close()
		err := content.Write(packed)
		if err == nil {
			_, err = packed.WriteString(wire.EndOfImport)
		}
		written <- err
	}()
	_, _, err = p.call(ctx, keeper.Ensure, wire.Request{Verb: wire.Import, ID: source, Version: content.Version}, archive)
	archive.Close()
	if failure := <-written; !errors.Is(failure, syscall.EPIPE) {
		return cmp.Or(failure, err)
	}
	return err
}
