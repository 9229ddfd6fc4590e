package scriptcheck

import (
	"fmt"
	"slices"

	"azrig/internal/pattern"
	"azrig/resources/preflight"
	"azrig/scripts"
)

// azhpcPBSPackage matches what azhpc's pbsdownload.sh unpacked.
var azhpcPBSPackage = pattern.New(`(^|/)(pbspro|openpbs)_[\d.]+centos_\d/`)

func (t trial) isPBS() bool {
	return slices.Contains([]string{scripts.PBSServer, scripts.PBSClient, scripts.PBSDownload}, t.step.Script)
}

// pbsCopy finds a package in the step's copy list that nothing makes any more.
func (t trial) pbsCopy() []preflight.Finding {
	i := slices.IndexFunc(t.step.Copy, azhpcPBSPackage.MatchString)
	if i < 0 || !t.isPBS() {
		return nil
	}
	summary := fmt.Sprintf("%s installs OpenPBS from OpenHPC's repository, and nothing fetches %s for it to copy", t.step.Script, t.step.Copy[i])
	return t.finding(true, "copy", summary, "remove that from copy, or put azhpc's three PBS scripts in scripts/")
}
