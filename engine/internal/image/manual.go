package image

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/failure"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/engine/internal/work"
	"azrig/internal/list"
	"azrig/internal/tail"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// Manual is the capture of a VM that the operator names, whether or not the config has an image of it.
type Manual struct {
	*Project
	Operator *login.Operator
	Work     *work.Source

	cluster *hosts.Cluster
	site    *login.Site
	capture *capture
}

// Plan makes every check that can come before the VM is touched. It returns where
// the image goes, and whether the VM still exists.
func (m *Manual) Plan(ctx context.Context, target resources.Capture) (_ resources.Capture, vmExists bool, err error) {
	m.cluster = hosts.New(m.Config, m.Existing.OverSSH(m.Config))
	machine, name, err := m.capturable(target.VM)
	if err != nil {
		return target, false, err
	}
	limited, cancel := deadline.Query(ctx)
	defer cancel()
	target, err = m.Store.SettleTarget(limited, target)
	if err != nil {
		return target, false, err
	}
	target.VM = name
	m.capture = &capture{target: target}
	h := m.cluster.Find(name)
	if h == nil {
		return target, false, m.findImage(limited)
	}
	if err := cmp.Or(m.checkRemovable(h), checkImageable(machine)); err != nil {
		return target, true, err
	}
	if err := m.checkFinished(ctx, h); err != nil {
		return target, true, err
	}
	return target, true, m.checkTarget(ctx, h)
}

// Run carries on from wherever an earlier call or build stopped.
func (m *Manual) Run(ctx context.Context) error {
	name := m.capture.target.VM
	maker := Maker{Project: m.Project, Plan: &Plan{config: m.Config, captures: map[string]*capture{name: m.capture}}, Site: manualSite{m.site, m.cluster}}
	log := &actionOutput{events: m.Events, host: name}
	judgement, err := maker.capture(ctx, name, log)
	if err == nil && judgement.Outcome != steps.Passed {
		m.Events.Emit(event.DiagnosticEvent{Severity: string(config.Error), Summary: judgement.Summary + " on " + name, Detail: strings.Join(log.Lines(event.TailLines), "\n")})
		return failure.ErrStepFailed
	}
	return err
}

// manualSite has no site for a VM that is deprovisioned or gone, which takes no key to capture.
type manualSite struct {
	*login.Site
	cluster *hosts.Cluster
}

func (s manualSite) Cluster() *hosts.Cluster { return s.cluster }

// actionOutput is the log of an action that is no step of the config.
type actionOutput struct {
	tail.Buffer
	events *event.Sink
	host   string
}

func (o *actionOutput) Write(p []byte) (int, error) {
	o.events.Output("capture", o.host, p)
	return o.Buffer.Write(p)
}

func cannotCapture(remedy, format string, args ...any) error {
	return &azure.RefusedError{Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

// capturable finds a single VM of the config, which need not exist.
func (m *Manual) capturable(name string) (_ resources.Machine, host string, err error) {
	block := name
	if h := m.cluster.Find(name); h != nil {
		name = h.Name
		block = h.Block
	}
	var known []string
	for _, machine := range m.Config.Cluster.Machines {
		switch capturable := hosts.TraitsOf(machine).Capturable; {
		case !capturable && machine.Name == block:
			return machine, "", cannotCapture("capture a vm", "%s is a scale set or a pool, or part of one, which Azure cannot capture", name)
		case capturable && slices.Contains(machine.HostNames(), name):
			return machine, name, nil
		case capturable:
			known = append(known, machine.HostNames()...)
		}
	}
	return resources.Machine{}, "", failure.Usagef("this config has no VM %q; its VMs are: %s", name, cmp.Or(strings.Join(known, ", "), "none"))
}

func checkImageable(m resources.Machine) error {
	switch {
	case !m.TakesKey():
		return cannotCapture("capture a Linux VM without a password", "%s runs Windows or has a password, so azrig cannot log in to deprovision it", m.Name)
	case m.EphemeralOSDisk != "":
		return cannotCapture("capture a VM with a managed boot disk", "%s has an ephemeral boot disk, which Azure cannot capture", m.Name)
	}
	return nil
}

func (m *Manual) checkRemovable(h *hosts.Host) error {
	if behind, ok := list.Find(m.cluster.Hosts, func(other *hosts.Host) bool { return other.Via == h }); ok {
		return cannotCapture("capture another VM", "%s is the jump host, without which %s could not be reached", h.Name, behind.Name)
	}
	if !m.Existing.Owns(*h.VM) {
		return cannotCapture("make it this cluster's with azrig build --adopt", "%s is not tagged as this cluster's, and a capture deletes it", h.Name)
	}
	return nil
}

func (m *Manual) checkTarget(ctx context.Context, h *hosts.Host) error {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	m.capture.recipe = cmp.Or(h.VM.Recipe, manualPrefix+h.ID())
	caveat, err := m.Store.CheckCapture(ctx, m.Config.Cluster, *h.VM, m.capture.target, m.capture.recipe)
	if caveat != "" {
		m.Events.Warn(caveat, "Leave out --managed to capture it into a gallery.")
	}
	return err
}

// findImage looks for that of a VM which an interrupted capture has deleted.
func (m *Manual) findImage(ctx context.Context) (err error) {
	c := m.capture
	c.image, err = m.Store.ImageAt(ctx, c.target)
	if err == nil && (c.image == nil || !strings.EqualFold(c.image.VM, c.target.VM) || c.image.Cluster != m.Config.Cluster.Name) {
		return cannotCapture("make it with azrig build", "the VM %s does not exist", c.target.VM)
	}
	return err
}

// checkFinished refuses a VM that is in use, unless a build would find nothing
// to do on it. One that is deprovisioned was judged before that.
func (m *Manual) checkFinished(ctx context.Context, h *hosts.Host) (err error) {
	if h.VM.Stage == azure.StageDeprovisioned {
		return nil
	}
	m.site, err = m.Operator.Enter(m.cluster, m.Existing.Snapshot)
	if err != nil {
		return err
	}
	if err := m.State.Create(); err != nil {
		return err
	}
	if h.VM.Stage == azure.StageDeprovisioning {
		if err := (stages{m.Project, m.site}).settle(ctx, h); err != nil || h.VM.Stage == azure.StageDeprovisioned {
			return err
		}
	}
	open, err := m.openSteps(ctx, h)
	if err != nil || len(open) == 0 {
		return err
	}
	return cannotCapture("run azrig build until they have", "these steps and checks have not passed on %s as they are now written: %s", h.Name, strings.Join(open, ", "))
}

// openSteps names a host's scripts and checks that are not done, from a run that
// selects none: what has passed and still stands is done, and the rest skipped.
func (m *Manual) openSteps(ctx context.Context, h *hosts.Host) (open []string, err error) {
	graph, err := m.Work.Graph(m.cluster, m.cluster.Facts)
	if err != nil {
		return nil, err
	}
	options := m.Work.Options(m.site)
	options.Observer = withoutResults{options.Observer}
	options.Selection = steps.Selection{From: len(m.Config.Steps) + 1, Hosts: []string{h.Name}}
	report, err := steps.Run(ctx, graph, options)
	for _, r := range report.Results {
		if r.Host == h.Name && !r.Outcome.Done() && work.HasScript(declared.StepAt(m.Config, r.Index)) {
			open = append(open, r.Step)
		}
	}
	return open, cmp.Or(err, h.Down(), report.Unreachable[h.Name])
}

type withoutResults struct{ steps.Observer }

func (withoutResults) Result(steps.Result) {}
