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
	// mounts are the steps that cover the homes.
	mounts []*StepDraft
	// server is the step that makes the controller an NFS server, or nil.
	server *StepDraft
	// readyAt is the position after the last of those steps.
	readyAt int
	// env tells the NFS scripts which of their other folders to leave alone.
	env []piece.EnvEntry
}

func (b *slurmDraft) findHomes() homeSource {
	var found homeSource
	for i, s := range b.steps.all {
		covers := slices.ContainsFunc(slices.Collect(maps.Values(s.Mounts)), func(folder string) bool { return isWithin(b.homes, folder) })
		if covers && s.Skip == "" && b.runsOnMember(s) {
			found.mounts = append(found.mounts, s)
			found.readyAt = i + 1
		}
	}
	if found.mounts != nil {
		b.checkHomeMounts(found.mounts)
		return found
	}
	b.checkOwnHomes()
	for i, s := range b.steps.all {
		if (s.Runs(nfsServerScript) || s.Runs("install-nfsserver.sh")) && b.hosts.hasTag(b.controller.Text, s.Tag) {
			found.server = s
			found.readyAt = i + 1
		}
	}
	if taken := b.takenFolders(max(b.position, found.readyAt)); len(taken) > 0 {
		found.env = []piece.EnvEntry{piece.Env("AZRIG_NFS_TAKEN", piece.Data(strings.Join(taken, " ")))}
	}
	return found
}

// takenFolders returns those that the controller would share beside the homes, and on which
// the config mounts something. It refuses a mount before that position which they would hide.
func (b *slurmDraft) takenFolders(position int) []string {
	var taken []string
	for _, shared := range []string{"/apps", "/data", "/scratch"} {
		if slices.ContainsFunc(b.steps.all, func(s *StepDraft) bool { return slices.Contains(b.mountedBy(s), shared) }) {
			taken = append(taken, shared)
			continue
		}
		for _, s := range b.steps.all[:position] {
			if slices.ContainsFunc(b.mountedBy(s), func(folder string) bool { return isWithin(folder, shared) }) {
				b.Log.Errorf(s.Object.ValueAt("path"), "Mounts overlap", "The slurm block shares %s from its controller, which would hide this. Choose another path, or move this below that block.", shared)
			}
		}
	}
	return taken
}

// mountedBy returns the folders on which a step mounts something on Slurm's hosts.
func (b *slurmDraft) mountedBy(s *StepDraft) []string {
	switch {
	case s.Skip != "" || !b.runsOnMember(s):
		return nil
	case s.Runs("make_filesystem.sh") && len(s.Args) > 2:
		return []string{path.Clean(s.Args[2])}
	}
	return slices.Collect(maps.Values(s.Mounts))
}

func (b *slurmDraft) runsOnMember(s *StepDraft) bool {
	return slices.ContainsFunc(b.Config.TagRules[hostsTag], func(rule config.TagRule) bool { return b.hosts.hasTag(rule.Owner, s.Tag) })
}

// checkHomeMounts requires the same homes on every host, on a file system that knows their owners.
func (b *slurmDraft) checkHomeMounts(mounts []*StepDraft) {
	for _, s := range mounts {
		if s.MountPath != "" && len(s.Args) > 0 && (s.Args[0] == "smb" || s.Args[0] == "blob" || s.Object.Flag("read_only", false)) {
			b.Log.Errorf(s.Object.ValueAt("path"), "Not for homes",
				"Slurm's users would have their homes in %s, but this mount cannot keep a private folder for each. Mount NFS there, for writing, or set homes in the slurm block to another path.", b.homes)
		}
	}
	for _, rule := range b.Config.TagRules[hostsTag] {
		mounted := slices.ContainsFunc(mounts, func(s *StepDraft) bool { return b.hosts.hasTag(rule.Owner, s.Tag) })
		if !mounted && !b.Partial {
			b.Log.Errorf(mounts[0].Object.ValueAt("tag"), "Homes are not everywhere", "This holds the homes, %s, so %q needs it too. Use the tag %q, which all of Slurm's hosts have.", b.homes, rule.Owner, hostsTag)
			return
		}
	}
}

// checkOwnHomes is for homes that the controller shares.
func (b *slurmDraft) checkOwnHomes() {
	if isWithin("/home/"+b.Config.Cluster.AdminUser, b.homes) || isWithin(b.homes, "/mnt") {
		b.Log.Errorf(b.object.ValueAt("homes"), "Invalid path", "The shared homes cannot be in %s, which is each host's own. Choose another path, such as /users.", b.homes)
	}
	for _, s := range b.steps.all {
		if s.Runs(nfsClientScript) && b.runsOnMember(s) {
			b.Log.Errorf(s.Object.ValueAt("script"), "Homes are mounted twice", "The slurm block shares the homes from its controller. Remove this step or, for homes on another server, write a mount block that covers %s.", b.homes)
		}
	}
}
