package blocks

import (
	"maps"
	"path"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
)

const (
	nfsServerScript = "nfsserver.sh"
	nfsClientScript = "nfsclient.sh"
)

// homeSource is what the config's own steps do for the homes of a slurm block's users.
type homeSource struct {
	// mounted says that mounts cover the homes.
	mounted bool
	// server is the step that makes the controller an NFS server, or nil.
	server *StepDraft
	// readyAt is the position after the last of those steps.
	readyAt int
	// env tells the NFS scripts which of their other folders to leave alone.
	env []piece.EnvEntry
}

func (e slurmExpansion) findHomes() homeSource {
	var found homeSource
	var mounts []*StepDraft
	for i, s := range e.steps.all {
		covers := slices.ContainsFunc(slices.Collect(maps.Values(s.Mounts)), func(folder string) bool { return isWithin(e.homes, folder) })
		if covers && s.Skip == "" && e.runsOnMember(s) {
			mounts = append(mounts, s)
			found.mounted = true
			found.readyAt = i + 1
		}
	}
	if found.mounted {
		e.checkHomeMounts(mounts)
		return found
	}
	e.checkOwnHomes()
	for i, s := range e.steps.all {
		if (s.Runs(nfsServerScript) || s.Runs("install-nfsserver.sh")) && e.hosts.hasTag(e.controller.Text, s.Tag) {
			found.server = s
			found.readyAt = i + 1
		}
	}
	if taken := e.takenFolders(max(e.position, found.readyAt)); len(taken) > 0 {
		found.env = []piece.EnvEntry{{Name: "AZRIG_NFS_TAKEN", Pieces: []piece.Piece{piece.Data(strings.Join(taken, " "))}}}
	}
	return found
}

// takenFolders returns those that the controller would share beside the homes, and on which
// the config mounts something. It refuses a mount before that position which they would hide.
func (e slurmExpansion) takenFolders(position int) []string {
	var taken []string
	for _, shared := range []string{"/apps", "/data", "/scratch"} {
		if slices.ContainsFunc(e.steps.all, func(s *StepDraft) bool { return slices.Contains(e.mountedBy(s), shared) }) {
			taken = append(taken, shared)
			continue
		}
		for _, s := range e.steps.all[:position] {
			if slices.ContainsFunc(e.mountedBy(s), func(folder string) bool { return isWithin(folder, shared) }) {
				e.Log.Errorf(s.Object.ValueAt("path"), "Mounts overlap", "The slurm block shares %s from its controller, which would hide this. Choose another path, or move this below that block.", shared)
			}
		}
	}
	return taken
}

// mountedBy returns the folders on which a step mounts something on Slurm's hosts.
func (e slurmExpansion) mountedBy(s *StepDraft) []string {
	switch {
	case s.Skip != "" || !e.runsOnMember(s):
		return nil
	case s.Runs("make_filesystem.sh") && len(s.Args) > 2:
		return []string{path.Clean(s.Args[2])}
	}
	return slices.Collect(maps.Values(s.Mounts))
}

func (e slurmExpansion) runsOnMember(s *StepDraft) bool {
	return slices.ContainsFunc(e.Config.TagRules[hostsTag], func(rule config.TagRule) bool { return e.hosts.hasTag(rule.Owner, s.Tag) })
}

// checkHomeMounts requires the same homes on every host, on a file system that knows their owners.
func (e slurmExpansion) checkHomeMounts(mounts []*StepDraft) {
	for _, s := range mounts {
		if s.MountPath != "" && len(s.Args) > 0 && (s.Args[0] == "smb" || s.Args[0] == "blob" || s.Object.Flag("read_only", false)) {
			e.Log.Errorf(s.Object.ValueAt("path"), "Not for homes",
				"Slurm's users would have their homes in %s, but this mount cannot keep a private folder for each. Mount NFS there, for writing, or set homes in the slurm block to another path.", e.homes)
		}
	}
	for _, rule := range e.Config.TagRules[hostsTag] {
		mounted := slices.ContainsFunc(mounts, func(s *StepDraft) bool { return e.hosts.hasTag(rule.Owner, s.Tag) })
		if !mounted && !e.Partial {
			e.Log.Errorf(mounts[0].Object.ValueAt("tag"), "Homes are not everywhere", "This holds the homes, %s, so %q needs it too. Use the tag %q, which all of Slurm's hosts have.", e.homes, rule.Owner, hostsTag)
			return
		}
	}
}

// checkOwnHomes is for homes that the controller shares.
func (e slurmExpansion) checkOwnHomes() {
	if isWithin("/home/"+e.Config.Cluster.AdminUser, e.homes) || isWithin(e.homes, "/mnt") {
		e.Log.Errorf(e.object.ValueAt("homes"), "Invalid path", "The shared homes cannot be in %s, which is each host's own. Choose another path, such as /users.", e.homes)
	}
	for _, s := range e.steps.all {
		if s.Runs(nfsClientScript) && e.runsOnMember(s) {
			e.Log.Errorf(s.Object.ValueAt("script"), "Homes are mounted twice", "The slurm block shares the homes from its controller. Remove this step or, for homes on another server, write a mount block that covers %s.", e.homes)
		}
	}
}
