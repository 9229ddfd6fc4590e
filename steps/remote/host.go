// Package remote reaches hosts over SSH, and checks their keys. Start with
// [NewFleet], [Endpoint] and [Dialer].
package remote

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const handshakeTimeout = 30 * time.Second

// Endpoint says where a host's sshd is, how to get there and how to recognise it.
type Endpoint struct {
	Name    string
	Address string
	Port    int
	User    string
	Dialer  Dialer
	// Password, if set, is tried if no key is accepted.
	Password func(context.Context) (string, error)
	// SecondKey, if set, gives a private key to try once all else is refused.
	SecondKey func(context.Context) (string, error)
	// Trust is called before each connection. It may block until the host's
	// keys are known.
	Trust func(context.Context) (Trust, error)
	// KeyFiles are private keys to try besides the fleet's identity.
	KeyFiles []string
	// KeyAlias, if set, is its name in a known_hosts file.
	KeyAlias string
	// Caveat is added to any failure to reach it.
	Caveat string
}

func (e Endpoint) hostPort() string {
	return net.JoinHostPort(e.Address, strconv.Itoa(e.Port))
}

// Host is one machine's connection. It is safe for concurrent use.
type Host struct {
	Endpoint
	fleet *Fleet
	// turn is held while connecting, so that callers share one attempt.
	turn chan struct{}

	mu       sync.Mutex // guards the four below
	key      string
	link     *link
	failure  error
	failedAt time.Time
}

// Connect makes one attempt to connect, unless already connected. The error is
// a [*ConnectError] or the context's.
func (h *Host) Connect(ctx context.Context) error {
	_, err := h.client(ctx)
	return err
}

// Key returns the host key that was last accepted, in authorized_keys format.
// It is empty before the first connection.
func (h *Host) Key() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.key
}

func (h *Host) noteKey(key ssh.PublicKey) {
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.key = keyText(key)
}

// Disconnect ends the connection, so that the next use is a fresh login.
func (h *Host) Disconnect() {
	h.mu.Lock()
	link := h.link
	h.link = nil
	h.mu.Unlock()
	if link != nil {
		link.close()
	}
}

func (h *Host) client(ctx context.Context) (*link, error) {
	asked := time.Now()
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	h.mu.Lock()
	link := h.link
	failure := h.failure
	failedAt := h.failedAt
	h.mu.Unlock()
	if link != nil && link.alive() {
		return link, nil
	}
	if failedAt.After(asked) {
		return nil, failure
	}

	link, err := h.connect(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	h.link = link
	if err != nil {
		h.failure = err
		h.failedAt = time.Now()
	}
	return link, err
}

func (h *Host) connect(ctx context.Context) (*link, error) {
	trust, err := h.Trust(ctx)
	if err != nil {
		return nil, h.failed(HostKey, err)
	}
	keys := h.fleet.identity.offer(h.KeyFiles)
	link, err := h.login(ctx, trust, keys)
	refusal, failed := errors.AsType[*ConnectError](err)
	if !failed || refusal.Cause != Authentication || refusal.Jump || h.SecondKey == nil {
		return link, err
	}
	// If there is no second key to be had, the refusal is what matters.
	private, missing := h.SecondKey(ctx)
	signer, unusable := ssh.ParsePrivateKey([]byte(private))
	if missing != nil || unusable != nil {
		return nil, err
	}
	keys.signers = []ssh.Signer{signer}
	return h.login(ctx, trust, keys)
}

func (h *Host) login(ctx context.Context, trust Trust, keys offer) (*link, error) {
	conn, err := h.open(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case h.fleet.handshakes <- struct{}{}:
		defer func() { <-h.fleet.handshakes }()
	case <-ctx.Done():
		conn.Close()
		return nil, ctx.Err()
	}
	return h.handshake(ctx, conn, trust, keys)
}

// keyExchanges are the library's own, but with P-256 before Curve25519. OpenSSH has
// only portable code for that, which takes a tenth of what a login costs sshd.
func keyExchanges() []string {
	return []string{
		ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeECDHP256, ssh.KeyExchangeCurve25519, ssh.KeyExchangeECDHP384,
		ssh.KeyExchangeECDHP521, ssh.KeyExchangeDH14SHA256, ssh.InsecureKeyExchangeDH14SHA1,
	}
}

// handshake times out by closing conn, because tunnels take no deadlines.
func (h *Host) handshake(ctx context.Context, conn net.Conn, trust Trust, keys offer) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	watched := newWatchedConn(conn)
	stop := context.AfterFunc(ctx, func() { watched.Close() })
	methods := []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)}
	if h.Password != nil {
		methods = append(methods, ssh.PasswordCallback(func() (string, error) { return h.Password(ctx) }))
	}
	sshConn, channels, requests, err := ssh.NewClientConn(watched, h.hostPort(), &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: keyExchanges()},
		User:              h.User,
		Auth:              methods,
		HostKeyAlgorithms: trust.algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if err := trust.check(key); err != nil {
				return h.failed(HostKey, err)
			}
			h.noteKey(key)
			return nil
		},
	})
	if !stop() {
		return nil, h.failed(Timeout, errors.New("the port is open, but no SSH server answered"))
	}
	if err != nil {
		return nil, h.handshakeError(err, keys)
	}
	return newLink(sshConn, channels, requests, watched), nil
}
