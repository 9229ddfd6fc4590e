package team

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

//go:embed adminkeys.sh
var adminKeysScript string

// Step names the step that admits and revokes keys.
const Step = "azrig.keys"

// timeout allows for many homes on a slow share.
const timeout = 10 * time.Minute

// Site is where keys are admitted.
type Site interface {
	Cluster() *hosts.Cluster
	Ask(ctx context.Context, h *hosts.Host, timeout time.Duration, script string, args ...string) (string, error)
}

// Add puts the step before the others, on the hosts that are wanted. It has no hash,
// so that no build passes without having seen each host's keys.
func (t Team) Add(shapes []steps.Step, site Site, wanted func(*hosts.Host) bool) []steps.Step {
	c := site.Cluster()
	visited := list.Filter(c.Hosts, func(h *hosts.Host) bool {
		return h.TakesKey && !h.Outside && !h.Managed && h.Azure().Stage == "" && wanted(h)
	})
	if !t.Active() || len(visited) == 0 {
		return shapes
	}
	lines := func(keys []string) string { return strings.Join(list.Map(keys, resources.BareKey), "\n") }
	action := func(ctx context.Context, name string, log io.Writer) (steps.Judgement, error) {
		h := c.Find(name)
		ask := func(mode string) (string, error) {
			return site.Ask(ctx, h, timeout, adminKeysScript, c.Config.Cluster.Name, h.User, lines(c.Config.Cluster.AdminKeys), lines(t.revoked(h.Azure())), mode)
		}
		said, err := ask("look")
		if said == "" || err != nil {
			return steps.Judgement{Outcome: steps.Passed, Earlier: err == nil}, err
		}
		// A step's first line takes the cluster's lock. That ends the context of a
		// build which another has overtaken, before it can put a revoked key back.
		fmt.Fprint(log, said)
		said, err = ask("write")
		fmt.Fprint(log, said)
		return steps.Judgement{Outcome: steps.Passed}, err
	}
	return slices.Insert(shapes, 0, steps.Step{Name: Step, Hosts: hosts.Names(visited), Action: action})
}
