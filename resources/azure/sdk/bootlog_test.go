package sdk

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"azrig/resources/azure"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestBootLogIsDownloadedWithoutLeakingSecrets(t *testing.T) {
	s, debug, cut := newStub(t), "", false
	c, err := NewClient(Options{
		Subscription: testSubscription, Debug: func(line string) { debug += line + "\n" },
		Token: func(context.Context) (string, error) { return "secret-token", nil },
		Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
			equal(t, req.URL.Host != "logs.example", req.Header.Get("Authorization") != "")
			if cut && req.URL.Host == "logs.example" {
				return nil, errors.New("connection reset")
			}
			return s.RoundTrip(req)
		}),
	})
	must(t, err)
	s.on("POST /gpu/virtualMachines/7/retrieveBootDiagnosticsData", answer(200, `{"serialConsoleLogBlobUri":"https://logs.example/serial?sig=secret-signature"}`))
	s.on("GET /serial", answer(404, ""), answer(200, "booted"))
	h := azure.Host{Name: "gpu000007", ResourceID: compute + "virtualMachineScaleSets/gpu/virtualMachines/7"}
	for _, want := range []string{"", "booted"} {
		got, err := c.BootLog(t.Context(), h)
		must(t, err)
		equal(t, want, got)
	}
	cut = true
	_, err = c.BootLog(t.Context(), h)
	says(t, err.Error()+debug, "gpu000007: connection reset", "GET logs.example/serial: 200", "serial: no answer")
	equal(t, false, strings.Contains(err.Error()+debug, "secret"))
}

func TestBootLogThatIsNotOffered(t *testing.T) {
	s := newStub(t)
	s.on("POST /virtualMachines/head/retrieveBootDiagnosticsData",
		refusal(409, "OperationNotAllowed"), refusal(403, "AuthorizationFailed"), answer(200, `{}`), recorded(t, "errors/404-resource"))
	for _, notOffered := range []bool{true, true, true, false} {
		_, err := s.BootLog(t.Context(), azure.Host{Name: "head", ResourceID: compute + "virtualMachines/head"})
		if err == nil || errors.Is(err, azure.ErrNoBootLog) != notOffered {
			t.Errorf("got %v", err)
		}
	}
}
