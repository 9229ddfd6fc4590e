package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"azrig/internal/tail"
)

const (
	// sftpStartTimeout allows for a login whose start-up files are slow.
	sftpStartTimeout = 2 * time.Minute
	// maxGreeting is how much a login may print before SFTP starts.
	maxGreeting = 1 << 20
)

// startSFTP passes over whatever the user's start-up files print: sshd runs the
// SFTP server through the login shell, so their output comes first.
func startSFTP(ctx context.Context, link *link) (*sftp.Client, error) {
	limited, cancel := context.WithTimeout(ctx, sftpStartTimeout)
	defer cancel()
	defer context.AfterFunc(limited, link.close)()
	session, err := link.NewSession()
	if err != nil {
		return nil, err
	}
	var printed tail.Buffer
	client, err := sftpClient(session, &printed)
	if err == nil {
		return client, nil
	}
	session.Close()
	if errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s", sftpStartTimeout)
	}
	if said := printed.Summary(3); said != "" {
		return nil, fmt.Errorf("%w; the login printed: %s", err, said)
	}
	return nil, err
}

func sftpClient(session *ssh.Session, printed io.Writer) (*sftp.Client, error) {
	requests, inErr := session.StdinPipe()
	answers, outErr := session.StdoutPipe()
	complaints, errErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, session.RequestSubsystem("sftp")); err != nil {
		return nil, err
	}
	go io.Copy(printed, complaints) //nolint:errcheck // it ends with the session
	return sftp.NewClientPipe(&afterGreeting{in: bufio.NewReader(answers), greeting: printed}, requests)
}

// afterGreeting reads from the server's first packet on, and gives what comes
// before that to greeting.
type afterGreeting struct {
	in       *bufio.Reader
	greeting io.Writer
	found    bool
}

func (r *afterGreeting) Read(p []byte) (int, error) {
	for skipped := 0; !r.found; skipped++ {
		// A length below 64 KiB, the type SSH_FXP_VERSION, and version 3.
		head, err := r.in.Peek(9)
		switch {
		case err != nil:
			_, _ = r.greeting.Write(head) // it only explains the error
			return 0, err
		case string(head[:2]) == "\x00\x00" && string(head[4:]) == "\x02\x00\x00\x00\x03":
			r.found = true
		case skipped == maxGreeting:
			return 0, errors.New("the login's shell does not stop printing")
		default:
			_, _ = io.CopyN(r.greeting, r.in, 1) // that byte was just seen
		}
	}
	return r.in.Read(p)
}
