//go:build linux

package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"azrig/resources/rehearsal/internal/node/spec"
)

// Probe starts a node in a temporary folder and runs sudo in it. It returns nil
// if that works, and otherwise why it did not and what to do.
func Probe() (err error) {
	home, err := os.MkdirTemp(probeParent(), "azrig-probe-")
	if err != nil {
		return fmt.Errorf("cannot create a folder to try a rehearsal node in: %w", err)
	}
	pool, err := Open(home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close(), os.RemoveAll(home)) }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return pool.try(ctx)
}

// try uses a node with a disk and a network, which a throwaway one lacks.
func (p *Pool) try(ctx context.Context) error {
	const id = "probe"
	err := p.Start(ctx, spec.Spec{ID: id, Hostname: id, AdminUser: id, Address: netip.AddrFrom4([4]byte{10, 0, 0, 4})})
	if deleted := p.Delete(ctx, id); err != nil || deleted != nil {
		return cmp.Or(err, deleted)
	}
	var output strings.Builder
	result, err := p.Run(ctx, Command{Args: []string{"bash", "-c", "sudo touch /etc/probe"}, Output: &output})
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("a rehearsal node cannot run this machine's programs: it needs bash, tar and coreutils under /usr or /bin, but got: %s", strings.TrimSpace(output.String()))
	}
	return err
}

// probeParent avoids a temporary folder that could not hold a rehearsal home,
// since that says nothing about the real one.
func probeParent() string {
	cache, err := os.UserCacheDir()
	if err != nil || unsuitable(os.TempDir()) == "" {
		return os.TempDir()
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return os.TempDir()
	}
	return cache
}

// unsuitable says why a folder's file system cannot hold disks, or is empty.
func unsuitable(dir string) string {
	var stat unix.Statfs_t
	for unix.Statfs(dir, &stat) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if stat.Flags&unix.ST_NOEXEC != 0 {
		return "a file system mounted noexec"
	}
	return map[uint32]string{
		unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.NFS_SUPER_MAGIC: "NFS", unix.V9FS_MAGIC: "a 9p share",
		unix.FUSE_SUPER_MAGIC: "FUSE", unix.SMB2_SUPER_MAGIC: "SMB", unix.CIFS_SUPER_MAGIC: "SMB", unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs",
	}[uint32(stat.Type)]
}
