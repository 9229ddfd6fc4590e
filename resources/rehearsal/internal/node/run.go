//go:build linux

package node

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"azrig/internal/tarball"
	"azrig/resources/rehearsal/internal/node/keeper"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// Run runs a command in a throwaway node that has no network and none of the
// caller's environment. A command that fails is a Result, not an error.
// Whatever it leaves running ends with it, as it does itself when ctx ends.
func (p *Pool) Run(ctx context.Context, c Command) (spec.Result, error) {
	request := wire.Request{Verb: wire.Run, Job: &wire.Job{Args: c.Args, Env: c.Env, Root: c.Root}, Spec: spec.Spec{
		ID: "local", Hostname: "local", Address: netip.AddrFrom4([4]byte{10, 0, 0, 4}), AdminUser: "azrig",
		Distribution: c.Distribution, Hardware: c.Hardware, NoSSH: true,
	}}
	if len(c.Args) == 0 {
		return spec.Result{}, errors.New("there is no command to run")
	}
	if err := request.Spec.Validate(); err != nil {
		return spec.Result{}, err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	streams, err := p.openStreams(c, abort)
	if err != nil {
		return spec.Result{}, err
	}
	reply, _, err := p.call(ctx, keeper.Ensure, request, streams.archive, streams.output)
	if failure := streams.finish(); failure != nil {
		return spec.Result{}, failure
	}
	if err != nil {
		return spec.Result{}, fmt.Errorf("cannot run %s in a rehearsal node: %w", c.Args[0], withRemedy(err, p.dir))
	}
	return reply.Result, nil
}

// streams feeds a node its folder and collects its output, through pipes: a
// node is never handed a file of the caller's.
type streams struct {
	// archive and output are the node's ends.
	archive, output *os.File
	// abandoned is closed once the request to the hub is over.
	abandoned         chan struct{}
	copies            sync.WaitGroup
	packErr, writeErr error
}

func (p *Pool) openStreams(c Command, abort func()) (*streams, error) {
	archive, packed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	printed, output, err := os.Pipe()
	if err == nil {
		err = output.Chmod(0o666) // so that any user of the node can open /dev/stdout
	}
	if err != nil {
		wire.Close(archive, packed, printed, output)
		return nil, err
	}
	s := &streams{archive: archive, output: output, abandoned: make(chan struct{})}
	s.copies.Go(func() {
		defer packed.Close()
		if err := pack(packed, c.Dir, p.dir); err != nil && !errors.Is(err, syscall.EPIPE) {
			s.packErr = fmt.Errorf("cannot copy %s into a rehearsal node: %w", c.Dir, err)
			abort()
			<-s.abandoned // tar would take an early end for a whole archive
		}
	})
	s.copies.Go(func() {
		defer printed.Close()
		if c.Output != nil {
			_, s.writeErr = io.Copy(c.Output, printed)
		}
		_, _ = io.Copy(io.Discard, printed)
	})
	return s, nil
}

// finish returns once the node has gone and all its output is written.
func (s *streams) finish() error {
	wire.Close(s.archive, s.output)
	close(s.abandoned)
	s.copies.Wait()
	return errors.Join(s.packErr, s.writeErr)
}

// pack writes dir as a tar stream, without the pool's own folder.
func pack(w io.Writer, dir, pool string) error {
	if dir == "" {
		return tarball.Write(w, nil)
	}
	var entries []tarball.Entry
	// The last dot follows a link, and refuses a file.
	err := filepath.WalkDir(dir+"/.", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 { // sockets, pipes and devices are left out
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if isFolder(info, pool) {
			return fs.SkipDir
		}
		name, err := filepath.Rel(dir, path)
		if err != nil || name == "." {
			return err
		}
		header, err := describe(path, name, info)
		entries = append(entries, tarball.FromDisk(header, path))
		return err
	})
	if err != nil {
		return err
	}
	return tarball.Write(w, entries)
}

// isFolder looks each time, as the first Run makes the pool while this walks.
func isFolder(info fs.FileInfo, path string) bool {
	if !info.IsDir() {
		return false
	}
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

// describe keeps a link as a link.
func describe(path, name string, info fs.FileInfo) (header tar.Header, err error) {
	header = tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatGNU}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	default:
		header.Size = info.Size()
	}
	return header, err
}
