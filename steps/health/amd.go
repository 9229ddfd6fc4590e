package health

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"azrig/internal/pattern"
)

// amdGPU is one GPU as amd-smi describes it. Any part may read "N/A" instead.
type amdGPU struct {
	Index *int `json:"gpu"`
	ASIC  struct {
		Name string `json:"market_name"`
	} `json:"asic"`
	Driver struct {
		Version string `json:"version"`
		Older   string `json:"driver_version"`
	} `json:"driver"`
	ECC struct {
		Uncorrectable counter `json:"total_uncorrectable_count"`
		Older         counter `json:"total_uncorrectable"`
		Deferred      counter `json:"total_deferred_count"`
	} `json:"ecc"`
}

func (g amdGPU) String() string { return fmt.Sprintf("GPU %d", *g.Index) }

var jsonStart = pattern.New(`(?m)^[ \t]*(\[\s*)?\{`)

// findJSON returns the first document among any warnings printed with it.
func findJSON(text string) (document json.RawMessage) {
	if at := jsonStart.Regexp().FindStringIndex(text); at != nil {
		_ = json.NewDecoder(strings.NewReader(text[at[0]:])).Decode(&document) // a broken one stays empty
	}
	return document
}

// parseAMDSMI takes each layout that amd-smi has had: one GPU, a list, and a
// list under "gpu_data". Unmarshal skips what has another type, and goes on.
func parseAMDSMI(text string) []amdGPU {
	var lone amdGPU
	var wrapped struct {
		GPUs []amdGPU `json:"gpu_data"`
	}
	document := findJSON(text)
	for _, layout := range []any{&lone, &wrapped, &wrapped.GPUs} {
		_ = json.Unmarshal(document, layout)
	}
	return slices.DeleteFunc(append(wrapped.GPUs, lone), func(g amdGPU) bool { return g.Index == nil })
}

func parseROCmSMI(text string) (gpus []amdGPU) {
	var entries map[string]struct {
		Name   string `json:"Card series"`
		Driver string `json:"Driver version"`
	}
	_ = json.Unmarshal(findJSON(text), &entries) // what cannot be read lists no GPU
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		g := amdGPU{Index: new(0)}
		if _, err := fmt.Sscanf(key, "card%d", g.Index); err == nil {
			g.ASIC.Name = entries[key].Name
			g.Driver.Version = entries["system"].Driver
			gpus = append(gpus, g)
		}
	}
	return gpus
}

func (j *judgement) showsAMD() bool {
	_, amdSMI := j.evidence[amdFile]
	_, rocmSMI := j.evidence[rocmFile]
	return j.bus.amdGPUs > 0 || amdSMI || rocmSMI
}

// amdModel finds the model in a name. Virtual functions often have a name without one.
var amdModel = pattern.New(`(?i)\b(MI\d+[A-Z]?|V\d{3})`)

func (j *judgement) checkAMD() {
	gpus := parseAMDSMI(j.evidence[amdFile].Text)
	if len(gpus) == 0 {
		gpus = parseROCmSMI(j.evidence[rocmFile].Text)
	}
	if len(gpus) > 0 {
		j.driver = shorten(cmp.Or(gpus[0].Driver.Version, gpus[0].Driver.Older))
		j.tally.describe(count(len(gpus), cmp.Or(amdModel.FindString(gpus[0].ASIC.Name), "AMD")+" GPU"))
		j.checkGPUCount(len(gpus), j.bus.amdGPUs)
		want := amdModel.FindString(j.want.GPUModel)
		apply(j.tally, gpus, []rule[amdGPU]{{"gpu-model", SeverityFailure, j.want.GPUModel, checkSize, func(g amdGPU) string {
			model := amdModel.FindString(g.ASIC.Name)
			return when(want != "" && model != "" && !strings.EqualFold(model, want), shorten(g.ASIC.Name))
		}}})
		j.checkAMDMemory()
		j.checkVersion("ROCm", j.system.rocm, j.want.Drivers.ROCm, "rocm_drivers.sh")
	} else {
		j.explainAMDSilence()
	}
	j.checkAMDLog()
}

func (j *judgement) explainAMDSilence() {
	const expected = "a working AMD driver"
	if j.bus.listed {
		j.tally.describe(count(j.bus.amdGPUs, "AMD GPU") + " on the PCI bus")
		j.checkGPUCount(j.bus.amdGPUs, 0)
	}
	answer, collected := j.evidence[amdFile]
	if older, ok := j.evidence[rocmFile]; ok && (!collected || answer.notInstalled()) {
		answer = older
		collected = true
	}
	switch {
	case j.system.amdgpu == "absent" || answer.holds("amdgpu not found in modules"):
		j.tally.fail("driver-not-loaded", expected, "the amdgpu module is not loaded", j.system.unloaded("Run rocm_drivers.sh, or use a ROCm image."))
	case !collected:
		j.require(amdFile, "gpu-unread")
	case answer.timedOut():
		j.tally.fail("driver-hung", expected, answer.describe(), rebootOrReplace)
	case answer.ExitCode != 0 && !answer.notInstalled():
		j.tally.fail("driver-failed", expected, answer.describe(), rebootOrReplace)
	default:
		j.tally.cannotCheck("gpu-unread", "the JSON of amd-smi or rocm-smi", answer.describe(), "Install amd-smi, run amd-smi static on the node and read its answer.")
	}
}

func (j *judgement) checkAMDMemory() {
	output, collected := j.evidence[amdECCFile]
	gpus := parseAMDSMI(output.Text)
	if collected && len(gpus) == 0 {
		j.tally.cannotCheck("gpu-ecc-unread", "the JSON of amd-smi metric --ecc", output.describe(), "Install amd-smi, run that on the node and read its answer.")
	}
	apply(j.tally, gpus, []rule[amdGPU]{
		{"ecc-uncorrectable", SeverityFailure, "no uncorrectable errors", rebootOrReplace,
			func(g amdGPU) string { return describeErrors(g.ECC.Uncorrectable+g.ECC.Older, 0) }},
		{"ecc-deferred", SeverityWarning, "no deferred errors", "The driver retires the pages. If the count keeps rising, replace the machine.",
			func(g amdGPU) string { return describeErrors(g.ECC.Deferred, 0) }},
	})
}

var (
	amdFatalLine = pattern.New(`amdgpu.*(\b[1-9]\d* (new )?uncorrectable hardware errors|Fatal error during GPU init|GPU reset\(\d+\) failed|ASIC reset failed|device lost from bus).*`)
	amdResetLine = pattern.New(`amdgpu.*GPU reset begin.*`)
)

func (j *judgement) checkAMDLog() {
	log, _ := j.require(kernelLogFile, "kernel-log-unread")
	if line := amdFatalLine.FindString(log); line != "" {
		j.tally.fail("amdgpu-error", "no hardware error since boot", shorten(line), rebootOrReplace)
	} else if line := amdResetLine.FindString(log); line != "" {
		j.tally.warn("amdgpu-reset", "no GPU reset since boot", shorten(line), "A program that hangs can cause one. If they keep coming, replace the machine.")
	}
}
