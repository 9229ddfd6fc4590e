package ui

import (
	"fmt"
	"strings"

	"azrig/engine"
	"azrig/internal/plain"
)

// Clusters prints a table of a subscription's clusters.
func (c *Console) Clusters(clusters []engine.Listed) error {
	table := c.newTable()
	table.row("GROUP", "CLUSTER", "HOSTS", "RUNNING", "EXPIRES", "PRICE PER HOUR")
	var running []engine.Billed
	for _, cluster := range clusters {
		expires := "never"
		if cluster.Expires != nil {
			expires = cluster.Expires.UTC().Format("2006-01-02 15:04 UTC")
		}
		if cluster.Expired {
			expires += " (expired)"
		}
		price := hourlyPrice(cluster.Billed())
		if cluster.PricePerHour != nil {
			price = strings.TrimSpace(fmt.Sprintf("%.2f %s", *cluster.PricePerHour, cluster.Currency))
		}
		name := strings.Join(strings.Fields(plain.Text(cluster.Name)), " ")
		table.row(cluster.Group, name, fmt.Sprint(cluster.Hosts), fmt.Sprint(cluster.Running), expires, price)
		running = append(running, cluster.Billed()...)
	}
	if len(running) > 0 {
		fmt.Fprintf(table, "\nPrice per hour of all that runs: %s\n", hourlyPrice(running))
	}
	return table.Flush()
}

// Reaped says what was stopped, and what was not and why.
func (c *Console) Reaped(all []engine.Reaped) {
	for _, r := range all {
		fmt.Fprintf(c.Out, "Cluster %s in group %s has expired: stopped %s.\n", plain.Text(r.Name), r.Group, Count(len(r.Stopped), "host"))
		var alike groups[string]
		for _, left := range r.Left {
			alike.add(left.Reason, left.Host)
		}
		for reason, hosts := range alike.all {
			fmt.Fprintf(c.Out, "  Still billed: %s: %s\n", plain.Text(strings.Join(hosts, ", ")), plain.Text(reason))
		}
	}
}
