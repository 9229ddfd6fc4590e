package steps

import (
	"slices"
	"testing"

	"azrig/steps/internal/journal"
)

func TestAStepThatFailedIsSupersededOnlyOnceItIsRemoved(t *testing.T) {
	const failed = "start broken 1 step x b 60; end broken 1 exit 1 -"
	unchanged := func(*stage, *journal.Attempt) bool { return false }
	for now, want := range map[string][]string{"broken=mended": nil, "other=y": {"broken"}} {
		if got := supersededIn(journalOf(t, failed), stagesOf(t, now), unchanged); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", now, got, want)
		}
	}
}
