package rehearsal

import (
	"context"
	"io"

	"azrig/resources/rehearsal/internal/node"
	"azrig/resources/rehearsal/internal/rootfs"
)

// ErrBadRootfs is wrapped by the error for a root file system, or a package
// for one, that is wrongly named.
var ErrBadRootfs = rootfs.ErrBad

// RootfsOptions say what [BuildRootfs] makes.
type RootfsOptions struct {
	// Include names packages to install besides those that every node has.
	Include []string
	// Refresh builds anew although the cache has such a root.
	Refresh bool
	// Progress, if set, receives the output of mmdebstrap.
	Progress io.Writer
}

// BuildRootfs returns the path of a tarball for [Options.Rootfs]. It is built
// from this machine's own apt sources, once, and kept in the user's cache.
// Processes that ask for the same one at once share one build.
func BuildRootfs(ctx context.Context, o RootfsOptions) (string, error) {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	return rootfs.Build(ctx, o.Include, o.Refresh, o.Progress)
}

// FullNodeRoom says in a sentence how many full nodes this machine can run at
// once. The error says why it can run none, and what would let it.
func FullNodeRoom() (string, error) {
	room, err := node.FullRoom()
	return room.String(), err
}

// importRootfs readies the chosen root file system before the first change to
// the cloud, so that a bad one leaves nothing behind, and reading costs nothing.
func (c *Cloud) importRootfs(ctx context.Context) error {
	c.importing.Lock()
	defer c.importing.Unlock()
	if c.imported || c.plane.Rootfs == "" {
		return nil
	}
	room, err := FullNodeRoom()
	if err != nil {
		return err
	}
	if err := c.plane.Attend(ctx); err != nil {
		return err
	}
	c.plane.Notice(room)
	err = c.pool.Import(ctx, c.plane.Rootfs, true)
	c.imported = err == nil
	return err
}
