// Package node runs rehearsal nodes: small Linux machines made of namespaces,
// with a disk of their own. A light node has the host's programs, read-only. A
// full node boots the systemd of a root file system.
//
// Start with [Open]. A [Pool] talks to a detached keeper process, whose child,
// the hub, owns a user namespace and one bridge per network, and starts each
// node's init. All of them are this program run again, so a program or test
// that uses a Pool must call [Main] before anything else.
//
// Nodes guard against mistakes in scripts, not against hostile code.
package node

import (
	"io"

	"azrig/resources/rehearsal/internal/node/spec"
)

// Command is a program to run in a throwaway node.
type Command struct {
	// Dir is copied in, never bound, and the copy is the working directory.
	Dir string
	// Env holds NAME=value pairs, added to those of a fresh login.
	Args, Env []string
	// Output receives standard output and standard error. Nil discards them.
	Output io.Writer
	// Root runs the program as root instead of as an admin who may use sudo.
	Root         bool
	Distribution string
	Hardware     spec.Hardware
}
