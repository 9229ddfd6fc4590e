package sdk

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/live"
)

// recordingsUsed holds the name of each recording that a test has loaded.
var recordingsUsed sync.Map

// unusedRecordings has an answer only after a run of every test.
func unusedRecordings() (unused []string) {
	root := os.Getenv("AZRIG_REFERENCE_DATA")
	for _, narrows := range []string{"test.run", "test.skip", "test.list"} {
		if root == "" || flag.Lookup(narrows).Value.String() != "" {
			return nil
		}
	}
	files, _ := filepath.Glob(filepath.Join(root, "azure", "responses", "*", "*.json"))
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "/" + strings.TrimSuffix(filepath.Base(file), ".json")
		// A digest is not an answer of Azure's.
		if _, used := recordingsUsed.Load(name); !used && !strings.HasSuffix(name, "-digest") {
			unused = append(unused, name)
		}
	}
	return unused
}

func TestRecordedDeploymentIsFollowedToItsEnd(t *testing.T) {
	s, sequence := newStub(t), decode[[]exchange](t, readRecording(t, "deployments/lro-sequence"))
	s.on("PUT /deployments/azrig-train", sequence[0])
	s.on(getDeployment, refusal(404, "DeploymentNotFound"), answer(200, string(sequence[0].Body)), sequence[len(sequence)-1])
	must(t, s.deploy(testCluster()))
	equal(t, 2, strings.Count(strings.Join(s.requests, " "), "/operations"))
}

// azrig starts none of these operations itself. They show that it follows each style of polling.
func TestRecordedOperationsAreAwaitedToTheirResult(t *testing.T) {
	s := newStub(t)
	vm := path.Base(s.replaySequence("compute/vm-create-lro"))
	created, err := api.Finish(t.Context(), func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientCreateOrUpdateResponse], error) {
		return s.api.VMs.BeginCreateOrUpdate(ctx, "rg", vm, armcompute.VirtualMachine{}, nil)
	})
	must(t, err)
	e := live.ExistingVM(&created.VirtualMachine)
	equal(t, "Succeeded 96260e24-e6e1-4e5b-8ec9-6764d8870a67 4", fmt.Sprint(e.Provisioning, " ", e.Host.VMID, " ", len(s.requests)))

	s.replaySequence("compute/run-command-sequence")
	ran, err := api.Finish(t.Context(), func(ctx context.Context) (*runtime.Poller[armcompute.VirtualMachinesClientRunCommandResponse], error) {
		return s.api.VMs.BeginRunCommand(ctx, "rg", "vm", armcompute.RunCommandInput{}, nil)
	})
	must(t, err)
	says(t, api.Value(ran.Value[0].Message), "[stdout]")

	s.replaySequence("deployments/whatif-sequence")
	predicted, err := api.Finish(t.Context(), func(ctx context.Context) (*runtime.Poller[armdeployments.DeploymentsClientWhatIfResponse], error) {
		return s.api.Deployments.BeginWhatIf(ctx, "rg", "d", armdeployments.DeploymentWhatIf{}, nil)
	})
	must(t, err)
	equal(t, "Succeeded", api.Value(predicted.Status))
}

func TestRecordedInstancesRunOnlyIfTheirViewSaysSo(t *testing.T) {
	s, c := built(t)
	c.Machines = c.Machines[1:]
	listed := recorded(t, "compute/vmss-vm-list")
	s.on("GET /gpu/virtualMachines", listed)
	equal(t, azure.Creating, s.hosts(c)[0].State)
	page := decode[object](t, listed.Body)
	child(page["value"].([]any)[0].(object), "properties")["instanceView"] = recorded(t, "compute/vmss-vm-instanceview").Body
	s.on("GET /gpu/virtualMachines", answer(200, encode(page)))
	equal(t, azure.Running, s.hosts(c)[0].State)
}

func TestRecordedRoleGoesOnlyWithItsMachine(t *testing.T) {
	assignment := recorded(t, "compute/role-assignment-put")
	link, err := url.Parse(assignment.URL)
	must(t, err)
	for principal, deleted := range map[string]bool{testSubscription: true, "11111111-1111-1111-1111-111111111111": false} {
		s, _ := built(t)
		s.doc(compute + "virtualMachines/head")["identity"] = object{"principalId": principal}
		s.on("GET /roleAssignments", answer(200, `{"value":[`+string(assignment.Body)+`]}`))
		_, err := s.destroy(azure.DestroyOptions{})
		must(t, err)
		equal(t, deleted, api.ContainsFold(s.writes, "DELETE roleAssignments/"+path.Base(link.Path)))
	}
}

func TestAccountNamesTheSubscription(t *testing.T) {
	s := newStub(t)
	s.on("GET /subscriptions/"+testSubscription, answer(200, `{"displayName":"Research","tenantId":"t","state":"Enabled"}`), refusal(404, "SubscriptionNotFound"))
	account, err := s.Account(t.Context())
	must(t, err)
	equal(t, Account{Subscription: testSubscription, Name: "Research", Tenant: "t", State: "Enabled", Cloud: "AzureCloud"}, account)
	_, err = s.Account(t.Context())
	says(t, err.Error(), "check the subscription's id")
}

func TestLocalCloudHasAnAccountAndNoPrices(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	account, err := r.Account(r.ctx)
	must(t, err)
	equal(t, "Rehearsal", account.Name)
	equal(t, 0, len(r.Prices(r.ctx, testCluster(), t.TempDir())))
}
