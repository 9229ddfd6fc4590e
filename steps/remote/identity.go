package remote

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"azrig/internal/list"
)

const agentTimeout = 30 * time.Second

// Identity is the keys that the operator signs in with. The agent is never
// forwarded.
type Identity struct {
	// signers has the key file's key first, because sshd allows few tries.
	signers []ssh.Signer
	file    string
	agent   net.Conn
}

// IdentityOptions says where keys come from.
type IdentityOptions struct {
	// File is a private key, or empty to use only the agent. If the agent
	// holds that key, its .pub file is enough.
	File string
	// AgentSocket is the value of SSH_AUTH_SOCK.
	AgentSocket string
	// Passphrase is asked for only if File is encrypted and not in the agent.
	Passphrase func(file string) ([]byte, error)
}

// LoadIdentity gathers keys from a file and from ssh-agent.
func LoadIdentity(options IdentityOptions) (*Identity, error) {
	identity := &Identity{file: options.File}
	held, agentErr := identity.agentKeys(options.AgentSocket)
	if options.File == "" {
		identity.signers = held
		if len(held) == 0 {
			identity.Close()
			return nil, errors.Join(errors.New("ssh-agent offers no key"), agentErr)
		}
		return identity, nil
	}
	signer, err := fileKey(options, held)
	if err != nil {
		identity.Close()
		return nil, fmt.Errorf("SSH key %s: %w", options.File, err)
	}
	others := slices.DeleteFunc(held, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), signer.PublicKey()) })
	identity.signers = slices.Concat([]ssh.Signer{signer}, certified(options.File, signer), others)
	return identity, nil
}

// PublicKey returns the first key in authorized_keys format.
func (i *Identity) PublicKey() string { return keyText(i.signers[0].PublicKey()) }

// PublicKeys returns all the keys in that format.
func (i *Identity) PublicKeys() []string {
	return list.Map(i.signers, func(signer ssh.Signer) string { return keyText(signer.PublicKey()) })
}

// File returns the path of the key file, which is empty if there is only the agent.
func (i *Identity) File() string { return i.file }

// Matches reports whether a line of authorized_keys is one of the keys.
func (i *Identity) Matches(authorized string) bool {
	return slices.ContainsFunc(i.signers, func(s ssh.Signer) bool { return isLineOf(authorized, s) })
}

func isLineOf(authorized string, signer ssh.Signer) bool {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorized))
	return err == nil && sameKey(signer.PublicKey(), key)
}

// Secret returns bytes that only the holder of one of the keys can make, and that are
// the same each time, whether the key is in a file or in the agent. They are its
// signature of a fixed text, which no SSH server would take for a login.
func (i *Identity) Secret(authorized string) ([]byte, error) {
	for _, signer := range i.signers {
		if !isLineOf(authorized, signer) {
			continue
		}
		first, err := signFixedText(signer)
		if err != nil {
			return nil, err
		}
		second, err := signFixedText(signer)
		if err == nil && !bytes.Equal(first, second) {
			return nil, fmt.Errorf("this %s key never signs alike twice; use an RSA or Ed25519 key", signer.PublicKey().Type())
		}
		return first, err
	}
	return nil, errors.New("there is no such SSH key")
}

func signFixedText(signer ssh.Signer) ([]byte, error) {
	const text = "azrig: the key of the digests of secrets, 1"
	algorithm := signer.PublicKey().Type()
	if algorithm == ssh.KeyAlgoRSA {
		algorithm = ssh.KeyAlgoRSASHA256
	}
	chooser, ok := signer.(ssh.AlgorithmSigner)
	if !ok {
		return nil, fmt.Errorf("this key cannot sign with %s", algorithm)
	}
	signature, err := chooser.SignWithAlgorithm(rand.Reader, []byte(text), algorithm)
	if err != nil {
		return nil, err
	}
	return signature.Blob, nil
}

// Close lets go of the agent.
func (i *Identity) Close() {
	if i.agent != nil {
		i.agent.Close()
	}
}

func (i *Identity) String() string {
	switch {
	case i.file == "":
		return "the keys in ssh-agent"
	case i.agent != nil:
		return i.file + " or the keys in ssh-agent"
	}
	return i.file
}

func (i *Identity) agentKeys(socket string) ([]ssh.Signer, error) {
	if socket == "" {
		return nil, nil
	}
	conn, err := net.DialTimeout("unix", socket, agentTimeout)
	if err != nil {
		return nil, err
	}
	i.agent = conn
	return agent.NewClient(agentConn{conn}).Signers()
}

// agentConn gives each request to the agent its own deadline.
type agentConn struct{ net.Conn }

func (c agentConn) Write(request []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(agentTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(request)
}

// offer is the keys to try on one host, and their description.
type offer struct {
	signers []ssh.Signer
	names   string
}

// offer puts a host's own key files after the identity's file and before the
// rest of the agent's keys, because sshd allows few tries. It asks for no
// passphrase, and passes over a file that is missing, as ssh does.
func (i *Identity) offer(files []string) offer {
	o := offer{signers: slices.Clone(i.signers), names: i.String()}
	at := 0
	if i.file != "" {
		at = 1
	}
	for _, file := range files {
		signer, err := fileKey(IdentityOptions{File: file}, i.signers)
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			o.names += " (" + file + " has a passphrase: add it with ssh-add)"
		}
		if err != nil || file == i.file {
			continue
		}
		own := append([]ssh.Signer{signer}, certified(file, signer)...)
		later := slices.DeleteFunc(slices.Clone(o.signers[at:]), func(s ssh.Signer) bool { return sameKey(s.PublicKey(), signer.PublicKey()) })
		o.signers = slices.Concat(o.signers[:at], own, later)
		o.names += " or " + file
		at += len(own)
	}
	return o
}
