package sdk

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"azrig/resources"
	"azrig/resources/azure"
)

func (s *stub) hosts(c resources.Cluster) []azure.Host {
	s.t.Helper()
	s.forget()
	inventory, err := s.Inventory(s.t.Context(), c)
	must(s.t, err)
	return inventory.Hosts
}

func TestOnlyAMissingGroupIsAnEmptyInventory(t *testing.T) {
	s, c := built(t)
	for _, route := range []string{"/resourcegroups/rg", "/rg/resources", "/Microsoft.Compute/virtualMachines", "/virtualMachines/head", "/gpu/networkInterfaces"} {
		for _, refused := range []exchange{refusal(403, "AuthorizationFailed"), refusal(404, "SubscriptionNotFound")} {
			s.on("GET "+route, refused, exchange{})
			if _, err := s.Inventory(t.Context(), c); err == nil {
				t.Errorf("%s on %s was passed over", refused.Body, route)
			}
		}
	}
	s.on("GET /resourcegroups/rg", recorded(t, "errors/404-resource-group"))
	got, err := s.Inventory(t.Context(), c)
	must(t, err)
	equal(t, azure.Inventory{}, got)
}

func TestRecordedVMBecomesAHost(t *testing.T) {
	s, c := newStub(t), testCluster()
	c.Machines[0].Name = "javavm"
	s.put(groups+"rg", `{}`)
	vm := s.put(compute+"virtualMachines/javavm", strings.ReplaceAll(string(recorded(t, "compute/vm-get-expand-instanceview").Body), "javacsmrg52801", "RG"))
	s.put(compute+"virtualMachines/stranger", `{}`)
	s.put(network+"networkInterfaces/nicjavavmaeb504331",
		`{"properties":{"ipConfigurations":[{"properties":{"privateIPAddress":"10.0.0.4","publicIPAddress":{"id":"`+network+`publicIPAddresses/IP"}}}]}}`)
	s.put(network+"publicIPAddresses/ip", `{"properties":{"ipAddress":"192.0.2.1","dnsSettings":{"fqdn":"h.example"}}}`)
	equal(t, []azure.Host{{
		Name: "javavm", Machine: "javavm", ResourceID: compute + "virtualMachines/javavm", VMID: "366d8d49-78a7-41bb-8780-9071b6fcf8d8",
		Size: "Standard_D2a_v4", PrivateIP: "10.0.0.4", PublicIP: "192.0.2.1", FQDN: "h.example", Image: "MicrosoftWindowsServer:WindowsServer:2012-R2-Datacenter:9600.19817.2009040500", State: azure.Running, Windows: true,
	}}, s.hosts(c))
	vm["tags"] = object{"azrig-cluster": "other"}
	equal(t, nil, s.hosts(c))
}

func TestRecordedScaleSetBecomesHosts(t *testing.T) {
	s, c := newStub(t), testCluster()
	s.put(groups+"rg", `{}`)
	s.put(compute+"virtualMachineScaleSets/gpu", string(recorded(t, "compute/vmss-spot-get").Body))
	s.on("GET /gpu/virtualMachines", recorded(t, "compute/vmss-vm-list-expanded-COMPOSED"))
	sameSet := strings.NewReplacer("rgcovsee565105", "JAVACSMRG55099", "vmssed8453136b26b0", "vmss89291")
	s.on("GET /gpu/networkInterfaces", answer(200, sameSet.Replace(string(recorded(t, "compute/vmss-nic-list").Body))))
	h := s.hosts(c)[0]
	equal(t, "vmss89291-vm000001 gpu Standard_D3_v2 5c1fe866-e775-4a89-98f9-66cc33fdcd59 running", fmt.Sprint(h.Name, " ", h.Machine, " ", h.Size, " ", h.VMID, " ", h.State))
	says(t, h.PrivateIP, "172.16.1.")
}

func TestInstancesComeInOrderFromEveryPage(t *testing.T) {
	s, c := built(t)
	instance := func(id, state string) string {
		return fmt.Sprintf(`{"instanceId":%q,"properties":{"provisioningState":%q,"osProfile":{"computerName":"n%s"}}}`, id, state, id)
	}
	s.on("GET /gpu/virtualMachines", answer(200, `{"nextLink":"https://management.azure.com/page2","value":[`+instance("10", "Failed")+`,`+instance("3", "Deleting")+`]}`))
	s.on("GET /page2", answer(200, `{"value":[`+instance("9", "Creating")+`]}`), refusal(404, "NotFound"))
	var got []string
	for _, h := range s.hosts(c) {
		got = append(got, h.Name+" "+string(h.State))
	}
	equal(t, []string{"head creating", "n9 creating", "n10 failed"}, got)
	if _, err := s.Inventory(t.Context(), c); err == nil {
		t.Error("half a list passed for a whole one")
	}
}

func TestRequestsDoNotGrowWithVMs(t *testing.T) {
	var counts []int
	for _, n := range []int{20, 100} {
		s, c := newStub(t), testCluster()
		c.Machines[0].Count = n
		must(t, s.deploy(c))
		var views []object
		for _, name := range c.Machines[0].HostNames() {
			views = append(views, object{"id": strings.ToUpper(compute + "virtualMachines/" + name), "properties": json.RawMessage(`{"instanceView":{"statuses":[{"code":"PowerState/running"}]}}`)})
		}
		s.on("GET "+testSubscription+"/providers/Microsoft.Compute/virtualMachines", answer(200, encode(object{"value": views})), refusal(403, "AuthorizationFailed"))
		equal(t, azure.Running, s.hosts(c)[n-1].State)
		counts = append(counts, len(s.requests))
		equal(t, n, len(s.hosts(c))) // without the right to list the subscription
	}
	equal(t, []int{9, 9}, counts)
}
