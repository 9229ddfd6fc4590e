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
		s.MayNotMount = true // unless it turns out to be the step's own script
		f.passVolumes(s, pool)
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

// passVolumes tells the mount script the NFS volumes of one pool, or of all if only is
// empty. It marks their lines in fstab, so that hosts lose a volume when the config does.
func (f *scriptFinder) passVolumes(s *StepDraft, only string) {
	mark := f.Config.Cluster.Name + ".netapp:"
	s.Mounts = map[string]string{}
	count := 0
	for _, account := range f.Config.Cluster.NetAppAccounts {
		for _, pool := range account.Pools {
			for _, volume := range pool.Volumes {
				if volume.CIFS || volume.Mount == "" || only != "" && only != pool.Name {
					continue
				}
				count++
				folder := path.Clean(volume.Mount)
				address := resources.Lookup{Kind: resources.MountIP, Name: account.Name, Item: pool.Name, Path: volume.Name}
				s.env = append(s.env,
					piece.Env(fmt.Sprint("AZRIG_NETAPP_SOURCE_", count), piece.Lookup(address), piece.Data(":/"+volume.Name)),
					piece.Env(fmt.Sprint("AZRIG_NETAPP_MOUNT_", count), piece.Data(folder)))
				s.Mounts[mark+volume.Name] = strings.NewReplacer(`\`, `\134`, " ", `\040`).Replace(folder)
			}
		}
	}
	s.env = append(s.env, piece.Env("AZRIG_NETAPP_VOLUMES", piece.Data(strconv.Itoa(count))), piece.Env("AZRIG_NETAPP_MARK", piece.Data(mark)))
}
