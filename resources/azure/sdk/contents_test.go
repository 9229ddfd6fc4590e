package sdk

import (
	"fmt"
	"testing"

	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
)

func TestUnsuitableTargetIsFoundBeforeDeprovisioning(t *testing.T) {
	s, vm := withBuilder(t, "PowerState/running")
	delete(child(s.doc(builderID), "tags"), tag.Stage)
	child(vm, "storageProfile")["diskControllerType"] = "NVMe"
	caveat, err := s.Images.CheckCapture(t.Context(), testCluster(), builder(), managedTarget(), "r1")
	must(t, err)
	says(t, caveat, "NVMe, which a managed image cannot declare")
	s.put(definition, `{"properties":{"hyperVGeneration":"V1"}}`)
	_, err = s.Images.CheckCapture(t.Context(), testCluster(), builder(), galleryTarget(), "r1")
	s.refused(err, "has Hyper-V generation V1, but VM builder needs Hyper-V generation V2")
}

// The local cloud, like Azure, boots none of these images without the plan.
func TestPlanIsCarriedThroughImagesOfImages(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	from := resources.Image{Publisher: "almalinux", Offer: "almalinux-hpc", SKU: "9-hpc-gen2", Version: "latest"}
	base := "almalinux:almalinux-hpc:9-hpc-gen2:1.0.0"
	_, err := r.AcceptTerms(r.ctx, bootingFrom(from), azure.DeployOptions{})
	must(t, err)
	for i, gallery := range []string{"", "g", "g", "", ""} {
		c := bootingFrom(from)
		c.Machines = c.Machines[:1]
		head, target := r.build(c)[0], resources.Capture{Group: "images", Gallery: gallery, Name: fmt.Sprint("image", i)}
		must(t, r.Images.SetStage(r.ctx, head, azure.StageDeprovisioned))
		image, err := r.Images.Capture(r.ctx, c, head, target, "r1", nil)
		must(t, err)
		equal(t, base, image.Base)
		must(t, r.DeleteVM(r.ctx, c, "head", nil))
		from, base = resources.Image{Group: "images", Name: target.Name}, image.ID
		src, err := r.Images.Resolve(r.ctx, c, from)
		must(t, err)
		equal(t, "almalinux:almalinux-hpc:9-hpc-gen2", live.FormatPlan(src.Plan))
	}
}

func TestOthersImagesAreNotListed(t *testing.T) {
	s := newStub(t)
	s.put(groups+"images", `{}`)
	s.put(library+"images/theirs", `{}`)
	s.put(library+"images/ours", `{"tags":{"azrig-recipe":"r1"},"properties":{"provisioningState":"Failed"}}`)
	images, err := s.Images.List(t.Context(), "images")
	must(t, err)
	equal(t, []string{"ours Failed"}, list.Map(images, func(i azure.Image) string { return i.Name + " " + i.State }))
}
