package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/internal/pattern"
)

// event is an Xid from a GPU or an SXid from an NVSwitch.
type event struct {
	device string
	code   int
	detail string
	// logged is the time since boot, or 0 if the line does not give it.
	logged time.Duration
}

func (e event) String() string { return e.device }

var (
	xidLine    = pattern.New(`NVRM: Xid \((?:PCI:)?([^)]+)\): (\d+)(.*)`)
	sxidLine   = pattern.New(`SXid \((?:PCI:)?([^)]+)\): (\d+), (Fatal|Non-fatal)`)
	lineStamp  = pattern.New(`^\[ *(\d+)\.\d+\]`)
	uptimeLine = pattern.New(`(?m)^uptime:(\d+)`)
	// nvlinkReport is the rest of an Xid from 144 to 150: its severity, and the word that has its subcode.
	nvlinkReport = pattern.New(`[A-Z_]+ +(Fatal|Nonfatal) +XC(?:.*?[(\[](0x[0-9a-fA-F]+))?`)
)

func parseEvents(log, kind string, wanted *pattern.Pattern) []event {
	var events []event
	for line := range strings.Lines(log) {
		if match := wanted.FindStringSubmatch(line); match != nil {
			code, _ := strconv.Atoi(match[2])
			events = append(events, event{kind + " " + match[1], code, match[3], secondsIn(line, lineStamp)})
		}
	}
	return events
}

// secondsIn returns the seconds that a pattern captures, or 0.
func secondsIn(text string, line *pattern.Pattern) time.Duration {
	match := line.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	seconds, _ := strconv.Atoi(match[1])
	return time.Duration(seconds) * time.Second
}

// action is what an Xid calls for.
type action int

const (
	ignoreXid action = iota // it ended one program, and the GPU is sound
	watchGPU
	resetGPU
	replaceGPU
)

// action follows NVIDIA's catalogue. Azure's checks also fail a node on 63, 68,
// 69, 80 and 92, but those can come from a job's bug, or need nothing done.
func (e event) action() action {
	switch e.code {
	case 13, 31, 43, 45, 94:
		return ignoreXid
	case 54, 142:
		return replaceGPU
	case 46, 62, 64, 79, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158, 159:
		return resetGPU
	case 48, 56, 57, 58, 65, 73, 74, 81: // Azure fails these, and NVIDIA does not clear them
		return resetGPU
	case 144, 145, 146, 147, 148, 149, 150:
		return e.nvlinkAction()
	case 154: // announces the recovery that the driver now needs
		if strings.Contains(e.detail, "to 0x0 ") {
			return ignoreXid
		}
		return resetGPU
	}
	return watchGPU
}

func (e event) nvlinkAction() action {
	match := nvlinkReport.FindStringSubmatch(e.detail)
	if match == nil || match[1] != "Fatal" {
		return watchGPU
	}
	word, _ := strconv.ParseUint(match[2], 0, 32)
	subcode := word >> 20 & 0x3f
	if e.code == 149 && (subcode == 0x26 || subcode == 0x28) { // software took the link down
		return watchGPU
	}
	return resetGPU
}

// describeEvents gives the devices and codes of one or more events, and the age of the latest.
func describeEvents(events []event, label string, uptime time.Duration) string {
	text := faults(events, func(e event) string { return fmt.Sprint(label, " ", e.code) })
	latest := events[len(events)-1].logged
	if latest > 0 && uptime >= latest {
		text += fmt.Sprintf(" (last logged %s ago)", uptime-latest)
	}
	return text
}

// checkKernelLog counts every line since boot, however old: a GPU that needed a
// reset goes on needing it.
func (j *judgement) checkKernelLog() {
	log, ok := j.require(kernelLogFile, "kernel-log-unread")
	if !ok {
		return
	}
	uptime := secondsIn(log, uptimeLine)
	j.checkXids(parseEvents(log, "GPU", xidLine), uptime)
	j.checkSXids(parseEvents(log, "NVSwitch", sxidLine), uptime)
	// The driver does not always give this an Xid.
	if line := lineWith(log, "fallen off the bus"); line != "" {
		j.tally.fail("gpu-off-the-bus", "every GPU to stay on the PCI bus", line, rebootOrReplace)
	}
}

const lookUpCode = "Look the code up in NVIDIA's catalogue. If it keeps coming, replace the machine."

func (j *judgement) checkXids(events []event, uptime time.Duration) {
	if grave := list.Filter(events, func(e event) bool { return e.action() >= resetGPU }); len(grave) > 0 {
		remedy := rebootOrReplace
		if slices.ContainsFunc(grave, func(e event) bool { return e.action() == replaceGPU }) {
			remedy = replaceMachine
		}
		j.tally.fail("xid", "no hardware Xid since boot", describeEvents(grave, "Xid", uptime), remedy)
	}
	if mild := list.Filter(events, func(e event) bool { return e.action() == watchGPU }); len(mild) > 0 {
		j.tally.warn("xid-other", "no Xid since boot, other than from a program's own fault", describeEvents(mild, "Xid", uptime), lookUpCode)
	}
}

func (j *judgement) checkSXids(events []event, uptime time.Duration) {
	if fatal := list.Filter(events, func(e event) bool { return e.detail == "Fatal" }); len(fatal) > 0 {
		j.tally.fail("sxid", "no fatal SXid since boot", describeEvents(fatal, "SXid", uptime), rebootOrReplace)
	}
	if mild := list.Filter(events, func(e event) bool { return e.detail != "Fatal" }); len(mild) > 0 {
		j.tally.warn("sxid-other", "no SXid since boot", describeEvents(mild, "SXid", uptime), lookUpCode)
	}
}
