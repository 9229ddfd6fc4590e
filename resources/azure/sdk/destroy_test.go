package sdk

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources/azure"
)

func names(list []azure.Resource) []string {
	var all []string
	for _, r := range list {
		all = append(all, r.Name)
	}
	return all
}

func (s *stub) destroy(o azure.DestroyOptions) (azure.Destroyed, error) {
	s.forget()
	return s.Destroy(s.t.Context(), testCluster(), o, s.report)
}

func TestDestroyDeletesUsersBeforeWhatTheyUse(t *testing.T) {
	s, _ := built(t)
	s.put(compute+"disks/head_osdisk", `{}`)
	got, err := s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, []int{9, 0}, []int{len(got.Deleted), len(got.Kept)})
	equal(t, true, got.GroupDeleted)
	at := func(name string) int {
		return slices.IndexFunc(s.writes, func(w string) bool { return strings.HasSuffix(w, "/"+name) })
	}
	for _, order := range [][]string{{"head", "head_nic", "net", "net_nat", "net_nat_pip", "rg"}, {"gpu", "net"}, {"head", "head_osdisk"}, {"head_nic", "head_nsg"}, {"head_nic", "head_pip"}} {
		if at(order[0]) < 0 || !slices.IsSortedFunc(order, func(a, b string) int { return at(a) - at(b) }) {
			t.Errorf("want the order %v in %v", order, s.writes)
		}
	}
	got, err = s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, azure.Destroyed{}, got)
}

func TestDestroyKeepsImagesAndWhatIsNotItsOwn(t *testing.T) {
	s, _ := built(t)
	s.put(compute+"images/cuda", `{"tags":{"azrig-cluster":"train"}}`)
	s.put(compute+"galleries/g", `{"tags":{"azrig-cluster":"train"}}`)
	s.put(compute+"disks/data", `{}`)
	s.put(compute+"virtualMachines/theirs", `{"tags":{"azrig-cluster":"other"}}`)
	s.on("GET /rg/resources", answer(200, `{"value":[]}`), exchange{}) // a list that trails behind
	_, err := s.destroy(azure.DestroyOptions{WholeGroup: true})
	s.refused(err, "galleries/g, images/cuda")
	got, err := s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, []string{"data", "g", "cuda", "theirs"}, names(got.Kept))
	equal(t, false, got.GroupDeleted || slices.Contains(s.writes, "DELETE resourcegroups/rg"))
}

func TestADiskMadeByHandThroughAVMOutlivesIt(t *testing.T) {
	s, c := built(t)
	const fromImage = "head_disk2_0123456789abcdef0123456789abcdef"
	child(s.doc(compute+"virtualMachines/head"), "properties", "storageProfile")["dataDisks"] = []object{
		{"lun": 0, "name": fromImage, "createOption": "FromImage"},
		{"lun": 1, "name": "results", "createOption": "Empty", "deleteOption": "Detach"},
		{"lun": 2, "name": "head_DataDisk_2", "createOption": "Attach"},
	}
	s.put(compute+"disks/"+fromImage, `{}`)
	s.put(compute+"disks/results", `{"tags":{"azrig-cluster":"train"}}`)
	s.put(compute+"disks/head_DataDisk_2", `{}`)
	for range 2 {
		result, err := s.Destroy(t.Context(), c, azure.DestroyOptions{}, nil)
		must(t, err)
		equal(t, []string{"head_DataDisk_2", "results"}, names(result.Kept))
	}
}

func TestADiskThatIsListedButGoneIsNotKept(t *testing.T) {
	s, _ := built(t)
	s.put(compute+"disks/earlier_osdisk", `{}`)
	s.on("GET /disks/earlier_osdisk", refusal(404, "ResourceNotFound"))
	got, err := s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, []string(nil), names(got.Kept))
	equal(t, true, got.GroupDeleted)
}

func TestGroupThatAzrigDidNotMakeGoesOnlyOnRequest(t *testing.T) {
	s := newStub(t)
	s.put(groups+"rg", `{}`)
	must(t, s.deploy(testCluster()))
	got, err := s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, false, got.GroupDeleted || s.doc(groups+"rg") == nil)
	s.put(compute+"disks/data", `{}`)
	got, err = s.destroy(azure.DestroyOptions{WholeGroup: true})
	must(t, err)
	equal(t, []string{"data"}, names(got.Deleted))
	equal(t, []string{"DELETE resourcegroups/rg"}, s.writes)
}

func TestFailedDeletionIsAnErrorAndTheRestStillGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := built(t)
		s.on("DELETE /head_nic", refusal(400, "NicReservedForAnotherVm"), exchange{})
		s.on("DELETE /net", refusal(400, "InUseSubnetCannotBeDeleted"))
		s.on("DELETE /net_nat", refusal(400, "Induced"))
		got, err := s.destroy(azure.DestroyOptions{})
		says(t, err.Error(), "virtualNetworks/net: InUseSubnetCannotBeDeleted")
		equal(t, false, got.GroupDeleted || strings.Contains(err.Error(), "Induced"))
		equal(t, []string{"net_nat", "net"}, names(got.Kept))
	})
}

func TestASubnetThatStaysHeldNamesItsHolder(t *testing.T) {
	const refused = `{"error":{"code":"InUseSubnetCannotBeDeleted","message":"Subnet a is in use by ` + groups +
		`other/providers/Microsoft.Network/networkInterfaces/stray/ipConfigurations/one and cannot be deleted."}}`
	for deadline, waited := range map[time.Duration]time.Duration{time.Hour: 10 * time.Minute, time.Minute: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			s, c := built(t)
			s.on("DELETE /net", answer(400, refused))
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			start := time.Now()
			_, err := s.Destroy(ctx, c, azure.DestroyOptions{}, nil)
			says(t, err.Error(), "(networkInterfaces/stray in group other has an address in it;")
			equal(t, waited, time.Since(start).Round(time.Minute))
		})
	}
}

func TestDataStaysIfItsUsersCannotBeRead(t *testing.T) {
	s, _ := built(t)
	s.put(groups+"rg/providers/Microsoft.Storage/storageAccounts/homes", `{"tags":{"azrig-cluster":"train"}}`)
	s.on("GET /resourcegroups", refusal(409, "Induced"))
	got, err := s.destroy(azure.DestroyOptions{})
	says(t, err.Error(), "Induced")
	equal(t, []string{"homes"}, names(got.Kept))
}

func TestDestroyFirstCancelsARunningDeployment(t *testing.T) {
	s, _ := built(t)
	sequence := decode[[]exchange](t, readRecording(t, "deployments/cancel-sequence"))
	s.on("POST /cancel", sequence[1])
	s.on(getDeployment, recorded(t, "deployments/vm-running"), recorded(t, "deployments/vm-running"), sequence[2])
	_, err := s.destroy(azure.DestroyOptions{})
	must(t, err)
	equal(t, []string{"azrig-train cancelling", "azrig-train cancelled"}, s.progress[:2])
}

func TestDeleteVMTakesItsPartsAndNothingElse(t *testing.T) {
	s, c := built(t)
	s.put(compute+"virtualMachines/theirs", `{}`)
	s.refused(s.DeleteVM(t.Context(), c, "theirs", nil), "not tagged")
	s.put(compute+"disks/head_osdisk", `{}`)
	for range 2 {
		must(t, s.DeleteVM(t.Context(), c, "head", nil))
	}
	equal(t, []string{
		"DELETE disks/head_osdisk", "DELETE networkInterfaces/head_nic", "DELETE networkSecurityGroups/head_nsg",
		"DELETE publicIPAddresses/head_pip", "DELETE virtualMachines/head",
	}, slices.Sorted(slices.Values(s.writes)))
}
