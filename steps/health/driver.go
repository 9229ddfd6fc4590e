package health

import (
	"cmp"
	"strings"

	"azrig/internal/pattern"
)

// Exit codes of nvidia-smi.
const (
	exitNoDevices      = 6
	exitNotLoaded      = 9
	exitLibraryMissing = 12
	exitInfoROM        = 14
	exitGPULost        = 15
	exitMismatch       = 18
)

var versionNumber = pattern.New(`\b\d{3}\.\d+(\.\d+)?\b`)

// says recognises a cause by its exit code or, since saved evidence has none,
// by its message.
func (o Output) says(code int, messages ...string) bool {
	return o.ExitCode == code || o.holds(messages...)
}

// askDriver returns the driver's report, or records why there is none.
func (j *judgement) askDriver() (smiLog, bool) {
	output, collected := j.evidence[smiFile]
	if !collected {
		j.require(smiFile, "gpu-unread")
		return smiLog{}, false
	}
	if output.says(exitInfoROM, "infoROM is corrupted") {
		j.tally.warn("gpu-inforom", "an intact infoROM", cmp.Or(lineWith(output.Text, "infoROM is corrupted"), "nvidia-smi exited 14"),
			"The GPU usually still works, but may not record its errors. Report it to Azure support.")
	}
	log, ok := parseSMI(output.Text)
	if !ok {
		j.explainSilence(output)
		return smiLog{}, false
	}
	if log.partial {
		j.tally.cannotCheck("gpu-unread", "the whole report of nvidia-smi -q -x", "a part of it, with "+count(len(log.GPUs), "GPU"), readSMI)
	}
	if lost := cmp.Or(faults(log.GPUs, lostGPU), lineWith(output.Text, noHandle)); lost != "" {
		j.failLost(lost)
	} else if output.ExitCode != 0 && output.ExitCode != exitInfoROM {
		j.explainSilence(Output{Text: "a report that ended in an error", ExitCode: output.ExitCode})
	}
	return log, true
}

const (
	noHandle = "Unable to determine the device handle"
	readSMI  = "Run nvidia-smi -q -x on the node and read its answer."
)

func lostGPU(g gpu) string { return when(strings.Contains(g.Raw, "GPU is lost"), "GPU is lost") }

func (j *judgement) failLost(observed string) {
	j.tally.fail("gpu-lost", "every GPU to answer", observed, rebootOrReplace)
}

// explainSilence names the cause of an answer that is not a whole report.
func (j *judgement) explainSilence(o Output) {
	const expected = "a working NVIDIA driver"
	observed := o.describe()
	switch {
	case o.timedOut():
		j.tally.fail("driver-hung", expected, "nvidia-smi gave "+observed, rebootOrReplace)
	case o.notInstalled():
		j.tally.fail("driver-missing", expected, "nvidia-smi is not installed",
			"Add a step that runs cuda_drivers.sh, or use an image that has the driver.")
	case o.says(exitMismatch, "version mismatch"):
		if loaded := versionNumber.FindString(j.evidence[driverVersionFile].Text); loaded != "" {
			observed += "; loaded module: " + loaded
		}
		j.tally.fail("driver-version-mismatch", "a driver module and libraries of one version", observed,
			"Reboot to load the upgraded module, and hold the driver's packages so that upgrades leave them alone.")
	case fabricMismatch.MatchString(o.Text): // checkFabricLog reports it
	case o.says(exitGPULost, noHandle, "GPU is lost"):
		j.failLost(cmp.Or(lineWith(o.Text, noHandle), observed))
	case o.says(exitNotLoaded, "communicate with the NVIDIA driver", "Driver Not Loaded"):
		j.tally.fail("driver-not-loaded", expected, observed,
			j.system.unloaded("Run cuda_drivers.sh again to build the module for this kernel."))
	case o.says(exitLibraryMissing, "libnvidia-ml.so"):
		j.tally.fail("driver-library-missing", expected, observed, "Reinstall the driver with cuda_drivers.sh.")
	case o.says(exitNoDevices, "No devices were found"):
		j.tally.fail("driver-no-devices", expected, observed,
			"Check that nouveau is not loaded, and that the kind of module (open, proprietary or GRID) suits this GPU.")
	case o.ExitCode != 0 && o.ExitCode != exitInfoROM, o.holds("Failed to initialize NVML", "NVIDIA-SMI has failed"):
		j.tally.fail("driver-failed", expected, observed, rebootOrReplace)
	default:
		j.tally.cannotCheck("gpu-unread", "the XML of nvidia-smi -q -x", observed, readSMI)
	}
}

// lineWith returns the first line that holds a phrase.
func lineWith(text, phrase string) string {
	for line := range strings.Lines(text) {
		if strings.Contains(line, phrase) {
			return shorten(line)
		}
	}
	return ""
}
