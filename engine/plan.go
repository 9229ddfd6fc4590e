package engine

import (
	"errors"
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/autoscale"
	"azrig/engine/internal/capacity"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/image"
	"azrig/engine/internal/pools"
	"azrig/engine/internal/precheck"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

// Plan is what a build would do, as far as the config alone can say.
type Plan struct {
	Steps []PlannedStep       `json:"steps"`
	Tags  map[string][]string `json:"tags"`
	// Partitions have prices only in a [Preview].
	Partitions []PlannedPartition `json:"partitions,omitempty"`
	// Choices are those of the scale sets that have a fallback or a minimum. Their prices too are only in a [Preview].
	Choices []Choice `json:"choices,omitempty"`
	// Notes say how steps reach the nodes of pools, and what a head node needs.
	Notes []string `json:"notes,omitempty"`
	// Edges says which steps wait for which.
	Edges []steps.Edge `json:"-"`
}

// PlannedStep is one step of a [Plan].
type PlannedStep struct {
	Index  int    `json:"index"`
	Name   string `json:"name"`
	Script string `json:"script"`
	// Type is "jumpbox_script" or "local_script", as in azhpc.
	Type   string   `json:"type"`
	Tag    string   `json:"tag"`
	Sudo   bool     `json:"sudo"`
	Reboot bool     `json:"reboot"`
	Args   []string `json:"args"`
	// Origin says where the script came from.
	Origin string   `json:"origin"`
	Hosts  []string `json:"hosts"`
	// Pools names the Batch pools in whose start task it is, whose nodes are not among the Hosts.
	Pools []string `json:"pools,omitempty"`
	// Partitions names those on whose nodes it runs when Slurm makes them.
	Partitions []string `json:"partitions,omitempty"`
	// MaxParallel is how many of the Hosts take it at a time, if it has such a limit.
	MaxParallel int `json:"max_parallel,omitempty"`
	// HostLists is what the config says of the script's use of them, if anything.
	HostLists *bool `json:"host_lists,omitempty"`
	// Download has the paths that are fetched from each host.
	Download []string `json:"download,omitempty"`
	// Skip says why the step will not run, if the config shows that.
	Skip string `json:"skip,omitempty"`
}

// PlannedPartition is a slurm_partition, whose nodes Slurm makes after the build.
type PlannedPartition struct {
	Name         string `json:"name"`
	Size         string `json:"size"`
	Image        string `json:"image"`
	MinInstances int    `json:"min_instances"`
	Instances    int    `json:"instances"`
	IdleSeconds  int    `json:"idle_seconds"`
	// PricePerHour is Azure's list price for one node, and nil if unknown.
	PricePerHour *float64 `json:"price_per_hour"`
	Currency     string   `json:"currency,omitempty"`
}

func plannedPartitions(cfg *config.Config, prices map[string]azure.Price) []PlannedPartition {
	return list.Map(cfg.Partitions, func(p config.Partition) PlannedPartition {
		perHour, currency := priceOf(prices, p.Name)
		return PlannedPartition{
			Name: p.Name, Size: p.Size, Image: p.Image.String(), MinInstances: p.Minimum, Instances: p.Count, IdleSeconds: int(p.IdleTime.Seconds()),
			PricePerHour: perHour, Currency: currency,
		}
	})
}

// NewPlan orders a config's steps, using no network. It finds the mistakes that
// show only in the graph, so a config is valid only once it has a plan.
func NewPlan(cfg *config.Config) (Plan, config.Diagnostics) {
	plan, diagnostics := newPlan(cfg, declared.Tags(cfg))
	if !diagnostics.HasErrors() {
		diagnostics = append(diagnostics, image.Check(cfg)...)
	}
	return plan, append(diagnostics, pools.CheckStartTasks(cfg)...)
}

func newPlan(cfg *config.Config, tags map[string][]string) (Plan, config.Diagnostics) {
	plan := Plan{Tags: tags, Steps: []PlannedStep{}, Partitions: plannedPartitions(cfg, nil), Notes: slices.Concat(pools.Notes(cfg), autoscale.AccessNotes(cfg), image.Notes(cfg))}
	plan.Choices = capacity.Choices(cfg, hosts.Snapshot{}, nil)
	shapes := declared.Steps(cfg, tags)
	for i, step := range cfg.Steps {
		kind := "jumpbox_script"
		if step.Kind == config.LocalScript || step.Kind == config.Capture {
			kind = "local_script"
		}
		plan.Steps = append(plan.Steps, PlannedStep{
			Index: i + 1, Name: step.Name, Script: step.Script, Type: kind, Tag: step.Tag, Sudo: step.Sudo,
			Reboot: step.Reboot, Args: list.OrEmpty(step.Args), Origin: step.Origin, Hosts: list.OrEmpty(shapes[i].Hosts), Skip: step.Skip,
			MaxParallel: shapes[i].MaxParallel, HostLists: step.HostLists, Download: step.Download,
		})
	}
	for _, m := range declared.StartTaskPools(cfg) {
		for _, i := range declared.StepsOn(cfg, m) {
			step := &plan.Steps[i]
			step.Pools = append(step.Pools, m.Name)
			step.Hosts = slices.DeleteFunc(slices.Clone(step.Hosts), func(name string) bool { return slices.Contains(m.HostNames(), name) })
		}
	}
	for _, p := range cfg.Partitions {
		for _, i := range declared.StepsOnNodes(cfg, p) {
			plan.Steps[i].Partitions = append(plan.Steps[i].Partitions, p.Name)
		}
	}
	graph, err := steps.NewGraph(shapes)
	if err != nil {
		return plan, config.Diagnostics{graphDiagnostic(cfg, err)}
	}
	plan.Edges = graph.Edges()
	return plan, nil
}

func graphDiagnostic(cfg *config.Config, err error) config.Diagnostic {
	diagnostic := config.Diagnostic{Severity: config.Error, Summary: "Steps cannot be ordered", Detail: err.Error()}
	if cycle, ok := errors.AsType[*steps.CycleError](err); ok {
		first := slices.IndexFunc(cfg.Steps, func(s config.Step) bool { return s.Name == cycle.Path[0] })
		diagnostic.Range = cfg.Steps[first].Range
		diagnostic.Detail = "These " + err.Error() + ". A host runs its own steps in file order, so move a step or remove an `after`."
	}
	return diagnostic
}

// Template returns the config's ARM template, using no network.
func Template(cfg *config.Config) ([]byte, error) {
	cluster, err := pools.Offline(cfg)
	if err != nil {
		return nil, err
	}
	return resources.Template(cluster)
}

// ExposedSecrets finds the steps that would put a secret in a start task. They stop a build, but not a destroy.
func ExposedSecrets(cfg *config.Config) config.Diagnostics { return pools.ExposedSecrets(cfg) }

// ConfigWarnings returns what would stop a first build and shows in the config alone.
func ConfigWarnings(cfg *config.Config) config.Diagnostics {
	return list.Map(precheck.Warnings(cfg), func(f preflight.Finding) config.Diagnostic { return event.Locate(cfg, f) })
}

// OfflineFindings returns, as warnings, what the embedded size table shows.
func OfflineFindings(cfg *config.Config, options DeployOptions) ([]DiagnosticEvent, error) {
	skip, err := options.Skipped()
	return event.Findings(cfg, preflight.Without(precheck.Offline(cfg), skip)), err
}
