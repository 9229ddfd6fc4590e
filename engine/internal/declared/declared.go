// Package declared answers what a config alone says of its hosts and steps,
// before anything exists. It does no I/O. Start with [Hosts] and [Steps].
package declared

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/failure"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

// Hosts names each block's hosts as they will be if Azure leaves no gaps.
func Hosts(cfg *config.Config) map[string][]string {
	hosts := map[string][]string{}
	for _, machine := range cfg.Cluster.Machines {
		hosts[machine.Name] = machine.HostNames()
	}
	for _, host := range cfg.Hosts {
		hosts[host.Name] = []string{host.Name}
	}
	return hosts
}

// Tags gives each tag its [Hosts].
func Tags(cfg *config.Config) map[string][]string { return cfg.Tags(Hosts(cfg)) }

// Facts stands in for a deployment, where a result must not depend on one.
func Facts(cfg *config.Config) config.Facts {
	facts := config.Facts{Hosts: map[string][]config.HostFacts{}}
	for block, names := range Hosts(cfg) {
		for _, name := range names {
			facts.Hosts[block] = append(facts.Hosts[block], UnknownHost(name))
		}
	}
	return facts
}

// UnknownHost makes up the addresses of a host that does not exist.
func UnknownHost(name string) config.HostFacts {
	return config.HostFacts{Name: name, PrivateIP: "0.0.0.0", PublicIP: "0.0.0.0", FQDN: name + ".invalid"}
}

// Partitions returns each of Slurm's partitions as one machine.
func Partitions(cfg *config.Config) []resources.Machine {
	return list.Map(cfg.Partitions, func(p config.Partition) resources.Machine { return p.Machine })
}

// Steps returns the config's steps with all but what they run.
func Steps(cfg *config.Config, tags map[string][]string) []steps.Step {
	shapes := make([]steps.Step, len(cfg.Steps))
	for i, step := range cfg.Steps {
		hosts := list.Distinct(tags[step.Tag])
		if step.Kind == config.Capture {
			hosts = []string{step.Target.VM}
		}
		if step.Skip != "" {
			hosts = nil
		}
		shapes[i] = steps.Step{
			Index: i + 1, Name: step.Name, Hosts: hosts, Local: step.Kind == config.LocalScript, After: step.After,
			Reboot: step.Reboot, Once: step.Once, EveryBoot: step.EveryBoot, Timeout: step.Timeout,
			Tag: step.Tag, Skip: step.Skip, Retries: step.Retries, Tolerate: step.Tolerate.Of(len(hosts)), WarnOnly: step.WarnOnly,
			Mounts: step.Mounts, MayNotMount: step.MayNotMount, RefusesChange: step.OnceByDefault, MaxParallel: step.AtOnce(len(hosts)),
			Download: step.Download,
		}
	}
	return shapes
}

// StepsOn returns the places of the steps whose tag a machine has. It counts one
// more host than the config does, so that a pool that is empty now has its steps too.
func StepsOn(cfg *config.Config, m resources.Machine) []int {
	return stepsTagged(cfg, cfg.TagsOf(m.Name, len(m.HostNames())+1))
}

// StepsOnNodes returns the places of the steps and checks that a partition's nodes run.
func StepsOnNodes(cfg *config.Config, p config.Partition) []int {
	return stepsTagged(cfg, cfg.TagsOf(p.Name, p.Count))
}

func stepsTagged(cfg *config.Config, tags []string) (places []int) {
	for i, step := range cfg.Steps {
		if step.Skip == "" && slices.Contains(tags, step.Tag) {
			places = append(places, i)
		}
	}
	return places
}

// Runs reports whether some step runs the script of that name on hosts.
func Runs(cfg *config.Config, script string) bool {
	return slices.ContainsFunc(cfg.Steps, func(step config.Step) bool { return step.Runs(script) })
}

// Running names the hosts on which a step runs the script of that name.
func Running(cfg *config.Config, tags map[string][]string, script string) (hosts []string) {
	for _, step := range cfg.Steps {
		if step.Runs(script) {
			hosts = append(hosts, tags[step.Tag]...)
		}
	}
	return list.Distinct(hosts)
}

// StepAt returns the step that a result's index stands for. It is zero for those that
// azrig adds: its own, whose index is 0, and CycleCloud's, which follow the config's.
func StepAt(cfg *config.Config, index int) config.Step {
	if index < 1 || index > len(cfg.Steps) {
		return config.Step{}
	}
	return cfg.Steps[index-1]
}

// StepNumber finds a step by its name or number, which counts from 1.
func StepNumber(cfg *config.Config, name string) (int, error) {
	var known []string
	for i, step := range cfg.Steps {
		if step.Name == name {
			return i + 1, nil
		}
		known = append(known, fmt.Sprintf("%d %s", i+1, step.Name))
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(known) {
		return number, nil
	}
	return 0, failure.Usagef("there is no step %q; the steps are: %s", name, cmp.Or(strings.Join(known, ", "), "none"))
}

// StepName turns a step's name or number into its name, and keeps "" as it is.
func StepName(cfg *config.Config, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	number, err := StepNumber(cfg, name)
	if err != nil {
		return "", err
	}
	return cfg.Steps[number-1].Name, nil
}

// IsCheck is true of a step that judges its hosts' health.
func IsCheck(step config.Step) bool {
	return step.Kind == config.HealthCheck || step.Kind == config.GPUCheck || step.Kind == config.FabricCheck
}

// Values lists the arguments of a step, and then its environment by name.
func Values(inputs config.Inputs) []config.Value {
	values := slices.Clone(inputs.Args)
	for _, name := range slices.Sorted(maps.Keys(inputs.Env)) {
		values = append(values, inputs.Env[name])
	}
	return values
}

// DeploysOnly reports whether the config, as azhpc reads it, leaves its hosts alone.
func DeploysOnly(cfg *config.Config) bool {
	return cfg.Format == config.JSON && cfg.JumpHost == "" && cfg.ExternalJump == nil
}

// Visit is what decides whether a build signs in to a host.
type Visit struct {
	HasSteps, TakesKey bool
	// Transient is true of a host that Slurm or a service makes and deletes, and that has nothing to be undone.
	Transient bool
}

// Possible reports whether a build could and would sign in, were the config not one that [DeploysOnly].
func (v Visit) Possible() bool { return v.TakesKey && (v.HasSteps || !v.Transient) }

// Due reports whether a build signs in, or tries to. A host without steps still gets its keys and host lists.
func (v Visit) Due(cfg *config.Config) bool { return v.HasSteps || v.Possible() && !DeploysOnly(cfg) }

// StartTaskPools returns the pools whose steps run as a start task.
func StartTaskPools(cfg *config.Config) []resources.Machine {
	return list.Filter(cfg.Cluster.Machines, resources.Machine.HasStartTask)
}

// HasStartTask reports whether a name is that of one of the [StartTaskPools].
func HasStartTask(cfg *config.Config, name string) bool {
	return slices.ContainsFunc(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.HasStartTask() && m.Name == name })
}

// NeedsNoKey reports whether the config has only what azrig never signs in to, and no
// password whose digest would take a key.
func NeedsNoKey(cfg *config.Config) bool {
	if slices.ContainsFunc(cfg.Cluster.NetAppAccounts, func(a resources.NetAppAccount) bool { return a.Directory != nil }) {
		return false
	}
	n := len(StartTaskPools(cfg))
	return n > 0 && n == len(cfg.Cluster.Machines) && len(cfg.Hosts) == 0 && cfg.ExternalJump == nil
}
