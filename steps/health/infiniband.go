package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/internal/pattern"
)

// maxLinkDrops is the most that Azure's own health checks allow in a day.
const maxLinkDrops = 4

// port is one InfiniBand port.
type port struct {
	name, state, physical string
	gbps                  float64 // 0 if it could not be read
	drops                 int
}

func (p port) String() string { return p.name }

func (p port) active() bool { return p.state == "ACTIVE" && p.physical == "LinkUp" }

var portLine = pattern.New(`(?m)([^/\s]+/ports/\d+)/([a-z_/]+):(.*)$`)

// parsePorts picks ports by link layer. Their names prove nothing: accelerated
// Ethernet is listed among them, sometimes first.
func parsePorts(text string) []port {
	// A state reads "4: ACTIVE".
	label := func(value string) string { return cmp.Or(strings.TrimLeft(value, "0123456789: "), "unknown") }
	var ports []port
	names, values := attributes(text, portLine)
	for _, name := range names {
		v := values[name]
		if v["link_layer"] != "InfiniBand" {
			continue
		}
		p := port{name: strings.Replace(name, "/ports/", ":", 1), state: label(v["state"]), physical: label(v["phys_state"])}
		rate, _, _ := strings.Cut(v["rate"], " ")
		p.gbps, _ = strconv.ParseFloat(rate, 64)
		p.drops, _ = strconv.Atoi(v["counters/link_downed"])
		ports = append(ports, p)
	}
	return ports
}

func (j *judgement) checkInfiniBand() {
	if j.want.IBPorts != 0 {
		if _, ok := j.require(infinibandFile, "ib-unread"); !ok {
			return
		}
	}
	output := j.evidence[infinibandFile]
	// With no port to list, grep and cat complain of a missing file.
	if j.want.IBPorts != 0 && shorten(output.Text) != "" && !output.holds("/link_layer:", "No such file") {
		j.tally.cannotCheck("ib-unread", "path:value lines from /sys/class/infiniband", output.describe(), "Save the evidence with azrig health --save.")
		return
	}
	ports := parsePorts(output.Text)
	j.checkPortCount(len(ports))
	if len(ports) > 0 {
		j.tally.describe(describePorts(ports))
		apply(j.tally, ports, j.want.portRules())
	}
}

func (j *judgement) checkPortCount(found int) {
	const noun = "InfiniBand port"
	observed := count(found, noun)
	remedy := replaceMachine
	if found == 0 && (j.bus.ibAdapters > 0 || !j.bus.listed) {
		remedy = j.system.unloaded("Add a step that runs infiniband_drivers.sh, or use an HPC image. If the drivers are loaded, replace the machine.")
	}
	switch {
	case found < j.want.IBPorts:
		j.tally.fail("ib-port-count", count(j.want.IBPorts, noun), observed, remedy)
	case j.want.IBPorts < 0 && found == 0 && (j.want.IBRateGbps > 0 || j.bus.ibAdapters > 0):
		j.tally.fail("ib-port-count", "at least 1 "+noun, observed, remedy)
	case j.want.IBPorts < 0 && j.want.Known:
		j.tally.cannotCheck("ib-port-count-unknown", "a port count for "+j.want.Size+" in azrig's table", observed,
			"Compare the count with the size's documentation.")
	}
}

func (e Expected) portRules() []rule[port] {
	want := float64(e.IBRateGbps)
	return []rule[port]{
		{"ib-port-state", SeverityFailure, "ACTIVE and LinkUp", rebootOrReplace,
			func(p port) string { return when(!p.active(), p.state+" and "+p.physical) }},
		// A port that is down reports a rate that means nothing.
		{"ib-port-rate", SeverityFailure, fmt.Sprintf("%g Gb/s", want), rebootOrReplace,
			func(p port) string { return when(p.active() && p.gbps > 0 && p.gbps < want, p.rate()) }},
		{"ib-port-rate-unknown", SeverityUnchecked, "a rate from both the port and azrig's table", "Compare the rate from ibstat with the size's documentation.",
			func(p port) string { return when(p.active() && e.Known && (p.gbps == 0 || want == 0), p.rate()) }},
		{"ib-link-drops", SeverityWarning, fmt.Sprintf("at most %d link drops", maxLinkDrops),
			"The count may be older than this machine. If it still rises, replace the machine.",
			func(p port) string { return when(p.drops > maxLinkDrops, count(p.drops, "link drop")) }},
	}
}

func (p port) rate() string {
	if p.gbps == 0 {
		return "an unknown rate"
	}
	return fmt.Sprintf("%g Gb/s", p.gbps)
}

// describePorts gives the lowest rate, which is the one that holds a job back.
func describePorts(ports []port) string {
	all := count(len(ports), "InfiniBand port")
	active := list.Filter(ports, port.active)
	if len(active) < len(ports) {
		return fmt.Sprintf("%d of %s active", len(active), all)
	}
	return all + " at " + slices.MinFunc(ports, func(a, b port) int { return cmp.Compare(a.gbps, b.gbps) }).rate()
}
