//go:build linux

package sshd

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

const connectTimeout = 30 * time.Second

// tunnel serves a direct-tcpip channel.
func (s Server) tunnel(request ssh.NewChannel) {
	var target struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if err := ssh.Unmarshal(request.ExtraData(), &target); err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "open failed")
		return
	}
	conn, err := s.connect(target.Host, strconv.Itoa(int(target.Port)))
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, strerror(err))
		return
	}
	defer conn.Close()
	if channel, requests, err := request.Accept(); err == nil {
		splice(channel, requests, conn)
	}
}

func (s Server) connect(host, port string) (net.Conn, error) {
	peer := s.Lookup(net.JoinHostPort(host, port))
	if peer.Address.IsValid() {
		host = peer.Address.String()
		port = Port
	} else {
		peer = s.Lookup(host)
	}
	if peer.Address.IsValid() && !peer.Booted {
		return nil, syscall.ECONNREFUSED
	}
	dialer := net.Dialer{Timeout: connectTimeout, Resolver: &net.Resolver{PreferGo: true}}
	return dialer.Dial("tcp", net.JoinHostPort(host, port))
}

// splice copies both ways, passing each end of file on, until both directions
// have ended or the channel is closed.
func splice(channel ssh.Channel, requests <-chan *ssh.Request, conn net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(conn, channel)
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	go func() {
		defer channel.Close()
		if _, err := io.Copy(channel, conn); err == nil && channel.CloseWrite() == nil {
			<-sent
		}
	}()
	ssh.DiscardRequests(requests)
	_ = conn.SetWriteDeadline(time.Now().Add(connectTimeout))
	<-sent
}

// strerror words a failure to connect as the C library, and so OpenSSH, does.
func strerror(err error) string {
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		return "Name or service not known"
	}
	if errno, known := errors.AsType[syscall.Errno](err); known {
		return strings.ToUpper(errno.Error()[:1]) + errno.Error()[1:]
	}
	return "Connection timed out"
}
