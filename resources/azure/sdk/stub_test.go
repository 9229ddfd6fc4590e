package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"azrig/internal/list"
	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
)

const (
	testSubscription = "00000000-0000-0000-0000-000000000000"
	groups           = "/subscriptions/" + testSubscription + "/resourceGroups/"
	compute          = groups + "rg/providers/Microsoft.Compute/"
	network          = groups + "rg/providers/Microsoft.Network/"
)

type object = map[string]any

// exchange is one answer, in the form that the recordings have.
type exchange struct {
	Method, URL string
	Status      int
	Headers     map[string]string
	Body        json.RawMessage
}

func answer(status int, body string) exchange { return exchange{Status: status, Body: []byte(body)} }

func refusal(status int, code string) exchange {
	return answer(status, fmt.Sprintf(`{"error":{"code":%q,"message":"as scripted"}}`, code))
}

func readRecording(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.ReferenceData(t, "azure", "responses", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	recordingsUsed.Store(name, true)
	return data
}

func recorded(t *testing.T, name string) exchange {
	t.Helper()
	return decode[exchange](t, readRecording(t, name))
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Errorf("decoding %s: %v", data, err)
	}
	return v
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// stub stands behind the real SDK clients. It gives scripted answers where it
// has them, and otherwise keeps and returns documents without judging them.
type stub struct {
	*Client
	t *testing.T

	mu       sync.Mutex
	scripts  map[string][]exchange
	docs     map[string]object // by lower-case id
	requests []string          // "METHOD url"
	writes   []string          // "METHOD type/name", or "METHOD name/action"
	sent     map[string]string // the last body of each write
	deployed []string          // the names of resources in templates
	progress []string          // "name state"
}

func newStub(t *testing.T) *stub {
	s := &stub{t: t, scripts: map[string][]exchange{}, docs: map[string]object{}, sent: map[string]string{}}
	var err error
	s.Client, err = NewClient(Options{Subscription: testSubscription, Cloud: "public", Transport: s, Token: func(context.Context) (string, error) { return "secret-token", nil }})
	if err != nil {
		t.Fatal(err)
	}
	s.publish("1.0.0")
	return s
}

// publish makes a version the latest of every marketplace image.
func (s *stub) publish(version string) {
	s.on("GET /skus/s/versions", answer(200, `[{"name":"`+version+`"}]`))
	s.on("GET /skus/s/versions/"+version, answer(200, `{"properties":{}}`))
}

// on scripts the answers to a method and the end of a path. The last repeats,
// and an empty one falls through to the documents.
func (s *stub) on(route string, answers ...exchange) { s.scripts[strings.ToLower(route)] = answers }

func (s *stub) report(p azure.Progress) { s.progress = append(s.progress, p.Name+" "+p.State) }

func (s *stub) forget() { s.requests, s.writes, s.deployed, s.progress = nil, nil, nil, nil }

// put keeps a document, filling in what Azure would.
func (s *stub) put(id, body string) object {
	doc := decode[object](s.t, []byte(body))
	doc["id"], doc["name"] = id, path.Base(id)
	if _, rest, ok := strings.Cut(id, "/providers/"); ok {
		doc["type"] = path.Dir(rest)
	}
	if p := child(doc, "properties"); p["provisioningState"] == nil {
		p["provisioningState"] = "Succeeded"
	}
	s.docs[strings.ToLower(id)] = doc
	return doc
}

func (s *stub) doc(id string) object { return s.docs[strings.ToLower(id)] }

// child descends into a document, making what is missing.
func child(doc object, keys ...string) object {
	for _, k := range keys {
		if doc[k] == nil {
			doc[k] = object{}
		}
		doc = doc[k].(object)
	}
	return doc
}

func (s *stub) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := req.URL.Path
	s.requests = append(s.requests, req.Method+" "+req.URL.String())
	if req.Method != http.MethodGet {
		write := req.Method + " " + path.Base(path.Dir(id)) + "/" + path.Base(id)
		s.writes, s.sent[write] = append(s.writes, write), string(body)
	}
	e := s.scripted(req.Method, id)
	if e.Status == 0 {
		e = s.serve(req.Method, id, string(body))
	}
	resp := &http.Response{StatusCode: e.Status, Header: http.Header{}, Request: req, Body: io.NopCloser(strings.NewReader(strings.TrimSuffix(string(e.Body), "null")))}
	for name, v := range e.Headers {
		resp.Header.Set(name, v)
	}
	return resp, nil
}

func (s *stub) scripted(method, id string) exchange {
	for route, answers := range s.scripts {
		if m, end, _ := strings.Cut(route, " "); strings.EqualFold(m, method) && strings.HasSuffix(strings.ToLower(id), end) {
			if len(answers) > 1 {
				s.scripts[route] = answers[1:]
			}
			return answers[0]
		}
	}
	return exchange{}
}

func (s *stub) serve(method, id, body string) exchange {
	switch doc := s.doc(id); {
	case method == http.MethodPut:
		if strings.Contains(id, "/deployments/") {
			s.applyTemplate(body)
		}
		return answer(200, encode(s.put(id, body)))
	case method == http.MethodPost:
		return answer(200, "")
	case method == http.MethodDelete:
		delete(s.docs, strings.ToLower(id))
		return answer(200, "")
	case method == http.MethodPatch && strings.HasSuffix(id, tagsSuffix):
		return s.patchTags(strings.TrimSuffix(id, tagsSuffix), decode[object](s.t, []byte(body)))
	case method == http.MethodPatch:
		maps.Copy(doc, decode[object](s.t, []byte(body)))
		return answer(200, encode(doc))
	case doc != nil:
		return answer(200, encode(doc))
	case strings.Count(id, "/")%2 == 1:
		return answer(200, encode(object{"value": s.list(strings.ToLower(id))}))
	}
	return refusal(404, "ResourceNotFound")
}

const tagsSuffix = "/providers/Microsoft.Resources/tags/default"

func (s *stub) patchTags(id string, patch object) exchange {
	tags := child(s.doc(id), "tags")
	for name, v := range child(patch, "properties", "tags") {
		tags[name] = v
		if patch["operation"] == "Delete" {
			delete(tags, name)
		}
	}
	return answer(200, encode(object{"properties": object{"tags": tags}}))
}

func (s *stub) list(collection string) []object {
	group, whole := strings.CutSuffix(collection, "/resources")
	found := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.docs)) {
		if path.Dir(id) == collection || (whole && strings.HasPrefix(id, group+"/") && !strings.Contains(id, "/deployments/")) {
			found = append(found, s.docs[id])
		}
	}
	return found
}

func (s *stub) applyTemplate(body string) {
	for _, r := range child(decode[object](s.t, []byte(body)), "properties", "template")["resources"].([]any) {
		r := r.(object)
		s.deployed = append(s.deployed, r["name"].(string))
		s.put(fmt.Sprintf("%srg/providers/%s/%s", groups, r["type"], r["name"]), evaluate(encode(r)))
	}
}

var (
	expression = regexp.MustCompile(`"\[[a-z]\w*\([^"]*\]"`)
	argument   = regexp.MustCompile(`'([^']*)'`)
)

// evaluate writes out the ids in a resource, and gives any other expression some value.
func evaluate(resource string) string {
	return expression.ReplaceAllStringFunc(resource, func(text string) string {
		if !strings.HasPrefix(text, `"[resourceId(`) {
			return `"evaluated"`
		}
		args := list.Map(argument.FindAllStringSubmatch(text, -1), func(match []string) string { return match[1] })
		if strings.Contains(args[0], "/") {
			args = slices.Insert(args, 0, "rg")
		}
		return encode((&api.Client{Subscription: testSubscription}).ResourceID(args[0], args[1], strings.Join(args[2:], "/")))
	})
}

func (s *stub) deploy(c resources.Cluster) error {
	s.forget()
	return s.Deploy(s.t.Context(), c, "ssh-ed25519 KEY\n", s.report)
}

// mustDeploy deploys, and checks which resources that wrote.
func (s *stub) mustDeploy(c resources.Cluster, want ...string) {
	s.t.Helper()
	must(s.t, s.deploy(c))
	equal(s.t, want, s.deployed)
	if len(want) == 0 {
		equal(s.t, nil, s.writes)
	}
}

// refused checks that err is a refusal that says all the phrases, and that nothing was written.
func (s *stub) refused(err error, phrases ...string) {
	s.t.Helper()
	if _, ok := errors.AsType[*azure.RefusedError](err); !ok {
		s.t.Fatalf("got %v, want a refusal", err)
	}
	says(s.t, err.Error(), phrases...)
	equal(s.t, nil, s.writes)
}

// built returns a stub in which testCluster has been deployed.
func built(t *testing.T) (*stub, resources.Cluster) {
	s, c := newStub(t), testCluster()
	s.mustDeploy(c, "net_nat_pip", "net_nat", "net", "head_pip", "head_nsg", "head_nic", "head", "gpu")
	s.forget()
	return s, c
}

func testCluster() resources.Cluster {
	image := resources.Image{Publisher: "p", Offer: "o", SKU: "s", Version: "latest"}
	return resources.Cluster{
		Name: "train", Location: "eastus", Group: "rg", AdminUser: "ops",
		Network: &resources.Network{Name: "net", Group: "rg", AddressPrefix: "10.0.0.0/16", Subnets: []resources.Subnet{{Name: "a", AddressPrefix: "10.0.0.0/24"}}},
		Machines: []resources.Machine{
			{Kind: resources.VM, Name: "head", Count: 1, Size: "Standard_D4s_v5", Image: image, Subnet: "a", PublicIP: true},
			{Kind: resources.ScaleSet, Name: "gpu", Count: 2, Size: "Standard_ND96asr_v4", Image: image, Subnet: "a"},
		},
	}
}
