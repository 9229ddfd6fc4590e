package configfile

import (
	"testing"

	"azrig/engine/config"
)

func TestSecureBootComesWithTrustedLaunchUnlessTurnedOff(t *testing.T) {
	for keys, off := range map[string]bool{
		"":                      false,
		"secure_boot = false":   false,
		"trusted_launch = true": false,
		"trusted_launch = true\nsecure_boot = false": true,
	} {
		c := hclWith("", `"Standard_D4s_v5"`, `"Standard_D4s_v5"`+"\n"+keys).mustLoad(t, config.Options{})
		equal(t, c.Cluster.Machines[0].NoSecureBoot, off)
	}
}
