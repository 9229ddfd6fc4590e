package declared

import (
	"maps"
	"slices"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/resources"
)

// Captures returns the steps that make an image and are not skipped.
func Captures(cfg *config.Config) []config.Step {
	return list.Filter(cfg.Steps, captures)
}

func captures(step config.Step) bool { return step.Kind == config.Capture && step.Skip == "" }

// CaptureOf returns the step that captures a VM, or nil.
func CaptureOf(cfg *config.Config, vm string) *config.Step {
	for i, step := range cfg.Steps {
		if captures(step) && step.Target.VM == vm {
			return &cfg.Steps[i]
		}
	}
	return nil
}

// BuildMachines names the machines that need not exist once the config's images do.
func BuildMachines(cfg *config.Config) []string {
	names, _ := ImageHelpers(cfg)
	names = append(names, Temporary(cfg)...)
	for _, step := range Captures(cfg) {
		names = append(names, step.Target.VM)
	}
	return names
}

// ImageHelpers names the VMs, such as a jump host, that exist only so that images
// can be built. It is false if the config has any host that is not one of them,
// a build VM or temporary: such a config is a cluster, and all its machines are there to stay.
func ImageHelpers(cfg *config.Config) (helpers []string, onlyImages bool) {
	machines := list.Filter(cfg.Cluster.Machines, func(m resources.Machine) bool { return !m.Temporary && CaptureOf(cfg, m.Name) == nil })
	lasting := func(m resources.Machine) bool { return m.Kind != resources.VM || m.Count != 1 || m.Image.Builder != "" }
	if len(Captures(cfg)) == 0 || len(cfg.Hosts)+len(cfg.Partitions) > 0 || cfg.CycleCloud != nil || slices.ContainsFunc(machines, lasting) {
		return nil, false
	}
	preparing, later := hostsAroundCaptures(cfg)
	jump := JumpHost(cfg)
	for _, m := range machines {
		// In JSON every step waits for all before it, so their order shows no purpose.
		serves := preparing[m.Name] && !m.PublicIP && cfg.Format == config.HCL
		if later[m.Name] || m.Name != jump && !serves {
			return nil, false
		}
		helpers = append(helpers, m.Name)
	}
	return helpers, true
}

// JumpHost names the VM or host through which the others will be reached, if any.
func JumpHost(cfg *config.Config) string {
	machines := cfg.Cluster.Machines
	tunnelled := cfg.Cluster.Bastion() != nil
	hidden := tunnelled || slices.ContainsFunc(machines, func(m resources.Machine) bool { return !m.PublicIP })
	if cfg.JumpHost != "" || cfg.ExternalJump != nil || !hidden {
		return cfg.JumpHost
	}
	suits := func(m resources.Machine) bool { return m.TakesKey() && MayJump(cfg, m.Name) }
	first, _ := list.Find(machines, func(m resources.Machine) bool { return m.PublicIP && suits(m) })
	if tunnelled && first.Count == 0 { // an eviction would cut off all the other hosts
		first, _ = list.Find(machines, func(m resources.Machine) bool { return m.Kind == resources.VM && m.Count > 0 && !m.Spot && suits(m) })
	}
	return first.Name
}

// hostsAroundCaptures returns the hosts of the steps that some capture or promotion waits for,
// and the machines that the other steps run on or take the address of.
func hostsAroundCaptures(cfg *config.Config) (preparing, later map[string]bool) {
	shapes := Steps(cfg, Tags(cfg))
	awaited := map[int]bool{}
	for i, step := range cfg.Steps {
		if captures(step) {
			for _, place := range append(Before(shapes, i, step.Target.VM), TrialOf(cfg, step.Target.VM).Tests...) {
				awaited[place] = true
			}
		}
	}
	preparing = map[string]bool{}
	later = map[string]bool{}
	facts := Facts(cfg)
	for i, step := range cfg.Steps {
		for _, m := range cfg.Cluster.Machines {
			runsThere := slices.Contains(shapes[i].Hosts, m.Name)
			if awaited[i] {
				preparing[m.Name] = preparing[m.Name] || runsThere
			} else {
				later[m.Name] = later[m.Name] || runsThere || TakesAddress(step, facts, m.Name)
			}
		}
	}
	return preparing, later
}

// AtOtherAddress returns the facts as they would be if a VM had other addresses.
func AtOtherAddress(facts config.Facts, vm string) config.Facts {
	facts.Hosts = maps.Clone(facts.Hosts)
	facts.Hosts[vm] = []config.HostFacts{{Name: vm, PrivateIP: "255.255.255.255", PublicIP: "255.255.255.255", FQDN: "other.example"}}
	return facts
}

// TakesAddress reports whether a step's arguments or environment depend on where a VM is.
func TakesAddress(step config.Step, facts config.Facts, vm string) bool {
	here, err := step.Inputs(facts)
	there, otherErr := step.Inputs(AtOtherAddress(facts, vm))
	same := func(a, b config.Value) bool { return a.Text == b.Text && a.Fingerprint == b.Fingerprint }
	return step.Skip == "" && err == nil && (otherErr != nil || !slices.EqualFunc(here.Args, there.Args, same) || !maps.EqualFunc(here.Env, there.Env, same))
}
