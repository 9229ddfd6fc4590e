package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"azrig/internal/tarball"
)

// maxInMemory is the size up to which a stream is packed once, for all the hosts that take it.
const maxInMemory = 512 << 10

// Stream is a tar file, which may be written many times at once.
type Stream struct {
	Size  int64
	Write func(io.Writer) error
}

// Owner is the admin's account on a host.
type Owner struct {
	UID, GID int
	Home     string
}

// IDs returns UID:GID.
func (o Owner) IDs() string { return fmt.Sprintf("%d:%d", o.UID, o.GID) }

type variant struct {
	Owner
	withoutBulk bool
}

// Stream returns the archive for an owner, with or without the bundle's Bulk.
func (b *Bundle) Stream(owner Owner, withoutBulk bool) (Stream, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := variant{owner, withoutBulk}
	if stream, ok := b.streams[key]; ok {
		return stream, nil
	}
	stream, err := newStream(b.archive(owner, withoutBulk))
	if err == nil {
		b.streams[key] = stream
	}
	return stream, err
}

// Stream is unpacked before that of the rest of a bundle.
func (b *Bulk) Stream(owner Owner) (Stream, error) {
	return newStream(entriesOf(b.files, owner, b.when))
}

// archive ends with the stamp, which vouches for the rest. That is executable so
// that the node can tell a noexec mount.
func (b *Bundle) archive(owner Owner, withoutBulk bool) []tarball.Entry {
	files := slices.Clone(b.files)
	when := justPast()
	if withoutBulk {
		sent := ByName(b.Bulk.files)
		files = slices.DeleteFunc(files, func(file File) bool { return sent[file.Name].Name != "" })
		when = b.Bulk.when
	}
	stamp := Text(".azrig-stamp", 0o755, []byte(b.Stamp+"\n"))
	return entriesOf(append(files, stamp), owner, when)
}

// justPast is the time for all of an archive's entries, so that any later write changes it.
func justPast() time.Time { return time.Now().Add(-2 * time.Second).Truncate(time.Second) }

func entriesOf(files []File, owner Owner, when time.Time) []tarball.Entry {
	var entries []tarball.Entry
	for _, file := range files {
		entry := tarball.Entry{Header: tar.Header{Name: file.Name, Mode: int64(file.Mode.Perm()), Size: file.Size}, Body: file.copyTo}
		if file.IsLink() {
			entry = tarball.Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: file.Name, Mode: 0o777, Linkname: path.Join(owner.Home, file.Link)}}
		}
		entries = append(entries, entry)
	}
	top := tarball.Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755}}
	entries = append([]tarball.Entry{top}, tarball.WithFolders(entries)...)
	for i := range entries {
		entries[i].Uid = owner.UID
		entries[i].Gid = owner.GID
		entries[i].ModTime = when
		entries[i].Format = tar.FormatGNU
	}
	return entries
}

func newStream(entries []tarball.Entry) (Stream, error) {
	size, err := tarball.Size(entries)
	if err != nil || size > maxInMemory {
		return Stream{Size: size, Write: func(w io.Writer) error { return writeBuffered(w, entries) }}, err
	}
	var packed bytes.Buffer
	err = tarball.Write(&packed, entries)
	return Stream{Size: size, Write: func(w io.Writer) error {
		_, err := w.Write(packed.Bytes())
		return err
	}}, err
}

func writeBuffered(w io.Writer, entries []tarball.Entry) error {
	buffered := bufio.NewWriterSize(w, 32<<10)
	if err := tarball.Write(buffered, entries); err != nil {
		return err
	}
	return buffered.Flush()
}
