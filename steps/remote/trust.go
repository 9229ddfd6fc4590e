package remote

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// Trust decides whether a host key is the right one.
type Trust struct {
	check func(ssh.PublicKey) error
	// algorithms keeps the server from offering a type that is not on record.
	algorithms []string
}

// TrustKeys accepts only the given keys, in authorized_keys format. A mismatch
// is reported with the remedy.
func TrustKeys(keys []string, remedy string) (Trust, error) {
	var known []ssh.PublicKey
	var algorithms []string
	for _, line := range keys {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return Trust{}, fmt.Errorf("unreadable host key %q: %w", line, err)
		}
		known = append(known, key)
		if key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, key.Type())
		}
	}
	return Trust{algorithms: algorithms, check: func(offered ssh.PublicKey) error {
		if slices.ContainsFunc(known, func(key ssh.PublicKey) bool { return sameKey(key, offered) }) {
			return nil
		}
		return fmt.Errorf("its key %s is not the one on record; %s", ssh.FingerprintSHA256(offered), remedy)
	}}, nil
}

// TrustFirstContact hands whichever key is offered to pin, which may refuse it.
func TrustFirstContact(pin func(key, fingerprint string) error) Trust {
	var first ssh.PublicKey
	return Trust{check: func(key ssh.PublicKey) error {
		if first == nil {
			first = key
			return pin(keyText(key), ssh.FingerprintSHA256(key))
		}
		if !sameKey(first, key) {
			return fmt.Errorf("its key changed to %s during the connection", ssh.FingerprintSHA256(key))
		}
		return nil
	}}
}

// KnownHosts is an OpenSSH known_hosts file.
type KnownHosts struct {
	path string
	db   *knownhosts.HostKeyDB
}

// ReadKnownHosts reads the file at path.
func ReadKnownHosts(path string) (*KnownHosts, error) {
	db, err := knownhosts.NewDB(path)
	if err != nil {
		return nil, fmt.Errorf("reading known hosts: %w", err)
	}
	return &KnownHosts{path: path, db: db}, nil
}

// Path returns where the file was read from.
func (k *KnownHosts) Path() string { return k.path }

// Trust returns what the file says of an endpoint, or false if it has no entry.
func (k *KnownHosts) Trust(endpoint Endpoint) (Trust, bool) {
	address := endpoint.hostPort()
	if endpoint.KeyAlias != "" {
		address = net.JoinHostPort(endpoint.KeyAlias, "22") // an alias is listed without a port
	}
	algorithms := k.db.HostKeyAlgorithms(address)
	if len(algorithms) == 0 {
		return Trust{}, false
	}
	return Trust{algorithms: algorithms, check: func(key ssh.PublicKey) error {
		if err := k.db.HostKeyCallback()(address, &net.TCPAddr{}, key); knownhosts.IsHostKeyChanged(err) {
			return fmt.Errorf("its key %s is not the one in %s; if the change is expected, correct that file",
				ssh.FingerprintSHA256(key), k.path)
		} else if err != nil {
			return fmt.Errorf("%s does not allow its key %s: %w", k.path, ssh.FingerprintSHA256(key), err)
		}
		return nil
	}}, true
}

// KeysInBootLog returns the host keys that cloud-init printed last.
func KeysInBootLog(log string) []string {
	const begin, end = "-----BEGIN SSH HOST KEY KEYS-----", "-----END SSH HOST KEY KEYS-----"
	start := strings.LastIndex(log, begin)
	if start < 0 {
		return nil
	}
	block, _, complete := strings.Cut(log[start:], end)
	if !complete {
		return nil
	}
	var keys []string
	for line := range strings.Lines(block) {
		// The key can follow a log prefix of any number of words.
		words := strings.Fields(line)
		for i := range len(words) - 1 {
			if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(words[i] + " " + words[i+1])); err == nil {
				keys = append(keys, keyText(key))
			}
		}
	}
	return keys
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
