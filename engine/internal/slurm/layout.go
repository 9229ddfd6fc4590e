// Package slurm tells Slurm's scripts of the cluster, and asks Slurm of its nodes.
// Start with [NewLayout] and [AskStatus].
package slurm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/scripts"
)

var unsafeInSlurm = pattern.New(`[^a-z0-9_-]`)

// node is one node of slurm.conf.
type node struct {
	partition, name, address, size string
	// use is "keep" or "free" for a node that Slurm makes on demand.
	use string
	// idle is how many seconds such a node is kept without a job, and "-" for any other.
	idle string
	// availabilitySet puts the nodes of several machines on one InfiniBand fabric.
	availabilitySet string
}

// fabric names the nodes that one job may span: those that InfiniBand joins, or all that have none.
func (n node) fabric() string {
	if size, known := resources.LookupSize(n.size); known && size.IBPorts == 0 {
		return "ethernet"
	}
	return "fabric-" + cmp.Or(n.availabilitySet, n.partition)
}

// Layout is what Slurm must know of a cluster.
type Layout struct {
	cluster    *hosts.Cluster
	controller *hosts.Host
	nodes      []node
	// partitions are lines of a name and an idle time.
	partitions []string
	// stamp changes whenever the controller or its configuration does.
	stamp string
}

// ControllerStep returns the step that sets up the controller with azrig's script.
func ControllerStep(cfg *config.Config) (config.Step, bool) {
	return list.Find(cfg.Steps, func(s config.Step) bool { return s.Runs(scripts.SlurmController) })
}

// InUse reports whether a step makes hosts Slurm's nodes.
func InUse(cfg *config.Config) bool { return declared.Runs(cfg, scripts.SlurmNode) }

// NewLayout returns nil if there is no controller.
func NewLayout(c *hosts.Cluster, facts config.Facts) (*Layout, error) {
	names := declared.Running(c.Config, c.Tags, scripts.SlurmController)
	if len(names) == 0 || c.Find(names[0]) == nil {
		return nil, nil
	}
	l := &Layout{cluster: c, controller: c.Find(names[0])}
	l.nodes = l.hostsThatRun(scripts.SlurmNode)
	l.partitions = list.Distinct(list.Map(l.nodes, func(n node) string { return n.partition + " " + n.idle }))
	step, _ := ControllerStep(c.Config)
	settings, err := step.Inputs(facts)
	sum := sha256.New()
	stamped := list.Map(l.nodes, func(n node) string {
		return fmt.Sprintf("{%q %q %q %q %q}", n.partition, n.name, n.address, n.size, n.use)
	})
	fmt.Fprintf(sum, "%q %q %s %q\n", l.controller.ID(), l.controller.PrivateAddress(), stamped, l.partitions)
	for _, setting := range settings.Args {
		fmt.Fprintf(sum, "%q\n", setting.Fingerprint)
	}
	for _, line := range slices.Concat(services(c.Config), l.serviceSettings()) {
		fmt.Fprintln(sum, line)
	}
	l.stamp = fmt.Sprintf("%.8x", sum.Sum(nil))
	return l, err
}

// hostsThatRun returns the hosts that exist, and then those that Slurm may make.
func (l *Layout) hostsThatRun(script string) []node {
	c := l.cluster
	chosen := declared.Running(c.Config, c.Tags, script)
	var nodes []node
	for _, h := range c.Hosts {
		n := node{partition: h.Block, name: h.Name, address: h.PrivateAddress(), size: h.Azure().Size, idle: "-"}
		if h.VM == nil {
			n.partition = config.HostPartition
		}
		if h.Spec != nil {
			n.availabilitySet = h.Spec.AvailabilitySet
		}
		// Without an address, Azure has not made it.
		if slices.Contains(chosen, h.Name) && !h.OnDemand && n.address != "" {
			nodes = append(nodes, n)
		}
	}
	for _, p := range c.Config.Partitions {
		chosen = declared.Running(c.Config, c.Config.Tags(map[string][]string{p.Name: p.NodeNames()}), script)
		nodes = append(nodes, list.Filter(onDemand(p), func(n node) bool { return slices.Contains(chosen, n.name) })...)
	}
	return nodes
}

func onDemand(p config.Partition) []node {
	var nodes []node
	for i, name := range p.NodeNames() {
		n := node{partition: p.Name, name: name, address: "-", size: p.Size, use: "free", idle: fmt.Sprint(int(p.IdleTime.Seconds())), availabilitySet: p.AvailabilitySet}
		if i < p.Minimum {
			n.use = "keep"
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// Env returns the variables that tell a step of the cluster, or nil if it is none
// of Slurm's. They count in its hash, so a change of hosts runs it again.
func (l *Layout) Env(step config.Step) map[string]string {
	if !step.Runs(step.Script) {
		return nil
	}
	env := map[string]string{"AZRIG_SLURM_CONTROLLER": l.controller.PrivateAddress(), "AZRIG_SLURM_CONTROLLER_NAME": l.controller.Name}
	cluster := unsafeInSlurm.ReplaceAllString(strings.ToLower(l.cluster.Config.Cluster.Name), "-")
	switch step.Script {
	case scripts.SlurmController:
		env["AZRIG_SLURM_CLUSTER"] = cluster
		env["AZRIG_SLURM_PARTITIONS"] = strings.Join(l.partitions, "\n")
		l.addStamp(env)
	case scripts.SlurmNode, scripts.SlurmLogin:
		l.addNodeEnv(env)
	case scripts.Munge:
		if step.Revision == 0 {
			return nil
		}
		l.addStamp(env)
	case scripts.SlurmAccounting, scripts.SlurmAccounts:
		env["AZRIG_SLURM_CLUSTER"] = cluster
	case scripts.MetricsServer:
		env["AZRIG_SLURM_HOSTS"] = l.exporters()
	case scripts.SlurmContainers, scripts.MetricsExporters:
	default:
		return nil
	}
	return env
}

// addStamp has a step wait until the controller has the configuration that azrig now would give it.
func (l *Layout) addStamp(env map[string]string) {
	env["AZRIG_SLURM_STAMP"] = l.stamp
	// The config may have moved on since the controller's step, and Slurm's nodes must not wait for that.
	if l.cluster.Resuming {
		env["AZRIG_SLURM_STAMP"] = ""
	}
}

func (l *Layout) addNodeEnv(env map[string]string) {
	l.addStamp(env)
	if l.cluster.Resuming {
		// A build thus brings new settings to the nodes that are running.
		env["AZRIG_SLURM_EDITION"] = l.stamp
	}
	logins := list.Map(l.hostsThatRun(scripts.SlurmLogin), func(n node) string { return n.name })
	logins = list.Filter(logins, func(name string) bool {
		return slices.ContainsFunc(l.nodes, func(n node) bool { return n.name == name })
	})
	if len(logins) > 0 {
		env["AZRIG_SLURM_LOGINS"] = strings.Join(logins, " ")
	}
}

// fabrics has a line for each fabric, with its nodes.
func (l *Layout) fabrics() string {
	members := map[string][]string{}
	for _, n := range l.nodes {
		fabric := n.fabric()
		members[fabric] = append(members[fabric], n.name)
	}
	lines := list.Map(slices.Sorted(maps.Keys(members)), func(fabric string) string { return fabric + " " + strings.Join(members[fabric], ",") })
	return strings.Join(lines, "\n")
}

// LateEnv is [Layout.Env] with what the stamp stands for. The sizes' facts may take asking Azure.
func (l *Layout) LateEnv(ctx context.Context, step config.Step, cloud Catalogue) (map[string]string, error) {
	env := l.Env(step)
	env["AZRIG_SLURM_SERVICES"] = strings.Join(services(l.cluster.Config), " ")
	if !step.Runs(scripts.SlurmController) {
		return env, nil
	}
	location := l.cluster.Config.Cluster.Location
	offers := sync.OnceValues(func() ([]azure.Size, error) {
		ctx, cancel := deadline.Query(ctx)
		defer cancel()
		return cloud.Sizes(ctx, location)
	})
	var lines, amd []string
	for _, n := range l.nodes {
		size, err := sizeOf(n, location, offers)
		if err != nil {
			return nil, fmt.Errorf("partition %s: %w", n.partition, err)
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(n.partition, n.name, n.address,
			cmp.Or(size.UsableVCPUs, size.VCPUs), int(size.MemoryGiB*1024), max(size.GPUs, 0), n.use)))
		if listed, _ := resources.LookupSize(n.size); listed.GPUVendor == "AMD" {
			amd = append(amd, n.name)
		}
	}
	env["AZRIG_SLURM_NODES"] = strings.Join(lines, "\n")
	env["AZRIG_SLURM_AMD_NODES"] = strings.Join(amd, " ")
	env["AZRIG_SLURM_FABRICS"] = l.fabrics()
	env["AZRIG_SLURM_SETTINGS"] = strings.Join(l.serviceSettings(), "\n")
	return env, nil
}
