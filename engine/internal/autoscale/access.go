package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/declared"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/preflight"
)

// need is a role that the head node must have in order to make nodes, and that azrig does not give it.
type need struct {
	role string
	// unsure marks one that it can do without if the resource is in the cluster's group.
	unsure bool
}

func (n need) String() string {
	if n.unsure {
		return n.role + ", unless it is in the cluster's group"
	}
	return n.role
}

func describe(needs []need) string {
	return strings.Join(list.Distinct(list.Map(needs, need.String)), "; ")
}

// AccessNotes name the roles that the operator must assign to the head node.
func AccessNotes(cfg *config.Config) []string {
	head, _, _ := headMachine(cfg)
	var notes []string
	for _, p := range cfg.Partitions {
		if needs := needsOf(cfg, p); needs != nil {
			notes = append(notes, fmt.Sprintf("To make the nodes of %s, the identity of %s needs roles that you assign: %s.", p.Name, head, describe(needs)))
		}
	}
	return notes
}

// JudgeAccess refuses a head node that is yet to be made, and so has no role but azrig's, if it needs
// more. One that exists is asked by its [Head.Step]. A user-assigned identity has its roles
// already, and preflight reads them.
func JudgeAccess(cfg *config.Config, existing hosts.Snapshot) (findings []preflight.Finding) {
	head, spec, _ := headMachine(cfg)
	if !Maker(cfg).Identity.GetsRole() || hosts.New(cfg, existing).Find(head) != nil {
		return nil
	}
	for _, p := range cfg.Partitions {
		needs := list.Filter(needsOf(cfg, p), func(n need) bool { return !n.unsure || !existing.GroupExists })
		if len(needs) == 0 {
			continue
		}
		findings = append(findings, preflight.Finding{
			Check: preflight.CheckAutoscale, Severity: preflight.Error, Machine: spec.Name, Key: "managed_identity",
			Summary: fmt.Sprintf("the identity of %s could not make the nodes of %s, for want of: %s", head, p.Name, describe(needs)),
			Remedy:  "make " + head + " with --skip-check autoscale, assign those roles to its identity, and build again to have them checked",
		})
	}
	return findings
}

// CheckResume returns an error if the caller lacks a right outside the cluster's group that making
// the nodes of a Slurm host list takes. It changes nothing.
func (s *Scaler) CheckResume(ctx context.Context, hostList string) error {
	nodes, err := listedNodes(s.Config, hostList)
	if err != nil {
		return err
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	var denials []error
	for _, p := range s.Config.Partitions {
		node, listed := list.Find(nodes, func(m resources.Machine) bool { return slices.Contains(p.NodeNames(), m.Name) })
		if !listed {
			continue
		}
		lookups := list.Filter(partitionLookups(s.Config, p), func(l resources.Lookup) bool { return lookupNeeds(s.Config.Cluster, l) != nil })
		if err := s.Cloud.NodeAccess(ctx, s.Config.Cluster, node, lookups); err != nil {
			denials = append(denials, fmt.Errorf("this identity cannot make the nodes of %s: %w", p.Name, err))
		}
	}
	return errors.Join(denials...)
}

// doubtfulNodes returns a host list, with one node of each partition that has needs.
func doubtfulNodes(cfg *config.Config) string {
	doubtful := list.Filter(cfg.Partitions, func(p config.Partition) bool { return needsOf(cfg, p) != nil })
	return strings.Join(list.Map(doubtful, func(p config.Partition) string { return p.NodeNames()[0] }), ",")
}

func needsOf(cfg *config.Config, p config.Partition) []need {
	_, head, ok := headMachine(cfg)
	if !ok || p.Count == 0 {
		return nil
	}
	var vaults, others []need
	if head.Identity.ID != "" {
		others = []need{{role: "Contributor on the group " + cfg.Cluster.Group}}
	}
	others = slices.Concat(others, onGroup(cfg.Cluster, "Reader", cmp.Or(p.Image.Group, groupOf(p.Image.ID))),
		onGroup(cfg.Cluster, "Reader", groupOf(p.DiskEncryptionSet)), onGroup(cfg.Cluster, "Managed Identity Operator", groupOf(p.Identity.UserAssigned())))
	if network := cfg.Cluster.Network; network != nil {
		others = append(others, onGroup(cfg.Cluster, "Network Contributor", network.Group)...)
	}
	for _, lookup := range partitionLookups(cfg, p) {
		if lookup.Kind == resources.VaultSecret {
			vaults = append(vaults, lookupNeeds(cfg.Cluster, lookup)...)
		} else {
			others = append(others, lookupNeeds(cfg.Cluster, lookup)...)
		}
	}
	if head.Identity.Scope == resources.SubscriptionScope {
		return vaults
	}
	return append(vaults, others...)
}

// groupOf returns the group in a resource id, or "".
func groupOf(id string) string {
	_, afterGroups, _ := strings.Cut(strings.ToLower(id), "/resourcegroups/")
	group, _, _ := strings.Cut(afterGroups, "/")
	return group
}

// lookupNeeds returns nil for a macro that a role on the cluster's group covers.
func lookupNeeds(cluster resources.Cluster, lookup resources.Lookup) []need {
	switch {
	case lookup.Kind == resources.VaultSecret:
		return []need{{role: "Key Vault Secrets User on the vault " + lookup.Name}}
	case inAnyGroup(cluster, lookup):
		return []need{{role: "Contributor on " + lookup.Name, unsure: true}}
	case lookup.Sensitive():
		return onGroup(cluster, "Contributor", lookup.Group)
	}
	return onGroup(cluster, "Reader", lookup.Group)
}

func onGroup(cluster resources.Cluster, role, group string) []need {
	if group == "" || strings.EqualFold(group, cluster.Group) {
		return nil
	}
	return []need{{role: role + " on the group " + group}}
}

// inAnyGroup reports whether a macro names a registry or storage account whose group the config does not give.
func inAnyGroup(cluster resources.Cluster, lookup resources.Lookup) bool {
	byName := []resources.LookupKind{resources.StorageKey, resources.SASKey, resources.SASURL, resources.RegistryKey}
	declared := slices.ContainsFunc(cluster.StorageAccounts, func(a resources.StorageAccount) bool { return a.Name == lookup.Name })
	return slices.Contains(byName, lookup.Kind) && lookup.Group == "" && !declared
}

// partitionLookups returns the cloud macros that making a node asks Azure for.
func partitionLookups(cfg *config.Config, p config.Partition) []resources.Lookup {
	lookups := []resources.Lookup{p.Password.Lookup}
	for _, fragment := range p.CustomData {
		lookups = append(lookups, fragment.Secret.Lookup)
	}
	facts := declared.Facts(cfg)
	facts.Lookup = func(lookup resources.Lookup) (string, error) {
		lookups = append(lookups, lookup)
		return "", nil
	}
	for _, i := range declared.StepsOnNodes(cfg, p) {
		_, _ = cfg.Steps[i].Inputs(facts) // the step itself reports what is wrong with them
	}
	return lookups
}
