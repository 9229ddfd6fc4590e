// Package target decides whether a command means the cluster that its folder
// built. It does no I/O. Start with [Command.Check].
package target

import (
	"fmt"
	"slices"
	"strings"

	"azrig/engine/internal/failure"
	"azrig/internal/list"
)

// Cluster is a cluster as a folder remembers it, or as a config now means it.
type Cluster struct {
	// Subscription and Group are empty for a config of existing hosts.
	Subscription, Group string
	Destroyed           bool
	// Build is zero if the folder has only looked at the cluster, and in what
	// the first release stored.
	Build
}

// Build is what a folder remembers of its last build. It holds no value of a
// variable, since any of them may be a secret.
type Build struct {
	Name string `json:"cluster,omitempty"`
	// Variables are those that were given another value than their default.
	Variables []string `json:"variables,omitempty"`
	// Hosts is a digest of which hosts the config names, and how they are reached.
	Hosts string `json:"hosts,omitempty"`
	// Resources are the machines, networks and stores of all the builds so far.
	Resources []string `json:"resources,omitempty"`
}

// Same reports whether two clusters are one. What a release did not store matches anything.
func (c Cluster) Same(other Cluster) bool {
	return strings.EqualFold(c.Group, other.Group) && strings.EqualFold(c.Subscription, other.Subscription) &&
		(c.Name == "" || other.Name == "" || c.Name == other.Name)
}

func (c Cluster) String() string {
	name := "the cluster"
	if c.Name != "" {
		name = "cluster " + c.Name
	}
	if c.Group == "" {
		return name
	}
	return fmt.Sprintf("%s in group %s (subscription %s)", name, c.Group, c.Subscription)
}

// Purpose says how much of a config a command acts on.
type Purpose int

// The values of [Purpose].
const (
	// Use looks at hosts or logs in to them.
	Use Purpose = iota
	// Stop deallocates the config's hosts.
	Stop
	// Destroy goes by tags, so only the cluster's name and place matter.
	Destroy
	// Change applies the whole config, or shows what that would do.
	Change
)

// Command is what is about to be done, and to which cluster.
type Command struct {
	Purpose Purpose
	Means   Cluster
	// Given has the text of each variable that was set, which is empty for a
	// secret or a list. Defaulted has that of the others.
	Given, Defaulted map[string]string
}

const override = "add --as-given"

// Check returns why the command must not go ahead, if it must not. It asks
// whether a cluster exists only when the answer decides.
func (c Command) Check(remembered []Cluster, exists func(Cluster) bool) error {
	if err := c.checkCluster(remembered, exists); err != nil {
		return err
	}
	own, _ := c.Own(remembered)
	forgotten := c.Forgotten(own)
	matters := c.Purpose == Change || c.Purpose != Destroy && own.Hosts != c.Means.Hosts
	if len(forgotten) > 0 && matters && exists(c.Means) {
		return failure.Usagef("this folder built %s with %s, which this command would leave to the default.\nNothing was changed. Give %s again or, to go back to the default, %s",
			c.Means, variables(forgotten), flags(forgotten), override)
	}
	return nil
}

// checkCluster refuses a command that may have been meant for another of the folder's clusters.
func (c Command) checkCluster(remembered []Cluster, exists func(Cluster) bool) error {
	own, known := c.Own(remembered)
	for _, other := range remembered {
		if other.Same(c.Means) || c.chooses(other) {
			continue
		}
		forgotten := c.Forgotten(other)
		if known && (len(forgotten) == 0 || own.Name != "" && c.Purpose == Use) {
			continue
		}
		if !other.Destroyed && exists(other) {
			return c.redirected(other, forgotten)
		}
		// The folder's own cluster has gone, and the defaults lead to somebody else's.
		if !known && len(forgotten) > 0 && exists(c.Means) {
			return c.redirected(other, forgotten)
		}
	}
	return nil
}

// Own returns what the folder remembers of the cluster that the command means.
func (c Command) Own(remembered []Cluster) (Cluster, bool) {
	return list.Find(remembered, func(r Cluster) bool { return !r.Destroyed && r.Same(c.Means) })
}

// Forgotten returns the variables that a build overrode and the command leaves to their defaults.
func (c Command) Forgotten(built Cluster) []string {
	return list.Filter(built.Variables, func(name string) bool {
		_, defaulted := c.Defaulted[name]
		return defaulted
	})
}

// chooses reports whether the command's own variables spell out how its cluster
// differs from another, as --var group=b does. That is as good as being told.
func (c Command) chooses(other Cluster) bool {
	if other.Name != "" && other.Name != c.Means.Name {
		return false
	}
	forgotten := c.Forgotten(other)
	return c.explains(c.Means.Group, other.Group, forgotten) && c.explains(c.Means.Subscription, other.Subscription, forgotten)
}

// explains is false if the default of a forgotten variable accounts for the
// difference too, since a given one such as nodes=1 may be in a name by chance.
func (c Command) explains(meant, other string, forgotten []string) bool {
	meant = strings.ToLower(meant)
	other = strings.ToLower(other)
	spells := func(text string) bool {
		return text != "" && (text == meant || strings.Contains(meant, text) && !strings.Contains(other, text))
	}
	var spelt []string
	for _, text := range c.Given {
		if spells(strings.ToLower(text)) {
			spelt = append(spelt, strings.ToLower(text))
		}
	}
	blamed := slices.ContainsFunc(forgotten, func(name string) bool {
		text := strings.ToLower(c.Defaulted[name])
		return spells(text) && !slices.ContainsFunc(spelt, func(given string) bool { return given != text && strings.Contains(given, text) })
	})
	return meant == other || len(spelt) > 0 && !blamed
}

func (c Command) redirected(built Cluster, forgotten []string) error {
	remedy := "Put back what was changed in the config, or the subscription that is signed in"
	if len(forgotten) > 0 {
		remedy = "Give " + flags(forgotten) + " as the build did"
	}
	return failure.Usagef("this folder built %s, but this command means %s.\nNothing was changed. %s. If you do mean the other cluster, %s",
		built, c.Means, remedy, override)
}

func variables(names []string) string {
	if len(names) == 1 {
		return "the variable " + names[0]
	}
	return "the variables " + strings.Join(names, ", ")
}

func flags(names []string) string {
	return "--var " + strings.Join(names, "=... --var ") + "=... (or the --var-file)"
}

// Strangers returns the resources that carry the cluster's name as their owner,
// but that neither the config nor an earlier build in this folder has named.
// Another config of the same name may have made them.
func Strangers(tagged []string, means, own Cluster) []string {
	known := map[string]bool{}
	for _, name := range slices.Concat(means.Resources, own.Resources) {
		known[strings.ToLower(name)] = true
	}
	return list.Filter(tagged, func(name string) bool { return !known[strings.ToLower(name)] })
}

// Namesake is the refusal to take over what another config may have made.
func Namesake(means Cluster, strangers []string) error {
	const most = 6
	names := strings.Join(strangers[:min(len(strangers), most)], ", ")
	if len(strangers) > most {
		names += fmt.Sprintf(" and %d more", len(strangers)-most)
	}
	return failure.Usagef("%s has %s, and nothing shows that this config made that: another of the same name may have.\n"+
		"Nothing was changed. Give this cluster its own name (in JSON, that is the file's) or group. If it is all one cluster, %s", means, names, override)
}
