package sdk

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
)

// deprovisionedHead builds one VM in the local cloud, and marks it as ready for capture.
func (r *rehearsed) deprovisionedHead() (resources.Cluster, azure.Host) {
	c := bootingFrom(resources.Image{Publisher: "almalinux", Offer: "almalinux-hpc", SKU: "9-hpc-gen2", Version: "latest"})
	c.Machines = c.Machines[:1]
	_, err := r.AcceptTerms(r.ctx, c, azure.DeployOptions{})
	must(r.t, err)
	head := r.build(c)[0]
	must(r.t, r.Images.SetStage(r.ctx, head, azure.StageDeprovisioned))
	return c, head
}

func TestADefinitionThatTakesNoVMIsReachedThroughAManagedImage(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c, head := r.deprovisionedHead()
	must(t, r.Images.PrepareCapture(r.ctx, c, head, resources.Capture{Group: "images", Gallery: "g", Name: "other"}, "r1", nil))
	sibling, err := r.api.Definitions.Get(r.ctx, "images", "g", "other", nil)
	must(t, err)
	silent := sibling.Properties
	silent.Features = nil
	silent.ProvisioningState = nil
	silent.Identifier.Offer = new("cuda")
	must(t, r.putDefinition(silent))

	image, err := r.Images.Capture(r.ctx, c, head, galleryTarget(), "r1", nil)
	must(t, err)
	equal(t, "1.0.0", image.Version)
	says(t, strings.Join(r.writes, "\n"), "/images/azrig-staging-head")
	left, err := r.reader.ListManaged(r.ctx, "")
	must(t, err)
	equal(t, 0, len(left))

	// One that an interruption left goes with the VM.
	r.arrange(http.MethodPut, "/resourceGroups/rg/providers/Microsoft.Compute/images/azrig-staging-head",
		`{"location":"eastus","properties":{"hyperVGeneration":"V2","sourceVirtualMachine":{"id":"`+head.ResourceID+`"}}}`)
	must(t, r.DeleteBuilder(r.ctx, c, "head", nil))
	left, err = r.reader.ListManaged(r.ctx, "")
	must(t, err)
	equal(t, 0, len(left))
	equal(t, 3, len(r.build(bootingFrom(resources.Image{Group: "images", Name: "cuda"}))))
}

func (r *rehearsed) putDefinition(properties *armcompute.GalleryImageProperties) error {
	definition := armcompute.GalleryImage{Location: new("eastus"), Properties: properties}
	return api.Await(r.ctx, func(ctx context.Context) (*runtime.Poller[armcompute.GalleryImagesClientCreateOrUpdateResponse], error) {
		return r.api.Definitions.BeginCreateOrUpdate(ctx, "images", "g", "cuda", definition, nil)
	})
}

func TestOnlyAGen2DefinitionStatesThatItIsStandard(t *testing.T) {
	for generation, stated := range map[string]bool{"V1": false, "V2": true} {
		s, vm := withBuilder(t, "PowerState/running")
		child(vm, "instanceView")["hyperVGeneration"] = generation
		must(t, s.Images.PrepareCapture(t.Context(), testCluster(), builder(), galleryTarget(), "r1", nil))
		equal(t, []string{"PUT resourcegroups/images", "PUT galleries/g", "PUT images/cuda"}, s.writes)
		equal(t, stated, strings.Contains(s.sent["PUT images/cuda"], `{"name":"SecurityType","value":"Standard"}`))
	}
}

func TestAVMThatCannotBeStagedIsRefusedAnOptionalSecurityType(t *testing.T) {
	s, vm := withBuilder(t)
	child(vm, "securityProfile")["securityType"] = "TrustedLaunch"
	s.put(definition, `{"properties":{"hyperVGeneration":"V2","osType":"Linux","osState":"Generalized","purchasePlan":{"publisher":"p","product":"o","name":"s"},
		"features":[{"name":"SecurityType","value":"TrustedLaunchSupported"}]}}`)
	s.refused(s.Images.PrepareCapture(t.Context(), testCluster(), builder(), galleryTarget(), "r1", nil), "has security type TrustedLaunchSupported, but VM builder needs")
}

func TestAGalleryNameOfAnotherGroupIsRefused(t *testing.T) {
	s := newStub(t)
	s.on("GET "+testSubscription+"/providers/Microsoft.Compute/galleries",
		answer(200, `{"value":[{"name":"G","id":"`+groups+`elsewhere/providers/Microsoft.Compute/galleries/G"}]}`))
	_, err := s.Images.Captured(t.Context(), galleryTarget(), "r1")
	s.refused(err, "group elsewhere has a gallery g")
}

func TestEitherDefaultGalleryStandsForTheOneThatExists(t *testing.T) {
	const plain, derived = "azrig", "azrig_images"
	for _, present := range [][]string{{plain}, {derived}, {plain, derived}} {
		s := newStub(t)
		for _, gallery := range present {
			s.put(library+"galleries/"+gallery, `{}`)
			s.put(library+"galleries/"+gallery+"/images/cuda", `{}`)
			s.put(library+"galleries/"+gallery+"/images/cuda/versions/1.0.0", `{"location":"eastus"}`)
		}
		target, err := s.Images.SettleTarget(t.Context(), resources.Capture{Group: "images", Gallery: derived})
		must(t, err)
		equal(t, present[len(present)-1], target.Gallery)
		for _, named := range []string{plain, derived} {
			meant := present[max(slices.Index(present, named), 0)]
			for _, image := range []resources.Image{{Group: "images", Gallery: named, Name: "cuda", Version: "1.0.0"}, {ID: library + "galleries/" + named + "/images/cuda"}} {
				src, err := s.Images.Resolve(t.Context(), testCluster(), image)
				must(t, err)
				equal(t, library+"galleries/"+meant+"/images/cuda/versions/1.0.0", src.String())
			}
		}
	}
}

func TestARegionsOwnExclusionFromLatestWins(t *testing.T) {
	s := newStub(t)
	s.put(definition, `{}`)
	for version, publishing := range map[string]string{
		"1.0.0": `"excludeFromLatest":true,"targetRegions":[{"name":"West US"},{"name":"East US","excludeFromLatest":false}]`,
		"2.0.0": `"targetRegions":[{"name":"West US"},{"name":"East US","excludeFromLatest":true}]`,
	} {
		s.put(definition+"/versions/"+version, `{"location":"westus","properties":{"publishingProfile":{`+publishing+`}}}`)
	}
	for region, version := range map[string]string{"eastus": "1.0.0", "westus": "2.0.0"} {
		src, err := s.Images.Resolve(t.Context(), resources.Cluster{Location: region}, resources.Image{ID: definition})
		must(t, err)
		equal(t, definition+"/versions/"+version, src.String())
	}
}

func TestAnImageOfAnotherSubscriptionBringsItsPlanAndGeneration(t *testing.T) {
	s := newStub(t)
	theirs := strings.Replace(definition, testSubscription, "11111111-1111-1111-1111-111111111111", 1)
	s.put(theirs, `{"properties":{"hyperVGeneration":"V2","purchasePlan":{"publisher":"x","product":"y","name":"z"}}}`)
	s.put(theirs+"/versions/1.0.0", `{"location":"eastus"}`)
	src, err := s.Images.Resolve(t.Context(), resources.Cluster{Location: "eastus"}, resources.Image{ID: theirs})
	must(t, err)
	equal(t, []string{theirs + "/versions/1.0.0", "x:y:z", "V2"}, []string{src.String(), live.FormatPlan(src.Plan), src.Traits.Generation})
}

func TestMarketplaceLatestIsTheHighestNumber(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	src, err := r.Images.Resolve(r.ctx, resources.Cluster{Location: "eastus"}, resources.Image{Publisher: "almalinux", Offer: "almalinux-x86_64", SKU: "8-gen2", Version: "latest"})
	must(t, err)
	equal(t, "almalinux:almalinux-x86_64:8-gen2:8.10.0", src.String())
}
