package sdk

import (
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
)

func TestARecordedFileSystemIsFoundByItsName(t *testing.T) {
	s := newStub(t)
	s.on("GET "+testSubscription+"/providers/Microsoft.StorageCache/amlFilesystems", recorded(t, "pending/storage/lustre-list"))
	address, err := s.Lookup(t.Context(), testCluster(), resources.Lookup{Kind: resources.LustreIP, Name: "MCP353630c9"})
	must(t, err)
	equal(t, "10.20.1.4", address)
	_, err = s.Lookup(t.Context(), testCluster(), resources.Lookup{Kind: resources.LustreIP, Name: "other"})
	says(t, err.Error(), "has no Lustre file system other")
}

func TestALustreSubnetHasTheAddressesThatAzureAsksFor(t *testing.T) {
	for prefix, refused := range map[string]bool{"10.0.1.0/29": true, "10.0.1.0/28": false} {
		s := newStub(t)
		s.on("POST /getRequiredAmlFSSubnetsSize", recorded(t, "pending/storage/lustre-subnet-size"))
		c := testCluster()
		c.Machines = nil
		c.Network.Subnets = []resources.Subnet{{Name: "fs", AddressPrefix: prefix}}
		c.Lustre = []resources.Lustre{{Name: "scratch", SKU: "AMLFS-Durable-Premium-250", SizeTiB: 16, Subnet: "fs"}}
		equal(t, refused, strings.Contains(s.inspect(c, azure.PreflightOptions{}), "error network scratch.subnet: subnet fs has 3 addresses, and Azure needs 8 for 16 TiB"))
	}
}
