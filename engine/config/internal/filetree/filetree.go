// Package filetree lists the files below a path, and recognises the operator's
// key among them. Start with [Tree].
package filetree

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"azrig/engine/config"
	"azrig/engine/config/internal/limits"
	"azrig/engine/config/internal/source"
	"azrig/steps/download"
)

// Tree lists readable files. It follows symbolic links.
type Tree struct {
	Files []config.File
	// Skip, if set, picks the folders to leave out, below the first.
	Skip func(fs.FileInfo) bool
	// Keys are the operator's, to which a link may lead before they are made.
	Keys Keys
}

// Add takes a file, or all files below a folder. above holds the folders that
// it is already inside.
func (t *Tree) Add(name, found string, above []fs.FileInfo) error {
	info, err := os.Stat(found)
	key, isKey := t.Keys.Find(found, info)
	switch {
	case isKey:
		key.Name = name
		t.Files = append(t.Files, key)
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", found, source.WithoutPath(err))
	case len(t.Files) >= limits.DepFiles:
		return fmt.Errorf("%s: this makes more than %d files", filepath.Dir(found), limits.DepFiles)
	case info.Mode().IsRegular():
		return t.addFile(config.File{Name: name, Mode: info.Mode().Perm(), Path: found})
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", found)
	case t.skips(found, info, len(above)):
		return nil
	case slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return fmt.Errorf("%s links to a folder that contains it", found)
	}
	entries, err := os.ReadDir(found)
	for _, entry := range entries {
		if err := t.Add(path.Join(name, entry.Name()), filepath.Join(found, entry.Name()), append(above, info)); err != nil {
			return err
		}
	}
	return err
}

// downloadDepth is how far below a project a host's downloads lie: in downloads/STEP/HOST.
const downloadDepth = 3

// skips leaves out what steps have downloaded too, unless the tree starts within the downloads.
func (t *Tree) skips(folder string, info fs.FileInfo, depth int) bool {
	if t.Skip != nil && depth > 0 && t.Skip(info) {
		return true
	}
	_, err := os.Lstat(filepath.Join(folder, download.Record))
	return err == nil && depth >= downloadDepth
}

func (t *Tree) addFile(file config.File) error {
	opened, err := os.Open(file.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, source.WithoutPath(err))
	}
	t.Files = append(t.Files, file)
	return opened.Close()
}
