package controlplane

import (
	"net/http"
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider/quota"
)

const (
	testRegion = "/subscriptions/" + testSubscription + "/providers/Microsoft.Compute/locations/westeurope"
	h100Family = "standardNDSH100v5Family"
)

// validate returns the codes of a validation's error, from the outside in.
func (r *rig) validate(d draft) (codes []string) {
	r.Helper()
	r.do("PUT", testGroup, object{"location": "westeurope"})
	a := r.send("POST", id(arm.TypeDeployment, "d")+"/validate", d.request(testKey))
	if a.status == http.StatusAccepted {
		a = r.send("GET", a.header.Get("Location"), nil)
	}
	for why := a.body.Object("error"); why != nil; why = arm.Primary(why.Objects("details")) {
		codes = append(codes, why.Text("code"))
	}
	return codes
}

// room returns what a quota has in use, and whether any is left.
func (r *rig) room(quota string) []any {
	for _, usage := range r.get(testRegion + "/usages").Objects("value") {
		if usage.Is("name.value", quota) {
			return []any{usage.Int("currentValue"), usage.Int("limit") > usage.Int("currentValue")}
		}
	}
	return nil
}

func TestValidationIsPolledAndCreatesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.draft(cluster())
	equal(t, "no group", r.send("POST", id(arm.TypeDeployment, "d")+"/validate", d.request(testKey)).code(), "ResourceGroupNotFound")
	r.do("PUT", testGroup, object{"location": "westeurope"})
	a := r.send("POST", id(arm.TypeDeployment, "d")+"/validate", d.request(testKey))
	result := r.send("GET", a.header.Get("Location"), nil)
	equal(t, "answers", []int{a.status, result.status, len(result.body.Objects("properties.validatedResources"))}, []int{202, 200, len(d.Objects("resources"))})
	s := must(r.View())
	equal(t, "resources and deployments", len(s.Resources)+len(s.Deployments), 0)
}

func TestValidationAndDeploymentRefuseAlike(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil func(draft)
		codes []string
	}{
		"retired size": {set(arm.TypeScaleSet, "sku.name", "Standard_HB60rs"), []string{"InvalidTemplateDeployment", "SkuNotAvailable"}},
		"terms":        {set(arm.TypeVM, "plan", object{"publisher": "a", "product": "b", "name": "c"}), []string{"MarketplacePurchaseEligibilityFailed", "BadRequest"}},
		"801 resources": {func(d draft) {
			d.of(arm.TypeNIC).Set("copy", object{"name": "many", "count": 800})
			d.of(arm.TypeNIC).Set("name", "[concat('n', copyIndex())]")
		}, []string{"InvalidTemplate"}},
		"4 MB": {set(arm.TypeVM, "comments", strings.Repeat("x", 4<<20)), []string{"RequestContentTooLarge"}},
	} {
		r := newRig(t)
		d := r.draft(cluster())
		test.spoil(d)
		equal(t, name, r.validate(d), test.codes)
		equal(t, name, r.deploy(d, testKey), map[string]string{"": test.codes[0]})
	}
}

func TestQuotaIsCountedAndEnforced(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	r.do("PUT", testRegion+"/providers/Microsoft.Quota/quotas/"+h100Family, object{"properties": object{"limit": object{"value": 2 * 96}}})
	r.build(c)
	equal(t, "usages", [][]any{r.room(h100Family), r.room(quota.RegionalCores), r.room(quota.SpotCores)}, [][]any{{192, false}, {196, true}, {0, true}})
	equal(t, "what exists needs no more", r.validate(r.draft(c)), nil)
	c.Machines[1].Count = 3
	equal(t, "one more", r.validate(r.draft(c)), []string{"InvalidTemplateDeployment", "QuotaExceeded"})
	equal(t, "a resize", r.try("PATCH", id(arm.TypeScaleSet, "gpu"), object{"sku": object{"capacity": 3}}), "OperationNotAllowed")
	c.Machines[1].Name, c.Machines[1].Spot = "spot", true
	r.build(c)
	equal(t, "Spot has its own", [][]any{r.room(h100Family), r.room(quota.SpotCores)}, [][]any{{192, false}, {288, true}})
}

func TestWhatTheQuotaFaultsShow(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fault                fault.Fault
		gpus, others, passes bool
	}{
		{fault.Fault{Kind: fault.Quota, Target: ""}, false, false, false}, {fault.Fault{Kind: fault.Quota, Target: h100}, false, true, false},
		{fault.Fault{Kind: fault.Quota, Target: "gpu"}, true, true, false}, {fault.Fault{Kind: fault.LateQuota, Target: ""}, true, true, true},
	} {
		r := newRig(t, test.fault)
		equal(t, test.fault.String(), []any{r.room(h100Family)[1], r.room("standardDSv3Family")[1], r.validate(r.draft(cluster())) == nil},
			[]any{test.gpus, test.others, test.passes})
	}
	r := newRig(t)
	r.build(cluster())
	equal(t, "a target that exists", r.another(fault.Fault{Kind: fault.Quota, Target: "gpu"}).room(h100Family), []any{192, false})
}

func TestSKUsFollowTheSizeTable(t *testing.T) {
	t.Parallel()
	skus := newRig(t).get(arm.SubscriptionID(testGroup) + "/providers/Microsoft.Compute/skus?$filter=location+eq+'westeurope'").Objects("value")
	facts := func(size string, capabilities ...string) []string {
		sku := arm.Named(skus, size)
		return append(arm.Map(capabilities, func(name string) string { return arm.Named(sku.Objects("capabilities"), name).Text("value") }),
			arm.Primary(sku.Objects("restrictions")).Text("reasonCode"))
	}
	equal(t, "count", len(skus), len(resources.Sizes()))
	equal(t, h100, facts(h100, "vCPUs", "GPUs", "HyperVGenerations", "RdmaEnabled"), []string{"96", "8", "V2", "True", ""})
	equal(t, "retired", facts("Standard_HB60rs", "RetirementDateUtc"), []string{"08/31/2024", "NotAvailableForSubscription"})
}

func TestMarketplaceImagesAreDescribed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	describe := func(urn string) []string {
		p := strings.Split(urn, ":")
		image := r.get(testRegion + "/publishers/" + p[0] + "/artifacttypes/vmimage/offers/" + p[1] + "/skus/" + p[2] + "/versions/1.0.0").Object("properties")
		return []string{image.Text("hyperVGeneration"), image.Text("architecture"), image.Text("plan.name"),
			arm.Named(image.Objects("features"), "DiskControllerTypes").Text("value"), image.Text("imageDeprecationStatus.imageState")}
	}
	equal(t, "CentOS", describe("OpenLogic:CentOS:7.7"), []string{"V1", "x64", "", "", "ScheduledForDeprecation"})
	equal(t, "AlmaLinux", describe(alma), []string{"V2", "x64", "9-hpc-gen2", "SCSI, NVMe", "Active"})
	equal(t, "unknown", describe("a:b:c"), []string{"", "", "", "", "Active"})
	skus := r.send("GET", testRegion+"/publishers/OpenLogic/artifacttypes/vmimage/offers/CentOS/skus", nil)
	equal(t, "a Gen2 twin", arm.Named(skus.list, "7_7-gen2").Text("location"), "westeurope")
}

func TestTermsAndProvidersGateAMachine(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cluster()
	c.Machines[1].Image = marketplace(alma)
	contains(t, r.client.Deploy(r.ctx, c, testKey, nil), "not accepted the legal terms")
	equal(t, "unsigned", r.try("PUT", agreement(alma), object{"properties": object{"accepted": true}}), "BadRequest")
	r.accept(alma)
	r.build(c)

	subscription := arm.SubscriptionID(testGroup)
	equal(t, "subscription", r.get(subscription).Text("subscriptionId"), testSubscription)
	r.do("POST", subscription+"/providers/Microsoft.Compute/unregister", nil)
	states := map[string]int{}
	for _, provider := range r.get(subscription + "/providers").Objects("value") {
		states[provider.Text("registrationState")]++
	}
	equal(t, "unregistered", states["Unregistered"], 1)
	equal(t, "a write", r.try("PUT", id(arm.TypeGallery, "g"), object{"location": "westeurope"}), "MissingSubscriptionRegistration")
	r.do("POST", subscription+"/providers/Microsoft.Compute/register", nil)
	r.do("PUT", id(arm.TypeGallery, "g"), object{"location": "westeurope"})
}

func TestNoPriceIsMadeUp(t *testing.T) {
	t.Parallel()
	a := newRig(t).send("GET", "https://prices.azure.com/api/retail/prices?api-version=2023-01-01-preview", nil)
	equal(t, "prices", []any{a.status, a.body.Get("Items"), a.body.Has("NextPageLink")}, []any{200, []any{}, false})
}
