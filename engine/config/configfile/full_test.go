package configfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"azrig/engine/config"
	"azrig/resources"
)

// fullDir holds one config, with every key and macro, in both formats.
const fullDir = "testdata/full"

func loadFull(t *testing.T, name string) *config.Config {
	t.Helper()
	c, diagnostics := Load(name, config.Options{WorkDir: fullDir})
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	return c
}

func fullText(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(fullDir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// answer gives each macro a value that bash would mangle.
func answer(lookup resources.Lookup) (string, error) { return "$(" + string(lookup.Kind) + ")", nil }

func answered() config.Facts {
	facts := deployed()
	facts.Lookup = answer
	return facts
}

func TestEveryKey(t *testing.T) {
	c := loadFull(t, "config.json")
	vault := func(name string) resources.Secret {
		return resources.Secret{Lookup: resources.Lookup{Kind: resources.VaultSecret, Name: "hpckv", Item: name}}
	}
	equal(t, []string{c.Cluster.OnDemand[0].Name, c.Cluster.OnDemand[7].Name}, []string{"batch-0001", "batch-0008"})
	c.Cluster.OnDemand = nil
	equal(t, c.Cluster, resources.Cluster{
		Name: "config", Location: "westeurope", Group: "rg", AdminUser: "hpcadmin", SSHPort: 2222, PlacementGroup: "near",
		Tags: map[string]string{"team": "hpc"}, GroupTags: map[string]string{"cost": "12"},
		Network: &resources.Network{
			Name: "net", Group: "rg", AddressPrefix: "10.2.0.0/20", DNSDomain: "hpc.internal",
			Subnets: []resources.Subnet{
				{Name: "compute", AddressPrefix: "10.2.4.0/22"}, {Name: "netapp", AddressPrefix: "10.2.1.0/24"}, {Name: "GatewaySubnet", AddressPrefix: "10.2.0.0/27"},
			},
			Peerings: []resources.Peering{{
				Name: "hub", Group: "hub-rg", Network: "hubnet",
				Local:  resources.PeeringHalf{AllowAccess: true, AllowForwardedTraffic: true, AllowGatewayTransit: true},
				Remote: resources.PeeringHalf{AllowAccess: true, UseRemoteGateways: true},
			}},
			Routes:  []resources.Route{{Name: "licence", Subnet: "compute", AddressPrefix: "192.0.2.7/32", NextHop: "head"}},
			Gateway: &resources.VPNGateway{Name: "vpn", Subnet: "GatewaySubnet", Tenant: "t", Audience: "a", Issuer: "i"},
		},
		Machines: []resources.Machine{{
			Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Subnet: "compute", OSDiskSKU: "Premium_LRS",
			Image:    resources.Image{Publisher: "pub", Offer: "offer", SKU: "sku", Version: "latest"},
			PublicIP: true, DNSName: "login", Allow: []resources.Service{resources.SSH, resources.Grafana}, AllowFrom: []string{"VirtualNetwork"},
			AvailabilitySet: "heads", InPlacementGroup: true, Identity: &resources.Identity{Role: resources.Contributor, Scope: resources.SubscriptionScope},
			DataDisks:  []resources.DataDisk{{SizeGB: 1024, SKU: "StandardSSD_LRS", Caching: "ReadOnly"}, {SKU: "StandardSSD_LRS", Caching: "ReadOnly"}},
			CustomData: resources.CustomData{{Text: "token: "}, {Secret: vault("join")}},
		}, {
			Kind: resources.ScaleSet, Name: "gpu", Count: 2, Size: "Standard_ND96isr_H100_v5", Subnet: "compute", OSDiskSKU: "Premium_LRS",
			Image: resources.Image{Group: "images", Name: "gpu"}, Spot: true, Zones: []string{"1"}, EphemeralOSDisk: resources.ResourceDisk,
			Identity: &resources.Identity{Role: resources.Reader, Scope: resources.GroupScope}, Overprovision: true, SinglePlacementGroup: true, FaultDomains: 1,
		}, {
			Kind: resources.VM, Name: "desk", Count: 1, Size: "Standard_D4s_v5", Subnet: "compute", OSDiskSKU: "Premium_LRS", Password: vault("desk"),
			Image: resources.Image{Publisher: "microsoftwindowsserver", Offer: "windowsserver", SKU: "2022", Version: "latest"},
		}},
		StorageAccounts: []resources.StorageAccount{{Name: "hpcstore", SKU: "Standard_ZRS", Containers: []string{"data"}}},
		NetAppAccounts: []resources.NetAppAccount{{
			Name: "files", Subnet: "netapp",
			Directory: &resources.ActiveDirectory{Domain: "hpc.example", Server: "desk", Username: "joiner", Password: resources.Secret{Text: "pa$word1"}},
			Pools: []resources.NetAppPool{{Name: "fast", SizeTiB: 4, ServiceLevel: "Premium", Volumes: []resources.NetAppVolume{
				{Name: "home", SizeGiB: 1024, Mount: "/share/home"}, {Name: "smb", SizeGiB: 512, CIFS: true},
			}}},
		}},
	})
	equal(t, len(c.Partitions), 1)
	equal(t, []string{c.Partitions[0].Name, c.Partitions[0].Image.Plan.Product}, []string{"batch", "almalinux-hpc"})
	equal(t, c.Partitions[0].Count, 8)
	equal(t, expectedTags(c), map[string][]string{"head": {"head"}, "gpu": {"gpu000000", "gpu000001"}, "leader": {"gpu000000"}, "batch": {}})
	equal(t, fileNames(config.Step{Files: c.Library}), []string{"azhpc-library.sh"})
}

func TestEveryMacro(t *testing.T) {
	step := loadFull(t, "config.json").Steps[1]
	var asked []resources.Lookup
	facts := deployed()
	facts.Lookup = func(lookup resources.Lookup) (string, error) {
		asked = append(asked, lookup)
		return answer(lookup)
	}
	inputs, err := step.Inputs(facts)
	equal(t, err, nil)
	equal(t, asked, []resources.Lookup{
		{Kind: resources.StorageKey, Name: "hpcstore"},
		{Kind: resources.VaultSecret, Name: "hpckv", Item: "db"},
		{Kind: resources.SASURL, Name: "hpcstore", Item: "data", Path: "app/v1.2.tgz", Permissions: "rl", Life: 7 * 24 * time.Hour},
		{Kind: resources.SASKey, Name: "hpcstore", Item: "data", Permissions: "r", Life: 2 * time.Hour},
		{Kind: resources.WorkspaceID, Group: "logs-rg", Name: "logs"},
		{Kind: resources.WorkspaceKey, Group: "logs-rg", Name: "logs"},
		{Kind: resources.RegistryKey, Name: "hpcacr"},
		{Kind: resources.ImageID, Group: "images", Name: "gpu"},
		{Kind: resources.PublicName, Name: "other"},
	})
	equal(t, inputs.Args[0], config.Value{Text: "$(sakey)", Fingerprint: "@sakey.hpcstore@", Counted: `"$(sakey)"`, Secrets: []string{"$(sakey)"}})
	equal(t, inputs.Args[1], config.Value{Text: `"$(<hostlists/tags/head):"'$(secret)'""`, Expand: true,
		Fingerprint: `"$(<hostlists/tags/head):@secret.hpckv.db@"`, Counted: `"$(secret)"`, Secrets: []string{"$(secret)"}})
	equal(t, inputs.Args[4], config.Value{Text: "$(laworkspace)", Fingerprint: "@laworkspace.logs-rg.logs@", Counted: `"$(laworkspace)"`})
	equal(t, inputs.Args[10], config.Value{Text: "pa$word1", Fingerprint: "@var.db_password@", Counted: `"pa$word1"`, Secrets: []string{"pa$word1"}})
	equal(t, []string{step.Args[0], step.Args[10]}, []string{"sakey.hpcstore", "(sensitive)"})

	deferred := inputsOf(t, step)
	equal(t, []bool{inputs.Deferred, inputs.Sensitive, deferred.Deferred, deferred.Sensitive}, []bool{false, true, true, true})
	for i, arg := range deferred.Args {
		equal(t, arg.Fingerprint, inputs.Args[i].Fingerprint)
	}

	facts.Lookup = func(resources.Lookup) (string, error) { return "", errors.New("forbidden") }
	_, err = step.Inputs(facts)
	equal(t, err.Error(), "argument 1 of step wait_leader: forbidden")
}

func TestMacroInsideAMacro(t *testing.T) {
	step := jsonWith("", withArgs(`"sakey.{{secret.vault.account}}"`)).mustLoad(t, config.Options{}).Steps[0]
	inputs, err := step.Inputs(config.Facts{Lookup: func(lookup resources.Lookup) (string, error) {
		return map[string]string{"secret.vault.account": "hidden", "sakey.hidden": "key"}[lookup.String()], nil
	}})
	equal(t, err, nil)
	equal(t, inputs.Args, []config.Value{{Text: "key", Fingerprint: "@sakey.@secret.vault.account@@", Counted: `"\"hidden\"\"key\""`, Secrets: []string{"hidden", "key"}}})
}

func TestMountScript(t *testing.T) {
	step := loadFull(t, "config.json").Steps[0]
	inputs, err := step.Inputs(answered())
	equal(t, err, nil)
	equal(t, []string{step.Origin, step.Files[0].Name}, []string{"generated", "auto_netappfiles_mount.sh"})
	equal(t, inputs.Env, map[string]config.Value{
		"AZRIG_NETAPP_MARK":     data(loadFull(t, "config.json").Cluster.Name + ".netapp:")[0],
		"AZRIG_NETAPP_VOLUMES":  data("1")[0],
		"AZRIG_NETAPP_MOUNT_1":  data("/share/home")[0],
		"AZRIG_NETAPP_SOURCE_1": {Text: "$(mountip):/home", Fingerprint: "@mountip.files.fast/home@:/home", Counted: `"$(mountip)"`},
	})
}

func TestCycleCloud(t *testing.T) {
	for _, name := range []string{"config.json", "main.hcl"} {
		cycle := loadFull(t, name).CycleCloud
		project, cluster := cycle.Projects[0], cycle.Clusters[0]
		equal(t, []string{project.Name, project.Spec, project.Version, project.Steps[0].Name}, []string{"hpc", "default", "1.0.0", "wait"})
		equal(t, project.Steps[0].Background, true)
		equal(t, inputsOf(t, project.Steps[0].Step).Args, []config.Value{{Text: `"$HOME"`, Expand: true, Fingerprint: `"$HOME"`}})
		equal(t, filepath.IsAbs(cluster.TemplateFile), true)
		parameters, err := cluster.Parameters(answered())
		equal(t, err, nil)
		equal(t, strings.Join(strings.Fields(string(parameters.JSON)), ""), `{"Nodes":4,"Key":"$(sakey)","Server":"10.2.4.4"}`)
		equal(t, parameters.Secrets, []string{"$(sakey)"})
		parameters, err = cluster.Parameters(deployed())
		equal(t, []bool{err == nil, parameters.Deferred}, []bool{true, true})
	}
}

func TestHCLSaysAllThatJSONDoes(t *testing.T) {
	fromJSON, fromHCL := loadFull(t, "config.json"), loadFull(t, "main.hcl")
	equal(t, fromHCL.Cluster, fromJSON.Cluster)
	equal(t, fromHCL.Partitions, fromJSON.Partitions)
	equal(t, expectedTags(fromHCL), expectedTags(fromJSON))
	equal(t, order(fromHCL), order(fromJSON))
	for i, want := range fromJSON.Steps {
		got := fromHCL.Steps[i]
		got.Range, got.Args = want.Range, want.Args
		equal(t, got, want)
		wantInputs, _ := want.Inputs(answered())
		gotInputs, err := got.Inputs(answered())
		equal(t, err, nil)
		equal(t, gotInputs, wantInputs)
	}
}

func TestJumpHostsElsewhere(t *testing.T) {
	for written, want := range map[[2]string]config.ExternalJump{
		{`"localhost"`, `"localhost"`}:         {Local: true},
		{`"jumpbox"`, `ip("jumpbox")`}:         {VM: "jumpbox"},
		{`"fqdn.jumpbox"`, `fqdn("jumpbox")`}:  {VM: "jumpbox", Public: true},
		{`"10.0.0.4"`, `"10.0.0.4"`}:           {Address: "10.0.0.4"},
		{`"a.example.com"`, `"a.example.com"`}: {Address: "a.example.com"},
	} {
		for _, project := range []files{jsonWith("", "", `"head"`, written[0]), hclWith("", "vm.head", written[1])} {
			c := project.mustLoad(t, config.Options{})
			equal(t, c.ExternalJump, &want)
			equal(t, c.JumpHost, "")
		}
	}
	equal(t, jsonWith("", "", `"head"`, `"fqdn.head"`).mustLoad(t, config.Options{}).JumpHost, "head")
	c, _ := jsonWith("", withArgs("")+`, {"type": "local_script", "script": "a.sh"}`, `"head"`, `""`).load(t, config.Options{})
	equal(t, []string{c.Steps[0].Skip, c.Steps[1].Skip}, []string{"the config has no install_from", ""})
}

func TestLocate(t *testing.T) {
	fromJSON, fromHCL := loadFull(t, "config.json"), loadFull(t, "main.hcl")
	for _, test := range []struct{ resource, key, inJSON, inHCL string }{
		{"gpu", "size", `"vm_type"`, "size"},
		{"gpu", "spot", `"low_priority"`, "spot"},
		{"gpu", "zones", `"availability_zones"`, "zones"},
		{"gpu", "os_storage_sku", `"gpu"`, `"gpu"`},
		{"hpcstore", "sku", `"sku"`, "sku"},
		{"", "location", `"location"`, "location"},
		{"", "subnets", `"subnets"`, "subnets"},
		{"", "subscription", "{", `"config"`},
		{"wait_leader", "tag", `"tag"`, "tag"},
		{"nobody", "size", "", ""},
	} {
		for c, want := range map[*config.Config]string{fromJSON: test.inJSON, fromHCL: test.inHCL} {
			at := c.Locate(test.resource, test.key)
			equal(t, at.File, c.Path)
			equal(t, underlined(config.Diagnostics{{Range: at}})[0], " «"+want+"» : ")
		}
	}
	c := jsonWith("", "", `"public_ip": true`, `"os_storage_sku": "Standard_LRS"`).mustLoad(t, config.Options{})
	equal(t, c.Locate("head", "os_storage_sku"), config.Range{File: "config.json", Line: 10, Column: 28, EndColumn: 44, Source: `      "subnet": "compute", "os_storage_sku": "Standard_LRS", "tags": ["head"]},`})
}
