package ui

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/list"
	"azrig/internal/plain"
	"azrig/resources"
)

const keptHeading = "To be kept, and still billed:"

// Disruption says what a build would delete, restart or shrink.
func (c *Console) Disruption(d engine.Disruption) {
	PrintResources(c.Err, "To be deleted, with their disks:", d.Deleted)
	PrintResources(c.Err, keptHeading, d.Kept)
	printUpdates(c.Err, "To be restarted, which ends what runs there and erases their temporary disks:", d.Restarted)
	printUpdates(c.Err, "To lose nodes, with their disks:", d.Shrunk)
}

func printUpdates(out io.Writer, heading string, changes []engine.Change) {
	if len(changes) > 0 {
		fmt.Fprintln(out, heading)
	}
	for _, change := range changes {
		fmt.Fprintf(out, "  %s %s: %s\n", path.Base(change.Type), plain.Text(change.Name), plain.Text(strings.Join(change.Reasons, "; ")))
	}
}

// Erasures says which local disks stopping erases.
func (c *Console) Erasures(erasures []engine.Erasure) {
	var alike groups[string]
	for _, erasure := range erasures {
		alike.add(strings.Join(erasure.Disks, "\n"), erasure.Host)
	}
	for disks, hosts := range alike.all {
		fmt.Fprintf(c.Err, "On %s, stopping erases:\n%s", plain.Text(HostList(hosts)), Indent(disks, "  "))
	}
}

// Deletions lists what is to be deleted, and says which of it holds data. What has Keep is listed apart.
func (c *Console) Deletions(found []engine.Resource) {
	doomed := list.Filter(found, func(r engine.Resource) bool { return !r.Keep })
	PrintResources(c.Err, keptHeading, list.Filter(found, func(r engine.Resource) bool { return r.Keep }))
	PrintResources(c.Err, "To be deleted:", doomed)
	oneOf := func(resourceType string, types ...string) bool {
		return slices.Contains(types, path.Base(resourceType))
	}
	dataIn := func(what string, holds func(resourceType string) bool) {
		if holders := list.Filter(doomed, func(r engine.Resource) bool { return holds(r.Type) }); len(holders) > 0 {
			fmt.Fprintf(c.Err, "Data that goes: %s %s\n", what, HostList(distinctNames(holders)))
		}
	}
	dataIn("the disks of", func(t string) bool {
		return oneOf(t, "virtualMachines", "virtualMachineScaleSets", "pools", "computes")
	})
	dataIn("all that is stored in", func(t string) bool { return resources.IsStore(t) || oneOf(t, "netAppAccounts", "workspaces", "vaults") })
	dataIn("all that is in", func(t string) bool { return oneOf(t, "shares", "containers") })
}

func distinctNames(all []engine.Resource) []string {
	return list.Distinct(list.Map(all, func(r engine.Resource) string { return plain.Text(r.Name) }))
}

// Destroyed says what destroy has deleted, and what it has kept.
func (c *Console) Destroyed(cfg *config.Config, destroyed engine.Destroyed) {
	switch {
	case destroyed.GroupDeleting:
		fmt.Fprintf(c.Out, "Azure is deleting the group %s.\n", cfg.Cluster.Group)
	case len(destroyed.Deleting) > 0:
		fmt.Fprintf(c.Out, "Azure is deleting %s. For the cluster's other resources, run this again later.\n", Count(len(destroyed.Deleting), "resource"))
	case destroyed.GroupDeleted:
		fmt.Fprintf(c.Out, "Deleted %s and the group %s.\n", Count(len(destroyed.Deleted), "resource"), cfg.Cluster.Group)
	case len(destroyed.Deleted) > 0:
		fmt.Fprintf(c.Out, "Deleted %s.\n", Count(len(destroyed.Deleted), "resource"))
	default:
		fmt.Fprintf(c.Out, "Cluster %s has nothing to delete%s.\n", cfg.Cluster.Name, c.Place(cfg))
	}
	PrintResources(c.Out, "Kept in the group "+cfg.Cluster.Group+":", destroyed.Kept)
	if slices.ContainsFunc(destroyed.Kept, func(r engine.Resource) bool { return r.Keep }) {
		fmt.Fprintln(c.Out, "Kept data is still billed, and the next build takes it up. To delete it, set keep = false and destroy again.")
	}
}

// PrintResources lists resources, if there are any, below a heading.
func PrintResources(out io.Writer, heading string, all []engine.Resource) {
	if len(all) > 0 {
		fmt.Fprintln(out, heading)
	}
	for _, r := range all {
		line := path.Base(r.Type) + " " + r.Name
		if r.Reason != "" {
			line += ": " + r.Reason
		}
		fmt.Fprintln(out, "  "+plain.Text(line))
	}
}
