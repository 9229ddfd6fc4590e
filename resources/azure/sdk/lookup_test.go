package sdk

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
	"azrig/resources/rehearsal"
)

// arrange writes to the local cloud as somebody other than azrig would.
func (r *rehearsed) arrange(method, path, body string) {
	r.t.Helper()
	path = "/subscriptions/" + rehearsal.Subscription + path
	others := map[string]string{"microsoft.operationalinsights/workspaces": "2023-09-01"}
	version := cmp.Or(arm.APIVersion(api.TypeAt(path)), others[api.TypeAt(path)], "2025-04-01")
	req, err := http.NewRequestWithContext(r.ctx, method, "https://management.azure.com"+path+"?api-version="+version, strings.NewReader(body))
	must(r.t, err)
	token, _ := r.local.Token(r.ctx)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := r.local.RoundTrip(req)
	must(r.t, err)
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		r.t.Fatalf("%s %s: %s", method, path, resp.Status)
	}
}

// arrangeServices makes a group "shared" with a vault, an account, a workspace and two registries.
func (r *rehearsed) arrangeServices() {
	const in = "/resourceGroups/shared/providers/Microsoft."
	for _, put := range [][2]string{
		{"/resourceGroups/shared", ``},
		{in + "KeyVault/vaults/safe", `,"properties":{"tenantId":"` + testSubscription + `","sku":{"family":"A","name":"standard"}}`},
		{in + "KeyVault/vaults/safe/secrets/pw", `,"properties":{"value":"Hunter2-hunter2"}`},
		{in + "Storage/storageAccounts/apps", `,"kind":"StorageV2","sku":{"name":"Standard_LRS"}`},
		{in + "OperationalInsights/workspaces/logs", ``},
		{in + "ContainerRegistry/registries/images", `,"sku":{"name":"Basic"},"properties":{"adminUserEnabled":true}`},
		{in + "ContainerRegistry/registries/closed", `,"sku":{"name":"Basic"}`},
	} {
		place := `"location":"eastus"`
		if strings.Contains(put[0], "/secrets/") {
			place = `"tags":{}`
		}
		r.arrange(http.MethodPut, put[0], `{`+place+put[1]+`}`)
	}
}

func (r *rehearsed) lookUp(l resources.Lookup) string {
	r.t.Helper()
	v, err := r.Lookup(r.ctx, testCluster(), l)
	must(r.t, err)
	return v
}

func TestLookupsOfOtherServices(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	r.arrangeServices()
	equal(t, "Hunter2-hunter2", r.lookUp(resources.Lookup{Kind: resources.VaultSecret, Name: "safe", Item: "pw"}))
	equal(t, true, regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(r.lookUp(resources.Lookup{Kind: resources.WorkspaceID, Group: "shared", Name: "logs"})))
	equal(t, 88, len(r.lookUp(resources.Lookup{Kind: resources.WorkspaceKey, Group: "shared", Name: "logs"})))
	equal(t, 52, len(r.lookUp(resources.Lookup{Kind: resources.RegistryKey, Name: "images"})))

	accountKey, err := base64.StdEncoding.DecodeString(r.lookUp(resources.Lookup{Kind: resources.StorageKey, Name: "apps"}))
	must(t, err)
	link, err := url.Parse(r.lookUp(resources.Lookup{Kind: resources.SASURL, Name: "apps", Item: "data", Path: "/a b/x.tar.gz", Permissions: "lr", Life: 24 * time.Hour}))
	must(t, err)
	equal(t, "apps.blob.core.windows.net/data/a%20b/x.tar.gz", link.Host+link.EscapedPath())
	q := link.Query()
	start, _ := time.Parse(time.RFC3339, q.Get("st"))
	end, _ := time.Parse(time.RFC3339, q.Get("se"))
	equal(t, 26*time.Hour, end.Sub(start))
	mac := hmac.New(sha256.New, accountKey) // a service SAS, as Azure Storage checks it
	mac.Write([]byte(strings.Join([]string{"rl", q.Get("st"), q.Get("se"), "/blob/apps/data", "", "", "", q.Get("sv"), "c", "", "", "", "", "", "", ""}, "\n")))
	equal(t, base64.StdEncoding.EncodeToString(mac.Sum(nil)), q.Get("sig"))
	says(t, "&"+r.lookUp(resources.Lookup{Kind: resources.SASKey, Name: "apps", Item: "data"}), "&sp=r&", "&sig=", "&se=")

	for l, cause := range map[resources.Lookup]string{
		{Kind: resources.VaultSecret, Name: "safe", Item: "other"}:              "SecretNotFound",
		{Kind: resources.VaultSecret, Name: "absent", Item: "pw"}:               "there is no vault absent",
		{Kind: resources.VaultSecret, Name: "a/b", Item: "pw"}:                  "not a vault's name",
		{Kind: resources.StorageKey, Name: "absent"}:                            "there is no storageAccounts/absent",
		{Kind: resources.SASKey, Name: "apps", Item: "data", Permissions: "rz"}: "permissions are letters",
		{Kind: resources.WorkspaceKey, Group: "shared", Name: "absent"}:         "workspaces/absent: ResourceNotFound",
		{Kind: resources.RegistryKey, Name: "closed"}:                           "--admin-enabled",
		{Kind: resources.ImageID, Group: "shared", Name: "absent"}:              "there is no image",
		{Kind: resources.PrivateIP, Name: "head"}:                               "there is no VM head in group rg",
		{Kind: resources.PublicName, Name: "head"}:                              "there is no VM head in group rg",
		{Kind: resources.MountIP, Name: "anf", Item: "pool", Path: "home"}:      "there is no NetApp volume anf/pool/home",
	} {
		_, err := r.Lookup(r.ctx, testCluster(), l)
		if err == nil {
			t.Fatalf("%s was found", l)
		}
		says(t, err.Error(), "looking up "+l.String(), cause)
	}
}

func TestLookupsOfAVMThatTheConfigLacks(t *testing.T) {
	t.Parallel()
	r, c := rehearse(t), testCluster()
	c.Machines = c.Machines[:1]
	head := r.build(c)[0]
	equal(t, head.PrivateIP, r.lookUp(resources.Lookup{Kind: resources.PrivateIP, Name: "head"}))
	equal(t, head.FQDN, r.lookUp(resources.Lookup{Kind: resources.PublicName, Name: "head"}))
	found, err := r.FindVM(r.ctx, resources.Cluster{Name: "other", Group: "rg"}, "head")
	must(t, err)
	head.Machine = ""
	equal(t, head, found)
	log, err := r.BootLog(r.ctx, found)
	must(t, err)
	says(t, log, "BEGIN SSH HOST KEY KEYS")
}

func TestLookupIsRememberedButNotItsFailureOrAnOldSAS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStub(t)
		s.on("POST /listKeys", refusal(409, "StorageAccountIsNotProvisioned"), answer(200, `{"keys":[{"value":"a2V5"}]}`))
		var got []string
		for _, wait := range []time.Duration{0, 0, 59 * time.Minute, 2 * time.Minute} {
			time.Sleep(wait)
			v, _ := s.Lookup(t.Context(), testCluster(), resources.Lookup{Kind: resources.SASKey, Name: "apps", Item: "data"})
			got = append(got, v)
		}
		equal(t, []bool{true, true, true}, []bool{got[0] == "", got[1] == got[2], got[2] != got[3]})
		equal(t, 3, len(s.requests))
	})
}
