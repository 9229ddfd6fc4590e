package relay

import (
	"bufio"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/internal/shell"
	"azrig/internal/tail"
	"azrig/steps/remote"
)

//go:embed hold.sh
var holdSource string

// transferTimeout bounds one upload or fetch.
const transferTimeout = 2 * time.Hour

// Conn is an SSH connection to a host, as [remote.Host] has it.
type Conn interface {
	Start(ctx context.Context, line string, stderr io.Writer) (remote.Stream, error)
	Disconnect()
}

// holding is a shell that has a parcel open.
type holding struct {
	sum, path, port string
	drop            func()
}

// server is a holding that other hosts can fetch from, unless its port is 0.
type server struct {
	*holding
	courier *Courier
	// The keys serve for nothing else, and are never stored.
	hostKey, clientKey key
}

type key struct{ private, public string }

// newKey makes one of a type that hosts in FIPS mode take too.
func newKey() (key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return key{}, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return key{}, err
	}
	text := string(pem.EncodeToMemory(block))
	public, err := remote.PublicKeyOf(text)
	return key{private: text, public: public + "\n"}, err
}

func (c *Courier) upload(ctx context.Context, p Parcel) (*server, error) {
	hostKey, err := newKey()
	clientKey, clientErr := newKey()
	if err := errors.Join(err, clientErr); err != nil {
		return nil, err
	}
	sum := sha256.New()
	send := func(w io.Writer) error { return p.Write(io.MultiWriter(w, sum)) }
	address := c.Address
	if c.Everywhere {
		address = "0.0.0.0"
	}
	held, err := c.hold(ctx, send, "serve", strconv.FormatInt(p.Size, 10), address, hostKey.private, clientKey.public)
	if err == nil {
		err = held.check(hex.EncodeToString(sum.Sum(nil)))
	}
	if err != nil {
		return nil, err
	}
	return &server{holding: held, courier: c, hostKey: hostKey, clientKey: clientKey}, nil
}

func (c *Courier) fetch(ctx context.Context, p Parcel, from *server) (*holding, error) {
	other := from.courier
	if from.port == "0" {
		return nil, fmt.Errorf("%s cannot run an sshd to pass them on", other.Name)
	}
	address := other.Address
	if other.Everywhere && other.Name == c.Jump {
		address = ""
	}
	held, err := c.hold(ctx, nil, "fetch", strconv.FormatInt(p.Size, 10), other.User, address, from.port, from.hostKey.public, from.clientKey.private)
	if err == nil {
		err = held.check(from.sum)
	}
	if err != nil {
		return nil, fmt.Errorf("fetching them from %s failed: %w", other.Name, err)
	}
	return held, nil
}

// check drops a parcel that does not have the digest.
func (h *holding) check(sum string) error {
	if h.sum == sum {
		return nil
	}
	h.drop()
	return errors.New("they arrived with another digest")
}

// hold calls a function of hold.sh, and gives it its input once it is ready.
func (c *Courier) hold(ctx context.Context, send func(io.Writer) error, words ...string) (*holding, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	conn := c.Connect()
	defer context.AfterFunc(ctx, conn.Disconnect)()
	stderr := &tail.Buffer{}
	// The first line of input is the script, so that any login shell can read the command.
	stream, err := conn.Start(ctx, `exec bash --norc -c 'read -r line; eval "$line"'`, stderr)
	if err != nil {
		conn.Disconnect()
		return nil, err
	}
	held, err := converse(stream, holdSource+shell.Join(words...), send)
	if errors.Is(err, io.EOF) {
		stream.Exited() // by when all that it said has arrived
		err = errors.New(cmp.Or(stderr.Summary(2), "the connection dropped"))
	}
	if err != nil {
		conn.Disconnect()
		return nil, err
	}
	held.drop = conn.Disconnect
	return held, nil
}

// converse passes over whatever the user's start-up files print.
func converse(stream io.ReadWriter, source string, send func(io.Writer) error) (*holding, error) {
	_, err := io.WriteString(stream, "eval "+shell.Quote(source)+"\n")
	for answers := bufio.NewReader(stream); err == nil; {
		var line string
		line, err = answers.ReadString('\n')
		switch words := strings.Fields(line); {
		case line == "azrig-ready\n" && send != nil:
			err = send(stream)
		case err == nil && len(words) == 4 && words[0] == "azrig-holds":
			return &holding{sum: words[1], path: words[2], port: words[3]}, nil
		}
	}
	return nil, err
}
