// Package clusterkey lets a cluster's hosts log in to each other. It passes the
// cluster's key from the host that keeps it to the rest, and gives each the host
// keys of all. The workstation never stores the key. Start with [NewRing].
package clusterkey

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"azrig/internal/shell"
	"azrig/steps/internal/runner"
	"azrig/steps/remote"
)

//go:embed clusterkey.sh
var clusterKeySource string

const scriptTimeout = 2 * time.Minute

// Ring is what the members of one run share.
type Ring struct {
	keeper       string
	hostsLeftOut bool

	// keyRead is closed once the keeper has answered or been given up. The keys
	// are empty if it had none to give.
	keyRead         chan struct{}
	private, public string

	known knownHosts
	// ungreeted counts the members that may yet add a line to known.
	ungreeted sync.WaitGroup
	// complete is closed once the keeper has all the lines, and has added those
	// of other builds.
	complete chan struct{}
}

// NewRing takes the number of members, and the name of the one that keeps the
// key, if any does. If hosts are left out, the keeper tells those of new host keys.
func NewRing(members int, keeper string, hostsLeftOut bool) *Ring {
	ring := &Ring{keeper: keeper, hostsLeftOut: hostsLeftOut, keyRead: make(chan struct{}), complete: make(chan struct{})}
	ring.ungreeted.Add(members)
	if keeper == "" {
		close(ring.keyRead)
		close(ring.complete)
	}
	return ring
}

// Host is the way to a member, as [runner.Session] has it.
type Host interface {
	Folder() string
	HostKey() string
	Help(context.Context, runner.Helper) error
	Persist(ctx context.Context, work func(context.Context) error) error
}

// Member is one host's part in a ring. Others wait for it to call
// [Member.Greeted] and [Member.Finish], even if the host is never reached.
type Member struct {
	Ring                *Ring
	Host                Host
	Name, Admin, Domain string
	// Peer goes with its host key to the others, unless it is zero.
	Peer   Peer
	Notice func(string)

	// joined says that it takes host keys, and has counts the lines of them that it has.
	joined bool
	has    int
}

func (m *Member) isKeeper() bool { return m.Name == m.Ring.keeper }

// Join gives the admin the cluster's key, and adds the host key that was proved to azrig.
func (m *Member) Join(ctx context.Context) error {
	if !m.isKeeper() {
		<-m.Ring.keyRead
	} else if err := m.readKey(ctx); err != nil {
		return err
	}
	if m.Ring.private == "" {
		return nil
	}
	digest, err := m.call(ctx, "share; digest_known_hosts", "private="+m.Ring.private, "public="+m.Ring.public)
	if err != nil {
		return err
	}
	m.joined = true
	m.has = m.Ring.known.present(digest)
	if key := m.Host.HostKey(); m.Peer.Address != "" && key != "" {
		m.Ring.known.addPeer(m.Peer, m.Admin, key)
	}
	return nil
}

// Greeted says that the member has joined, or will not.
func (m *Member) Greeted() {
	m.Ring.ungreeted.Done()
	if m.isKeeper() {
		close(m.Ring.keyRead)
	}
}

// readKey reads the keeper's key and its list of hosts.
func (m *Member) readKey(ctx context.Context) error {
	private, list, err := m.kept(ctx)
	if err != nil {
		return err
	}
	public, err := remote.PublicKeyOf(private)
	if err != nil {
		m.Notice(fmt.Sprintf("its ~/.ssh/id_rsa cannot be the cluster's key (%v), so hosts get none", err))
		return nil
	}
	m.Ring.known.startFrom(list)
	m.Ring.private = private
	m.Ring.public = public
	return nil
}

// kept makes a key if the keeper has none. Another build's may get there first.
func (m *Member) kept(ctx context.Context) (private, list string, err error) {
	private, list, err = m.offer(ctx, "")
	if err != nil || private != "" {
		return private, list, err
	}
	fresh, err := remote.NewKey()
	if err != nil {
		return "", "", err
	}
	return m.offer(ctx, fresh)
}

// offer has the keeper take a key, unless it has one or the key is empty.
func (m *Member) offer(ctx context.Context, key string) (private, list string, err error) {
	answer, err := m.call(ctx, "keep; show_known_hosts", "private="+key)
	private, list, _ = strings.Cut(answer, runner.OutputMark)
	return private, list, err
}

// SendHostKeys gives the host the lines that it lacks.
func (m *Member) SendHostKeys(ctx context.Context) error {
	if !m.joined {
		return nil
	}
	lines := m.Ring.known.after(m.has)
	if len(lines) == 0 {
		return nil
	}
	_, err := m.call(ctx, "add_known_hosts", "lines="+strings.Join(lines, "\n"))
	if err == nil {
		m.has += len(lines)
	}
	return err
}

// Finish follows a host's last step, and gives it the keys of the hosts that
// answered later, unless it has vanished.
func (m *Member) Finish(ctx context.Context, vanished bool) error {
	send := m.SendHostKeys
	settled := m.has
	if m.isKeeper() {
		defer close(m.Ring.complete)
		m.Ring.ungreeted.Wait()
		send = m.publish
		settled = m.Ring.known.kept
	} else {
		<-m.Ring.complete
	}
	if !m.joined || vanished || m.Peer.Deprovisioned || len(m.Ring.known.after(settled)) == 0 {
		return nil
	}
	return m.Host.Persist(ctx, send)
}

// publish has the keeper pass new lines to the hosts that this run leaves out.
func (m *Member) publish(ctx context.Context) error {
	if err := m.SendHostKeys(ctx); err != nil || !m.Ring.hostsLeftOut {
		return err
	}
	list, err := m.call(ctx, "relay_known_hosts", "reached="+strings.Join(m.Ring.known.reached, " "))
	if err == nil {
		m.Ring.known.addList(list)
	}
	return err
}

// call calls functions of clusterkey.sh and knownhosts.sh. Each of the settings is NAME=VALUE.
func (m *Member) call(ctx context.Context, functions string, settings ...string) (string, error) {
	variables := shell.Join(append([]string{"declare", "folder=" + m.Host.Folder(), "admin=" + m.Admin, "domain=" + m.Domain}, settings...)...)
	var out strings.Builder
	err := m.Host.Help(ctx, runner.Helper{
		Doing: "installing the cluster's keys", Timeout: scriptTimeout, Stdout: &out,
		Stdin: strings.NewReader("{ " + variables + "\n" + clusterKeySource + knownHostsSource + functions + "\n} </dev/null\n"),
	})
	if failure, own := errors.AsType[*runner.InputError](err); own {
		return "", failure.Cause // the fault is the host's, and no step's
	}
	return out.String(), err
}
