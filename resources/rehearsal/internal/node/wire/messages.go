//go:build linux

package wire

import (
	"errors"
	"net/netip"
	"syscall"

	"azrig/resources/rehearsal/internal/node/spec"
)

// Protocol changes whenever a hub could misread a newer client, or the
// reverse. A hub outlives the program that started it, upgrades included.
const Protocol = 2

// Greeting is the hub's promise to serve a connection before it exits.
type Greeting struct{ Protocol int }

// Verb is what a Request asks for.
type Verb string

// The verbs.
const (
	Start       Verb = "start"
	Running     Verb = "running"
	Occupied    Verb = "occupied"
	Stop        Verb = "stop"
	Delete      Verb = "delete"
	Dial        Verb = "dial"
	Capture     Verb = "capture"
	DeleteImage Verb = "delete-image"
	// Run comes with two files: a tar stream to read, and where output goes.
	Run Verb = "run"
	// Import comes with a tar stream of a root file system.
	Import Verb = "import"
	// Retire asks the hub to exit at once if it has nothing to do.
	Retire Verb = "retire"
)

// EndOfImport follows a tar stream that was read and sent without an error.
const EndOfImport = "azrig: end of import"

// Request is the one message that a client sends on a connection to the hub.
type Request struct {
	Verb      Verb
	ID, Image string
	Port      int
	Spec      spec.Spec
	Job       *Job
	// Version is that of the root file system to import as ID.
	Version string
	// Room comes with a request to start a full node.
	Room spec.Room
}

// Reply answers a Request. The answer to Dial comes with the socket.
type Reply struct {
	Failure *Failure
	// Yes answers Running, Occupied and Retire.
	Yes    bool
	Result spec.Result
}

// Job is a command for a throwaway node.
type Job struct {
	Args, Env []string
	Root      bool
}

// Boot is the hub's first message to a node's init, with the files of its Job.
type Boot struct {
	Spec spec.Spec
	// Layers are the disk's folders: the writable one, then older and older.
	Layers []string
	// SingleID says that the user namespace maps nobody but root.
	SingleID bool
	Job      *Job
	// Full says that the oldest layer is a distribution, whose systemd takes over.
	Full bool
	// Shares is the folder that the full nodes of this network have in common.
	Shares string
}

// Errand is what the hub asks of the keeper, who is still outside. It comes with
// a socket, on which the keeper sends a Reply, and whose end ends the errand.
type Errand struct {
	Kind     ErrandKind
	Identity spec.Identity
}

// ErrandKind is what an Errand is for.
type ErrandKind string

// The kinds of errand.
const (
	// Delegate is answered with a cgroup's folder, which the hub is then in and owns.
	Delegate ErrandKind = "delegate"
	// ServePackages and ServeCloud also come with a listening socket.
	ServePackages ErrandKind = "packages"
	ServeCloud    ErrandKind = "cloud"
)

// Report is a message from a node's init to the hub. One field is set.
type Report struct {
	Failure *Failure
	// Booted comes with the master side of the node's console. A full node adds
	// the slave side, and a pipe that gets a byte once its SSH server is up.
	Booted *Booted
	Result *spec.Result
	// Lookup is a host name, an address or an alias. The hub answers with a Peer.
	Lookup string
}

// Booted says that a node is ready.
type Booted struct{ HostKeys []string }

// Peer is a node of the asker's network. Its address is invalid if none matched.
type Peer struct {
	Hostname string
	Address  netip.Addr
	Booted   bool
}

// ExitReboot is the exit status with which an init asks to be started again.
const ExitReboot = 75

// Failure is an error that keeps its errno between processes.
type Failure struct {
	Message string
	Errno   syscall.Errno
}

// Fail wraps an error for sending. It returns nil for nil.
func Fail(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Message: err.Error()}
	errors.As(err, &failure.Errno)
	return failure
}

// Err returns the error that was sent, or nil for nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return remoteError(*f)
}

type remoteError Failure

func (e remoteError) Error() string { return e.Message }

func (e remoteError) Unwrap() error {
	if e.Errno == 0 {
		return nil
	}
	return e.Errno
}
