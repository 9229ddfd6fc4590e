package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/engine"
	"azrig/internal/plain"
	"azrig/steps/health"
)

// Health prints a table, then each finding once with all the hosts that have it.
func (c *Console) Health(hosts []engine.HostHealth) error {
	if c.JSON {
		return c.PrintJSON(struct {
			Verdict health.Verdict      `json:"verdict"`
			Hosts   []engine.HostHealth `json:"hosts"`
		}{worstVerdict(hosts), hosts})
	}
	table := c.newTable()
	fmt.Fprintln(table, "HOST\tSIZE\tKERNEL\tDRIVER\tVERDICT")
	var findings groups[string]
	for _, h := range hosts {
		verdict := c.Out.Paint(string(h.Verdict)) + ": " + plain.Text(cmp.Or(h.Error, h.Summary))
		table.row(cell(h.Host), cell(h.Size), cell(h.Kernel), cell(h.Driver), verdict)
		for _, finding := range h.Findings {
			findings.add(finding.String(), h.Host)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for finding, affected := range findings.all {
		fmt.Fprintf(c.Out, "\n%s\n%s", plain.Text(HostList(affected)), Indent(finding, "  "))
	}
	return nil
}

func worstVerdict(hosts []engine.HostHealth) health.Verdict {
	for _, verdict := range []health.Verdict{health.Unhealthy, health.Unchecked} {
		if slices.ContainsFunc(hosts, func(h engine.HostHealth) bool { return h.Verdict == verdict }) {
			return verdict
		}
	}
	return health.Healthy
}

// Diagnoses prints why hosts are not ready, and what to do about it.
func (c *Console) Diagnoses(hosts []engine.Diagnosis) error {
	if c.JSON {
		return c.PrintJSON(Field("hosts", hosts))
	}
	if len(hosts) == 0 {
		fmt.Fprintln(c.Out, "No host is in trouble.")
	}
	for _, host := range hosts {
		fmt.Fprintf(c.Out, "%s is %s\n", plain.Text(host.Name), c.Out.Paint(host.State))
		if len(host.Causes) == 0 {
			fmt.Fprint(c.Out, Indent(cmp.Or(host.Reason, "No fault was found."), "  "))
		}
		for _, cause := range host.Causes {
			fmt.Fprint(c.Out, Indent(cause.Source+": "+cause.Summary, "  "), Indent(strings.Join(cause.Lines, "\n"), "    | "))
			if cause.Log != "" {
				fmt.Fprintln(c.Out, "    log:", ShortPath(cause.Log))
			}
			fmt.Fprint(c.Out, Indent(cause.Remedy, "    "))
		}
		for _, unread := range host.Unread {
			fmt.Fprint(c.Out, Indent("could not read the "+unread, "  "))
		}
	}
	return nil
}
