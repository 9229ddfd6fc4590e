package configfile

import (
	"fmt"
	"testing"

	"azrig/engine/config"
)

func lustreBlock(name, sku string, size any, subnet string) string {
	return fmt.Sprintf("lustre %q {\nsku = \"AMLFS-Durable-Premium-%s\"\nsize = %v\nsubnet = %q\n}\n", name, sku, size, subnet)
}

func mountOfLustre(value string) string {
	return "mount \"m\" {\ntag = \"build\"\npath = \"/scratch\"\nlustre = " + value + "\n}\n"
}

func besideSubnets(blocks string) files { return files{"main.hcl": inNetwork("")["main.hcl"] + blocks} }

func TestMistakesInLustre(t *testing.T) {
	checkMistakes(t, "lustre", config.Options{}, []mistake{
		{"between steps", besideSubnets(lustreBlock("fs", "125", 20, "a"))},
		{"below the least", besideSubnets(lustreBlock("fs", "40", 4, "a"))},
		{"a fraction", besideSubnets(lustreBlock("fs", "500", 4.5, "a"))},
		{"an unknown SKU", besideSubnets(lustreBlock("fs", "50", 4, "a"))},
		{"no keys", besideSubnets(`lustre "fs" {}`)},
		{"a short name", besideSubnets(lustreBlock("f", "500", 4, "a"))},
		{"an unknown subnet", besideSubnets(lustreBlock("fs", "500", 4, "lustre"))},
		{"the machines' subnet", besideSubnets(lustreBlock("fs", "500", 4, "compute"))},
		{"the gateway's subnet", besideSubnets(lustreBlock("fs", "500", 4, "GatewaySubnet"))},
		{"NetApp's subnet", besideSubnets(lustreBlock("fs", "500", 4, "a") + `netapp "n" { subnet = "a" }`)},
		{"a mount with a server too", besideSubnets(lustreBlock("fs", "500", 4, "a") + mountOfLustre("lustre.fs\nserver = \"a\""))},
		{"a mount of a VM", besideSubnets(mountOfLustre("vm.head"))},
		{"a mount of a source", besideSubnets(mountOfLustre(`"10.0.0.4@tcp:/lustrefs"`))},
		{"a mount of nothing", besideSubnets(mountOfLustre(`""`))},
		{"two in one subnet", besideSubnets(lustreBlock("one", "500", 4, "a") + lustreBlock("two", "500", 4, "a"))},
	})
}
