package checks

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// checkEncryption asks whether the subscription has what the machines' encryption takes.
func checkEncryption(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	machines := in.written()
	for _, m := range machines {
		if m.DiskEncryptionSet != "" && in.wants(preflight.CheckReferences) {
			findings = append(findings, at(m.Name, "disk_encryption_set", checkEncryptionSet(ctx, in, m.DiskEncryptionSet))...)
		}
	}
	// A pool's nodes are in its service's subscription.
	i := slices.IndexFunc(machines, func(m resources.Machine) bool { return m.EncryptionAtHost && m.Pool == nil })
	if i >= 0 && in.wants(preflight.CheckProviders) {
		findings = append(findings, at(machines[i].Name, "encryption_at_host", checkHostEncryption(ctx, in))...)
	}
	return findings
}

func checkEncryptionSet(ctx context.Context, in *inspection, id string) []preflight.Finding {
	const (
		check  = preflight.CheckReferences
		remedy = "name a set in the cluster's own subscription and region"
	)
	what := "disk encryption set " + path.Base(id)
	if !api.HasPrefixFold(id, in.api.SubscriptionID()+"/") {
		return refusal(check, what+" is not in subscription "+in.api.Subscription, remedy)
	}
	set, err := in.api.ReadByID(ctx, id)
	switch region := armjson.Text(set, "location"); {
	case api.IsForbidden(err):
		return refusal(check, "you may not read "+what+", which using it takes", "check its id, and have its owner give you the role Reader on it")
	case err != nil:
		return unchecked(check, what, err)
	case set == nil:
		return refusal(check, "there is no disk encryption set "+id, "correct its id, or create it first")
	case !azure.SameRegion(region, in.plan.Cluster.Location):
		return refusal(check, what+" is in "+region+", not "+in.plan.Cluster.Location, remedy)
	}
	return nil
}

func checkHostEncryption(ctx context.Context, in *inspection) []preflight.Finding {
	const what = "the feature Microsoft.Compute/EncryptionAtHost"
	feature, err := in.api.ReadByID(ctx, in.api.SubscriptionID()+"/providers/Microsoft.Features/providers/"+arm.TypeFeature+"/EncryptionAtHost")
	if err != nil {
		return unchecked(preflight.CheckProviders, what, err)
	}
	if state := armjson.Text(feature, "properties.state"); !strings.EqualFold(state, "Registered") {
		return refusal(preflight.CheckProviders, "the subscription lacks "+what+", which is "+cmp.Or(state, "NotRegistered"),
			"run this, and wait until it is Registered: az feature register --namespace Microsoft.Compute --name EncryptionAtHost")
	}
	return nil
}
