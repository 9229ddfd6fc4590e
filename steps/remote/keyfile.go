package remote

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// PeekKey returns the public half of the key in options.File, or the reason why
// [LoadIdentity] would refuse it. It asks for no passphrase, and so returns nil
// for an encrypted key that does not show that half.
func PeekKey(options IdentityOptions) (ssh.PublicKey, error) {
	options.Passphrase = nil
	identity, err := LoadIdentity(options)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return publicHalf(options.File, locked), nil
	}
	if err != nil {
		return nil, err
	}
	defer identity.Close()
	return identity.signers[0].PublicKey(), nil
}

// publicHalf finds the public key of a file that could not be parsed as a
// private one: in its own header, in the .pub file, or as its whole content.
func publicHalf(file string, failure error) ssh.PublicKey {
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](failure); ok && locked.PublicKey != nil {
		return locked.PublicKey
	}
	if key := readPublicKey(file + ".pub"); key != nil {
		return key
	}
	return readPublicKey(file)
}

// readKeyFile takes off the byte order mark or the UTF-16 that an editor or
// PowerShell may have saved a key with.
func readKeyFile(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}

// parseKey says what a file is, where it is not a private key.
func parseKey(content []byte) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(content)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	_, _, _, _, notPublic := ssh.ParseAuthorizedKey(content)
	switch {
	case err == nil || locked:
		return signer, err
	case bytes.HasPrefix(content, []byte("PuTTY-User-Key-File")):
		return nil, errors.New("it is in PuTTY's format; convert it with: puttygen KEY.ppk -O private-openssh -o KEY")
	case notPublic == nil || bytes.Contains(content, []byte("PUBLIC KEY--")) || bytes.Contains(content, []byte("SSH2 PUBLIC KEY")):
		return nil, errors.New("it is a public key; name the private one, or add that to ssh-agent")
	}
	return nil, fmt.Errorf("it is not a private key in OpenSSH's or PEM format that azrig can read: %w", err)
}

func fileKey(options IdentityOptions, held []ssh.Signer) (ssh.Signer, error) {
	content, err := readKeyFile(options.File)
	var signer ssh.Signer
	if err == nil {
		signer, err = parseKey(content)
		if err == nil {
			return signer, nil
		}
	}
	public := publicHalf(options.File, err)
	_, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	for _, signer := range held {
		if public != nil && sameKey(signer.PublicKey(), public) {
			return signer, nil
		}
	}
	if !isLocked || options.Passphrase == nil {
		return nil, err
	}
	passphrase, err := options.Passphrase(options.File)
	if err != nil {
		return nil, err
	}
	signer, err = ssh.ParsePrivateKeyWithPassphrase(content, passphrase)
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("wrong passphrase")
	}
	return signer, err
}

// certified returns a signer for the certificate that OpenSSH would look for.
func certified(file string, signer ssh.Signer) []ssh.Signer {
	if certificate, ok := readPublicKey(file + "-cert.pub").(*ssh.Certificate); ok {
		if signer, err := ssh.NewCertSigner(certificate, signer); err == nil {
			return []ssh.Signer{signer}
		}
	}
	return nil
}

// readPublicKey returns nil for a file that is missing or holds no key.
func readPublicKey(path string) ssh.PublicKey {
	content, _ := readKeyFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}
