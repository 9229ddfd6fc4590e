// Package fault has the failures that the local cloud can be told to show. Start
// with [Parse]. A [Set] tells the rest of the cloud when one applies.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/policy"
)

// Kind is a way in which the cloud can be told to fail.
type Kind string

// The kinds of [Fault].
const (
	Quota      Kind = "quota"
	Allocation Kind = "allocation"
	Hang       Kind = "hang"
	Throttle   Kind = "throttle"
	Evict      Kind = "evict"
	NoSSH      Kind = "no-ssh"
	GPULost    Kind = "gpu-lost"
	IBDown     Kind = "ib-down"
	// Delay keeps a new machine from booting for the fault's Time.
	Delay Kind = "delay"
	// SlowLink halves a machine's bandwidth to others.
	SlowLink Kind = "slow-link"
	// GPUStuck is a GPU that needs a reset, which the next restart gives it.
	GPUStuck Kind = "gpu-stuck"
	// TunnelDrop has a bastion end the first tunnels to a machine, as its maintenance does.
	TunnelDrop Kind = "tunnel-drop"
	// NoAgent holds up writes to a VM that runs on after it was deprovisioned.
	NoAgent Kind = "no-agent"
	// LateQuota is a shortage that neither usages nor validation show, as when
	// somebody else takes the quota while a deployment runs.
	LateQuota Kind = "late-quota"
	// Overconstrained is [Allocation] for a scale set that gets all of its new instances or none.
	Overconstrained Kind = "overconstrained"
	// SKUCapacity is a lack of capacity that shows already when a template is validated.
	SKUCapacity Kind = "sku-capacity"

	// These strike a service, and no machine.

	Outage       Kind = "outage"
	HeldSubnet   Kind = "held-subnet"
	ClosedRegion Kind = "closed-region"
	BatchQuota   Kind = "batch-quota"
	// NoRoleRights makes the operator a Contributor, who may not assign roles.
	NoRoleRights Kind = "no-role-rights"
	// UnregisteredFeature leaves the subscription without a feature, such as EncryptionAtHost.
	UnregisteredFeature Kind = "unregistered-feature"
	// Policy puts some of Azure's policies in force. Its target is one that [policy.Assign] takes.
	Policy Kind = "policy"
)

// Fault is a failure to inject.
type Fault struct {
	Kind Kind
	// Target is a resource, host or size name, zone:N or priority:spot. Empty means every machine.
	Target string
	// Time is that of a [Delay].
	Time time.Duration
}

func (f Fault) String() string {
	return strings.TrimSuffix(string(f.Kind)+"="+f.Target, "=")
}

// ErrBad is wrapped by the error for a fault that cannot be injected.
var ErrBad = errors.New("bad fault")

// Parse reads faults that are each written KIND or KIND=TARGET.
func Parse(texts []string) ([]Fault, error) {
	var faults []Fault
	for _, text := range texts {
		f, err := parseOne(text)
		if err != nil {
			return nil, err
		}
		faults = append(faults, f)
	}
	return faults, nil
}

func parseOne(text string) (Fault, error) {
	kinds := arm.Map([]Kind{
		Quota, Allocation, Hang, Delay, Throttle, Evict, NoSSH, GPULost, IBDown, LateQuota, NoAgent, GPUStuck, SlowLink,
		Overconstrained, SKUCapacity, Outage, HeldSubnet, ClosedRegion, BatchQuota, NoRoleRights, UnregisteredFeature, TunnelDrop, Policy,
	}, func(kind Kind) string { return string(kind) })
	kind, target, targeted := strings.Cut(text, "=")
	f := Fault{Kind: Kind(kind), Target: target}
	switch {
	case !slices.Contains(kinds, kind):
		return f, fmt.Errorf("%w %q: use one of %s, with an optional =TARGET", ErrBad, text, strings.Join(kinds, ", "))
	case f.Kind == Delay:
		return parseDelay(target)
	case targeted && target == "":
		return f, fmt.Errorf("%w %q: put a resource or host name after the =, or leave it out", ErrBad, text)
	case f.Kind == Policy:
		if _, err := policy.Assign(target); err != nil {
			return f, fmt.Errorf("%w %q: after the =, %w", ErrBad, text, err)
		}
	}
	return f, nil
}

// parseDelay reads what follows "delay=", which is DURATION or TARGET:DURATION.
func parseDelay(text string) (Fault, error) {
	colon := strings.LastIndex(text, ":")
	length, err := time.ParseDuration(text[colon+1:])
	if err != nil || length <= 0 {
		return Fault{}, fmt.Errorf("%w %q: end it with a length of time, as in delay=gpu:90s or delay=2m", ErrBad, strings.TrimSuffix("delay="+text, "="))
	}
	return Fault{Kind: Delay, Target: text[:max(colon, 0)], Time: length}, nil
}
