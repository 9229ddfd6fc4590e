package spec

import "slices"

const (
	// FilesDir is the folder of the pool that has ACCOUNT/SHARE for each share of Azure Files that was mounted.
	FilesDir = "files"
	// FilesMount is where every node has that folder. tools/stand-in.sh names it too.
	FilesMount = "/run/rehearsal/files"
)

// DiskUse says what a disk is for.
type DiskUse string

// The uses of a disk.
const (
	// SystemDisk and TemporaryDisk have one partition, which is mounted.
	SystemDisk    DiskUse = "system"
	TemporaryDisk DiskUse = "temporary"
	// DataDisk starts blank, and keeps what is written to it.
	DataDisk DiskUse = "data"
	// LocalDisk is blank at first, and again after each deallocation.
	LocalDisk DiskUse = "local"
)

// Disk is a block device that a node's disk tools simulate.
type Disk struct {
	// Name is that of its file in /dev, and Links are further ones there.
	Name  string
	Links []string
	Use   DiskUse
	GB    int
	Model string
}

// HasBlankDisks reports whether there are disks for scripts to format.
func (h Hardware) HasBlankDisks() bool {
	return slices.ContainsFunc(h.Disks, func(d Disk) bool { return d.Use == DataDisk || d.Use == LocalDisk })
}
