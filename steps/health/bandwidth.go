package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/pattern"
)

// minimums are the least that Azure's own node health checks accept. Zero is unknown.
type minimums struct {
	allReduceGBs, ibWriteGbps float64
}

func minimumsOf(size string) minimums {
	for pattern, least := range map[string]minimums{
		`ND96a(ms|s)r(_A100)?_v4`: {228, 180},
		`ND96isr?_H100_v5`:        {460, 380},
		`ND96is(rf?)?_H200_v5`:    {431, 360},
		`ND96isr?_MI300X_v5`:      {314, 390},
		`ND40rs_v2`:               {110, 78},
		`NC48ads_A100_v4`:         {193, 0},
		`NC96ads_A100_v4`:         {25, 0},
		`NC80adis_H100_v5`:        {208, 0},
		`HB176(-\d+)?rs_v4`:       {0, 390},
		`HX176(-\d+)?rs`:          {0, 390},
		`HB120(-\d+)?rs_v[23]`:    {0, 190},
		`HC44(-\d+)?rs`:           {0, 95},
	} {
		if regexp.MustCompile(`(?i)^Standard_` + pattern + `$`).MatchString(size) {
			return least
		}
	}
	return minimums{}
}

// measurement is the result for the largest message of a run. Its bytes are 0 if there is none.
type measurement struct {
	bytes uint64
	rate  float64
}

func (m *measurement) consider(bytes string, rate float64) {
	if n, err := strconv.ParseUint(bytes, 10, 64); err == nil && n >= m.bytes {
		*m = measurement{n, rate}
	}
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64) // only digits and dots are passed
	return n
}

var (
	// A row of nccl-tests: size, count, type, operation, on later versions the
	// root, then time, algbw, busbw and errors both out of place and in place.
	allReduceRow  = pattern.New(`(?m)(?:^|[\s:])(\d+) +\d+ +[a-z]\w+ +sum(?: +-1)?` + strings.Repeat(` +\S+ +[\d.]+ +([\d.]+) +\S+`, 2))
	allReduceEnd  = pattern.New(`Out of bounds values *: *(\d+)`)
	allReduceFail = pattern.New(`Test (NCCL|RCCL|CUDA|HIP) failure.*`)
)

// largeMessage is the least size at which the links, and not latency, set the rate.
const largeMessage = 4 << 30

// inUse is what the collector prints in place of a benchmark that it left out.
const inUse = "not measured: the node is in use"

// measured returns a benchmark's output, if there is any. Evidence that was not
// asked for is judged all the same.
func (j *judgement) measured(file, finding string, applies bool, program string) (Output, bool) {
	output, collected := j.evidence[file]
	if collected && output.holds(inUse) {
		j.tally.cannotCheck(finding, "an idle node", inUse, "Measure again when its jobs have ended.")
		return output, false
	}
	if !collected && applies && j.want.Bandwidth {
		j.require(file, finding)
	} else if output.notInstalled() {
		j.tally.cannotCheck(finding, file, output.describe(), "Install "+program+", or use an HPC image, which has it.")
	}
	return output, collected && !output.notInstalled()
}

func (j *judgement) checkAllReduce() {
	output, ok := j.measured(ncclFile, "nccl-unread", j.want.GPUs > 1, "nccl-tests")
	if !ok {
		return
	}
	var result measurement
	for _, row := range allReduceRow.FindAllStringSubmatch(output.Text, -1) {
		result.consider(row[1], (number(row[2])+number(row[3]))/2)
	}
	if result.bytes > 0 {
		j.tally.describe(fmt.Sprintf("all-reduce at %.0f GB/s", result.rate))
	}
	end := allReduceEnd.FindStringSubmatch(output.Text)
	failure := shorten(allReduceFail.FindString(output.Text))
	switch {
	case end != nil && end[1] != "0":
		j.tally.fail("nccl-wrong", "correct sums", end[1]+" wrong values", replaceMachine)
	case failure != "" && output.unfitGPUs():
		j.tally.cannotCheck("nccl-unread", "idle GPUs, and a program that suits the driver", failure, reduceAgain)
	case failure != "" || output.timedOut():
		j.tally.fail("nccl-failed", "an all-reduce that finishes", cmp.Or(failure, output.describe()), rebootOrReplace)
	case result.bytes == 0:
		j.tally.cannotCheck("nccl-unread", "the table of all_reduce_perf", output.describe(), reduceAgain)
	default:
		j.compareAllReduce(result, end != nil)
	}
}

func (j *judgement) compareAllReduce(result measurement, finished bool) {
	least := minimumsOf(j.want.Size).allReduceGBs
	observed := fmt.Sprintf("%.1f GB/s for %d MiB", result.rate, result.bytes>>20)
	switch {
	case least == 0:
		j.tally.cannotCheck("nccl-minimum-unknown", "a minimum for this size", observed, compareWithPeers)
	case result.rate < least && result.bytes >= largeMessage:
		j.tally.fail("nccl-slow", fmt.Sprintf("at least %g GB/s", least), observed, idleOrReplace)
	case result.rate < least || !finished:
		j.tally.cannotCheck("nccl-unread", fmt.Sprintf("a whole run, up to %d MiB or more", largeMessage>>20), "it ends at "+observed, reduceAgain)
	}
}

const (
	reduceAgain      = "Run all_reduce_perf -b 1G -e 16G -f 2 on all of the node's GPUs, while they are idle."
	compareWithPeers = "Compare the figure with other machines of this size."
	idleOrReplace    = "Measure again while the machine is idle. If it is still slow, replace it."
)

// ibRun is what ib_write_bw measured on one device, in Gb/s.
type ibRun struct {
	device, failure string
	measurement
}

func (r ibRun) String() string { return r.device }

var (
	ibDevice  = pattern.New(`\bDevice\s*:\s*(\S+)`)
	ibUnit    = pattern.New(`BW average\[(\w+)/sec\]`)
	ibRow     = pattern.New(`^\s*(\d+)\s+\d+\s+[\d.]+\s+([\d.]+)\s+[\d.]+`)
	ibFailure = pattern.New(`Completion with error.*`)
)

// parseIBWrite folds the tables of a device's client and server into one run.
func parseIBWrite(text string) (runs []ibRun) {
	var gbps float64
	current := -1
	choose := func(device string) {
		current = slices.IndexFunc(runs, func(r ibRun) bool { return r.device == device })
		if current < 0 {
			current = len(runs)
			runs = append(runs, ibRun{device: device})
		}
	}
	for line := range strings.Lines(text) {
		if match := ibDevice.FindStringSubmatch(line); match != nil {
			choose(match[1])
		} else if match := ibUnit.FindStringSubmatch(line); match != nil {
			// perftest's MB has always been a MiB.
			gbps = map[string]float64{"Gb": 1, "MB": 8 << 20 / 1e9, "MiB": 8 << 20 / 1e9}[match[1]]
			if current < 0 {
				choose("the port")
			}
		} else if match := ibRow.FindStringSubmatch(line); match != nil && gbps > 0 {
			runs[current].consider(match[1], number(match[2])*gbps)
		} else if failure := ibFailure.FindString(line); failure != "" && current >= 0 {
			runs[current].failure = shorten(failure)
		}
	}
	return runs
}

func (j *judgement) checkIBWrite() {
	const expected, rerun = "the table of ib_write_bw for each port", "Run ib_write_bw on the node, as server and as client, and read its answer."
	output, ok := j.measured(ibWriteFile, "ib-write-unread", j.want.IBPorts > 0, "perftest")
	if !ok {
		return
	}
	runs := parseIBWrite(output.Text)
	least := minimumsOf(j.want.Size).ibWriteGbps
	rate := func(r ibRun) string { return fmt.Sprintf("%.1f Gb/s", r.rate) }
	apply(j.tally, runs, []rule[ibRun]{
		{"ib-write-failed", SeverityFailure, "writes that complete", rebootOrReplace, func(r ibRun) string { return r.failure }},
		{"ib-write-slow", SeverityFailure, fmt.Sprintf("at least %g Gb/s", least), idleOrReplace,
			func(r ibRun) string { return when(r.bytes > 0 && r.rate < least, rate(r)) }},
		{"ib-write-minimum-unknown", SeverityUnchecked, "a minimum for this size", compareWithPeers,
			func(r ibRun) string { return when(r.bytes > 0 && least == 0, rate(r)) }},
	})
	silent := faults(runs, func(r ibRun) string { return when(r.bytes == 0, "no result") })
	switch {
	case len(runs) == 0 || output.timedOut():
		j.tally.cannotCheck("ib-write-unread", expected, output.describe(), rerun)
	case silent != "":
		j.tally.cannotCheck("ib-write-unread", expected, silent, rerun)
	case len(runs) < j.want.IBPorts:
		j.tally.cannotCheck("ib-write-unread", expected, fmt.Sprintf("%d of %d ports measured", len(runs), j.want.IBPorts), rerun)
	default:
		slowest := slices.MinFunc(runs, func(a, b ibRun) int { return cmp.Compare(a.rate, b.rate) })
		j.tally.describe(fmt.Sprintf("InfiniBand writes at %.0f Gb/s", slowest.rate))
	}
}
