// Package precheck gathers all that can be known before a build spends money, for
// package preflight and Azure to judge. Start with [Offline] and [Check].
package precheck

import (
	"context"
	"slices"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/guard"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/scriptcheck"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// Images says what a captured image was made from.
type Images interface {
	Origin(context.Context, resources.Cluster, resources.Image) resources.Image
}

// Offline returns, as warnings, what the embedded size table and the config show.
func Offline(cfg *config.Config) []preflight.Finding {
	captures := list.Map(declared.Captures(cfg), func(step config.Step) resources.Capture { return *step.Target })
	cluster := cfg.Cluster
	cluster.Machines = allMachines(cfg)
	return append(preflight.Offline(cluster, captures, time.Now()), Warnings(cfg)...)
}

// Warnings returns what would stop a first build and shows in the config alone.
// They are only warnings, since machines that exist are not judged.
func Warnings(cfg *config.Config) []preflight.Finding {
	findings := judgeConfig(cfg, allMachines(cfg), nil)
	for i := range findings {
		findings[i].Severity = preflight.Warning
	}
	return findings
}

func allMachines(cfg *config.Config) []resources.Machine {
	return slices.Concat(cfg.Cluster.Machines, declared.Partitions(cfg))
}

// judgeConfig makes the checks of new machines that need nothing from Azure,
// beyond the origins of captured images, which are by name and may be nil.
func judgeConfig(cfg *config.Config, machines []resources.Machine, origins map[string]resources.Image) []preflight.Finding {
	findings := append(preflight.JudgeCustomData(machines), guard.Judge(cfg, machines)...)
	if b := cfg.Cluster.Bastion(); b != nil && len(machines) > 0 && cfg.ExternalJump == nil && declared.JumpHost(cfg) == "" {
		findings = append(findings, preflight.JudgeTunnels(*b, cfg.Cluster.Machines)...)
	}
	var targets []scriptcheck.Target
	public := entrances(cfg)
	for _, m := range machines {
		if m.Count > 0 && slices.Contains(public, m.Name) {
			findings = append(findings, preflight.JudgeEntrance(m)...)
		}
		if m.Password.Text != "" {
			findings = append(findings, preflight.JudgePassword(m, m.Password.Text)...)
		}
		targets = append(targets, scriptcheck.Target{Machine: m, StepTags: cfg.TagsOf(m.Name, m.Count), Origin: origins[m.Image.String()]})
	}
	findings = append(findings, scriptcheck.Judge(cfg.Steps, targets)...)
	for _, target := range targets {
		m := target.Machine
		for _, choice := range m.Fallback {
			target.Machine = m.With(choice)
			findings = append(findings, preflight.OfFallback(m, choice, scriptcheck.Judge(cfg.Steps, []scriptcheck.Target{target}), findings)...)
		}
	}
	return findings
}

// Check is the preflight of one build.
type Check struct {
	Config   *config.Config
	Existing hosts.Snapshot
	// Machines are those that get new hosts, and Captures says where images go.
	Machines []resources.Machine
	Captures []azure.Target
	Skip     []preflight.Check
}

// Locally adds to the findings on the operator's key all those that take no validation by Azure.
func (c Check) Locally(ctx context.Context, images Images, onKey []preflight.Finding) []preflight.Finding {
	findings := preflight.Without(append(onKey, judgeConfig(c.Config, c.Machines, c.origins(ctx, images))...), c.Skip)
	// This one cannot be skipped, since no machine could be reached.
	if jump := c.Config.ExternalJump; jump != nil && jump.VM != "" && c.Existing.OutsideJump == nil && len(c.Config.Cluster.Machines) > 0 {
		findings = append(findings, preflight.Finding{
			Check: preflight.CheckReferences, Severity: preflight.Error, Key: "jump_host",
			Summary: "the jump host " + jump.VM + " is not a VM in the group " + c.Config.Cluster.Group,
			Remedy:  "build the config that has it first, or name another jump host",
		})
	}
	return findings
}

// origins looks up what the machines' captured images were made from. It passes over
// those that the config itself is to make, since what is there now is older.
func (c Check) origins(ctx context.Context, images Images) map[string]resources.Image {
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	origins := map[string]resources.Image{}
	for _, m := range c.Machines {
		_, asked := origins[m.Image.String()]
		remade := slices.ContainsFunc(c.Captures, func(t azure.Target) bool { return t.Provides(m.Image) })
		if !asked && !remade {
			origins[m.Image.String()] = images.Origin(ctx, c.Config.Cluster, m.Image)
		}
	}
	return origins
}

// ForAzure returns what the cloud needs in order to judge the cluster as the build is to leave it.
func (c Check) ForAzure(options azure.DeployOptions) azure.PreflightOptions {
	return azure.PreflightOptions{
		DeployOptions: options, Skip: c.Skip, Captures: c.Captures, Head: autoscale.Maker(c.Config),
		References: references(c.Config, c.Machines), Entrances: entrances(c.Config), Jumpless: jumpless(c.Config, c.Machines),
		Partitions: list.Map(c.Config.Partitions, func(p config.Partition) preflight.Partition {
			return preflight.Partition{Machine: p.Machine, Existing: len(c.Existing.NodesOf(p))}
		}),
	}
}

// entrances names the machines that azrig signs in to at their public address.
func entrances(cfg *config.Config) (names []string) {
	if cfg.ExternalJump != nil || cfg.Cluster.Bastion() != nil || declared.DeploysOnly(cfg) {
		return nil
	}
	inside := slices.ContainsFunc(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.Name == cfg.JumpHost })
	for _, m := range cfg.Cluster.Machines {
		if m.PublicIP && m.TakesKey() && (m.Name == cfg.JumpHost || !inside) {
			names = append(names, m.Name)
		}
	}
	return names
}

// jumpless names those of the machines that azrig signs in to and that have no public address, if the
// config has public VMs and none can be their jump host. With no public VM at all,
// azrig is taken to run where it can reach the network.
func jumpless(cfg *config.Config, machines []resources.Machine) (names []string) {
	public := func(m resources.Machine) bool { return m.PublicIP && m.Count > 0 }
	if cfg.ExternalJump != nil || cfg.Cluster.Bastion() != nil || declared.JumpHost(cfg) != "" || !slices.ContainsFunc(cfg.Cluster.Machines, public) {
		return nil
	}
	for _, m := range machines {
		madeBySlurm := slices.ContainsFunc(cfg.Partitions, func(p config.Partition) bool { return p.Name == m.Name })
		visit := declared.Visit{HasSteps: len(declared.StepsOn(cfg, m)) > 0, TakesKey: m.TakesKey(), Transient: madeBySlurm}
		// No jump host would help without a key, and a service gives its nodes addresses of its own.
		if visit.Due(cfg) && visit.TakesKey && !m.PublicIP && !hosts.TraitsOf(m).Managed {
			names = append(names, m.Name)
		}
	}
	return names
}
