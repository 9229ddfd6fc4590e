package pools

import (
	"slices"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/pattern"
)

var nodeSuffix = pattern.New(`-[0-9a-f]{8}$`)

// TaskTargets splits names of resources, hosts and tags. It returns the Batch
// pools among them, each with its nodes or nil for all, and the names that also
// or only stand for other hosts. No names stand for all the pools, if there is nothing else.
func TaskTargets(cfg *config.Config, names []string) (targets map[string][]string, rest []string) {
	targets = map[string][]string{}
	whole := func(pool string) { targets[pool] = nil }
	others := declared.Hosts(cfg)
	for _, m := range declared.StartTaskPools(cfg) {
		delete(others, m.Name)
		if len(names) == 0 && declared.NeedsNoKey(cfg) {
			whole(m.Name)
		}
	}
	for _, name := range names {
		_, isResource := others[name]
		pool := nodeSuffix.ReplaceAllString(name, "")
		tagged := taggedPools(cfg, name)
		switch nodes, named := targets[pool]; {
		case declared.HasStartTask(cfg, name):
			whole(name)
		case isResource:
			rest = append(rest, name)
		case !declared.HasStartTask(cfg, pool):
			for _, pool := range tagged {
				whole(pool)
			}
			if len(tagged) == 0 || len(cfg.Tags(others)[name]) > 0 {
				rest = append(rest, name)
			}
		case !named || nodes != nil && !slices.Contains(nodes, name):
			targets[pool] = append(nodes, name)
		}
	}
	return targets, rest
}

// taggedPools returns the Batch pools that have a tag.
func taggedPools(cfg *config.Config, tag string) (names []string) {
	for _, m := range declared.StartTaskPools(cfg) {
		if slices.Contains(cfg.TagsOf(m.Name, 1), tag) {
			names = append(names, m.Name)
		}
	}
	return names
}
