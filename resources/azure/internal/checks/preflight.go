// Package checks gathers the facts that package preflight judges, and makes the
// checks that are a question to Azure. Start with [Checker.Preflight].
package checks

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/lookup"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/pools"
	"azrig/resources/azure/internal/sizes"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Checker checks builds in one subscription.
type Checker struct {
	API     *api.Client
	Planner *plan.Planner
	Images  *images.Library
	Sizes   *sizes.Client
	Lookups *lookup.Client
	Pools   *pools.Services
}

// Preflight judges what a build would write, and so finds nothing in one that
// has nothing to do. It changes nothing. A check whose facts cannot be read
// gives a warning. An error means that the cluster itself could not be read.
func (c *Checker) Preflight(ctx context.Context, cluster resources.Cluster, o azure.PreflightOptions) ([]preflight.Finding, error) {
	o.Foresee = true
	p, err := c.Planner.Compare(ctx, cluster, o.DeployOptions)
	if api.IsForbidden(err) {
		p, err = c.Planner.CompareBlind(ctx, cluster, o.DeployOptions, err)
	}
	if err != nil {
		return nil, err
	}
	in := &inspection{
		PreflightOptions: o, checker: c, api: c.API, plan: p, survey: p.Survey,
		facts: preflight.Facts{Now: time.Now(), Demands: demandsByRound(p, o.Captures), Images: map[string]preflight.Image{}},
	}
	if err := in.choosePartitionSources(ctx); err != nil {
		return nil, err
	}
	gathered := in.runAll(ctx, readSizes, readQuota, readRegions, checkProviders, checkTerms)
	judged := in.judge(ctx)
	if in.wants(preflight.CheckSize, preflight.CheckQuota, preflight.CheckImage) {
		judged = append(judged, c.Pools.Judge(ctx, p)...)
	}
	surroundings := in.runAll(ctx,
		checkSubnets, checkPeers, checkBastion, checkIdentities, checkHead, checkEncryption, checkContainers, checkPrivateAccounts,
		checkRoleRights, checkFilePaths, checkAddresses, checkWayIn, checkTagRoom, checkReferences, checkNames,
	)
	findings := preflight.Without(slices.Concat(p.Problems, judged, surroundings, gathered, p.Warnings), o.Skip)
	if !preflight.Refuses(findings) {
		findings = append(findings, checkSpotScores(ctx, in)...)
	}
	if len(p.Problems) == 0 && !preflight.Refuses(findings) && in.wants(preflight.CheckTemplate) {
		findings = append(findings, preflight.Without(in.validate(ctx), o.Skip)...)
	}
	return findings, ctx.Err()
}

// choosePartitionSources passes over an image that the build itself is to capture, or may be about to promote.
func (in *inspection) choosePartitionSources(ctx context.Context) error {
	return in.plan.ChooseSources(ctx, slices.DeleteFunc(in.partitions(), func(m resources.Machine) bool {
		return slices.ContainsFunc(in.Captures, func(t azure.Target) bool {
			return (in.isDue(t) || len(t.PromoteAfter) > 0) && strings.EqualFold(t.Name, m.Image.Name)
		})
	}))
}

func readSizes(ctx context.Context, in *inspection) []preflight.Finding {
	capturing := slices.ContainsFunc(in.Captures, in.isDue)
	wanted := in.wants(preflight.CheckSize, preflight.CheckQuota, preflight.CheckImage, preflight.CheckFeatures, preflight.CheckPlacement, preflight.CheckCapture)
	var err error
	if wanted && (in.grows() || capturing) {
		in.facts.Sizes, err = in.checker.Sizes.ListOffers(ctx, in.plan.Cluster.Location)
	}
	return unchecked(preflight.CheckSize, "the region's sizes", err)
}

func readQuota(ctx context.Context, in *inspection) []preflight.Finding {
	if !in.grows() || !in.wants(preflight.CheckQuota) {
		return nil
	}
	var err error
	in.facts.Quotas, err = in.checker.Sizes.ListQuotas(ctx, in.plan.Cluster.Location)
	if err == nil && in.facts.Quotas == nil {
		err = errors.New("none is listed for the region")
	}
	return unchecked(preflight.CheckQuota, "the quota", err)
}

func readRegions(ctx context.Context, in *inspection) []preflight.Finding {
	replicates := func(t azure.Target) bool { return in.isDue(t) && len(t.Regions) > 0 }
	var err error
	if in.wants(preflight.CheckCapture) && slices.ContainsFunc(in.Captures, replicates) {
		in.facts.Regions, err = in.api.ListRegions(ctx)
	}
	return unchecked(preflight.CheckCapture, "the images' regions", err)
}

// checkProviders asks whether the subscription may use the providers of what is to be written.
func checkProviders(ctx context.Context, in *inspection) []preflight.Finding {
	var namespaces []string
	for _, r := range in.plan.Writes {
		if namespace, _, _ := strings.Cut(r.Type, "/"); r.Type != arm.TypeRoleAssignment && in.wants(preflight.CheckProviders) {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return concurrently(slices.Compact(namespaces), func(namespace string) []preflight.Finding { return checkProvider(ctx, in, namespace) })
}

func checkProvider(ctx context.Context, in *inspection, namespace string) []preflight.Finding {
	answer, err := in.api.Providers.Get(ctx, namespace, nil)
	if err != nil || !api.ContainsFold([]string{"NotRegistered", "Unregistered", "Unregistering"}, api.Value(answer.RegistrationState)) {
		return unchecked(preflight.CheckProviders, "the registration of "+namespace, api.Explain(err, "providers", namespace))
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
			image.Siblings = in.checker.Images.Siblings(ctx, in.plan.Cluster.Location, m.Image)
		}
		in.facts.Images[m.Name] = in.asCaptured(m, image)
	}
	findings := append(preflight.Judge(growing, in.facts), in.judgePartitions()...)
	if !in.wants(preflight.CheckCapture) {
		return findings
	}
	captures := list.Map(in.Captures, func(t azure.Target) resources.Capture { return t.Capture })
	targets := concurrently(in.Captures, func(t azure.Target) []preflight.Finding { return checkTarget(ctx, in, t) })
	return slices.Concat(findings, preflight.JudgeCaptures(in.plan.Cluster, captures, in.facts), targets)
}

// checkTarget asks whether the target is free, and whether a gallery's definition suits the VM.
func checkTarget(ctx context.Context, in *inspection, t azure.Target) []preflight.Finding {
	_, err := in.checker.Images.Captured(ctx, t.Capture, t.Recipe)
	key := "name"
	if err != nil && t.Version != "" {
		key = "version"
	}
	if m, ok := in.builder(t); ok && err == nil && t.Gallery != "" {
		src, written := in.plan.Booted[m.Name]
		if !written || src.Traits.Generation == "" {
			src, _ = in.checker.Images.Resolve(ctx, in.plan.Cluster, m.Image) // without its generation, the capture itself checks
		}
		if offer, _ := in.facts.Offer(m.Size); src.Traits.Generation != "" {
			err = in.checker.Images.CheckDefinition(ctx, t.Capture, m, src, offer)
		}
	}
	if err == nil {
		return nil
	}
	f := plan.Unchecked(preflight.CheckCapture, "the target of image "+t.Name, err)
	if refused, ok := errors.AsType[*azure.RefusedError](err); ok {
		f.Severity = preflight.Error
		f.Summary = refused.Reason
		f.Remedy = refused.Remedy
	}
	f.Machine = t.VM
	f.Capture = t.Name
	f.Key = key
	return []preflight.Finding{f}
}
