// Package mount finds the cluster's mounts that a host should no longer have, and
// undoes them. Start with [Stale].
package mount

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/internal/shell"
	"azrig/steps/internal/runner"
)

// UnmountSource is bash that undoes the mount in the variables mark and folder.
//
//go:embed unmount.sh
var UnmountSource string

// unmountTimeout is longer than the two minutes that unmount.sh gives umount.
const unmountTimeout = 3 * time.Minute

// Mount is one of the cluster's lines in a host's fstab.
type Mount struct {
	Step, Mark, Folder string
	// wanted marks one that must go only because it lies inside one that is not.
	// Its step mounts it again.
	wanted bool
}

// Stale compares a host's mounts with the wanted folders, by mark, and returns
// those that must go, inner ones first. A folder that is wanted under another
// mark is left to that mark's step, which can keep it mounted.
func Stale(cluster string, node runner.Node, wanted map[string]string) []Mount {
	wantedFolders := slices.Collect(maps.Values(wanted))
	var ours []Mount
	for mark, folder := range node.Mounts {
		if step := stepOf(mark, cluster, node); step != "" {
			ours = append(ours, Mount{Step: step, Mark: mark, Folder: folder, wanted: wanted[mark] != "" || slices.Contains(wantedFolders, folder)})
		}
	}
	stale := list.Filter(ours, func(mount Mount) bool {
		undoes := func(outer Mount) bool { return !outer.wanted && strings.HasPrefix(mount.Folder, outer.Folder+"/") }
		return !mount.wanted || slices.ContainsFunc(ours, undoes)
	})
	slices.SortFunc(stale, func(a, b Mount) int { return cmp.Compare(b.Folder, a.Folder) })
	return stale
}

// stepOf is empty for another cluster's mark. A mark is CLUSTER.STEP or
// CLUSTER.netapp:VOLUME. Where more dots make that ambiguous, the cluster's own records decide.
func stepOf(mark, cluster string, node runner.Node) string {
	step, ours := strings.CutPrefix(mark, cluster+".")
	if !ours || strings.Contains(step, ".") && node.Journal.Last(step) == nil {
		return ""
	}
	return step
}

// Describe says why stale mounts go.
func Describe(stale []Mount) string {
	var folders []string
	for _, mount := range stale {
		if !mount.wanted {
			folders = append(folders, mount.Folder)
		}
	}
	return "the config no longer has " + strings.Join(folders, ", ")
}

// Unmounting returns the command that undoes the mount.
func (m Mount) Unmounting() runner.Helper {
	return runner.Helper{
		Doing: "unmounting " + m.Folder, Timeout: unmountTimeout,
		Line:  `exec bash --norc -c '[ $UID = 0 ] || set -- sudo -n "$@"; exec "$@"' bash bash --norc -s`,
		Stdin: strings.NewReader("{ " + shell.Join("declare", "mark="+m.Mark, "folder="+m.Folder) + "\n" + UnmountSource + "\n} </dev/null\n"),
	}
}
