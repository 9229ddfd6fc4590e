package work

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/resources/azure"
	"azrig/steps"
	"azrig/steps/remote"
)

// The default deadlines of a run.
const (
	RebootTimeout = 20 * time.Minute
	ReadyTimeout  = 20 * time.Minute

	newMachineTimeout   = 10 * time.Minute
	existingHostTimeout = time.Minute
)

// Captured says why the steps of a build VM whose image exists count as done.
const Captured = "passed when the image was built"

// Site is where steps run.
type Site interface {
	Cluster() *hosts.Cluster
	Fleet() *remote.Fleet
	Endpoint(*hosts.Host) remote.Endpoint
}

// Options returns how to reach a site's hosts, with no waiting.
func (s *Source) Options(site Site) steps.Options {
	c := site.Cluster()
	configDir, _ := filepath.Abs(filepath.Dir(s.Config.Path)) // state.Open has resolved it already
	busy := hostsWithSteps(c)
	visit := func(h *hosts.Host) declared.Visit {
		return declared.Visit{HasSteps: busy[h.Name], TakesKey: h.TakesKey, Transient: h.Managed && !c.Noted(h.Block, hosts.MountsNote)}
	}
	options := steps.Options{
		Cluster: s.Config.Cluster.Name, Folder: Folder(s.Config), HostLists: c.Lists(), Domain: c.Domain, Library: Library(s.Config),
		Fleet: site.Fleet(), Ledger: s.State, Observer: s.Events, Executor: s.Execute,
		Strict: s.Events.Strict, WithoutLogs: s.LacksSecrets, HostsLeftOut: len(s.Config.Partitions) > 0,
		TempFolder: s.State.Dir, LocalFolder: s.LocalFolder(), LocalEnv: map[string]string{"AZRIG_CONFIG_DIR": configDir},
	}
	options.Downloads = steps.Downloads{Folder: filepath.Join(configDir, "downloads"), Cluster: path.Join(s.Config.Cluster.Group, s.Config.Cluster.Name+s.Suffix)}
	options.OwnFilesOnly = s.Config.Format == config.HCL
	options.Jump = c.Leader(func(h *hosts.Host) bool { return visit(h).Possible() })
	for _, h := range c.Hosts {
		if visit(h).Due(s.Config) {
			options.Hosts = append(options.Hosts, newTarget(site, h))
		}
	}
	if !declared.DeploysOnly(s.Config) {
		options.KeyKeeper = c.Leader(func(h *hosts.Host) bool { return h.SharesKey })
	}
	for _, vm := range c.GoneHosts() {
		options.Hosts = append(options.Hosts, steps.Host{Endpoint: remote.Endpoint{Name: vm}, Sealed: Captured})
	}
	return options
}

func hostsWithSteps(c *hosts.Cluster) map[string]bool {
	busy := map[string]bool{}
	for _, step := range declared.Steps(c.Config, c.Tags) {
		for _, name := range step.Hosts {
			busy[name] = true
		}
	}
	return busy
}

func newTarget(site Site, h *hosts.Host) steps.Host {
	vm := h.Azure()
	target := steps.Host{
		Endpoint: site.Endpoint(h), Machine: vm.VMID, Env: hostEnv(h), Down: h.Down(),
		TakesKey: h.SharesKey, Peer: site.Cluster().Peer(h), Outside: h.Outside,
	}
	target.Env["AZRIG_HOST"] = h.Name
	if vm.Stage == azure.StageDeprovisioned {
		target.Sealed = "passed before the VM was deprovisioned"
	}
	return target
}

// Patience is how long a run waits for its hosts to answer.
type Patience struct {
	// Connect is 0 for a default that suits the kind of host.
	Connect time.Duration
	// Before has the ids of the machines that are not new.
	Before map[string]bool
	Watch  *hosts.Watch
}

// Allow gives each of a cluster's hosts its time.
func (p Patience) Allow(c *hosts.Cluster, targets []steps.Host) {
	for i := range targets {
		target := &targets[i]
		target.ConnectTimeout = cmp.Or(p.Connect, existingHostTimeout)
		if target.Machine == "" {
			continue
		}
		h := c.Find(target.Endpoint.Name)
		target.Provisioned = true
		target.New = !p.Before[target.Machine]
		target.ConnectTimeout = cmp.Or(p.Connect, newMachineTimeout)
		target.Gone = func(ctx context.Context) error { return p.Watch.Gone(ctx, h) }
	}
}
