package steps

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"
)

// early runs a pass for so long, in which each late host may begin after its delay.
// The lists count as unknown unless the cluster has some.
func (c *cluster) early(lasts time.Duration, late map[string]time.Duration, held string, list ...Step) Report {
	c.options.Handover = &Handover{}
	c.options.Early = &Early{
		WithoutLists: c.options.HostLists == nil,
		Holds:        func(step string) bool { return step == held },
		Await: func(ctx context.Context, host string) {
			select {
			case <-time.After(late[host]):
			case <-ctx.Done():
			}
		},
	}
	defer func() { c.options.Early = nil }()
	return c.interrupt(lasts, list...)
}

func TestALateHostHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	inCluster(t, "head a b", func(c *cluster) {
		list := []Step{step("nfs", "head"), step("driver", "a b"), step("job", "head", "driver"), step("held", "a")}
		report := c.early(time.Minute, map[string]time.Duration{"a": 10 * time.Second, "b": time.Hour}, "held", list...)
		c.wantStarted("nfs@head 0", "driver@a 10")
		c.wantResults(report.Begun().Results, "nfs@head passed", "driver@a passed", "driver@b pending")
		if len(report.Unreachable) > 0 || report.Faulted {
			t.Errorf("a late host counts as a fault: %+v", report)
		}
		report = c.build(list...)
		c.wantStarted("driver@b 0", "job@head 1", "held@a 0")
		if slices.ContainsFunc(report.Results, func(r Result) bool { return r.Earlier || r.Outcome != Passed }) {
			t.Errorf("not all is this build's pass: %+v", report.Results)
		}
	})
}

func TestAJumpHostStartsNothingWithoutTheLists(t *testing.T) {
	for name, want := range map[string]struct {
		lists   map[string][]string
		started []string
	}{
		"unknown": {started: []string{"driver@a 0"}},
		"known":   {lists: map[string][]string{"tags/nfs": {"head"}}, started: []string{"driver@a 0", "nfs@head 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, "head a", func(c *cluster) {
				c.options.Jump = "head"
				c.options.HostLists = want.lists
				client := step("client", "a")
				client.Script.Args = []Value{{Text: "$(<hostlists/tags/nfs)", Expand: true}}
				c.early(10*time.Second, nil, "client", step("nfs", "head"), step("driver", "a"), client)
				c.wantStarted(want.started...)
			})
		})
	}
}

func TestTheNextPassRepeatsAndRetellsNothing(t *testing.T) {
	inCluster(t, "a b", func(c *cluster) {
		c.plays["one@a"] = scriptRun{exit: 1}
		c.plays["two@b"] = scriptRun{takes: time.Minute}
		list := []Step{step("one", "a b"), step("two", "a b")}
		c.early(10*time.Second, nil, "", list...)
		report := c.build(list...)
		c.wantStarted()
		c.wantResults(report.Results, "one@a failed", "one@b passed", "two@a skipped", "two@b passed")
		if !report.StepFailed {
			t.Error("a failure of the early pass spares the build")
		}
		for _, told := range []string{"one@a failed", "one@b passed", "two@a skipped", "two@b running", "two@b passed"} {
			if n := strings.Count(c.heard.String(), told); n != 1 {
				t.Errorf("the observer heard %q %d times", told, n)
			}
		}
	})
}

func TestOutputIsShownOnceThoughItsLogIsFetchedAgain(t *testing.T) {
	c := &cluster{}
	var handover Handover
	running := Result{Step: "s", Host: "a", Attempt: 1, Outcome: Running}
	for _, output := range []string{"ab", "abc", "abcde"} {
		observer := handover.begin(c)
		observer.Result(running)
		observer.Output("s", "a", []byte(output[:1]))
		observer.Output("s", "a", []byte(output[1:]))
	}
	if got, want := c.heard.String(), "s@a running retrying: false\na a\na b\na c\na de\n"; got != want {
		t.Errorf("heard %q, want %q", got, want)
	}
}

func TestALargeFileIsSentOnceForAllPassesOfAHandover(t *testing.T) {
	large := func(hosts string) Step {
		s := step("install", hosts)
		s.Script.Files = append(s.Script.Files, File{Name: "large", Content: make([]byte, 2<<20)})
		return s
	}
	for closed, want := range map[bool][2]int32{false: {1, 1}, true: {2, 0}} {
		inCluster(t, "a b", func(c *cluster) {
			for i := range c.options.Hosts {
				c.options.Hosts[i].Peer.Address = "10.0.0.1"
			}
			c.early(10*time.Second, nil, "", large("a"))
			c.wantStarted("install@a 0")
			if closed {
				c.options.Handover.Close()
			}
			c.build(large("a b"))
			c.wantStarted("install@b 0")
			if got := [2]int32{c.relay.uploads.Load(), c.relay.fetches.Load()}; got != want {
				t.Errorf("closed %t: the uploads and fetches are %v, want %v", closed, got, want)
			}
		})
	}
}
