package login

import (
	"fmt"
	"path/filepath"

	"azrig/internal/list"
	"azrig/steps/remote"
)

// standInsFile is the state's file for the keys of a rehearsal's stand-ins for existing hosts.
const standInsFile = "provided_known_hosts"

// TrustStandIns keeps the known_hosts lines of a rehearsal's stand-ins.
func (o *Operator) TrustStandIns(lines string) error {
	return o.State.WriteFile(standInsFile, []byte(lines))
}

// LacksStandIns is true in a rehearsal until its first build has made them.
func (o *Operator) LacksStandIns() bool {
	return o.StandIns && !exists(filepath.Join(o.State.Dir, standInsFile))
}

// knownHosts is the files that vouch for existing hosts.
type knownHosts struct {
	// only is set if the config makes that file the only authority.
	only string
	// usual are the files for a host of which ~/.ssh/config says nothing.
	usual []*remote.KnownHosts
	// files has those that have been read, by path.
	files map[string]*remote.KnownHosts
}

func (o *Operator) readKnownHosts() (known *knownHosts, err error) {
	known = &knownHosts{files: map[string]*remote.KnownHosts{}}
	path := filepath.Join(o.Home, ".ssh", "known_hosts")
	switch {
	case len(o.Config.Hosts) == 0 && o.Config.ExternalJump == nil:
		return known, nil
	case o.StandIns:
		path = filepath.Join(o.State.Dir, standInsFile)
	case o.Config.KnownHosts != "":
		path = o.Config.KnownHosts
		known.only = path
		if !exists(path) {
			return nil, fmt.Errorf("reading known hosts: %s: no such file", path)
		}
	}
	known.usual, err = known.read([]string{path})
	return known, err
}

// read reads those of the files that exist, each only once.
func (k *knownHosts) read(paths []string) ([]*remote.KnownHosts, error) {
	var files []*remote.KnownHosts
	for _, path := range list.Filter(paths, exists) {
		if k.files[path] == nil {
			file, err := remote.ReadKnownHosts(path)
			if err != nil {
				return nil, err
			}
			k.files[path] = file
		}
		files = append(files, k.files[path])
	}
	return files, nil
}

// vouch returns the first file that lists an endpoint, or nil, and what it says.
func vouch(files []*remote.KnownHosts, endpoint remote.Endpoint) (remote.Trust, *remote.KnownHosts) {
	for _, file := range files {
		if trust, ok := file.Trust(endpoint); ok {
			return trust, file
		}
	}
	return remote.Trust{}, nil
}
