package team

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

var people = []string{"ada", "bob", "eve"}

func keyOf(name string) string {
	private := ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
	public, _ := ssh.NewPublicKey(private.Public())
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

func owners(keys []string) []string {
	return list.Filter(people, func(name string) bool { return slices.Contains(list.Map(keys, resources.BareKey), keyOf(name)) })
}

// cluster has one VM, and the notes of its last build.
type cluster struct{ hosts.Snapshot }

func madeWith(keys ...string) *cluster {
	c := &cluster{}
	c.Hosts = []azure.Host{{Name: "head", Machine: "head", PublicKeys: keys}}
	return c
}

func (c *cluster) team(t *testing.T, listed ...string) Team {
	quoted := list.Map(listed, func(name string) string { return fmt.Sprintf("%q", keyOf(name)+" "+name+"@desk") })
	return Of(enginetest.Config(t, "admin_keys = ["+strings.Join(quoted, ", ")+"]", enginetest.Machine("vm", "head")), c.Snapshot)
}

// build says who is then admitted, which of the VM's own keys are revoked, and whether that was a change.
func (c *cluster) build(t *testing.T, listed ...string) string {
	team := c.team(t, listed...)
	c.Notes = team.Notes()
	return fmt.Sprint(owners(team.Keys()), owners(team.revoked(c.Hosts[0])), team.Changes())
}

func TestAClusterWithoutAdminKeysHasNoTeam(t *testing.T) {
	team := madeWith(keyOf("ada")).team(t)
	enginetest.Expect(t, []any{team.Active(), team.Changes(), team.Notes()}, "[false false []]")
}

func TestTheFounderStaysUntilListedAndRemoved(t *testing.T) {
	c := madeWith(keyOf("ada"))
	enginetest.Expect(t, c.build(t, "bob"), "[ada bob] [] true")
	enginetest.Expect(t, c.build(t, "bob"), "[ada bob] [] false")
	enginetest.Expect(t, c.build(t), "[ada] [] true")
	enginetest.Expect(t, c.build(t, "bob", "ada"), "[ada bob] [] true")
	enginetest.Expect(t, c.build(t, "bob"), "[bob] [ada] true")
	enginetest.Expect(t, c.build(t, "bob"), "[bob] [ada] false")
	enginetest.Expect(t, list.Filter(people, func(name string) bool { return c.team(t, people...).Admitted(keyOf(name)) }), "[bob]")
}

func TestOnlyTheConfigsKeysAreRevoked(t *testing.T) {
	c := madeWith(keyOf("ada"), keyOf("bob")+resources.AdminKeyMark, keyOf("eve"))
	enginetest.Expect(t, c.build(t, "bob"), "[ada bob] [] true")
	enginetest.Expect(t, c.build(t), "[ada] [bob] true")
	team := c.team(t)
	enginetest.Expect(t, []bool{team.Active(), team.MayHoldRevoked(c.Hosts[0]), team.MayHoldRevoked(azure.Host{})}, "[true true false]")
}

func TestTheLargestTeamFitsInATag(t *testing.T) {
	var many []string
	for i := range 32 {
		many = append(many, fmt.Sprint(i))
	}
	if note := madeWith(keyOf("ada")).team(t, many...).Notes()[0].Value; len(note) > 256 {
		t.Errorf("the note has %d characters", len(note))
	}
}

// site notes each run of the script in the step's log.
type site struct {
	strings.Builder
	cluster *hosts.Cluster
	answer  string
}

func (s *site) Cluster() *hosts.Cluster { return s.cluster }

func (s *site) Ask(_ context.Context, _ *hosts.Host, _ time.Duration, _ string, args ...string) (string, error) {
	fmt.Fprintf(s, "(%s)", args[len(args)-1])
	return s.answer, nil
}

// A step's first line takes the cluster's lock.
func TestNoKeyIsWrittenBeforeTheStepHasLogged(t *testing.T) {
	c := madeWith(keyOf("ada"))
	team := c.team(t, "bob")
	for answer, want := range map[string]string{"": "(look) true", "work": "(look)work(write)work false"} {
		s := &site{cluster: hosts.New(team.config, c.Snapshot), answer: answer}
		step := team.Add(nil, s, func(*hosts.Host) bool { return true })[0]
		judgement, err := step.Action(t.Context(), "head", s)
		enginetest.Must(t, err)
		enginetest.Expect(t, fmt.Sprint(s, " ", judgement.Earlier), want)
	}
}
