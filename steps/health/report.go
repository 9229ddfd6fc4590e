package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Verdict says whether a node is fit for work.
type Verdict string

// The verdicts.
const (
	Healthy   Verdict = "healthy"   // all that the size should have was checked, and works
	Unhealthy Verdict = "unhealthy" // a check failed
	Unchecked Verdict = "unchecked" // no check failed, but one could not be made
)

// Severity says how a finding bears on the verdict.
type Severity string

// The severities.
const (
	SeverityFailure   Severity = "failure"   // makes the node unhealthy
	SeverityUnchecked Severity = "unchecked" // keeps the node from being called healthy
	SeverityWarning   Severity = "warning"   // leaves the verdict as it is
)

// Verdict is that of a node whose worst finding has this severity.
func (s Severity) Verdict() Verdict {
	switch s {
	case SeverityFailure:
		return Unhealthy
	case SeverityUnchecked:
		return Unchecked
	}
	return Healthy
}

// Report is the judgement of one node.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Summary says what was found, as in "8 H100 GPUs, 8 InfiniBand ports at 400 Gb/s".
	Summary string `json:"summary"`
	// Kernel is the running kernel's release and Driver the GPU driver's version,
	// where the evidence gives them.
	Kernel string `json:"kernel,omitempty"`
	Driver string `json:"driver_version,omitempty"`
	// Findings is never nil. Failures come first and warnings last.
	Findings []Finding `json:"findings"`
}

// Finding is one thing that is wrong or could not be checked, on all the
// devices that share it.
type Finding struct {
	// Name is stable, and occurs once in a report.
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	Expected string   `json:"expected"`
	Observed string   `json:"observed"`
	Remedy   string   `json:"remedy"`
	// Tolerated is set on a warning that was named in Expected.Tolerate.
	Tolerated bool `json:"tolerated,omitempty"`
}

// Warnings lists, sorted, the names of the findings that can be warnings.
func Warnings() []string {
	return []string{"amdgpu-reset", "ecc-deferred", "ecc-disabled", "ecc-dram-uncorrectable", "gpu-inforom", "gpu-throttled",
		"ib-link-drops", "nvlink-degraded", "pcie-width", "retired-pages-pending", "sxid-other", "xid-other"}
}

// Passes reports whether the node may be used. Strictly, it must be healthy and
// all its warnings tolerated; otherwise it must only not be unhealthy.
func (r Report) Passes(strict bool) bool {
	return len(r.Objections(strict)) == 0
}

// Partial reports whether some of the evidence could not be read.
func (r Report) Partial() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return strings.HasSuffix(f.Name, "-unread") })
}

// RebootMayCure reports whether a reboot is the remedy for some failure, and no
// other failure condemns the machine. On Azure a reboot is how a GPU is reset.
func (r Report) RebootMayCure() bool {
	advises := func(verb string) bool {
		return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == SeverityFailure && strings.HasPrefix(f.Remedy, verb) })
	}
	return advises("Reboot") && !advises("Replace")
}

// Objections names the findings that keep the node from passing.
func (r Report) Objections(strict bool) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Severity == SeverityFailure || strict && !f.Tolerated {
			names = append(names, f.Name)
		}
	}
	return names
}

// Remedies that several findings share. [Report.RebootMayCure] reads the first word of any.
const (
	replaceMachine  = "Replace the machine, and report it to Azure support."
	rebootOrReplace = "Reboot the machine. If the fault returns, replace it."
	checkSize       = "Check the machine's size. If it is right, replace the machine."
)

// tally gathers what the checks of one node find.
type tally struct {
	// tolerated names the warnings to mark as such.
	tolerated []string
	// summary has the parts of the report's summary.
	summary  []string
	findings []Finding
}

func (t *tally) describe(parts ...string) { t.summary = append(t.summary, parts...) }

func (t *tally) add(name string, severity Severity, expected, observed, remedy string) {
	tolerated := severity == SeverityWarning && slices.Contains(t.tolerated, name)
	t.findings = append(t.findings, Finding{name, severity, expected, observed, remedy, tolerated})
}

func (t *tally) fail(name, expected, observed, remedy string) {
	t.add(name, SeverityFailure, expected, observed, remedy)
}

func (t *tally) warn(name, expected, observed, remedy string) {
	t.add(name, SeverityWarning, expected, observed, remedy)
}

func (t *tally) cannotCheck(name, expected, observed, remedy string) {
	t.add(name, SeverityUnchecked, expected, observed, remedy)
}

func (t *tally) report(kernel, driver string) Report {
	order := []Severity{SeverityFailure, SeverityUnchecked, SeverityWarning}
	findings := append([]Finding{}, t.findings...)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	summary := cmp.Or(strings.Join(t.summary, ", "), "no working GPU or InfiniBand port was found")
	report := Report{Healthy, summary, kernel, driver, findings}
	if len(findings) > 0 {
		report.Verdict = findings[0].Severity.Verdict()
	}
	return report
}

// count gives "1 GPU" or "8 GPUs".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// faults describes the devices in which test finds a fault, those with the same
// fault together: "a, b: fault; c: other fault". It is empty if there are none.
func faults[T fmt.Stringer](devices []T, test func(T) string) string {
	var order []string
	names := map[string][]string{}
	for _, device := range devices {
		fault := test(device)
		if fault == "" || slices.Contains(names[fault], device.String()) {
			continue
		}
		if names[fault] == nil {
			order = append(order, fault)
		}
		names[fault] = append(names[fault], device.String())
	}
	for i, fault := range order {
		order[i] = strings.Join(names[fault], ", ") + ": " + fault
	}
	return strings.Join(order, "; ")
}

// when gives the text of a fault if it is there, and else nothing.
func when(faulty bool, text string) string {
	if faulty {
		return text
	}
	return ""
}

// rule is a check that each device must pass by itself.
type rule[T fmt.Stringer] struct {
	name     string
	severity Severity
	expected string
	remedy   string
	fault    func(T) string
}

func apply[T fmt.Stringer](t *tally, devices []T, rules []rule[T]) {
	for _, r := range rules {
		if observed := faults(devices, r.fault); observed != "" {
			t.add(r.name, r.severity, r.expected, observed, r.remedy)
		}
	}
}

// String gives the verdict, the versions and the findings, in lines.
func (r Report) String() string {
	text := fmt.Sprintf("%s: %s\n", r.Verdict, r.Summary)
	if r.Kernel+r.Driver != "" {
		text += fmt.Sprintf("kernel %s, GPU driver %s\n", cmp.Or(r.Kernel, "unknown"), cmp.Or(r.Driver, "not found"))
	}
	for _, f := range r.Findings {
		text += f.String() + "\n"
	}
	return text
}

// String gives the finding on one line, and its remedy on a second.
func (f Finding) String() string {
	return fmt.Sprintf("%s %s%s: expected %s; observed %s\n  %s", f.Severity, f.Name, when(f.Tolerated, " (tolerated)"), f.Expected, f.Observed, f.Remedy)
}

// NeedsBandwidth reports whether only a check that measures bandwidth gives a finding of this name.
func NeedsBandwidth(name string) bool {
	return strings.HasPrefix(name, "nccl-") || strings.HasPrefix(name, "ib-write-")
}
