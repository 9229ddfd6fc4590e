package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/scripts"
)

// slurmStep is one of the steps that a slurm block may become.
type slurmStep struct {
	name, script string
	tag          source.Field
	after        string
	wanted       bool
	args         []string
	env          []piece.EnvEntry
}

// expandSlurm follows the reading of all other blocks.
func (d *Draft) expandSlurm() {
	checkUsers(d.Log, d.users, d.slurm)
	if d.slurm == nil {
		return
	}
	b := d.slurm
	d.Partial = d.Partial || b.hostless
	homes := b.findHomes()
	var own []*StepDraft
	for _, step := range b.table(homes) {
		if step.wanted {
			own = append(own, b.newStep(step))
		}
	}
	b.place(own, max(b.position, homes.readyAt))
}

// table has the steps in order. The last makes a host take jobs.
func (b *slurmDraft) table(homes homeSource) []slurmStep {
	controller := source.Field{Text: controllerTag, At: b.controller.At}
	all := source.Field{Text: hostsTag, At: b.nodes.At}
	server := "slurm.nfs_server"
	if homes.server != nil {
		server = homes.server.Name
	}
	var version []piece.EnvEntry
	if b.version != "" {
		version = []piece.EnvEntry{piece.Env("AZRIG_SLURM_VERSION", piece.Data(b.version))}
	}
	return []slurmStep{
		{name: "slurm.nfs_server", script: nfsServerScript, tag: controller, wanted: homes.mounts == nil && homes.server == nil, env: homes.env},
		{name: "slurm.nfs_client", script: nfsClientScript, tag: all, after: server, wanted: homes.mounts == nil, env: homes.env},
		{name: "slurm.users", script: "users.sh", tag: all, wanted: true, args: append(b.homeArguments(homes), b.users.accounts()...), env: b.users.keys()},
		{name: "slurm.accounting", script: scripts.SlurmAccounting, tag: controller, wanted: b.accounting, env: version},
		{name: "slurm.accounts", script: scripts.SlurmAccounts, tag: controller, wanted: b.accounting, args: b.users.associations()},
		{name: "slurm.controller", script: scripts.SlurmController, tag: controller, wanted: true, args: b.settings, env: version},
		{name: "slurm.login", script: scripts.SlurmLogin, tag: b.login, after: "slurm.controller", wanted: b.login.Text != ""},
		{name: "slurm.containers", script: scripts.SlurmContainers, tag: all, after: "slurm.controller", wanted: b.containers},
		{name: "slurm.exporters", script: scripts.MetricsExporters, tag: all, wanted: b.metrics},
		{name: "slurm.metrics", script: scripts.MetricsServer, tag: controller, after: "slurm.exporters", wanted: b.metrics},
		{name: "slurm.node", script: scripts.SlurmNode, tag: b.nodes, after: "slurm.controller", wanted: true},
	}
}

func (b *slurmDraft) homeArguments(homes homeSource) []string {
	args := []string{b.controller.Text}
	if b.homes != sharedHomes {
		args = append(args, "homes="+b.homes)
	}
	if b.homes != sharedHomes && homes.mounts == nil {
		args = append(args, "target="+sharedHomes)
	}
	if b.login.Text != "" && !b.hosts.hasTag(b.controller.Text, b.login.Text) {
		args = append(args, "server_logins=sudo")
	}
	return args
}

// newStep makes the step that a step block with these keys would be. Messages
// about its tag point at the key that chose its hosts.
func (b *slurmDraft) newStep(step slurmStep) *StepDraft {
	body := &tree.Value{Kind: tree.Dict, At: b.label.At}
	body.Add(source.Field{Text: "tag", At: step.tag.At}, tree.TextOf(step.tag.At, piece.Data(step.tag.Text)))
	body.Add(source.Field{Text: "script", At: b.label.At}, tree.TextOf(b.label.At, piece.Data(step.script)))
	o := &tree.Object{Log: b.Log, Format: config.HCL, What: b.object.What, Head: b.label.At, Body: body}
	s := &StepDraft{Step: config.Step{Kind: config.NodeScript, Name: step.name, Tag: step.tag.Text, Sudo: true}, At: b.label.At, Object: o}
	if step.after != "" {
		s.after = []source.Field{{Text: step.after, At: b.label.At}}
	}
	if b.hostless {
		s.Skip = "the block has a mistake"
	}
	b.attach(s, step.script)
	s.env = step.env
	if step.script == nfsClientScript {
		b.addServerAddress(s)
		return s
	}
	args := plainArguments(step.args...)
	s.addInputs(b.resolver, args, func(config.Facts) (piece.Inputs, error) { return piece.Inputs{Args: args}, nil })
	return s
}

func plainArguments(texts ...string) [][]piece.Piece {
	return list.Map(texts, func(text string) []piece.Piece { return []piece.Piece{piece.Data(text)} })
}

// attach finds the script. A copy in the project gets the libraries that the embedded one sources.
func (b *slurmDraft) attach(s *StepDraft, script string) {
	b.finder.attachScript(s, source.Field{Text: script, At: b.label.At})
	embedded, found := scripts.Lookup(script)
	if !found || s.Revision > 0 {
		return
	}
	deps := &tree.Value{Kind: tree.List, At: b.label.At}
	for _, file := range embedded.Files[1:] {
		deps.Items = append(deps.Items, tree.TextOf(b.label.At, piece.Data(file.Name)))
	}
	s.Object.Body.Add(source.Field{Text: "deps", At: b.label.At}, deps)
	b.finder.attachDeps(s)
}

func (b *slurmDraft) addServerAddress(s *StepDraft) {
	name := b.controller.Text
	s.addInputs(b.resolver, plainArguments(name), func(facts config.Facts) (piece.Inputs, error) {
		address := name
		if hosts := facts.Hosts[name]; len(hosts) == 1 && hosts[0].PrivateIP != "" {
			address = hosts[0].PrivateIP
		}
		return piece.Inputs{Args: plainArguments(address)}, nil
	})
}

// place inserts the steps at a position, but for the last. That goes as late as it
// can, so that a node has its drivers and has passed its checks before it takes jobs.
func (b *slurmDraft) place(own []*StepDraft, position int) {
	last := len(own) - 1
	end := len(b.steps.all)
	for i, s := range b.steps.all {
		if slices.ContainsFunc(own, func(other *StepDraft) bool { return strings.EqualFold(other.Name, s.Name) }) {
			b.Log.Errorf(s.At, "Duplicate name", "The slurm block has a step named %q too. Rename this one.", s.Name)
		}
		s.after = b.withOwnSteps(s.after, own)
		waits := hasText(s.after, own[last].Name)
		if i >= position && (waits || s.Kind == config.LocalScript && !s.ordered) {
			end = min(end, i)
		}
	}
	all := b.steps.all
	b.steps.all = slices.Concat(all[:position], own[:last], all[position:end], own[last:], all[end:])
}

// withOwnSteps replaces a reference to the block by its steps.
func (b *slurmDraft) withOwnSteps(after []source.Field, own []*StepDraft) []source.Field {
	var replaced []source.Field
	for _, name := range after {
		if name.Text != b.label.Text {
			replaced = append(replaced, name)
			continue
		}
		for _, s := range own {
			replaced = append(replaced, source.Field{Text: s.Name, At: name.At})
		}
	}
	return replaced
}
