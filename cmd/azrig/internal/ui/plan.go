package ui

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/internal/plain"
	"azrig/internal/shell"
	"azrig/steps"
)

// Plan prints a config's machines and steps.
func (c *Console) Plan(cfg *config.Config, plan engine.Plan) error {
	if c.JSON {
		return c.PrintJSON(plan)
	}
	table := c.newTable()
	printMachines(table, cfg)
	printChoices(table, plan.Choices)
	printPlannedSteps(table, cfg, plan, func(step engine.PlannedStep) string { return cmp.Or(HostList(step.Hosts), "no host") })
	return table.Flush()
}

// Preview prints what a build would change, run and cost.
func (c *Console) Preview(cfg *config.Config, preview engine.Preview, findings []engine.DiagnosticEvent) error {
	if c.JSON {
		return c.PrintJSON(struct {
			engine.Preview
			Findings []engine.DiagnosticEvent `json:"findings"`
		}{preview, findings})
	}
	table := c.newTable()
	printMachines(table, cfg)
	printChoices(table, preview.Choices)
	printChanges(table, preview.Changes)
	printPlannedSteps(table, cfg, preview.Plan, func(step engine.PlannedStep) string { return workOf(step, preview.Work) })
	printUnmounts(table, preview.Work)
	if len(preview.Machines) > 0 {
		fmt.Fprintf(table, "\nPrice per hour of %s: %s\n", machineList(preview.Machines), hourlyPrice(preview.Machines))
	}
	if len(preview.Later) > 0 {
		fmt.Fprintf(table, "Price per hour of %s, once its image is made: %s\n", machineList(preview.Later), hourlyPrice(preview.Later))
	}
	printBastionPrice(table, preview.Bastion)
	for _, p := range preview.Partitions {
		most := []engine.Billed{{Size: p.Size, Count: p.Instances, PricePerHour: p.PricePerHour, Currency: p.Currency}}
		fmt.Fprintf(table, "Price per hour of partition %s at its largest, %s: %s\n", p.Name, machineList(most), hourlyPrice(most))
	}
	return table.Flush()
}

func printBastionPrice(out io.Writer, bastion *engine.Billed) {
	if bastion != nil {
		fmt.Fprintf(out, "Price per hour of the bastion, until it is destroyed: %s\n", hourlyPrice([]engine.Billed{*bastion}))
	}
}

func printMachines(table io.Writer, cfg *config.Config) {
	if cluster := cfg.Cluster; cluster.Group != "" {
		fmt.Fprintf(table, "Cluster %s, in group %s, %s\n\n", cluster.Name, cluster.Group, cluster.Location)
	}
	fmt.Fprintln(table, "RESOURCE\tHOSTS\tSIZE\tIMAGE OR ADDRESS")
	for _, m := range cfg.Cluster.Machines {
		fmt.Fprintf(table, "%s %s\t%d\t%s\t%s\n", m.Kind, m.Name, m.Count, m.Size, cell(m.Image.String()))
	}
	for _, p := range cfg.Partitions {
		fmt.Fprintf(table, "slurm_partition %s\t%d to %d\t%s\t%s\n", p.Name, p.Minimum, p.Count, p.Size, plain.Text(p.Image.String()))
	}
	for _, host := range cfg.Hosts {
		fmt.Fprintf(table, "host %s\t1\t-\t%s:%d\n", host.Name, plain.Text(host.Address), host.Port)
	}
}

// printChoices lists what scale sets may be made of, in the order in which it is tried.
func printChoices(table *table, choices []engine.Choice) {
	if len(choices) > 0 {
		fmt.Fprintln(table, "\nSCALE SET\tHOSTS\tMADE OF\tPRICE PER HOUR OF ALL")
	}
	for _, choice := range choices {
		name := choice.Resource
		if choice.Fallback > 0 {
			name += fmt.Sprintf(", fallback %d", choice.Fallback)
		}
		count := fmt.Sprint(choice.Instances)
		if choice.MinInstances < choice.Instances {
			count = fmt.Sprintf("%d to %d", choice.MinInstances, choice.Instances)
		}
		price := "unknown"
		if choice.PricePerHour != nil {
			price = fmt.Sprintf("%.2f %s", *choice.PricePerHour*float64(choice.Instances), choice.Currency)
		}
		if choice.SpotMaxPrice > 0 {
			price += fmt.Sprintf(", at most %.2f USD", choice.SpotMaxPrice*float64(choice.Instances))
		}
		table.row(name, count, choice.Describe(), price)
	}
}

// printChanges folds resources of one type that fare alike.
func printChanges(table *table, changes []engine.Change) {
	if len(changes) > 0 {
		fmt.Fprintln(table, "\nIN AZURE\tTYPE\tNAME\tWHY")
	}
	type fate struct{ action, kind, why string }
	var alike groups[fate]
	for _, change := range changes {
		alike.add(fate{change.Action, path.Base(change.Type), strings.Join(change.Reasons, "; ")}, change.Name)
	}
	for fate, names := range alike.all {
		table.row(fate.action, fate.kind, plain.Text(HostList(names)), cell(fate.why))
	}
}

// printPlannedSteps asks where of each step that is on hosts and not skipped.
func printPlannedSteps(table io.Writer, cfg *config.Config, plan engine.Plan, where func(engine.PlannedStep) string) {
	if len(plan.Steps) > 0 {
		fmt.Fprintln(table, "\nSTEP\tRUNS\tFROM\tON\tWITH")
	}
	for i, step := range plan.Steps {
		on := where(step)
		if pools := "every node of " + strings.Join(step.Pools, ", "); len(step.Pools) > 0 && len(step.Hosts) > 0 {
			on += "; " + pools
		} else if len(step.Pools) > 0 {
			on = pools
		}
		if len(step.Partitions) > 0 {
			on = strings.TrimPrefix(on+"; ", "no host; ") + "each new node of " + strings.Join(step.Partitions, ", ")
		}
		if step.Skip != "" {
			on = "no host: " + plain.Text(step.Skip)
		} else if cfg.Steps[i].Kind == config.LocalScript {
			on = "this machine"
		}
		runs := strings.TrimSpace(step.Script + " " + shell.Join(step.Args...))
		fmt.Fprintf(table, "%02d %s\t%s\t%s\t%s\t%s\n", step.Index, step.Name, plain.Text(runs), plain.Text(ShortPath(step.Origin)), on, traits(step, cfg.Steps[i]))
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(table, note)
	}
}

func traits(planned engine.PlannedStep, step config.Step) string {
	var words []string
	for _, trait := range []struct {
		word string
		has  bool
	}{{"sudo", planned.Sudo}, {"reboot", planned.Reboot}, {"once", step.Once}, {"every_boot", step.EveryBoot}} {
		if trait.has {
			words = append(words, trait.word)
		}
	}
	if planned.MaxParallel > 0 {
		words = append(words, fmt.Sprintf("%d at a time", planned.MaxParallel))
	}
	return cell(strings.Join(words, ", "))
}

func workOf(step engine.PlannedStep, all []engine.Work) string {
	var parts []string
	for _, work := range all {
		if work.Step == step.Name {
			parts = append(parts, fmt.Sprintf("%s (%s)", HostList(work.Hosts), work.Reason))
		}
	}
	if len(step.Hosts)+len(parts) == 0 {
		return "no host"
	}
	return cmp.Or(strings.Join(parts, "; "), "nowhere: it is done")
}

// printUnmounts adds to a plan the mounts that have left the config.
func printUnmounts(table io.Writer, all []engine.Work) {
	heading := "\nUNMOUNT ON\tWHY\n"
	for _, work := range all {
		if work.Step == steps.UnmountStep {
			fmt.Fprintf(table, "%s%s\t%s\n", heading, HostList(work.Hosts), plain.Text(work.Reason))
			heading = ""
		}
	}
}
