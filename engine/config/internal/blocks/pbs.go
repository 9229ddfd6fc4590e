package blocks

import (
	"slices"

	"azrig/engine/config"
	"azrig/scripts"
)

// checkPBS finds what would otherwise show only once the machines are billed.
func (l *stepList) checkPBS() {
	if l.Partial || l.Options.SkipScripts {
		return
	}
	var server *StepDraft
	for _, s := range l.all {
		switch {
		case !s.RunsBuiltInPBS(scripts.PBSServer):
		case server != nil || len(l.tags[s.Tag]) != 1 || l.hosts.poolsOf(s.Tag) != nil:
			l.Log.Errorf(s.Object.ValueAt("tag"), "Not one PBS server", "A cluster has one server. Run %s in one step, with a tag that one VM or host has.", s.Script)
			return
		case slices.ContainsFunc(l.all, func(other *StepDraft) bool { return other.Runs(scripts.SlurmNode) }):
			l.Log.Errorf(s.Object.ValueAt("script"), "Two schedulers", "A build drains the nodes of one scheduler, and this config has Slurm's. Give PBS a config of its own.")
			return
		default:
			server = s
		}
	}
	for _, s := range l.all {
		l.checkPBSNode(s, server)
		l.checkPBSDownload(s)
	}
}

func (l *stepList) checkPBSNode(s, server *StepDraft) {
	switch ours := s.RunsBuiltInPBS(scripts.PBSClient); {
	case !s.Runs(scripts.PBSClient), !ours && server == nil:
	case !ours:
		l.Log.Warnf(s.Object.ValueAt("script"), "Mixed PBS scripts", "azrig's %s adds the nodes, and lets none add itself, as azhpc's %s does. Use azrig's scripts for both, or your own for both.", server.Script, s.Script)
	case server == nil:
		l.Log.Errorf(s.Object.ValueAt("script"), "No PBS server", "A node is added by azrig's %s, which no step runs. Add that step, or put your own %s in scripts/.", scripts.PBSServer, s.Script)
	case l.hosts.poolsOf(s.Tag) != nil || l.hosts.onPartition(s.Tag) != nil:
		l.Log.Errorf(s.Object.ValueAt("tag"), "Not for PBS", "The nodes of pools and partitions come and go without a build to tell the server. Give the tag %q only to VMs, scale sets and hosts.", s.Tag)
	case slices.Index(l.all, s) < slices.Index(l.all, server) && (l.sequential || l.runsOn(s, l.tags[server.Tag][0])):
		l.Log.Errorf(s.Object.ValueAt("script"), "Node before server", "This step would wait for the server, which waits for this step. Move it below %s.", server.Script)
	}
}

func (l *stepList) checkPBSDownload(s *StepDraft) {
	own := func(script string) bool { return s.Runs(script) && !s.RunsBuiltInPBS(script) }
	embedded := slices.ContainsFunc(s.Files, func(file config.File) bool { return file.Name == scripts.PBSDownload && file.Path == "" })
	if embedded && (own(scripts.PBSServer) || own(scripts.PBSClient)) {
		l.Log.Warnf(s.Object.ValueAt("deps"), "Mixed PBS scripts", "azrig's %s leaves no packages for your %s to install. Put azhpc's in scripts/ too.", scripts.PBSDownload, s.Script)
	}
}
