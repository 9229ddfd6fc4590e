package fault

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources/rehearsal/internal/arm"
)

type machine []string

func (m machine) Names() []string { return m }

func TestAFaultStrikesOnlyItsKindAndTarget(t *testing.T) {
	faults, err := Parse([]string{"hang=HEAD", "no-ssh=typo", "evict"})
	if err != nil {
		t.Fatal(err)
	}
	set := NewSet(faults)
	head := machine{"", "head"}
	got := []bool{set.Strikes(Hang, head), set.Strikes(Hang, machine{"", "gpu"}), set.Strikes(NoSSH, head), set.Has(Evict)}
	if !slices.Equal(got, []bool{true, false, false, true}) {
		t.Errorf("got %v", got)
	}
	if unused := set.Unused(); !slices.Equal(unused, faults[1:]) {
		t.Errorf("unused: %v", unused)
	}
}

func TestAnOutageStartsAtThePollAfterAWriteAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const deployment = "/subscriptions/s/resourceGroups/rg/providers/" + arm.TypeDeployment + "/d"
		set := NewSet([]Fault{{Kind: Outage}})
		refused := func(method string) bool {
			return set.Outage(&arm.Request{Method: method, Path: deployment}) != nil
		}
		got := []bool{refused(http.MethodGet), refused(http.MethodPut), refused(http.MethodGet), refused(http.MethodPut)}
		time.Sleep(outageLength)
		got = append(got, refused(http.MethodGet))
		if !slices.Equal(got, []bool{false, false, true, true, false}) {
			t.Errorf("got %v", got)
		}
	})
}
