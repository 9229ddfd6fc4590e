package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/deployment"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// Stand-ins for what a validation needs only the form of.
const (
	// standInKey is all zeros.
	standInKey    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	standInSecret = "Only-for-validation-1"
)

// validate has Resource Manager judge the first deployment, without looking up
// any secret. Later ones rest on what it makes.
func (in *inspection) validate(ctx context.Context) []preflight.Finding {
	note := func(why string) []preflight.Finding {
		return []preflight.Finding{{
			Check: preflight.CheckTemplate, Severity: preflight.Note, Summary: "Azure has not validated the template, as " + why,
			Remedy: "it does so when the deployment starts, before it creates any of it",
		}}
	}
	in.plan.Writes = in.firstRound(in.plan.Writes)
	switch {
	case len(in.plan.Writes) == 0:
		return nil
	case in.survey.Group == nil:
		return note("group " + in.plan.Cluster.Group + " does not exist yet")
	case len(in.plan.Obsolete) > 0 || in.plan.Options.Prune && len(in.plan.Orphans) > 0:
		return note("some resources are to be deleted first")
	}
	if in.plan.Options.PublicKey == "" {
		in.plan.Options.PublicKey = standInKey
		if keys := slices.Concat(list.Map(in.survey.Deletable(in.survey.All()), func(e *live.Existing) []string { return e.Host.PublicKeys })...); len(keys) > 0 {
			in.plan.Options.PublicKey = keys[0]
		}
	}
	request, _ := in.plan.Request(in.plan.Batches()[0], func(resources.Lookup) (string, error) { return standInSecret, nil }) // only a lookup can fail
	failures, err := deployment.New(in.api, in.plan.Cluster, nil).Validate(ctx, request)
	if err != nil {
		return unchecked(preflight.CheckTemplate, "the template", err)
	}
	if len(failures) > 0 && api.ContainsFold([]string{"ResourceGroupNotFound", "ResourceGroupBeingDeleted"}, failures[0].Code) {
		return note("group " + in.plan.Cluster.Group + " is being deleted")
	}
	denials, others := azure.DenialsAmong(in.plan.Cluster, failures)
	return append(denials, list.Map(others, validationFinding)...)
}

// validationFinding files a refusal under the check that it belongs to, so that skipping that check holds.
func validationFinding(failure azure.Failure) preflight.Finding {
	if api.IsForbidden(&failure) {
		return plan.Unchecked(preflight.CheckTemplate, "the template", &failure)
	}
	f := preflight.Finding{
		Check: preflight.CheckTemplate, Severity: preflight.Error,
		Summary: "Azure refuses the template: " + failure.Code + ": " + failure.Message, Remedy: failure.Remedy,
	}
	switch {
	case failure.Cause == azure.Quota:
		f.Check = preflight.CheckQuota
	case failure.Code == "SkuNotAvailable":
		f.Check = preflight.CheckSize
		f.NoCapacity = true
	case failure.Code == "MissingSubscriptionRegistration":
		f.Check = preflight.CheckProviders
	case strings.Contains(strings.ToLower(failure.Message), "legal terms"):
		f.Check = preflight.CheckTerms
	}
	return f
}

// checkTagRoom counts the tags as they will be sent. A config's limit leaves the
// usual room for azrig's own, but their number grows with a resource's settings.
func checkTagRoom(_ context.Context, in *inspection) []preflight.Finding {
	for _, r := range in.plan.Writes {
		m, _ := in.plan.MachineOf(r)
		if findings := judgeTagCount(r.Type, r.Name.String(), m.Name, len(r.Tags)); findings != nil {
			return findings
		}
	}
	for _, edit := range in.plan.TagEdits {
		if findings := judgeTagCount(edit.Target.Type, edit.Target.Name, "", len(edit.Result())); findings != nil {
			return findings
		}
	}
	return nil
}

func judgeTagCount(resourceType, name, machine string, count int) []preflight.Finding {
	most := cmp.Or(arm.TypeOf(resourceType).MaxTags, tag.Max)
	if count <= most {
		return nil
	}
	return []preflight.Finding{{
		Check: preflight.CheckTemplate, Severity: preflight.Error, Machine: machine, Key: "azure_tags",
		Summary: fmt.Sprintf("%s would have %d tags with azrig's own, and Azure allows it %d", azure.Label(resourceType, name), count, most),
		Remedy:  fmt.Sprintf("remove at least %d", count-most),
	}}
}
