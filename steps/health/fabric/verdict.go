package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"azrig/internal/list"
	"azrig/steps/health"
)

// Survey is all that one check measured. Each of its hosts keeps it as evidence.
type Survey struct {
	Fabrics []*Fabric `json:"fabrics"`
	// LeftOut says why hosts took no part.
	LeftOut map[string]string `json:"left_out,omitempty"`
	// Unwired names the hosts whose size has no InfiniBand.
	Unwired []string `json:"unwired,omitempty"`
	// Failing names the hosts that failed the last survey. Only a measurement clears them.
	Failing []string `json:"failing,omitempty"`
}

// Verdict is the judgement of one host.
type Verdict struct {
	health.Report
	// Blamed says that the fault is this host's own, so that another in its place would do better.
	Blamed bool
	Links  []Link
}

// Link is one run, as one of its hosts sees it.
type Link struct {
	Round int `json:"round"`
	// Partner is empty for a run of more than two Hosts.
	Partner string  `json:"partner,omitempty"`
	Hosts   int     `json:"hosts"`
	Rate    float64 `json:"rate"`
	Unit    string  `json:"unit"`
	Trouble Trouble `json:"trouble,omitempty"`
}

const (
	measureAgain = "Measure again with azrig heal, while the hosts are idle."
	lookAtShared = "No single host is to blame, so none is replaced. Look at what they share: the image, its InfiniBand drivers, and the network."
)

// Judge gives a host its verdict.
func (s *Survey) Judge(host string) Verdict {
	if slices.Contains(s.Unwired, host) {
		return Verdict{Report: health.Report{Verdict: health.Healthy, Summary: "its size has no InfiniBand", Findings: []health.Finding{}}}
	}
	var v Verdict
	finding := unread(cmp.Or(s.LeftOut[host], "it took no part"))
	for _, f := range s.Fabrics {
		if slices.Contains(f.Hosts, host) {
			standing := f.standing()
			v = standing.account(host)
			finding = standing.finding(host)
		}
	}
	if v.Links == nil {
		v.Summary = "not measured, since " + finding.Observed
	}
	if finding.Name == unreadName && slices.Contains(s.Failing, host) {
		finding.Name = "fabric-unproven"
		finding.Severity = health.SeverityFailure
		finding.Expected = "a run that passes, since the last one failed"
	}
	v.Verdict = finding.Severity.Verdict()
	v.Findings = slices.DeleteFunc([]health.Finding{finding}, func(f health.Finding) bool { return f.Name == "" })
	return v
}

// Blamed names the hosts whose [Verdict] says so.
func (s *Survey) Blamed() (hosts []string) {
	for _, f := range s.Fabrics {
		hosts = append(hosts, list.Filter(f.Hosts, f.standing().blamed)...)
	}
	return hosts
}

func (s *standing) blamed(host string) bool { return s.struckOut(host) && !s.shared() }

// account lists a host's runs.
func (s *standing) account(host string) Verdict {
	v := Verdict{Blamed: s.blamed(host)}
	var told []string
	for _, run := range s.Runs {
		if !slices.Contains(run.Hosts, host) {
			continue
		}
		link := Link{Round: run.Round, Hosts: len(run.Hosts), Rate: run.Rate, Unit: s.Method.Unit(), Trouble: run.Trouble}
		if run.isPair() {
			link.Partner = run.partner(host)
		}
		v.Links = append(v.Links, link)
		run.Detail = ""
		told = append(told, s.describe(run, host))
	}
	v.Summary = string(s.Method) + ": " + strings.Join(told, ", ")
	return v
}

// finding has no name if the host is healthy.
func (s *standing) finding(host string) health.Finding {
	runs := s.pairs[host]
	switch {
	case s.suspect(host):
		failed := list.Filter(runs, s.fails)
		return s.failure(host, failed[len(failed)-1])
	case len(runs) == 0:
		return unread("no other host of its fabric could take part")
	case !s.sound[host]:
		return unread(s.describe(runs[len(runs)-1], host))
	case slices.ContainsFunc(s.together, s.passes) || len(s.together) == 0:
		return s.unknownMinimum()
	}
	if run, found := list.Find(s.together, s.fails); found {
		return s.failure(host, run)
	}
	return unread(s.describe(s.together[0], host))
}

func (s *standing) failure(host string, run Run) health.Finding {
	f := health.Finding{Name: "fabric-" + cmp.Or(string(run.Trouble), "slow"), Severity: health.SeverityFailure, Observed: s.describe(run, host)}
	switch {
	case run.Trouble != "":
		f.Expected = "a run that finishes over InfiniBand"
	case s.usual < s.minimum:
		f.Expected = fmt.Sprintf("at least %.0f %s on this size", s.minimum, s.Method.Unit())
	default:
		f.Expected = fmt.Sprintf("at least %.0f %s, where pairs reach %.0f", s.least(run), s.Method.Unit(), s.usual)
	}
	switch {
	case !s.blamed(host):
		f.Remedy = lookAtShared
	case run.Trouble == "":
		f.Remedy = "Replace the machine, and report it to Azure support. Its partners pass with other hosts."
	default:
		f.Remedy = "Reboot the machine. If the fault returns, replace it. Its partners pass with other hosts."
	}
	return f
}

func (s *standing) unknownMinimum() health.Finding {
	if s.minimum > 0 {
		return health.Finding{}
	}
	return health.Finding{
		Name: "fabric-minimum-unknown", Severity: health.SeverityUnchecked, Expected: "a minimum for this size",
		Observed: fmt.Sprintf("pairs reach %.0f %s, and this host keeps up", s.usual, s.Method.Unit()), Remedy: "Compare the figure with another cluster of this size.",
	}
}

const unreadName = "fabric-unread"

func unread(why string) health.Finding {
	return health.Finding{Name: unreadName, Severity: health.SeverityUnchecked, Expected: "a measurement with another host", Observed: why, Remedy: measureAgain}
}
