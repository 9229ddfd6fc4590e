package convert

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/config/internal/blocks"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
	"azrig/resources"
)

// verify loads the HCL, and reports where it does not say what the JSON does.
func (c *converter) verify(original *blocks.Draft, src *source.File) {
	options := original.Options
	options.Vars = map[string]string{}
	maps.Copy(options.Vars, original.Options.Vars)
	for name, v := range c.converted {
		if v.local {
			delete(options.Vars, name)
		} else if v.withheld && v.used {
			options.Vars[name] = c.flagText(c.variableValue(name))
		}
	}
	file := tree.NewFile(src, options)
	file.Dir = c.targetDir
	file.Config.Stem = c.Config.Stem
	file.Config.Format = config.HCL
	draft := blocks.Load(file)
	for _, f := range draft.Log.Findings {
		if f.Severity == config.Error {
			c.findings.Errorf(f.At, "Cannot convert", "The HCL would be refused. %s: %s", f.Summary, f.Detail)
		}
	}
	if draft.Log.Errors == 0 {
		same := comparison{findings: c.findings, at: c.Source.Whole()}
		same.compare(original.Finish(), draft.Finish(), original.ExpectedHosts())
	}
}

// flagText returns a value as --var takes it.
func (c *converter) flagText(v *tree.Value) string {
	if v.IsScalar() {
		return v.Text
	}
	return c.value(v, asSetting)
}

// comparison reports where the HCL does not say what the JSON does.
type comparison struct {
	findings *source.Report
	at       source.Span
}

func (c comparison) reportDifference(what string) {
	c.findings.Errorf(c.at, "Cannot convert", "In HCL, %s would differ. Write its values out in the JSON, without macros in --var and --var-file, or keep using the JSON.", what)
}

func (c comparison) compare(from, to *config.Config, hosts map[string][]string) {
	if !reflect.DeepEqual(from.Cluster, to.Cluster) || !reflect.DeepEqual(from.Partitions, to.Partitions) {
		c.reportDifference("what is deployed")
	}
	if from.JumpHost != to.JumpHost || !reflect.DeepEqual(from.ExternalJump, to.ExternalJump) {
		c.reportDifference("the jump host")
	}
	if !reflect.DeepEqual(from.Tags(hosts), to.Tags(hosts)) {
		c.reportDifference("a tag")
	}
	facts := trialFacts(hosts)
	c.compareSteps(from.Steps, to.Steps, facts)
	if from.CycleCloud != nil {
		c.compareCycleCloud(from, to, facts)
	}
}

func (c comparison) compareCycleCloud(from, to *config.Config, facts config.Facts) {
	sameProject := func(a, b config.CycleProject) bool {
		step := func(s config.CycleStep) config.Step { return s.Step }
		c.compareSteps(list.Map(a.Steps, step), list.Map(b.Steps, step), facts)
		sameBackground := func(a, b config.CycleStep) bool { return a.Background == b.Background }
		return a.Name == b.Name && a.Spec == b.Spec && a.Version == b.Version && slices.EqualFunc(a.Steps, b.Steps, sameBackground)
	}
	sameCluster := func(a, b config.CycleCluster) bool {
		return a.Name == b.Name && a.Template == b.Template && reflect.DeepEqual(decodedParameters(a, facts), decodedParameters(b, facts))
	}
	if to.CycleCloud == nil || !slices.EqualFunc(from.CycleCloud.Projects, to.CycleCloud.Projects, sameProject) ||
		!slices.EqualFunc(from.CycleCloud.Clusters, to.CycleCloud.Clusters, sameCluster) {
		c.reportDifference("the cyclecloud section")
	}
}

// decodedParameters leaves out the order of keys and the spelling of numbers.
func decodedParameters(cluster config.CycleCluster, facts config.Facts) any {
	var decoded any
	if parameters, err := cluster.Parameters(facts); err == nil {
		_ = json.Unmarshal(parameters.JSON, &decoded) // What is no JSON stays nil.
	}
	return decoded
}

// trialFacts gives every host and macro a value of its own.
func trialFacts(hosts map[string][]string) config.Facts {
	facts := config.Facts{Hosts: map[string][]config.HostFacts{}, Lookup: func(lookup resources.Lookup) (string, error) {
		return trialValue(lookup), nil
	}}
	for owner, names := range hosts {
		for _, name := range names {
			facts.Hosts[owner] = append(facts.Hosts[owner], config.HostFacts{
				Name:      name,
				PrivateIP: trialValue(resources.Lookup{Kind: resources.PrivateIP, Name: name}),
				FQDN:      trialValue(resources.Lookup{Kind: resources.PublicName, Name: name}),
			})
		}
	}
	return facts
}

// trialValue is also a valid name, for a macro inside a macro.
func trialValue(lookup resources.Lookup) string {
	return fmt.Sprintf("v%.8x", sha256.Sum256([]byte(strings.ToLower(lookup.String()))))
}

func (c comparison) compareSteps(from, to []config.Step, facts config.Facts) {
	if len(from) != len(to) {
		c.reportDifference("the number of steps")
		return
	}
	for i, a := range from {
		b := to[i]
		fromInputs, fromErr := a.Inputs(facts)
		toInputs, toErr := b.Inputs(facts)
		if a.Origin == config.BuiltInOrigin {
			fromInputs = toInputs // It takes none.
		}
		sameText := func(a, b config.Value) bool { return a.Text == b.Text && a.Expand == b.Expand }
		switch {
		case fromErr != nil || toErr != nil || !reflect.DeepEqual(withoutInputs(a), withoutInputs(b)) || !slices.EqualFunc(fromInputs.Args, toInputs.Args, sameText):
			c.reportDifference("step " + a.Name)
		case !slices.EqualFunc(fromInputs.Args, toInputs.Args, func(a, b config.Value) bool { return a.Fingerprint == b.Fingerprint }):
			c.findings.Warnf(c.at, "Step will run again", "HCL refers to a secret or a macro of step %s in another way, so the step counts as changed. Check that it can be repeated.", a.Name)
		}
	}
}

// withoutInputs leaves what must be the same in both formats as it stands.
func withoutInputs(s config.Step) config.Step {
	s.Range = config.Range{}
	s.Args = nil
	s.SetInputs(nil)
	return s
}
