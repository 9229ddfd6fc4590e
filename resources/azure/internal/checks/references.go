package checks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/plan"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// checkReferences looks up all the macros at once.
func checkReferences(ctx context.Context, in *inspection) []preflight.Finding {
	if !in.wants(preflight.CheckReferences) {
		return nil
	}
	return concurrently(in.References, func(r azure.Reference) []preflight.Finding { return checkReference(ctx, in, r) })
}

// checkReference looks a macro up. A password is then judged as one in the config is.
func checkReference(ctx context.Context, in *inspection, r azure.Reference) []preflight.Finding {
	text, err := in.checker.Lookups.Lookup(ctx, in.plan.Cluster, r.Lookup)
	if err == nil && r.Lookup.NeedsSharedKey() {
		return checkSharedKey(ctx, in, r)
	}
	if err == nil {
		machines := slices.Concat(in.plan.Cluster.Machines, in.partitions())
		if i := slices.IndexFunc(machines, func(m resources.Machine) bool { return m.Name == r.Machine }); i >= 0 && r.Key == "password" {
			return preflight.JudgePassword(machines[i], text)
		}
		return nil
	}
	f := preflight.Finding{Check: preflight.CheckReferences, Severity: preflight.Error, Summary: err.Error()}
	switch {
	case !provesAbsence(err):
		f = plan.Unchecked(preflight.CheckReferences, r.Lookup.String(), err)
	case r.MayCome:
		f.Severity = preflight.Warning
		f.Remedy = "step " + r.Step + " will fail, unless an earlier step makes that"
	}
	f.Machine = r.Machine
	f.Step = r.Step
	f.Key = r.Key
	return []preflight.Finding{f}
}

// provesAbsence is false of a failed lookup that may pass for another caller or at another time.
func provesAbsence(err error) bool {
	if failure, ok := errors.AsType[*azure.Failure](err); ok {
		return slices.Contains([]string{"NotFound", "ResourceNotFound", "ResourceGroupNotFound", "SecretNotFound", "ParentResourceNotFound"}, failure.Code)
	}
	_, unanswered := errors.AsType[net.Error](err)
	return !unanswered && !errors.Is(err, context.Canceled)
}

// checkAddresses finds the routes and directories that name a VM which is neither in the config nor in its group.
func checkAddresses(_ context.Context, in *inspection) (findings []preflight.Finding) {
	for _, r := range in.plan.Writes {
		name := r.AddressOf + arm.InterfaceSuffix
		declared := slices.ContainsFunc(in.plan.Declared, func(d arm.Resource) bool { return api.Key(d.Type, d.Name.String()) == api.Key(arm.TypeInterface, name) })
		if r.AddressOf == "" || declared || in.survey.Find(arm.TypeInterface, name) != nil {
			continue
		}
		f := preflight.Finding{
			Check: preflight.CheckReferences, Severity: preflight.Error, Key: "routes",
			Summary: fmt.Sprintf("%s needs the address of VM %s, and group %s has no interface %s", azure.Label(r.Type, r.Name.String()), r.AddressOf, in.plan.Cluster.Group, name),
			Remedy:  "correct the name, build that VM first, or write its address",
		}
		if r.Type == arm.TypeNetAppAccount {
			f.Machine = r.Name.String()
			f.Key = "ad_server"
		}
		findings = append(findings, f)
	}
	return findings
}
