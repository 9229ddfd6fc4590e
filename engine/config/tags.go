package config

import "slices"

// TagRule gives a tag to a slice of one machine's hosts, or to an existing host.
type TagRule struct {
	Tag   string
	Owner string
	// From and To count from the end if negative. A nil To means the end.
	From int
	To   *int
}

// Tags returns the hosts of every tag, in config order and then in the order
// given. Its argument holds the host names of each machine and existing host.
// A tag that selects no host is there with an empty list.
func (c *Config) Tags(hosts map[string][]string) map[string][]string {
	tags := map[string][]string{}
	for tag, rules := range c.TagRules {
		tags[tag] = []string{}
		for _, rule := range rules {
			from, to := rule.Bounds(len(hosts[rule.Owner]))
			tags[tag] = append(tags[tag], hosts[rule.Owner][from:to]...)
		}
	}
	return tags
}

// TagsOf returns, sorted, the tags that select any host of a machine which has so many.
func (c *Config) TagsOf(machine string, count int) (tags []string) {
	selects := func(rule TagRule) bool {
		from, to := rule.Bounds(count)
		return rule.Owner == machine && from < to
	}
	for tag, rules := range c.TagRules {
		if slices.ContainsFunc(rules, selects) {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}

// Bounds returns the slice of a machine's hosts that has the tag, if it has so many.
func (r TagRule) Bounds(count int) (from, to int) {
	clamp := func(index int) int {
		if index < 0 {
			index += count
		}
		return min(max(index, 0), count)
	}
	from = clamp(r.From)
	to = count
	if r.To != nil {
		to = max(clamp(*r.To), from)
	}
	return from, to
}
