//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"azrig/resources/rehearsal/internal/node/base"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/wire"
)

// Paths relative to the pool's folder. Each node has a tmpfs of its own on stage.
const (
	stage     = "stage"
	baseLayer = stage + "/base"
	maskLayer = stage + "/mask"
	newRoot   = stage + "/root"
)

// inert is for a mount that holds no programs or devices.
const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// enterRoot builds the node's file system and leaves the host's for good. Until
// then it writes only to fresh mounts, where no script can have left a link.
func enterRoot(config wire.Boot) error {
	if err := mountFresh("tmpfs", stage, 0, "mode=755"); err != nil {
		return err
	}
	var borrowed []string
	var err error
	if config.Full {
		err = base.WriteFull(baseLayer, config.Spec)
	} else {
		borrowed, err = base.Write(baseLayer, maskLayer, config.Spec, config.SingleID)
	}
	if err != nil {
		return fmt.Errorf("cannot write the node's base system: %w", err)
	}
	if err := mountOverlay(config, "/", baseLayer, wire.ProgramLayer); err != nil {
		return err
	}
	for _, dir := range borrowed {
		if err := mountOverlay(config, dir, baseLayer+dir, maskLayer+dir, dir); err != nil {
			return err
		}
	}
	if err := mountSpecial(config); err != nil {
		return err
	}
	if config.Full {
		if err := mountForSystemd(config); err != nil {
			return err
		}
	}
	if err := os.Chdir(newRoot); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("cannot pivot to the node's root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

// mountOverlay mounts the disk's part for dir above the given layers. The host's
// folders are only ever such layers: unlike a read-only bind, no remount makes
// them writable. Volatile spares the host a sync at every shutdown.
func mountOverlay(config wire.Boot, dir string, below ...string) error {
	part := url.QueryEscape(dir)
	var lower []string
	for _, layer := range config.Layers[1:] {
		if _, err := os.Stat(filepath.Join(layer, part)); err == nil {
			lower = append(lower, filepath.Join(layer, part))
		}
	}
	for _, layer := range below {
		lower = append(lower, strings.NewReplacer(`\`, `\\`, ":", `\:`, ",", `\,`).Replace(layer))
	}
	upper := filepath.Join(config.Layers[0], part)
	work := filepath.Join(config.Layers[0], "work", part)
	err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o700), os.MkdirAll(upper, base.SystemMode(0o755, config.SingleID)))
	if err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr,volatile", strings.Join(lower, ":"), upper, work)
	return mountFresh("overlay", filepath.Join(newRoot, dir), 0, options)
}

func mountFresh(kind, target string, flags uintptr, options string) error {
	err := os.MkdirAll(target, 0o755)
	if err == nil {
		err = unix.Mount(kind, target, kind, flags, options)
	}
	if err != nil {
		return fmt.Errorf("cannot mount %s on %s: %w", kind, filepath.Join("/", strings.TrimPrefix(target, newRoot)), err)
	}
	return nil
}

func mountSpecial(config wire.Boot) error {
	system := fmt.Sprintf("mode=%o", base.SystemMode(0o755, config.SingleID))
	terminals := "newinstance,ptmxmode=0666,mode=620"
	if config.Full {
		terminals += ",gid=5"
	}
	for _, m := range []struct {
		kind, target string
		flags        uintptr
		options      string
	}{
		{"proc", "/proc", inert, ""},
		{"tmpfs", "/sys", inert, system},
		{"tmpfs", "/run", 0, system},
		{"tmpfs", "/tmp", 0, "mode=1777"},
		{"tmpfs", "/dev", 0, system},
		{"tmpfs", "/dev/shm", 0, "mode=1777"},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, terminals},
	} {
		if err := mountFresh(m.kind, newRoot+m.target, m.flags, m.options); err != nil {
			return err
		}
	}
	if err := base.WriteVolatile(newRoot, config.Spec, config.SingleID); err != nil {
		return err
	}
	for _, device := range base.Devices() {
		if err := bind(device, newRoot+device); err != nil {
			return err
		}
	}
	return errors.Join(mountOSDisk(config), coverProc(config), mountFiles())
}

// mountFiles lets the stand-ins for mount reach the shares of Azure Files.
func mountFiles() error {
	return errors.Join(os.MkdirAll(spec.FilesDir, 0o755), os.MkdirAll(newRoot+spec.FilesMount, 0o755), bind(spec.FilesDir, newRoot+spec.FilesMount))
}

// mountOSDisk takes no memory, since nothing can be written there.
func mountOSDisk(config wire.Boot) error {
	size := base.OSDiskGB(config.Spec.Hardware)
	if config.Full || size == 0 {
		return nil
	}
	return mountFresh("tmpfs", newRoot+base.OSDiskMount, unix.MS_RDONLY, fmt.Sprintf("size=%dg", size))
}

// coverProc hides what /proc tells of the host's boot and hardware.
func coverProc(config wire.Boot) error {
	covers, err := base.WriteProc(stage, config.Spec, config.Full)
	if err != nil {
		return err
	}
	for _, path := range covers {
		if err := bind(stage+path, newRoot+path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("cannot bind %s: %w", source, err)
	}
	return nil
}
