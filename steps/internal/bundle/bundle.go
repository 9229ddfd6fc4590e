// Package bundle carries files to a working folder: to a host's as a tar stream,
// and to the workstation's directly. Start with [New].
package bundle

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// File is one file of the working folder.
type File struct {
	// Name is a slash-separated path below the folder.
	Name string
	Mode fs.FileMode
	Size int64
	Sum  [sha256.Size]byte
	// Content is the file, unless Path says where to read it.
	Content []byte
	Path    string
	// Link makes it a symbolic link instead, to this path below the admin's home.
	// On the workstation it leads to Path.
	Link string
}

// Text returns a file whose content is in memory.
func Text(name string, mode fs.FileMode, content []byte) File {
	return File{Name: name, Mode: mode, Size: int64(len(content)), Sum: sha256.Sum256(content), Content: content}
}

// IsLink reports whether the file is a symbolic link.
func (f File) IsLink() bool { return f.Link != "" }

// Names leaves out links, whose time is not their own.
func Names(files []File) []string {
	var names []string
	for _, file := range files {
		if !file.IsLink() {
			names = append(names, file.Name)
		}
	}
	return names
}

// ByName indexes files. Of two with one name, it has the later.
func ByName(files []File) map[string]File {
	named := map[string]File{}
	for _, file := range files {
		named[file.Name] = file
	}
	return named
}

// Bundle is a set of files that travel together, as one tar stream.
type Bundle struct {
	// Stamp identifies the content. The node keeps it beside the files.
	Stamp string
	// Contents lists, as SUM:NAME, all that belongs in the folder.
	Contents  []string
	NeedsExec bool
	// Bulk, if set, has some of its files.
	Bulk  *Bulk
	files []File

	mu      sync.Mutex // guards streams
	streams map[variant]Stream
}

// Bulk is a part of one or more bundles that can travel by itself, as the same
// bytes for every host whose admin has the same ids.
type Bulk struct {
	// Name identifies the content.
	Name  string
	files []File
	// when is the time of its files, and so of the rest of their bundles.
	when time.Time
}

// NewBulk takes files that are not links.
func NewBulk(files []File) *Bulk {
	b := New(files, Layout{})
	return &Bulk{Name: b.Stamp, files: b.files, when: justPast()}
}

// Layout describes the whole of a working folder, of which a bundle may be a part.
type Layout struct {
	// Names has every file. Any other that was sent before is removed.
	Names []string
	// NeedsExec says that some are run without an interpreter named.
	NeedsExec bool
}

// New returns a bundle of files whose names differ.
func New(files []File, layout Layout) *Bundle {
	b := &Bundle{files: slices.Clone(files), NeedsExec: layout.NeedsExec, streams: map[variant]Stream{}}
	slices.SortFunc(b.files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	own := map[string]bool{}
	for _, file := range b.files {
		own[file.Name] = true
		b.Contents = append(b.Contents, file.entry())
	}
	for _, name := range layout.Names {
		if !own[name] {
			b.Contents = append(b.Contents, "-:"+name)
		}
	}
	b.Stamp = fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(b.Contents, "\x00"))))
	return b
}

// entry returns SUM:NAME. The sum starts with an x if the file is executable.
func (f File) entry() string {
	entry := fmt.Sprintf("%o%.8x:%s", f.Mode, f.Sum, f.Name)
	if f.Mode&0o100 != 0 {
		return "x" + entry
	}
	return entry
}

func (f File) copyTo(w io.Writer) error {
	if f.Path == "" {
		_, err := w.Write(f.Content)
		return err
	}
	in, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, sum), io.LimitReader(in, f.Size)); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), f.Sum[:]) {
		return fmt.Errorf("%s changed during the build; build again", f.Path)
	}
	return nil
}
