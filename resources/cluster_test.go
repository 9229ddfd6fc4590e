package resources

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"azrig/resources/internal/arm"
)

// fullCluster uses every kind of resource.
func fullCluster() Cluster {
	alma := Image{Publisher: "almalinux", Offer: "almalinux-hpc", SKU: "9-hpc-gen2", Version: "latest"}
	open := PeeringHalf{AllowAccess: true, AllowForwardedTraffic: true}
	return Cluster{
		Name: "full", Location: "eastus", Group: "rg", AdminUser: "ops", PlacementGroup: "near", GroupTags: map[string]string{"group": "only"},
		Network: &Network{
			Name: "net", Group: "rg", AddressPrefix: "10.2.0.0/20", DNSDomain: "hpc.internal",
			Subnets:  []Subnet{{"hosts", "10.2.4.0/22"}, {"netapp", "10.2.3.0/24"}, {"GatewaySubnet", "10.2.0.0/27"}},
			Peerings: []Peering{{Name: "hub", Group: "hub-rg", Network: "hubnet", Local: open, Remote: open}},
			Routes:   []Route{{"licence", "hosts", "10.3.0.0/24", "head"}, {"office", "Hosts", "10.4.0.0/24", "10.2.4.200"}},
			Gateway:  &VPNGateway{Name: "vpn", Subnet: "GatewaySubnet", Tenant: "https://login.example/t", Audience: "a", Issuer: "https://sts.example/t/"},
		},
		Machines: []Machine{
			{
				Kind: VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Image: alma, Subnet: "hosts", PublicIP: true, DNSName: "myhead",
				Allow: []Service{HTTPS, SSH, SSH}, AvailabilitySet: "set", InPlacementGroup: true, Identity: &Identity{Role: Contributor},
				DataDisks: []DataDisk{{}, {SizeGB: 4096}, {SizeGB: 64, SKU: "Standard_LRS", Caching: "ReadOnly"}}, CustomData: CustomData{{Text: "[it's]"}},
			},
			{
				Kind: VM, Name: "dc", Count: 1, Size: "Standard_D4s_v5", Subnet: "hosts", PublicIP: true, Password: Secret{Text: "hunter2-Hunter2"},
				Image: Image{Publisher: "microsoftwindowsserver", Offer: "WindowsServer", SKU: "2022-datacenter-g2", Version: "latest"},
			},
			{
				Kind: ScaleSet, Name: "hb", Count: 2, Size: "Standard_HB120rs_v3", Image: alma, Subnet: "hosts", Zones: []string{"1"}, InPlacementGroup: true,
				EphemeralOSDisk: ResourceDisk, DataDisks: []DataDisk{{SizeGB: 128, SKU: "UltraSSD_LRS"}}, Identity: &Identity{Scope: SubscriptionScope},
				Password:   Secret{Lookup: Lookup{Kind: VaultSecret, Name: "kv", Item: "pw"}},
				CustomData: CustomData{{Text: "#!/bin/sh\nkey="}, {Secret: Secret{Lookup: Lookup{Kind: StorageKey, Name: "store"}}}},
			},
		},
		StorageAccounts: []StorageAccount{{Name: "store", Containers: []string{"data"}}},
		NetAppAccounts: []NetAppAccount{{
			Name: "anf", Subnet: "netapp", Directory: &ActiveDirectory{Domain: "hpc.local", Server: "dc", Username: "ops", Password: Secret{Text: "hunter2-Domain"}},
			Pools: []NetAppPool{{Name: "pool", SizeTiB: 4, ServiceLevel: "Premium", Volumes: []NetAppVolume{{Name: "home", SizeGiB: 1024}, {Name: "share", SizeGiB: 100, CIFS: true}}}},
		}},
	}
}

func declared(t *testing.T, c Cluster, name string) arm.Resource {
	t.Helper()
	all, err := Declare(c)
	for _, r := range all {
		if r.Name.String() == name {
			return r
		}
	}
	t.Fatalf("no resource %s: %v", name, err)
	return arm.Resource{}
}

func TestResourcesFollowWhatTheyDependOn(t *testing.T) {
	all, err := Declare(fullCluster())
	if err != nil {
		t.Fatal(err)
	}
	seen := map[arm.String]bool{}
	for _, r := range all {
		for _, id := range r.DependsOn {
			if !seen[id] {
				t.Errorf("%s comes before %s", r.Name, id)
			}
		}
		seen[r.ID()] = true
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	c := fullCluster()
	c.Machines[0].CustomData = CustomData{{Secret: Secret{Text: "hunter2-data"}}}
	all, _ := Declare(c)
	shown := fmt.Sprintf("%s %+v %#v %+v", render(t, c), c, c, all)
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte("hunter2-data"))) {
		t.Errorf("a secret shows in %s", shown)
	}
	if got := strings.Count(string(render(t, c)), `"securestring"`); got != 5 || len(Parameters(c)) != 5 {
		t.Errorf("%d secure parameters are declared and %d have values, want 5", got, len(Parameters(c)))
	}
}

func TestSSHPortJoinsTheUsersCustomData(t *testing.T) {
	c := fullCluster()
	c.SSHPort = 2222
	const text = "#cloud-config\nruncmd: [echo 'café']\n--azrig-custom-data\n"
	c.Machines[0].CustomData = CustomData{{Text: text}}
	encoded := declared(t, c, "head").Properties.(arm.VM).OS.CustomData.String()
	message, err := mail.ReadMessage(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		t.Fatal(err)
	}
	var parts []string
	archive := multipart.NewReader(message.Body, "azrig-custom-data")
	for part, err := archive.NextPart(); err == nil; part, err = archive.NextPart() {
		body, _ := io.ReadAll(part)
		parts = append(parts, string(body))
	}
	if len(parts) != 2 || !strings.Contains(parts[0], "\nport=2222\n") || parts[1] != base64.StdEncoding.EncodeToString([]byte(text)) {
		t.Errorf("got the parts %q", parts)
	}
	if got := render(t, c); !bytes.Contains(got, []byte(`Range": "2222"`)) || bytes.Contains(got, []byte(`Range": "22"`)) {
		t.Error("the security group must admit 2222 in place of 22")
	}
	if got := declared(t, c, "dc").Properties.(arm.VM).OS.CustomData.String(); got != "" {
		t.Errorf("Windows got %s", got)
	}
}

func TestCustomDataForms(t *testing.T) {
	const archive = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n#!/bin/sh\n--b--"
	for _, test := range []struct {
		port       int
		text, want string
	}{
		{22, "https://example.org/init", "#include\nhttps://example.org/init"},
		{2222, "", "#!/bin/sh\n# Makes sshd"},
		{2222, archive, "--azrig-custom-data\n" + archive + "\n--azrig-custom-data--\n"},
	} {
		if got := (Machine{Kind: ScaleSet}).composeCustomData(Cluster{SSHPort: test.port}, test.text); !strings.Contains(got, test.want) {
			t.Errorf("%q became %q", test.text, got)
		}
	}
}

func TestSettingsThatDependOnOthers(t *testing.T) {
	c := fullCluster()
	c.Network.Routes, c.Network.AddressPrefix, c.Network.Peerings[0].Local.UseRemoteGateways = nil, "172.16.0.0/12", true
	head := &c.Machines[0]
	head.Count, head.Spot, head.EphemeralOSDisk, head.Allow = 2, true, CacheDisk, []Service{}
	if got := declared(t, c, "head0002_pip").Properties.(arm.PublicIP).DNSSettings.Label.String(); got != "myhead0002" {
		t.Errorf("the second host's label is %s", got)
	}
	if got := declared(t, c, "head0001").Properties.(arm.VM).EvictionPolicy; got != "Delete" {
		t.Errorf("eviction would %s a VM with an ephemeral disk", got)
	}
	if got := declared(t, c, "head0001_nsg").Properties.(arm.SecurityGroup).Rules; len(got) != 0 {
		t.Errorf("an empty list admits %v", got)
	}
	if got := declared(t, c, "vpn").Properties.(arm.VPNGateway).Clients.Pool.AddressPrefixes[0].String(); got != "192.168.254.0/24" {
		t.Errorf("the clients get %s", got)
	}
	if got := declared(t, c, "net/hub-hub-rg").DependsOn; got[len(got)-1] != declared(t, c, "hubnet/hub-rg").ID() {
		t.Errorf("the half that uses a gateway waits only for %v", got)
	}
}

func TestExistingNetworkGetsNothing(t *testing.T) {
	c := fullCluster()
	c.Network.Existing = true
	for _, part := range []string{"routeTables", "Peerings", "privateDnsZones", "Gateways", "delegations"} {
		if bytes.Contains(render(t, c), []byte(part)) {
			t.Errorf("the template has %s", part)
		}
	}
}

func TestOnDemandNodesHaveAWayOut(t *testing.T) {
	c := fullCluster()
	c.Machines, c.NetAppAccounts = c.Machines[:1], nil
	c.OnDemand = []Machine{{Kind: VM, Name: "batch-0001", Count: 1, Subnet: "hosts"}}
	if subnet := declared(t, c, "net").Properties.(arm.Network).Subnets[0]; subnet.Properties.NATGateway == nil {
		t.Error("a subnet whose only private hosts come on demand has no NAT gateway")
	}
}
