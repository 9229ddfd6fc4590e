package tag

import (
	"fmt"
	"strings"
	"testing"

	"azrig/resources/azure"
)

func TestContentsKeepToTheLimitsOnTags(t *testing.T) {
	for _, test := range []struct{ others, steps, nameLength, kept int }{
		{0, 0, 1, 0}, {0, 60, 7, 60}, {0, 70, 7, 60}, {0, 30, 100, 10}, {45, 30, 7, 12}, {46, 3, 100, 1},
	} {
		want := azure.Contents{Recipe: "r1", Kernel: "6.8.0-1017-azure", Driver: "nvidia 580.95.05, mlx5_core 24.10"}
		for i := range test.steps {
			want.Steps = append(want.Steps, azure.StepHash{Name: fmt.Sprintf("%0*d", test.nameLength, i), Hash: strings.Repeat("f", 32)})
		}
		tags := Set{stepsTag(maxStepTags - 1): new("stale=0")}
		for i := range test.others {
			tags.Put(fmt.Sprint("user", i), "x")
		}
		PutContents(tags, want)
		want.Steps, want.MoreSteps = want.Steps[:test.kept], test.steps-test.kept
		equal(t, want, ContentsOf(tags))
		PutContents(tags, ContentsOf(tags)) // as from a VM to its image
		equal(t, want, ContentsOf(tags))
		equal(t, true, len(tags) <= Max)
	}
}
