// Package login signs in to a cluster's hosts: it has the operator's key, finds
// out each host's key, and runs azrig's own questions there. Start with [Operator].
package login

import (
	"context"
	"errors"
	"io/fs"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/state"
	"azrig/engine/internal/team"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/steps/remote"
)

// Options say who signs in, and whom they trust.
type Options struct {
	// Home is the operator's home folder, where OpenSSH keeps its files.
	Home        string
	AgentSocket string
	Passphrase  func(file string) ([]byte, error)
	// Strict refuses a host key that nothing vouches for.
	Strict bool
	// Repin names hosts whose changed keys are to be accepted.
	Repin []string
	// OnLargeFleet, if set, is called once hundreds of hosts are to be reached.
	OnLargeFleet func()
}

// Console reads what a VM has written to its serial console.
type Console interface {
	BootLog(context.Context, azure.Host) (string, error)
}

// Operator is whoever runs azrig, with their key and their connections.
type Operator struct {
	Options
	// Changes says that the command may write to the project's folder.
	Changes bool
	// StandIns says that a rehearsal provides the config's existing hosts.
	StandIns bool

	Config  *config.Config
	State   *state.State
	Events  *event.Sink
	Macros  macro.Resolver
	Console Console
	Dial    remote.DialFunc
	// Bastions is used only for a cluster that has one.
	Bastions Bastions

	identity *remote.Identity
	team     *team.Team
	fleet    *remote.Fleet
}

// SignedIn reports whether the operator's key has been loaded.
func (o *Operator) SignedIn() bool { return o.fleet != nil }

// KeyFile is empty if the key is only in the agent.
func (o *Operator) KeyFile() string { return o.identity.File() }

// Close ends all connections.
func (o *Operator) Close() {
	if o.SignedIn() {
		o.fleet.Close()
		o.identity.Close()
	}
}

// SignIn loads the operator's key and checks that the machines know it.
func (o *Operator) SignIn(existing hosts.Snapshot) error { return o.signIn(existing, false) }

// SignInToBuild is [Operator.SignIn], but makes a key while no machine exists.
func (o *Operator) SignInToBuild(existing hosts.Snapshot) error {
	return o.signIn(existing, len(existing.Keyed()) == 0)
}

// CanSignIn is for questions that can go unasked. Whoever must log in reports why not.
func (o *Operator) CanSignIn(existing hosts.Snapshot) bool { return o.SignIn(existing) == nil }

func (o *Operator) signIn(existing hosts.Snapshot, mayMakeKey bool) error {
	if o.SignedIn() {
		return nil
	}
	if declared.NeedsNoKey(o.Config) {
		o.identity = &remote.Identity{}
		o.fleet = remote.NewFleet(nil)
		return nil
	}
	file, err := o.chooseKey(mayMakeKey)
	if err != nil {
		return err
	}
	identity, err := o.load(file)
	if err != nil && (file == "" || errors.Is(err, fs.ErrNotExist)) {
		return o.keyMissing(existing)
	} else if err != nil {
		return &failure.Usage{Message: err.Error()}
	}
	if err := o.checkAdmitted(identity, existing); err != nil {
		identity.Close()
		return err
	}
	o.use(identity)
	o.settleTeam(existing)
	return nil
}

// SignInAsCluster takes any key that the cluster's hosts accept, such as the cluster's
// own. It returns the operator's public key, as Azure has it, if that is another.
func (o *Operator) SignInAsCluster(existing hosts.Snapshot) (operators string, err error) {
	identity, err := o.load(o.namedKey())
	if err != nil {
		return "", &failure.Usage{Message: err.Error()}
	}
	o.use(identity)
	t := o.Team(existing)
	if t.Recorded() && !o.Holds(t.Keys()) {
		return t.Founder, nil
	}
	if keyed := existing.Keyed(); !t.Recorded() && len(keyed) > 0 && !o.Holds(keyed[0].PublicKeys) {
		return keyed[0].PublicKeys[0], nil
	}
	return "", nil
}

func (o *Operator) load(file string) (*remote.Identity, error) {
	return remote.LoadIdentity(remote.IdentityOptions{File: file, AgentSocket: o.AgentSocket, Passphrase: o.Passphrase})
}

func (o *Operator) use(identity *remote.Identity) {
	o.identity = identity
	o.fleet = remote.NewFleet(identity)
	o.fleet.OnLarge = o.OnLargeFleet
}

// PublicKey returns the key to give to new machines: the one that the existing
// machines have, if there are any.
func (o *Operator) PublicKey(existing hosts.Snapshot) string {
	if declared.NeedsNoKey(o.Config) {
		return ""
	}
	if t := o.Team(existing); t.Active() && o.Holds(t.Keys()) {
		return t.Keys()[0]
	}
	for _, vm := range existing.Keyed() {
		if key, ok := list.Find(vm.PublicKeys, o.identity.Matches); ok {
			return key
		}
	}
	return o.identity.PublicKey()
}
