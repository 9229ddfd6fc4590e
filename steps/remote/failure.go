package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// Cause says what kept a connection from being made.
type Cause string

// The causes of a [ConnectError].
const (
	Timeout        Cause = "timeout"
	Refusal        Cause = "refusal"
	Authentication Cause = "authentication"
	HostKey        Cause = "host key"
	// Forwarding means that the jump host's sshd forbids the tunnel.
	Forwarding Cause = "forwarding"
	// Tunnelling means that a [Bastion] will not open the tunnel.
	Tunnelling Cause = "tunnelling"
	// Network covers the rest: no route, no such name, a broken jump connection.
	Network Cause = "network"
)

// ErrDropped reports that a connection ended while a command ran, so that the
// command's outcome is unknown.
var ErrDropped = errors.New("the connection ended before the command's exit status arrived")

// ConnectError names the hop at which a connection failed, and why.
type ConnectError struct {
	Hop     string
	Address string
	// Via names the jump host through which Hop was dialled, if any.
	Via string
	// Jump is set when Hop is the jump host, and the target was never tried.
	Jump  bool
	Cause Cause
	Err   error
}

func (e *ConnectError) Error() string {
	hop := fmt.Sprintf("%s (%s)", e.Hop, e.Address)
	if e.Jump {
		hop = "jump host " + hop
	}
	if e.Via != "" {
		hop += " from jump host " + e.Via
	}
	return fmt.Sprintf("cannot reach %s: %s: %v", hop, e.Cause, e.Err)
}

func (e *ConnectError) Unwrap() error { return e.Err }

func (h *Host) failed(cause Cause, err error) *ConnectError {
	failure := &ConnectError{Hop: h.Name, Address: h.hostPort(), Via: h.JumpHost(), Cause: cause, Err: err}
	switch {
	case cause == Timeout && errors.Is(err, context.DeadlineExceeded):
		failure.Err = fmt.Errorf("no answer in %s", dialTimeout)
	case cause == Forwarding:
		failure.Err = errors.New("the jump host does not allow it; see AllowTcpForwarding, DisableForwarding and PermitOpen in its sshd_config, and the options of your key in its authorized_keys")
	case errors.Is(err, syscall.ECONNREFUSED):
		failure.Err = errors.New("connection refused")
	}
	if h.Caveat != "" {
		failure.Err = fmt.Errorf("%w (%s)", failure.Err, h.Caveat)
	}
	return failure
}

// permanentError is one that may say that another try would fare no better.
type permanentError interface {
	error
	Permanent() bool
}

func dialCause(err error) Cause {
	if refusal, ok := errors.AsType[permanentError](err); ok && refusal.Permanent() {
		return Tunnelling
	}
	// A jump host passes on only the text of its own connect(2) error.
	if tunnel, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		switch message := strings.ToLower(tunnel.Message); {
		case tunnel.Reason == ssh.Prohibited:
			return Forwarding
		case strings.Contains(message, "timed out"):
			return Timeout
		case strings.Contains(message, "refused"):
			return Refusal
		}
		return Network
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return Timeout
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return Refusal
	}
	return Network
}

func (h *Host) handshakeError(err error, keys offer) *ConnectError {
	if failure, ok := errors.AsType[*ConnectError](err); ok {
		return failure
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return h.failed(HostKey, errors.New("it no longer offers a key of the type that is on record for it"))
	}
	// The library has no type for these.
	text := strings.ToLower(err.Error())
	if strings.Contains(text, "unable to authenticate") || strings.Contains(text, "too many authentication failures") {
		return h.failed(Authentication, fmt.Errorf("user %s is not let in with %s", h.User, keys.names))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.ECONNRESET) {
		return h.failed(Refusal, errors.New("it closed the connection during the handshake"))
	}
	return h.failed(Network, err)
}
