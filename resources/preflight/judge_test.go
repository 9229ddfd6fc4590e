package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"azrig/resources"
)

type machine = resources.Machine

func cluster(edit func(*machine)) resources.Cluster {
	m := machine{
		Kind: resources.ScaleSet, Name: "n", Count: 2, Size: "Standard_ND40rs_v2", SinglePlacementGroup: true,
		Image: resources.Image{Publisher: "almalinux", Offer: "almalinux-x86_64", SKU: "8-gen2", Version: "latest"},
	}
	edit(&m)
	return resources.Cluster{Location: "eastus", Network: &resources.Network{Name: "net", AddressPrefix: "10.0.0.0/16"}, Machines: []machine{m}}
}

// gen1 is an image whose name alone shows its generation.
func gen1() resources.Image {
	return resources.Image{Publisher: "OpenLogic", Offer: "CentOS", SKU: "7.7", Version: "latest"}
}

// besidesCentOS leaves out the warning that every use of [gen1] gets.
func besidesCentOS(findings []Finding) []Finding {
	return slices.DeleteFunc(findings, func(f Finding) bool { return strings.Contains(f.Summary, "is CentOS, which has ended") })
}

func today() time.Time { return time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC) }

// expect takes the start of each finding, as "severity check key: summary; remedy".
func expect(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	if len(findings) != len(want) {
		t.Fatalf("got %v, want %q", findings, want)
	}
	for i, f := range findings {
		if got := fmt.Sprintf("%s %s %s: %s; %s", f.Severity, f.Check, f.Key, f.Summary, f.Remedy); !strings.HasPrefix(got, want[i]) || f.Remedy == "" || f.Machine != "n" {
			t.Errorf("got %q on %q, want %q", got, f.Machine, want[i])
		}
	}
}

func TestOfflineOnlyWarns(t *testing.T) {
	for want, edit := range map[string]func(*machine){
		"image image: Standard_ND40rs_v2 boots only Gen2 images, and OpenLogic:CentOS:7.7:latest is Gen1; use OpenLogic:CentOS:7_7-gen2:latest": func(m *machine) { m.Image = gen1() },

		"image image: Standard_D8_v3 boots only Gen1":   func(m *machine) { m.Size, m.OSDiskSKU = "Standard_D8_v3", "Standard_LRS" },
		"image image: Standard_ND40rs_v2 is x64":        func(m *machine) { m.Image.SKU = "server-arm64" },
		"size size: Standard_NC6s_v3 was to be retired": func(m *machine) { m.Size = "Standard_NC6s_v3" },
		"features data_disks": func(m *machine) {
			m.Size, m.Image, m.DataDisks = "Standard_D8_v3", gen1(), []resources.DataDisk{{SKU: "Premium_LRS"}}
			m.OSDiskSKU = "Standard_LRS"
		},
		"image trusted_launch": func(m *machine) { m.Size, m.Image, m.TrustedLaunch = "Standard_D4s_v3", gen1(), true },
		"placement instances: a single placement group holds 100": func(m *machine) { m.Count = 101 },
		"placement instances: a scale set holds 1000":             func(m *machine) { m.Count = 1001 },
		"placement single_placement_group":                        func(m *machine) { m.SinglePlacementGroup = false },
		"placement zones":                                         func(m *machine) { m.Zones = []string{"1", "2"} },
		"placement instances: the hosts of n may not":             func(m *machine) { m.Kind = resources.VM },
		"placement instances: availability set s holds 200":       func(m *machine) { m.Kind, m.AvailabilitySet, m.Count = resources.VM, "s", 201 },
		"placement spot":                                          func(m *machine) { m.Kind, m.AvailabilitySet, m.Spot = resources.VM, "s", true },
	} {
		t.Run(want[:14], func(t *testing.T) { expect(t, besidesCentOS(Offline(cluster(edit), nil, today())), "warning "+want) })
	}
	c := cluster(func(m *machine) { m.TrustedLaunch = true })
	c.Network.AddressPrefix = "172.16.4.0/22"
	expect(t, Offline(c, []resources.Capture{{VM: "n", Name: "i"}, {VM: "n", Name: "j", Gallery: "g"}}, today()), "warning placement subnet", "warning capture managed")
}

func TestCentOSGetsItsSuccessorNamed(t *testing.T) {
	c := cluster(func(m *machine) { m.Size, m.Image, m.OSDiskSKU = "Standard_D8_v3", gen1(), "Standard_LRS" })
	expect(t, Offline(c, nil, today()), "warning image image: OpenLogic:CentOS:7.7:latest is CentOS, which has ended: "+
		"it gets no fixes, and its package mirrors are gone; use almalinux:almalinux-x86_64:8-gen2:latest")
}

func TestSizeThatTheTableLacksIsNotRefusedForThat(t *testing.T) {
	c := cluster(func(m *machine) { m.Size, m.AcceleratedNetworking = "Standard_ZZ9_v9", true })
	expect(t, Offline(c, nil, today()))
	known, _ := NewOffer("Standard_D4s_v3")
	expect(t, Judge(c, Facts{Now: today(), Sizes: []Offer{known}}), "note size size")
	listed, _ := NewOffer("Standard_ZZ9_v9")
	expect(t, Judge(c, Facts{Now: today(), Sizes: []Offer{listed}}))
}

func TestConstrainedSizeCountsInFull(t *testing.T) {
	c := cluster(func(m *machine) { m.Size = "Standard_HB120-16rs_v3" })
	offer, _ := NewOffer(c.Machines[0].Size)
	f := Facts{
		Now: today(), Sizes: []Offer{offer}, Demands: []Demand{{Machine: "n", Size: offer.Name, Count: 2}},
		Quotas: []Quota{{Name: "cores", Limit: 1000}, {Name: strings.ToUpper(offer.QuotaFamily), Limit: 120}},
	}
	expect(t, Judge(c, f), "error quota instances: the "+offer.QuotaFamily+" vCPU quota in eastus is too small: 240 needed, 0 used, limit 120")
	f.Demands[0].Count = 1
	expect(t, Judge(c, f))
}

func TestImagesThatNeedOtherSettings(t *testing.T) {
	offer, _ := NewOffer("Standard_D4s_v5")
	c := cluster(func(m *machine) { m.Size, m.OSDiskGB, m.Count, m.SinglePlacementGroup = offer.Name, 32, 601, false })
	image := Image{Name: "i", Security: "TrustedLaunch", OS: "Windows", OSDiskGB: 64, Deprecation: "Deprecated", Managed: true}
	expect(t, Judge(c, Facts{Now: today(), Sizes: []Offer{offer}, Images: map[string]Image{"n": image}}),
		"error image image: i boots only with Trusted Launch", "error image image: i runs Windows", "error image os_disk_size", "warning image image", "error placement instances: a managed image")
}

func TestSiblingsAreOfTheSameRelease(t *testing.T) {
	got := Siblings(resources.Image{Publisher: "p", Offer: "o", SKU: "22_04-lts"}, []string{"20_04-lts-gen2", "22_04-lts", "22_04-lts-arm64", "22_04-lts-gen2"})
	if fmt.Sprint(got) != "[p:o:22_04-lts-arm64:latest p:o:22_04-lts-gen2:latest]" {
		t.Errorf("got %v", got)
	}
}

func TestChecksAreNamed(t *testing.T) {
	check, err := ParseCheck("Quota")
	if _, unknown := ParseCheck("qouta"); check != CheckQuota || err != nil || !strings.Contains(fmt.Sprint(unknown), "quota") {
		t.Errorf("got %v, %v and %v", check, err, unknown)
	}
}
