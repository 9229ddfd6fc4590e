package capacity

import (
	"fmt"
	"maps"

	"azrig/engine/config"
	"azrig/engine/internal/hosts"
	"azrig/resources"
	"azrig/steps"
)

// Counts says how many hosts are enough. Without min_instances, a missing instance
// counts as a failure of each step that it would have taken.
type Counts struct {
	config   *config.Config
	machines []resources.Machine
	// These are by block. Tolerable is wanted, less what the steps must tolerate the lack of.
	wanted, found, tolerable map[string]int
}

// Count sets the machines that a build needs against what exists.
func Count(cfg *config.Config, machines []resources.Machine, existing hosts.Snapshot) Counts {
	c := Counts{config: cfg, machines: machines, wanted: map[string]int{}, found: map[string]int{}}
	for _, host := range cfg.Hosts {
		c.wanted[host.Name] = 1
	}
	for _, vm := range existing.Hosts {
		c.found[vm.Machine]++
	}
	for _, m := range machines {
		c.wanted[m.Name] = existing.Hold(m).Count
	}
	c.tolerable = maps.Clone(c.wanted)
	for _, m := range machines {
		if hosts.TraitsOf(m).Swappable && m.MinCount == 0 {
			c.tolerable[m.Name] = min(c.found[m.Name], c.wanted[m.Name])
		}
	}
	return c
}

// Floor returns the fewest hosts of a machine that a build goes on with.
func (c Counts) Floor(m resources.Machine) int {
	floor := c.wanted[m.Name]
	if m.MinCount > 0 {
		return min(m.MinCount, floor)
	}
	for floor > 1 && hosts.TraitsOf(m).Swappable && c.tolerates(with(c.wanted, m.Name, floor-1)) {
		floor--
	}
	return floor
}

// tolerates reports whether some step misses a host with these counts, and all that do allow for it.
func (c Counts) tolerates(counts map[string]int) (missed bool) {
	for _, step := range c.config.Steps {
		missing, allowed := c.missing(step, counts)
		if missing > allowed {
			return false
		}
		missed = missed || missing > 0
	}
	return missed
}

func (c Counts) missing(step config.Step, counts map[string]int) (missing, allowed int) {
	if step.Skip != "" {
		return 0, 0
	}
	tagged := func(counts map[string]int) (n int) {
		for _, rule := range c.config.TagRules[step.Tag] {
			from, to := rule.Bounds(counts[rule.Owner])
			n += to - from
		}
		return n
	}
	all := tagged(c.wanted)
	// A check that may drop any number, as it does by default, says nothing of how many are needed.
	if step.Mend != config.Drop || step.Tolerate.Percent != 100 {
		allowed = step.Tolerate.Of(all)
	}
	return all - tagged(counts), allowed
}

// Charge takes the missing hosts off what the config's steps, which come first, may still tolerate.
func (c Counts) Charge(shapes []steps.Step) {
	for i, step := range c.config.Steps {
		if missing, allowed := c.missing(step, c.tolerable); missing > 0 {
			shapes[i].Tolerate = max(allowed-missing, 0)
		}
	}
}

// Check returns an error if there are too few hosts for the steps to run.
func (c Counts) Check() error {
	for _, m := range c.machines {
		if c.found[m.Name] < c.Floor(m) && !hosts.TraitsOf(m).Managed {
			return fmt.Errorf("%s has %d of its %d hosts; run azrig build to make the rest", m.Name, c.found[m.Name], c.wanted[m.Name])
		}
	}
	for _, step := range c.config.Steps {
		if missing, allowed := c.missing(step, c.tolerable); missing > allowed {
			return fmt.Errorf("step %s lacks %d of its hosts, and tolerates %d; run azrig build to make the rest", step.Name, missing, allowed)
		}
	}
	return nil
}
