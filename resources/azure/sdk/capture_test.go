package sdk

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"azrig/resources"
	"azrig/resources/azure"
)

const (
	builderID  = compute + "virtualMachines/builder"
	definition = library + "galleries/g/images/cuda"
)

func builder() azure.Host { return azure.Host{Name: "builder", ResourceID: builderID, VMID: "id-1"} }

func managedTarget() resources.Capture { return resources.Capture{Group: "images", Name: "cuda"} }

func galleryTarget() resources.Capture {
	return resources.Capture{Group: "images", Gallery: "g", Name: "cuda"}
}

// withBuilder returns a stub that has a deprovisioned VM, and that VM's properties.
func withBuilder(t *testing.T, codes ...string) (*stub, object) {
	s := newStub(t)
	vm := s.put(builderID, `{"location":"eastus","tags":{"azrig-stage":"deprovisioned"},"plan":{"publisher":"p","product":"o","name":"s"},
		"properties":{"vmId":"id-1","hardwareProfile":{"vmSize":"Standard_ND96asr_v4"},"instanceView":{"hyperVGeneration":"V2"},
		"storageProfile":{"osDisk":{"name":"d"},"imageReference":{"publisher":"p","offer":"o","sku":"s","version":"latest","exactVersion":"7.0.1"}}}}`)
	var states []object
	for _, code := range codes {
		states = append(states, object{"code": code})
	}
	child(vm, "properties", "instanceView")["statuses"] = states
	return s, child(vm, "properties")
}

func (s *stub) capture(target resources.Capture, recipe string) (azure.Image, error) {
	s.forget()
	return s.Images.Capture(s.t.Context(), testCluster(), builder(), target, recipe, s.report)
}

func (s *stub) mustCapture(target resources.Capture, recipe string, writes ...string) azure.Image {
	s.t.Helper()
	image, err := s.capture(target, recipe)
	must(s.t, err)
	equal(s.t, writes, s.writes)
	return image
}

// replaySequence scripts a recorded sequence, and returns the path of its last request.
func (s *stub) replaySequence(name string) (last string) {
	for _, e := range decode[[]exchange](s.t, readRecording(s.t, name)) {
		u, err := url.Parse(e.URL)
		must(s.t, err)
		last = u.Path
		route := strings.ToLower(e.Method + " /" + path.Base(last))
		s.scripts[route] = append(s.scripts[route], e)
	}
	return last
}

// absentAtFirst has a scripted resource not found for its first reads.
func (s *stub) absentAtFirst(name string, reads int) {
	route := strings.ToLower("GET /" + name)
	s.scripts[route] = append(slices.Repeat([]exchange{refusal(404, "NotFound")}, reads), s.scripts[route]...)
}

func TestRecordedCaptureToAManagedImage(t *testing.T) {
	s, _ := withBuilder(t, "PowerState/running")
	id := s.replaySequence("images/capture-sequence")
	target := resources.Capture{Group: "images", Name: path.Base(id)}
	s.absentAtFirst(target.Name, 1)
	put := "PUT images/" + target.Name
	equal(t, id, s.mustCapture(target, "r1", "PUT resourcegroups/images", "POST builder/deallocate", "POST builder/generalize", put).ID)
	says(t, s.sent[put], `"hyperVGeneration":"V2"`, `"sourceVirtualMachine":{"id":"`+builderID, `"azrig-recipe":"r1"`, `"azrig-plan":"p:o:s"`, `"azrig-base-image":"p:o:s:7.0.1"`)
}

func TestRecordedCaptureToAGallery(t *testing.T) {
	s, vm := withBuilder(t, "OSState/generalized")
	child(vm, "instanceView")["hyperVGeneration"] = "V1" // as the recorded definition is, which has no plan either
	delete(s.doc(builderID), "plan")
	id := s.replaySequence("images/gallery-sequence")
	s.on("GET /5d9b4aca-16bf-4de2-8469-1f092abc97ce", answer(200, `{"status":"Succeeded"}`)) // the recording skips these two polls
	s.on("GET /ab4bb3a5-e063-4f5d-843a-7f977ceaa93a", answer(200, `{"status":"Succeeded"}`))
	s.on("GET /SampleImages/versions", answer(200, `{"value":[`+string(s.scripts["get /0.0.4"][0].Body)+`]}`))
	s.absentAtFirst("jsimf3617072b", 1)
	s.absentAtFirst("SampleImages", 3)
	image := s.mustCapture(resources.Capture{Group: "images", Gallery: "jsimf3617072b", Name: "SampleImages", Version: "0.0.4"}, "r1",
		"PUT resourcegroups/images", "PUT galleries/jsimf3617072b", "PUT images/SampleImages", "PUT versions/0.0.4")
	equal(t, id, image.ID)
}

func TestDefinitionIsMadeFromTheVM(t *testing.T) {
	s, vm := withBuilder(t, "PowerState/deallocated")
	child(vm, "hardwareProfile")["vmSize"] = "Standard_D4ps_v6"
	child(vm, "securityProfile")["securityType"] = "TrustedLaunch"
	child(vm, "storageProfile")["diskControllerType"] = "NVMe"
	_, err := s.capture(managedTarget(), "r1")
	s.refused(err, "into a gallery")
	image := s.mustCapture(galleryTarget(), "r1", "PUT resourcegroups/images", "PUT galleries/g", "PUT images/cuda", "POST builder/generalize", "PUT versions/1.0.0")
	equal(t, azure.Image{ID: definition + "/versions/1.0.0", Group: "images", Gallery: "g", Name: "cuda", Version: "1.0.0", HyperVGeneration: "V2",
		State: "Succeeded", Regions: []azure.Region{{Name: "eastus", Replicas: 1}}, Cluster: testCluster().Name, VM: "builder", Base: "p:o:s:7.0.1", Contents: azure.Contents{Recipe: "r1"}}, image)
	says(t, s.sent["PUT images/cuda"], `"hyperVGeneration":"V2"`, `"architecture":"Arm64"`, `"value":"TrustedLaunch"`, `"value":"SCSI,NVMe"`,
		`"purchasePlan":{"name":"s","product":"o","publisher":"p"}`)
	says(t, s.sent["PUT versions/1.0.0"], `"virtualMachineId":"`+builderID)

	child(vm, "instanceView")["hyperVGeneration"] = "V1"
	_, err = s.capture(galleryTarget(), "r2")
	s.refused(err, "has Hyper-V generation V2, but VM builder needs Hyper-V generation V1")
}

func TestEachChangeOfRecipeGetsTheNextVersion(t *testing.T) {
	s, _ := withBuilder(t, "OSState/generalized")
	_, err := s.capture(galleryTarget(), "r1")
	must(t, err)
	s.mustCapture(galleryTarget(), "r1")
	s.mustCapture(galleryTarget(), "r2", "PUT versions/1.0.1")
	s.mustCapture(galleryTarget(), "r1", "PUT versions/1.0.2") // or clusters would go on booting r2

	fixed := galleryTarget()
	fixed.Version = "1.0.1"
	s.forget()
	_, err = s.Images.Captured(t.Context(), fixed, "r1")
	s.refused(err, "versions/g/cuda/1.0.1 exists")
}

func TestOnlyAFinishedImageCounts(t *testing.T) {
	for state, finished := range map[string]bool{"Succeeded": true, "Updating": true, "Creating": false, "Failed": false} {
		s := newStub(t)
		image := `{"tags":{"azrig-recipe":"r1"},"properties":{"provisioningState":"` + state + `"}}`
		s.put(library+"images/cuda", image)
		s.put(definition, `{}`)
		s.put(definition+"/versions/1.0.0", image)
		for _, target := range []resources.Capture{managedTarget(), galleryTarget()} {
			got, err := s.Images.Captured(t.Context(), target, "r1")
			must(t, err)
			equal(t, finished, got != nil)
		}
		if _, err := s.Images.Captured(t.Context(), managedTarget(), "r2"); state == "Failed" {
			must(t, err)
		} else {
			s.refused(err, "images/cuda exists")
		}
	}
}

func TestInterruptedImageIsAwaitedAndFailedOneReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := withBuilder(t, "OSState/generalized")
		s.put(groups+"images", `{}`)
		at := func(state string) exchange {
			return answer(200, `{"tags":{"azrig-recipe":"r1"},"properties":{"provisioningState":"`+state+`"}}`)
		}
		s.on("GET /images/cuda", at("Creating"), at("Creating"), at("Succeeded"))
		s.mustCapture(managedTarget(), "r1")
		s.on("GET /images/cuda", at("Creating"), at("Failed"), exchange{})
		s.mustCapture(managedTarget(), "r1", "DELETE images/cuda", "PUT images/cuda")
		s.on("GET /images/cuda", at("Failed"))
		_, err := s.capture(managedTarget(), "r1")
		says(t, err.Error(), "ended as Failed")
	})
}

func TestFailedOperationEndsTheCapture(t *testing.T) {
	s, _ := withBuilder(t)
	s.put(groups+"images", `{}`)
	s.on("POST /deallocate", exchange{Status: 202, Headers: map[string]string{"Azure-AsyncOperation": "https://management.azure.com/op"}})
	s.on("GET /op", answer(200, `{"status":"Failed","error":{"code":"InternalExecutionError","message":"Oops."}}`))
	_, err := s.capture(managedTarget(), "r1")
	says(t, err.Error(), "virtualMachines/builder: InternalExecutionError: Oops.")
	equal(t, []string{"POST builder/deallocate"}, s.writes)
	equal(t, []string{"builder deallocating", "builder failed"}, s.progress)
}

func TestGenerationIsNeverGuessed(t *testing.T) {
	s, vm := withBuilder(t, "OSState/generalized")
	delete(child(vm, "instanceView"), "hyperVGeneration")
	disk := s.put(compute+"disks/d", `{}`)
	_, err := s.capture(managedTarget(), "r1")
	s.refused(err, "Hyper-V generation")
	child(disk, "properties")["hyperVGeneration"] = "V2"
	equal(t, "V2", s.mustCapture(managedTarget(), "r1", "PUT resourcegroups/images", "PUT images/cuda").HyperVGeneration)
}

func TestOnlyTheDeprovisionedVMItselfIsCaptured(t *testing.T) {
	s, vm := withBuilder(t)
	child(s.doc(builderID), "tags")["team"] = "ml"
	must(t, s.Images.SetStage(t.Context(), builder(), azure.StageDeprovisioning))
	equal(t, `{"azrig-stage":"deprovisioning","team":"ml"}`, encode(s.doc(builderID)["tags"]))
	_, err := s.capture(managedTarget(), "r1")
	s.refused(err, "not deprovisioned")
	vm["vmId"] = "id-2"
	s.refused(s.Images.SetStage(t.Context(), builder(), azure.StageDeprovisioned), "replaced")
	s.refused(s.Images.SetStage(t.Context(), azure.Host{ResourceID: compute + "virtualMachineScaleSets/gpu/virtualMachines/1"}, azure.StageDeprovisioned), "not a single VM")
}
