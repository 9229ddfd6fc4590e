// Package fabric finds the slow host among those that InfiniBand joins. It does no
// I/O: [Fabric.Next] says which hosts to measure together, [Fabric.Read] makes a
// [Run] of what they print, and [Survey.Judge] gives each host its verdict.
package fabric

import (
	"fmt"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/steps/health"
)

// Method is how bandwidth is measured.
type Method string

// The methods.
const (
	// AllReduce is NCCL's or RCCL's, on all GPUs of the hosts.
	AllReduce Method = "all-reduce"
	// Write has each host write to the next through all its ports, and counts the slowest port.
	Write Method = "ib_write_bw"
)

// Unit is that of the method's rates.
func (m Method) Unit() string {
	if m == Write {
		return "Gb/s"
	}
	return "GB/s"
}

// Trouble says why a run's rate does not count.
type Trouble string

// The troubles.
const (
	// TCP means that NCCL did without InfiniBand.
	TCP Trouble = "tcp"
	// Failed means that the transfers hung, or ended in an error or wrong sums.
	Failed Trouble = "failed"
	// Unread means that nothing was measured, which says nothing of the hosts.
	Unread Trouble = "unread"
)

// Run is one measurement of some hosts together.
type Run struct {
	Round   int      `json:"round"`
	Hosts   []string `json:"hosts"`
	Rate    float64  `json:"rate"`
	Trouble Trouble  `json:"trouble,omitempty"`
	Detail  string   `json:"detail,omitempty"`
}

func (r Run) isPair() bool { return len(r.Hosts) == 2 }

// partner returns the other host of a pair.
func (r Run) partner(host string) string {
	if r.Hosts[0] == host {
		return r.Hosts[1]
	}
	return r.Hosts[0]
}

// Fabric is hosts of one size that can reach each other, and their runs so far.
type Fabric struct {
	Size   string   `json:"size"`
	Method Method   `json:"method"`
	Hosts  []string `json:"hosts"`
	Runs   []Run    `json:"runs"`
}

const (
	// tcpShare of a size's minimum is more than its Ethernet gives.
	tcpShare = 0.1
	// writeShare allows for switches, and for writing both ways at once.
	writeShare = 0.8
)

var (
	socketTransport = pattern.New(`Using network Socket|via NET/Socket`)
	a100            = pattern.New(`(?i)^Standard_ND96a(ms|s)r(_A100)?_v4$`)
	hopper          = pattern.New(`(?i)^Standard_ND96isrf?_H[12]00_v5$`)
)

// minimumRate is the least that a sound pair gives, or 0 if that is not known.
func (f *Fabric) minimumRate() float64 {
	switch {
	case f.Method == Write:
		return writeShare * health.LeastWriteGbps(f.Size)
	case a100.MatchString(f.Size):
		return 175
	case hopper.MatchString(f.Size):
		return 300
	}
	return 0
}

// Read makes a run of what its hosts printed. The slowest part sets its rate.
func (f *Fabric) Read(hosts []string, outputs ...health.Output) Run {
	run := Run{Hosts: hosts}
	parse := health.ReadAllReduce
	if f.Method == Write {
		parse = health.ReadWrites
	}
	var rates []float64
	for _, output := range outputs {
		read := parse(output)
		switch {
		case read.Failure != "":
			return Run{Hosts: hosts, Trouble: Failed, Detail: read.Failure}
		case len(read.Rates) == 0 || slices.Min(read.Rates) == 0:
			run.Trouble = Unread
			run.Detail = read.Answer
		case socketTransport.MatchString(output.Text):
			run.Trouble = TCP
		}
		rates = append(rates, read.Rates...)
	}
	if run.Trouble == Unread {
		return run
	}
	run.Rate = slices.Min(rates)
	if f.Method == AllReduce && run.Rate < tcpShare*f.minimumRate() {
		run.Trouble = TCP
	}
	return run
}

// describe says how a run went for one of its hosts.
func (f *Fabric) describe(run Run, host string) string {
	with := fmt.Sprintf("with all %d hosts", len(run.Hosts))
	if run.isPair() {
		with = "with " + run.partner(host)
	}
	rate := fmt.Sprintf("%.0f %s %s", run.Rate, f.Method.Unit(), with)
	switch run.Trouble {
	case TCP:
		return rate + " over TCP"
	case Failed, Unread:
		return strings.TrimSuffix("no result "+with+": "+run.Detail, ": ")
	}
	return rate
}
