package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/pattern"
)

// switched reports whether the GPUs are joined by NVSwitches that this node manages.
func (j *judgement) switched() bool {
	return j.want.FabricManager || !j.want.Known && j.bus.nvSwitches > 0
}

const matchFabricManager = "Run cuda_drivers.sh, which installs the driver's own version, holds both and starts the service."

var fabricMismatch = pattern.New(`interface version ([\d.]*\d) don't match with driver version ([\d.]*\d)`)

// checkFabricLog finds the fabric manager's own complaint, as in a saved journal.
func (j *judgement) checkFabricLog() (complains bool) {
	for _, file := range []string{smiFile, kernelLogFile, fabricFile} {
		if match := fabricMismatch.FindStringSubmatch(j.evidence[file].Text); match != nil {
			j.tally.fail("fabric-manager-mismatch", "fabric manager "+match[2]+", the driver's version", "fabric manager "+match[1], matchFabricManager)
			return true
		}
	}
	return false
}

func (j *judgement) checkFabricManager() {
	output, collected := j.evidence[fabricFile]
	if !j.switched() || !collected {
		return
	}
	expected := "fabric manager " + j.driver + ", the driver's version"
	version := versionNumber.FindString(output.Text)
	service, asked := j.evidence[fabricServiceFile]
	switch {
	case output.notInstalled():
		j.tally.fail("fabric-manager-missing", expected, "nv-fabricmanager is not installed", matchFabricManager)
	case version == "":
		j.tally.cannotCheck("fabric-manager-unread", expected, output.describe(), "Run nv-fabricmanager --version on the node and read its answer.")
	case version != j.driver:
		j.tally.fail("fabric-manager-mismatch", expected, "fabric manager "+version, matchFabricManager)
	case asked && (service.ExitCode != 0 || slices.Contains([]string{"inactive", "failed"}, shorten(service.Text))):
		j.tally.fail("fabric-manager-stopped", "the nvidia-fabricmanager service to be active", service.describe(),
			"See journalctl -u nvidia-fabricmanager, then run systemctl enable --now nvidia-fabricmanager.")
	}
}

// links is one GPU's part of `nvidia-smi nvlink -s`.
type links struct {
	index, up, down int
	allDown         bool
}

func (l links) String() string { return fmt.Sprintf("GPU %d", l.index) }

func (l links) dead() string { return when(l.allDown || l.up == 0 && l.down > 0, "all links inactive") }

func (l links) partial() string {
	return when(l.up > 0 && l.down > 0, fmt.Sprintf("%d of %d links inactive", l.down, l.up+l.down))
}

var nvlinkGPU = pattern.New(`^GPU (\d+):`)

func parseLinks(text string) []links {
	var all []links
	for line := range strings.Lines(text) {
		if match := nvlinkGPU.FindStringSubmatch(line); match != nil {
			index, _ := strconv.Atoi(match[1])
			all = append(all, links{index: index})
		}
		if len(all) == 0 {
			continue
		}
		last := &all[len(all)-1]
		switch line := strings.ToLower(line); {
		case strings.Contains(line, "all links are inactive"):
			last.allDown = true
		case strings.Contains(line, "<inactive>"):
			last.down++
		case strings.Contains(line, "gb/s"):
			last.up++
		}
	}
	return all
}

// linked reports whether the size joins its GPUs with NVLink. A card that could
// be linked but is not, such as a lone A100, rightly has all its links inactive.
func (j *judgement) linked() bool {
	models := []string{"V100 32GB", "A100", "H100", "H200", "GB200", "GB300"}
	return j.switched() || j.want.GPUs > 1 &&
		slices.ContainsFunc(models, func(model string) bool { return isModel(j.want.GPUModel, model) })
}

// The bridges between this size's two cards use 12 of each card's 18 links.
const (
	bridgedH100Size  = "Standard_NC80adis_H100_v5"
	bridgedH100Links = 12
)

func (j *judgement) checkNVLink(gpus []gpu) {
	output, collected := j.evidence[nvlinkFile]
	const expected = "every NVLink active"
	all := parseLinks(output.Text)
	if !j.linked() && !j.want.Known {
		apply(j.tally, all, []rule[links]{{"nvlink-degraded", SeverityWarning, expected,
			"A bridge between two cards may leave links unused. If this machine has none, reboot it.", links.partial}})
	}
	if !j.linked() || !collected {
		return
	}
	// MIG turns a GPU's links off.
	wanted := slices.DeleteFunc(slices.Clone(all), func(l links) bool { return l.index < len(gpus) && gpus[l.index].MIG == "Enabled" })
	silent := slices.ContainsFunc(wanted, func(l links) bool { return l.up == 0 && l.dead() == "" })
	if len(all) == 0 || silent || output.timedOut() {
		j.tally.cannotCheck("nvlink-unread", expected, output.describe(), "Run nvidia-smi nvlink -s on the node and read its answer.")
	}
	degraded := rule[links]{"nvlink-degraded", SeverityFailure, expected, rebootOrReplace, links.partial}
	if j.want.Size == bridgedH100Size {
		degraded.expected = fmt.Sprintf("%d NVLinks active", bridgedH100Links)
		degraded.fault = func(l links) string { return when(l.up < bridgedH100Links, l.partial()) }
	}
	apply(j.tally, wanted, []rule[links]{{"nvlink-inactive", SeverityFailure, expected, rebootOrReplace, links.dead}, degraded})
}
