package filetree

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"azrig/engine/config"
	"azrig/engine/config/internal/source"
)

// The files of the cluster's key, which hosts get in place of the operator's.
const (
	ClusterKeyFile    = "id_rsa"
	clusterPublicFile = "id_rsa.pub"
)

// maxLinks is how many symbolic links Linux follows.
const maxLinks = 40

// Keys are the paths of the private keys that azrig may log in with.
// They never leave the workstation, whatever links to them or copies them.
type Keys []string

// Find recognises either half of a key. info is nil for a link that leads nowhere.
func (keys Keys) Find(path string, info fs.FileInfo) (config.File, bool) {
	for _, key := range keys {
		if isSame(path, info, key) {
			return config.File{Mode: 0o600, Path: key, Key: ClusterKeyFile}, true
		}
		if isSame(path, info, key+".pub") {
			return config.File{Mode: 0o644, Path: key + ".pub", Key: clusterPublicFile}, true
		}
	}
	return config.File{}, false
}

// isSame reports whether a file has the key's content, or will once that is made.
func isSame(path string, info fs.FileInfo, key string) bool {
	if info == nil {
		return linkTarget(path) == linkTarget(key)
	}
	keyInfo, err := os.Stat(key)
	if err != nil || !info.Mode().IsRegular() || info.Size() != keyInfo.Size() || info.Size() == 0 {
		return false
	}
	content, unreadable := os.ReadFile(path)
	keyContent, _ := os.ReadFile(key) // a key that cannot be read has no copy that can be told
	return unreadable == nil && bytes.Equal(content, keyContent)
}

// linkTarget follows links to a file that need not exist.
func linkTarget(path string) string {
	for range maxLinks {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = source.Resolve(filepath.Dir(path), target)
	}
	return path
}
