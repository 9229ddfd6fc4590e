// Package checks gathers the facts that package preflight judges, and makes the
// checks that are a question to Azure. Start with [Checker.Preflight].
package checks

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/pools"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Checker checks builds in one subscription.
type Checker struct {
	API       *api.Client
	Planner   *plan.Planner
	Catalogue *images.Catalogue
	Library   *images.Library
	Sizes     *sizes.Client
	Lookups   *lookup.Client
	Services  *pools.Services
}

// Options describes the build that [Checker.Preflight] judges.
type Options struct {
	// DeployOptions may lack the PublicKey.
	plan.DeployOptions
	// Captures are the images that the config makes.
	Captures []Target
	// Partitions are the cluster's OnDemand machines, as the config groups them.
	Partitions []preflight.Partition
	// Head is the machine on which azrig makes their nodes, and zero if there is none.
	Head resources.Machine
	// References are looked up, to see that they exist.
	References []Reference
	// Entrances name the machines that azrig signs in to at their public address.
	Entrances []string
	// Jumpless name the private machines that azrig signs in to, in a config whose public VMs cannot be a jump host.
	Jumpless []string
	// Skip drops checks' findings, and most of their requests. Skip the terms if
	// [Checker.AcceptTerms] is to follow. What a skipped check of changes or of
	// an image's existence would have found still stops the deployment.
	Skip []preflight.Check
}

// Target is an image to capture, with the recipe that [images.Library.Captured] takes.
type Target struct {
	resources.Capture
	Recipe string
}

// Preflight judges what a build would write, and so finds nothing in one that
// has nothing to do. It changes nothing. A check whose facts cannot be read
// gives a warning. An error means that the cluster itself could not be read.
func (c *Checker) Preflight(ctx context.Context, cluster resources.Cluster, o Options) ([]preflight.Finding, error) {
	o.Foresee = true
	p, err := c.Planner.Compare(ctx, cluster, o.DeployOptions)
	if api.IsForbidden(err) {
		p, err = c.Planner.CompareBlind(ctx, cluster, o.DeployOptions, err)
	}
	if err != nil {
		return nil, err
	}
	in := &inspection{
		Options: o, checker: c, api: c.API, plan: p, survey: p.Survey, pools: &pools.Inspector{Plan: p, Services: c.Services},
		facts: preflight.Facts{Now: time.Now(), Demands: demandsByRound(p, o.Captures), Images: map[string]preflight.Image{}},
	}
	if err := in.choosePartitionSources(ctx); err != nil {
		return nil, err
	}
	gathered := in.gather(ctx)
	judged := in.judge(ctx)
	if in.wants(preflight.CheckSize, preflight.CheckQuota, preflight.CheckImage) {
		judged = append(judged, in.pools.Judge(ctx)...)
	}
	surroundings := in.checkSurroundings(ctx)
	findings := preflight.Without(slices.Concat(p.Problems, judged, surroundings, gathered, p.Warnings), o.Skip)
	if !preflight.Refuses(findings) {
		findings = append(findings, in.checkSpotScores(ctx)...)
	}
	if len(p.Problems) == 0 && !preflight.Refuses(findings) && in.wants(preflight.CheckTemplate) {
		findings = append(findings, preflight.Without(in.validate(ctx), o.Skip)...)
	}
	return findings, ctx.Err()
}

// inspection is one call of [Checker.Preflight].
type inspection struct {
	Options
	checker *Checker
	api     *api.Client
	plan    *plan.Plan
	survey  *live.Survey
	pools   *pools.Inspector
	facts   preflight.Facts
}

func (o Options) wants(checks ...preflight.Check) bool {
	return slices.ContainsFunc(checks, func(c preflight.Check) bool { return !slices.Contains(o.Skip, c) })
}

func (o Options) partitions() []resources.Machine {
	return api.Map(o.Partitions, func(p preflight.Partition) resources.Machine { return p.Machine })
}

// choosePartitionSources passes over an image that the build itself is to capture, or may be about to promote.
func (in *inspection) choosePartitionSources(ctx context.Context) error {
	return in.plan.ChooseSources(ctx, slices.DeleteFunc(in.partitions(), func(m resources.Machine) bool {
		return slices.ContainsFunc(in.Captures, func(t Target) bool {
			_, due := in.builder(t)
			return (due || len(t.PromoteAfter) > 0) && strings.EqualFold(t.Name, m.Image.Name)
		})
	}))
}

// growing returns the cluster with only the machines that get new or resized hosts.
func (in *inspection) growing() resources.Cluster {
	c := in.plan.Cluster
	c.Machines = slices.DeleteFunc(slices.Clone(c.Machines), func(m resources.Machine) bool {
		return !slices.ContainsFunc(in.plan.Demands, func(d preflight.Demand) bool { return d.Machine == m.Name && d.Size == m.Size && d.Count >= 0 })
	})
	return c
}

// builder returns the machine that a target is captured from, if it is still wanted.
func (in *inspection) builder(t Target) (resources.Machine, bool) {
	m, ok := in.plan.Machines[arm.ResourceID("", arm.TypeVM, t.VM)]
	return m, ok
}

// replicates is true of a target that is still to be copied to other regions.
func (in *inspection) replicates(t Target) bool {
	_, due := in.builder(t)
	return due && len(t.Regions) > 0
}

// gather reads Azure's facts at once, and returns what is plain from them alone.
func (in *inspection) gather(ctx context.Context) []preflight.Finding {
	var tasks []func() []preflight.Finding
	read := func(check preflight.Check, what string, read func() error) {
		tasks = append(tasks, func() []preflight.Finding {
			if err := read(); err != nil {
				return []preflight.Finding{plan.Unchecked(check, what, err)}
			}
			return nil
		})
	}
	growing := len(in.growing().Machines) > 0 || len(in.Partitions) > 0
	capturing := slices.ContainsFunc(in.Captures, func(t Target) bool { _, ok := in.builder(t); return ok })
	if (growing || capturing) && in.wants(preflight.CheckSize, preflight.CheckQuota, preflight.CheckImage, preflight.CheckFeatures, preflight.CheckPlacement, preflight.CheckCapture) {
		read(preflight.CheckSize, "the region's sizes", func() (err error) {
			in.facts.Sizes, err = in.checker.Sizes.ListOffers(ctx, in.plan.Cluster.Location)
			return err
		})
	}
	if growing && in.wants(preflight.CheckQuota) {
		read(preflight.CheckQuota, "the quota", func() (err error) {
			in.facts.Quotas, err = in.checker.Sizes.ListQuotas(ctx, in.plan.Cluster.Location)
			if err == nil && in.facts.Quotas == nil {
				err = errors.New("none is listed for the region")
			}
			return err
		})
	}
	if in.wants(preflight.CheckCapture) && slices.ContainsFunc(in.Captures, in.replicates) {
		read(preflight.CheckCapture, "the images' regions", func() (err error) {
			in.facts.Regions, err = in.api.ListRegions(ctx)
			return err
		})
	}
	for _, namespace := range in.namespaces() {
		tasks = append(tasks, func() []preflight.Finding { return in.checkProvider(ctx, namespace) })
	}
	for _, purchase := range purchases(in.plan, in.partitions()) {
		if in.wants(preflight.CheckTerms) {
			tasks = append(tasks, func() []preflight.Finding { return in.checker.checkTerms(ctx, purchase) })
		}
	}
	return concurrently(tasks)
}

func concurrently(tasks []func() []preflight.Finding) []preflight.Finding {
	results := make([][]preflight.Finding, len(tasks))
	var work sync.WaitGroup
	for i, task := range tasks {
		work.Go(func() { results[i] = task() })
	}
	work.Wait()
	return slices.Concat(results...)
}

// namespaces returns the providers of what is to be written, unless that check is skipped.
func (in *inspection) namespaces() []string {
	var all []string
	for _, r := range in.plan.Writes {
		if namespace, _, _ := strings.Cut(r.Type, "/"); r.Type != arm.TypeRoleAssignment && in.wants(preflight.CheckProviders) {
			all = append(all, namespace)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (in *inspection) checkProvider(ctx context.Context, namespace string) []preflight.Finding {
	answer, err := in.api.Providers.Get(ctx, namespace, nil)
	if err != nil {
		return []preflight.Finding{plan.Unchecked(preflight.CheckProviders, "the registration of "+namespace, api.Explain(err, "providers", namespace))}
	}
	if !api.ContainsFold([]string{"NotRegistered", "Unregistered", "Unregistering"}, api.Value(answer.RegistrationState)) {
		return nil
	}
	return []preflight.Finding{{
		Check: preflight.CheckProviders, Severity: preflight.Error, Key: "subscription",
		Summary: "the subscription is not registered to use " + namespace, Remedy: "run: az provider register --wait --namespace " + namespace,
	}}
}

// judgePartitions only warns a build that adds no host, which would spend nothing.
func (in *inspection) judgePartitions() []preflight.Finding {
	findings := preflight.JudgePartitions(in.plan.Cluster, in.Partitions, in.facts)
	idle := len(in.growing().Machines) == 0
	for i := range findings {
		if idle && findings[i].Severity == preflight.Error {
			findings[i].Severity = preflight.Warning
		}
	}
	return findings
}

func (in *inspection) judge(ctx context.Context) []preflight.Finding {
	growing := in.growing()
	for _, m := range slices.Concat(growing.Machines, in.partitions()) {
		image := in.plan.Booted[m.Name].Traits
		image.Name = m.Image.String()
		if offer, _ := in.facts.Offer(m.Size); !offer.Boots(image) && in.wants(preflight.CheckImage) {
			image.Siblings = in.checker.Catalogue.Siblings(ctx, in.plan.Cluster.Location, m.Image)
		}
		in.facts.Images[m.Name] = in.asCaptured(m, image)
	}
	findings := append(preflight.Judge(growing, in.facts), in.judgePartitions()...)
	if !in.wants(preflight.CheckCapture) {
		return findings
	}
	captures := api.Map(in.Captures, func(t Target) resources.Capture { return t.Capture })
	return slices.Concat(findings, preflight.JudgeCaptures(in.plan.Cluster, captures, in.facts), concurrently(api.Map(in.Captures, func(t Target) func() []preflight.Finding {
		return func() []preflight.Finding { return in.checkTarget(ctx, t) }
	})))
}

// checkTarget asks whether the target is free, and whether a gallery's definition suits the VM.
func (in *inspection) checkTarget(ctx context.Context, t Target) []preflight.Finding {
	_, err := in.checker.Library.Captured(ctx, t.Capture, t.Recipe)
	key := "name"
	if err != nil && t.Version != "" {
		key = "version"
	}
	if m, ok := in.builder(t); ok && err == nil && t.Gallery != "" {
		src, written := in.plan.Booted[m.Name]
		if !written || src.Traits.Generation == "" {
			src, _ = in.checker.Catalogue.Resolve(ctx, in.plan.Cluster, m.Image) // without its generation, the capture itself checks
		}
		if offer, _ := in.facts.Offer(m.Size); src.Traits.Generation != "" {
			err = images.CheckDefinition(ctx, in.api, t.Capture, m, src, offer)
		}
	}
	if err == nil {
		return nil
	}
	f := plan.Unchecked(preflight.CheckCapture, "the target of image "+t.Name, err)
	if refused, ok := errors.AsType[*api.RefusedError](err); ok {
		f.Severity = preflight.Error
		f.Summary = refused.Reason
		f.Remedy = refused.Remedy
	}
	f.Machine = t.VM
	f.Capture = t.Name
	f.Key = key
	return []preflight.Finding{f}
}
