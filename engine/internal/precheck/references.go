package precheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/resources"
	"azrig/resources/azure"
)

// references lists the cloud macros that new machines and their steps will ask
// for, apart from those of what the config itself makes.
func references(cfg *config.Config, machines []resources.Machine) []azure.Reference {
	if len(machines) == 0 {
		return nil
	}
	var all []azure.Reference
	var tags []string
	for _, m := range machines {
		all = append(all, azure.Reference{Lookup: m.Password.Lookup, Machine: m.Name, Key: "password"})
		for _, fragment := range m.CustomData {
			all = append(all, azure.Reference{Lookup: fragment.Secret.Lookup, Machine: m.Name, Key: "custom_data"})
		}
		tags = append(tags, cfg.TagsOf(m.Name, m.Count)...)
	}
	for _, account := range cfg.Cluster.NetAppAccounts {
		if account.Directory != nil {
			all = append(all, azure.Reference{Lookup: account.Directory.Password.Lookup, Machine: account.Name, Key: "ad_password"})
		}
	}
	all = append(all, stepReferences(cfg, tags)...)
	return slices.DeleteFunc(all, func(r azure.Reference) bool { return r.Lookup.Kind == "" || makes(cfg, r.Lookup) })
}

// stepReferences covers the local steps, and those of the tags.
func stepReferences(cfg *config.Config, tags []string) (all []azure.Reference) {
	facts := declared.Facts(cfg)
	afterOwnScript := false
	for _, step := range cfg.Steps {
		if step.Skip != "" {
			continue
		}
		facts.Lookup = func(lookup resources.Lookup) (string, error) {
			all = append(all, azure.Reference{Lookup: lookup, Step: step.Name, Key: "args", MayCome: afterOwnScript})
			return "?", nil // which is in no name, so no macro is made of it
		}
		if step.Kind == config.LocalScript || slices.Contains(tags, step.Tag) {
			_, _ = step.Inputs(facts) // only what it asks for matters
		}
		afterOwnScript = afterOwnScript || len(step.Files) > 0 && step.Revision == 0
	}
	return all
}

// makes reports whether a build of the config makes what a macro asks about.
func makes(cfg *config.Config, lookup resources.Lookup) bool {
	named := func(name string) bool { return strings.EqualFold(name, lookup.Name) }
	switch lookup.Kind {
	case resources.PrivateIP, resources.PublicName:
		return slices.ContainsFunc(cfg.Cluster.Machines, func(m resources.Machine) bool { return slices.ContainsFunc(m.HostNames(), named) })
	case resources.StorageKey, resources.SASKey, resources.SASURL:
		return slices.ContainsFunc(cfg.Cluster.StorageAccounts, func(a resources.StorageAccount) bool { return named(a.Name) })
	case resources.LustreIP:
		return slices.ContainsFunc(cfg.Cluster.Lustre, func(l resources.Lustre) bool { return named(l.Name) })
	case resources.ImageID:
		return slices.ContainsFunc(declared.Captures(cfg), func(s config.Step) bool { return named(s.Target.Name) })
	}
	return lookup.Kind == resources.MountIP
}

// RefusedKeys finds the steps that ask for a key or a SAS of one of the config's own accounts that takes neither.
func RefusedKeys(cfg *config.Config) (found config.Diagnostics) {
	tags := slices.Collect(maps.Keys(cfg.TagRules))
	for _, r := range stepReferences(cfg, tags) {
		if r.Lookup.NeedsSharedKey() && cfg.Cluster.RefusesKeys(r.Lookup.Name) {
			found = append(found, config.Diagnostic{
				Severity: config.Error, Summary: "Account has no keys", Range: cfg.Locate(r.Step, r.Key),
				Detail: fmt.Sprintf("Step %q asks for a key or a SAS of %q, which has shared_key = false. Mount the container, or have the script sign in as the host's managed identity.", r.Step, r.Lookup.Name),
			})
		}
	}
	return slices.Compact(found)
}
