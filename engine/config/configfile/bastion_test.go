package configfile

import (
	"strings"
	"testing"

	"azrig/engine/config"
	"azrig/resources"
)

const newBastion = `bastion "door" { address_prefix = "10.2.0.0/26" }` + "\n"

func TestBastionMistakes(t *testing.T) {
	with := func(old, other string) files { return hclWith(edit(newBastion, old, other)) }
	checkMistakes(t, "bastion", config.Options{}, []mistake{
		{"no keys", hclWith(`bastion "door" {}`)},
		{"two", hclWith(newBastion + edit(newBastion, "door", "gate"))},
		{"new and existing", with(`{ address_prefix = "10.2.0.0/26" }`, "{\naddress_prefix = \"10.2.0.0/26\"\nresource_group = \"hub\"\n}")},
		{"new in another subscription", with(`{ address_prefix = "10.2.0.0/26" }`, "{\naddress_prefix = \"10.2.0.0/26\"\nsubscription = \"11111111-2222-4333-8444-555555555555\"\n}")},
		{"a small range", with("/26", "/27")},
		{"a range outside", with("10.2.", "10.9.")},
		{"a range that is taken", with("10.2.0.", "10.2.4.")},
		{"a long name", with("door", strings.Repeat("d", 77))},
		{"its subnet twice", hclWith(newBastion, `{ compute = `, `{ azurebastionsubnet = "10.2.1.0/26", compute = `)},
		{"a route in its subnet", hclWith(newBastion, `"10.2.4.0/22" }`, `"10.2.4.0/22" }`+"\n"+`routes = { r = { address_prefix = "0.0.0.0/0", subnet = "AzureBastionSubnet", next_hop = "10.2.4.9" } }`)},
		{"an existing network", hclWith(newBastion, `"10.2.4.0/22" }`, `"10.2.4.0/22" }`+"\nexisting = true")},
		{"a jump host outside", hclWith(newBastion, "= vm.head", `= "gate.example"`)},
		{"an existing jump host", hclWith(newBastion+`host "h" { address = "gate.example" }`, "= vm.head", "= host.h")},
		{"no network", files{"main.hcl": "cluster \"c\" {\nlocation = \"eastus\"\nresource_group = \"g\"\nadmin_user = \"ops\"\n}\n" + newBastion}},
	})
}

func TestABastionIsPartOfItsNetwork(t *testing.T) {
	c := hclWith(newBastion).mustLoad(t, config.Options{}).Cluster
	equal(t, *c.Bastion(), resources.Bastion{Name: "door", Group: "rg"})
	equal(t, c.Network.Subnets[1], resources.Subnet{Name: "AzureBastionSubnet", AddressPrefix: "10.2.0.0/26"})
	equal(t, *hclWith(newBastion).mustLoad(t, config.Options{NoVNet: true}).Cluster.Bastion(), resources.Bastion{Name: "door", Group: "rg", Existing: true})
}

func TestAComputeBehindABastionHasNoPublicAddress(t *testing.T) {
	const compute = "ml_compute \"train\" {\nworkspace = \"space\"\nsize = \"Standard_D4s_v5\"\nmax_nodes = 1\nsubnet = \"compute\"\n}\n"
	for blocks, want := range map[string]bool{compute: true, compute + newBastion: false, edit(compute, `subnet = "compute"`, "") + newBastion: true} {
		for _, m := range hclWith(blocks).mustLoad(t, config.Options{}).Cluster.Machines {
			if m.Pool != nil {
				equal(t, m.Pool.ML.PublicIP, want)
			}
		}
	}
}

func TestAnNFSShareDoesNotAdmitTheBastion(t *testing.T) {
	text, _, _ := strings.Cut(hclWith("")["main.hcl"], `vm "head"`)
	text = edit(text, "jump_host      = vm.head", "") + newBastion + `storage_account "homes" { shares = { home = { protocol = "nfs" } } }`
	equal(t, files{"main.hcl": text}.mustLoad(t, config.Options{}).Cluster.StorageAccounts[0].Subnets, []string{"compute"})
}
