package blocks

import (
	"fmt"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/hcleval"
	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/piece"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
)

func (d *Draft) cycleCloud() *config.CycleCloud {
	if d.Config.CycleCloud == nil {
		d.Config.CycleCloud = &config.CycleCloud{}
	}
	return d.Config.CycleCloud
}

// addCycleProject takes a name of the form project:spec:version.
func (d *Draft) addCycleProject(name source.Field, steps []config.CycleStep) {
	parts := strings.Split(name.Text, ":")
	if len(parts) != 3 {
		d.Log.Errorf(name.At, "Invalid project name", "%q does not have three parts. Write project:spec:version, such as azurehpc:default:1.0.0.", name.Text)
		return
	}
	for _, part := range parts {
		naming.Project.Check(d.Log, source.Field{Text: part, At: name.At})
	}
	cycle := d.cycleCloud()
	cycle.Projects = append(cycle.Projects, config.CycleProject{Name: parts[0], Spec: parts[1], Version: parts[2], Steps: steps})
}

// readCycleStep reads a project's step. readInputs gives it its name and arguments.
func (d *Draft) readCycleStep(o *tree.Object, readInputs func(*StepDraft)) config.CycleStep {
	script := o.RequiredText("script")
	s := &StepDraft{Step: config.Step{Kind: config.NodeScript}, At: script.At, Object: o}
	d.finder.attachScript(s, script)
	d.finder.attachDeps(s)
	readInputs(s)
	background := o.Flag("background", false)
	o.Ignore([]string{"sudo", "tag", "reboot"}, "CycleCloud runs a project's scripts as root, on the nodes that have the project, and does not use %s. Remove it.")
	o.Finish()
	s.Range = s.At.Locate()
	s.Once = false
	return config.CycleStep{Step: s.Step, Background: background}
}

func (d *Draft) addCycleCluster(o *tree.Object, name source.Field, parameters func(config.Facts) (config.Parameters, error)) {
	naming.Cluster.Check(d.Log, name)
	template := o.RequiredText("template").Text
	dir := d.DirOf(name.At)
	if o.Format == config.JSON {
		dir = d.Options.WorkDir
	}
	cycle := d.cycleCloud()
	cluster := config.CycleCluster{Name: name.Text, Template: template, TemplateFile: source.Resolve(dir, template)}
	cluster.SetParameters(parameters)
	cycle.Clusters = append(cycle.Clusters, cluster)
}

// readCycleCloud reads JSON's cyclecloud section.
func (r *jsonReader) readCycleCloud(top *tree.Object) {
	v := top.Get("cyclecloud")
	if v == nil {
		return
	}
	o := top.Inner(v, "cyclecloud")
	for _, entry := range o.Entries("projects") {
		r.addCycleProject(entry.Key, r.readProjectSteps(entry))
	}
	for _, entry := range o.Entries("clusters") {
		cluster := r.OpenEntry("Cluster", entry)
		r.addCycleCluster(cluster, entry.Key, r.readParameters(cluster))
		cluster.Finish()
	}
	o.Finish()
}

func (r *jsonReader) readProjectSteps(project tree.Member) []config.CycleStep {
	if project.Value.Force().Kind != tree.List {
		project.Value.Mismatch(r.Log, "A project", "a list of steps in [ ]")
	}
	var steps []config.CycleStep
	taken := map[string]int{}
	for i, item := range project.Value.Items {
		o := r.Open(item, fmt.Sprintf("Step %d of %s", i+1, project.Key.Text), item.At)
		steps = append(steps, r.readCycleStep(o, func(s *StepDraft) {
			s.Name = JSONStepName(s.Step, taken)
			r.readJSONArgs(s)
		}))
	}
	return steps
}

func (r *jsonReader) readParameters(o *tree.Object) func(config.Facts) (config.Parameters, error) {
	v := o.Container("parameters", tree.Dict, "an object in { }")
	if v.Kind != tree.Dict || !v.ForceAll(r.Log) {
		return nil
	}
	(&tree.Renderer{Unknown: tree.AsWritten, Text: func(_ string, text *tree.Value) string {
		r.hosts.checkLookups(text.Pieces, text.At)
		return ""
	}}).Write("", v)
	return func(facts config.Facts) (config.Parameters, error) {
		return resolveParameters(r.resolver, v, facts, nil)
	}
}

// resolveParameters writes them as JSON. secrets are those already found in them.
func resolveParameters(own piece.Resolver, v *tree.Value, facts config.Facts, secrets []string) (config.Parameters, error) {
	r := &piece.Resolution{Own: own, Facts: facts, Secrets: secrets}
	writer := &tree.Renderer{
		Text: func(key string, v *tree.Value) string {
			text := piece.Join(r.Resolve(r.WithOwnAddresses(tree.ArgumentPieces(v))))
			if tree.IsSecretName(key) && (v.Macro() == nil || facts.Lookup != nil) {
				r.Secrets = append(r.Secrets, text)
			}
			return text
		},
		Unknown: func(v *tree.Value) string {
			r.Deferred = true
			return tree.AsWritten(v)
		},
	}
	text := writer.Render(v)
	if r.Err != nil {
		return config.Parameters{}, fmt.Errorf("CycleCloud parameters: %w", r.Err)
	}
	return config.Parameters{JSON: text, Secrets: r.DistinctSecrets(), Deferred: r.Deferred}, nil
}

func (r *hclReader) readProjectBlock(project *hcleval.Block) {
	for _, attribute := range hcleval.AttributesInOrder(project.Body) {
		r.Log.Errorf(r.hcl.At(attribute.NameRange), "Unknown key", `A project holds only steps. Move %q into one: step "name" {`, attribute.Name)
	}
	var steps []config.CycleStep
	names := naming.Space{}
	for _, inner := range project.Body.Blocks {
		if inner.Type != "step" || len(inner.Labels) != 1 {
			r.Log.Errorf(r.hcl.At(inner.TypeRange), "Unexpected block", `A project holds only steps. Write: step "name" {`)
			continue
		}
		b := r.hcl.Labelled(inner)
		names.ClaimValid(r.Log, naming.Step, "step name", b.Label)
		steps = append(steps, r.readCycleStep(r.hcl.OpenBlock(b), func(s *StepDraft) {
			s.Name = b.Label.Text
			s.Object.Allow("args", "env")
			r.readInputs(s, b)
		}))
	}
	r.addCycleProject(project.Label, steps)
}

func (r *hclReader) readCycleClusterBlock(o *tree.Object, b *hcleval.Block) {
	o.Allow("parameters")
	attribute := b.Body.Attributes["parameters"]
	if attribute == nil {
		r.addCycleCluster(o, b.Label, nil)
		return
	}
	evaluate := r.hcl.FreeForm(attribute)
	r.addCycleCluster(o, b.Label, func(facts config.Facts) (config.Parameters, error) {
		v, secrets, err := evaluate(facts)
		if err != nil {
			return config.Parameters{}, fmt.Errorf("CycleCloud parameters: %w", err)
		}
		return resolveParameters(r.resolver, v, facts, secrets)
	})
}
