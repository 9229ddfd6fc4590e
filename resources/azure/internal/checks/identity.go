package checks

import (
	"context"
	"fmt"
	"path"
	"slices"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// checkIdentities reads the user-assigned identities of the machines that are to be written.
func checkIdentities(ctx context.Context, in *inspection) (findings []preflight.Finding) {
	if !in.wants(preflight.CheckReferences) {
		return nil
	}
	for _, m := range in.written() {
		if id := m.Identity.UserAssigned(); id != "" {
			onDemand := slices.ContainsFunc(in.Partitions, func(p preflight.Partition) bool { return p.Name == m.Name })
			findings = append(findings, at(m.Name, "managed_identity", checkIdentity(ctx, in, id, !onDemand))...)
		}
		for _, id := range api.Value(m.Pool).UserIdentities {
			findings = append(findings, at(m.Name, "user_identities", checkIdentity(ctx, in, id, false))...)
		}
	}
	return findings
}

// checkIdentity asks whether an identity exists and, if the caller is to attach it, whether they may.
func checkIdentity(ctx context.Context, in *inspection, id string, attached bool) []preflight.Finding {
	identity, err := in.api.ReadByID(ctx, id)
	if identity == nil && err == nil {
		return refusal(preflight.CheckReferences, "there is no identity "+id, "correct its id, or create it first")
	}
	allowed := !attached || !api.IsForbidden(err)
	if attached && err == nil {
		allowed, err = in.checker.callerHas(ctx, attaching(id))
		allowed = allowed || err != nil
	}
	if !allowed {
		return refusal(preflight.CheckReferences, "you may not attach identity "+id, "check its id, and have its owner give you the role Managed Identity Operator on it")
	}
	return unchecked(preflight.CheckReferences, "identity "+path.Base(id), err)
}

// checkHead asks whether a head node's user-assigned identity can make the partitions' nodes.
func checkHead(ctx context.Context, in *inspection) []preflight.Finding {
	if in.Head.Identity.UserAssigned() == "" || !in.wants(preflight.CheckAutoscale) {
		return nil
	}
	cluster := in.plan.Cluster
	group := in.api.GroupID(cluster.Group)
	var needs []need
	for _, action := range []string{arm.TypeDeployment + "/write", arm.TypeInterface + "/write", arm.TypeVM + "/write", arm.TypeVM + "/delete"} {
		needs = append(needs, need{right{group, action, "Contributor"}, "make and delete nodes in group " + cluster.Group})
	}
	for _, node := range in.partitions() {
		needs = append(needs, in.checker.nodeRights(cluster, node)...)
		if !node.Identity.GetsRole() {
			continue
		}
		assigning := right{group, arm.TypeRoleAssignment + "/write", "Role Based Access Control Administrator"}
		if node.Identity.Scope == resources.SubscriptionScope {
			assigning.scope = in.api.SubscriptionID()
		}
		needs = append(needs, need{assigning, "give the nodes of " + node.Name + " their role"})
	}
	return at(in.Head.Name, "managed_identity", checkNeeds(ctx, in, preflight.CheckAutoscale, in.Head, needs))
}

// checkNeeds reads the roles of a machine's user-assigned identity. That the
// identity is missing is for checkIdentities to say.
func checkNeeds(ctx context.Context, in *inspection, check preflight.Check, m resources.Machine, needs []need) (findings []preflight.Finding) {
	what := "the roles of identity " + path.Base(m.Identity.ID)
	identity, err := in.api.ReadByID(ctx, m.Identity.ID)
	if identity == nil || err != nil {
		return unchecked(check, what, err)
	}
	principal := armjson.Text(identity, "properties.principalId")
	granted := map[string][]armjson.Object{}
	for _, n := range needs {
		if _, read := granted[n.scope]; !read {
			granted[n.scope], err = in.checker.permissionsOf(ctx, principal, in.nearestExisting(n.scope))
			if err != nil {
				return append(findings, unchecked(check, what, err)...)
			}
		}
		if !api.Permits(granted[n.scope], n.action) {
			findings = append(findings, refusal(check, "the identity of "+m.Name+" may not "+n.purpose,
				in.remedyFor(principal, n.right))...)
		}
	}
	return slices.Compact(findings)
}

// nearestExisting returns, for a scope that the build is to make, the one whose roles it will inherit.
func (in *inspection) nearestExisting(scope string) string {
	group := in.api.GroupID(in.plan.Cluster.Group)
	switch {
	case !api.HasPrefixFold(scope+"/", group+"/"):
		return scope
	case in.survey.Group == nil:
		return in.api.SubscriptionID()
	case slices.ContainsFunc(in.survey.All(), func(e *live.Existing) bool { return api.HasPrefixFold(scope+"/", e.ID+"/") }):
		return scope
	}
	return group
}

// remedyFor names the cluster's group in place of what the build is to make in it.
func (in *inspection) remedyFor(principal string, r right) string {
	first := ""
	if in.nearestExisting(r.scope) != r.scope {
		r.scope = in.api.GroupID(in.plan.Cluster.Group)
		if in.survey.Group == nil {
			first = "create group " + in.plan.Cluster.Group + " and "
		}
	}
	return fmt.Sprintf("have somebody who can assign roles %srun: az role assignment create --assignee %s --role %q --scope %s", first, principal, r.role, r.scope)
}
