// Package work turns a config's steps, and the hosts that exist, into the graph
// and the options that package steps runs. Start with [Source].
package work

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/heal"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/macro"
	"azrig/engine/internal/slurm"
	"azrig/engine/internal/state"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/scripts"
	"azrig/steps"
)

// Cloud answers what scripts are told only when they are about to run.
type Cloud interface {
	slurm.Catalogue
	SubnetRanges(ctx context.Context, cluster resources.Cluster, names []string) ([]string, error)
}

// Source supplies the work of one config.
type Source struct {
	Config  *config.Config
	State   *state.State
	Events  *event.Sink
	Macros  macro.Resolver
	Cloud   Cloud
	Execute steps.Executor
	// Suffix keeps the folder of local steps apart from that of other worlds and calls.
	Suffix string
	// LacksSecrets says that the steps' output could not be masked.
	LacksSecrets bool
	Meter        *heal.Meter
	// NodeBinary is the azrig for hosts that check themselves, if not this one.
	NodeBinary string
}

// Steps joins the config's steps to the hosts that exist. Those that deprovision
// or capture are left without an action.
func (s *Source) Steps(c *hosts.Cluster, facts config.Facts) ([]steps.Step, error) {
	shapes := declared.Steps(s.Config, c.Tags)
	for i, step := range s.Config.Steps {
		shape := &shapes[i]
		numberPartitions(c, shape)
		if !HasScript(step) {
			continue
		}
		if step.Kind == config.Watch {
			shape.Script = heal.WatchScript(s.Config, step, s.NodeBinary)
			continue
		}
		var err error
		shape.Script, err = Script(step, facts, s.Macros)
		if err != nil {
			return nil, err
		}
		if step.Kind == config.FabricCheck {
			s.Meter.Attach(shape, step, c)
		}
		if declared.IsCheck(step) {
			shape.Judge = heal.Judge(step, c, s.Events)
			shape.Timeout = cmp.Or(step.Timeout, heal.CheckTimeout)
			continue
		}
		shape.Skip = cmp.Or(step.Skip, c.LacksAddress(step, shape.Hosts, facts))
		shape.Marker = fmt.Sprintf("%02d-%s", i+1, strings.TrimSuffix(step.Script, path.Ext(step.Script)))
		if wantsNFSClients(step) {
			s.describeNFSClients(step, shape.Script)
		}
		if step.RunsBuiltInPBS(scripts.PBSServer) {
			describePBSNodes(c, shape.Script)
		}
	}
	return shapes, s.describeSlurm(c, facts, shapes)
}

func (s *Source) describeSlurm(c *hosts.Cluster, facts config.Facts, shapes []steps.Step) error {
	layout, err := slurm.NewLayout(c, facts)
	if layout == nil || err != nil {
		return err
	}
	for i, step := range s.Config.Steps {
		env := layout.Env(step)
		if env == nil {
			continue
		}
		for name, text := range env {
			shapes[i].Script.Env[name] = steps.Value{Text: text, Fingerprint: text}
		}
		addLateEnv(shapes[i].Script, func(ctx context.Context) (map[string]string, error) { return layout.LateEnv(ctx, step, s.Cloud) })
	}
	return nil
}

// Order makes a graph of steps, leaving out those that run only in start tasks.
func (s *Source) Order(shapes []steps.Step) (*steps.Graph, error) {
	elsewhere := map[string]bool{}
	for _, step := range s.Config.Steps {
		elsewhere[step.Name] = step.StartTaskOnly
	}
	shapes = list.Filter(shapes, func(shape steps.Step) bool { return !elsewhere[shape.Name] })
	for i := range shapes {
		shapes[i].After = list.Filter(shapes[i].After, func(name string) bool { return !elsewhere[name] })
	}
	return steps.NewGraph(shapes)
}

// Graph orders the config's own [Source.Steps].
func (s *Source) Graph(c *hosts.Cluster, facts config.Facts) (*steps.Graph, error) {
	shapes, err := s.Steps(c, facts)
	if err != nil {
		return nil, err
	}
	return s.Order(shapes)
}

// AddResults adds to a report those of steps that ran by other means, and keeps it in the order of the steps.
func AddResults(report *steps.Report, results ...steps.Result) {
	kept := slices.DeleteFunc(report.Results, func(old steps.Result) bool {
		return old.Host == "" && slices.ContainsFunc(results, func(r steps.Result) bool { return r.Step == old.Step })
	})
	report.Results = append(kept, results...)
	slices.SortStableFunc(report.Results, func(x, y steps.Result) int { return cmp.Compare(x.Index, y.Index) })
}

// numberPartitions sees to the numbers of the nodes that Slurm may make within a
// step's tag. A build has the tag's other hosts, and reserves a number for each
// node. Where none has been reserved, a node takes its place after those hosts.
func numberPartitions(c *hosts.Cluster, step *steps.Step) {
	possible := map[string][]string{}
	for _, p := range c.Config.Partitions {
		possible[p.Name] = p.NodeNames()
	}
	nodes := list.Distinct(c.Config.Tags(possible)[step.Tag])
	if !c.Resuming {
		step.Reserve = nodes
		return
	}
	fixed := slices.DeleteFunc(list.Distinct(c.Tags[step.Tag]), func(name string) bool {
		h := c.Find(name)
		return h == nil || h.OnDemand
	})
	step.Numbers = map[string]int{}
	for i, name := range nodes {
		step.Numbers[name] = len(fixed) + i
	}
}
