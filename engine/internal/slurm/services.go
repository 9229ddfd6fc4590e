package slurm

import (
	"cmp"
	"fmt"
	"strings"

	"azrig/engine/config"
	"azrig/engine/internal/declared"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/scripts"
)

// services names the config's scripts that set up what runs beside Slurm. Its own
// scripts turn that off again once the config no longer runs them.
func services(cfg *config.Config) []string {
	all := []string{scripts.SlurmAccounting, scripts.SlurmContainers, scripts.MetricsExporters, scripts.MetricsServer}
	return list.Filter(all, func(script string) bool { return declared.Runs(cfg, script) })
}

// serviceSettings returns the lines of slurm.conf that the config's other steps need.
func (l *Layout) serviceSettings() []string {
	if !declared.Runs(l.cluster.Config, scripts.SlurmAccounting) {
		return nil
	}
	return []string{
		"AccountingStorageType=accounting_storage/slurmdbd",
		"AccountingStorageHost=" + l.controller.PrivateAddress(),
		"AccountingStorageTRES=gres/gpu",
		"AccountingStorageEnforce=associations,limits,qos",
	}
}

// exporters has a line of name, address and GPU vendor for each host that offers metrics.
func (l *Layout) exporters() string {
	var lines []string
	for _, n := range l.hostsThatRun(scripts.MetricsExporters) {
		size, _ := resources.LookupSize(n.size)
		lines = append(lines, fmt.Sprint(n.name, " ", n.address, " ", cmp.Or(size.GPUVendor, "-")))
	}
	return strings.Join(lines, "\n")
}
