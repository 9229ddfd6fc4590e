//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	editSizes  = []string{"Standard_D4s_v5", "Standard_D8s_v5"}
	editImages = []string{"Canonical:ubuntu-24_04-lts:server:latest", "Canonical:0001-com-ubuntu-server-jammy:22_04-lts-gen2:latest"}
	editArgs   = []string{`"plain"`, "var.site", "var.token"}
	editTags   = []string{"head", "app", "node", "all"}
)

// model is a project, as somebody who edits it thinks of it.
type model struct {
	machines []modelMachine
	steps    []modelStep
	// site is given with --var unless it is empty, and token always.
	site, token string
	// made counts the steps that there have ever been.
	made int
}

type modelMachine struct {
	block, name, size, image string
	instances                int
}

// modelStep writes all that it is given to a file that is named for its id.
type modelStep struct {
	id, revision, dep int
	name, tag, arg    string
	broken            bool
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// newModel returns a cluster or, one time in three, an image's build.
func newModel(random *rand.Rand) model {
	m := model{token: "made-up-token-0"}
	if random.IntN(3) == 0 {
		m.addMachine("vm", "builder", 1)
	} else {
		m.addMachine("vm", "head", 1)
		m.addMachine("vm", "app", random.IntN(3))
		m.addMachine("scale_set", "node", random.IntN(2))
	}
	for range 2 {
		m.addStep(random)
	}
	return m
}

func (m *model) addMachine(block, name string, instances int) {
	m.machines = append(m.machines, modelMachine{block: block, name: name, size: editSizes[0], image: editImages[0], instances: instances})
}

func (m model) makesImage() bool { return m.machines[0].name == "builder" }

func (m model) clone() model {
	m.machines = slices.Clone(m.machines)
	m.steps = slices.Clone(m.steps)
	return m
}

func (m *model) addStep(random *rand.Rand) {
	m.made++
	step := modelStep{id: m.made, name: fmt.Sprint("s", m.made), tag: "all", arg: pick(random, editArgs)}
	if !m.makesImage() {
		step.tag = pick(random, editTags)
	}
	m.steps = slices.Insert(m.steps, random.IntN(len(m.steps)+1), step)
}

// edit makes one change, and says which.
func (m *model) edit(random *rand.Rand) string {
	i := random.IntN(len(m.steps))
	step := &m.steps[i]
	machine := &m.machines[random.IntN(len(m.machines))]
	edits := []struct {
		name    string
		applies bool
		apply   func()
	}{
		{"add a step", true, func() { m.addStep(random) }},
		{"remove a step", len(m.steps) > 1, func() { m.steps = slices.Delete(m.steps, i, i+1) }},
		{"rename a step", true, func() { step.name += "x" }},
		{"swap two names", i > 0, func() { step.name, m.steps[0].name = m.steps[0].name, step.name }},
		{"move a step", i > 0, func() { m.steps[i], m.steps[0] = m.steps[0], m.steps[i] }},
		{"edit a script", true, func() { step.revision = 1 - step.revision }},
		{"edit a dep", true, func() { step.dep = (step.dep + 1) % 3 }},
		{"edit an argument", true, func() { step.arg = pick(random, editArgs) }},
		{"retag a step", !m.makesImage(), func() { step.tag = pick(random, editTags) }},
		{"break a step", true, func() { step.broken = true }},
		{"give a variable", true, func() { m.site = pick(random, []string{"", "a", "b", "c"}) }},
		{"rotate the secret", true, func() { m.token += "1" }},
		{"change a count", machine != &m.machines[0], func() { machine.instances = random.IntN(3) }},
		{"change a size", true, func() { machine.size = pick(random, editSizes) }},
		{"change an image", true, func() { machine.image = pick(random, editImages) }},
	}
	for {
		if chosen := pick(random, edits); chosen.applies {
			chosen.apply()
			return chosen.name
		}
	}
}

// mend reports whether any step was broken.
func (m *model) mend() (mended bool) {
	for i := range m.steps {
		mended = mended || m.steps[i].broken
		m.steps[i].broken = false
	}
	return mended
}

func (m model) variables() []string {
	flags := []string{"--var", "token=" + m.token}
	if m.site != "" {
		flags = append(flags, "--var", "site="+m.site)
	}
	return flags
}

const modelCluster = `
variable "site" { default = "a" }
variable "token" { sensitive = true }
cluster %[1]q {
  location       = "eastus"
  resource_group = %[1]q
  admin_user     = "hpcadmin"
}
network "net" {
  address_prefix = "10.2.0.0/20"
  subnets        = { compute = "10.2.4.0/22" }
}
`

func (m modelMachine) text(tags string) string {
	public := ""
	if m.block == "vm" {
		public = "public_ip = true"
	}
	return fmt.Sprintf("%s %q {\nsize = %q\nimage = %q\nsubnet = \"compute\"\ninstances = %d\ntags = %s\n%s\n}\n", m.block, m.name, m.size, m.image, m.instances, tags, public)
}

// files returns the project's files by path.
func (m model) files() map[string]string {
	files := map[string]string{}
	var config strings.Builder
	fmt.Fprintf(&config, modelCluster, "lab")
	tags := []string{"all"}
	for _, machine := range m.machines {
		if machine.block == "scale_set" || machine.instances > 0 {
			config.WriteString(machine.text(fmt.Sprintf(`["all", %q]`, machine.name)))
			tags = append(tags, machine.name)
		}
	}
	for _, step := range m.steps {
		if !slices.Contains(tags, step.tag) {
			continue
		}
		script, dep := fmt.Sprintf("w%d.sh", step.id), fmt.Sprintf("w%d.conf", step.id)
		deps := "[]"
		if step.dep > 0 {
			deps = fmt.Sprintf("[%q]", dep)
			files["scripts/"+dep] = fmt.Sprint("dep", step.dep)
		}
		files["scripts/"+script] = step.script()
		fmt.Fprintf(&config, "step %q {\nscript = %q\ntag = %q\nsudo = true\nargs = [%s]\ndeps = %s\n}\n", step.name, script, step.tag, step.arg, deps)
	}
	files["main.hcl"] = config.String()
	if m.makesImage() {
		files["main.hcl"] = strings.Replace(config.String(), "admin_user", "jump_host = vm.builder\nadmin_user", 1) +
			"image \"node\" {\nfrom = vm.builder\nresource_group = \"images\"\n}\n"
		trial := modelMachine{block: "vm", name: "trial", size: editSizes[0], instances: 1}
		files["trial.hcl"] = fmt.Sprintf(modelCluster, "trial") + strings.Replace(trial.text(`["all"]`), `""`, `image("images", "node")`, 1)
	} else {
		files["main.hcl"] = strings.Replace(config.String(), "admin_user", "jump_host = vm.head\nadmin_user", 1)
	}
	return files
}

// script also adds to a list, so that an image shows the order of its steps and any that ran twice.
func (s modelStep) script() string {
	text := "#!/bin/bash -e\nmkdir -p /opt/out\n"
	if s.broken {
		return text + fmt.Sprintf("echo half >/opt/out/%d; exit 1\n", s.id)
	}
	return text + fmt.Sprintf("echo %[2]d $(cksum <<<\"$1\") $(cat scripts/w%[1]d.conf 2>/dev/null) >/opt/out/%[1]d\necho %[1]d >>/opt/order\n", s.id, s.revision)
}
