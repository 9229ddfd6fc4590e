// Package guard keeps the tokens of a managed identity that may write from a
// machine's ordinary users. Start with [Add].
package guard

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/resources"
	"azrig/resources/preflight"
	"azrig/steps"
)

//go:embed tokenguard.sh
var tokenGuardScript string

// Step names the step that puts up the guard.
const Step = "azrig.identity"

// timeout allows for installing nftables, behind another program's package lock.
const timeout = 30 * time.Minute

// Site is where the guard is put up.
type Site interface {
	Cluster() *hosts.Cluster
	Call(context.Context, *hosts.Host, login.Call) (string, error)
}

// Judge refuses new machines whose identity may write, and that cannot be given the guard.
func Judge(cfg *config.Config, machines []resources.Machine) (findings []preflight.Finding) {
	for _, m := range machines {
		var cause, remedy string
		switch {
		case !m.Identity.MayWrite():
			continue
		case hosts.TraitsOf(m).Managed:
			cause = "its service makes the nodes and runs the jobs"
		case m.Count == 0:
			continue
		case m.IsWindows():
			cause = "it runs Windows"
		case !m.TakesKey():
			cause = "it has a password"
			remedy = "remove the password, or "
		case declared.DeploysOnly(cfg):
			cause = "the config has no install_from"
			remedy = "name a jump host in install_from, or "
		default:
			continue
		}
		if m.Identity.ID != "" {
			remedy += "use managed_identity = true, which only reads"
		} else {
			remedy += "give the identity the role reader"
		}
		findings = append(findings, preflight.Finding{
			Check: preflight.CheckIdentity, Severity: preflight.Error, Machine: m.Name, Key: "managed_identity",
			Summary: fmt.Sprintf("any user of %s could change Azure as its managed identity: %s, so azrig cannot guard the tokens", m.Name, cause),
			Remedy:  remedy + ". If you trust all its users, pass --skip-check identity",
		})
	}
	return findings
}

// Add puts the guard's firewall rule before the other steps, on the hosts that are
// wanted. It has no hash, so that every build puts back a rule that has gone. It
// takes the rule off the hosts that are lifted.
func Add(shapes []steps.Step, site Site, wanted func(*hosts.Host) bool, lifted []string, events *event.Sink) []steps.Step {
	c := site.Cluster()
	var guarded, unreachable []string
	for _, h := range c.Hosts {
		switch {
		case h.Spec == nil || !h.Spec.Identity.MayWrite() || !wanted(h):
		case h.VM.Stage != "": // it is being captured
		case h.Managed || !h.TakesKey || declared.DeploysOnly(c.Config):
			unreachable = append(unreachable, h.Name)
		default:
			guarded = append(guarded, h.Name)
		}
	}
	if unreachable != nil {
		events.Warn("Any user of "+strings.Join(unreachable, ", ")+" can change Azure as the managed identity",
			"azrig cannot keep the identity's tokens to root and the admin there.")
	}
	if guarded == nil && lifted == nil {
		return shapes
	}
	action := func(ctx context.Context, name string, log io.Writer) (steps.Judgement, error) {
		function := "guard_identity"
		if slices.Contains(lifted, name) {
			function = "lift_guard"
		}
		return call(ctx, site, c.Find(name), function, log)
	}
	return slices.Insert(shapes, 0, steps.Step{Name: Step, Hosts: slices.Concat(guarded, lifted), Action: action})
}

// Lowered names the hosts that have had the guard, and whose identity no longer writes.
func Lowered(c *hosts.Cluster) []string {
	var names []string
	for _, h := range c.Hosts {
		if h.Spec != nil && c.Noted(h.Block, hosts.GuardNote) && !h.Spec.Identity.MayWrite() && h.VM.Stage == "" && h.TakesKey && !declared.DeploysOnly(c.Config) {
			names = append(names, h.Name)
		}
	}
	return names
}

func call(ctx context.Context, site Site, h *hosts.Host, function string, log io.Writer) (steps.Judgement, error) {
	said, err := site.Call(ctx, h, login.Call{Script: tokenGuardScript, Words: []string{function, h.User}, Timeout: timeout})
	said, stoodIn := strings.CutSuffix(said, "stood in")
	if said != "" {
		fmt.Fprint(log, said)
	}
	judgement := steps.Judgement{Outcome: steps.Passed, Earlier: said == "" && err == nil}
	if stoodIn {
		judgement.Outcome = steps.NotRehearsed
		judgement.StandIns = []string{"nft"}
	}
	return judgement, err
}
