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

// cycleReader reads CycleCloud's projects and clusters.
type cycleReader struct {
	*tree.File
	hosts    *hostSet
	finder   *scriptFinder
	resolver piece.Resolver
}

func (c *cycleReader) cycleCloud() *config.CycleCloud {
	if c.Config.CycleCloud == nil {
		c.Config.CycleCloud = &config.CycleCloud{}
	}
	return c.Config.CycleCloud
}

// addProject takes a name of the form project:spec:version.
func (c *cycleReader) addProject(name source.Field, steps []config.CycleStep) {
	parts := strings.Split(name.Text, ":")
	if len(parts) != 3 {
		c.Log.Errorf(name.At, "Invalid project name", "%q does not have three parts. Write project:spec:version, such as azurehpc:default:1.0.0.", name.Text)
		return
	}
	for _, part := range parts {
		naming.Project.Check(c.Log, source.Field{Text: part, At: name.At})
	}
	cycle := c.cycleCloud()
	cycle.Projects = append(cycle.Projects, config.CycleProject{Name: parts[0], Spec: parts[1], Version: parts[2], Steps: steps})
}

// readStep reads a project's step. readInputs gives it its name and arguments.
func (c *cycleReader) readStep(o *tree.Object, readInputs func(*StepDraft)) config.CycleStep {
	script := o.RequiredText("script")
	s := &StepDraft{Step: config.Step{Kind: config.NodeScript}, At: script.At, Object: o}
	c.finder.attachScript(s, script)
	c.finder.attachDeps(s)
	readInputs(s)
	background := o.Flag("background", false)
	o.Ignore([]string{"sudo", "tag", "reboot"}, "CycleCloud runs a project's scripts as root, on the nodes that have the project, and does not use %s. Remove it.")
	o.Finish()
	s.Range = s.At.Locate()
	s.Once = false
	return config.CycleStep{Step: s.Step, Background: background}
}

func (c *cycleReader) addCluster(o *tree.Object, name source.Field, parameters func(config.Facts) (config.Parameters, error)) {
	naming.Cluster.Check(c.Log, name)
	template := o.RequiredText("template").Text
	dir := c.DirOf(name.At)
	if o.Format == config.JSON {
		dir = c.Options.WorkDir
	}
	cycle := c.cycleCloud()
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
		r.draft.cycle.addProject(entry.Key, r.readCycleSteps(entry))
	}
	for _, entry := range o.Entries("clusters") {
		cluster := r.OpenEntry("Cluster", entry)
		r.draft.cycle.addCluster(cluster, entry.Key, r.draft.cycle.readJSONParameters(cluster))
		cluster.Finish()
	}
	o.Finish()
}

func (r *jsonReader) readCycleSteps(project tree.Member) []config.CycleStep {
	if project.Value.Force().Kind != tree.List {
		project.Value.Mismatch(r.Log, "A project", "a list of steps in [ ]")
	}
	var steps []config.CycleStep
	taken := map[string]int{}
	for i, item := range project.Value.Items {
		o := r.Open(item, fmt.Sprintf("Step %d of %s", i+1, project.Key.Text), item.At)
		steps = append(steps, r.draft.cycle.readStep(o, func(s *StepDraft) {
			s.Name = JSONStepName(s.Step, taken)
			r.readJSONArgs(s)
		}))
	}
	return steps
}

func (c *cycleReader) readJSONParameters(o *tree.Object) func(config.Facts) (config.Parameters, error) {
	v := o.Container("parameters", tree.Dict, "an object in { }")
	if v.Kind != tree.Dict || !v.ForceAll(c.Log) {
		return nil
	}
	(&tree.Renderer{Unknown: tree.AsWritten, Text: func(_ string, text *tree.Value) string {
		c.hosts.checkLookups(text.Pieces, text.At)
		return ""
	}}).Write("", v)
	return func(facts config.Facts) (config.Parameters, error) { return c.resolveParameters(v, facts, nil) }
}

// resolveParameters writes them as JSON. secrets are those already found in them.
func (c *cycleReader) resolveParameters(v *tree.Value, facts config.Facts, secrets []string) (config.Parameters, error) {
	r := &piece.Resolution{Own: c.resolver, Facts: facts, Secrets: secrets}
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
		steps = append(steps, r.draft.cycle.readStep(r.hcl.OpenBlock(b), func(s *StepDraft) {
			s.Name = b.Label.Text
			s.Object.Allow("args", "env")
			r.readInputs(s, b)
		}))
	}
	r.draft.cycle.addProject(project.Label, steps)
}

func (r *hclReader) readCycleClusterBlock(o *tree.Object, b *hcleval.Block) {
	o.Allow("parameters")
	attribute := b.Body.Attributes["parameters"]
	if attribute == nil {
		r.draft.cycle.addCluster(o, b.Label, nil)
		return
	}
	evaluate := r.hcl.FreeForm(attribute)
	r.draft.cycle.addCluster(o, b.Label, func(facts config.Facts) (config.Parameters, error) {
		v, secrets, err := evaluate(facts)
		if err != nil {
			return config.Parameters{}, fmt.Errorf("CycleCloud parameters: %w", err)
		}
		return r.draft.cycle.resolveParameters(v, facts, secrets)
	})
}
