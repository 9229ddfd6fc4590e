package ui

import (
	"fmt"
	"io"
	"strings"
	"time"

	"azrig/engine"
	"azrig/internal/plain"
)

// withReason joins a state and its reason, if it has one.
func withReason(state, reason string) string {
	if reason == "" {
		return state
	}
	return state + ": " + plain.Text(reason)
}

// printSlurm prints what the table of hosts does not: the nodes that are held
// back and have no machine, and why others did not start.
func printSlurm(out io.Writer, status engine.Status) {
	if status.Slurm == nil {
		return
	}
	if status.Slurm.Error != "" {
		fmt.Fprintf(out, "Slurm could not be asked: %s\n", plain.Text(status.Slurm.Error))
	}
	listed := map[string]bool{}
	for _, host := range status.Hosts {
		listed[host.Name] = true
	}
	var alike groups[string]
	for _, node := range status.Slurm.Nodes {
		if node.Reason != "" && !listed[node.Name] {
			alike.add(withReason(plain.Text(node.State), node.Reason), plain.Text(node.Name))
		}
	}
	for state, nodes := range alike.all {
		fmt.Fprintf(out, "Slurm has %s as %s\n", HostList(nodes), state)
	}
	if len(status.Slurm.Failures) > 0 {
		fmt.Fprintln(out, "\nNodes that did not start (more in /var/log/slurm/autoscale.log on the controller):")
	}
	for _, failure := range status.Slurm.Failures {
		reason := strings.Join(strings.Fields(failure.Reason), " ")
		fmt.Fprintf(out, "  %s %s: %s\n", failure.Time.Format(time.RFC3339), plain.Text(HostList(failure.Nodes)), plain.Text(reason))
	}
}
