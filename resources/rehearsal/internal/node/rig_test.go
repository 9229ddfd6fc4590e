//go:build linux

package node

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/node/spec"
)

func TestMain(m *testing.M) {
	Main(nil)
	if home := os.Getenv(starterVariable); home != "" {
		os.Exit(startAndLeave(home))
	}
	os.Exit(m.Run())
}

var probed = sync.OnceValue(Probe)

const admin = "hpcadmin"

// rig is a pool in a home whose path is as awkward as one can be.
type rig struct {
	*Pool
	t    *testing.T
	home string
	key  ssh.Signer
}

func newRig(t *testing.T) *rig {
	t.Helper()
	testenv.Slow(t)
	if err := probed(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	t.Parallel()
	private := filepath.Join(t.TempDir(), "private")
	must(t, os.Mkdir(private, 0o700))
	home := filepath.Join(private, "a b,c:d\\e", strings.Repeat("long", 40))
	pool, err := Open(home)
	must(t, err)
	t.Cleanup(func() { must(t, pool.Close()) })
	return &rig{Pool: pool, t: t, home: home, key: newKey(t)}
}

func newKey(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return key
}

func authorised(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// spec describes a node whose id is its name.
func (r *rig) spec(name string, host byte) spec.Spec {
	return spec.Spec{
		ID: name, Hostname: name, Network: "net", Address: netip.AddrFrom4([4]byte{10, 2, host, 4}),
		AdminUser: admin, AuthorizedKeys: []string{authorised(r.key.PublicKey())},
	}
}

func (r *rig) start(s spec.Spec) {
	r.t.Helper()
	r.t.Cleanup(func() { must(r.t, r.Delete(context.Background(), s.ID)) })
	must(r.t, r.Start(r.t.Context(), s))
}

// boot starts a node and logs in as its admin.
func (r *rig) boot(s spec.Spec) login {
	r.t.Helper()
	r.start(s)
	l, err := r.login(s.ID, s.AdminUser, r.key)
	must(r.t, err)
	return l
}

func (r *rig) capture(id, image string) {
	r.t.Helper()
	r.t.Cleanup(func() { must(r.t, r.DeleteImage(context.Background(), image)) })
	must(r.t, errors.Join(r.Stop(r.t.Context(), id), r.Capture(r.t.Context(), id, image)))
}

func (r *rig) login(id, user string, key ssh.Signer) (login, error) {
	conn, err := r.Dial(r.t.Context(), id, 22)
	if err != nil {
		return login{}, err
	}
	return r.loginOver(conn, id, user, key)
}

// loginOver accepts only a host key that HostKeys lists for the node.
func (r *rig) loginOver(conn net.Conn, id, user string, key ssh.Signer) (login, error) {
	r.t.Cleanup(func() { conn.Close() })
	check := func(_ string, _ net.Addr, offered ssh.PublicKey) error {
		known, err := r.HostKeys(id)
		if !strings.Contains(strings.Join(known, "\n"), authorised(offered)) {
			return errors.Join(errors.New("unknown host key"), err)
		}
		return nil
	}
	client, channels, requests, err := ssh.NewClientConn(conn, id, &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: check})
	if err != nil {
		return login{}, err
	}
	return login{ssh.NewClient(client, channels, requests), r.t}, nil
}

type login struct {
	*ssh.Client
	t *testing.T
}

func (l login) session() *ssh.Session {
	l.t.Helper()
	session, err := l.NewSession()
	must(l.t, err)
	return session
}

func (l login) try(script string) (string, error) {
	l.t.Helper()
	session := l.session()
	defer session.Close()
	output, err := session.CombinedOutput("exec 2>&1\n" + script)
	return string(output), err
}

// run returns the output of a script, in which no command may fail.
func (l login) run(script string) string {
	l.t.Helper()
	output, err := l.try("set -e\n" + script)
	if err != nil {
		l.t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return strings.TrimSpace(output)
}

func (l login) singleID() bool {
	return strings.Join(strings.Fields(l.run("cat /proc/self/uid_map")), " ") == "1000 0 1"
}

// script runs bash in a throwaway node.
func (r *rig) script(t *testing.T, c Command, text string) (string, spec.Result) {
	t.Helper()
	var output strings.Builder
	c.Args, c.Output = []string{"bash", "-c", text}, &output
	result, err := r.Run(t.Context(), c)
	must(t, err)
	return output.String(), result
}

// transcript is a script and all that it should print.
type transcript struct{ name, script, want string }

// check runs each transcript in its own throwaway node, without the notices of stand-ins.
func (r *rig) check(c Command, transcripts []transcript) {
	for _, tc := range transcripts {
		r.t.Run(tc.name, func(t *testing.T) {
			output, _ := r.script(t, c, tc.script)
			var kept strings.Builder
			for line := range strings.Lines(output) {
				if !strings.Contains(line, "only stood in") {
					kept.WriteString(line)
				}
			}
			equal(t, kept.String(), tc.want)
		})
	}
}

func (r *rig) bootOne() login {
	r.t.Helper()
	return r.boot(r.spec("vm", 1))
}
