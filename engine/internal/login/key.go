package login

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"azrig/engine/internal/declared"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/internal/slowdigest"
	"azrig/resources"
	"azrig/resources/preflight"
	"azrig/steps/remote"
)

// chooseKey returns the file of the operator's key, or "" to use only the agent.
func (o *Operator) chooseKey(mayMake bool) (string, error) {
	if own, ok := o.ownKey(); ok {
		return own, nil
	}
	file := o.Config.SSHKey
	switch {
	case keyExists(file):
		if o.Changes && !o.Config.SSHKeyNamed {
			o.keepKeyOutOfGit()
		}
	case mayMake && !o.onlyRealHosts():
		o.keepKeyOutOfGit()
		if err := remote.GenerateKey(file); err != nil {
			return "", fmt.Errorf("making the SSH key: %w", err)
		}
		o.Events.Inform("Made the SSH key "+file, "Keep it: it is the only way into the machines.")
	case !o.Config.SSHKeyNamed:
		file = o.personalKey()
	}
	return file, nil
}

func (o *Operator) onlyRealHosts() bool {
	return len(o.Config.Cluster.Machines) == 0 && len(o.Config.Hosts) > 0 && !o.StandIns
}

// DigestKey returns the key of the digests that lie in Azure. It comes from the operator's.
func (o *Operator) DigestKey(existing hosts.Snapshot) (slowdigest.Key, error) {
	// Signing in now would take a personal key, where a build is to make one.
	if _, own := o.ownKey(); !own && !o.SignedIn() && len(existing.Keyed()) == 0 && !keyExists(o.Config.SSHKey) && !o.onlyRealHosts() {
		return slowdigest.Key{}, fmt.Errorf("the SSH key %s is missing", o.Config.SSHKey)
	}
	if err := o.SignIn(existing); err != nil {
		return slowdigest.Key{}, err
	}
	secret, err := o.identity.Secret(o.PublicKey(existing))
	if err != nil {
		return slowdigest.Key{}, fmt.Errorf("keying the digests of secrets with %s: %w", o.identity, err)
	}
	return slowdigest.NewKey(secret), nil
}

// personalKey returns the key that ssh would try, or "" to use only the agent.
func (o *Operator) personalKey() string {
	if agent, err := o.load(""); err == nil {
		agent.Close()
		return ""
	}
	file, _ := list.Find(append(o.personalFiles(), o.sshConfigKeys()...), exists)
	return file
}

func (o *Operator) keyMissing(existing hosts.Snapshot) error {
	switch {
	case o.Config.OwnKey != "":
		return failure.Usagef("the SSH key %s is missing", o.Config.OwnKey)
	case o.Team(existing).Active():
		return failure.Usagef("the SSH key %s is missing; name your own with --ssh-key, or add it to ssh-agent", o.Config.SSHKey)
	case len(existing.Keyed()) > 0:
		return failure.Usagef("the SSH key %s is missing, and the cluster's machines accept no other; copy it from where the cluster was built, or add it to ssh-agent", o.Config.SSHKey)
	}
	return failure.Usagef("the SSH key %s is missing; set ssh_key in the cluster block, or add a key to ssh-agent", o.Config.SSHKey)
}

// JudgeKey refuses a key file that cannot be used, and a key that new machines would not take.
func (o *Operator) JudgeKey(existing hosts.Snapshot, machines []resources.Machine) []preflight.Finding {
	keyed := existing.Keyed()
	var key ssh.PublicKey
	var err error
	if file := o.namedKey(); !declared.NeedsNoKey(o.Config) && keyExists(file) {
		key, err = remote.PeekKey(remote.IdentityOptions{File: file, AgentSocket: o.AgentSocket})
	}
	// Signing in says which key is missing.
	if missing := errors.Is(err, fs.ErrNotExist) && len(keyed) > 0; err != nil && !missing {
		return []preflight.Finding{{Check: preflight.CheckLogin, Severity: preflight.Error, Key: "ssh_key", Summary: err.Error()}}
	}
	if len(keyed) > 0 {
		key, _, _, _, _ = ssh.ParseAuthorizedKey([]byte(keyed[0].PublicKeys[0]))
	}
	if key == nil { // it cannot be read, or is yet to be made
		return nil
	}
	return preflight.JudgeKey(key, machines)
}

// namedKey returns the file of the operator's own key, or else the config's.
func (o *Operator) namedKey() string {
	if own, ok := o.ownKey(); ok {
		return own
	}
	return o.Config.SSHKey
}

func keyExists(file string) bool { return exists(file) || exists(file+".pub") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (o *Operator) keepKeyOutOfGit() {
	if err := keepOutOfGit(o.Config.SSHKey); err != nil {
		o.Events.Warn("Git is not told to leave out the SSH key", err.Error())
	}
}

// keepOutOfGit names a file in the .gitignore beside it, so that git add -A passes it over.
func keepOutOfGit(file string) error {
	path := filepath.Join(filepath.Dir(file), ".gitignore")
	pattern := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `).Replace(filepath.Base(file))
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(strings.FieldsFunc(string(old), func(r rune) bool { return r == '\n' || r == '\r' }), pattern) {
		return nil
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		pattern = "\n" + pattern
	}
	ignore, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = ignore.WriteString(pattern + "\n")
	return errors.Join(err, ignore.Close())
}
