package configfile

import (
	"fmt"
	"strings"
	"testing"

	"azrig/engine/config"
)

func someTags(key, prefix string, count int) string {
	return fmt.Sprintf("\n%s = { for i in range(%d) : \"%s${i}\" => i }", key, count, prefix)
}

func TestWhatAzureRefuses(t *testing.T) {
	const gateway = `gateway = { name = "g", subnet = "GatewaySubnet", aad_tenant = "t", aad_audience = "a", aad_issuer = "i" }` + "\n"
	netApp := func(name, subnet string) string { return fmt.Sprintf("netapp %q { subnet = %q }\n", name, subnet) }
	withBlocks := func(blocks string) files { return files{"main.hcl": inNetwork("")["main.hcl"] + blocks} }
	checkMistakes(t, "azure", config.Options{}, []mistake{
		{"the cluster's tags", hclWith("", `"rg"`, `"rg"`+someTags("azure_tags", "c", 46))},
		{"tags that add up", hclWith("", `"rg"`, `"rg"`+someTags("azure_tags", "c", 40)+someTags("group_tags", "g", 9), `["build"]`, "[]"+someTags("azure_tags", "m", 6))},
		{"a name of digits", hclWith("", `"builder"`, `"123"`)},
		{"a long Windows admin", hclWith("", "hpcadmin", strings.Repeat("a", 21), `["build"]`, "[]\nwindows = true\npassword = \"Abcd-1234\"")},
		{"custom data beside a port", hclWith("", `"rg"`, `"rg"`+"\nssh_port = 2222", `["build"]`, "[]\ncustom_data = format(\"#!%60000s\", \"\")")},
		{"a large disk", hclWith("", `["build"]`, "[]\ndata_disks = [32767, 32768]")},
		{"one DNS name twice", hclWith("", "public_ip = true", "public_ip = true\ndns_name = \"lab\"", `["build"]`, "[]\npublic_ip = true\ndns_name = \"Lab\"")},
		{"a long DNS name", hclWith("", `["build"]`, "[]\npublic_ip = true\ninstances = 2\ndns_name = \""+strings.Repeat("a", 60)+`"`)},
		{"the gateway's subnet", withBlocks(netApp("n", "GatewaySubnet"))},
		{"two NetApp subnets", withBlocks(netApp("n", "a") + netApp("m", "b"))},
		{"routes", inNetwork(`routes = {
			x = { address_prefix = "10.9.0.0/16", subnet = "a", next_hop = "10.2.0.4" }
			y = { address_prefix = "10.9.0.0/16", subnet = "a", next_hop = "fd00::1" }
			z = { address_prefix = "10.9.0.0/16", subnet = "b", next_hop = "10.2.0.4" }
		}`)},
		{"peers", inNetwork(gateway + `peers = {
			x = { resource_group = "hub", vnet_name = "hub", peer_use_remote_gateways = true }
			y = { resource_group = "Hub", vnet_name = "hub" }
			z = { resource_group = "hub(2)", vnet_name = "hub", vnet_use_remote_gateways = true, vnet_allow_gateway_transit = true }
		}`)},
		{"one address twice", hclWith(`host "a" { address = "Node.example" }` + "\n" + `host "b" { address = "node.example." }` + "\n" +
			"host \"c\" {\naddress = \"node.example\"\nport = 2222\n}")},
	})
}

func TestTagsUpToTheLimit(t *testing.T) {
	hclWith("", `"rg"`, `"rg"`+someTags("azure_tags", "c", 40)+someTags("group_tags", "g", 8), `["build"]`, "[]"+someTags("azure_tags", "C", 45)).mustLoad(t, config.Options{})
}
