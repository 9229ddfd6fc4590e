package remote

import (
	"context"
	"errors"
	"net"
	"time"
)

const dialTimeout = 15 * time.Second

// Dialer is the way to an endpoint's sshd: a [DialFunc], a [Bastion] or a [Jump] host.
type Dialer interface {
	// prepare does what must come before the dial, under deadlines of its own.
	prepare(context.Context, *Fleet) (DialFunc, error)
}

// DialFunc opens a byte stream with no SSH login on the way, as TCP, a
// [ProxyCommand] and the rehearsal's network do.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (d DialFunc) prepare(context.Context, *Fleet) (DialFunc, error) { return d, nil }

// Bastion is a dialer that has a service open a tunnel to the endpoint. It sets
// its own deadline. An error with a method Permanent that returns true has the
// cause [Tunnelling].
type Bastion func(context.Context) (net.Conn, error)

func (b Bastion) prepare(ctx context.Context, _ *Fleet) (DialFunc, error) { //nolint:unparam // a jump host can fail
	return func(context.Context, string, string) (net.Conn, error) { return b(ctx) }, nil
}

// Jump is a dialer that logs in to a host, which has a dialer of its own, and
// opens a tunnel from there.
type Jump Endpoint

func (j Jump) prepare(ctx context.Context, fleet *Fleet) (DialFunc, error) {
	link, err := fleet.jump(Endpoint(j)).client(ctx)
	if hop, ok := errors.AsType[*ConnectError](err); ok {
		atJump := *hop
		atJump.Jump = true
		return nil, &atJump
	}
	if err != nil {
		return nil, err
	}
	return link.DialContext, nil
}

// JumpHost names the host from which the endpoint is dialled, if any.
func (e Endpoint) JumpHost() string {
	jump, _ := e.Dialer.(Jump)
	return jump.Name
}

// open returns a byte stream to the host's sshd.
func (h *Host) open(ctx context.Context) (net.Conn, error) {
	dial, err := h.Dialer.prepare(ctx, h.fleet)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", h.hostPort())
	if err != nil {
		return nil, h.failed(dialCause(err), err)
	}
	return conn, nil
}
