// Package download keeps, on the workstation, the files that a step fetches from
// a host. Start with [Open].
//
// A host sends each path as a tar archive, in which nothing is trusted (unpack.go).
// A copy takes the place of the last one only when it is whole.
package download

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"azrig/internal/atomicfile"
)

// Record is the file that marks a host's folder, and says where its copies came from.
const Record = ownPrefix + "download"

// What azrig keeps for itself in a host's folder. incoming has a copy until it
// is whole, and outgoing the last one until that is in its place.
const (
	ownPrefix = ".azrig-"
	incoming  = ownPrefix + "incoming"
	outgoing  = ownPrefix + "outgoing"
)

// Name returns the name under which a path on a host is kept, or "" if it has none that will do.
func Name(source string) string {
	name := path.Base(source)
	if !isOneName(name) || name == "~" || strings.HasPrefix(strings.ToLower(name), ownPrefix) {
		return ""
	}
	return name
}

func isOneName(name string) bool {
	return name != "." && filepath.IsLocal(name) && !strings.ContainsAny(name, `/\`)
}

// Origin says which run of a step a copy is the result of.
type Origin struct {
	// Cluster tells apart those that share a downloads folder, a rehearsal among them.
	Cluster string `json:"cluster"`
	Attempt string `json:"attempt"`
	Path    string `json:"path"`
}

// kept is a copy as it was put in the folder.
type kept struct {
	Origin
	Digest string `json:"digest"`
}

// Folder holds the copies of one step from one host.
type Folder struct {
	root *os.Root
	// copies is the [Record], by name.
	copies map[string]kept
	left   allowance
}

// Open makes the folder STEP/HOST below downloads, and tidies up after a command that was killed.
func Open(downloads, step, host string) (*Folder, error) {
	if !isOneName(step) || !isOneName(host) {
		return nil, fmt.Errorf("%q and %q cannot both name a folder", step, host)
	}
	if err := os.MkdirAll(downloads, 0o755); err != nil {
		return nil, err
	}
	all, err := os.OpenRoot(downloads)
	if err != nil {
		return nil, err
	}
	defer all.Close()
	if err := all.MkdirAll(filepath.Join(step, host), 0o700); err != nil {
		return nil, err
	}
	root, err := all.OpenRoot(filepath.Join(step, host))
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root, left: allowance{bytes: MaxBytes, files: MaxFiles}}
	if err := errors.Join(f.load(), f.tidy()); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return f, nil
}

// Close ends the use of the folder.
func (f *Folder) Close() error { return f.root.Close() }

// load starts a record that is missing or damaged afresh. What is in the folder then counts as the user's.
func (f *Folder) load() error {
	text, _ := f.root.ReadFile(Record)
	if err := json.Unmarshal(text, &f.copies); err == nil && f.copies != nil {
		return nil
	}
	f.copies = map[string]kept{}
	return f.save()
}

func (f *Folder) save() error {
	text, err := json.Marshal(f.copies)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(f.root.Name(), Record), text, 0o600)
}

// tidy puts back a copy that has made way for one that never came.
func (f *Folder) tidy() error {
	displaced, _ := fs.ReadDir(f.root.FS(), outgoing) // there is seldom any
	for _, entry := range displaced {
		if f.exists(entry.Name()) {
			continue
		}
		if err := f.root.Rename(filepath.Join(outgoing, entry.Name()), entry.Name()); err != nil {
			return err
		}
	}
	return errors.Join(f.root.RemoveAll(outgoing), f.root.RemoveAll(incoming))
}

func (f *Folder) exists(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}

// Has reports whether the folder has a copy from that very origin.
func (f *Folder) Has(origin Origin) bool {
	name := Name(origin.Path)
	return f.copies[name].Origin == origin && f.exists(name)
}

// Take keeps what send writes, and returns what the user should know of it. If the rest is not
// wanted, stop is called, and must end send. The secrets are masked in text files.
func (f *Folder) Take(origin Origin, secrets []string, send func(io.Writer) error, stop func()) (notes []string, err error) {
	defer func() { err = errors.Join(err, f.tidy()) }()
	name := Name(origin.Path)
	u := &unpacker{root: f.root, name: name, secrets: secrets, left: &f.left}
	if err := u.receive(send, stop); err != nil {
		return nil, err
	}
	notes = u.notes()
	digest, err := f.digest(incoming)
	if err != nil {
		return nil, err
	}
	aside, err := f.makeWay(name, origin.Cluster, digest)
	if aside != "" {
		notes = append(notes, name+" was not as this cluster's last download left it, so it is now "+aside)
	}
	if err != nil {
		return notes, err
	}
	if err := f.root.Rename(incoming, name); err != nil {
		return notes, err
	}
	f.copies[name] = kept{Origin: origin, Digest: digest}
	return notes, f.save()
}

// makeWay frees a name for a copy with that digest. What has the name is given another, which
// it returns, unless that is the same as the new copy, or is the cluster's last one, untouched.
func (f *Folder) makeWay(name, cluster, fresh string) (aside string, err error) {
	if !f.exists(name) {
		return "", nil
	}
	last := f.copies[name]
	digest, err := f.digest(name)
	if err == nil && (digest == fresh || digest == last.Digest && cluster == last.Cluster) {
		if err := f.root.Mkdir(outgoing, 0o700); err != nil {
			return "", err
		}
		return "", f.root.Rename(name, filepath.Join(outgoing, name))
	}
	for n := 1; aside == "" || f.exists(aside); n++ {
		aside = fmt.Sprintf("%s.kept-%d", name, n)
	}
	return aside, f.root.Rename(name, aside)
}

// digest stands for a file's content, or for the names and contents of all below a folder.
func (f *Folder) digest(top string) (string, error) {
	if info, err := f.root.Lstat(top); err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return "link", err
	}
	sum := sha256.New()
	err := fs.WalkDir(f.root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		fmt.Fprintf(sum, "%q %s\n", strings.TrimPrefix(name, top), entry.Type())
		if !entry.Type().IsRegular() {
			return nil
		}
		file, err := f.root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		size, err := io.Copy(sum, file)
		fmt.Fprintln(sum, size)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
