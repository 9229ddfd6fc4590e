package blocks

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/resources"
)

const (
	mountScriptStem = "auto_netappfiles_mount"
	generatedOrigin = "generated"
	// mountRevision stands for the script's text in a step's hash. Raise it only
	// if hosts must run the script again.
	mountRevision = 2
)

//go:embed netapp_mount.sh
var mountScript string

// attachMountScript provides the script that mounts the config's NetApp
// volumes, or one pool's, and reports whether the name is one of those.
//
// The script for all volumes wins over a file in the project, which is one that
// azhpc left there, with the addresses of an earlier deployment.
func (f *scriptFinder) attachMountScript(s *StepDraft, name string) bool {
	pool, isPool := strings.CutPrefix(strings.TrimSuffix(name, ".sh"), mountScriptStem+"_")
	switch accounts := f.Config.Cluster.NetAppAccounts; {
	case name == mountScriptStem+".sh" && len(accounts) > 0:
		pool = ""
	case !isPool || path.Ext(name) != ".sh" || !hasPool(accounts, pool) || find(f.projectFolders(s.At), name) != "":
		return false
	}
	if s.env != nil && s.mountedPool != pool {
		f.Log.Errorf(s.At, "Conflicting keys", "A step can have one NetApp mount script. Move %s to a step of its own.", name)
	}
	if s.env == nil {
		s.mountedPool = pool
		s.env = mountEnv(mountedVolumes(f.Config.Cluster.NetAppAccounts, pool))
		s.MayNotMount = true // unless it turns out to be the step's own script
		f.markVolumes(s)
	}
	if !f.Options.SkipScripts {
		s.Files = append(s.Files, config.File{Name: name, Mode: executable, Content: []byte(mountScript)})
		s.attachEmbedded(embeddedDep("azrig-library.sh"))
	}
	return true
}

func hasPool(accounts []resources.NetAppAccount, name string) bool {
	return slices.ContainsFunc(accounts, func(account resources.NetAppAccount) bool {
		return slices.ContainsFunc(account.Pools, func(pool resources.NetAppPool) bool { return pool.Name == name })
	})
}

// mountedVolume is a NetApp volume that the mount script mounts.
type mountedVolume struct {
	name, folder string
	address      resources.Lookup
}

// mountedVolumes returns the NFS volumes of one pool, or of all if only is empty.
func mountedVolumes(accounts []resources.NetAppAccount, only string) []mountedVolume {
	var volumes []mountedVolume
	for _, account := range accounts {
		for _, pool := range account.Pools {
			for _, volume := range pool.Volumes {
				if volume.CIFS || volume.Mount == "" || only != "" && only != pool.Name {
					continue
				}
				address := resources.Lookup{Kind: resources.MountIP, Name: account.Name, Item: pool.Name, Path: volume.Name}
				volumes = append(volumes, mountedVolume{volume.Name, path.Clean(volume.Mount), address})
			}
		}
	}
	return volumes
}

func mountEnv(volumes []mountedVolume) []piece.EnvEntry {
	var env []piece.EnvEntry
	for i, volume := range volumes {
		env = append(env,
			piece.EnvEntry{Name: fmt.Sprint("AZRIG_NETAPP_SOURCE_", i+1), Pieces: []piece.Piece{piece.Macro(volume.address.String(), volume.address), piece.Data(":/" + volume.name)}},
			piece.EnvEntry{Name: fmt.Sprint("AZRIG_NETAPP_MOUNT_", i+1), Pieces: []piece.Piece{piece.Data(volume.folder)}})
	}
	return append(env, piece.EnvEntry{Name: "AZRIG_NETAPP_VOLUMES", Pieces: []piece.Piece{piece.Data(strconv.Itoa(len(volumes)))}})
}

// markVolumes has the mount script mark its lines in fstab, so that hosts lose a
// volume when the config does.
func (f *scriptFinder) markVolumes(s *StepDraft) {
	prefix := f.Config.Cluster.Name + ".netapp:"
	s.env = append(s.env, piece.EnvEntry{Name: "AZRIG_NETAPP_MARK", Pieces: []piece.Piece{piece.Data(prefix)}})
	s.Mounts = map[string]string{}
	for _, volume := range mountedVolumes(f.Config.Cluster.NetAppAccounts, s.mountedPool) {
		s.Mounts[prefix+volume.name] = strings.NewReplacer(`\`, `\134`, " ", `\040`).Replace(volume.folder)
	}
}
