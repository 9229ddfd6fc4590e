package sdk

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
)

// The azrig-settings tags of testCluster's machines, as release 41e8d6c wrote them.
const (
	headWithADisk = "e0b5b520.145d8954.12ae32cb.12ae32cb.5feceb66.fcbcf165.12ae32cb.64228b71.fcbcf165.fcbcf165.5feceb66.f96a3f91.7cd82cdb.06c20c0f.0c412618.12ae32cb.74234e98.fcbcf165.5feceb66.fcbcf165.fcbcf165"
	twoGPUs       = "1a93186e.145d8954.12ae32cb.12ae32cb.5feceb66.fcbcf165.12ae32cb.64228b71.fcbcf165.fcbcf165.5feceb66.f96a3f91.7cd82cdb.74234e98.0c412618.12ae32cb.74234e98.fcbcf165.5feceb66.fcbcf165.fcbcf165"
)

// inFirstFormat gives a cluster's resources the tags that the first release wrote.
// It takes the value of azrig-settings for each machine.
func (s *stub) inFirstFormat(settingsTags map[string]string) {
	for _, doc := range s.docs {
		if tags, _ := doc["tags"].(object); tags[tag.Spec] != nil {
			tags[tag.Spec] = azure.Digest(nil)
		}
	}
	for id, hashes := range settingsTags {
		child(s.doc(compute+id), "tags")[tag.Settings] = hashes
	}
}

func TestResourcesWithoutARecord(t *testing.T) {
	s, c := newStub(t), testCluster()
	head := &c.Machines[0]
	head.DataDisks = []resources.DataDisk{{SizeGB: 8}}
	must(t, s.deploy(c))
	s.inFirstFormat(map[string]string{"virtualMachines/head": headWithADisk, "virtualMachineScaleSets/gpu": twoGPUs})
	disk := child(s.doc(compute+"virtualMachines/head"), "properties", "storageProfile")["dataDisks"].([]any)[0].(object)
	disk["diskSizeGB"] = 16
	s.mustDeploy(c)

	head.CustomData = resources.CustomData{{Text: "#!/bin/sh"}}
	s.refused(s.deploy(c), "custom_data changes")
	head.CustomData, head.DataDisks = nil, nil
	s.refused(s.deploy(c), "data_disks loses 0")
	head.DataDisks, head.Allow = []resources.DataDisk{{SizeGB: 8}, {SizeGB: 8}}, []resources.Service{}
	s.mustDeploy(c, "head_nsg", "head")
	says(t, s.sent[putDeployment], `"securityRules":[]`, `"diskSizeGB":16`, "head_datadisk1")
	equal(t, false, strings.Contains(s.sent[putDeployment], tag.Settings))
	head.PublicIP = false
	s.mustDeploy(c, "head_nic")
	equal(t, false, strings.Contains(s.sent[putDeployment], "head_pip"))
}

func TestThePositionalTagNamesEditsAndGivesWayToARecord(t *testing.T) {
	s, c := newStub(t), testCluster()
	head, gpu := &c.Machines[0], &c.Machines[1]
	head.DataDisks = []resources.DataDisk{{SizeGB: 8}}
	must(t, s.deploy(c))
	s.inFirstFormat(map[string]string{"virtualMachines/head": headWithADisk, "virtualMachineScaleSets/gpu": twoGPUs})
	s.mustDeploy(c)

	// Azure shows neither of these, so only their places in the tag can tell.
	c.SSHPort = 2222
	s.refused(s.deploy(c), "ssh_port changes")
	c.SSHPort = 0
	gpu.Password = resources.Secret{Text: "Hunter2-hunter2"}
	s.refused(s.deploy(c), "change gpu in place: password changes")
	gpu.Password = resources.Secret{}

	gpu.Count = 3
	s.mustDeploy(c, "gpu")
	tags := child(s.doc(compute+"virtualMachineScaleSets/gpu"), "tags")
	equal(t, nil, tags[tag.Settings])
	equal(t, true, strings.HasPrefix(fmt.Sprint(tags[tag.Spec]), "2:"))
	s.mustDeploy(c)
	gpu.Password = resources.Secret{Text: "Hunter2-hunter2"}
	s.refused(s.deploy(c), "change gpu in place: password changes")
}

func TestAnUneditedNetworkOfTheFirstReleaseClaimsNoSubnet(t *testing.T) {
	s, c := built(t)
	net := s.doc(network + "virtualNetworks/net")
	child(net, "tags")[tag.Spec] = "ea2766e103aa45af394e" // as release 41e8d6c wrote it
	properties := child(net, "properties")
	properties["subnets"] = append(properties["subnets"].([]any), object{"name": "theirs"})
	properties["virtualNetworkPeerings"] = []any{object{"name": "theirs", "properties": object{"remoteVirtualNetwork": object{"id": network + "virtualNetworks/hub"}}}}
	_, err := s.DeployWith(t.Context(), c, azure.DeployOptions{Adopt: true, Prune: true}, nil)
	must(t, err)
	equal(t, nil, s.writes)
}

func TestChildrenThatLeaveAResourceWithoutARecordAreNamed(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := r.buildWithChildren()
	n := c.Network
	for _, parent := range []string{arm.TypeNetwork + "/net", arm.TypeRouteTable + "/one", arm.TypeStorageAccount + "/store"} {
		r.arrange(http.MethodPut, "/resourceGroups/rg/providers/"+parent+tagsSuffix, `{"properties":{"tags":{"azrig-cluster":"train","azrig-spec":"0123456789abcdef0123"}}}`)
	}
	equal(t, nil, r.plan(c, azure.DeployOptions{}))

	n.Subnets, n.Routes, n.Peerings, c.StorageAccounts[0].Containers = slices.Delete(n.Subnets, 1, 2), n.Routes[:1], nil, nil
	dropped := []string{"subnets/net/files", "virtualNetworkPeerings/net/hub-shared", "routes/one/two", "containers/store/default/data"}
	for _, tags := range []map[string]string{nil, {"starts": "the records"}} {
		c.Tags = tags
		r.build(c)
		plan, findings := r.planText(c), r.inspect(c, azure.PreflightOptions{})
		for _, name := range dropped {
			says(t, plan, "foreign "+name)
			says(t, findings, "warning changes .: "+name+" is not in the config")
		}
		r.writes = nil
		_, err := r.DeployWith(r.ctx, c, azure.DeployOptions{Prune: true}, nil)
		says(t, fmt.Sprint(err), "subnets/net/files is not in the config", "--adopt --prune")
		equal(t, nil, r.writes)
	}

	c.StorageAccounts[0].Containers = []string{"data"}
	r.deployWith(c, azure.DeployOptions{Adopt: true, Prune: true})
	equal(t, nil, r.plan(c, azure.DeployOptions{}))
	equal(t, nil, r.read(arm.TypeSubnet, "net/files"))
	equal(t, nil, r.read(arm.TypeRoute, "one/two"))
	equal(t, 0, r.outside()[1])
	says(t, encode(r.read(arm.TypeContainer, "store/default/data")), `"data"`)
}

func TestAFirewallOfTheFirstReleaseFollowsTheConfig(t *testing.T) {
	for hash, follows := range map[string]bool{"2ac73a67893ea33df5d1": true, "0123456789abcdef0123": false} {
		for rules, subnets := range map[string][]string{`subnets/a"}]`: {"a"}, `"defaultAction":"Allow"`: nil} {
			s, c := newStub(t), testCluster()
			c.Machines = nil
			c.Network.Subnets = append(c.Network.Subnets, resources.Subnet{Name: "b", AddressPrefix: "10.0.1.0/24"})
			c.StorageAccounts = []resources.StorageAccount{{Name: "store", Subnets: []string{"a", "b"}}}
			must(t, s.deploy(c))
			const store = groups + "rg/providers/Microsoft.Storage/storageAccounts/store"
			child(s.doc(store), "tags")[tag.Spec] = hash // the first is what release 41e8d6c wrote for this account
			s.mustDeploy(c)

			c.StorageAccounts[0].Subnets = subnets
			must(t, s.deploy(c))
			equal(t, follows, strings.Contains(encode(s.doc(store)), rules))
		}
	}
}
