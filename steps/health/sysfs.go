package health

import (
	"strings"

	"azrig/internal/pattern"
)

// attributes groups sysfs "path:value" lines by device, in order of first
// mention. The pattern captures the device, the attribute and its value.
func attributes(text string, line *pattern.Pattern) (devices []string, values map[string]map[string]string) {
	values = map[string]map[string]string{}
	for _, match := range line.FindAllStringSubmatch(text, -1) {
		device := match[1]
		if values[device] == nil {
			devices = append(devices, device)
			values[device] = map[string]string{}
		}
		values[device][match[2]] = strings.TrimSpace(match[3])
	}
	return devices, values
}

// bus counts devices on the PCI bus, where they show without a driver.
type bus struct {
	listed                                      bool
	nvidiaGPUs, amdGPUs, nvSwitches, ibAdapters int
}

var pciLine = pattern.New(`(?m)/devices/([^/\n]+)/(vendor|class):(.*)$`)

func parseBus(evidence Evidence) bus {
	const nvidia, amd, mellanox = "0x10de", "0x1002", "0x15b3"
	output, ok := evidence[pciFile]
	b := bus{listed: ok && output.ExitCode == 0}
	_, devices := attributes(output.Text, pciLine)
	for _, device := range devices {
		is := func(vendor, class string) bool {
			return device["vendor"] == vendor && strings.HasPrefix(device["class"], class)
		}
		switch {
		case is(nvidia, "0x03"):
			b.nvidiaGPUs++
		case is(amd, "0x03"), is(amd, "0x1200"):
			b.amdGPUs++
		case is(nvidia, "0x0680"):
			b.nvSwitches++
		case is(mellanox, "0x0207"):
			b.ibAdapters++
		}
	}
	return b
}
