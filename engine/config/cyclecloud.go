package config

import "encoding/json"

// CycleCloud is what a build hands to the user's cyclecloud program once the
// steps have passed.
type CycleCloud struct {
	Projects []CycleProject
	Clusters []CycleCluster
}

// CycleProject is one spec of a cluster-init project. Several specs may share
// a name and a version. All three are safe as parts of file names.
type CycleProject struct {
	Name    string
	Spec    string
	Version string
	Steps   []CycleStep
}

// CycleStep is a script that CycleCloud runs on its nodes. Of the [Step], only
// Name, Range, Script, Origin, Files, Args and [Step.Inputs] apply. An argument
// with [Value.Expand] is for bash on that node.
type CycleStep struct {
	Step
	// Background detaches the script.
	Background bool
}

// CycleCluster is a cluster to create or replace in CycleCloud.
type CycleCluster struct {
	Name string
	// Template names a template on the server, unless TemplateFile is a file
	// when the cluster is created. An earlier step may well write that file.
	Template string
	// TemplateFile is Template as an absolute path.
	TemplateFile string

	parameters func(Facts) (Parameters, error)
}

// Parameters are a CycleCloud cluster's parameters, evaluated.
type Parameters struct {
	// JSON is one object.
	JSON json.RawMessage
	// Secrets lists the texts in it to mask.
	Secrets []string
	// Deferred is as in [Inputs].
	Deferred bool
}

// Parameters evaluates the cluster's parameters.
func (c CycleCluster) Parameters(facts Facts) (Parameters, error) {
	if c.parameters == nil {
		return Parameters{JSON: json.RawMessage("{}")}, nil
	}
	return c.parameters(facts)
}

// SetParameters is how a cluster's reader supplies [CycleCluster.Parameters].
func (c *CycleCluster) SetParameters(evaluate func(Facts) (Parameters, error)) {
	c.parameters = evaluate
}
