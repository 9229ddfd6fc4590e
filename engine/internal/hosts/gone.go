package hosts

import (
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
)

// GoneHosts names the hosts that the machines which are gone would have.
func (c *Cluster) GoneHosts() (names []string) {
	for _, machine := range c.Gone {
		for _, h := range c.Facts.Hosts[machine] {
			names = append(names, h.Name)
		}
	}
	return names
}

// LacksAddress says why a step cannot run on its hosts, if it takes the address of
// a build machine that is gone. One that runs only on such machines is never run.
func (c *Cluster) LacksAddress(step config.Step, hosts []string, facts config.Facts) string {
	gone := c.GoneHosts()
	present := func(host string) bool { return !slices.Contains(gone, host) }
	if step.Kind != config.LocalScript && !slices.ContainsFunc(hosts, present) {
		return ""
	}
	for _, vm := range c.Gone {
		if declared.TakesAddress(step, facts, vm) {
			return "it takes the address of " + vm + ", which runs only while an image is built"
		}
	}
	return ""
}

// Outputs evaluates the config's, less those that show the address of a build machine that is gone.
func (c *Cluster) Outputs(facts config.Facts) ([]config.Output, error) {
	outputs, err := c.Config.Outputs(facts)
	if err != nil {
		return outputs, err
	}
	for _, vm := range c.Gone {
		elsewhere, _ := c.Config.Outputs(declared.AtOtherAddress(facts, vm))
		outputs = list.Filter(outputs, func(o config.Output) bool { return slices.Contains(elsewhere, o) })
	}
	return outputs, nil
}

// SupposeAddresses gives stand-ins to the hosts that are still to be made.
func (c *Cluster) SupposeAddresses() {
	for _, known := range c.Facts.Hosts {
		for i, facts := range known {
			if facts.PrivateIP == "" {
				known[i] = declared.UnknownHost(facts.Name)
			}
		}
	}
}
