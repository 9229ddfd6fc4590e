package sdk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

func lines(findings []preflight.Finding) string {
	return strings.Join(list.Map(findings, func(f preflight.Finding) string {
		return fmt.Sprintf("%s %s %s.%s: %s; %s", f.Severity, f.Check, f.Machine, f.Key, f.Summary, f.Remedy)
	}), "\n")
}

// inspect checks that nothing is written, and returns the findings other than notes.
func (r *rehearsed) inspect(c resources.Cluster, o azure.PreflightOptions) string {
	r.t.Helper()
	r.writes = nil
	findings, err := r.Preflight(r.ctx, c, o)
	must(r.t, err)
	isQuestion := func(w string) bool { return strings.Contains(w, "/validate") || strings.Contains(w, "Availability") }
	equal(r.t, 0, len(slices.DeleteFunc(slices.Clone(r.writes), isQuestion)))
	return lines(slices.DeleteFunc(findings, func(f preflight.Finding) bool { return f.Severity == preflight.Note }))
}

func skipping(checks ...preflight.Check) azure.PreflightOptions {
	return azure.PreflightOptions{Skip: checks}
}

func TestGen1ImageOnAGen2SizeIsFoundBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := bootingFrom(resources.Image{Publisher: "OpenLogic", Offer: "CentOS", SKU: "7.7", Version: "latest"})
	c.Machines[1].Size, c.Machines[1].Count = "Standard_ND40rs_v2", 1
	says(t, r.inspect(c, azure.PreflightOptions{}),
		"error image gpu.image: Standard_ND40rs_v2 boots only Gen2 images, and OpenLogic:CentOS:7.7:latest is Gen1; use OpenLogic:CentOS:7_7-gen2:latest")
	equal(t, "", r.inspect(c, skipping(preflight.CheckImage)))
}

func TestQuotaCountsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	r.arrange(http.MethodPut, "/providers/Microsoft.Compute/locations/eastus/providers/Microsoft.Quota/quotas/standardDSv4Family", `{"properties":{"limit":{"value":16}}}`)
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
	r.build(c)
	c.Machines[1].Count = 3
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
	says(t, strings.Join(r.writes, " "), "/validate")
	c.Machines[1].Count = 4
	says(t, r.inspect(c, azure.PreflightOptions{}), "error quota gpu.instances", "8 needed, 12 used, limit 16", "a limit of 20")
	c.Machines = c.Machines[1:]
	equal(t, "", r.inspect(c, azure.PreflightOptions{DeployOptions: azure.DeployOptions{Prune: true, Replace: []string{"gpu"}}}))
}

func TestTermsAreAcceptedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := bootingFrom(resources.Image{Publisher: "almalinux", Offer: "almalinux-hpc", SKU: "9-hpc-gen2", Version: "latest"})
	c.Machines = c.Machines[:1]
	says(t, r.inspect(c, azure.PreflightOptions{}), "error terms head.image", "almalinux:almalinux-hpc:9-hpc-gen2", "https://terms.invalid/licence", "--accept-terms")
	for _, want := range []int{1, 0} {
		accepted, err := r.AcceptTerms(r.ctx, c, azure.DeployOptions{})
		must(t, err)
		equal(t, want, len(accepted))
	}
	equal(t, "", r.inspect(c, azure.PreflightOptions{}))
}

func TestAllFindingsComeInOnePass(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), lightCluster()
	r.arrange(http.MethodPost, "/providers/Microsoft.Network/unregister", ``)
	c.Machines[0].Image, c.Machines[1].Size = resources.Image{Group: "images", Name: "absent"}, "Standard_NC6s_v3"
	c.Network.Existing, c.StorageAccounts = true, []resources.StorageAccount{{Name: "store"}}
	says(t, r.inspect(c, azure.PreflightOptions{}), "error changes .: there is no network net", "error image head.image: there is no image images/absent",
		"size gpu.size: Standard_NC6s_v3 was", "error providers .subscription: the subscription is not registered to use Microsoft.Network")
}

// inRegion is a stub that lists recorded sizes and quotas, and has a group.
func inRegion(t *testing.T, region, skus string) (*stub, resources.Cluster) {
	s, c := newStub(t), testCluster()
	c.Location, c.Machines = region, c.Machines[1:]
	c.Machines[0].SinglePlacementGroup = true
	listed := decode[exchange](t, readRecording(t, "skus/"+skus))
	if listed.Status == 0 {
		listed = answer(200, string(readRecording(t, "skus/"+skus)))
	}
	s.on("GET /Microsoft.Compute/skus", listed)
	s.on("GET /usages", recorded(t, "compute/usages"))
	s.on("POST /validate", answer(200, `{}`))
	s.put(groups+"rg", `{}`)
	for _, provider := range []string{"Compute", "Network"} {
		s.on("GET "+testSubscription+"/providers/Microsoft."+provider, answer(200, `{"registrationState":"Registered"}`))
	}
	return s, c
}

func (s *stub) inspect(c resources.Cluster, o azure.PreflightOptions) string {
	s.t.Helper()
	findings, err := s.Preflight(s.t.Context(), c, o)
	must(s.t, err)
	return lines(findings)
}

func TestRecordedSizesAreJudged(t *testing.T) {
	const old, recent = "eastus2 eastus2-gpu-2023", "southcentralus southcentralus-2025"
	type machine = resources.Machine
	for _, tc := range []struct {
		listing, size string
		edit          func(*machine)
		want          []string
	}{
		{old, "standard_gs5-8", func(m *machine) { m.Count, m.AcceleratedNetworking, m.TrustedLaunch = 4, true, true }, []string{
			"the standardGSFamily vCPU quota in eastus2 is too small: 128 needed, 0 used, limit 100", "total regional vCPU quota",
			"error features gpu.accelerated_networking", "error features gpu.trusted_launch",
		}},
		{old, "Standard_GS5-8", func(m *machine) { m.Count, m.Spot = 4, true }, []string{"error quota gpu.spot: the spot vCPU quota"}},
		{old, "Standard_NC4as_T4_v3", func(m *machine) { m.DataDisks = make([]resources.DataDisk, 9) }, []string{"takes 8 data disks, not 9", "warning quota gpu.instances: Azure lists no"}},
		{old, "Standard_NC4as_T4_v2", nil, []string{"error size gpu.size", "did you mean Standard_NC4as_T4_v3?"}},
		{old, "Standard_NC24r_Promo", nil, []string{"was retired on 2023-09-06", "restricted for this subscription in eastus2 (NotAvailableForSubscription)"}},
		{old, "Standard_HB120rs_v3", nil, []string{"error size gpu.size: Standard_HB120rs_v3 is not among the sizes of eastus2"}},
		{recent, "Standard_A0", nil, []string{"error size gpu.size: Standard_A0 was retired on 2024-09-03", "error features gpu.os_storage_sku"}},
		{recent, "Standard_D2as_v6", func(m *machine) { m.EphemeralOSDisk = resources.CacheDisk }, []string{"boots only Gen2", "cannot have an ephemeral boot disk"}},
		{recent, "Standard_D128ds_v6", func(m *machine) { m.EphemeralOSDisk = resources.CacheDisk }, []string{"place it on NvmeDisk"}},
		{recent, "Standard_D16plds_v5", nil, []string{"error image gpu.image: Standard_D16plds_v5 is Arm64"}},
		{"uksouth zone-restricted", "Standard_M208ms_v2", func(m *machine) { m.Zones, m.Spot = []string{"2", "4"}, true }, []string{
			"restricted for this subscription in zone 2", "not offered in zone 4", "use zone 1 or 3", "error size gpu.spot",
		}},
	} {
		region, skus, _ := strings.Cut(tc.listing, " ")
		s, c := inRegion(t, region, skus)
		s.on("GET /skus/s/versions/1.0.0", recorded(t, "images/marketplace-gen1-with-plan"))
		if c.Machines[0].Size = tc.size; tc.edit != nil {
			tc.edit(&c.Machines[0])
		}
		says(t, s.inspect(c, skipping(preflight.CheckTerms)), tc.want...)
		equal(t, nil, s.writes)
	}
}

func TestNVMeNeedsAMarkedImageAndAGallery(t *testing.T) {
	s, c := inRegion(t, "southcentralus", "southcentralus-2025")
	c.Machines = []resources.Machine{windowsMachine(resources.VM, "builder", 1)}
	c.Machines[0].Size = "Standard_D2as_v6"
	o := skipping(preflight.CheckQuota)
	s.on("GET /skus/s/versions/1.0.0", answer(200, `{"properties":{"hyperVGeneration":"V2"}}`))
	says(t, s.inspect(c, o), "error image builder.image: Standard_D2as_v6 boots only from NVMe")
	s.on("GET /skus/s/versions/1.0.0", recorded(t, "images/marketplace-gen2-features"))
	equal(t, "", s.inspect(c, o))

	s.put(library+"images/taken", `{"tags":{"azrig-recipe":"other"}}`)
	s.put(library+"galleries/g/images/old", `{"properties":{"hyperVGeneration":"V1"}}`)
	o.Captures = []azure.Target{
		{Capture: resources.Capture{VM: "builder", Group: "images", Name: "taken"}, Recipe: "r1"},
		{Capture: resources.Capture{VM: "builder", Group: "images", Gallery: "g", Name: "old"}, Recipe: "r1"},
	}
	says(t, s.inspect(c, o), "error capture builder.managed: Standard_D2as_v6 boots only from NVMe", "images/taken exists", "has Hyper-V generation V1")
}

func TestMissingPermissionOnlyWarns(t *testing.T) {
	for _, route := range []string{
		"GET /resourcegroups/rg", "GET /Microsoft.Compute/skus", "GET /usages", "GET /skus/s/versions", "GET /agreements/current",
		"GET " + testSubscription + "/providers/Microsoft.Network", "POST /validate",
	} {
		synctest.Test(t, func(t *testing.T) {
			s, c := inRegion(t, "southcentralus", "southcentralus-2025")
			c.Machines[0].Size = "Standard_D4s_v3"
			s.on("GET /skus/s/versions/1.0.0", recorded(t, "images/marketplace-gen1-with-plan"))
			s.on("GET /agreements/current", answer(200, `{"properties":{"accepted":true}}`))
			equal(t, "", s.inspect(c, azure.PreflightOptions{}))
			s.on(route, recorded(t, "errors/403-authorization-failed"))
			time.Sleep(time.Minute) // for which the sizes are remembered
			got := s.inspect(c, azure.PreflightOptions{})
			says(t, got, "warning ", "could not check", "AuthorizationFailed")
			equal(t, false, strings.Contains("\n"+got, "\nerror "))
		})
	}
}

func TestSizesAreListedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := inRegion(t, "eastus2", "eastus2-gpu-2023")
		listingsAfter := func(pause time.Duration) int {
			time.Sleep(pause)
			sizes, err := s.Sizes(t.Context(), "eastus2")
			must(t, err)
			equal(t, 5, len(sizes))
			return strings.Count(strings.Join(s.requests, " "), "/Microsoft.Compute/skus?")
		}
		equal(t, 1, listingsAfter(0))
		equal(t, 1, listingsAfter(59*time.Second))
		equal(t, 2, listingsAfter(time.Second))
	})
}

func TestAnUnknownSubscriptionIsNotARegionWithoutSizes(t *testing.T) {
	s, _ := inRegion(t, "eastus2", "eastus2-gpu-2023")
	s.on("GET /Microsoft.Compute/skus", refusal(404, "SubscriptionNotFound"))
	if _, err := s.Sizes(t.Context(), "eastus2"); err == nil || !strings.Contains(err.Error(), "SubscriptionNotFound") {
		t.Errorf("got %v", err)
	}
}

func TestAzuresOwnValidationComesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := inRegion(t, "southcentralus", "southcentralus-2025")
		c.Machines[0].Size, c.Machines[0].Password = "Standard_D4s_v3", lookedUp(resources.VaultSecret, "safe", "pw")
		s.on("POST /validate", recorded(t, "deployments/invalid-template"))
		says(t, s.inspect(c, azure.PreflightOptions{}), "error template .: Azure refuses the template: InvalidTemplate")
		equal(t, false, strings.Contains(strings.Join(s.requests, " "), "vault"))
		s.on("POST /validate", answer(400, `{"error":{"code":"InvalidTemplateDeployment","details":[{"code":"QuotaExceeded","message":"m"}]}}`))
		equal(t, "", s.inspect(c, skipping(preflight.CheckQuota)))
		s.on("POST /validate", refusal(503, "ServiceUnavailable"))
		says(t, s.inspect(c, azure.PreflightOptions{}), "warning template")
		for code, status := range map[string]int{"ResourceGroupNotFound": 404, "ResourceGroupBeingDeleted": 409} {
			s.on("POST /validate", refusal(status, code))
			says(t, s.inspect(c, azure.PreflightOptions{}), "note template .: Azure has not validated the template, as group rg is being deleted")
		}
		s.on("GET /resourcegroups/rg", recorded(t, "errors/404-resource-group"))
		says(t, s.inspect(c, azure.PreflightOptions{}), "note template .: Azure has not validated the template, as group rg does not exist yet")
	})
}

func TestSizesSayWhatCanBeHad(t *testing.T) {
	s, _ := inRegion(t, "eastus2", "eastus2-gpu-2023")
	describe := func() []string {
		sizes, err := s.Sizes(t.Context(), "East US 2")
		must(t, err)
		return list.Map(sizes, func(s azure.Size) string {
			return fmt.Sprintln(s.Name, s.GPUs, s.RDMA, s.Zones, s.Restriction, s.Retirement, s.Hosts, s.SpotHosts, s.Available)
		})
	}
	equal(t, []string{
		"Standard_GS5-8 0 no [1 2 3]   3 3 true\n",
		"Standard_NC24ads_A100_v4 1 no [3]   -1 4 true\n",
		"Standard_NC24r_Promo 4 yes [] NotAvailableForSubscription 2023-09-06 2 0 false\n",
		"Standard_NC4as_T4_v3 1 no [1 2 3]   -1 25 true\n",
		"Standard_ND96amsr_A100_v4 8 yes [3]   -1 0 true\n",
	}, describe())
	s.on("GET /usages", recorded(t, "errors/403-authorization-failed"))
	says(t, describe()[0], "-1 -1 true")
	_, err := s.Sizes(t.Context(), "nowhere")
	says(t, err.Error(), `no sizes in "nowhere"`)
}

func TestAnImageGoesOnlyToPhysicalRegions(t *testing.T) {
	s, c := inRegion(t, "southcentralus", "southcentralus-2025")
	c.Machines = []resources.Machine{windowsMachine(resources.VM, "builder", 1)}
	c.Machines[0].Size = "Standard_D4s_v3"
	o := azure.PreflightOptions{Captures: []azure.Target{{Capture: resources.Capture{VM: "builder", Group: "images", Gallery: "g", Name: "n", Regions: []string{"eastus", "europe"}}, Recipe: "r1"}}}
	const route = "GET " + testSubscription + "/locations"
	s.on(route, answer(200, `{"value":[{"name":"eastus"},{"name":"europe","metadata":{"regionType":"Logical"}}]}`))
	equal(t, "error capture builder.regions: the subscription has no region europe to copy image n to; see the names with: az account list-locations", s.inspect(c, o))
	s.on(route, refusal(403, "AuthorizationFailed"))
	says(t, s.inspect(c, o), "warning capture .: could not check the images' regions")
}

func TestPartitionsQuotaCountsItsNodesOnce(t *testing.T) {
	s, c := inRegion(t, "eastus2", "eastus2-gpu-2023")
	m := c.Machines[0]
	m.Kind, m.Size, m.Count, c.Machines = resources.VM, "Standard_GS5-8", 4, nil
	o := azure.PreflightOptions{Partitions: []preflight.Partition{{Machine: m}}}
	says(t, s.inspect(c, o), "warning quota gpu.instances: for gpu to reach 4 nodes, the standardGSFamily vCPU quota in eastus2 is too small: 128 needed")
	o.Partitions[0].Existing = 1
	equal(t, "", s.inspect(c, o))
}
