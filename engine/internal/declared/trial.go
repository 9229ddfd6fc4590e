package declared

import (
	"slices"

	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/steps"
)

// Trial is how a config tries one of its images.
type Trial struct {
	// Tests are the places of the steps that its promotion waits for, and of all
	// those after its capture that run on its temporary machines.
	Tests []int
	// Helpers names the machines that its capture needs, and Testers those that its Tests do.
	Helpers, Testers []string
}

// Temporary names the machines that exist only while a build needs them.
func Temporary(cfg *config.Config) (names []string) {
	for _, m := range cfg.Cluster.Machines {
		if m.Temporary {
			names = append(names, m.Name)
		}
	}
	return names
}

// TrialOf returns the trial of a VM's image. It is zero if the image has no tests, and no machine is temporary.
func TrialOf(cfg *config.Config, vm string) (t Trial) {
	capture := CaptureOf(cfg, vm)
	gates := capture.Target.PromoteAfter
	if len(gates)+len(Temporary(cfg)) == 0 {
		return t
	}
	shapes := Steps(cfg, Tags(cfg))
	uses := MachinesOfSteps(cfg)
	t.Helpers = wayTo(cfg, vm)
	for _, place := range Awaited(shapes, capture.Name) {
		t.Helpers = append(t.Helpers, uses[place]...)
	}
	t.Testers = temporaryBooters(cfg, vm)
	own := list.Filter(slices.Concat(t.Testers, t.Helpers), func(name string) bool { return slices.Contains(Temporary(cfg), name) })
	prepares := Awaited(shapes, list.Map(Captures(cfg), func(s config.Step) string { return s.Name })...)
	leads := Awaited(shapes, gates...)
	for place, shape := range shapes {
		tries := slices.Contains(leads, place) || slices.ContainsFunc(uses[place], func(name string) bool { return slices.Contains(own, name) })
		if tries && !slices.Contains(prepares, place) || slices.Contains(gates, shape.Name) {
			t.Tests = append(t.Tests, place)
			t.Testers = append(t.Testers, uses[place]...)
		}
	}
	t.Testers = list.Filter(list.Distinct(append(t.Testers, wayTo(cfg, t.Testers...)...)), func(name string) bool { return CaptureOf(cfg, name) == nil })
	return t
}

// wayTo names the jump host, if there is one and it has a machine to lead to.
func wayTo(cfg *config.Config, machines ...string) []string {
	if jump := JumpHost(cfg); jump != "" && len(machines) > 0 {
		return []string{jump}
	}
	return nil
}

// temporaryBooters leaves out those that become images themselves.
func temporaryBooters(cfg *config.Config, vm string) (names []string) {
	for _, m := range cfg.Cluster.Machines {
		if m.Temporary && m.Image.Builder == vm && CaptureOf(cfg, m.Name) == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

// Awaited returns the places of some steps, and of all that they wait for.
func Awaited(all []steps.Step, names ...string) []int {
	return Before(append(slices.Clip(all), steps.Step{After: names}), len(all), "")
}

// MachinesOfSteps names, for each step, the machines that it runs on or takes the address of.
func MachinesOfSteps(cfg *config.Config) [][]string {
	shapes := Steps(cfg, Tags(cfg))
	facts := Facts(cfg)
	uses := make([][]string, len(shapes))
	for _, m := range cfg.Cluster.Machines {
		isOwn := HasHost(m)
		for i, shape := range shapes {
			if slices.ContainsFunc(shape.Hosts, isOwn) || TakesAddress(cfg.Steps[i], facts, m.Name) {
				uses[i] = append(uses[i], m.Name)
			}
		}
	}
	return uses
}

// HasHost returns what tells whether a name is that of a host which one of the machines is expected to have.
func HasHost(machines ...resources.Machine) func(string) bool {
	own := map[string]bool{}
	for _, m := range machines {
		for _, name := range m.HostNames() {
			own[name] = true
		}
	}
	return func(name string) bool { return own[name] }
}

// MayJump reports whether a machine is there for as long as a jump host must be.
func MayJump(cfg *config.Config, name string) bool {
	_, strands := Stranded(cfg, name)
	return !strands && CaptureOf(cfg, name) == nil
}

// Stranded returns a machine that needs the way in while a would-be jump host does
// not exist: one that is made before it, or that outlasts it.
func Stranded(cfg *config.Config, jump string) (resources.Machine, bool) {
	j, _ := list.Find(cfg.Cluster.Machines, func(m resources.Machine) bool { return m.Name == jump })
	return list.Find(cfg.Cluster.Machines, func(m resources.Machine) bool {
		behind := !m.PublicIP || cfg.JumpHost != "" || cfg.Cluster.Bastion() != nil
		return behind && (j.Temporary && !m.Temporary || j.Image.Builder != "" && m.Image.Builder != j.Image.Builder)
	})
}
