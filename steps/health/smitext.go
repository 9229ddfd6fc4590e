package health

import (
	"strings"

	"azrig/internal/pattern"
)

var smiTextGPU = pattern.New(`^GPU ([0-9A-Fa-f]+:[0-9A-Fa-f:.]+)\s*$`)

// parseSMIText reads `nvidia-smi -q` without -x, which is what people tend to keep.
func parseSMIText(text string) (log smiLog) {
	var path []string
	var whole int
	for line := range strings.Lines(text) {
		if match := smiTextGPU.FindStringSubmatch(line); match != nil {
			log.GPUs = append(log.GPUs, gpu{ID: match[1]})
			path = nil
			continue
		}
		key, value, _ := strings.Cut(line, " : ")
		key = strings.ToLower(strings.TrimSpace(key))
		value = strings.TrimSpace(value)
		depth := (len(line) - len(strings.TrimLeft(line, " "))) / 4
		if depth == 0 && key == "driver version" {
			log.DriverVersion = value
		}
		if depth == 0 || len(log.GPUs) == 0 {
			continue
		}
		path = append(path[:min(depth-1, len(path))], key)
		log.GPUs[len(log.GPUs)-1].set(strings.Join(path, "/"), value)
		if depth == 1 && key == "processes" { // among a GPU's last sections
			whole++
		}
	}
	log.partial = whole < len(log.GPUs)
	return log
}

func (g *gpu) set(path, value string) {
	g.Raw += when(value == "GPU is lost" || value == "GPU requires reset", value)
	if field := map[string]*string{
		"product name": &g.Product, "mig mode/current": &g.MIG, "ecc mode/current": &g.ECCMode,
		"gpu recovery action": &g.RecoveryAction, "gpu reset status/reset required": &g.ResetRequired,
		"ecc errors/channel repair pending": &g.ChannelRepair, "ecc errors/tpc repair pending": &g.TPCRepair,
		"ecc errors/unrepairable memory": &g.Unrepairable, "ecc errors/aggregate/sram threshold exceeded": &g.Aggregate.SRAMExceeded,
		"remapped rows/pending": &g.RemapPending, "remapped rows/remapping failure occurred": &g.RemapFailure,
		"retired pages/pending page blacklist": &g.BlacklistPending,
		"fabric/state":                         &g.Fabric.State, "fabric/status": &g.Fabric.Status, "fabric/cliqueid": &g.Fabric.Clique, "fabric/clusteruuid": &g.Fabric.Cluster,
		"fabric/health/summary": &g.Fabric.Health, "fabric/health/bandwidth": &g.Fabric.Bandwidth, "fabric/health/route unhealthy": &g.Fabric.RouteUnhealthy,
		"vgpu software licensed product/license status": &g.Licence,
		"pci/gpu link info/link width/current":          &g.LinkWidth, "pci/gpu link info/link width/max": &g.MaxLinkWidth,
	}[path]; field != nil {
		*field = value
	}
	counters := map[string]*counter{"retired pages/single bit ecc": &g.RetiredSingle, "retired pages/double bit ecc": &g.RetiredDouble}
	for prefix, c := range map[string]*eccCounts{"ecc errors/volatile/": &g.Volatile, "ecc errors/aggregate/": &g.Aggregate} {
		if name, ok := strings.CutPrefix(path, prefix); ok {
			path = name
			counters = c.byLabel()
		}
	}
	if c := counters[path]; c != nil {
		_ = c.UnmarshalText([]byte(value)) // it cannot fail
	}
	if strings.HasPrefix(path, "clocks event reasons/") || strings.HasPrefix(path, "clocks throttle reasons/") {
		reason := field{Value: value}
		reason.XMLName.Local = "clocks_reason_" + strings.ReplaceAll(path[strings.LastIndex(path, "/")+1:], " ", "_")
		g.ClockEvents.All = append(g.ClockEvents.All, reason)
	}
}

func (c *eccCounts) byLabel() map[string]*counter {
	return map[string]*counter{
		"sram correctable": &c.SRAMCorrectable, "sram uncorrectable": &c.SRAMUncorrectable,
		"sram uncorrectable parity": &c.SRAMParity, "sram uncorrectable sec-ded": &c.SRAMSECDED,
		"dram correctable": &c.DRAMCorrectable, "dram uncorrectable": &c.DRAMUncorrectable,
		"single bit/device memory": &c.SingleBitDRAM, "single bit/total": &c.SingleBitTotal,
		"double bit/device memory": &c.DoubleBitDRAM, "double bit/total": &c.DoubleBitTotal,
	}
}
