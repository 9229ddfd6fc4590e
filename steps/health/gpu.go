package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// checkGPUs runs the checks for the GPUs that the node has or should have. An
// HPC image carries nvidia-smi on any size, so its failure alone means nothing.
func (j *judgement) checkGPUs() {
	nvidia := j.want.GPUVendor == "NVIDIA" || j.showsNVIDIA()
	switch {
	case j.want.GPUVendor == "AMD", !nvidia && j.showsAMD():
		j.checkAMD()
	case !nvidia && j.want.GPUOnly && j.bus.listed:
		j.tally.fail("gpu-count", "at least 1 GPU", "0 GPUs on the PCI bus",
			"Check only machines that have GPUs. If this size should have one, replace the machine.")
	case nvidia, j.want.GPUs > 0, j.want.GPUOnly:
		j.checkNVIDIA()
	case j.want.Known && j.want.GPUs < 0:
		j.checkGPUCount(0, 0)
	}
}

// showsNVIDIA reports whether the evidence holds any trace of an NVIDIA GPU,
// even of one that has since left the bus.
func (j *judgement) showsNVIDIA() bool {
	return j.bus.nvidiaGPUs > 0 || j.evidence[smiFile].holds("<gpu id=", "NVSMI LOG", noHandle, "version mismatch") ||
		j.evidence[kernelLogFile].holds("NVRM: Xid", "fallen off the bus")
}

func (j *judgement) checkNVIDIA() {
	j.driver = versionNumber.FindString(j.evidence[driverVersionFile].Text)
	log, answered := j.askDriver()
	complains := j.checkFabricLog()
	if answered {
		j.driver = cmp.Or(shorten(log.DriverVersion), j.driver)
		j.checkVersion("driver", j.driver, j.want.Drivers.NVIDIA, "cuda_drivers.sh")
		j.tally.describe(j.want.describeGPUs(log.GPUs))
		if !log.partial {
			j.checkGPUCount(len(log.GPUs), j.bus.nvidiaGPUs)
		}
		apply(j.tally, log.GPUs, j.want.gpuRules(log.partial))
		apply(j.tally, log.GPUs, memoryRules())
		if !complains {
			j.checkFabricManager()
		}
		j.checkNVLink(log.GPUs)
	}
	j.checkKernelLog()
}

func (e Expected) describeGPUs(gpus []gpu) string {
	if len(gpus) == 0 {
		return "0 GPUs"
	}
	model := strings.TrimPrefix(gpus[0].Product, "NVIDIA ")
	if e.GPUModel != "" && isModel(gpus[0].Product, e.GPUModel) {
		model = e.GPUModel
	}
	return count(len(gpus), shorten(model+" GPU"))
}

func (j *judgement) checkGPUCount(found, onBus int) {
	observed := count(found, "GPU")
	remedy := replaceMachine
	if onBus > found {
		observed += fmt.Sprintf(", though the PCI bus has %d", onBus)
		remedy = rebootOrReplace
	}
	someWanted := j.want.GPUOnly || j.want.GPUVendor == "NVIDIA" || j.want.GPUVendor == "AMD"
	switch {
	case j.want.GPUs > 0 && found != j.want.GPUs:
		j.tally.fail("gpu-count", count(j.want.GPUs, "GPU"), observed, remedy)
	case onBus > found:
		j.tally.fail("gpu-count", count(onBus, "GPU"), observed, remedy)
	case found == 0 && someWanted:
		j.tally.fail("gpu-count", "at least 1 GPU", observed, remedy)
	case j.want.Known && j.want.GPUs < 0:
		j.tally.cannotCheck("gpu-count-unknown", "a GPU count for "+j.want.Size+" in azrig's table", observed,
			"Compare the count with the size's documentation.")
	}
}

func (e Expected) gpuRules(partial bool) []rule[gpu] {
	return []rule[gpu]{
		{"gpu-model", SeverityFailure, e.GPUModel, checkSize,
			func(g gpu) string {
				named := g.Product != "" || !partial
				return when(named && lostGPU(g) == "" && !isModel(g.Product, e.GPUModel), cmp.Or(g.Product, "no name"))
			}},
		{"gpu-reset-required", SeverityFailure, "no recovery pending", rebootOrReplace, pendingRecovery},
		e.fabricRule(partial),
		{"vgpu-unlicensed", SeverityFailure, "a licensed virtual GPU",
			"CUDA fails without a licence. See journalctl -u nvidia-gridd, and install Microsoft's GRID driver with cuda_drivers.sh.", unlicensed},
		e.linkWidthRule(),
		{"gpu-throttled", SeverityWarning, "clocks not slowed by heat or the power supply",
			"Jobs will run slowly. If it lasts, replace the machine.", slowdowns},
	}
}

// isModel reports whether a product name has every word of a model. Whole words
// keep "A10" from matching an A100, and let "A100 40GB" match "A100-SXM4-40GB".
func isModel(product, model string) bool {
	words := func(s string) []string {
		return strings.FieldsFunc(strings.ToUpper(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	for _, word := range words(model) {
		if !slices.Contains(words(product), word) {
			return false
		}
	}
	return true
}

func pendingRecovery(g gpu) string {
	for _, action := range []string{"Reset", "Reboot", "Drain"} {
		if strings.Contains(g.RecoveryAction, action) {
			return "recovery action " + g.RecoveryAction
		}
	}
	pending := slices.Contains([]string{g.ResetRequired, g.ChannelRepair, g.TPCRepair}, "Yes")
	return when(pending || strings.Contains(g.Raw, "GPU requires reset"), "needs a reset")
}

func unlicensed(g gpu) string { return when(strings.HasPrefix(g.Licence, "Unlicensed"), g.Licence) }

// linkWidthRule fails only ND sizes, whose boards give every GPU all its lanes.
// Elsewhere a sound card may sit in a narrower slot.
func (e Expected) linkWidthRule() rule[gpu] {
	const expected = "a PCIe link of full width"
	if strings.HasPrefix(e.Size, "Standard_ND") {
		return rule[gpu]{"pcie-width", SeverityFailure, expected, rebootOrReplace, narrowLink}
	}
	return rule[gpu]{"pcie-width", SeverityWarning, expected,
		"Copies to and from the GPU are slower. If others of this size have the full width, replace the machine.", narrowLink}
}

func narrowLink(g gpu) string {
	lanes := func(width string) int {
		n, _ := strconv.Atoi(strings.TrimSuffix(width, "x"))
		return n
	}
	current := lanes(g.LinkWidth)
	most := lanes(g.MaxLinkWidth)
	return when(current > 0 && current < most, fmt.Sprintf("%d of %d lanes", current, most))
}

// slowdowns leaves out the reasons that are normal, such as idling or the power cap.
func slowdowns(g gpu) string {
	var active []string
	for _, field := range slices.Concat(g.ClockEvents.All, g.ClockThrottles.All) {
		_, reason, _ := strings.Cut(field.XMLName.Local, "_reason_")
		if field.Value == "Active" && strings.HasSuffix(reason, "_slowdown") {
			active = append(active, reason)
		}
	}
	return strings.Join(active, ", ")
}
