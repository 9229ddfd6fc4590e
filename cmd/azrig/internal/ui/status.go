package ui

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/plain"
	"azrig/steps"
)

// Status prints the state of a cluster's hosts, pools, steps and images.
func (c *Console) Status(cfg *config.Config, status engine.Status) error {
	if c.JSON {
		return c.PrintJSON(status)
	}
	return c.statusTable(cfg, status).Flush()
}

// StatusFrame returns a line of JSON, a whole screen, or a table for a pipe.
func (c *Console) StatusFrame(cfg *config.Config, status engine.Status) (string, error) {
	if c.JSON {
		line, err := withFields("", status)
		return string(line), err
	}
	var text strings.Builder
	if c.Out.Terminal {
		text.WriteString("\x1b[H\x1b[2J")
	}
	table := c.statusTable(cfg, status)
	table.out = &text
	err := table.Flush()
	return text.String() + "\n", err
}

func (c *Console) statusTable(cfg *config.Config, status engine.Status) *table {
	table := c.newTable()
	if len(status.Hosts) == 0 {
		fmt.Fprintf(table, "Cluster %s has no hosts%s.\n", cfg.Cluster.Name, c.Place(cfg))
	} else {
		c.printHosts(table, status)
	}
	printScaleSets(table, status)
	printPools(table, status.Pools)
	if status.Counts["unusable"] > 0 {
		fmt.Fprintf(table, "To learn why: %s\n", c.Command("diagnose"))
	}
	printSlurm(table, status)
	if len(status.Hosts)+len(status.Images) > 0 {
		printSteps(table, status.Steps)
	}
	for _, image := range status.Images {
		fmt.Fprintf(table, "\nImage %s (Hyper-V generation %s)\n  %s\n", strings.TrimSpace(image.Name+" "+image.Version), image.HyperVGeneration, image.ID)
		if !image.Promoted {
			fmt.Fprintf(table, "  It is %s.\n", promotion(image))
		}
	}
	return table
}

func (c *Console) printHosts(table *table, status engine.Status) {
	heads := []string{"HOST", "RESOURCE", "ADDRESS", "UP", "STATE"}
	if slices.ContainsFunc(status.Hosts, func(h engine.HostStatus) bool { return h.SlurmState != "" }) {
		heads = append(heads, "SLURM")
	}
	table.row(heads...)
	for _, host := range status.Hosts {
		cells := []string{
			plain.Text(host.Name), host.Resource, cell(host.Address), uptime(host.UptimeSeconds),
			withReason(c.Out.Paint(host.State), host.Reason), cell(withReason(plain.Text(host.SlurmState), host.SlurmReason)),
		}
		table.row(cells[:len(heads)]...)
	}
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(status.Counts)) {
		counts = append(counts, fmt.Sprintf("%d %s", status.Counts[state], state))
	}
	fmt.Fprintf(table, "%s: %s\n", Count(len(status.Hosts), "host"), strings.Join(counts, ", "))
}

func printScaleSets(table io.Writer, status engine.Status) {
	for _, set := range status.ScaleSets {
		choice := "its first choice"
		if set.Fallback > 0 {
			choice = fmt.Sprint("fallback ", set.Fallback)
		}
		fmt.Fprintf(table, "scale_set %s has %d of %d instances, of %s: %s\n", set.Resource, set.Hosts, set.Instances, choice, set.Describe())
	}
}

func printPools(table io.Writer, pools []engine.PoolStatus) {
	for _, pool := range pools {
		if pool.State == "absent" {
			fmt.Fprintf(table, "%s %s does not exist\n", pool.Kind, pool.Name)
			continue
		}
		fmt.Fprintf(table, "%s %s is %s, with a target of %d: %s\n", pool.Kind, pool.Name, pool.State, pool.Target, pool.Summary())
		for _, e := range pool.Errors {
			fmt.Fprint(table, Indent(e.Code+": "+e.Message, "  "), Indent(e.Remedy, "    "))
		}
	}
}

func uptime(seconds int) string {
	switch minutes := seconds / 60; {
	case seconds == 0:
		return "-"
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes < 48*60:
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	default:
		return fmt.Sprintf("%dd", minutes/(24*60))
	}
}

func printSteps(table io.Writer, all []engine.StepStatus) {
	if len(all) > 0 {
		fmt.Fprintln(table, "\nSTEP\tOUTCOMES")
	}
	for _, step := range all {
		var alike groups[string]
		for _, host := range step.Hosts {
			outcome := outcomeWords(host.Outcome)
			if host.Outcome == steps.Failed && host.ExitCode != nil {
				outcome += fmt.Sprintf(" (exit %d)", *host.ExitCode)
			}
			alike.add(outcome, plain.Text(host.Host))
		}
		var outcomes []string
		for outcome, hosts := range alike.all {
			outcomes = append(outcomes, outcome+" on "+HostList(hosts))
		}
		fmt.Fprintf(table, "%02d %s\t%s\n", step.Index, step.Name, cmp.Or(strings.Join(outcomes, "; "), "no hosts"))
	}
}
