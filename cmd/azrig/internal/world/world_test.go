package world

import (
	"errors"
	"runtime"
	"runtime/debug"
	"testing"

	"azrig/engine"
	"azrig/engine/config"
	"azrig/resources/rehearsal"
)

func newRehearsal(t *testing.T, faults ...string) *World {
	if runtime.GOOS != "linux" {
		t.Skip("rehearsals need Linux")
	}
	t.Setenv("AZRIG_REHEARSAL_HOME", t.TempDir())
	t.Setenv("AZRIG_ROOTFS", "")
	w := &World{Local: true, Faults: faults}
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

func TestARehearsalSharesNothingWithAzure(t *testing.T) {
	parts, cloud, err := newRehearsal(t).choose(&config.Config{Hosts: []config.Host{{Name: "a"}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, local := cloud.Transport.(*rehearsal.Cloud); !local || cloud.Token == nil || cloud.Subscription != rehearsal.Subscription {
		t.Errorf("requests would not stay in the local cloud: %+v", cloud)
	}
	if parts.Hosts == nil {
		t.Error("existing hosts have no stand-ins")
	}
	if parts.PriceCache != "" {
		t.Errorf("its prices would be kept in %s", parts.PriceCache)
	}
}

func TestAnUnknownFaultIsTheUsersMistake(t *testing.T) {
	_, err := newRehearsal(t, "meteor").Client(&config.Config{})
	if _, ok := errors.AsType[*engine.UsageError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestAUsersGOGCStandsInALargeFleet(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	for setting, want := range map[string]int{"": 10, "200": 200} {
		t.Setenv("GOGC", setting)
		limitHeapGrowth()
		if got := debug.SetGCPercent(200); got != want {
			t.Errorf("with GOGC=%s, the heap may grow by %d%%, want %d%%", setting, got, want)
		}
	}
}
