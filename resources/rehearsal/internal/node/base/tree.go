//go:build linux

package base

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// SystemMode is the mode for something that only root should change. With a
// single uid every user owns every file, so the owner gets no more than others
// do. Root still gets through, on its capabilities.
func SystemMode(mode fs.FileMode, singleID bool) fs.FileMode {
	if !singleID {
		return mode
	}
	return mode&^0o700 | mode&0o007<<6
}

// Tree writes files below a folder, with their parents, and keeps the first
// error. Modes pass through SystemMode, and assume a umask of 0.
type Tree struct {
	root     string
	singleID bool
	err      error
}

// NewTree returns a writer for the folder root.
func NewTree(root string, singleID bool) *Tree { return &Tree{root: root, singleID: singleID} }

// Err returns the first error.
func (t *Tree) Err() error { return t.err }

// Fail records an error, unless it is nil or not the first.
func (t *Tree) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// place makes a name's parents, and returns its path.
func (t *Tree) place(name string) string {
	path := filepath.Join(t.root, name)
	t.Fail(os.MkdirAll(filepath.Dir(path), SystemMode(0o755, t.singleID)))
	return path
}

// Dir makes a folder if it is missing.
func (t *Tree) Dir(name string, mode fs.FileMode) {
	t.Fail(os.MkdirAll(t.place(name), SystemMode(mode, t.singleID)))
}

// File replaces a file or a link with a file.
func (t *Tree) File(name string, mode fs.FileMode, content string) {
	t.replace(name, func(path string) error { return t.write(path, os.O_EXCL, mode, content) })
}

// Append adds to a file. The mode applies if it is new.
func (t *Tree) Append(name string, mode fs.FileMode, content string) {
	t.Fail(t.write(t.place(name), os.O_APPEND, mode, content))
}

func (t *Tree) write(path string, flag int, mode fs.FileMode, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, SystemMode(mode, t.singleID))
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// Link makes or replaces a symbolic link.
func (t *Tree) Link(name, target string) {
	t.replace(name, func(path string) error { return os.Symlink(target, path) })
}

// replace makes the parents, and removes what is in the way, only if create
// fails without that. Every boot writes hundreds of names, and few need either.
func (t *Tree) replace(name string, create func(path string) error) {
	if err := create(filepath.Join(t.root, name)); err != nil {
		path := t.place(name)
		t.Fail(errors.Join(os.RemoveAll(path), create(path)))
	}
}

// Copy copies a file, if it can be read, without any set-id bit.
func (t *Tree) Copy(name, source string) {
	info, missing := os.Stat(source)
	if missing != nil || !info.Mode().IsRegular() {
		return
	}
	if content, err := os.ReadFile(source); err == nil {
		t.File(name, info.Mode().Perm(), string(content))
	}
}

func (t *Tree) has(name string) bool {
	_, err := os.Lstat(filepath.Join(t.root, name))
	return err == nil
}
