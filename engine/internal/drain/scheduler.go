package drain

import (
	_ "embed"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/scripts"
)

var (
	//go:embed slurm.sh
	slurmScript string
	//go:embed pbs.sh
	pbsScript string
)

// foundMark is a script's first line on a host that runs its scheduler.
const foundMark = "found\n"

// Scheduler is what runs the cluster's jobs.
type Scheduler struct {
	Name string
	// InUse says that a step makes hosts its nodes. Slurm is looked for even if none does.
	InUse bool

	// script is all that is asked of it, and daemon what runs jobs on a node.
	script, daemon string
	// controllerStep and nodeStep name the scripts that give hosts those roles.
	controllerStep, nodeStep string
	// nodesAnswer says that root on a node may drain too.
	nodesAnswer bool
	// drainsFailures is false where package heal drains the nodes that fail a check.
	drainsFailures bool
	// undo is the command that resumes some nodes, whose names follow it with the separator between them.
	undo, separator string
}

// SchedulerOf returns PBS for a config that has its server and no Slurm nodes, and otherwise Slurm.
func SchedulerOf(cfg *config.Config) Scheduler {
	if declared.Runs(cfg, scripts.PBSServer) && !declared.Runs(cfg, scripts.SlurmNode) {
		return Scheduler{
			Name: "PBS", InUse: declared.Runs(cfg, scripts.PBSClient), script: pbsScript, daemon: "pbs_mom",
			controllerStep: scripts.PBSServer, nodeStep: scripts.PBSClient, drainsFailures: true, undo: "pbsnodes -r ", separator: " ",
		}
	}
	return Scheduler{
		Name: "Slurm", InUse: declared.Runs(cfg, scripts.SlurmNode), script: slurmScript, daemon: "slurmd",
		controllerStep: scripts.SlurmController, nodeStep: scripts.SlurmNode, nodesAnswer: true, undo: "scontrol update state=resume nodename=", separator: ",",
	}
}

// cluster is the hosts as their scheduler has them, with the way to ask it.
type cluster struct {
	*hosts.Cluster
	Scheduler
	drainer *Drainer
	site    Site
}

func (d *Drainer) clusterOf(site Site) cluster {
	return cluster{Cluster: site.Cluster(), Scheduler: SchedulerOf(site.Cluster().Config), drainer: d, site: site}
}

func (c cluster) controllers() []string { return declared.Running(c.Config, c.Tags, c.controllerStep) }

func (c cluster) controls(h *hosts.Host) bool { return slices.Contains(c.controllers(), h.Name) }

// onlyControls reports whether a host is the controller, and none of its nodes.
func (c cluster) onlyControls(h *hosts.Host) bool {
	return c.controls(h) && !slices.Contains(declared.Running(c.Config, c.Tags, c.nodeStep), h.Name)
}

// candidates are the hosts to ask, in order: the controller, if the config
// names one, and two from each block of these hosts, if they can answer.
func (c cluster) candidates(among []*hosts.Host) []*hosts.Host {
	chosen := list.Filter(list.Map(c.controllers(), c.Find), func(h *hosts.Host) bool { return h != nil && h.Down() == nil })
	taken := map[string]int{}
	for _, h := range among {
		if c.nodesAnswer && taken[h.Block] < 2 && mayHaveJobs(h) && h.TakesKey && !slices.Contains(chosen, h) {
			taken[h.Block]++
			chosen = append(chosen, h)
		}
	}
	return chosen
}
