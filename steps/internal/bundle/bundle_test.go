package bundle

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"azrig/internal/tarball"
)

func TestTheStampFollowsContentModeAndLayout(t *testing.T) {
	a := Text("a", 0o600, []byte("1"))
	b := Text("b", 0o600, nil)
	stamp := New([]File{a, b}, Layout{}).Stamp
	if New([]File{b, a}, Layout{Names: []string{"a", "b"}}).Stamp != stamp {
		t.Error("the order of files counts")
	}
	for change, other := range map[string]*Bundle{
		"content": New([]File{Text("a", 0o600, []byte("2")), b}, Layout{}),
		"mode":    New([]File{Text("a", 0o700, []byte("1")), b}, Layout{}),
		"layout":  New([]File{a, b}, Layout{Names: []string{"c"}}),
	} {
		if other.Stamp == stamp {
			t.Errorf("the %s does not count", change)
		}
	}
}

func TestAnArchiveEndsWithItsStamp(t *testing.T) {
	files := []File{Text("scripts/a/b", 0o700, []byte("1")), {Name: "scripts/key", Link: ".ssh/id_rsa"}}
	var packed bytes.Buffer
	if err := tarball.Write(&packed, New(files, Layout{}).archive(Owner{1000, 100, "/home/a"}, false)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for archive := tar.NewReader(&packed); ; {
		header, err := archive.Next()
		if err != nil {
			break
		}
		got = append(got, fmt.Sprint(header.Name, " ", header.Uid, header.Linkname))
	}
	want := []string{"./ 1000", "scripts/ 1000", "scripts/a/ 1000", "scripts/a/b 1000", "scripts/key 1000/home/a/.ssh/id_rsa", ".azrig-stamp 1000"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFileThatChangesOnTheWayIsRefused(t *testing.T) {
	file := Text("big", 0o600, []byte("before"))
	file.Path = filepath.Join(t.TempDir(), "big")
	if err := os.WriteFile(file.Path, []byte("after!"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := file.copyTo(io.Discard); err == nil || !strings.Contains(err.Error(), "changed during the build") {
		t.Errorf("got %v", err)
	}
}

func TestPruningSparesWhatScriptsMade(t *testing.T) {
	folder := t.TempDir()
	files := []File{Text("scripts/kept", 0o600, nil), Text("scripts/old/gone", 0o600, nil), Text("scripts/made", 0o600, nil)}
	if err := New(files, Layout{}).Unpack(folder); err != nil {
		t.Fatal(err)
	}
	for _, names := range [][]string{Names(files[:2]), Names(files[:1])} {
		if err := (Layout{Names: names}).Prune(folder); err != nil {
			t.Fatal(err)
		}
	}
	if left, err := os.ReadDir(filepath.Join(folder, "scripts")); len(left) != 2 || left[0].Name() != "kept" || left[1].Name() != "made" {
		t.Errorf("left %v, %v", left, err)
	}
}
