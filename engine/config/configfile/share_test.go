package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
)

func inNetwork(keys string) files {
	return hclWith("", `{ compute = "10.2.4.0/22" }`, `{ compute = "10.2.4.0/22", GatewaySubnet = "10.2.0.0/27", a = "10.2.1.0/24", b = "10.2.2.0/24" }`+"\n"+keys)
}

func TestAnNFSShareAloneAdmitsItsNetwork(t *testing.T) {
	text, _, _ := strings.Cut(inNetwork("")["main.hcl"], `vm "head"`)
	text = edit(text, "jump_host      = vm.head", "") + `netapp "n" { subnet = "b" }
		storage_account "homes" { shares = { home = { protocol = "nfs" } } }`
	c := files{"main.hcl": text}.mustLoad(t, config.Options{})
	equal(t, c.Cluster.StorageAccounts[0].Subnets, []string{"a", "compute"})
}
