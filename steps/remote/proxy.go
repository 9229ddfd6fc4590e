package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"time"

	"azrig/internal/tail"
)

// ProxyCommand returns a dialer that runs a shell command, and talks through its
// standard input and output. Closing the connection ends the command.
func ProxyCommand(line string) DialFunc {
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		conn := &proxyConn{Conn: near}
		command := exec.Command("sh", "-c", "exec "+line) //nolint:noctx // it outlives the dial
		command.Stdout = far
		command.Stderr = &conn.stderr
		command.WaitDelay = time.Second
		stdin, err := command.StdinPipe()
		if err != nil {
			return nil, err
		}
		if err := command.Start(); err != nil {
			return nil, fmt.Errorf("starting its ProxyCommand: %w", err)
		}
		go func() {
			_, _ = io.Copy(stdin, far) // either end may close
			_ = command.Process.Kill() // it may have ended
		}()
		go func() {
			_ = command.Wait() // what it printed says more
			far.Close()
		}()
		return conn, nil
	}
}

// proxyConn explains its end by what the command printed.
type proxyConn struct {
	net.Conn
	stderr tail.Buffer
}

func (c *proxyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.explain(err)
}

func (c *proxyConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.explain(err)
}

func (c *proxyConn) explain(err error) error {
	if err == nil {
		return nil
	}
	if said := c.stderr.Summary(2); said != "" {
		return fmt.Errorf("its ProxyCommand ended: %s", said)
	}
	return err
}
