package configfile

import (
	"fmt"
	"testing"

	"azrig/engine/config"
)

func TestCheckMistakes(t *testing.T) {
	check := func(keys string) string { return "check \"c\" {\n" + keys + "\n}\n" }
	checkMistakes(t, "check", config.Options{}, []mistake{
		{"too often", hclWith(check("tag = \"gpu\"\nevery = \"5s\""))},
		{"no unit", hclWith(check("tag = \"gpu\"\nevery = 300"))},
		{"no InfiniBand", hclWith(check("tag = \"head\"\nfabric = true"))},
		{"a name that is taken", hclWith(check("tag = \"gpu\"\nevery = \"5m\"") + "step \"c.every\" {\ntag = \"gpu\"\ninline = \"true\"\n}")},
	})
}

func TestACheckGainsAStepForEachOfEveryAndFabric(t *testing.T) {
	c := hclWith(`
check "c" {
  tag        = "gpu"
  every      = "5m"
  fabric     = true
  on_failure = "drop"
}
step "later" {
  tag    = "head"
  inline = "true"
  after  = [check.c]
}`).mustLoad(t, config.Options{})
	var got []string
	for _, s := range c.Steps {
		got = append(got, fmt.Sprintf("%s %s %v %s %g%%", s.Name, s.Kind, s.After, s.Mend, s.Tolerate.Percent))
	}
	equal(t, got, []string{"c.every watch []  0%", "c check [] drop 100%", "c.fabric fabric_check [c] drop 100%", "later script [c c.fabric]  0%"})
}
