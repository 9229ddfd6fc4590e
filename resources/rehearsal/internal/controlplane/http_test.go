package controlplane

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

func TestRequestsThatARMTurnsAway(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do("PUT", testGroup, object{"location": "West Europe"})
	const v, bearer = "?api-version=2025-04-01", "Bearer " + arm.Token
	for _, test := range []struct{ method, path, authorization, body, want string }{
		{"GET", testGroup + v, "", "", "401 AuthenticationFailed"},
		{"GET", testGroup + v, "Bearer other", "", "401 InvalidAuthenticationToken"},
		{"GET", testGroup, bearer, "", "400 MissingApiVersionParameter"},
		{"GET", testGroup + "?api-version=latest", bearer, "", "400 InvalidApiVersionParameter"},
		{"GET", testGroup + "?api-version=2025-04-02", bearer, "", "400 NoRegisteredProviderFound"},
		{"GET", id(arm.TypeVM, "a") + "?api-version=2026-04-01", bearer, "", "400 NoRegisteredProviderFound"},
		{"GET", id(arm.TypeDisk, "a") + "?api-version=2025-11-01", bearer, "", "400 NoRegisteredProviderFound"},
		{"GET", id(arm.TypeVault, "a") + "?api-version=2024-11-01", bearer, "", "400 NoRegisteredProviderFound"},
		{"GET", "/subscriptions/mine/resourceGroups/rg" + v, bearer, "", "400 InvalidSubscriptionId"},
		{"GET", "/tenants" + v, bearer, "", "400 NotRehearsed"},
		{"GET", arm.SubscriptionID(testGroup) + "/tagNames" + v, bearer, "", "400 NotRehearsed"},
		{"POST", id(arm.TypeVM, "a") + "/reimage" + v, bearer, "", "400 NotRehearsed"},
		{"GET", testGroup + "x/resources" + v, bearer, "", "404 ResourceGroupNotFound"},
		{"GET", id(arm.TypeVM, "a") + v, bearer, "", "404 ResourceNotFound"},
		{"GET", id(arm.TypeDeployment, "a") + v, bearer, "", "404 DeploymentNotFound"},
		{"GET", id(arm.TypeGallery, "a") + "/images?api-version=2025-03-03", bearer, "", "404 ParentResourceNotFound"},
		{"GET", testGroup + "/providers/" + arm.TypeVM + v + "&$expand=instanceView", bearer, "", "400 BadRequest"},
		{"DELETE", id(arm.TypeVM, "a") + v, bearer, "", "204 "},
		{"PUT", testGroup + v, bearer, "[]", "400 InvalidRequestContent"},
		{"PUT", testGroup + v, bearer, strings.Repeat(" ", 4<<20+1), "413 RequestContentTooLarge"},
		{"PUT", testGroup + "." + v, bearer, `{"location":"a"}`, "400 InvalidResourceGroup"},
		{"PUT", testGroup + v, bearer, `{"location":"eastus"}`, "409 InvalidResourceGroupLocation"},
		{"PUT", strings.ToUpper(testGroup) + v, bearer, `{"location":"westeurope"}`, "200 "},
		{"PUT", id(arm.TypeNetwork, "net") + "?api-version=2025-07-01", bearer, `{}`, "400 LocationRequired"},
		{"PUT", id(arm.TypeDeployment, "a") + v, bearer, `{"properties":{"mode":"Complete"}}`, "400 NotRehearsed"},
		{"POST", id(arm.TypeDeployment, "a") + "/validate" + v, bearer, `{"properties":{"mode":"Incremental"}}`, "400 InvalidTemplate"},
	} {
		request := must(http.NewRequest(test.method, "https://management.azure.com"+test.path, strings.NewReader(test.body)))
		request.Header.Set("Authorization", test.authorization)
		a := r.exchange(request)
		equal(t, test.method+" "+test.path, fmt.Sprint(a.status, " ", a.code()), test.want)
	}
}

func TestOtherHostsAreNeverContacted(t *testing.T) {
	t.Parallel()
	_, err := newRig(t).RoundTrip(must(http.NewRequest("GET", "https://vault.invalid/secrets/a", nil))) //nolint:bodyclose // there is none
	contains(t, err, "does not stand in for https://vault.invalid")
}

func TestABootLogNeedsItsSignatureAndNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.build(cluster())
	link := r.send("POST", id(arm.TypeVM, "head")+"/retrieveBootDiagnosticsData", nil).body.Text("serialConsoleLogBlobUri")
	equal(t, "statuses", []int{
		r.exchange(must(http.NewRequest("GET", link, nil))).status,
		r.exchange(must(http.NewRequest("GET", link+"x", nil))).status,
		r.send("GET", link, nil).status,
	}, []int{200, 403, 403})
}

func TestNoDefinitionCanCrashTheCloud(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r := newRig(t)
	r.build(cluster())
	for _, existing := range must(r.View()).Resources {
		for _, path := range paths(existing.Body, "") {
			if strings.Contains(path, "[]") || strings.Count(path, ".") > 3 {
				continue
			}
			for _, junk := range []any{nil, "junk"} {
				body := existing.Body.Clone()
				body.Set(path, junk)
				c := &provider.Change{View: &provider.View{State: &state.State{}, Kinds: r.Kinds, Faults: r.Faults}}
				r.must(json.Unmarshal(must(json.Marshal(must(r.View()).State)), c.State))
				before := string(must(json.Marshal(c.State)))
				if _, err := c.Put(existing.ID, "2025-11-01", body); err != nil && string(must(json.Marshal(c.State))) != before {
					t.Errorf("%s with %s = %v was refused, yet changed the state", existing.Name(), path, junk)
				}
			}
		}
	}
}

func TestPlainResourcesTagsAndLists(t *testing.T) {
	t.Parallel()
	r, account := newRig(t), id("Microsoft.Storage/storageAccounts", "store1")
	share := account + "/fileServices/default/shares/data"
	r.do("PUT", testGroup, object{"location": "westeurope"})
	r.do("PUT", account, object{"location": "westeurope", "kind": "StorageV2", "sku": object{"name": "Standard_LRS"}, "tags": object{"a": "1", "b": "2"}})
	r.do("PUT", share, object{"properties": object{"shareQuota": 5}})
	equal(t, "stored", []any{r.get(account).Text("kind"), r.get(share).Int("properties.shareQuota")}, []any{"StorageV2", 5})

	for _, test := range []struct {
		operation   string
		given, want object
	}{
		{"Merge", object{"A": "3", "c": "4"}, object{"a": "3", "b": "2", "c": "4"}},
		{"Delete", object{"b": "2", "c": "other"}, object{"a": "3", "c": "4"}},
		{"Replace", object{"z": "it's"}, object{"z": "it's"}},
	} {
		r.do("PATCH", account+"/providers/Microsoft.Resources/tags/default", object{"operation": test.operation, "properties": object{"tags": test.given}})
		equal(t, test.operation, r.get(account).Object("tags"), test.want)
	}
	for filter, want := range map[string]int{"": 1, "tagName eq 'z' and tagValue eq 'it''s'": 1, "tagName eq 'a'": 0, "resourceType eq 'a/b'": 0} {
		listed := r.get(testGroup + "/resources?$filter=" + url.QueryEscape(filter)).Objects("value")
		equal(t, filter, len(listed), want)
		if want > 0 {
			equal(t, "tags listed", listed[0].Has("tags"), filter == "")
		}
	}
	r.do("DELETE", account, nil)
	equal(t, "a child", r.send("GET", share, nil).status, 404)
}

func TestSecretsLeaveNoTraceAndOutputsAreEvaluated(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.draft(cluster())
	d.Set("parameters.password", object{"type": "securestring", "defaultValue": "Hunter-2"})
	d.of(arm.TypeVM).Set("properties.osProfile.adminPassword", "[parameters('password')]")
	d.Set("outputs.address", object{"type": "string", "value": "[reference('head_pip').ipAddress]"})
	equal(t, "failures", r.deploy(d, testKey), map[string]string{})
	equal(t, "output", r.get(id(arm.TypeDeployment, "d")).Text("properties.outputs.address.value"), r.hosts(cluster())["head"].PublicIP)
	if raw := must(os.ReadFile(filepath.Join(r.home, "state.json"))); strings.Contains(string(raw), "Hunter-2") {
		t.Error("the state holds the secret")
	}
}

// paths lists every path in a JSON value, with [] for the elements of an array.
func paths(value any, prefix string) []string {
	var all []string
	items, _ := value.([]any)
	for _, item := range items {
		all = append(all, paths(item, prefix+"[].")...)
	}
	for name, member := range document.AsObject(value) {
		all = append(append(all, prefix+name), paths(member, prefix+name+".")...)
	}
	return all
}
