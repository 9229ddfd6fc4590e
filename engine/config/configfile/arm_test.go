package configfile

import (
	"fmt"
	"testing"

	"azrig/engine/config"
)

func armOnHead(definition string) files {
	return hclWith("", "public_ip = true", "public_ip = true\narm = "+definition)
}

func genericBlock(name, resourceType, keys string) string {
	return fmt.Sprintf("arm_resource %q {\ntype = %q\napi_version = \"2020-01-01\"\n%s\n}\n", name, resourceType, keys)
}

func TestMistakesInARM(t *testing.T) {
	const widgets = "Example.Things/widgets"
	homes := func(definition string) string {
		return "storage_account \"homes\" {\nshares = { home = { size = 100, protocol = \"nfs\" } }\narm = " + definition + "\n}"
	}
	checkMistakes(t, "arm", config.Options{}, []mistake{
		{"what names it", armOnHead(`{ name = "a", Type = "b", apiVersion = "c", location = "d", dependsOn = [] }`)},
		{"its tags", armOnHead(`{ tags = { Azrig-Cluster = "other", "a/b" = 1 } }`)},
		{"the admin's keys", armOnHead(`{ properties = { osProfile = { linuxConfiguration = { SSH = { publicKeys = [] } } } } }`)},
		{"the interfaces", armOnHead(`{ properties = { networkProfile = { networkInterfaces = [] } } }`)},
		{"what holds those", armOnHead(`{ properties = { osProfile = "none", storageProfile = { dataDisks = [{ caching = "None" }] } } }`)},
		{"inside an item", armOnHead(`{ properties = { storageProfile = { dataDisks = [{ lun = 0, deleteOption = "Detach" }] } } }`)},
		{"no properties", armOnHead(`{ licenseType = "RHEL_BYOS", "properties.userData" = "a", properties = [] }`)},
		{"no object", armOnHead(`"{}"`)},
		{"an address", armOnHead(`{ properties = { userData = vm.builder.private_ip } }`)},
		{"the id of several", hclWith(genericBlock("a", widgets, `body = { properties = { of = vm.builder.id } }`), `["build"]`, "[]\ninstances = 2")},
		{"an id in another key", hclWith(genericBlock("a", widgets, ""), "public_ip = true", "azure_tags = { of = arm_resource.a.id }")},
		{"a network that exists", files{"main.hcl": `cluster "c" {
			location = "eastus"
			resource_group = "g"
			admin_user = "ops"
			}
			network "net" {
			resource_group = "hub"
			arm = {}
			}`}},
		{"no keys", hclWith(`arm_resource "a" {}`)},
		{"type and version", hclWith("arm_resource \"a b\" {\ntype = \"widgets\"\napi_version = \"latest\"\n}")},
		{"a machine", hclWith(genericBlock("a", "microsoft.compute/virtualMachines", ""))},
		{"a child without its parent's name", hclWith(genericBlock("a", widgets+"/gears", ""))},
		{"what a block makes", hclWith(genericBlock("NET", "Microsoft.Network/virtualNetworks", ""))},
		{"a circle", hclWith(genericBlock("a", widgets, `body = { properties = { of = vm.head.id } }`),
			"public_ip = true", "public_ip = true\narm = { properties = { userData = arm_resource.a.id } }")},
		{"on an image", hclWith(`image "i" {
			from = vm.builder
			arm = { properties = { publishingProfile = { targetRegions = [] }, note = secret("vault", "name") } }
			}`)},
		{"an account's keys", hclWith(homes(`{ properties = { allowSharedKeyAccess = false } }`))},
		{"secure transfer with NFS", hclWith(homes(`{ properties = { supportsHttpsTrafficOnly = true } }`))},
		{"rules without the hosts' subnet", hclWith(homes(`{ properties = { networkAcls = { virtualNetworkRules = [{ id = "/x/subnets/other" }] } } }`))},
		{"endpoints without storage", hclWith(homes("null"), `network "net" {`,
			"network \"net\" {\n"+`arm = { properties = { subnets = [{ name = "compute", properties = { serviceEndpoints = [{ service = "Microsoft.Sql" }] } }] } }`)},
		{"keep on a machine", hclWith("", "public_ip = true", "public_ip = true\nkeep = true")},
	})
}
