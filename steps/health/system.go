package health

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"azrig/internal/pattern"
)

// system is what the kernel says of the machine. Zero values are unknown.
type system struct {
	kernel, amdgpu, rocm string
	secureBoot, smtOff   bool
	cpus                 int
	memoryGiB            float64
}

var cpuRange = pattern.New(`(\d+)(?:-(\d+))?`)

// parseSystem adds up the NUMA nodes.
func parseSystem(text string) (s system) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch key[strings.LastIndex(key, "/")+1:] {
		case "kernel":
			s.kernel = shorten(value)
		case "amdgpu":
			s.amdgpu = value
		case "version":
			s.rocm = shorten(value)
		case "secure-boot":
			s.secureBoot = value == "on"
		case "control":
			s.smtOff = strings.HasSuffix(value, "off")
		case "cpulist":
			for _, match := range cpuRange.FindAllStringSubmatch(value, -1) {
				first, _ := strconv.Atoi(match[1])
				last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
				s.cpus += last - first + 1
			}
		case "meminfo":
			kib, _ := strconv.ParseUint(strings.TrimSuffix(value, " kB"), 10, 64)
			s.memoryGiB += float64(kib) / (1 << 20)
		}
	}
	return s
}

// leastMemory allows a tenth, the most that Azure's own checks do, and a crash
// kernel's reservation, which weighs on small sizes.
func leastMemory(sizeGiB float64) float64 { return sizeGiB*0.9 - 0.5 }

func (j *judgement) checkSystem() {
	output, collected := j.evidence[systemFile]
	if !collected {
		return
	}
	s := j.system
	want := j.want
	if want.CPUs > 0 && s.cpus == 0 || want.MemoryGiB > 0 && s.memoryGiB == 0 {
		j.tally.cannotCheck("system-unread", "the CPUs and memory of each NUMA node", output.describe(), "Compare lscpu and free with the size's documentation.")
		return
	}
	if want.CPUs > 0 && s.cpus != want.CPUs && (!s.smtOff || 2*s.cpus != want.CPUs) {
		j.tally.fail("cpu-count", count(want.CPUs, "CPU"), count(s.cpus, "CPU"),
			"Check that no boot option or script takes CPUs offline. If none does, replace the machine.")
	}
	if s.memoryGiB < leastMemory(want.MemoryGiB) {
		j.tally.fail("memory-size", fmt.Sprintf("at least %.1f of the size's %g GiB", leastMemory(want.MemoryGiB), want.MemoryGiB),
			fmt.Sprintf("%.1f GiB", s.memoryGiB), "Check that no boot option reserves memory. If none does, replace the machine.")
	}
}

// unloaded puts Secure Boot before the remedy for a module that is not loaded,
// or after it if the evidence does not say whether it is on.
func (s system) unloaded(remedy string) string {
	switch {
	case s.secureBoot:
		return "Secure Boot is on, and is the likely cause: it refuses modules built on the machine. Turn it off. " + remedy
	case s.kernel == "":
		return remedy + " If Secure Boot is on, that is the likely cause: it refuses modules built on the machine."
	}
	return remedy
}

// checkDisk is the only test that a size without GPUs or InfiniBand must undergo.
func (j *judgement) checkDisk() {
	plain := j.want.GPUs == 0 && j.want.IBPorts == 0
	output, ok := j.evidence[diskFile]
	switch {
	case ok && output.ExitCode != 0:
		j.tally.fail("disk-unwritable", "a system disk that takes writes", output.describe(),
			"Free some space. If the disk is not full, replace the machine.")
	case ok && plain:
		if j.system.cpus > 0 {
			j.tally.describe(count(j.system.cpus, "CPU"), fmt.Sprintf("%.0f GiB", j.system.memoryGiB))
		}
		j.tally.describe("the system disk takes writes (this size has no GPUs or InfiniBand)")
	case plain:
		j.require(diskFile, "disk-unread")
	}
}
