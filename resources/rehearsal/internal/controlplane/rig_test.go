package controlplane

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"azrig/internal/armschema"
	"azrig/internal/review"
	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/worker"
)

const (
	testSubscription = "11111111-2222-3333-4444-555555555555"
	testGroup        = "/subscriptions/" + testSubscription + "/resourceGroups/rg"
	testKey          = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	testPassword     = "Rehearsed-4-real"
	h100             = "Standard_ND96isr_H100_v5"
)

// Names from Azure's documents.
const (
	typeAlertRule          = "microsoft.alertsmanagement/smartDetectorAlertRules"
	typeActionGroup        = "microsoft.insights/actiongroups"
	assignmentsSuffix      = "/providers/Microsoft.Authorization/roleAssignments"
	readerRole             = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	contributorRole        = "b24988ac-6180-42a0-ab88-20f7382dd24c"
	secretsUserRole        = "4633458b-17de-408a-b874-0445c86b69e6"
	modelPath              = "properties.virtualMachineProfile"
	scalePath              = "properties.scaleSettings"
	remotePath             = "properties.remoteVirtualNetwork.id"
	disconnected           = "Disconnected"
	trustedLaunchSupported = "TrustedLaunchSupported"
	tib                    = 1 << 40
)

type object = document.Object

// rig is one process's use of a local cloud with fake nodes.
type rig struct {
	testing.TB
	*Plane
	ctx     context.Context
	home    string
	fakes   *fakeNodes
	client  *sdk.Client
	notices []string
	// byHand is set during a request that a test wrote, which may be wrong on purpose.
	byHand atomic.Bool
	// strict, if set, judges every write instead.
	strict provider.Schemas
}

// referenceSchemas is nil without the reference data.
var referenceSchemas = sync.OnceValue(func() *armschema.Validator {
	if dir := testenv.Schemas(); dir != "" {
		return armschema.New(dir)
	}
	return nil
})

// Check holds all that the client writes to Azure's schemas.
func (r *rig) Check(w review.Write) error {
	if r.strict != nil {
		return r.strict.Check(w)
	}
	if r.byHand.Load() || referenceSchemas() == nil {
		return nil
	}
	return referenceSchemas().Check(w)
}

func newRig(t testing.TB, faults ...fault.Fault) *rig {
	first := &rig{TB: t, home: t.TempDir(), fakes: &fakeNodes{nodes: map[string]*fakeNode{}, images: map[string]string{}}}
	return first.another(faults...)
}

// another opens the same cloud again, as a second process would.
func (r *rig) another(faults ...fault.Fault) *rig {
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	next := &rig{TB: r.TB, ctx: ctx, home: r.home, fakes: r.fakes}
	next.Plane = New(worker.Options{Home: r.home, Group: "rg", Nodes: r.fakes, Faults: fault.NewSet(faults), Schemas: next,
		OnNotice: func(text string) { next.notices = append(next.notices, text) }})
	r.Cleanup(func() { cancel(); next.must(next.Close()) })
	var err error
	next.client, err = sdk.NewClient(sdk.Options{Subscription: testSubscription, Transport: next.Plane,
		Token: func(context.Context) (string, error) { return arm.Token, nil }})
	r.must(err)
	return next
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func marketplace(urn string) resources.Image {
	parts := strings.Split(urn, ":")
	return resources.Image{Publisher: parts[0], Offer: parts[1], SKU: parts[2], Version: "latest"}
}

// cluster has a public VM "head" and a scale set "gpu" of two.
func cluster() resources.Cluster {
	ubuntu := marketplace("microsoft-dsvm:ubuntu-hpc:2404")
	return resources.Cluster{
		Name: "test", Location: "westeurope", Group: "rg", AdminUser: "hpcadmin",
		Network: &resources.Network{Name: "net", AddressPrefix: "10.2.0.0/20", Subnets: []resources.Subnet{{Name: "compute", AddressPrefix: "10.2.4.0/22"}}},
		Machines: []resources.Machine{
			{Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v3", Image: ubuntu, Subnet: "compute", PublicIP: true},
			{Kind: resources.ScaleSet, Name: "gpu", Count: 2, Size: h100, Image: ubuntu, Subnet: "compute"},
		},
	}
}

func (r *rig) build(c resources.Cluster) map[string]azure.Host {
	r.Helper()
	r.must(r.client.Deploy(r.ctx, c, testKey, nil))
	return r.hosts(c)
}

func (r *rig) hosts(c resources.Cluster) map[string]azure.Host {
	r.Helper()
	inventory, err := r.client.Inventory(r.ctx, c)
	r.must(err)
	hosts := map[string]azure.Host{}
	for _, h := range inventory.Hosts {
		hosts[h.Name] = h
	}
	return hosts
}

func (r *rig) destroy(c resources.Cluster) {
	r.Helper()
	_, err := r.client.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
	r.must(err)
}

func (r *rig) nodeNames() []string { return slices.Sorted(maps.Keys(r.fakes.byName())) }

// answer is a response to a request made without the SDK.
type answer struct {
	status int
	header http.Header
	body   object
	// list is the body, where that is an array.
	list []object
}

func (a answer) code() string { return a.body.Text("error.code") }

// id returns the id of a resource in the test's group.
func id(resourceType string, names ...string) string {
	types := strings.Split(resourceType, "/")
	path := testGroup + "/providers/" + types[0]
	for i, name := range names {
		path += "/" + types[i+1] + "/" + name
	}
	return path
}

// link makes a URL of a path at Resource Manager, and leaves a URL as it is.
func link(target string) string {
	if !strings.HasPrefix(target, "/") {
		return target
	}
	path, query, _ := strings.Cut(target, "?")
	versions := append([]string{"2025-11-01"}, providers().Versions(arm.TypeAt(path))...)
	return "https://management.azure.com" + path + "?api-version=" + versions[len(versions)-1] + "&" + query
}

func (r *rig) send(method, target string, body object) answer {
	r.Helper()
	var raw []byte
	if body != nil {
		raw, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(r.ctx, method, link(target), bytes.NewReader(raw))
	r.must(err)
	request.Header.Set("Authorization", "Bearer "+arm.Token)
	return r.exchange(request)
}

func (r *rig) exchange(request *http.Request) answer {
	r.Helper()
	r.byHand.Store(true)
	defer r.byHand.Store(false)
	response, err := r.RoundTrip(request)
	r.must(err)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	r.must(err)
	a := answer{status: response.StatusCode, header: response.Header}
	_, _ = json.Unmarshal(raw, &a.body), json.Unmarshal(raw, &a.list) // a body is at most one of these
	return a
}

func (r *rig) get(target string) object { r.Helper(); return r.send("GET", target, nil).body }

// try sends a request, follows it to its end, and returns its error code or "".
func (r *rig) try(method, target string, body object) string {
	r.Helper()
	a := r.send(method, target, body)
	for _, header := range []string{"Azure-AsyncOperation", "Location"} {
		if next := a.header.Get(header); next != "" {
			return r.send("GET", next, nil).code()
		}
	}
	return a.code()
}

func (r *rig) do(method, target string, body object) {
	r.Helper()
	if code := r.try(method, target, body); code != "" {
		r.Fatalf("%s %s: %s", method, target, code)
	}
}

func agreement(urn string) string {
	parts := strings.Split(urn, ":")
	return arm.SubscriptionID(testGroup) + "/providers/Microsoft.MarketplaceOrdering/offerTypes/virtualmachine/publishers/" +
		parts[0] + "/offers/" + parts[1] + "/plans/" + parts[2] + "/agreements/current"
}

// accept accepts the terms of a marketplace image.
func (r *rig) accept(urn string) {
	r.Helper()
	terms := r.get(agreement(urn))
	terms.Set("properties.accepted", true)
	r.do("PUT", agreement(urn), terms)
}

// draft is a cluster's template, for a test to spoil.
type draft struct{ object }

func (r *rig) draft(c resources.Cluster) draft {
	raw, err := resources.Template(c)
	r.must(err)
	var d draft
	r.must(json.Unmarshal(raw, &d.object))
	return d
}

// of returns the last resource of a type.
func (d draft) of(resourceType string) object {
	for _, r := range slices.Backward(d.Objects("resources")) {
		if r.Is("type", resourceType) {
			return r
		}
	}
	return nil
}

func (d draft) request(key string) object {
	arguments := object{}
	for name := range d.Object("parameters") {
		arguments[name] = object{"value": testPassword}
		if name == "sshPublicKey" {
			arguments[name] = object{"value": key}
		} else if strings.HasSuffix(name, "ustomData") {
			arguments[name] = object{"value": base64.StdEncoding.EncodeToString([]byte(testPassword))}
		}
	}
	return object{"properties": object{"mode": "Incremental", "template": d.object, "parameters": arguments}}
}

// deploy returns the innermost error code of each resource that failed.
func (r *rig) deploy(d draft, key string) map[string]string {
	r.Helper()
	r.do("PUT", testGroup, object{"location": "westeurope"})
	if code := r.try("PUT", id(arm.TypeDeployment, "d"), d.request(key)); code != "" && code != "DeploymentFailed" {
		return map[string]string{"": code}
	}
	failures := map[string]string{}
	for _, operation := range r.get(id(arm.TypeDeployment, "d") + "/operations").Objects("value") {
		why := operation.Object("properties.statusMessage.error")
		for len(why.Objects("details")) > 0 {
			why = why.Objects("details")[0]
		}
		if why != nil {
			failures[operation.Text("properties.targetResource.resourceName")] = why.Text("code")
		}
	}
	return failures
}

// dialled returns the host and port that a connection reaches, or the error.
func (r *rig) dialled(address string) string {
	ctx, cancel := context.WithTimeout(r.ctx, 5*time.Second)
	defer cancel()
	conn, err := r.Workstation.Dial(ctx, "tcp", address)
	if err != nil {
		return err.Error()
	}
	return conn.(fakeConn).to
}

// dropped reports whether a connection waits, unanswered, for its deadline.
func (r *rig) dropped(address string) bool {
	ctx, cancel := context.WithTimeout(r.ctx, 200*time.Millisecond)
	defer cancel()
	_, err := r.Workstation.Dial(ctx, "tcp", address)
	return err != nil && ctx.Err() != nil
}
