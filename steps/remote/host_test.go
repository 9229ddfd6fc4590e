package remote

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

func newSigner(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

// server lets in the password "secret", serves SFTP, and runs commands that never end.
type server struct {
	key ssh.Signer
	// frozen discards all that arrives, as a hung machine would.
	frozen atomic.Bool
	// mute ends each command with no exit status.
	mute bool
	// behind is where every tunnel leads. Without it they are forbidden.
	behind *server
	dials  atomic.Int32
}

// socket gives a pipe the buffer that SSH's handshake needs.
type socket struct {
	net.Conn
	arrived chan byte
}

func (s *server) newSocket(conn net.Conn) socket {
	arrived := make(chan byte, 1<<16)
	go func() {
		defer close(arrived)
		for in := bufio.NewReader(conn); ; {
			b, err := in.ReadByte()
			if err != nil {
				return
			} else if !s.frozen.Load() {
				arrived <- b
			}
		}
	}()
	return socket{conn, arrived}
}

func (s socket) Read(p []byte) (int, error) {
	var open bool
	if p[0], open = <-s.arrived; !open {
		return 0, io.EOF
	}
	return 1, nil
}

func (s *server) dial(context.Context, string, string) (net.Conn, error) {
	s.dials.Add(1)
	near, far := net.Pipe()
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != "secret" {
			return nil, errors.New("wrong password")
		}
		return nil, nil
	}}
	config.AddHostKey(s.key)
	go func() {
		_, channels, requests, err := ssh.NewServerConn(s.newSocket(far), config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			go s.serve(offered)
		}
	}()
	return near, nil
}

func (s *server) serve(offered ssh.NewChannel) {
	if offered.ChannelType() == "direct-tcpip" {
		s.tunnel(offered)
		return
	}
	channel, requests, _ := offered.Accept()
	request := <-requests
	switch {
	case request == nil || request.Reply(true, nil) != nil:
	case request.Type == "subsystem":
		files, _ := sftp.NewServer(channel)
		_ = files.Serve()
		channel.Close()
	case s.mute:
		channel.Close()
	}
}

func (s *server) tunnel(offered ssh.NewChannel) {
	if s.behind == nil {
		_ = offered.Reject(ssh.Prohibited, "open failed")
		return
	}
	channel, requests, _ := offered.Accept()
	go ssh.DiscardRequests(requests)
	conn, _ := s.behind.dial(context.Background(), "", "")
	defer conn.Close()
	go io.Copy(channel, conn) //nolint:errcheck // it ends with the connection
	_, _ = io.Copy(conn, channel)
}

func newHost(t *testing.T, dial DialFunc, key ssh.PublicKey, password string) *Host {
	t.Helper()
	fleet := NewFleet(&Identity{signers: []ssh.Signer{newSigner(t)}, file: "key"})
	t.Cleanup(fleet.Close)
	return fleet.Host(Endpoint{
		Name: "node", Address: "node.invalid", Port: 22, User: "admin", Dialer: dial,
		Password: func(context.Context) (string, error) { return password, nil },
		Trust:    func(context.Context) (Trust, error) { return TrustKeys([]string{keyText(key)}, "") },
	})
}

func TestEachFailureToConnectHasItsCauseAndItsDeadline(t *testing.T) {
	sshd := &server{key: newSigner(t)}
	blackHole := func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	silent := func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go io.Copy(io.Discard, far) //nolint:errcheck // it ends with the connection
		return near, nil
	}
	for _, c := range []struct {
		dial     DialFunc
		key      ssh.PublicKey
		password string
		want     string
		after    time.Duration
	}{
		{blackHole, sshd.key.PublicKey(), "", "timeout: no answer in 15s", dialTimeout},
		{silent, sshd.key.PublicKey(), "", "timeout: the port is open, but no SSH server answered", handshakeTimeout},
		{sshd.dial, sshd.key.PublicKey(), "guess", "authentication: user admin is not let in", 0},
		{sshd.dial, newSigner(t).PublicKey(), "secret", "host key: its key SHA256:", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := newHost(t, c.dial, c.key, c.password).Connect(t.Context())
			if err == nil || !strings.HasPrefix(err.Error(), "cannot reach node (node.invalid:22): "+c.want) || time.Since(began) != c.after {
				t.Errorf("after %s: %v; want %q after %s", time.Since(began), err, c.want, c.after)
			}
		})
	}
}

func TestAQuietCommandLastsUntilThePeerFreezes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sshd := &server{key: newSigner(t)}
		time.AfterFunc(time.Hour+time.Second, func() { sshd.frozen.Store(true) })
		began := time.Now()
		_, err := newHost(t, sshd.dial, sshd.key.PublicKey(), "secret").Run(t.Context(), Command{Line: "sleep"})
		if noticed := time.Since(began) - time.Hour; !errors.Is(err, ErrDropped) || noticed < 0 || noticed > 50*time.Second {
			t.Errorf("%s after the freeze: %v; want a drop within 50s", noticed, err)
		}
	})
}

func TestAMissingExitStatusIsNoPass(t *testing.T) {
	sshd := &server{key: newSigner(t), mute: true}
	if code, err := newHost(t, sshd.dial, sshd.key.PublicKey(), "secret").Run(t.Context(), Command{Line: "true"}); !errors.Is(err, ErrDropped) {
		t.Errorf("got code %d, error %v; want a drop", code, err)
	}
}

func TestAForbiddenTunnelIsNoPassingRefusal(t *testing.T) {
	for reason, want := range map[ssh.RejectionReason]Cause{ssh.Prohibited: Forwarding, ssh.ConnectionFailed: Refusal} {
		if got := dialCause(&ssh.OpenChannelError{Reason: reason, Message: "Connection refused"}); got != want {
			t.Errorf("%s: got %s, want %s", reason, got, want)
		}
	}
}

// behindJump returns hosts of one fleet that are dialled through a jump host.
func behindJump(t *testing.T, jump, node *server, jumpPassword string) (first, second *Host) {
	t.Helper()
	via := newHost(t, jump.dial, jump.key.PublicKey(), jumpPassword)
	via.Name = "head"
	endpoint := newHost(t, nil, node.key.PublicKey(), "secret").Endpoint
	endpoint.Dialer = Jump(via.Endpoint)
	return via.fleet.Host(endpoint), via.fleet.Host(endpoint)
}

func TestHostsShareOneLoginToTheirJumpHost(t *testing.T) {
	node := &server{key: newSigner(t)}
	jump := &server{key: newSigner(t), behind: node}
	first, second := behindJump(t, jump, node, "secret")
	if err := errors.Join(first.Connect(t.Context()), second.Connect(t.Context())); err != nil || jump.dials.Load() != 1 || node.dials.Load() != 2 {
		t.Errorf("got %v, after %d logins to the jump host and %d beyond", err, jump.dials.Load(), node.dials.Load())
	}
}

func TestAFailureNamesItsHop(t *testing.T) {
	for password, want := range map[string]string{
		"guess":  "cannot reach jump host head (node.invalid:22): authentication",
		"secret": "cannot reach node (node.invalid:22) from jump host head: forwarding",
	} {
		host, _ := behindJump(t, &server{key: newSigner(t)}, &server{key: newSigner(t)}, password)
		if err := host.Connect(t.Context()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFleetSaysOnceThatItIsLarge(t *testing.T) {
	var told []int
	fleet := NewFleet(nil)
	fleet.OnLarge = func() { told = append(told, len(fleet.hosts)) }
	for range 1000 {
		fleet.Host(Endpoint{})
	}
	if len(told) != 1 || told[0] != 256 {
		t.Errorf("it said so at %v hosts, want 256", told)
	}
}
