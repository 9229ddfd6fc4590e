package sdk

import (
	"slices"
	"strings"
	"testing"

	"azrig/internal/armschema"
	"azrig/internal/testenv"
	"azrig/resources"
)

const putDeployment = "PUT deployments/azrig-train"

func TestFirstDeploymentMakesTheGroupAndPinsTheImage(t *testing.T) {
	s, _ := built(t)
	equal(t, `{"azrig-created-by":"train"}`, encode(s.doc(groups + "rg")["tags"]))
	says(t, s.sent[putDeployment], `"mode":"Incremental"`, `"sshPublicKey":{"value":"ssh-ed25519 KEY"}`, `"version":"1.0.0"`)
	if strings.Contains(s.sent[putDeployment], `"version":"latest"`) {
		t.Error("latest was left for Azure to resolve")
	}
}

func TestNothingToDoWritesNothing(t *testing.T) {
	s, c := built(t)
	s.publish("2.0.0")
	s.mustDeploy(c)
	says(t, strings.Join(s.progress, ","), "head unchanged", "gpu unchanged")
	c.Machines = c.Machines[:1] // the only one that needs the gateway
	s.mustDeploy(c)
}

func TestOnlyMissingFailedAndChangedResourcesAreDeployed(t *testing.T) {
	s, c := built(t)
	c.Machines[0].AllowFrom = []string{"192.0.2.1"}
	s.mustDeploy(c, "head_nsg")
	child(s.doc(compute+"virtualMachineScaleSets/gpu"), "properties")["provisioningState"] = "Failed"
	s.mustDeploy(c, "gpu")
	delete(s.docs, strings.ToLower(compute+"virtualMachines/head"))
	s.mustDeploy(c, "head")
	if strings.Contains(s.sent[putDeployment], "dependsOn") {
		t.Error("the template depends on a resource that it lacks")
	}
}

func TestNewerLatestNeverReachesAnExistingMachine(t *testing.T) {
	s, c := built(t)
	c.Machines[0].Name, c.Machines[0].Count, c.Machines[0].PublicIP = "n", 2, false
	s.mustDeploy(c, "n0001_nic", "n0001", "n0002_nic", "n0002")
	s.publish("2.0.0")
	c.Machines[0].Count, c.Machines[1].Count = 3, 3
	s.mustDeploy(c, "n0003_nic", "n0003", "gpu")
	equal(t, 2, strings.Count(s.sent[putDeployment], `"version":"1.0.0"`))
}

func TestCapacityIsNeverLowered(t *testing.T) {
	s, c := built(t)
	c.Machines[1].Count = 1
	s.mustDeploy(c)
	c.Machines[1].Overprovision = true
	s.mustDeploy(c, "gpu")
	says(t, s.sent[putDeployment], `"capacity":2`)
}

func TestStagedVMIsNeverDeployedAgain(t *testing.T) {
	s, c := built(t)
	vm := s.doc(compute + "virtualMachines/head")
	child(vm, "tags")["azrig-stage"], child(vm, "properties")["provisioningState"] = "deprovisioning", "Failed"
	c.Machines[0].Size, c.Machines[0].AcceleratedNetworking = "Standard_D8s_v5", true
	s.mustDeploy(c)
}

func TestUntaggedMachineIsUsedAndAnotherClustersRefused(t *testing.T) {
	s, c := built(t)
	c.Machines[0].Size = "Standard_D8s_v5"
	vm := s.doc(compute + "virtualMachines/head")
	vm["tags"] = nil
	s.mustDeploy(c)
	vm["tags"] = object{"Azrig-Cluster": "other"}
	s.refused(s.deploy(c), "virtualMachines/head", `cluster "other"`)
}

func TestChangesThatWouldNotApplyAreRefused(t *testing.T) {
	s, c := built(t)
	s.publish("2.0.0")
	c.Machines[0].Image.Version = "2.0.0"
	s.refused(s.deploy(c), "change head in place: image changes from p:o:s:1.0.0 to p:o:s:2.0.0", "--replace head")
	c.Machines[0].Image.Version, c.Machines[1].Size = "1.0.0", "Standard_HB120rs_v3"
	s.refused(s.deploy(c), "size changes from Standard_ND96asr_v4")
	c.Machines[1].Size = "Standard_ND96asr_v4"
	must(t, s.deploy(c)) // naming the version that it has is no change of image
	equal(t, []string{"PATCH tags/default"}, s.writes)
}

func TestRewritingTheNetworkKeepsWhatIsThere(t *testing.T) {
	s, c := built(t)
	child(s.doc(network+"virtualNetworks/net"), "properties")["virtualNetworkPeerings"] = decode[[]any](t,
		[]byte(`[{"name":"hub","properties":{"peeringState":"Connected","remoteVirtualNetwork":{"id":"/hub"}}}]`))
	child(s.doc(network+"virtualNetworks/net"), "properties")["subnets"] = decode[[]any](t, []byte(`[
		{"name":"a","etag":"1","properties":{"addressPrefix":"10.0.0.0/24","natGateway":{"id":"/nat"},"ipConfigurations":[{"id":"/ip"}]}},
		{"name":"theirs","properties":{"addressPrefix":"10.0.9.0/24","routeTable":{"id":"/routes"}}}]`))
	c.Machines = c.Machines[:1]
	c.Network.Subnets = append(c.Network.Subnets, resources.Subnet{Name: "b", AddressPrefix: "10.0.1.0/24"})
	s.mustDeploy(c, "net")
	says(t, s.sent[putDeployment], `"natGateway":{"id":"/nat"}`, `"theirs"`, `"/routes"`, `"/hub"`, `"10.0.1.0/24"`)
	template := child(decode[object](t, []byte(s.sent[putDeployment])), "properties", "template")
	must(t, armschema.New(testenv.ReferenceData(t, "azure", "arm-schemas", "schemas")).Template([]byte(encode(template))))
}

func TestFirstPrivateHostGetsTheNetworkAGateway(t *testing.T) {
	s, c := newStub(t), testCluster()
	c.Machines = c.Machines[:1]
	must(t, s.deploy(c))
	s.mustDeploy(testCluster(), "net_nat_pip", "net_nat", "net", "gpu")
}

func TestNetworksOfOthersAreNeverWritten(t *testing.T) {
	s, c := built(t)
	c.Name, c.Machines = "second", c.Machines[1:]
	c.Machines[0].Name = "cpu"
	s.mustDeploy(c, "cpu")

	subnet := child(s.doc(network+"virtualNetworks/net"), "properties")["subnets"].([]any)[0].(object)
	delete(child(subnet, "properties"), "natGateway")
	s.refused(s.deploy(c), "no way out to the internet")
	c.Network.Existing = true
	s.mustDeploy(c)

	c.Machines[0].Subnet = "b"
	s.refused(s.deploy(c), "no subnet b for cpu; it has a")
	c.Network.Name = "absent"
	s.refused(s.deploy(c), "no network absent in group rg")
}

func TestLargeClusterGoesInSlices(t *testing.T) {
	s, c := newStub(t), testCluster()
	c.Machines[0].Count = 201
	must(t, s.deploy(c))
	equal(t, []string{"PUT resourcegroups/rg", putDeployment, putDeployment}, s.writes)
	equal(t, 3+4*201+1, len(slices.Compact(slices.Sorted(slices.Values(s.deployed)))))
}
