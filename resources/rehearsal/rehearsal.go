// Package rehearsal is a local cloud. It answers the Azure SDK's requests as
// Azure Resource Manager would, and boots each Linux machine as an isolated
// node on which scripts really run. It never contacts another host.
//
// Call [Main] first thing in main, then [Open]. Give the Azure client
// [Cloud.Token] and the Cloud as its transport, and give SSH [Cloud.Dial].
package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"azrig/internal/review"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/controlplane"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/node"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/rootfs"
	"azrig/resources/rehearsal/internal/worker"
	"azrig/resources/rehearsal/internal/workstation"
)

// Subscription is the subscription to use when a config names none. The local
// cloud serves any other well-formed id as well.
const Subscription = "00000000-0000-4000-8000-00000000cafe"

const (
	homeVariable = "AZRIG_REHEARSAL_HOME"
	nodesFolder  = "nodes"
)

// ErrBadFault is wrapped by the error for a fault that cannot be injected.
var ErrBadFault = fault.ErrBad

// Main must be the first call in main and in TestMain. Nodes are this program
// run again: in such a process Main does its work and exits, and otherwise it
// returns.
func Main() { node.Main(serveNode) }

// Probe returns nil if this machine can run nodes, and otherwise says why it
// cannot and what would let it. It starts a node to find out, unless one is
// running in the default home.
func Probe() error {
	if c, err := Open(Options{}); err == nil && c.pool.Occupied() {
		return nil
	}
	return node.Probe()
}

// Options configure a [Cloud].
type Options struct {
	// Home is the folder for the cloud's state, disks and images. Empty means
	// $AZRIG_REHEARSAL_HOME, or else azrig/rehearsal in the user's cache folder.
	Home string
	// Group is the resource group whose network the workstation is on, which
	// decides where a private address leads.
	Group string
	// Faults are failures to inject, each written KIND or KIND=TARGET.
	Faults []string
	// Rootfs makes new machines full nodes. It is a folder, a tarball or an OCI
	// image reference. Without it a new machine is like those of its group.
	Rootfs string
	// NoNodes records machines without booting them, so that any number fit on
	// any system. They have empty boot logs, and cannot be dialled. Such a cloud
	// needs a Home of its own.
	NoNodes bool
	// Notice, if set, receives remarks for the user, such as what was assumed.
	// It may be called from any goroutine until Close returns, one call at a time.
	Notice func(string)
}

// Cloud is one use of the local cloud. It is safe for concurrent use, also
// alongside other processes with the same home.
type Cloud struct {
	plane *controlplane.Plane
	pool  *node.Pool

	// importing guards imported, which says that the chosen root file system is in the pool.
	importing sync.Mutex
	imported  bool
}

// Open returns the local cloud. It starts no process until a node is needed.
// The error for a fault that cannot be injected wraps [ErrBadFault], and that
// for a root file system that is not there [ErrBadRootfs].
func Open(o Options) (*Cloud, error) { return open(o, true) }

// open can leave the clearing away of an empty cloud to others, as the keeper
// must: that would end the keeper itself.
func open(o Options, clears bool) (*Cloud, error) {
	faults, err := fault.Parse(o.Faults)
	if err != nil {
		return nil, err
	}
	if o.NoNodes && o.Home == "" {
		return nil, errors.New("a local cloud without nodes needs a home of its own")
	}
	home, err := findHome(o.Home)
	if err != nil {
		return nil, err
	}
	nodes := filepath.Join(home, nodesFolder)
	pool, err := node.Open(nodes)
	if err != nil {
		return nil, err
	}
	settings := worker.Options{Home: home, Group: o.Group, Nodes: pool, Faults: fault.NewSet(faults), OnNotice: o.Notice}
	if o.Rootfs != "" {
		settings.Rootfs, err = rootfs.Parse(o.Rootfs)
		if err != nil {
			return nil, err
		}
	}
	if o.NoNodes {
		settings.Nodes = unbooted{}
	}
	if clears {
		settings.Vacated = func() error { return errors.Join(pool.Purge(context.Background()), os.RemoveAll(nodes)) }
	}
	if socket := os.Getenv(review.Variable); socket != "" {
		settings.Schemas = review.Socket(socket)
	}
	return &Cloud{plane: controlplane.New(settings), pool: pool}, nil
}

func findHome(home string) (string, error) {
	home = cmp.Or(home, os.Getenv(homeVariable))
	if home == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("the local cloud has no folder (%w): set %s", err, homeVariable)
		}
		home = filepath.Join(cache, "azrig", "rehearsal")
	}
	return filepath.Abs(home)
}

// RoundTrip answers a request to Azure. A request to a host that the local
// cloud does not stand in for is an error, and is never forwarded.
func (c *Cloud) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPut {
		if err := c.importRootfs(r.Context()); err != nil {
			return nil, controlplane.Fatal(err)
		}
	}
	return c.plane.RoundTrip(r)
}

// Token returns the bearer token that RoundTrip requires.
func (c *Cloud) Token(context.Context) (string, error) { return arm.Token, nil }

// Dial connects to a node over TCP, by a public address or name, by a private
// address where the network has no public VM, or by a [Host]'s address. Where
// Azure would drop the packets, it waits for ctx, or two minutes at most. Any
// other address is an error: no real connection is ever made.
func (c *Cloud) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return c.plane.Workstation.Dial(ctx, network, address)
}

// Host is a machine that exists outside Azure.
type Host = workstation.Host

// StartHosts has a node stand in for each host, and returns known_hosts lines
// for their addresses and ports. It may be repeated: a host keeps its disk,
// and one that is no longer listed is removed. In a cluster that also has VMs,
// call it after deploying, so that the hosts join their network.
func (c *Cloud) StartHosts(ctx context.Context, cluster, adminUser string, authorizedKeys []string, hosts []Host) (knownHosts string, err error) {
	if err := c.importRootfs(ctx); err != nil {
		return "", err
	}
	return c.plane.Workstation.StartHosts(ctx, cluster, adminUser, authorizedKeys, hosts)
}

// RemoveHosts deletes the nodes that stand in for a cluster's hosts.
func (c *Cloud) RemoveHosts(ctx context.Context, cluster string) error {
	return c.plane.Workstation.RemoveHosts(ctx, cluster)
}

// Command is a program that would have run on the workstation. None of the
// caller's environment is passed on to it.
type Command = node.Command

// Result is how a [Command] ended.
type Result = spec.Result

// Run runs a command in a throwaway node that has no network.
func (c *Cloud) Run(ctx context.Context, command Command) (Result, error) {
	if err := c.plane.Attend(ctx); err != nil {
		return Result{}, err
	}
	return c.pool.Run(ctx, command)
}

// Home returns the folder that the cloud lives in.
func (c *Cloud) Home() string { return c.plane.Home }

// Reset deletes every group, image, host and node, also where the state is
// damaged or another version's. It refuses while another command is changing
// the cloud, and may be repeated if it was interrupted.
func (c *Cloud) Reset(ctx context.Context) error {
	return c.plane.Reset(ctx, func() error {
		err := c.pool.Purge(ctx)
		if err == nil {
			_ = os.Remove(filepath.Join(c.plane.Home, nodesFolder)) // if it is there, and holds nothing else
		}
		return err
	})
}

// Close ends this use of the cloud and its faults. Machines keep running, and
// unfinished operations go on at the next use.
func (c *Cloud) Close() error { return c.plane.Close() }
