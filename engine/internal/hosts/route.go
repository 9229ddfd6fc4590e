package hosts

import (
	"cmp"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/steps"
)

// addOutsideJump adds the jump host that the config names but does not declare.
func (c *Cluster) addOutsideJump(vm *azure.Host) {
	cfg := c.Config
	switch jump := cfg.ExternalJump; {
	case vm != nil:
		c.Jump = newVM(cfg, *vm, nil)
		if jump.Public {
			c.usePublicAddress(c.Jump)
		}
	case jump != nil && jump.Address != "":
		c.Jump = &Host{Name: jump.Address, User: cfg.Cluster.AdminUser, Address: jump.Address, Port: c.publicPort(), TakesKey: true, SharesKey: true}
	default:
		return
	}
	c.Jump.Outside = true
	c.add(c.Jump)
}

func (c *Cluster) publicPort() int { return cmp.Or(c.Config.Cluster.SSHPort, sshPort) }

func (c *Cluster) usePublicAddress(h *Host) {
	h.Address = h.VM.PublicIP
	h.Port = c.publicPort()
}

// route sends every host through the config's jump host. Without one, machines
// that have no public address go through the first that has. A bastion leads to
// the jump host or, if there can be none, to each machine.
func (c *Cluster) route() {
	cfg := c.Config
	if cfg.ExternalJump == nil {
		c.Jump = c.findJump()
	}
	tunnels := c.usesBastion()
	named := cfg.JumpHost != "" || cfg.ExternalJump != nil
	inside := cfg.ExternalJump != nil || named && c.Jump != nil && c.Jump.VM != nil
	for _, h := range c.Hosts {
		switch {
		case h.Azure().Node != nil:
			c.routeNode(h)
		case tunnels && h.VM != nil && (c.Jump == nil || h == c.Jump):
			h.Tunnelled = true
		case tunnels && h.VM != nil:
			h.Via = c.Jump
		case !h.Outside:
			c.routeHost(h, named, inside)
		}
	}
}

// findJump returns nil if the cluster has no jump host of its own.
func (c *Cluster) findJump() *Host {
	cfg := c.Config
	suits := func(h *Host) bool { return h.public && h.TakesKey && declared.MayJump(cfg, h.Block) }
	if cfg.JumpHost != "" || cfg.Cluster.Bastion() != nil {
		block := declared.JumpHost(cfg)
		suits = func(h *Host) bool { return h.Block == block }
	}
	jump, _ := list.Find(c.Hosts, suits)
	return jump
}

// usesBastion is false until a bastion is made that is added to a cluster with a public jump host.
func (c *Cluster) usesBastion() bool {
	b := c.Config.Cluster.Bastion()
	if b == nil {
		return false
	}
	made := b.Existing || slices.ContainsFunc(c.snapshot.Resources, func(r azure.Resource) bool {
		return strings.EqualFold(r.Type, resources.TypeBastion) && strings.EqualFold(r.Name, b.Name)
	})
	return made || c.Jump == nil || !c.Jump.public
}

// routeHost is told whether the config names the way in, and whether that ends
// inside the machines' network.
func (c *Cluster) routeHost(h *Host, named, inside bool) {
	if h != c.Jump && (named || h.VM != nil && !h.public) {
		h.Via = c.Jump
	}
	if h.public && (h == c.Jump || !inside) {
		c.usePublicAddress(h)
	}
}

// RouteFromWithin is for an azrig that runs on one of the cluster's hosts.
func (c *Cluster) RouteFromWithin() {
	for _, h := range c.Hosts {
		if h.VM != nil {
			h.Via = nil
			h.Tunnelled = false
			h.Address = h.VM.PrivateIP
			h.Port = sshPort
		}
	}
}

// Leader returns the host that stands for the cluster, among those that suit:
// the jump host, or else the first that is there to stay.
func (c *Cluster) Leader(suits func(*Host) bool) string {
	if c.Jump != nil && suits(c.Jump) {
		return c.Jump.Name
	}
	var passing string
	for _, h := range c.Hosts {
		if !suits(h) || h.Down() != nil {
			continue
		}
		if declared.CaptureOf(c.Config, h.Name) == nil {
			return h.Name
		}
		passing = cmp.Or(passing, h.Name)
	}
	return passing
}

// Peer says how the cluster's other hosts reach one. Of an outside jump host
// that is given by its address, that is not known.
func (c *Cluster) Peer(h *Host) steps.Peer {
	peer := steps.Peer{Names: []string{h.Name}, Address: h.PrivateAddress(), Port: h.Port}
	switch {
	case h.VM != nil:
		peer.Port = sshPort
		peer.Names = append(peer.Names, h.Name+".internal.cloudapp.net", h.Name+".*.internal.cloudapp.net")
	case h.Outside:
		return steps.Peer{}
	}
	if c.Domain != "" {
		peer.Names = append(peer.Names, h.Name+"."+c.Domain)
	}
	peer.Deprovisioned = declared.CaptureOf(c.Config, h.Name) != nil || slices.ContainsFunc(c.Config.Steps, func(step config.Step) bool {
		return step.Kind == config.Deprovision && step.Skip == "" && c.Runs(h.Name, step)
	})
	return peer
}

// Runs reports whether a host has a step's tag.
func (c *Cluster) Runs(host string, step config.Step) bool {
	return slices.Contains(c.Tags[step.Tag], host)
}
