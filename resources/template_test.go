package resources

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"azrig/internal/armschema"
	"azrig/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden templates")

func gpuCluster() Cluster {
	ubuntu := Image{Publisher: "microsoft-dsvm", Offer: "ubuntu-hpc", SKU: "2404", Version: "latest"}
	return Cluster{
		Name: "train", Location: "westeurope", Group: "train-rg", AdminUser: "hpcadmin",
		Tags: map[string]string{"team": "[ml]"},
		Network: &Network{Name: "hpcvnet", Group: "train-rg", AddressPrefix: "10.2.0.0/20", Subnets: []Subnet{
			{Name: "admin", AddressPrefix: "10.2.1.0/24"}, {Name: "compute", AddressPrefix: "10.2.4.0/22"},
		}},
		Machines: []Machine{
			{
				Kind: VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Image: ubuntu, Subnet: "admin", PublicIP: true,
				Tags: map[string]string{"Team": "loses", "role": "head", "azrig-cluster": "loses"},
			},
			{
				Kind: ScaleSet, Name: "gpu", Count: 4, Size: "Standard_ND96isr_H100_v5", Subnet: "compute",
				Image: Image{Group: "images", Gallery: "hpc", Name: "cuda", Plan: &Plan{Publisher: "p", Product: "o", Name: "s"}},
				Spot:  true, SinglePlacementGroup: true, FaultDomains: 1, AcceleratedNetworking: true, OSDiskGB: 128,
			},
		},
	}
}

func guestCluster() Cluster {
	return Cluster{
		Name: "guest", Location: "eastus", Group: "guest-rg", AdminUser: "ops",
		Network: &Network{Name: "hub", Group: "net-rg", Existing: true},
		Machines: []Machine{
			{
				Kind: VM, Name: "io", Count: 2, Size: "Standard_D8_v3", Subnet: "s", Image: Image{Group: "images", Name: "base"},
				OSDiskSKU: "StandardSSD_LRS", Zones: []string{"1", "2"}, Spot: true, PublicIP: true, AllowFrom: []string{"192.0.2.0/24", "198.51.100.7"},
			},
			{
				Kind: ScaleSet, Name: "idle", Size: "Standard_D4s_v5", Subnet: "s", TrustedLaunch: true, Overprovision: true,
				Image: Image{Group: "images", Gallery: "hpc", Name: "cuda", Version: "1.2.3"}, OSDiskSKU: "Standard_LRS", Zones: []string{"1", "3"},
			},
		},
	}
}

func render(t *testing.T, c Cluster) []byte {
	t.Helper()
	template, err := Template(c)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestTemplatesMatchGoldenFiles(t *testing.T) {
	for _, c := range []Cluster{gpuCluster(), guestCluster(), fullCluster()} {
		path, got := filepath.Join("testdata", c.Name+".json"), render(t, c)
		if *update {
			if err := os.WriteFile(path, got, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}

func TestTemplatesPassAzureSchemas(t *testing.T) {
	v := armschema.New(testenv.ReferenceData(t, "azure", "arm-schemas", "schemas"))
	for _, c := range []Cluster{gpuCluster(), guestCluster(), fullCluster()} {
		if err := v.Template(render(t, c)); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
	for _, spoil := range []struct{ old, new, complaint string }{
		{`"bootDiagnostics"`, `"bootDiagnostic"`, "bootDiagnostic"},
		{`"Static"`, `"Fixed"`, "publicIPAllocationMethod"},
		{`"capacity": 4`, `"capacity": "four"`, "capacity"},
		{`"2025-11-01"`, `"2024-03-01"`, "securityType"},
		{`"2025-07-01"`, `"1999-01-01"`, "no schema"},
	} {
		err := v.Template(bytes.ReplaceAll(render(t, gpuCluster()), []byte(spoil.old), []byte(spoil.new)))
		if err == nil || !strings.Contains(err.Error(), spoil.complaint) {
			t.Errorf("with %s, the validator said %v", spoil.new, err)
		}
	}
}

func TestNATGatewayOnlyServesPrivateHosts(t *testing.T) {
	c := gpuCluster()
	c.Machines = c.Machines[:1]
	if bytes.Contains(render(t, c), []byte("natGateway")) {
		t.Error("a cluster of public hosts pays for a NAT gateway")
	}
	c.Machines[0].PublicIP = false
	if got := render(t, c); !bytes.Contains(got, []byte(`"natGateway"`)) || bytes.Contains(got, []byte("head_pip")) {
		t.Errorf("a private host must have a gateway and no address:\n%s", got)
	}
}

func TestTemplateRefusesTwoResourcesOfOneName(t *testing.T) {
	c := gpuCluster()
	c.Machines[1] = c.Machines[0]
	c.Machines[1].Name = "HEAD"
	if _, err := Template(c); err == nil || !strings.Contains(err.Error(), `named "HEAD_pip"`) {
		t.Errorf("got %v", err)
	}
}

func TestHostNamesFollowAzure(t *testing.T) {
	if got := (Machine{Kind: ScaleSet, Name: "n", Count: 37}).HostNames(); got[10] != "n00000A" || got[36] != "n000010" {
		t.Errorf("got %v", got)
	}
}
