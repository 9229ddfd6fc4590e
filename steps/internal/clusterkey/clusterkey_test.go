package clusterkey

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/steps/internal/runner"
)

// fakeHost answers each call of the scripts from a table, and keeps its settings.
type fakeHost struct {
	name    string
	late    time.Duration
	answers map[string]string
	calls   map[string]string
}

func (h *fakeHost) Folder() string  { return "/work" }
func (h *fakeHost) HostKey() string { return "key-of-" + h.name }

func (h *fakeHost) Persist(ctx context.Context, work func(context.Context) error) error {
	return work(ctx)
}

func (h *fakeHost) Help(_ context.Context, helper runner.Helper) error {
	source, _ := io.ReadAll(helper.Stdin)
	settings, rest, _ := strings.Cut(string(source), "\n"+clusterKeySource+knownHostsSource)
	function, _, _ := strings.Cut(rest, "\n")
	h.calls[function] += settings
	_, err := io.WriteString(helper.Stdout, h.answers[function])
	return err
}

// share takes hosts through a run. The first is the keeper, and has that key.
func share(t *testing.T, key string, leftOut bool, hosts ...*fakeHost) (notices string) {
	synctest.Test(t, func(t *testing.T) {
		hosts[0].answers = map[string]string{"keep; show_known_hosts": key + runner.OutputMark + "old key-of-old azrig 1\n", "relay_known_hosts": "far key-of-far azrig 2\n"}
		ring := NewRing(len(hosts), hosts[0].name, leftOut)
		var workers sync.WaitGroup
		for _, host := range hosts {
			host.calls = map[string]string{}
			member := &Member{Ring: ring, Host: host, Name: host.name, Peer: Peer{Address: host.name, Port: 22}, Notice: func(text string) { notices += text }}
			workers.Go(func() {
				time.Sleep(host.late)
				joinErr := member.Join(t.Context())
				member.Greeted()
				if err := member.Finish(t.Context(), false); err != nil || joinErr != nil {
					t.Error(joinErr, err)
				}
			})
		}
		workers.Wait()
	})
	return notices
}

func TestEveryHostLearnsOfThoseThatAnswerLaterOrAreLeftOut(t *testing.T) {
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	if err != nil {
		t.Fatal(err)
	}
	early := &fakeHost{name: "early"}
	share(t, string(pem.EncodeToMemory(block)), true, &fakeHost{name: "head", late: time.Second}, early, &fakeHost{name: "late", late: time.Hour})
	if given := early.calls["share; digest_known_hosts"]; !strings.Contains(given, "PRIVATE KEY") {
		t.Errorf("it was given no key: %s", given)
	}
	for _, name := range []string{"old", "head", "early", "late", "far"} {
		if lines := early.calls["add_known_hosts"]; strings.Count(lines, name+" key-of-"+name) != 1 {
			t.Errorf("%s is not once in %s", name, lines)
		}
	}
}

func TestAKeeperWithAnUnusableKeyGivesNone(t *testing.T) {
	node := &fakeHost{name: "node"}
	if notices := share(t, "encrypted", false, &fakeHost{name: "head"}, node); !strings.Contains(notices, "so hosts get none") || len(node.calls) > 0 {
		t.Errorf("the notices are %q, and the node was told %q", notices, node.calls)
	}
}

func TestANewLineIsDatedAfterAllOthers(t *testing.T) {
	var known knownHosts
	known.startFrom("a key azrig 9999999999999 admin a 22\n")
	for range 2 {
		known.addPeer(Peer{Names: []string{"Node", "node"}, Address: "10.0.0.4", Port: 2222}, "admin", "key")
	}
	if got, want := strings.Join(known.after(1), "\n"), "[node]:2222,[10.0.0.4]:2222 key azrig 10000000000000 admin 10.0.0.4 2222"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
