package blocks

import (
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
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

// slurmExpansion puts the steps of a slurm block among the config's own.
type slurmExpansion struct {
	*slurmDraft
	draft *Draft
	steps *stepList
}

// expandSlurm follows the reading of all other blocks.
func (d *Draft) expandSlurm() {
	checkUsers(d.Log, d.users, d.slurm)
	if d.slurm == nil {
		return
	}
	e := slurmExpansion{slurmDraft: d.slurm, draft: d, steps: d.steps}
	d.Partial = d.Partial || e.hostless
	homes := e.findHomes()
	var own []*StepDraft
	for _, step := range e.table(homes) {
		if step.wanted {
			own = append(own, e.newStep(step))
		}
	}
	e.place(own, max(e.position, homes.readyAt))
}

// table has the steps in order. The last makes a host take jobs.
func (e slurmExpansion) table(homes homeSource) []slurmStep {
	controller := source.Field{Text: controllerTag, At: e.controller.At}
	all := source.Field{Text: hostsTag, At: e.nodes.At}
	server := "slurm.nfs_server"
	if homes.server != nil {
		server = homes.server.Name
	}
	var version []piece.EnvEntry
	if e.version != "" {
		version = []piece.EnvEntry{{Name: "AZRIG_SLURM_VERSION", Pieces: []piece.Piece{piece.Data(e.version)}}}
	}
	users := e.draft.users
	return []slurmStep{
		{name: "slurm.nfs_server", script: nfsServerScript, tag: controller, wanted: !homes.mounted && homes.server == nil, env: homes.env},
		{name: "slurm.nfs_client", script: nfsClientScript, tag: all, after: server, wanted: !homes.mounted, env: homes.env},
		{name: "slurm.users", script: "users.sh", tag: all, wanted: true, args: append(e.homeArguments(homes), users.accounts()...), env: users.keys()},
		{name: "slurm.accounting", script: scripts.SlurmAccounting, tag: controller, wanted: e.accounting, env: version},
		{name: "slurm.accounts", script: scripts.SlurmAccounts, tag: controller, wanted: e.accounting, args: users.associations()},
		{name: "slurm.controller", script: scripts.SlurmController, tag: controller, wanted: true, args: e.settings, env: version},
		{name: "slurm.login", script: scripts.SlurmLogin, tag: e.login, after: "slurm.controller", wanted: e.login.Text != ""},
		{name: "slurm.containers", script: scripts.SlurmContainers, tag: all, after: "slurm.controller", wanted: e.containers},
		{name: "slurm.exporters", script: scripts.MetricsExporters, tag: all, wanted: e.metrics},
		{name: "slurm.metrics", script: scripts.MetricsServer, tag: controller, after: "slurm.exporters", wanted: e.metrics},
		{name: "slurm.node", script: scripts.SlurmNode, tag: e.nodes, after: "slurm.controller", wanted: true},
	}
}

func (e slurmExpansion) homeArguments(homes homeSource) []string {
	args := []string{e.controller.Text}
	if e.homes != sharedHomes {
		args = append(args, "homes="+e.homes)
	}
	if e.homes != sharedHomes && !homes.mounted {
		args = append(args, "target="+sharedHomes)
	}
	if e.login.Text != "" && !e.hosts.hasTag(e.controller.Text, e.login.Text) {
		args = append(args, "server_logins=sudo")
	}
	return args
}

// newStep makes the step that a step block with these keys would be. Messages
// about its tag point at the key that chose its hosts.
func (e slurmExpansion) newStep(step slurmStep) *StepDraft {
	body := &tree.Value{Kind: tree.Dict, At: e.label.At}
	body.Add(source.Field{Text: "tag", At: step.tag.At}, tree.TextOf(step.tag.At, piece.Data(step.tag.Text)))
	body.Add(source.Field{Text: "script", At: e.label.At}, tree.TextOf(e.label.At, piece.Data(step.script)))
	o := &tree.Object{Log: e.Log, Format: config.HCL, What: e.object.What, Head: e.label.At, Body: body}
	s := &StepDraft{Step: config.Step{Kind: config.NodeScript, Name: step.name, Tag: step.tag.Text, Sudo: true}, At: e.label.At, Object: o}
	if step.after != "" {
		s.after = []source.Field{{Text: step.after, At: e.label.At}}
	}
	if e.hostless {
		s.Skip = "the block has a mistake"
	}
	e.attach(s, step.script)
	s.env = step.env
	if step.script == nfsClientScript {
		e.addServerAddress(s)
		return s
	}
	var args [][]piece.Piece
	for _, arg := range step.args {
		args = append(args, []piece.Piece{piece.Data(arg)})
	}
	s.addInputs(e.draft.resolver, args, func(config.Facts) (piece.Inputs, error) { return piece.Inputs{Args: args}, nil })
	return s
}

// attach finds the script. A copy in the project gets the libraries that the embedded one sources.
func (e slurmExpansion) attach(s *StepDraft, script string) {
	e.draft.finder.attachScript(s, source.Field{Text: script, At: e.label.At})
	embedded, found := scripts.Lookup(script)
	if !found || s.Revision > 0 {
		return
	}
	deps := &tree.Value{Kind: tree.List, At: e.label.At}
	for _, file := range embedded.Files[1:] {
		deps.Items = append(deps.Items, tree.TextOf(e.label.At, piece.Data(file.Name)))
	}
	s.Object.Body.Add(source.Field{Text: "deps", At: e.label.At}, deps)
	e.draft.finder.attachDeps(s)
}

func (e slurmExpansion) addServerAddress(s *StepDraft) {
	name := e.controller.Text
	s.addInputs(e.draft.resolver, [][]piece.Piece{{piece.Data(name)}}, func(facts config.Facts) (piece.Inputs, error) {
		address := name
		if hosts := facts.Hosts[name]; len(hosts) == 1 && hosts[0].PrivateIP != "" {
			address = hosts[0].PrivateIP
		}
		return piece.Inputs{Args: [][]piece.Piece{{piece.Data(address)}}}, nil
	})
}

// place inserts the steps at a position, but for the last. That goes as late as it
// can, so that a node has its drivers and has passed its checks before it takes jobs.
func (e slurmExpansion) place(own []*StepDraft, position int) {
	last := len(own) - 1
	end := len(e.steps.all)
	for i, s := range e.steps.all {
		if slices.ContainsFunc(own, func(other *StepDraft) bool { return strings.EqualFold(other.Name, s.Name) }) {
			e.Log.Errorf(s.At, "Duplicate name", "The slurm block has a step named %q too. Rename this one.", s.Name)
		}
		s.after = e.withOwnSteps(s.after, own)
		waits := slices.ContainsFunc(s.after, func(f source.Field) bool { return f.Text == own[last].Name })
		if i >= position && (waits || s.Kind == config.LocalScript && !s.ordered) {
			end = min(end, i)
		}
	}
	all := e.steps.all
	e.steps.all = slices.Concat(all[:position], own[:last], all[position:end], own[last:], all[end:])
}

// withOwnSteps replaces a reference to the block by its steps.
func (e slurmExpansion) withOwnSteps(after []source.Field, own []*StepDraft) []source.Field {
	var replaced []source.Field
	for _, name := range after {
		if name.Text != e.label.Text {
			replaced = append(replaced, name)
			continue
		}
		for _, s := range own {
			replaced = append(replaced, source.Field{Text: s.Name, At: name.At})
		}
	}
	return replaced
}
