package login

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/state"
	"azrig/resources/azure"
)

// lab is an operator, and an sshd on loopback that stands for every host.
type lab struct {
	*Operator
	hostKey ssh.Signer
	// bootLog is that of every VM, and notices are what the operator was told of hosts.
	bootLog func() (string, error)
	notices []string
}

func (l *lab) BootLog(context.Context, azure.Host) (string, error) { return l.bootLog() }

func newKey(t *testing.T) (ssh.Signer, []byte) {
	_, private, err := ed25519.GenerateKey(nil)
	enginetest.Must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	enginetest.Must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	enginetest.Must(t, err)
	return signer, pem.EncodeToMemory(block)
}

func keyLine(key ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

// saveKey writes a new private key, and returns its public half.
func saveKey(t *testing.T, path string) string {
	key, private := newKey(t)
	writeFile(t, path, string(private))
	return keyLine(key)
}

func writeFile(t *testing.T, path, text string) {
	enginetest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func newLab(t *testing.T, blocks ...string) *lab {
	saved, err := state.Open(t.TempDir(), state.Owner{})
	enginetest.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	enginetest.Must(t, err)
	l := &lab{bootLog: func() (string, error) { return "", azure.ErrNoBootLog }}
	l.hostKey, _ = newKey(t)
	l.Operator = &Operator{Options: Options{Home: t.TempDir()}, Config: enginetest.Config(t, "", blocks...), State: saved, Console: l}
	l.Events = &event.Sink{Receive: func(e event.Event) {
		if news, ok := e.(event.HostEvent); ok {
			l.notices = append(l.notices, news.Message)
		}
	}}
	l.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn, l.hostKey)
		}
	}()
	t.Cleanup(func() {
		l.Close()
		listener.Close()
		saved.Close()
	})
	return l
}

// serve lets anybody in, and runs nothing. It greets as a start-up file might, and
// answers with the command. One that has "fail" in it exits with 3.
func serve(conn net.Conn, key ssh.Signer) {
	settings := &ssh.ServerConfig{NoClientAuth: true}
	settings.AddHostKey(key)
	_, sessions, requests, err := ssh.NewServerConn(conn, settings)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range sessions {
		session, requests, err := offered.Accept()
		if err != nil {
			return
		}
		request := <-requests
		_ = request.Reply(true, nil)
		_, _ = io.Copy(io.Discard, session)
		line := string(request.Payload[4:])
		fmt.Fprint(session, "Welcome\n", answerMark, line)
		var status struct{ Code uint32 }
		if strings.HasSuffix(line, "fail") {
			fmt.Fprintln(session.Stderr(), "no such disk")
			status.Code = 3
		}
		_, _ = session.SendRequest("exit-status", false, ssh.Marshal(status))
		session.Close()
	}
}

func (l *lab) enter(t *testing.T, vms ...azure.Host) *Site {
	if !exists(l.Config.SSHKey) {
		saveKey(t, l.Config.SSHKey)
	}
	existing := hosts.Snapshot{Inventory: azure.Inventory{Hosts: vms}}
	site, err := l.Enter(hosts.New(l.Config, existing), existing)
	enginetest.Must(t, err)
	return site
}

// connect signs in to the first host afresh.
func (l *lab) connect(t *testing.T, vms ...azure.Host) error {
	site := l.enter(t, vms...)
	_, err := site.Ask(t.Context(), site.Cluster().Hosts[0], time.Minute, "true")
	return err
}

func headVM() azure.Host { return enginetest.VM("head", "head", "10.0.0.1", "192.0.2.1") }

func showingKey(key ssh.Signer) func() (string, error) {
	return func() (string, error) {
		return "-----BEGIN SSH HOST KEY KEYS-----\n" + keyLine(key) + "\n-----END SSH HOST KEY KEYS-----\n", nil
	}
}

func TestAVMMustHaveTheKeyInItsBootLogUntilItIsRepinned(t *testing.T) {
	l := newLab(t, enginetest.Machine("vm", "head"))
	other, _ := newKey(t)
	l.bootLog = showingKey(other)
	enginetest.ExpectError(t, l.connect(t, headVM()), "add --repin head")
	l.Repin = []string{"head"}
	enginetest.Must(t, l.connect(t, headVM()))
	enginetest.Expect(t, l.State.Pinned("id-head"), "["+keyLine(l.hostKey)+"]")
	enginetest.Expect(t, l.notices, "[pinned its new key "+ssh.FingerprintSHA256(l.hostKey.PublicKey())+"]")
}

func TestStrictTrustsABootLogButNoFirstContact(t *testing.T) {
	l := newLab(t, enginetest.Machine("vm", "head"))
	l.Strict = true
	enginetest.ExpectError(t, l.connect(t, headVM()), "--strict refuses to trust a key at first contact")
	l.bootLog = showingKey(l.hostKey)
	enginetest.Must(t, l.connect(t, headVM()))
	enginetest.Expect(t, l.notices, "[]")
}

func TestTheWaitForABootLogEndsWhenItIsPointless(t *testing.T) {
	for name, test := range map[string]struct {
		log        string
		err, gone  error
		want, took string
	}{
		"it stays empty":          {want: "its boot log shows no keys", took: "15s"},
		"cloud-init has finished": {log: "Cloud-init v. 24 finished at noon", want: "its boot log shows no keys", took: "0s"},
		"it cannot be read":       {err: errors.New("outage"), want: "outage", took: "15s"},
		"the VM has gone":         {err: errors.New("not found"), gone: errors.New("evicted"), want: errGone.Error(), took: "0s"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, enginetest.Machine("vm", "head"))
			l.bootLog = func() (string, error) { return test.log, test.err }
			site := l.enter(t, headVM())
			site.Gone = func(context.Context, *hosts.Host) error { return test.gone }
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				enginetest.Expect(t, site.keys["head"].pinFromBootLog(t.Context()), test.want)
				enginetest.Expect(t, time.Since(began), test.took)
			})
		})
	}
}

func TestAnExistingHostIsKnownAsSSHWouldKnowIt(t *testing.T) {
	other, _ := newKey(t)
	for name, test := range map[string]struct {
		sshConfig, listed string
		onlyFile          bool
		wantErr           string
		wantPins          int
	}{
		"it is listed":                  {listed: "own"},
		"it is listed with another":     {listed: "other", wantErr: "known_hosts"},
		"it is not listed":              {wantPins: 1},
		"ssh would not trust it":        {sshConfig: "StrictHostKeyChecking yes", wantErr: "~/.ssh/config has StrictHostKeyChecking yes"},
		"the config's file lacks it":    {onlyFile: true, wantErr: "has no entry for it; add one"},
		"its jump host is never pinned": {sshConfig: "ProxyJump gate.example", listed: "own", wantErr: "log in once with ssh gate.example"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, enginetest.Block("host", "h", `address = "h.example"`))
			known := filepath.Join(l.Home, ".ssh", "known_hosts")
			writeFile(t, known, map[string]string{"own": "h.example " + keyLine(l.hostKey), "other": "h.example " + keyLine(other)}[test.listed]+"\n")
			writeFile(t, filepath.Join(l.Home, ".ssh", "config"), "Host h.example\n  "+test.sshConfig+"\n")
			if test.onlyFile {
				l.Config.KnownHosts = known
			}
			if err := l.connect(t); test.wantErr == "" {
				enginetest.Must(t, err)
			} else {
				enginetest.ExpectError(t, err, test.wantErr)
			}
			enginetest.Expect(t, len(l.State.Pinned("h h.example:22")), fmt.Sprint(test.wantPins))
		})
	}
}

func TestAnAnswerHasNoGreetingAndAFailureHasItsCause(t *testing.T) {
	site := newLab(t, enginetest.Machine("vm", "head")).enter(t, headVM())
	head, err := site.find("head")
	enginetest.Must(t, err)
	answer, err := site.Ask(t.Context(), head, time.Minute, "true", "two words")
	enginetest.Must(t, err)
	enginetest.Expect(t, answer, asRoot+"bash --norc -s -- 'two words'")
	_, err = site.Ask(t.Context(), head, time.Minute, "true", "fail")
	enginetest.Expect(t, err, "head: exit 3: no such disk")

	for secret, want := range map[bool]string{false: "exec sudo -n bash -c ", true: "exec sh -c "} {
		line, err := site.Call(t.Context(), head, Call{Words: []string{"f"}, Timeout: time.Minute, Input: strings.NewReader("hush"), Secret: secret})
		if err != nil || !strings.HasPrefix(line, want) || strings.Contains(line, "hush") {
			t.Errorf("with secret %t: %v, and %.60s", secret, err, line)
		}
	}
}

func TestOpenSSHGetsEachHostsKeyUnderItsName(t *testing.T) {
	l := newLab(t, enginetest.Machine("vm", "head", "public_ip = true"), enginetest.Machine("vm", "node"))
	enginetest.Must(t, l.State.Pin("id-node", []string{"ssh-ed25519 pinned"}))
	entries, err := l.enter(t, headVM(), enginetest.VM("node", "node", "10.0.0.2", "")).SSHEntries(t.Context())
	enginetest.Must(t, err)
	file := filepath.Join(l.State.Dir, "known_hosts")
	want := SSHEntry{Name: "node", Address: "10.0.0.2", Port: 22, User: "ops", Jump: "head", IdentityFile: l.Config.SSHKey, KnownHosts: file, HostKeyAlias: "node"}
	enginetest.Expect(t, entries[1], fmt.Sprint(want))
	written, _ := os.ReadFile(file)
	enginetest.Expect(t, string(written), "head "+keyLine(l.hostKey)+"\nnode ssh-ed25519 pinned\n")
}
