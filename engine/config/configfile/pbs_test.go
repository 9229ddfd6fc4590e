package configfile

import (
	"fmt"
	"testing"

	"azrig/engine/config"
)

func TestPBSMistakes(t *testing.T) {
	step := func(script, tag string) string {
		return fmt.Sprintf("step %q {\nscript = \"%[1]s.sh\"\ntag = %q\n}\n", script, tag)
	}
	server := step("pbsserver", "head")
	checkMistakes(t, "pbs", config.Options{}, []mistake{
		{"no server", hclWith(step("pbsclient", "gpu"))},
		{"two servers", hclWith(step("pbsserver", "gpu"))},
		{"a server that is its own node", hclWith(step("pbsclient", "head") + server)},
		{"beside Slurm", hclWith(server + step("slurm_controller", "head") + step("slurm_node", "gpu"))},
		{"azhpc's client", hclWith(server+step("pbsclient", "gpu")).and("scripts/pbsclient.sh", "")},
		{"azhpc's server", jsonWith("", `{"script": "pbsserver.sh", "tag": "gpu", "deps": ["pbsdownload.sh"]}`).and("scripts/pbsserver.sh", "")},
	})
}
